"""Rewrite docs/api.md from the signatures and docstrings of the public names."""

import ast
import inspect
import textwrap
from pathlib import Path

import bayesight

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
INTRODUCTION = """# Python reference

These names are public, and are reached as `bayesight.pixels.train` and so on. The guides show them
at work, and `help()` gives each one's full description. Errors derive from `BayesightError`,
warnings are `BayesightWarning`, and notes go to the `bayesight` logger. A `progress` argument is
called as `progress(task, done, total)`."""


def definition(thing) -> ast.AST:
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def call(name: str, function: ast.FunctionDef) -> str:
    arguments = function.args
    for argument in ast.walk(arguments):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    arguments.args = [each for each in arguments.args if each.arg not in ("self", "cls")]
    return f"`{name}({ast.unparse(arguments)})`"


def summary(node: ast.AST) -> str:
    first = (ast.get_docstring(node) or "").partition("\n\n")[0]
    return f": {' '.join(first.split())}" if first else ""


def class_lines(name: str, thing: type) -> list[str]:
    family = [definition(c) for c in thing.__mro__[::-1] if c.__module__.startswith("bayesight")]
    node, body = family[-1], [statement for each in family for statement in each.body]
    methods = {each.name: each for each in body if isinstance(each, ast.FunctionDef)}
    head = call(name, methods["__init__"]) if "__init__" in methods else f"`{name}`"
    values = [each.target.id for each in body if isinstance(each, ast.AnnAssign)]
    lines = []
    for member, method in methods.items():
        if any("property" in ast.unparse(each) for each in method.decorator_list):
            values.append(member)
        elif not member.startswith("_") and member not in ("to_arrays", "from_arrays"):
            lines.append(f"  - {call(member, method)}{summary(method)}")
    public = ", ".join(f"`{value}`" for value in values if not value.startswith("_"))
    return [f"- {head}{summary(node)}", *[f"  - Attributes: {public}"] * bool(public), *lines]


def section(module) -> list[str]:
    lines = ["", f"## {module.__name__}", ""]
    for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
        thing = getattr(module, name)
        if inspect.isclass(thing):
            lines += class_lines(name, thing)
        elif inspect.isfunction(thing):
            lines.append(f"- {call(name, definition(thing))}{summary(definition(thing))}")
        elif not inspect.ismodule(thing):
            lines.append(f"- `{name}`")
    return lines


def reference() -> str:
    members = (getattr(bayesight, name) for name in bayesight.__all__)
    modules = [bayesight, *filter(inspect.ismodule, members)]
    return "\n".join([INTRODUCTION, *(line for each in modules for line in section(each))]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
