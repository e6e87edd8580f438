"""Objects on a plain background: whatever a smooth surface does not explain."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from bayesight.features.regions import Measurements, renumbered
from bayesight.io.raster.grid import Window
from bayesight.objects.finding.background import WAVES, Background, find_background
from bayesight.objects.finding.candidates import Candidates
from bayesight.objects.finding.field import FieldOfView, blurred, filled_in
from bayesight.objects.finding.masks import EIGHT_NEIGHBOURS, no_specks, regions_of, without_holes
from bayesight.objects.finding.plausibility import Appearance
from bayesight.objects.finding.tiles import Search
from bayesight.types import Array

# An object stands this many times further from the background than noise reaches, and has this
# share of the contrast of the clearest ones.
CLEAR = 1.8
_FAINTEST = 0.12
# Shadows and halos have under this share of the contrast of what casts them, or of its area.
_SHADOW, _RARE_SIDE = 0.6, 0.03
_MOST_BLUR, _JITTER = 30, 7


@dataclass(frozen=True, eq=False)
class Contrast:
    """How far in colour the pixels of one picture lie from its background."""

    field: FieldOfView
    background: Background
    noise: float
    """The contrast that noise reaches."""
    fills: bool
    """Whether what is absent would stand out, and so is painted over."""

    @classmethod
    def of(cls, field: FieldOfView, side: str, waves: int = WAVES) -> Contrast:
        sample = field.sample
        # Rounding is the only noise of a flat or synthetic picture.
        whole = sample.values.dtype.kind in "iu"
        rounding = 1.5 if whole else 1e-5 * float(np.abs(sample.smooth).max())
        least = max(rounding, field.step * sample.values.shape[2] ** 0.5)
        smooth = sample.smooth if sample.stride == 1 else _jittered(sample.smooth)
        background = find_background(smooth, side, waves)
        found = cls(field, background, max(background.noise, least), False)
        if sample.present.all() or np.median(found.sampled()[0][~sample.present]) <= found.noise:
            return found
        background = find_background(filled_in(sample.smooth, ~sample.present), side, waves)
        return cls(field, background, max(background.noise, least), True)

    def blur_width(self, factor: int) -> int:
        """A window that spans a blurred edge, in the picture shrunk so many times."""
        radius = min(np.sqrt(np.prod(self.field.shape)) / 200, _MOST_BLUR)
        return 2 * max(round(radius / factor), 4) + 1

    def sampled(self) -> tuple[Array, Array]:
        sample = self.field.sample
        rows, columns = map(np.arange, sample.present.shape)
        contrast, lightness = self._against(sample.smooth, rows, columns)
        return contrast * sample.present if self.fills else contrast, lightness

    def within(self, window: Window, factor: int = 1) -> tuple[Array, Array]:
        """Each pixel's contrast, and the part of it that is along grey."""
        channels, present = self.field.shrunk(window, factor)
        present = present if self.fills else None
        smooth = blurred(channels if present is None else filled_in(channels, ~present))
        rows, columns = (
            (first + factor * np.arange(count) + (factor - 1) / 2) / self.field.sample.stride
            for first, count in zip(window[:2], smooth.shape, strict=False)
        )
        contrast, lightness = self._against(smooth, rows, columns)
        return contrast if present is None else contrast * present, lightness

    def _against(self, smooth: Array, rows: Array, columns: Array) -> tuple[Array, Array]:
        squares, lightness = np.zeros((2, *smooth.shape[:2]), np.float32)
        for index in range(smooth.shape[2]):
            difference = smooth[..., index] - self.background.channel(index, rows, columns)
            squares += difference**2
            lightness += difference / smooth.shape[2] ** 0.5
        return np.sqrt(squares), lightness


