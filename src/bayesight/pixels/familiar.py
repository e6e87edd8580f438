"""Whether a model belongs on a scene."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from bayesight.errors import MismatchError, listing, warn
from bayesight.models import GaussianClasses
from bayesight.pixels.survey import SURVEY_PIXELS, evenly
from bayesight.types import Array

_ONE_IN_A_MILLION = 4.75  # standard deviations
_PERCENTILES = (2, 50, 98)
_MOST_BANDS_SHOWN = 12
_MOST_DRIFT = 0.25
_CLEAR_LEAD = 4  # in squared distance: the next class is twice as far
_MOST_PERMUTED = 4
_SHRUNK = 50


def _misfit(classes: GaussianClasses, rows: Array) -> Array:
    """How far rows lie from their nearest class, where 1 is a one in a million chance.

    The chi-square quantile is Wilson and Hilferty's approximation.
    """
    known = np.isfinite(rows[:, classes.used]).sum(axis=1).clip(min=1)
    variance = 2 / (9 * known)
    rare = known * (1 - variance + _ONE_IN_A_MILLION * np.sqrt(variance)) ** 3
    return classes.squared_distances(rows).min(axis=1) / rare


def _undrifted(rows: Array, means: Array, reach: Array) -> Array | None:
    """Rows less the gain and offset of each band against `means`; None unless those are modest."""
    away = rows - means
    level = means.mean(axis=0)
    means = np.where(np.isnan(rows), level, means) - level
    counts = np.isfinite(rows).sum(axis=0).clip(min=1)
    shift = np.nansum(away, axis=0) / counts
    spread = np.maximum((means**2).sum(axis=0), np.finfo(np.float32).tiny)
    gain = np.nansum((away - shift) * means, axis=0) / spread
    drift = shift + gain * means
    # Where the classes have much the same mean, any gain fits and none matters.
    noise = np.sqrt(np.nansum((away - drift) ** 2, axis=0) / counts)
    excess = (np.abs(gain) - _MOST_DRIFT) * np.sqrt(spread / counts)
    most = _MOST_DRIFT * np.minimum(np.abs(level), 2 * reach)
    return None if (excess > noise).any() or (np.abs(shift) > most + noise).any() else rows - drift


@dataclass(frozen=True, eq=False)
class Familiar:
    """What the scene that a model was trained on looked like."""

    percentiles: Array
    """(3, bands): the low end, median and high end of each band."""
    tolerance: float
    """The misfit up to which a pixel is nothing new. Real classes have heavy tails, and the
    training scene may itself be full of things that nobody labelled."""
    unexplained: float
    """The share of the training scene that fits no class."""

    @classmethod
    def of(cls, classes: GaussianClasses, labelled: Array, surveyed: Array) -> Familiar:
        labelled = evenly(labelled, SURVEY_PIXELS)
        within_classes = max(float(np.quantile(_misfit(classes, labelled), 0.99)), 1.0)
        misfit = _misfit(classes, surveyed)
        tolerance = max(within_classes, 2 * float(np.quantile(misfit, 0.75)))
        seen = np.where(np.isnan(surveyed).all(axis=0), classes.means.mean(axis=0), surveyed)
        percentiles = np.nanpercentile(seen, _PERCENTILES, axis=0)
        return cls(percentiles, tolerance, float(np.mean(misfit > within_classes)))

    def check(self, classes: GaussianClasses, rows: Array, band_names: Sequence[str]) -> None:
        """Refuse a scene that mostly fits no class, saying which bands are off."""
        misfit = _misfit(classes, rows)
        lost = float(np.mean(misfit > self.tolerance))
        problem = f"{lost:.0%} of this image fits none of the model's classes."
        if lost <= 0.5:
            # A wide class can cover a scene that is wrong all the same.
            problem = self._shrunk(rows) or self._reordered(classes, rows, misfit)
            if not problem:
                if np.median(misfit) > self.tolerance / 2:
                    warn(
                        "This image fits the classes much less well than the one that the model "
                        "learned from, so the map may be poor. Check it, or train on this image."
                    )
                return
        elif self._only_drifted(classes, rows):
            warn(
                "This image is a little brighter or darker than the one that the model learned "
                "from. The classes still stand apart, but typicality will be low."
            )
            return
        present = np.flatnonzero(~np.isnan(rows).all(axis=0))
        found, known = np.nanpercentile(rows[:, present], _PERCENTILES, axis=0), self.percentiles
        reach = np.maximum(known[2] - known[0], np.finfo(np.float32).tiny)[present]
        shift = np.abs(found - known[:, present]).mean(axis=0) / reach
        lines = [
            f"  {band_names[present[j]]}: {_span(known[:, present[j]])} in training, "
            f"{_span(found[:, j])} here{' <- off' if shift[j] > 0.25 else ''}"
            for j in np.sort(np.argsort(-shift)[:_MOST_BANDS_SHOWN])
        ]
        raise MismatchError(
            f"{problem} Check its units, its band order and its nodata value (--nodata), or use "
            "--force to classify it anyway.\n" + "\n".join(lines)
        )

    def _shrunk(self, rows: Array) -> str:
        """Such as 0 to 1 for 0 to 255. A dark scene in the same units is no such thing."""
        present = ~np.isnan(rows).all(axis=0)
        values, (low, _, high) = rows[:, present], self.percentiles[:, present]
        top = np.nanmax(np.abs(values), axis=0)
        fractions = top.max() <= 1 and np.nansum(values % 1) > 0
        if top.any() and (_SHRUNK * top < high).all() and (fractions or (2 * top < low).all()):
            return "This image's values are far smaller than those that the model learned from."
        return ""

    def _reordered(self, classes: GaussianClasses, rows: Array, misfit: Array) -> str:
        """Such as BGR for RGB. The training scene itself lies within half the tolerance."""
        given, bands = np.quantile(misfit, 0.75), range(rows.shape[1])
        if given <= self.tolerance / 2:
            return ""
        for order in permutations(bands) if len(bands) <= _MOST_PERMUTED else [tuple(bands[::-1])]:
            if 5 * np.quantile(_misfit(classes, rows[:, order]), 0.75) < min(given, self.tolerance):
                numbers = listing(band + 1 for band in order)
                return f"This image fits the model far better in the band order {numbers}."
        return ""

    def _only_drifted(self, classes: GaussianClasses, rows: Array) -> bool:
        """Whether other light explains the misfit, and leaves the pixels in the same classes."""
        distances = classes.squared_distances(rows)
        nearest = distances.argmin(axis=1)
        rivals = np.where(classes.owners == classes.owners[nearest, None], np.inf, distances)
        # Where classes lie close, a small change of light already moves pixels between them.
        if np.mean(rivals.min(axis=1) >= _CLEAR_LEAD * distances.min(axis=1)) < 0.9:
            return False
        reach = self.percentiles[2] - self.percentiles[0]
        mended = _undrifted(rows, classes.means[nearest], reach)
        if mended is None:
            return False
        same = classes.squared_distances(mended).argmin(axis=1) == nearest
        return bool(np.mean(same & (_misfit(classes, mended) <= self.tolerance)) >= 0.9)

    def to_arrays(self) -> dict[str, Array]:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], n_bands: int) -> Familiar:
        percentiles = arrays["percentiles"].astype(float).reshape(len(_PERCENTILES), n_bands)
        return cls(percentiles, float(arrays["tolerance"]), float(arrays["unexplained"]))


def _span(percentiles: Array) -> str:
    low, median, high = percentiles
    return f"{low:.5g} to {high:.5g} (median {median:.5g})"
