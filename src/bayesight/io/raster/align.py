"""Reading a raster on another's grid, by nearest neighbour so that no value is invented."""

import functools
from collections.abc import Sequence

import numpy as np
import rasterio.warp
from rasterio import Affine

from bayesight.errors import MismatchError
from bayesight.io.raster.gdal import quietly, reading
from bayesight.io.raster.grid import Grid, Window, apply
from bayesight.io.raster.rasters import Raster, View, either
from bayesight.types import Array

_MOST_SOURCE_PIXELS = 2**24  # read at once, where the source is far finer than the image
_BLOCK = 256
_BLOCKS_KEPT = 64  # the bands of a date lie alike, so one projection serves them all


def align(raster: Raster, grid: Grid, least_cover: float = 0.0, hint: str = "") -> Raster:
    """`raster` on `grid`. It must cover more than `least_cover` of it."""
    if grid.coincides_with(raster.grid):
        return raster
    placed = grid.georeferenced and raster.grid.georeferenced
    if not placed or grid.share_covered_by(raster.grid) <= least_cover:
        bands_first = not grid.georeferenced and raster.grid.height == grid.width
        hint += " An array is shaped (rows, columns, bands)." * bands_first
        raise MismatchError(
            f"{raster.name} does not line up with the image.{hint}\n"
            f"  {raster.name}: {raster.grid}\n  the image: {grid}"
        )
    return _Resampled(raster, grid)


class _Resampled(View):
    def __init__(self, source: Raster, grid: Grid) -> None:
        super().__init__(source)
        self.grid, self.block = grid, (1, 1)

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, Array | None]:
        columns, rows = self._source_pixels(window)
        height, width = self.source.grid.shape
        outside = ((rows < 0) | (rows >= height)) | ((columns < 0) | (columns >= width))
        if outside.all():
            dtype = np.result_type(*{self.bands[band].dtype for band in bands})
            return np.zeros((len(bands), *window.shape), dtype), outside
        (rows, top, bottom), (columns, left, right) = _span(rows, height), _span(columns, width)
        if (bottom - top) * (right - left) > _MOST_SOURCE_PIXELS:
            return self._read_halves(bands, window)
        values, absent = self.source.read(bands, Window(top, left, bottom, right))
        absent = absent if absent is None else _picked(absent, rows, columns)
        return _picked(values, rows, columns), either(absent, outside if outside.any() else None)

    def _read_halves(self, bands: Sequence[int], window: Window) -> tuple[Array, Array]:
        (height, width), axis = window.shape, -2 if window.shape[0] > window.shape[1] else -1
        shape = ((height + 1) // 2, width) if axis == -2 else (height, (width + 1) // 2)
        halves = [self.read(bands, half) for half in window.split(*shape)]
        absent = [np.zeros(v.shape[1:], bool) if gaps is None else gaps for v, gaps in halves]
        return np.concatenate([v for v, _ in halves], axis), np.concatenate(absent, axis)

    def _source_pixels(self, window: Window) -> tuple[Array, Array]:
        """The source column and row under each pixel's centre, as arrays that broadcast."""
        own, source = self.grid.transform, self.source.grid
        if self.grid.crs and source.crs and self.grid.crs != source.crs:
            places = np.empty((2, *window.shape), np.int32)
            start = window._replace(top=window.top & -_BLOCK, left=window.left & -_BLOCK)
            for part in start.split(_BLOCK, _BLOCK):
                block = Window(part.top, part.left, part.top + _BLOCK, part.left + _BLOCK)
                with reading(self.name):
                    whole, shared = _warped(source, self.grid.part(block)), part.grown(0, window)
                places[:, *shared.within(window)] = whole[:, *shared.within(block)]
            return places[0], places[1]
        rows, columns = (axis + 0.5 for axis in np.ogrid[window.slices])
        if own.b == own.d == source.transform.b == source.transform.d == 0:
            x = source.to_pixels(source.own_longitudes(apply(own, columns, 0)[0]), 0, None)[0]
            return x, source.to_pixels(0, apply(own, 0, rows)[1], None)[1]
        x, y = apply(own, columns, rows)
        return source.to_pixels(source.own_longitudes(x), y, None)


@functools.lru_cache(_BLOCKS_KEPT)
def _warped(source: Grid, block: Grid) -> Array:
    """(2, rows, columns): the source column and row under each pixel of a block, or -1.

    Only these numbers go through GDAL's warper, which takes nothing but files, and takes any band
    that it calls alpha for transparency. It approximates, so the blocks are fixed to the image.
    """
    assert source.crs
    crs, x = source.crs, source.corners()[0]
    if crs.is_geographic and np.abs(x).max() > 180:  # PROJ would give -10 for 350
        crs = f"{crs.to_proj4()} +lon_wrap={x.mean()}"
    (a, b, c, d, e, f), (height, width) = tuple(source.transform)[:6], source.shape
    places = np.empty((2, *block.shape), np.int32)
    stripes = (
        (np.arange(width)[None], Affine(a, b * height, c, d, e * height, f)),
        (np.arange(height)[:, None], Affine(a * width, b, c, d * width, e, f)),
    )
    for out, (numbers, transform) in zip(places, stripes, strict=True):
        onto = {"dst_transform": block.transform, "dst_crs": block.crs, "dst_nodata": -1}
        with quietly():
            rasterio.warp.reproject(
                numbers.astype(np.int32), out, src_transform=transform, src_crs=crs, **onto
            )
    return places


def _span(places: Array, size: int) -> tuple[Array, int, int]:
    """Indices into the span of an axis that these places need, and its start and stop."""
    inside = (places >= 0) & (places < size)
    start, stop = int(places[inside].min()), int(places[inside].max()) + 1
    return np.where(inside, places, start).astype(np.intp) - start, start, stop


def _picked(values: Array, rows: Array, columns: Array) -> Array:
    if rows.shape[1] == columns.shape[0] == 1:  # the axes are parallel, which is far quicker
        return values.take(columns[0], axis=-1).take(rows[:, 0], axis=-2)
    return values.reshape(*values.shape[:-2], -1).take(rows * values.shape[-1] + columns, axis=-1)
