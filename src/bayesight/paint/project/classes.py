"""The classes that a user names and colours."""

from __future__ import annotations

import itertools
import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from bayesight.errors import InputError
from bayesight.legend import (
    Legend,
    default_colour,
    expected_colour,
    lookalikes,
    name_key,
    tidy_name,
    word_key,
)
from bayesight.paint.project.history import NamedParts, ProjectEdit, as_part

MAX_NAME_LENGTH = 80
WEIGHT_RANGE = (1e-3, 1e3)


@dataclass(frozen=True)
class PaintClass:
    code: int
    """From 1 to 255: what the project's marks hold."""
    id: int
    """What exports hold."""
    name: str
    colour: str
    weight: float = 1.0
    """The prior, before the weights are scaled to sum to 1."""


Classes = Sequence[PaintClass]
"""In ascending order of id."""


def numbered(count: int) -> tuple[PaintClass, ...]:
    return tuple(PaintClass(n, n, f"Class {n}", default_colour(n - 1)) for n in range(1, count + 1))


def stored(parts: NamedParts, at_first: Classes) -> tuple[PaintClass, ...]:
    if "classes" not in parts:
        return tuple(at_first)
    return tuple(PaintClass(**entry) for entry in json.loads(parts["classes"]))


def as_parts(classes: Classes) -> dict[str, bytes]:
    return {"classes": as_part([asdict(each) for each in classes])}


def legend_of(classes: Classes) -> Legend:
    names = {each.id: each.name for each in classes}
    return Legend.of_ids(names, names, {each.id: each.colour for each in classes})


def find(classes: Classes, code: int) -> PaintClass:
    for each in classes:
        if each.code == code:
            return each
    raise InputError("That class no longer exists.")


def add(classes: Classes, code: int) -> ProjectEdit:
    """The page picks the code, so that it can go on to use the class before it hears back."""
    if any(each.code == code for each in classes):
        return ProjectEdit("Add a class", {})
    class_id = max([0, *(each.id for each in classes)]) + 1
    names = (f"Class {number}" for number in itertools.count(class_id))
    name = next(n for n in names if word_key(n) not in {word_key(each.name) for each in classes})
    taken = {each.id: each.colour for each in classes}
    colour = Legend.of_ids([*taken, class_id], colours=taken).colours[-1]
    added = PaintClass(code, class_id, name, colour)
    return ProjectEdit("Add a class", as_parts([*classes, added]))


def remove(classes: Classes, code: int, marks: NamedParts) -> ProjectEdit:
    """`marks` are the parts that hold the class, as they will be without it."""
    doomed = find(classes, code)
    others = [each for each in classes if each != doomed]
    return ProjectEdit(f"Delete {doomed.name}", {**marks, **as_parts(others)})


def rename(classes: Classes, code: int, name: str) -> ProjectEdit:
    name = tidy_name(" ".join(name.split()))
    unfit = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if unfit or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"A class name is 1 to {MAX_NAME_LENGTH} printable characters.")
    others = [each.name for each in classes if each.code != code]
    if name_key(name) in map(name_key, others) or lookalikes([name, *others]) != lookalikes(others):
        raise InputError(f"Another class is called {name}. Choose a different name.")
    action = f"Rename {find(classes, code).name}"
    renamed = [replace(each, name=name) if each.code == code else each for each in classes]
    if expected_colour(name):  # so that water is blue, unless the user chose otherwise
        chosen = {each.id: each.colour for each in classes if not _has_default_colour(each)}
        names = {each.id: each.name for each in renamed}
        colours = Legend.of_ids(names, names, chosen).colours
        renamed = [replace(each, colour=c) for each, c in zip(renamed, colours, strict=True)]
    return ProjectEdit(action, as_parts(renamed))


def _has_default_colour(painted: PaintClass) -> bool:
    return painted.colour in (expected_colour(painted.name), *map(default_colour, range(255)))


def recolour(classes: Classes, code: int, colour: str) -> ProjectEdit:
    if not re.fullmatch("#[0-9a-fA-F]{6}", colour):
        raise InputError("A colour is written like #44aa99.")
    return _changed(classes, replace(find(classes, code), colour=colour.lower()), "Recolour")


def reweigh(classes: Classes, code: int, weight: float) -> ProjectEdit:
    least, most = WEIGHT_RANGE
    if not least <= weight <= most:
        raise InputError(f"A prior's weight is from {least:g} to {most:g}.")
    return _changed(classes, replace(find(classes, code), weight=weight), "Change the prior of")


def equal_priors(classes: Classes) -> ProjectEdit:
    equal = [replace(each, weight=1.0) for each in classes]
    return ProjectEdit("Reset the priors", as_parts(equal))


def _changed(classes: Classes, new: PaintClass, verb: str) -> ProjectEdit:
    changed = [new if each.code == new.code else each for each in classes]
    return ProjectEdit(f"{verb} {find(classes, new.code).name}", as_parts(changed), True)
