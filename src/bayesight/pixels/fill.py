"""Nodata that a file does not declare, such as the zeros beside a Sentinel-2 swath."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesight.errors import warn
from bayesight.io.raster.gdal import bounded_cache
from bayesight.io.raster.grid import Window
from bayesight.io.raster.scene import Scene
from bayesight.models import GaussianClasses
from bayesight.pixels.sampling.survey import spots
from bayesight.types import Array

_CORNERS = ((4, 4), (1, 16), (16, 1))  # warping may leave a collar only one pixel wide
_COLLARS = (0, 32767, 65535)
_LEAST_COLLAR_BANDS = 3
_SENTINELS = (-999, -9999, -32767, -32768, -99999)
_HUGE = 1e30
_LEAST_SENTINELS = 4  # fewer are hot pixels, which typicality shows


@dataclass(frozen=True, eq=False)
class Fill:
    stored: float
    row: Array
    """(1, bands): such a pixel after scale and offset tags."""

    def is_among(self, classes: GaussianClasses) -> bool:
        """A value that makes up half a class lies within one standard deviation of its mean."""
        return bool(classes.squared_distances(self.row).min() <= 1)

    def warn(self) -> None:
        warn(
            f"The image is filled out with {self.stored:g}, which is taken as nodata. If that "
            "value is a measurement, use --nodata nan."
        )


def without_fill(scene: Scene, is_data: Callable[[Fill], bool] | None = None) -> Scene:
    """The scene with its undeclared fill, if any, as nodata; unless `is_data` says otherwise."""
    fill = find_fill(scene)
    if fill is None or (is_data and is_data(fill)):
        return scene
    fill.warn()
    return scene.with_nodata(fill.stored)


def find_fill(scene: Scene) -> Fill | None:
    """A usual fill value in every band of a pixel, if no nodata value is stated."""
    if scene.has_nodata:
        return None
    height, width = scene.grid.shape
    corners = [
        Window(top, left, top + rows, left + columns)
        for rows, columns in _CORNERS
        for top in (0, height - rows)
        for left in (0, width - columns)
        if height > max(rows, 4) and width > max(columns, 4)
    ]
    # In a photo, a micrograph or a single band, a black or saturated corner is a measurement.
    collared = scene.grid.crs is not None and len(scene.bands) >= _LEAST_COLLAR_BANDS
    with bounded_cache():
        for corner in corners if collared else []:
            values = np.unique(scene.stored(corner))
            if len(values) == 1 and values[0] in _COLLARS and not scene.is_transparent(corner):
                return _fill(scene, corner, 0, values[0])
        for window in [*spots(scene), *corners] if scene.dtype.kind != "u" else []:
            planes = scene.stored(window).reshape(len(scene.bands), -1)
            if (pixel := _sentinel(planes)) is not None:
                return _fill(scene, window, pixel, planes[0, pixel])
    return None


def _sentinel(planes: Array) -> int | None:
    """A pixel that holds one in every band, unless other values come as low, as depths may."""
    first = planes[0].astype(np.float64)
    usual = np.isin(first, _SENTINELS) | (np.isfinite(first) & (np.abs(first) >= _HUGE))
    pixels = np.flatnonzero(usual)
    pixels = pixels[(planes[:, pixels] == first[pixels]).all(axis=0)]
    if len(pixels) < _LEAST_SENTINELS:
        return None
    value = first[pixels[0]]
    return None if np.any(first[first != value] / value > 0.5) else int(pixels[0])


def _fill(scene: Scene, window: Window, pixel: int, stored: float) -> Fill:
    values = scene.read(window).values
    return Fill(float(stored), values.reshape(1, len(values), -1)[..., pixel].astype(np.float64))