@dataclass(frozen=True, eq=False)
class Thresholding:
    """Outlines lie where contrast is half its local peak, so faint and bold objects are alike."""

    contrast: Contrast
    faintest: float
    typical: float
    shadows: int = 0
    """-1 if dark patches beside bolder things are shadows, and 1 if light ones are halos."""
    rare: bool = False
    """Whether such patches are so few that they need not be faint to be shadows."""

    @classmethod
    def readings(cls, contrast: Contrast) -> Iterator[Thresholding]:
        """With the clearest things as the objects; and then with what else there is."""
        strength, lightness = contrast.sampled()
        width, rest = contrast.blur_width(contrast.field.sample.stride), strength
        for turn in range(2):
            unexplained = rest[rest > CLEAR * contrast.noise]
            if turn and len(unexplained) < width**2:
                return
            sample = np.append(
                unexplained[:: len(unexplained) // 10**5 + 1], CLEAR * contrast.noise
            )
            # Weighted by contrast, so that wide, faint stains and JPEG blocks do not set the scale.
            clearest = float(np.quantile(sample, 0.8, weights=sample, method="inverted_cdf"))
            faintest = max(contrast.noise, _FAINTEST * clearest)
            found = cls(contrast, faintest, float(np.median(sample[sample > faintest])))
            yield cls(
                contrast,
                faintest,
                found.typical,
                *_shadows(found._clear(strength, width), strength, lightness),
            )
            rest = strength[~ndimage.maximum_filter(strength > clearest / 2, 2 * width)]

    def mask(self, strength: Array, lightness: Array, factor: int = 1) -> Array:
        width = self.contrast.blur_width(factor)
        mask = self._clear(strength, width)
        if self.shadows:
            faint = mask & (self.shadows * lightness > 0.9 * strength)
            labels, count = ndimage.label(faint, EIGHT_NEIGHBOURS)
            casters = strength * (mask & ~faint)
            beside = ndimage.maximum_filter(casters, width, mode="constant", cval=np.inf)
            own, other = np.zeros((2, count + 1), np.float32)
            np.maximum.at(own, labels[faint], strength[faint])
            np.maximum.at(other, labels[faint], beside[faint])
            mask &= (other == 0 if self.rare else own >= _SHADOW * other)[labels]
        plain = strength < max(self.contrast.noise, self.faintest / 2)
        return without_holes(mask, plain, np.prod(self.contrast.field.shape) / factor**2 / 4)

    def _clear(self, strength: Array, width: int) -> Array:
        halfway = ndimage.maximum_filter(strength, width) / 2
        mask = strength > np.clip(halfway, self.faintest, max(self.typical / 2, self.faintest))
        # The cap keeps a highlight from eating into its object, but must not fatten bold ones.
        mask &= (strength > ndimage.maximum_filter(strength, 5) / 2) | ndimage.minimum_filter(
            mask, 3
        )
        labels, count = ndimage.label(mask, EIGHT_NEIGHBOURS)
        sure = strength > max(1.25 * self.faintest, CLEAR * self.contrast.noise)
        clear = np.bincount(labels[sure], minlength=count + 1)
        is_object = clear >= 0.1 * np.bincount(labels[mask], minlength=count + 1)
        is_object[0] = False
        return np.asarray(is_object[labels])


@dataclass(eq=False)
class PlainSearch(Search):
    foreground: Thresholding
    split: bool
    sieve: bool
    noise: float

    def __post_init__(self) -> None:
        self.reach = 2 * self.foreground.contrast.blur_width(1)

    def look(self, strength: Array, lightness: Array, factor: int) -> tuple[Array, Appearance]:
        mask = self.foreground.mask(strength, lightness, factor)
        labels = renumbered(regions_of(mask, self.split))[0]
        return labels, Appearance.of(Candidates.of_labels(labels), strength, self.noise)

    def find(self, window: Window) -> tuple[Array, Measurements]:
        labels, seen = self.look(*self.foreground.contrast.within(window), 1)
        return labels, seen.verdicts()

    def wanted(self, found: Measurements) -> Array:
        size = math.prod(self.foreground.contrast.field.shape)
        return no_specks(found, size) if self.sieve else super().wanted(found)


def _jittered(sample: Array) -> Array:
    """Each pixel from somewhere near, or a lattice could hit every object of a regular array."""
    places = np.indices(sample.shape[:2])
    places += np.random.default_rng(0).integers(-_JITTER, _JITTER + 1, places.shape)
    return sample[*(each.clip(0, n - 1) for each, n in zip(places, sample.shape, strict=False))]


def _shadows(mask: Array, strength: Array, lightness: Array) -> tuple[int, bool]:
    """The sign of the lightness of what is only faint or rare beside the rest; 0 if neither is."""
    sides = {sign: mask & (sign * lightness > 0.9 * strength) for sign in (1, -1)}
    peaks = {k: np.quantile(strength[side], 0.9) if side.any() else 0 for k, side in sides.items()}
    faint = min(peaks, key=peaks.__getitem__)
    is_rare = sides[faint].sum() < _RARE_SIDE * mask.sum()
    is_faint = peaks[faint] < _SHADOW * peaks[-faint]
    return faint if sides[faint].any() and (is_faint or is_rare) else 0, bool(is_rare)
