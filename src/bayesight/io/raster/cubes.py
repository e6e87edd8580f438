"""xarray objects as rasters, with the conventions of rioxarray and odc-stac."""

from __future__ import annotations

import contextlib
import os
import re
import threading
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from rasterio.crs import CRS

from bayesight.errors import InputError, MissingExtraError, listing
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.rasters import (
    ALPHA,
    FileRaster,
    Raster,
    RasterBand,
    bad_bands,
    valid_range,
)
from bayesight.io.raster.views import CutOut
from bayesight.types import Array

try:
    import rioxarray  # gives xarray objects their `rio`
    import xarray as xr
except ImportError as error:
    raise MissingExtraError("Working with xarray", "dask") from error

_BAND_NAMES = ("band", "bands", "channel", "channels", "c", "variable", "wavelength")
_PLACE_NAMES = (("y", "x"), ("latitude", "longitude"), ("lat", "lon"))
_NODATA_NAMES = ("nodata", "_FillValue", "missing_value")
_UNNAMED = re.compile(r"None|band_(\d+|data)")  # as rioxarray leaves the bands of a GeoTIFF
_KEPT_BYTES = 2**28
_BAND = "band"


@dataclass(frozen=True, eq=False)
class Cube:
    """A DataArray with a band dimension, or a Dataset with a variable for each band."""

    array: xr.DataArray
    """Shaped (any other dimensions, bands, rows, columns), and as lazy as it came."""
    bands: list[RasterBand]
    grid: Grid
    grid_mapping: str
    """The name of the coordinate that holds the CRS."""

    @classmethod
    def of(cls, source: Any) -> Cube:
        y, x = _spatial_dimensions(source)
        if isinstance(source, xr.Dataset):  # opened without decode_coords="all"
            mappings = {each.attrs.get("grid_mapping") for each in source.data_vars.values()}
            source = source.set_coords(mappings & set(source.data_vars))
        layers = source.data_vars.values() if isinstance(source, xr.Dataset) else [source]
        layers = [layer for layer in layers if y in layer.dims and x in layer.dims]
        if not layers:
            raise InputError(f"No variable of the cube has both the dimensions {y} and {x}.")
        if odd := [str(layer.name) for layer in layers if layer.dtype.kind not in "buif"]:
            raise InputError(f"An image is real numbers. Leave out: {listing(odd)}.")
        stacks = [_banded(layer, y, x, named=isinstance(source, xr.Dataset)) for layer in layers]
        arrays, bands = [array for array, _ in stacks], [b for _, own in stacks for b in own]
        if len(arrays) > 1:
            arrays = [xr.concat(arrays, _BAND, coords="minimal", compat="override")]
        array = arrays[0].transpose(..., _BAND, y, x)
        return cls(array, bands, _grid(layers[0], y, x), layers[0].rio.grid_mapping)

    def raster(self) -> Raster:
        others = {name: size for name, size in list(self.array.sizes.items())[:-3] if size > 1}
        if others:
            raise InputError(
                f"The cube has {listing(f'{n} steps of {d}' for d, n in others.items())}, where "
                "one image is needed. Select one step, or take them as dates with "
                "Scene(cube, stack=True)."
            )
        planes = self.array[(0,) * (self.array.ndim - 3)].variable
        raster = _CubeRaster(planes, self.bands, self.grid)
        raster.tags = {str(k): v for k, v in self.array.attrs.items() if isinstance(v, str)}
        return raster


def _spatial_dimensions(source: Any) -> tuple[Hashable, Hashable]:
    for y, x in _PLACE_NAMES:
        if y in source.dims and x in source.dims:
            return y, x
    try:
        return source.rio.y_dim, source.rio.x_dim
    except rioxarray.exceptions.RioXarrayError as error:
        raise InputError(
            f"Cannot tell the rows and columns among {listing(source.dims)}. Rename them y and x."
        ) from error


