"""Rules for the source as a whole, beside the import contracts in pyproject.toml."""

import ast
import re
import sys
import tomllib
from collections import defaultdict
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "bayesight"
# What `predict` returns.
SAME_IN_SEVERAL_JOBS = {"Prediction"}
# They write out a command for the user to run.
WRITE_COMMANDS = {
    "paint/workspaces/check/session.py",
    "paint/workspaces/objects/census.py",
    "paint/workspaces/pixels/export.py",
    "paint/workspaces/review/session.py",
    "pixels/distributed/workers.py",
}
FLAG = re.compile(r"(?<![\w-])--[a-z]")


@cache
def modules() -> dict[str, list[ast.AST]]:
    return {
        path.relative_to(SOURCE).as_posix(): list(ast.walk(ast.parse(path.read_bytes())))
        for path in sorted(SOURCE.rglob("*.py"))
    }


def test_no_class_name_has_two_meanings():
    homes = defaultdict(list)
    for module, nodes in modules().items():
        for node in nodes:
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(module)
    repeated = {name: found for name, found in homes.items() if len(found) > 1}
    assert repeated.keys() == SAME_IN_SEVERAL_JOBS, repeated


def spells_a_flag(nodes: list[ast.AST]) -> bool:
    """In a string that is neither a docstring nor an argument of `option`."""
    excused = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "option":
            excused.update(ast.walk(node))
    constants = (node for node in nodes if isinstance(node, ast.Constant) and node not in excused)
    return any(FLAG.search(str(node.value)) for node in constants)


def test_only_the_command_line_spells_flags():
    outside = (module for module in modules() if not module.startswith("cli/"))
    assert {module for module in outside if spells_a_flag(modules()[module])} == WRITE_COMMANDS


def canonical(requirement: str) -> str:
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def test_the_dependencies_are_what_the_source_imports():
    imported = set()
    for nodes in modules().values():
        for node in nodes:
            if isinstance(node, ast.Import):
                imported.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    known = packages_distributions()
    outside = imported - sys.stdlib_module_names - {"bayesight"}
    needed = {canonical(known.get(name, [name])[0]) for name in outside}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    lists = [project["dependencies"], *project["optional-dependencies"].values()]
    assert {canonical(each) for own in lists for each in own} - {"bayesight"} == needed
