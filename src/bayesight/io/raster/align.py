"""Reading a raster on another's grid, by nearest neighbour so that no value is invented."""

from collections.abc import Sequence

import numpy as np

from bayesight.errors import MismatchError
from bayesight.io.raster.grid import Grid, Window, apply
from bayesight.io.raster.rasters import FileRaster, Raster, either
from bayesight.types import Array

_MOST_SOURCE_PIXELS = 2**24  # read at once, where the source is far finer than the image


def align(raster: Raster, grid: Grid, least_cover: float = 0.0) -> Raster:
    """`raster` on `grid`. It must cover more than `least_cover` of it."""
    if grid.coincides_with(raster.grid):
        return raster
    placed = grid.georeferenced and raster.grid.georeferenced
    if not placed or grid.share_covered_by(raster.grid) <= least_cover:
        bands_first = not grid.georeferenced and raster.grid.height == grid.width
        hint = " An array is shaped (rows, columns, bands)." * bands_first
        raise MismatchError(
            f"{raster.name} does not line up with the image.{hint}\n"
            f"  {raster.name}: {raster.grid}\n  the image: {grid}"
        )
    same_crs = not grid.crs or not raster.grid.crs or grid.crs == raster.grid.crs
    if same_crs:
        return _Resampled(raster, grid)
    if not isinstance(raster, FileRaster):
        raise MismatchError(f"{raster.name} is in another CRS than the image. Reproject it first.")
    warped = FileRaster(raster.location, raster.name, warp_to=grid)
    warped.bands, warped.palette, warped.tags = raster.bands, raster.palette, raster.tags
    return warped


class _Resampled(Raster):
    def __init__(self, source: Raster, grid: Grid) -> None:
        self._source, self.grid = source, grid
        self.name, self.bands, self.palette = source.name, source.bands, source.palette
        self.driver, self.tags = source.driver, source.tags

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, Array | None]:
        rows, columns = self._source_pixels(window)
        height, width = self._source.grid.shape
        outside = (rows < 0) | (rows >= height) | (columns < 0) | (columns >= width)
        rows, columns = rows.clip(0, height - 1), columns.clip(0, width - 1)
        top, left = int(rows.min()), int(columns.min())
        needed = Window(top, left, int(rows.max()) + 1, int(columns.max()) + 1)
        if needed.shape[0] * needed.shape[1] > _MOST_SOURCE_PIXELS:
            return self._read_halves(bands, window)
        values, absent = self._source.read(bands, needed)
        where = (rows - top) * needed.shape[1] + (columns - left)
        absent = either(absent if absent is None else absent.take(where), outside)
        return values.reshape(len(values), -1).take(where, axis=1), absent

    def _read_halves(self, bands: Sequence[int], window: Window) -> tuple[Array, Array]:
        (height, width), axis = window.shape, -2 if window.shape[0] > window.shape[1] else -1
        shape = ((height + 1) // 2, width) if axis == -2 else (height, (width + 1) // 2)
        values, absent = zip(*(self.read(bands, h) for h in window.split(*shape)), strict=True)
        return np.concatenate(values, axis), np.concatenate(absent, axis)

    def _source_pixels(self, window: Window) -> tuple[Array, Array]:
        """The source row and column under each pixel's centre, as arrays that broadcast."""
        rows, columns = (axis + 0.5 for axis in np.ogrid[window.slices])
        own, source = self.grid.transform, self._source.grid
        if own.b == own.d == source.transform.b == source.transform.d == 0:
            x = source.to_pixels(source.own_longitudes(apply(own, columns, 0)[0]), 0, None)[0]
            y = source.to_pixels(0, apply(own, 0, rows)[1], None)[1]
        else:
            x, y = apply(own, columns, rows)
            x, y = source.to_pixels(source.own_longitudes(x), y, None)
        return np.floor(y).astype(np.intp), np.floor(x).astype(np.intp)

    def close(self) -> None:
        self._source.close()
