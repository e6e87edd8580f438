"""The changes that a user can make to a sheet."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import shapely

from bayesight.errors import InputError, LimitError, warn
from bayesight.io.labels import CONTESTED, Labels
from bayesight.io.labels.base import MAX_CLASSES
from bayesight.io.raster.grid import Window
from bayesight.io.vector.shapes import Burner
from bayesight.legend import default_colour, lookalikes, name_key, tidy_name, word_key
from bayesight.paint.workspaces.pixels.sheet import (
    BLANK,
    Block,
    PaintClass,
    Place,
    Sheet,
    block_window,
    places_in,
)

MAX_STROKE_PIXELS = 25_000_000
MAX_NAME_LENGTH = 80
WEIGHT_RANGE = (1e-3, 1e3)

Points = Sequence[tuple[float, float]]
"""(x, y) in pixels from the image's top left corner."""


@dataclass(frozen=True)
class Edit:
    action: str
    """What undo and redo call it."""
    classes: tuple[PaintClass, ...]
    blocks: Mapping[Place, Block] = field(default_factory=dict)
    """The new content of each block that changes."""


def starting_classes() -> tuple[PaintClass, ...]:
    return tuple(PaintClass(n, n, f"Class {n}", default_colour(n - 1)) for n in (1, 2))


def brush(sheet: Sheet, code: int, points: Points, radius: float) -> Edit:
    """Paint along a path, or erase with the code 0. The path itself is always marked."""
    path = shapely.LineString(points) if len(set(points)) > 1 else shapely.Point(points[0])
    return _fill(sheet, code, [shapely.buffer(path, radius), path])


def polygon(sheet: Sheet, code: int, points: Points) -> Edit:
    if len(set(points)) < 3:
        raise InputError("A polygon needs three corners.")
    return _fill(sheet, code, [shapely.make_valid(shapely.Polygon(points))])


def _fill(sheet: Sheet, code: int, shapes: Sequence[shapely.Geometry]) -> Edit:
    action = "Erase" if code == BLANK else f"Paint {_find(sheet, code).name}"
    image = shapely.box(0, 0, sheet.window.right, sheet.window.bottom)
    inside = shapely.intersection(shapes[0], image)
    if inside.area > MAX_STROKE_PIXELS:
        raise LimitError(
            f"That would cover {inside.area:,.0f} pixels, and the limit for one stroke is "
            f"{MAX_STROKE_PIXELS:,}. Zoom in: a few small strokes teach as much."
        )
    if inside.is_empty:
        return Edit(action, sheet.classes)
    left, top, right, bottom = map(int, inside.bounds)
    near = Window(top, left, bottom, right).grown(1, sheet.window)
    burner, blocks = Burner(shapely.get_parts(shapes)), {}
    shapely.prepare(inside)
    for place in places_in(near):
        whole = block_window(place)
        if not inside.intersects(shapely.box(whole.left, whole.top, whole.right, whole.bottom)):
            continue
        window, codes = whole.grown(0, near), sheet.codes_at(place)
        part = codes[window.within(whole)]
        changed = (burner.burn(burner.near(window), window) >= 0) & (part != code)
        if changed.any():
            part[changed] = code
            blocks[place] = Block.of(codes)
    return Edit(action, sheet.classes, blocks)


def add_class(sheet: Sheet) -> Edit:
    classes = sheet.classes
    if len(classes) >= MAX_CLASSES:
        raise LimitError(f"There are {MAX_CLASSES} classes already, the limit.")
    code = min(set(range(1, MAX_CLASSES + 1)) - {each.code for each in classes})
    class_id = max([0, *(each.id for each in classes)]) + 1
    names = (f"Class {number}" for number in itertools.count(class_id))
    name = next(n for n in names if word_key(n) not in {word_key(c.name) for c in classes})
    colours = map(default_colour, itertools.count())
    colour = next(c for c in colours if c not in {each.colour for each in classes})
    return Edit("Add a class", (*classes, PaintClass(code, class_id, name, colour)))


def remove_class(sheet: Sheet, code: int) -> Edit:
    doomed, blocks = _find(sheet, code), {}
    for place, block in sheet.blocks.items():
        if code in block.counts:
            codes = block.codes()
            blocks[place] = Block.of(codes * (codes != code))
    return Edit(f"Delete {doomed.name}", tuple(c for c in sheet.classes if c != doomed), blocks)


def rename(sheet: Sheet, code: int, name: str) -> Edit:
    name = tidy_name(" ".join(name.split()))
    unfit = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if unfit or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"A class name is 1 to {MAX_NAME_LENGTH} printable characters.")
    others = [each.name for each in sheet.classes if each.code != code]
    if name_key(name) in map(name_key, others) or lookalikes([name, *others]) != lookalikes(others):
        raise InputError(f"Another class is called {name}. Choose a different name.")
    return _changed(sheet, replace(_find(sheet, code), name=name), "Rename")


def recolour(sheet: Sheet, code: int, colour: str) -> Edit:
    if not re.fullmatch("#[0-9a-fA-F]{6}", colour):
        raise InputError("A colour is written like #44aa99.")
    return _changed(sheet, replace(_find(sheet, code), colour=colour.lower()), "Recolour")


def reweigh(sheet: Sheet, code: int, weight: float) -> Edit:
    least, most = WEIGHT_RANGE
    if not least <= weight <= most:
        raise InputError(f"A prior's weight is from {least:g} to {most:g}.")
    return _changed(sheet, replace(_find(sheet, code), weight=weight), "Change the prior of")


def equal_priors(sheet: Sheet) -> Edit:
    return Edit("Reset the priors", tuple(replace(each, weight=1.0) for each in sheet.classes))


def _changed(sheet: Sheet, new: PaintClass, verb: str) -> Edit:
    classes = tuple(new if each.code == new.code else each for each in sheet.classes)
    return Edit(f"{verb} {_find(sheet, new.code).name}", classes)


def _find(sheet: Sheet, code: int) -> PaintClass:
    for each in sheet.classes:
        if each.code == code:
            return each
    raise InputError("That class no longer exists.")


def copy_of(labels: Labels, image: Window) -> Edit:
    """Existing labels, as the edit that a project starts from."""
    rows = enumerate(labels.legend.to_json(), start=1)
    classes = tuple(PaintClass(code, **row) for code, row in rows)
    blocks, contested = {}, 0
    for place in places_in(image):
        whole = block_window(place)
        window = whole.grown(0, image)
        if (tile := labels.read(window)) is None:
            continue
        contested += int(np.count_nonzero(tile.classes == CONTESTED))
        codes = np.zeros(whole.shape, np.uint8)
        codes[window.within(whole)] = np.maximum(tile.classes + 1, BLANK)
        if codes.any():
            blocks[place] = Block.of(codes)
    labels.close()
    if contested:
        warn(f"{contested:,} pixels are claimed by several classes and were left unlabelled.")
    return Edit("Open labels", classes or starting_classes(), blocks)
