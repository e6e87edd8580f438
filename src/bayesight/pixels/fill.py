"""Nodata that a file does not declare, such as the zeros beside a Sentinel-2 swath."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesight.errors import warn
from bayesight.io.raster.gdal import bounded_cache
from bayesight.io.raster.grid import Window
from bayesight.io.raster.scene import Scene
from bayesight.models import GaussianClasses
from bayesight.pixels.sampling.survey import spots
from bayesight.run import option
from bayesight.types import Array

_CORNERS = ((4, 4), (1, 16), (16, 1))  # warping may leave a collar only one pixel wide
_COLLARS = (0.0, 32767.0, 65535.0)
_LEAST_COLLAR_BANDS = 3
_SENTINELS = (-999.0, -9999.0, -32767.0, -32768.0, -99999.0)
_HUGE = 1e30
_LEAST_SENTINELS = 4  # fewer are hot pixels, which typicality shows


@dataclass(frozen=True)
class Fill:
    """What is known of fill before a scene is looked at."""

    measured: tuple[float, ...] = ()
    """The usual fill values that are measurements here."""

    @classmethod
    def beside(cls, classes: GaussianClasses, scene: Scene) -> Fill:
        """A value that makes up half a class lies within one standard deviation of its mean."""
        usual = *_COLLARS, *_SENTINELS
        distances = classes.squared_distances(np.array([scene.as_measured(v) for v in usual]))
        return cls(tuple(np.compress(distances.min(axis=1) <= 1, usual).tolist()))

    def applied(self, scene: Scene) -> Scene:
        """The scene with its fill, if any, as nodata."""
        found = find_fill(scene)
        if found is None or found in self.measured:
            return scene
        warn(
            f"The image is filled out with {found:g}, which is taken as nodata. If that value is "
            f"a measurement, use {option('nodata', np.nan)}."
        )
        return scene.with_nodata(found)


def find_fill(scene: Scene) -> float | None:
    """A usual fill value in every band of a pixel, if no nodata value is stated."""
    if scene.has_nodata:
        return None
    # In a photo, a micrograph or a single band, a black or saturated corner is a measurement.
    collared = scene.grid.crs is not None and len(scene.bands) >= _LEAST_COLLAR_BANDS
    with bounded_cache():
        for corner in corners(scene) if collared else []:
            values = np.unique(scene.stored(corner))
            if len(values) == 1 and values[0] in _COLLARS and not scene.is_transparent(corner):
                return float(values[0])
        for window in [*spots(scene), *corners(scene)] if scene.dtype.kind != "u" else []:
            if (found := _sentinel(scene.stored(window).reshape(len(scene.bands), -1))) is not None:
                return found
    return None


def corners(scene: Scene) -> list[Window]:
    height, width = scene.grid.shape
    return [
        Window(top, left, top + rows, left + columns)
        for rows, columns in _CORNERS
        for top in (0, height - rows)
        for left in (0, width - columns)
        if height > max(rows, 4) and width > max(columns, 4)
    ]


def _sentinel(planes: Array) -> float | None:
    """One that some pixels hold in every band, unless other values come as low, as depths may."""
    first = planes[0].astype(np.float64)
    usual = np.isin(first, _SENTINELS) | (np.isfinite(first) & (np.abs(first) >= _HUGE))
    pixels = np.flatnonzero(usual)
    pixels = pixels[(planes[:, pixels] == first[pixels]).all(axis=0)]
    if len(pixels) < _LEAST_SENTINELS:
        return None
    value = first[pixels[0]]
    return None if np.any(first[first != value] / value > 0.5) else float(value)
