"""Nodata that a file does not declare, such as the zeros beside a Sentinel-2 swath."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from bayesight.errors import warn
from bayesight.io.raster.gdal import bounded_cache
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Scene
from bayesight.models import GaussianClasses
from bayesight.pixels.sampling.labelled import PixelSample
from bayesight.pixels.sampling.survey import spots
from bayesight.run import option
from bayesight.types import Array

_CORNERS = ((4, 4), (1, 16), (16, 1))  # warping may leave a collar only one pixel wide
_COLLARS = (0.0, 32767.0, 65535.0)
_WHITE = 255.0
_LEAST_COLLAR_BANDS = 3
_SENTINELS = (-999.0, -9999.0, -32767.0, -32768.0, -99999.0)
_USUAL = *_COLLARS, *_SENTINELS
_HUGE = 1e30
_LEAST_SENTINELS = 4  # fewer are hot pixels, which typicality shows
_READ_AT_ONCE = 2**18  # values, which take less time than a dozen small reads
_ROUNDING = 1e-6
_MOST_IN_ITS_CLASS = 0.75
_FAR = 50.0  # a squared distance; were a value 2% of a class, it would be nearer
_MOST_CLIPPED = 0.25  # pixels with a value in some bands, for each with it in all
_LEAST_NEAR = 0.05  # of a class, nearer the value in every band than half its median is


@dataclass(frozen=True)
class Fill:
    """What training settled, which then holds on every route."""

    value: float | None = None
    """The nodata value that the user stated, or else the fill that was found."""
    stated: bool = False
    """If so, no other is looked for. It is true with no value where the user forbade any."""
    measured: tuple[float, ...] = ()
    """The usual fill values that the labels show to be measurements."""

    @classmethod
    def given(cls, scene: Scene) -> Fill:
        stated = scene.nodata
        return (
            cls() if stated is None else cls(float(stated) if np.isfinite(stated) else None, True)
        )

    @classmethod
    def beside(cls, classes: GaussianClasses, scene: Scene) -> Fill:
        """For a model that stores none. A value that makes up half a class lies within one
        standard deviation of its mean, which for a sentinel may be in one band only."""
        pixels = np.array([scene.as_measured(v) for v in _USUAL])
        near = classes.squared_distances(pixels).min(axis=1) <= 1
        variances = np.diagonal(classes.covariances, axis1=1, axis2=2)
        in_a_band = ((pixels[:, None] - classes.means) ** 2 <= variances).any(axis=(1, 2))
        near |= in_a_band & np.isin(_USUAL, _SENTINELS)
        return cls(measured=tuple(np.compress(near, _USUAL).tolist()))

    def with_labels(self, scene: Scene, sample: PixelSample, totals: Array) -> Fill:
        """Given a sample of the labelled pixels, and how many each class has in all."""
        own = (v for v in _USUAL if _is_measured(scene.as_measured(v), sample, totals))
        return replace(self, measured=tuple(sorted({*self.measured, *own})))

    def applied(self, scene: Scene) -> Scene:
        """The scene with its fill, if any, as nodata. A value stated for the scene comes first."""
        found = None if self.stated else find_fill(scene)
        if found is not None and found not in self.measured:
            _announce(found)
        return self.taking(scene, found)

    def unexplained(
        self, scene: Scene, rows: Array, classes: GaussianClasses
    ) -> tuple[Scene, Array]:
        """The scene and a sample of its `rows`, less fill that takes a model to recognise.

        A gap between swaths or a white collar is a usual value that no class comes near. It is in
        all of a pixel's bands or none, whereas clipping reaches one band before the others.
        """
        if self.stated or scene.has_nodata or scene.grid.crs is None or len(scene.bands) < 2:
            return scene, rows
        for value in sorted({*_COLLARS, _WHITE} - {*self.measured}):
            filled = _all_at(pixel := scene.as_measured(value), rows)
            if (
                _LEAST_SENTINELS <= np.count_nonzero(filled) < len(rows)
                and _at(pixel, rows[~filled]).any(axis=1).sum() <= _MOST_CLIPPED * filled.sum()
                and classes.squared_distances(pixel[None]).min() > _FAR
            ):
                _announce(value)
                return scene.with_nodata(value), rows[~filled]
        return scene, rows

    def taking(self, scene: Scene, found: float | None) -> Scene:
        """As `applied`, given what was `found` in the scene."""
        if found is not None and found not in self.measured:
            return scene.with_nodata(found)
        declared = scene.nodata is not None if self.stated else scene.has_nodata
        return scene if declared or self.value is None else scene.with_nodata(self.value)


def _announce(value: float) -> None:
    warn(f"The image is filled out with {value:g}, which is taken as nodata. {fill_cure()}")


def fill_cure() -> str:
    return f"If that value is a measurement, use {option('nodata', np.nan)}."


def _at(pixel: Array, rows: Array) -> Array:
    return np.abs(rows - pixel) <= _ROUNDING * np.abs(pixel)


def _all_at(pixel: Array, rows: Array) -> Array:
    """Which rows are this pixel. One band rules out nearly all."""
    if (holds := _at(pixel[0], rows[:, 0])).any():
        holds[holds] = _at(pixel, rows[holds]).all(axis=1)
    return holds


def _is_measured(pixel: Array, sample: PixelSample, totals: Array) -> bool:
    """Labels that stray over a swath's edge hold its fill too. But fill is not most of one class
    and little of any other, and no class's own values run on into it."""
    holds = _all_at(pixel, sample.rows)
    sizes = np.bincount(sample.labels, minlength=len(totals))
    shares = np.bincount(sample.labels, holds, len(totals)) / sizes.clip(min=1)
    if not holds.any():
        return False
    k = np.argmax(counts := shares * totals)
    if shares[k] > 0.5:
        return bool(counts[k] > _MOST_IN_ITS_CLASS * counts.sum())
    away = np.nan_to_num(np.abs(sample.rows[(sample.labels == k) & ~holds] - pixel))
    return bool(np.mean((2 * away <= np.median(away, axis=0)).all(axis=1)) > _LEAST_NEAR)