def _banded(
    layer: xr.DataArray, y: Hashable, x: Hashable, named: bool
) -> tuple[xr.DataArray, list[RasterBand]]:
    """The layer with a dimension "band" that has no coordinates, and what its bands are."""
    along = next((name for name in layer.dims if str(name).lower() in _BAND_NAMES), None)
    mark = layer.coords.get(along or _BAND)  # a scalar once one band has been picked
    marks = [] if mark is None else np.atleast_1d(mark).tolist()
    count = layer.sizes[along] if along else 1

    def each(name: str, single: Any) -> list[Any]:
        """rioxarray lists the file's bands, even after some have been picked or reordered."""
        listed = layer.attrs.get(name)
        listed = bad_bands(str(listed)) if name == "bbl" and listed is not None else listed
        if not isinstance(listed, tuple | list | np.ndarray):
            return [single] * count
        # A number that repeats is from files that were joined, and the list is only the first's.
        if len(set(marks)) == count and all(n in range(1, len(listed) + 1) for n in marks):
            return [listed[int(n) - 1] for n in marks]
        return list(listed) if len(listed) == count else [single] * count

    attributes = layer.attrs
    title = str(layer.name) * named
    if _UNNAMED.fullmatch(str(layer.name)):
        title = text if isinstance(text := attributes.get("long_name"), str) else ""
    names = each("long_name", title if count == 1 else "")
    if marks and all(isinstance(mark, str) for mark in marks) and (along or not named):
        names = marks
    stated = [attributes[name] for name in _NODATA_NAMES if attributes.get(name) is not None]
    absent = [
        value for value in np.hstack([[], *stated]).astype(float).tolist() if not np.isnan(value)
    ]
    scales = each("scales", attributes.get("scale_factor", 1.0))
    offsets = each("offsets", attributes.get("add_offset", 0.0))
    dtype = np.promote_types(layer.dtype, np.float32 if layer.dtype.kind == "f" else np.uint8)
    bad = each("bbl", False)
    usual = RasterBand(dtype, "", absent[0] if absent else None, also_missing=tuple(absent[1:]))
    # The range is of the stored numbers, and stays attached when those are unpacked or rescaled.
    as_stored = layer.dtype.kind != "f" or bool(layer.encoding)
    if as_stored and (attributes | layer.encoding).get("scale_factor", 1) == 1:
        usual = replace(usual, valid=valid_range(attributes))
    bands = [
        replace(usual, description=name or "", scale=float(a), offset=float(b), bad=bool(flag))
        for name, a, b, flag in zip(names, scales, offsets, bad, strict=True)
    ]
    alpha = ALPHA if "red" in marks else _alpha_in_file(layer)
    if count > 1 and alpha in marks:
        bands[marks.index(alpha)] = replace(usual, description=ALPHA, colour=ALPHA)
    theirs = [n for n, values in layer.coords.items() if along in values.dims or n == _BAND]
    layer = layer.drop_vars(theirs)
    return layer.rename({along: _BAND}) if along else layer.expand_dims(_BAND), bands


def _alpha_in_file(layer: xr.DataArray) -> int | None:
    """The number of the band that is transparency in its file, which rioxarray does not keep."""
    source = str(layer.encoding.get("source", ""))
    if "rasterio_dtype" not in layer.encoding or not os.path.isfile(source):  # noqa: PTH113 (URLs)
        return None
    with contextlib.closing(FileRaster(source)) as raster:
        cut_out = any(band.colour == ALPHA for band in raster.bands) and CutOut(raster)
        return cut_out.alpha + 1 if cut_out and cut_out.is_transparency() else None


