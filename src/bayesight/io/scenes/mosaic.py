"""Many scenes laid out as one, like a contact sheet, so that one pipeline learns from them all."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from bayesight.errors import MismatchError, warn
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.rasters import Raster, RasterBand
from bayesight.io.scenes.scene import Scene
from bayesight.run import option
from bayesight.types import Array

GUTTER = 48
"""Wider than any one step of a feature or of context, and none passes through invalid pixels."""
_MOST_OPEN = 16
_ALIGNMENT = 512  # large images start where a tile does, so that no block is decoded twice


class _Closable(Protocol):
    def close(self) -> None: ...


class RecentlyRead:
    """Closes all but the last few readers: a process may hold only so many files."""

    def __init__(self) -> None:
        self._readers: dict[_Closable, None] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return RecentlyRead, ()

    def note(self, reader: _Closable) -> None:
        with self._lock:
            self._readers[reader] = self._readers.pop(reader, None)
        self.close(keep=_MOST_OPEN)

    def close(self, keep: int = 0) -> None:
        with self._lock:
            for reader in list(self._readers)[: -keep or None]:
                del self._readers[reader]
                reader.close()


class Mosaic(Raster):
    """The bands of every scene are matched to those of the first. Gaps are NaN."""

    def __init__(self, scenes: Sequence[Scene], names: Sequence[str]) -> None:
        self.names, self.name, self.tags = list(names), "the images", {}
        self._first, self._recent = scenes[0], RecentlyRead()
        self._scenes = [self._like_first(*each) for each in zip(scenes, names, strict=True)]
        self.slots = _arrange([scene.grid.shape for scene in scenes])
        self.grid = Grid(*self.slots[:, 2:].max(axis=0).tolist())
        dtypes = {scene.dtype: name for scene, name in zip(self._scenes, names, strict=True)}
        if len(dtypes) > 1:
            kinds = ", ".join(f"{name} is {dtype}" for dtype, name in dtypes.items())
            warn(f"The images are stored differently ({kinds}). Check that their units agree.")
        dtype = np.result_type(np.float32, *dtypes)
        self.bands = [RasterBand(dtype, colour=colour) for colour in self._first.colours]
        if any(scene.block[1] >= scene.grid.width > _ALIGNMENT for scene in scenes):
            self.block = 1, self.grid.width

    def _like_first(self, scene: Scene, name: str) -> Scene:
        try:
            scene = scene.matching(self._first.bands, self._first.source_count)
        except MismatchError as error:
            raise MismatchError(
                f"{name} does not have the bands of {self.names[0]}. Move one of them out, or pick "
                f"bands with {option('bands')}.\n"
                f"  {self.names[0]}: {', '.join(self._first.band_names)}\n"
                f"  {name}: {', '.join(scene.band_names)}"
            ) from error
        return scene.excusing(range(len(scene.bands)))  # the whole sheet decides what is missing

    def scene(self) -> Scene:
        return self._first.standing_for(self)

    def overlaps(self, window: Window) -> Iterator[tuple[int, Window, tuple[slice, slice]]]:
        """Each image under a window, that image's own window, and where it lies in the first."""
        starts = np.maximum(self.slots[:, :2], window[:2])
        stops = np.minimum(self.slots[:, 2:], window[2:])
        for index in np.flatnonzero((starts < stops).all(axis=1)).tolist():
            shared = Window(*starts[index].tolist(), *stops[index].tolist())
            yield index, shared.moved(*(-self.slots[index, :2]).tolist()), shared.within(window)

    def images_at(self, places: Array) -> Array:
        """The image under each (row, column)."""
        tops, lefts = self.slots[:, :2].T
        shelves = tops[np.searchsorted(tops, places[:, 0], side="right") - 1]
        width = self.grid.width
        return np.searchsorted(tops * width + lefts, shelves * width + places[:, 1], "right") - 1

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, None]:
        values = np.full((len(bands), *window.shape), np.nan, self.bands[0].dtype)
        for index, own, where in self.overlaps(window):
            tile = self._scenes[index].select(bands).read(own)
            self._recent.note(self._scenes[index])
            values[:, *where] = tile.values
            if tile.missing is not None:
                np.copyto(values[:, *where], np.nan, where=tile.missing)
        return values, None

    def close(self) -> None:
        self._recent.close()


def _arrange(shapes: Sequence[tuple[int, int]]) -> Array:
    """(images, 4): windows on shelves, in reading order, that fill roughly a square."""
    cells = np.add(shapes, GUTTER)
    unit = _ALIGNMENT if cells.min() > 4 * _ALIGNMENT else 1
    cells = -(-cells // unit) * unit
    width = np.sqrt(cells.prod(axis=1).sum())
    slots, top, left, bottom = [], 0, 0, 0
    for (rows, columns), (down, across) in zip(shapes, cells.tolist(), strict=True):
        if left >= width:
            top, left = bottom, 0
        slots.append((top, left, top + rows, left + columns))
        left, bottom = left + across, max(bottom, top + down)
    return np.array(slots)
