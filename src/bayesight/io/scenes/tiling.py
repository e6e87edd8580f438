"""Cutting a scene into tiles that suit its files, and working through them on threads."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from bayesight.errors import InputError
from bayesight.io.raster.blocks import MOST_KEPT_BYTES
from bayesight.io.raster.gdal import bounded_cache
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Scene
from bayesight.run import current, ordered_map, serial_blas, tracked

R = TypeVar("R")

_TILE_BYTES = 2**24
_BYTES_IN_FLIGHT, _HALO_BYTES_IN_FLIGHT = 2**28, 3 * 2**27
_LARGEST_SIDE = 512
_SMALL_SIDE = 128  # below it, asking each of many files for a tile costs more than decoding it
_BLOCK_UNIT = 16  # the sides of TIFF tiles are multiples of this
_OUTPUT_BLOCK = 256
_TILES_PER_TASK = 64
_ROWS_KEPT = 4  # of blocks: a halo reaches into two, and the oldest are dropped first


@dataclass(frozen=True)
class Tiling:
    scene: Scene
    shape: tuple[int, int]
    threads: int

    @property
    def windows(self) -> list[Window]:
        """In reading order; or by columns, if rows of decoded blocks are too large to keep."""
        scene = self.scene
        rows, columns = (max(side, _LARGEST_SIDE) for side in scene.block)
        abreast = MOST_KEPT_BYTES // (_ROWS_KEPT * rows * columns * scene.stored_bytes)
        width = columns * max(abreast, 1)
        return sorted(scene.grid.window.split(*self.shape), key=lambda tile: tile.left // width)

    @property
    def output_block(self) -> tuple[int, int]:
        """Blocks that the tiles fill whole, so that none is compressed twice."""
        height, width = (
            min(
                _OUTPUT_BLOCK if side >= whole or side % _OUTPUT_BLOCK == 0 else side,
                whole + -whole % _BLOCK_UNIT,
            )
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
            mapped = workers.map(partial(_with_cache, work), windows, most_per_task, shrink)
        else:
            mapped = ordered_map(work, windows, self.threads)
        with (
            contextlib.closing(self.scene),
            bounded_cache(),
            serial_blas(),  # the tiles already keep every core busy
            contextlib.closing(mapped) as results,
        ):
            yield tracked(results, task, len(windows))


def _with_cache(work: Callable[[Window], R], window: Window) -> R:
    with bounded_cache():
        return work(window)


def plan_tiles(
    scene: Scene, working_bytes: int = 0, halo: int = 0, tile_size: int | None = None
) -> Tiling:
    """Plan for work that needs `working_bytes` per pixel and `halo` pixels around each tile."""
    per_pixel = len(scene.bands) * (scene.dtype.itemsize + 1) + working_bytes
    if tile_size is None and halo:
        height = width = _side_with_halo(per_pixel, halo)
    elif tile_size is None:
        height, width = _tile_shape(scene, per_pixel)
    elif tile_size < _BLOCK_UNIT or tile_size % _BLOCK_UNIT:
        raise InputError(f"The tile size must be a multiple of {_BLOCK_UNIT}, not {tile_size}.")
    else:
        height = width = tile_size

    count = current().thread_count
    if current().threads is None:
        tile_bytes = (height + 2 * halo) * (width + 2 * halo) * per_pixel
        count = min(
            count, max((_HALO_BYTES_IN_FLIGHT if halo else _BYTES_IN_FLIGHT) // tile_bytes, 2)
        )
    return Tiling(scene, (height, width), count)


def _side_with_halo(per_pixel: int, halo: int) -> int:
    """A halo is wasted work, which larger tiles dilute as far as memory allows."""
    pixels = _HALO_BYTES_IN_FLIGHT // min(max(current().thread_count, 2), 6) // per_pixel
    side = min(int(pixels**0.5) - 2 * halo, max(10 * halo, _OUTPUT_BLOCK), _LARGEST_SIDE)
    return max(side // 32, 2) * 32


def _tile_shape(scene: Scene, per_pixel: int) -> tuple[int, int]:
    pixels, (rows, columns), width = _TILE_BYTES // per_pixel, scene.block, scene.grid.width
    if columns >= width and pixels >= _BLOCK_UNIT * width:
        return _side(pixels / width), width
    side = _side(pixels**0.5)
    side *= 2 if side < _SMALL_SIDE else 1
    whole_blocks = rows % _BLOCK_UNIT == columns % _BLOCK_UNIT == 0 and columns < width
    if whole_blocks and side**2 < rows * columns <= 4 * pixels:
        return rows, columns  # whole blocks need not be kept
    return side, side


def _side(most: float) -> int:
    """The largest power of two up to `most`, within the sizes that tiles come in."""
    return min(max(1 << max(int(most), 1).bit_length() - 1, _BLOCK_UNIT), _LARGEST_SIDE)