def _grid(layer: xr.DataArray, y: Hashable, x: Hashable) -> Grid:
    shape = layer.sizes[y], layer.sizes[x]
    if not layer.size:
        raise InputError(f"The cube has no pixels: {dict(layer.sizes)}.")
    rio = layer.copy(deep=False).rio.set_spatial_dims(x, y).rio
    axes = [layer[name].values for name in (y, x) if name in layer.coords]
    even = all(axis.dtype.kind in "iuf" and _evenly_spaced(axis.astype(float)) for axis in axes)
    if rio.crs and not even:
        raise InputError(
            f"The cube's {y} or {x} is not evenly spaced. Resample it to a grid first."
        )
    numbered = all(np.array_equal(axis, np.arange(len(axis))) for axis in axes)
    if not rio.crs and (len(axes) < 2 or numbered or not even or 1 in shape):
        return Grid(*shape)
    crs = CRS.from_wkt(rio.crs.to_wkt()) if rio.crs else None
    return Grid(*shape, rio.transform(recalc=len(axes) == 2), crs)


def _evenly_spaced(axis: Array) -> bool:
    """To a tenth of a pixel, as coordinates may be stored in single precision."""
    line = np.linspace(axis[0], axis[-1], len(axis))
    return bool(np.abs(axis - line).max() <= 0.1 * np.ptp(axis) / len(axis))


class _CubeBands(Raster):
    def __init__(self, bands: Sequence[RasterBand], grid: Grid) -> None:
        self.name, self.bands, self.grid, self.tags = "the cube", bands, grid, {}

    def _as_stored(self, values: Array, bands: Sequence[int]) -> Array:
        """Stacking promotes every band to the dtype of the widest, even of one that is not used."""
        return np.ascontiguousarray(values, np.result_type(*{self.bands[b].dtype for b in bands}))


class PartialCube(_CubeBands):
    """A cube of which only some windows are in hand, each shaped (..., bands, rows, columns)."""

    def __init__(
        self, patches: Mapping[Window, Array], bands: Sequence[RasterBand], grid: Grid
    ) -> None:
        super().__init__(bands, grid)
        self._patches = patches

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, None]:
        held = next(each for each in self._patches if window.grown(0, each) == window)
        planes = self._patches[held].reshape(-1, *held.shape)
        return self._as_stored(planes[:, *window.within(held)][list(bands)], bands), None


class _CubeRaster(_CubeBands):
    """Keeps the last few chunks, as Dask would make a whole one again for each window of it."""

    def __init__(self, planes: xr.Variable, bands: Sequence[RasterBand], grid: Grid) -> None:
        super().__init__(bands, grid)
        self._planes = planes
        self._kept: dict[tuple[Any, ...], Array] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _CubeRaster, (self._planes, self.bands, self.grid)

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, None]:
        chunks = self._planes.chunks
        size = len(bands) * self._planes.dtype.itemsize
        if not chunks or size * max(chunks[1]) * max(chunks[2]) > _KEPT_BYTES:
            return self._made(bands, window), None
        spans = []
        for sizes, (start, stop) in zip(chunks[1:], window.ranges, strict=True):
            edges = np.cumsum([0, *sizes]).tolist()
            spans.append([(a, b) for a, b in pairwise(edges) if a < stop and b > start])
        values = np.empty((len(bands), *window.shape), self._planes.dtype)
        for top, bottom in spans[0]:
            for left, right in spans[1]:
                chunk = Window(top, left, bottom, right)
                shared = chunk.grown(0, window)
                own = self._chunk(tuple(bands), chunk)
                values[:, *shared.within(window)] = own[:, *shared.within(chunk)]
        return self._as_stored(values, bands), None

    def _made(self, bands: Sequence[int], window: Window) -> Array:
        return self._as_stored(np.asarray(self._planes[:, *window.slices][list(bands)]), bands)

    def _chunk(self, bands: tuple[int, ...], window: Window) -> Array:
        with self._lock:
            chunk = self._kept.pop((bands, window), None)
            chunk = self._made(bands, window) if chunk is None else chunk
            self._kept[bands, window] = chunk
            while sum(each.nbytes for each in self._kept.values()) > _KEPT_BYTES:
                del self._kept[next(iter(self._kept))]
            return chunk

    def close(self) -> None:
        with self._lock:
            self._kept.clear()
