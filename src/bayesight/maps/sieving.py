"""A minimum mapping unit: small patches join their largest neighbour."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from rasterio import features

from bayesight.errors import InputError, LimitError, warn
from bayesight.io.labels.classmap import ClassMap, windows_of
from bayesight.io.maps.writing import Storage
from bayesight.io.raster.gdal import quietly
from bayesight.io.raster.geodesy import pixel_areas
from bayesight.io.raster.grid import Window
from bayesight.maps.output import Classes, check_files, write_classes
from bayesight.run import Progress, job, option, silent, tracked
from bayesight.types import Array, PathLike

MOST_PIXELS = 2**31 - 1
_STRIP_PIXELS = 2**23
_MOST_PASSES = 12
# Within this of the truth, a projection's square metres are what the user means.
_SCALE_ERROR = 0.01


@dataclass(frozen=True, eq=False)
class Sieved(Classes):
    """What a sieve left, and how much it changed."""

    min_pixels: int
    changed_pixels: int

    def describe(self) -> dict[str, Any]:
        """What `--json` prints."""
        own = {"min_pixels": self.min_pixels, "changed_pixels": self.changed_pixels}
        return own | super().describe()


@job
def sieve(
    class_map: PathLike,
    output: PathLike,
    *,
    min_pixels: int | None = None,
    min_area: float | None = None,
    connectivity: int = 4,
    compress: str = "deflate",
    cog: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Sieved:
    """Give each patch below a size the class of its largest neighbour. Nodata stays as it is.

    Parameters
    ----------
    class_map
        A map of classes.
    output
        The map to write.
    min_pixels
        The smallest patch to keep.
    min_area
        The same in square metres. Give one of the two.
    connectivity
        4 if only pixels that share a side make a patch, or 8 if a corner will do.
    """
    check_files([output], [class_map], overwrite)
    if connectivity not in (4, 8):
        raise InputError(f"{option('connectivity')} is 4 or 8, not {connectivity}.")
    with contextlib.closing(ClassMap(class_map)) as source:
        size, grid = _size(source, min_pixels, min_area), source.grid
        layout, storage = source.layout(source.legend), Storage(compress, cog, overwrite)
        storage.check(output, layout)
        # GDAL's sieve takes bytes, of which 0 is left alone.
        classes = np.append(-1, np.searchsorted(source.legend.ids, source.present)).astype(np.int16)
        codes = np.zeros(len(source.legend) + 1, np.uint8)
        codes[classes] = np.arange(len(classes))
        windows, whole, changed = windows_of(grid), np.empty(grid.shape, np.uint8), []
        for window in tracked(windows, "Reading the map", len(windows)):
            whole[window.slices] = codes.take(source.read(window))
        _sieve_in_strips(whole, size, connectivity)

        def tiles() -> Iterator[tuple[Window, Array]]:
            for window in tracked(windows, "Writing the map", len(windows)):
                sieved = classes.take(whole[window.slices])
                changed.append(int(np.count_nonzero(sieved != source.read(window))))
                yield window, sieved

        cover = write_classes(output, grid, layout, storage, tiles())
    return Sieved(source.legend, cover.pixels, cover.areas, size, sum(changed))


def _sieve_in_strips(codes: Array, size: int, connectivity: int) -> None:
    """In place. GDAL holds every patch that it sees, and a speckled map has tens of millions.

    A small patch spans under `size` rows, so that margin shows it whole. Each strip goes back
    over as many rows, to take up the patches that the last one cut.
    """
    step = max(_STRIP_PIXELS // codes.shape[1], 3 * size)
    starts = range(0, len(codes), step)
    for start in tracked(starts, "Sieving", len(starts)):
        top, first = max(start - 2 * size, 0), max(start - size, 0)
        sieved = _sieved(codes[top : start + step + size], size, connectivity)
        codes[first : start + step] = sieved[first - top : start + step - top]


def _sieved(codes: Array, size: int, connectivity: int) -> Array:
    """One pass leaves small patches that are each other's largest neighbour."""
    for _ in range(_MOST_PASSES):
        with quietly():
            sieved = features.sieve(codes, size, mask=codes, connectivity=connectivity)
        if np.array_equal(sieved := sieved.reshape(codes.shape), codes):
            return sieved
        codes = sieved
    warn("Some small patches may remain where the map is mostly speckle. Sieve it again.")
    return codes


def _size(source: ClassMap, min_pixels: int | None, min_area: float | None) -> int:
    grid = source.grid
    if grid.height * grid.width > MOST_PIXELS:
        raise LimitError(f"{source.name} is {grid}. A sieve takes {MOST_PIXELS:,} pixels at most.")
    if (min_pixels is None) == (min_area is None):
        raise InputError(f"Give either {option('min_pixels')} or {option('min_area')}.")
    wanted = min_pixels if min_area is None else min_area / _pixel_area(source)
    if wanted is None or not 0 < wanted < grid.height * grid.width:
        raise InputError(
            f"The smallest patch must be above 0, and smaller than all of {source.name}: {grid}."
        )
    return math.ceil(wanted - 1e-9)


def _pixel_area(source: ClassMap) -> float:
    """At the middle of the map."""
    grid = source.grid
    row, column = grid.height // 2, grid.width // 2
    true = pixel_areas(grid, Window(row, column, row + 1, column + 1))
    if true is None or not grid.crs:
        raise InputError(
            f"{source.name} is not placed on the Earth, so its pixels have no area. "
            f"Use {option('min_pixels')}."
        )
    drawn = abs(grid.transform.determinant) * grid.crs.units_factor[1] ** 2
    return drawn if abs(drawn / true.item() - 1) < _SCALE_ERROR else true.item()
