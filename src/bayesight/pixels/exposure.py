"""Allowing for a picture that is brighter or darker than those that a model learned from.

A change of exposure moves a band's histogram and keeps its shape. A change of what is in the scene
alters the shape. So a gain or offset is undone only if it gives back a training image's histograms.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

import numpy as np

from bayesight.io.scenes.bands import Band
from bayesight.io.scenes.scene import Scene, Tile
from bayesight.models.likelihood import has_form, require
from bayesight.run import option
from bayesight.types import Array

_QUANTILES, _CLIPPED = 25, 0.02
_LEAST_PIXELS = 64
# Histograms differ by the root mean square gap of their quantiles, in standard deviations. A light
# must leave at most this share of the difference, and far less than a blank image would leave.
_MOST_LEFT, _MOST_GAP = 1 / 3, 0.6
_LEAST_GAP = 0.1
_COST_OF_BOTH = 3  # a gain with an offset brings any two single peaks together
_LEAST_AGREEING = 3
_COLOUR = re.compile(r"(?<![a-z])(red|rededge|green|blue|nir|swir|coastal|pan)(?![a-z])")
_NO_LIGHT = re.compile(
    r"(?<![a-z])(n?d[est]m|lst|lwir|tirs?|st_b|nd[a-z]{1,2}i|evi|savi|nbr)(?![a-z])"
    r"|elevation|height|depth|slope|temperature|thermal|index"
)
_THERMAL_IN_LANDSAT, _ONLY_IN_SENTINEL = {"B6", "B10", "B11"}, {"B8A", "B12"}


@dataclass(frozen=True, eq=False)
class Light:
    """Each band holds `gain * value + offset`, where the training scene would hold `value`."""

    gain: Array
    offset: Array

    def undo(self, rows: Array) -> Array:
        return (rows - self.offset) / self.gain

    def undo_tile(self, tile: Tile) -> Tile:
        values = tile.values.astype(np.promote_types(tile.values.dtype, np.float32))
        with np.errstate(over="ignore", invalid="ignore"):  # in the gaps
            values -= self.offset.astype(values.dtype)[:, None, None]
            values /= self.gain.astype(values.dtype)[:, None, None]
        return replace(tile, values=values)

    @property
    def in_words(self) -> str:
        """Such as "a gain of 1.03"."""
        gains = _in_words("a", "gain", self.gain) if (self.gain != 1).any() else ""
        offsets = _in_words("an", "offset", self.offset) if self.offset.any() else ""
        return " and ".join(filter(None, [gains, offsets]))

    @property
    def note(self) -> str:
        return (
            "This image is brighter or darker than the one that the model learned from, by "
            f"{self.in_words}. The map allows for that; {option('adapt', False)} takes the values "
            "as they are."
        )

    def describe(self) -> dict[str, Any]:
        return {"gain": self.gain.tolist(), "offset": self.offset.tolist()}


@dataclass(frozen=True, eq=False)
class ExposureHistograms:
    """The histograms of the training images."""

    quantiles: Array
    """(images, levels, bands), at even levels. A band that an image lacks is all zero."""
    pictorial: tuple[int, ...] = ()
    """The bands that the training files show to be a picture's."""

    @classmethod
    def of(cls, scene: Scene, surveys: Sequence[Array]) -> ExposureHistograms:
        """From a sample of the pixels of each image. `scene` is one of them."""
        picture = scene.dtype.kind == "u" and scene.grid.crs is None
        names = " ".join(PurePath(file).stem.lower() for file in scene.files[:1])
        own = [j for j, colour in enumerate(scene.colours) if colour or picture]
        quantiles = np.array([_quantiles(rows, _QUANTILES) for rows in surveys])
        return cls(quantiles, () if _NO_LIGHT.search(names) else tuple(own))

    def light_of(self, rows: Array, bands: Sequence[Band]) -> Light | None:
        """The exposure of the scene that these pixels come from, if it is plainly another."""
        if len({band.date for band in bands} - {""}) > 1:  # what changes between dates is the point
            return None
        found, lit = _quantiles(rows, self.quantiles.shape[1]), self._lit(bands)
        unnamed = not lit.any() and not any(
            band.description or _measures_no_light(band) for band in bands
        )
        own = (lit | unnamed) & (np.ptp(found, axis=0) > 0)
        own &= (np.ptp(self.quantiles, axis=1) > 0).all(axis=0)
        if own.sum() < (_LEAST_AGREEING if unnamed else 1):
            return None
        known, found = self.quantiles[..., own], found[:, own]
        given = _gaps(found, known).min()
        if given < _LEAST_GAP:
            return None
        gap, gain, offset = min(_lights(found, known, unnamed), key=lambda each: each[0])
        if not gap <= min(_MOST_LEFT * given, _MOST_GAP):
            return None
        light = Light(np.ones(len(bands)), np.zeros(len(bands)))
        light.gain[own], light.offset[own] = gain, offset
        return light

    def _lit(self, bands: Sequence[Band]) -> Array:
        """Which bands are known to measure reflected or transmitted light."""
        tokens = {band.token for band in bands}
        doubtful = {""} if tokens & _ONLY_IN_SENTINEL else {"", *_THERMAL_IN_LANDSAT}
        return np.array(
            [
                (j in self.pictorial or band.token not in doubtful or _is_colour(band))
                and not _measures_no_light(band)
                for j, band in enumerate(bands)
            ]
        )

    def check(self) -> None:
        shape = self.quantiles.shape
        require(len(shape) == 3 and min(shape) > 0 and has_form(self.quantiles, *shape), "exposure")


