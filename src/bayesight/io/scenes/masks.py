"""A yes or no for each pixel, from a raster, an array or polygons."""

import contextlib
import os
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bayesight.errors import InputError
from bayesight.io.files import is_vector
from bayesight.io.raster.align import align
from bayesight.io.raster.gdal import bounded_cache
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.opening import open_raster
from bayesight.io.raster.rasters import Raster, RasterBand, View, either, equals_nodata
from bayesight.io.raster.views import CutOut
from bayesight.types import Array, PathLike

_SCAN_ROWS = 1024


class Mask(Protocol):
    def read(self, window: Window) -> Array: ...

    def close(self) -> None: ...


def open_mask(source: PathLike | Array | Raster, grid: Grid) -> Mask:
    """True inside polygons, or where a raster is neither zero, nodata nor transparent."""
    if isinstance(source, str | os.PathLike) and is_vector(source):
        return _ShapeMask(os.fspath(source), grid)
    return _RasterMask(open_exact(source, grid))


def open_exact(source: PathLike | Array | Raster, grid: Grid) -> Raster:
    """A raster whose values are codes and not measurements, on `grid`."""
    return align(check_exact(open_raster(source)), grid)


def check_exact(raster: Raster) -> Raster:
    if raster.lossy:
        raise InputError(
            f"{raster.name} is a JPEG or is compressed like one, which invents values along every "
            "edge. Save labels and masks as PNG, or as TIFF with LZW or deflate."
        )
    return _Stencil(raster) if _is_black_on_transparent(raster) else raster


def _is_black_on_transparent(raster: Raster) -> bool:
    """On the ground, that is an empty mask with a collar."""
    palette = raster.palette
    clear = isinstance(raster, CutOut) if palette is None else not palette[0, :3].any()
    if not clear or raster.grid.georeferenced:
        return False
    gaps = False
    with contextlib.closing(raster), bounded_cache():
        for window in raster.grid.window.split(_SCAN_ROWS, raster.grid.width):
            values, absent = read_codes(raster, window)
            if (values if absent is None else values[:, ~absent]).any():
                return False
            gaps |= absent is not None and bool(absent.any())
    return gaps


class _Stencil(View):
    """Strokes that only their opacity marks, as white on black."""

    def __init__(self, source: Raster) -> None:
        super().__init__(source)
        self.bands, self.palette = [RasterBand(np.dtype(np.uint8))], None

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, Array | None]:
        absent = read_codes(self.source, window)[1]
        strokes = np.full((1, *window.shape), 255, np.uint8)
        return strokes if absent is None else strokes * ~absent, None


def read_codes(raster: Raster, window: Window) -> tuple[Array, Array | None]:
    """All the bands of a window, and where the pixel is nodata, NaN or transparent."""
    values, absent = raster.read(range(len(raster.bands)), window)
    band = raster.bands[0]
    for nodata in (band.nodata, np.nan, *band.also_missing):
        found = None if nodata is None else equals_nodata(values, nodata, band.dtype)
        absent = either(absent, found if found is None else np.asarray(found.all(axis=0)))
    return values, absent


class _RasterMask:
    def __init__(self, raster: Raster) -> None:
        self._raster = raster

    def read(self, window: Window) -> Array:
        values, absent = read_codes(self._raster, window)
        marked = np.asarray(values.any(axis=0))
        return marked if absent is None else marked & ~absent

    def close(self) -> None:
        self._raster.close()


class _ShapeMask:
    def __init__(self, path: str, grid: Grid) -> None:
        from bayesight.io.vector.shapes import Burner, read_features  # slow to import

        self._burner = Burner(read_features(path, grid).shapes)

    def read(self, window: Window) -> Array:
        return self._burner.burn(self._burner.near(window), window) >= 0

    def close(self) -> None:
        """The shapes are in memory."""
