"""Searching a picture of any size tile by tile, and keeping its labels in compressed patches."""

from __future__ import annotations

import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from bayesight.features.regions import Measurements, measure_objects, renumbered
from bayesight.io.raster.grid import Window
from bayesight.objects.finding.field import FieldOfView
from bayesight.run import ordered_map
from bayesight.types import Array

_POSITIONS = {"y": 0, "top": 0, "bottom": 0, "x": 1, "left": 1, "right": 1}


class Search(ABC):
    """A way to find objects, with all that depends on the whole picture settled already."""

    factor = 1
    """How many times it shrinks the picture. The lengths below are of the shrunk one."""
    side = 1536
    reach = 1
    """How near the edge of a window an object may be found otherwise than in the whole picture."""
    room = 64
    """The size of object to allow for at first."""
    doubt: tuple[str, str] | None = None
    """Why what it finds is not to be counted, and what to do."""

    @abstractmethod
    def find(self, window: Window) -> tuple[Array, Measurements]:
        """A label image, and any columns that have a row for each label from 1 to the last."""

    def wanted(self, found: Measurements) -> Array:
        """Which of these are objects."""
        return np.ones(len(found["area"]), bool)


class Patch(NamedTuple):
    window: Window
    packed: bytes
    rows: Array
    """The object that each label is, counted from 1; 0 for none."""


@dataclass(frozen=True, eq=False)
class Patchwork:
    """A label image that takes a few bytes for each pixel of outline."""

    shape: tuple[int, int]
    patches: list[Patch]

    @property
    def window(self) -> Window:
        return Window(0, 0, *self.shape)

    def read(self, window: Window | None = None) -> Array:
        window = window or self.window
        out = np.zeros(window.shape, np.int32)
        for patch in self.patches:
            both = patch.window.grown(0, window)
            if min(both.shape) > 0:
                own = _unpacked(patch)[both.within(patch.window)]
                np.maximum(place := out[both.within(window)], patch.rows[own], out=place)
        return out

    def keeping(self, rows: Array, count: int) -> Patchwork:
        """Only these of its `count` objects, numbered in this order."""
        numbers = np.zeros(count + 1, np.int32)
        numbers[rows + 1] = np.arange(1, len(rows) + 1)
        return Patchwork(self.shape, [p._replace(rows=numbers[p.rows]) for p in self.patches])

    def placed(self, box: Window, shape: tuple[int, int]) -> Patchwork:
        moved = [p._replace(window=p.window.moved(box.top, box.left)) for p in self.patches]
        return Patchwork(shape, moved)


def _unpacked(patch: Patch) -> Array:
    kind = np.min_scalar_type(len(patch.rows))
    return np.frombuffer(zlib.decompress(patch.packed), kind).reshape(patch.window.shape)


def moved(columns: Measurements, box: Window) -> Measurements:
    return columns | {name: columns[name] + box[axis] for name, axis in _POSITIONS.items()}


def rows_of(columns: Measurements, rows: Array) -> Measurements:
    return {name: values[rows] for name, values in columns.items()}


def search_tiles(
    search: Search,
    field: FieldOfView,
    measure: Callable[[Window, Array], Measurements] | None = None,
    tile_size: int | None = None,
) -> tuple[Patchwork, Measurements]:
    """All that is found, wanted or not, from the top down. `measure` adds columns to a window's.

    An object belongs to the tile of its first pixel. A tile's margin doubles until it holds every
    object that enters the tile, so the result does not depend on where the tiles meet.
    """
    factor, whole = search.factor, field.window
    side = factor * (-(-tile_size // factor) if tile_size else search.side)
    fits = not tile_size and np.prod(field.shape) <= 1.5 * (side + 2 * factor * search.reach) ** 2

    sides = (factor * math.ceil(n / math.ceil(n / side) / factor) for n in field.shape)

    def work(tile: Window) -> tuple[Patch, Measurements]:
        room = search.room
        while True:
            window = tile.grown(factor * (search.reach + room), whole)
            labels, extra = search.find(window)
            labels, ids = renumbered(labels)
            found = measure_objects(field.read(window)[0], labels)
            found = moved(found, window) | rows_of(extra, ids - 1)
            safe = tile.grown(factor * room, whole)
            if window == whole or not (search.wanted(found) & _leave(found, tile, safe)).any():
                break
            room *= 2
        found |= measure(window, labels) if measure else {}
        y, x = found["top"], window.left + _first_columns(labels)
        own = (tile.top <= y) & (y < tile.bottom) & (tile.left <= x) & (x < tile.right)
        rows = np.arange(own.sum() + 1, dtype=np.int32)
        numbers = np.append(0, own.cumsum() * own).astype(np.min_scalar_type(len(rows)))
        patch = Patch(window, zlib.compress(numbers[labels].tobytes(), 1), rows)
        return patch, rows_of(found | {"place": y * whole.right + x}, own)

    patches, tables, count = [], [], 0
    for patch, table in ordered_map(work, [whole] if fits else whole.split(*sides)):
        patches.append(patch._replace(rows=patch.rows + (patch.rows > 0) * np.int32(count)))
        tables.append(table)
        count += len(table["area"])
    order = np.argsort(np.concatenate([table.pop("place") for table in tables]))
    columns = {
        name: np.concatenate([table.pop(name) for table in tables])[order] for name in [*tables[0]]
    }
    return Patchwork(field.shape, patches).keeping(order, count), columns


def _leave(found: Measurements, tile: Window, safe: Window) -> Array:
    """Which boxes meet the tile and are not wholly inside `safe`."""
    top, left, bottom, right = (found[side] for side in Window._fields)
    meet = (top < tile.bottom) & (bottom >= tile.top) & (left < tile.right) & (right >= tile.left)
    inside = (top >= safe.top) & (left >= safe.left) & (bottom < safe.bottom) & (right < safe.right)
    return np.asarray(meet & ~inside)


def _first_columns(labels: Array) -> Array:
    boxes = enumerate(ndimage.find_objects(labels), start=1)
    return np.array([x.start + np.argmax(labels[y.start, x] == k) for k, (y, x) in boxes], int)


def label_image(
    search: Search, field: FieldOfView, min_area: int = 1
) -> tuple[Array, Measurements, Array]:
    """The objects of a picture that is in memory, all that was found, and which were wanted."""
    patchwork, found = search_tiles(search, field)
    wanted = search.wanted(found) & (found["area"] >= min_area)
    return patchwork.keeping(np.flatnonzero(wanted), len(wanted)).read(), found, wanted