def find_fill(scene: Scene) -> float | None:
    """A collar in every band or a sentinel in any, if no nodata value is stated."""
    if scene.has_nodata:
        return None
    # In a photo, a micrograph or a single band, a black or saturated corner is a measurement.
    collared = scene.grid.crs is not None and len(scene.bands) >= _LEAST_COLLAR_BANDS
    signed, (height, width) = scene.dtype.kind != "u", scene.grid.shape
    with bounded_cache():
        small = (collared or signed) and height * width * len(scene.bands) <= _READ_AT_ONCE
        whole = scene.stored(scene.grid.window) if small else None

        def stored(window: Window) -> Array:
            return scene.stored(window) if whole is None else whole[:, *window.slices]

        for corner in corners(scene) if collared else []:
            first = float((values := stored(corner)).flat[0])
            if first in _COLLARS and (values == first).all() and not scene.is_transparent(corner):
                return first
        for window in [*spots(scene), *([] if small else corners(scene))] if signed else []:
            if (found := _sentinel(stored(window).reshape(len(scene.bands), -1))) is not None:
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
    """One that is a band's extreme, unless other values come as low, as depths may."""
    lows, highs = np.fmin.reduce(planes, axis=1), np.fmax.reduce(planes, axis=1)
    extremes = np.array([lows, highs], np.float64)
    usual = np.isin(extremes, _SENTINELS) | (np.isfinite(extremes) & (np.abs(extremes) >= _HUGE))
    for value in np.unique(extremes[usual]).tolist():
        values = planes[(extremes == value).any(axis=0)].astype(np.float64)
        holds = values == value
        if holds.any(axis=0).sum() >= _LEAST_SENTINELS and not np.any(values[~holds] / value > 0.5):
            return float(value)
    return None
