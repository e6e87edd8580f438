"""A scene at every zoom. Level n is every 2**n-th pixel, so each value is a real pixel's."""

from __future__ import annotations

import functools
import math
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from bayesight.errors import LimitError
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.scenes.scene import Tile
from bayesight.run import option, tracked
from bayesight.types import Array

_WHOLE_BYTES = 2**27
_CACHE_BYTES = (2**26, 2**25, 3 * 2**24)  # for levels 0 and 1, and for far views
_PIECE_BYTES = 2**24
_MOST_IN_MEMORY = 6 * 10**8
Place = tuple[int, int]
"""A square's row and column among the squares that cover an image."""


def places_in(window: Window, side: int) -> Iterator[Place]:
    rows, columns = (range(start // side, -(-stop // side)) for start, stop in window.ranges)
    return ((row, column) for row in rows for column in columns)


def square_at(place: Place, side: int) -> Window:
    row, column = place
    return Window(row * side, column * side, (row + 1) * side, (column + 1) * side)


class LevelPlanes(Protocol):
    """A scene, or something worked out from one."""

    grid: Grid

    @property
    def band_names(self) -> list[str]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def read(self, window: Window) -> Tile: ...


class Pyramid:
    """Close levels are read from the files as needed; the others come from an overview.

    Until `build` has passed a part of the overview, that part has no valid pixels.
    """

    def __init__(self, scene: LevelPlanes, whole_bytes: int = _WHOLE_BYTES) -> None:
        self.scene, self.built = scene, 0.0
        pixel_bytes = len(scene.band_names) * scene.dtype.itemsize
        size = scene.grid.height * scene.grid.width * pixel_bytes
        self.overview_level = (size > whole_bytes) + (size > 4 * whole_bytes)
        self.side = next((s for s in (512, 256) if s * s * pixel_bytes <= _PIECE_BYTES), 128)
        shape = self.window(self.overview_level).shape
        self._values = _scratch((len(scene.band_names), *shape), scene.dtype)
        self._missing, self._valid = _scratch(self._values.shape, bool), _scratch(shape, bool)
        self._has_gaps = False
        whole, halved, far = (size // (self.side**2 * pixel_bytes) for size in _CACHE_BYTES)
        self._cached = [functools.lru_cache(count)(self._read) for count in (whole, 4 * halved)]
        self._cached_far = functools.lru_cache(far)(self._gathered)

    def window(self, level: int) -> Window:
        """The whole image at a level."""
        return shrunk(self.scene.grid.window, level)

    def level_within(self, side: int) -> int:
        """The closest level at which the whole image is at most this many pixels across."""
        return ((max(self.scene.grid.shape) - 1) // side).bit_length()

    def build(self, windows: Sequence[Window] = ()) -> None:
        """Fill the overview, through `windows` that suit the files if there are any."""
        windows = windows or self.window(0).split(self.side, self.side)
        for done, window in enumerate(tracked(windows, "Overview", len(windows)), 1):
            tile = _every(self.scene.read(window), self.overview_level)
            where = (..., *tile.window.slices)
            self._values[where] = tile.values
            if tile.missing is not None:
                self._missing[where], self._has_gaps = tile.missing, True
            self._valid[where] = True if tile.valid is None else tile.valid
            self.built = done / len(windows)

    def pieces(self, window: Window, level: int = 0) -> Iterator[Tile]:
        """Tiles of bounded size that cover what the image has of a window at a level."""
        window = window.grown(0, self.window(level))
        if min(window.shape) <= 0:
            return
        if level >= self.overview_level:
            for piece in window.split(self.side, self.side):
                settled = self.built == 1 and level > self.overview_level
                yield (self._cached_far if settled else self._from_overview)(piece, level)
            return
        for place in places_in(window, self.side >> level):
            tile = self._cached[level](place, level)
            yield tile.crop(tile.window.grown(0, window))

    def render(
        self, window: Window, level: int, draw: Callable[[Tile], Array], out: Array
    ) -> Array:
        """Fill `out` with what `draw` makes of each piece, except where there is no data."""
        for tile in self.pieces(window, level):
            if not tile.empty:
                target = out[tile.window.within(window)]
                drawn = draw(tile).reshape(target.shape)
                if tile.valid is None:
                    target[...] = drawn
                else:
                    target[tile.valid] = drawn[tile.valid]
        return out

    def pixel(self, row: int, column: int) -> Array | None:
        """One pixel as a row of bands; None if it is nodata or off the image."""
        tile = next(self.pieces(Window(row, column, row + 1, column + 1)), None)
        return None if tile is None or tile.empty else tile.rows(np.zeros(1, int))

    def make_room(self) -> None:
        """Forget what was kept of the latest views, which can be read again."""
        for cached in (*self._cached, self._cached_far):
            cached.cache_clear()

    def _read(self, place: Place, level: int) -> Tile:
        window = square_at(place, self.side).grown(0, self.scene.grid.window)
        return _every(self.scene.read(window), level)

    def _gathered(self, window: Window, level: int) -> Tile:
        """Picking scattered pixels out of the overview takes as long as scoring them."""
        return _every(self._from_overview(window, level), 0)

    def _from_overview(self, window: Window, level: int) -> Tile:
        step = 1 << level - self.overview_level
        rows, columns = (slice(start * step, stop * step, step) for start, stop in window.ranges)
        where = (..., rows, columns)
        valid = self._valid[where].copy()  # first: `build` marks pixels after it has filled them
        missing = self._missing[where] if self._has_gaps else None
        return Tile(window, self._values[where], missing, None if valid.all() else valid)


def _scratch(shape: tuple[int, ...], dtype: Any) -> Array:
    """Zeros: if large, in a nameless file, which the system may page out and always cleans up."""
    size, folder = math.prod(shape) * np.dtype(dtype).itemsize, tempfile.gettempdir()
    if size <= _MOST_IN_MEMORY:
        return np.zeros(shape, dtype)
    if size > shutil.disk_usage(folder).free:  # a mapped file that cannot grow kills the process
        raise LimitError(
            f"The overview of this scene needs {size / 1e9:.1f} GB in {folder}. "
            f"Set TMPDIR to a folder with more room, or pick fewer bands with {option('bands')}."
        )
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def shrunk(window: Window, level: int) -> Window:
    return Window(*(-(-edge >> level) for edge in window))


def _every(tile: Tile, level: int) -> Tile:
    """A tile at a level. Its corner must be one of that level's pixels."""
    step = 1 << level
    values, missing, valid = (
        part if part is None else np.ascontiguousarray(part[..., ::step, ::step])
        for part in (tile.values, tile.missing, tile.valid)
    )
    assert values is not None
    return Tile(shrunk(tile.window, level), values, missing, valid)
