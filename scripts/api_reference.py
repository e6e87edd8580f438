"""Rewrite docs/api.md from the signatures and docstrings of the public names."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import bayesight

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
MODULES = [
    "bayesight",
    *(f"bayesight.{name}" for name in bayesight.__all__ if name.islower()),
    *("bayesight.models.mixture", "bayesight.io.pictures", "bayesight.report.video"),
]
SHARED = {
    "threads": "How many to use; by default every core. It changes only the speed.",
    "progress": "Called as `progress(task, done, total)`. Raise in it to cancel.",
    "overwrite": "Replace an output that exists.",
    "tile_size": "The side of a tile in pixels, a multiple of 16. It changes only the speed.",
    "compress": "How a GeoTIFF is compressed.",
    "cog": "Write a cloud-optimised GeoTIFF.",
    "priors": 'How common each class is: "auto", "equal", "training", or [numbers](decisions.md).',
    "costs": "What each kind of error [costs](decisions.md). The decision has the least risk.",
    "abstain_below": "Give no class where the confidence is lower than this.",
    "force": "Answer even for input that plainly does not fit the model.",
    "X": "Samples by features, as in scikit-learn.",
    "y": "The class of each sample, as in scikit-learn.",
    "path": "The file to read or write.",
    "rows": "An array of samples by features, in which NaN is a gap.",
}
INTRODUCTION = """# Python reference

These names are public, and are reached as `bayesight.pixels.train` and so on. The guides show them
at work, and `help()` gives each one's full description. Errors derive from `BayesightError`,
warnings are `BayesightWarning`, and notes go to the `bayesight` logger.

| Shared parameter | Meaning |
|---|---|"""
# A class's duties to the model file, to `inspect` and to scikit-learn.
_NOT_FOR_USERS = {"check", "describe_class", "posterior_function"}
# The other methods of a workspace serve its page.
_OF_WORKSPACES = {"undo", "redo", "start_export", "state", "close", "counts"}


def public() -> Iterator[tuple[str, str, object]]:
    for module in map(import_module, MODULES):
        for name in sorted(
            getattr(module, "__all__", ["counts_page"]), key=lambda name: (name[0].isupper(), name)
        ):
            if not inspect.ismodule(thing := getattr(module, name)):
                yield module.__name__, name, thing


def definition(thing) -> ast.AST:
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def members(thing: type) -> list[ast.AST]:
    family = (c for c in thing.__mro__[::-1] if c.__module__.startswith("bayesight"))
    return [statement for each in family for statement in definition(each).body]


def arguments(function: ast.FunctionDef) -> list[str]:
    found = (each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg))
    return [name for name in found if name not in ("self", "cls")]


def parameters(*nodes: ast.AST) -> dict[str, str]:
    """The entries of numpydoc's Parameters section."""
    entries = {}
    for node in nodes:
        section = (ast.get_docstring(node) or "").partition("Parameters\n----------\n")[2]
        section = re.split(r"\n\w[\w ]*\n---+\n", section)[0]
        for names, text in re.findall(r"^([*\w][^\n:]*).*\n((?: +.*\n?)+)", section, re.M):
            entries[names.strip()] = " ".join(text.split())
    return entries


def call(name: str, function: ast.FunctionDef) -> str:
    for argument in ast.walk(function.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    function.args.args = [each for each in function.args.args if each.arg not in ("self", "cls")]
    return f"`{name}({ast.unparse(function.args)})`"


def summary(node: ast.AST) -> str:
    return " ".join((ast.get_docstring(node) or "").partition("\n\n")[0].split())


def entry(head: str, *nodes: ast.AST, indent: str = "") -> list[str]:
    text = summary(nodes[0])
    described = (f"{indent}  - *{names}*: {text}" for names, text in parameters(*nodes).items())
    return [f"{indent}- {head}{text and ': '}{text}", *described]


def _is_for_users(thing: type, method: str) -> bool:
    if thing.__module__.startswith("bayesight.paint.workspaces"):
        return method in _OF_WORKSPACES
    return not method.startswith("_") and method not in _NOT_FOR_USERS


def class_lines(name: str, thing: type) -> list[str]:
    body = members(thing)
    methods = {each.name: each for each in body if isinstance(each, ast.FunctionDef)}
    constructor = [methods["__init__"]] if "__init__" in methods else []
    head = call(name, *constructor) if constructor else f"`{name}`"
    values = [each.target.id for each in body if isinstance(each, ast.AnnAssign)]
    lines = []
    for member, method in methods.items():
        if any("property" in ast.unparse(each) for each in method.decorator_list):
            values.append(member)
        elif _is_for_users(thing, member):
            lines += entry(call(member, method), method, indent="  ")
    shown = (value for value in dict.fromkeys(values) if value[0].islower())
    attributes = ", ".join(f"`{value}`" for value in shown)
    listed = [f"  - Attributes: {attributes}"] * bool(attributes)
    return [*entry(head, definition(thing), *constructor), *listed, *lines]


def undescribed() -> list[str]:
    """The public names without a summary, and their parameters without a description."""
    lacking = []
    for module, name, thing in public():
        if not (inspect.isclass(thing) or inspect.isfunction(thing)):
            continue
        nodes = [definition(thing)]
        if inspect.isclass(thing):
            nodes += [m for m in members(thing) if getattr(m, "name", "") == "__init__"][-1:]
        known = {*SHARED, *re.findall(r"\w+", " ".join(parameters(*nodes)))}
        given = arguments(nodes[-1]) if isinstance(nodes[-1], ast.FunctionDef) else []
        lacking += [f"{module}.{name}"] * (not summary(nodes[0]))
        lacking += [f"{module}.{name}({each})" for each in given if each not in known]
    return lacking


def reference() -> str:
    lines, section = (
        [INTRODUCTION, *(f"| `{name}` | {text} |" for name, text in SHARED.items())],
        "",
    )
    for module, name, thing in public():
        if module != section:
            lines += ["", f"## {(section := module)}", ""]
        if inspect.isclass(thing):
            lines += class_lines(name, thing)
        elif inspect.isfunction(thing):
            lines += entry(call(name, definition(thing)), definition(thing))
        else:
            lines.append(f"- `{name}`")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