def _in_words(article: str, kind: str, values: Array) -> str:
    low, high = (f"{x:.3g}" if abs(x) < 100 else f"{x:.0f}" for x in (values.min(), values.max()))
    return f"{article} {kind} of {high}" if low == high else f"{kind}s of {low} to {high}"


def _is_colour(band: Band) -> bool:
    return bool(_COLOUR.search(f"{band.name} {band.common}".lower()))


def _measures_no_light(band: Band) -> bool:
    return bool(_NO_LIGHT.search(f"{band.name} {band.common}".lower()))


def _lights(found: Array, known: Array, unnamed: bool) -> Iterator[tuple[float, Array, Array]]:
    """The gap that each likely gain or offset leaves, for each training image."""
    for quantiles in known:
        level, usual = found.mean(axis=0), quantiles.mean(axis=0)
        shifted = float(_gaps(found - (level - usual), quantiles))
        yield np.inf if unnamed else shifted, np.ones_like(level), level - usual
        if not unnamed:  # brightness and contrast, as on an electron microscope
            gain = found.std(axis=0) / quantiles.std(axis=0)
            gap = float(_gaps((found - level) / gain + usual, quantiles))
            yield _COST_OF_BOTH * gap, gain, level - gain * usual
        if min(level.min(), usual.min()) <= 0:
            continue
        gain = np.full_like(level, np.median(level / usual)) if unnamed else level / usual
        scaled = float(_gaps(found / gain, quantiles))
        # Bands of unknown kind are light only if all scale by one gain, spread and level alike.
        # Temperatures and heights shift instead, and an index keeps below 1.
        if not unnamed or (2 * scaled < shifted and quantiles.min() >= 0 and quantiles.max() > 1):
            yield scaled, gain, np.zeros_like(level)


def _gaps(found: Array, known: Array) -> Array:
    gaps = (found - known) / known.std(axis=-2, keepdims=True)
    return np.asarray(np.sqrt(np.mean(gaps**2, axis=(-2, -1))))


def _quantiles(rows: Array, count: int) -> Array:
    """(count, bands), from rows with NaN in the gaps; zeros for a band with too few values."""
    known = np.sum(~np.isnan(rows), axis=0)
    ranks = np.linspace(_CLIPPED, 1 - _CLIPPED, count)[:, None] * np.maximum(known - 1, 0)
    found = np.take_along_axis(np.sort(rows, axis=0), ranks.round().astype(int), axis=0)
    return np.where(known >= _LEAST_PIXELS, found.clip(-1e100, 1e100), 0)
