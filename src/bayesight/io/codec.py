"""Dataclasses as a JSON tree and named arrays, by their type hints.

A field may hold an `Array`, a number, text, a bool, None, a tuple, a mapping from text, another
dataclass, or a union of these. In the tree an array is its name. Where the hint leaves the class
open, as `Likelihood` does, the key "type" names it. A field that a file lacks takes its default.
"""

from __future__ import annotations

import math
import pkgutil
import typing
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import Field, fields, is_dataclass
from functools import cache
from importlib import import_module
from itertools import chain
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

import numpy as np

from bayesight.types import Array

T = TypeVar("T")

UNSAVED = {"saved": False}
"""The metadata of a field that stays out of the file. It needs a default."""


def encode(model: object) -> tuple[dict[str, Any], dict[str, Array]]:
    """An array that several parts share is stored once."""
    named: dict[int, tuple[str, Array]] = {}

    def tree(value: Any, hint: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            return named.setdefault(id(value), (path.removeprefix("/"), value))[0]
        options = _options(hint)
        inner = get_args(options[0]) or (Any,)
        if is_dataclass(value):
            kind: Any = type(value)
            own = {n: tree(getattr(value, n), h, f"{path}/{n}") for n, h in _hints(kind).items()}
            return own if options == [kind] else {"type": kind.__name__, **own}
        if isinstance(value, Mapping):
            return {key: tree(each, inner[-1], f"{path}/{key}") for key, each in value.items()}
        if isinstance(value, list | tuple):
            hints = _item_hints(inner, len(value))
            return [tree(each, hints[i], f"{path}/{i}") for i, each in enumerate(value)]
        return value.item() if isinstance(value, np.generic) else value

    return tree(model, type(model), ""), dict(named.values())


def decode(kind: type[T], tree: Mapping[str, Any], arrays: Mapping[str, Array]) -> T:
    """The inverse of `encode`. Each part that has a `check` method is checked as it is built."""

    def built(node: Any, hint: Any) -> Any:
        if hint in (Any, Hashable) or (node is None and NoneType in get_args(hint)):
            return node
        hint = _choose(_options(hint), node)
        inner = get_args(hint)
        if hint is Array:
            return _numbers(arrays[node])
        if hasattr(hint, "__dataclass_fields__"):
            own = {name: built(node[name], h) for name, h in _hints(hint).items() if name in node}
            part = hint(**own)
            if hasattr(part, "check"):
                part.check()
            return part
        if get_origin(hint) in (Mapping, dict):
            return {key: built(each, inner[1]) for key, each in node.items()}
        if get_origin(hint) in (Sequence, tuple) and isinstance(node, list):
            pairs = zip(node, _item_hints(inner, len(node)), strict=True)
            return tuple(built(*pair) for pair in pairs)
        if hint is float and type(node) in (int, float) and math.isfinite(node):
            return float(node)
        if hint is float or type(node) is not hint:
            raise ValueError(f"it has {node!r:.40} in place of a {hint.__name__}")
        return node

    return typing.cast(T, built(tree, kind))


def part_named(prefix: str, arrays: Mapping[str, Array], **more: Any) -> dict[str, Any]:
    """The tree of a part whose fields are the arrays in one folder of a file."""
    start = f"{prefix}/"
    return {name.removeprefix(start): name for name in arrays if name.startswith(start)} | more


@cache
def _hints(kind: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind) if _is_saved(field)}


def _is_saved(field: Field[Any]) -> bool:
    return bool(field.metadata.get("saved", True))


def _options(hint: Any) -> list[Any]:
    is_union = get_origin(hint) in (UnionType, typing.Union)
    return [each for each in get_args(hint) if each is not NoneType] if is_union else [hint]


def _item_hints(arguments: tuple[Any, ...], count: int) -> Sequence[Any]:
    return arguments[:1] * count if len(arguments) == 1 or arguments[1] is ... else arguments


def _choose(options: list[Any], node: Any) -> Any:
    classes = [each for each in options if isinstance(each, type)]
    if classes and isinstance(node, dict) and "type" in node:
        return _named(node["type"], classes)
    return type(node) if type(node) in options else options[0]


def _named(name: str, bases: list[type]) -> Any:
    """A subclass that nothing has imported yet is looked for in the modules beside its base."""
    package = import_module(bases[0].__module__.rpartition(".")[0])
    beside = (each.name for each in pkgutil.iter_modules(package.__path__, f"{package.__name__}."))
    for module in chain([bases[0].__module__], beside):
        import_module(module)
        if found := [each for base in bases for each in _family(base) if each.__name__ == name]:
            return found[-1]
    raise ValueError(f"it has a part of unknown type {name!r}")


def _family(base: Any) -> Iterator[type]:
    yield base
    for child in base.__subclasses__():
        yield from _family(child)


def _numbers(array: Array) -> Array:
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise ValueError("it holds arrays that are not of finite numbers")
    return np.require(array, requirements="C")
