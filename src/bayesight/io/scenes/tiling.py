"""Cutting a scene into tiles that suit its files, and working through them on threads."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TypeVar

import numpy as np

from bayesight.errors import InputError
from bayesight.io.raster.gdal import CACHE_BYTES, bounded_cache
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.regions import Region, serving
from bayesight.io.scenes.scene import Scene
from bayesight.run import current, ordered_map, serial_blas, tracked

R = TypeVar("R")

_TILE_BYTES = 2**24
_HALO_TILE_BYTES = 2**27  # a halo is wasted work, which larger tiles dilute if threads are few
_BYTES_IN_FLIGHT = 2**28
_MOST_CACHE_BYTES = 2**28
_REGION_BYTES = 2**27
_LARGEST_SIDE = 512
_BLOCK_UNIT = 16  # the sides of TIFF tiles are multiples of this
_OUTPUT_BLOCK = 256
_TILES_PER_TASK = 64
# Tiles that share their neighbours go down the scene so many abreast, to keep few of them in hand.
_ABREAST = 4
_NEIGHBOURS_HELD = 3 * (_ABREAST + 2)


@dataclass(frozen=True)
class Tiling:
    scene: Scene
    shape: tuple[int, int]
    threads: int
    cache_bytes: int
    halo: int = 0
    region: tuple[int, int] | None = None
    """The rows and columns that are decoded at once, if that is more than a tile."""
    shares_neighbours: bool = False
    """Whether halos come from the tiles all round, and not from decoding their blocks again."""

    @property
    def windows(self) -> list[Window]:
        """In reading order, but region by region, or column by column."""
        return sorted(self.scene.grid.window.split(*self.shape), key=self._region_of)

    def _region_of(self, window: Window) -> tuple[int, int]:
        if self.shares_neighbours:
            return 0, window.left // (_ABREAST * self.shape[1])
        # With its halo, a region that began with a block would reach into the blocks all round.
        top, left = np.add(window[:2], self.shape if self.halo else 0).tolist()
        return (top // self.region[0], left // self.region[1]) if self.region else (0, 0)

    def _in_regions(self, windows: Sequence[Window]) -> Iterator[tuple[list[Region], Window]]:
        for _, group in itertools.groupby(windows, self._region_of):
            tops, lefts, bottoms, rights = zip(*(own := list(group)), strict=True)
            box = Window(min(tops), min(lefts), max(bottoms), max(rights))
            region = Region(self.scene.grid, box.grown(self.halo, self.scene.grid.window))
            yield from (([region], window) for window in own)

    def _with_neighbours(self, windows: Sequence[Window]) -> Iterator[tuple[list[Region], Window]]:
        grid, (height, width) = self.scene.grid, self.shape

        @lru_cache(_NEIGHBOURS_HELD)
        def tile_at(top: int, left: int) -> Region:
            return Region(grid, Window(top, left, top + height, left + width).grown(0, grid.window))

        for window in windows:
            top, left, bottom, right = window.grown(self.halo, grid.window)
            tops = range(top - top % height, bottom, height)
            lefts = range(left - left % width, right, width)
            yield list(itertools.starmap(tile_at, itertools.product(tops, lefts))), window

    @property
    def output_block(self) -> tuple[int, int]:
        """Blocks that the tiles fill whole, so that none is compressed twice."""
        height, width = (
            _OUTPUT_BLOCK if side >= whole or side % _OUTPUT_BLOCK == 0 else side
            for side, whole in zip(self.shape, self.scene.grid.shape, strict=True)
        )
        return height, width

    @property
    def parallelism(self) -> int:
        workers = current().workers
        return workers.threads if workers else self.threads

    @contextlib.contextmanager
    def map(
        self,
        work: Callable[[Window], R],
        task: str,
        windows: Sequence[Window] | None = None,
        most_per_task: int = _TILES_PER_TASK,
        shrink: Callable[[list[R]], list[R]] | None = None,
    ) -> Iterator[Iterator[R]]:
        """The results of `work` on each window, in order, for use inside the block.

        On a scheduler `work` is pickled, and the last two arguments are as for `Workers.map`.
        """
        windows = self.windows if windows is None else windows
        if workers := current().workers:
            remote = partial(_with_cache, work, self.cache_bytes)
            mapped = workers.map(remote, windows, most_per_task, shrink)
        elif self.region or self.shares_neighbours:
            tasks = self._in_regions if self.region else self._with_neighbours
            mapped = ordered_map(partial(_served, work), tasks(windows), self.threads)
        else:
            mapped = ordered_map(work, windows, self.threads)
        with (
            contextlib.closing(self.scene),
            bounded_cache(CACHE_BYTES if self.region else self.cache_bytes),
            serial_blas(),  # the tiles already keep every core busy
            contextlib.closing(mapped) as results,
        ):
            yield tracked(results, task, len(windows))


def _served(work: Callable[[Window], R], task: tuple[list[Region], Window]) -> R:
    with serving(task[0]):
        return work(task[1])


def _with_cache(work: Callable[[Window], R], cache_bytes: int, window: Window) -> R:
    with bounded_cache(cache_bytes):
        return work(window)


def plan_tiles(
    scene: Scene, working_bytes: int = 0, halo: int = 0, tile_size: int | None = None
) -> Tiling:
    """Plan for work that needs `working_bytes` per pixel and `halo` pixels around each tile."""
    stored = len(scene.bands) * scene.dtype.itemsize
    per_pixel = stored + len(scene.bands) + working_bytes
    striped = scene.block[1] >= scene.grid.width
    if tile_size is None:
        height, width = _tile_shape(scene, per_pixel, halo, striped)
    elif tile_size < _BLOCK_UNIT or tile_size % _BLOCK_UNIT:
        raise InputError(f"The tile size must be a multiple of {_BLOCK_UNIT}, not {tile_size}.")
    else:
        height = width = tile_size

    count = current().thread_count
    if current().threads is None:
        tile_bytes = (height + 2 * halo) * (width + 2 * halo) * per_pixel
        count = min(count, max(_BYTES_IN_FLIGHT * (2 if halo else 1) // tile_bytes, 2))
    cache = CACHE_BYTES
    if striped and width < scene.grid.width:  # for whoever reads without `map`
        cache += (height + 2 * halo) * scene.grid.width * stored
    region = _region(scene, height, width, striped)
    held = np.prod(np.minimum(np.add(region or 0, 2 * halo), scene.grid.shape)) * scene.stored_bytes
    region = region if held <= _MOST_CACHE_BYTES else None
    # Each halo would decode the blocks all round it, which matters unless they are small.
    costly = bool(halo) and not (striped or region) and 4 * max(scene.block) >= height
    shares = costly and _NEIGHBOURS_HELD * height * width * scene.stored_bytes <= _REGION_BYTES
    cache = min(cache, _MOST_CACHE_BYTES)
    return Tiling(scene, (height, width), count, cache, halo, region, shares)


def _region(scene: Scene, height: int, width: int, striped: bool) -> tuple[int, int] | None:
    """Where tiles split the files' blocks: a row of tiles, or as many blocks as may be held."""
    rows, columns = scene.block
    if striped:
        return (height, 2 * scene.grid.width) if width < scene.grid.width else None
    if rows <= height and columns <= width:
        return None
    growth = (_REGION_BYTES / (rows * columns * scene.stored_bytes)) ** 0.5
    times = min(2 ** math.floor(math.log2(growth)), 2)
    return max(int(rows * times), height), max(int(columns * times), width)


def _tile_shape(scene: Scene, per_pixel: int, halo: int, striped: bool) -> tuple[int, int]:
    pixels = (
        _HALO_TILE_BYTES // (1 + (current().thread_count > 3)) if halo else _TILE_BYTES
    ) // per_pixel
    width = scene.grid.width
    if striped and not halo and pixels >= _BLOCK_UNIT * width:
        return _side(pixels / width), width
    side = _side(pixels**0.5)
    if striped:
        row_bytes = width * len(scene.bands) * scene.dtype.itemsize
        return min(side, _side((_MOST_CACHE_BYTES - CACHE_BYTES) / row_bytes - 2 * halo)), side
    rows, columns = scene.block
    whole_blocks = rows % _BLOCK_UNIT == columns % _BLOCK_UNIT == 0
    if whole_blocks and not halo and side**2 < rows * columns <= 4 * pixels:
        return rows, columns  # a block that is split would be decoded more than once
    return side, side


def _side(most: float) -> int:
    """The largest power of two up to `most`, within the sizes that tiles come in."""
    return min(max(1 << max(int(most), 1).bit_length() - 1, _BLOCK_UNIT), _LARGEST_SIDE)
