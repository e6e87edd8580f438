"""Whether a model belongs on a scene."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from bayesight.errors import MismatchError, listing, warn
from bayesight.models import GaussianClasses
from bayesight.models.covariance import spreads
from bayesight.models.likelihood import has_form, require
from bayesight.models.sampling import subsample
from bayesight.pixels.light.adaptation import Finding, find_light
from bayesight.pixels.light.correction import Light
from bayesight.pixels.light.surfaces import Surfaces
from bayesight.pixels.sampling.survey import PERCENTILES, SURVEY_PIXELS
from bayesight.types import Array

_ONE_IN_A_MILLION = 4.75  # standard deviations
_MOST_BANDS_SHOWN = 12
_LEAST_STUCK = 64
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
    surfaces: Surfaces | None = None

    @classmethod
    def of(cls, classes: GaussianClasses, labelled: Array, surveyed: Array) -> Familiar:
        labelled = subsample(labelled, SURVEY_PIXELS)
        within_classes = max(float(np.quantile(_misfit(classes, labelled), 0.99)), 1.0)
        misfit = _misfit(classes, surveyed)
        tolerance = max(within_classes, 2 * float(np.quantile(misfit, 0.75)))
        unexplained = float(np.mean(misfit > within_classes))
        surfaces = Surfaces.learn(classes, labelled, surveyed)
        return cls(_percentiles(classes, surveyed), tolerance, unexplained, surfaces)

    def light_of(
        self, classes: GaussianClasses, rows: Array, band_names: Sequence[str], force: bool = False
    ) -> Light:
        """What to undo in a scene so that the model belongs on it. Refuses if nothing would do."""
        light, dead = Light.unchanged(len(band_names)), self._dead_bands(classes, rows)
        if 2 * len(dead) <= classes.used.sum():
            light = replace(light, dead=dead)
        elif not force:
            self.judge(classes, rows, band_names)
            stuck = listing(band_names[band] for band in dead)
            raise self._refusal(f"This image is all one value in {stuck}.", rows, band_names)
        rows, found = light.undo(rows), None
        if not np.array_equal(_percentiles(classes, rows), self.percentiles):
            found = find_light(
                self.surfaces or Surfaces.of_classes(classes), classes, self.percentiles, rows
            )
        if found and self._is_worth_undoing(found, classes, rows):
            with contextlib.suppress(MismatchError):  # then the scene is judged as it was given
                self.judge(classes, found.light.undo(rows), band_names)
                return replace(found.light, dead=light.dead)
        if force:
            return light
        self.judge(classes, rows, band_names)
        if found and found.doubt and found.matters:
            raise MismatchError(
                "This image seems to differ from the one that the model learned from by "
                f"{found.light.in_words()}. That would change the map, but {found.doubt}. "
                "Check its units or train on this image, or use --force to classify it as it is."
            )
        return light

    def _is_worth_undoing(self, found: Finding, classes: GaussianClasses, rows: Array) -> bool:
        if found.doubt:
            return False
        misfit = _misfit(classes, rows)
        needed = found.helps or np.median(misfit) > self.tolerance / 2
        return bool(needed) and not self._reordered(classes, rows, misfit)

    def judge(self, classes: GaussianClasses, rows: Array, band_names: Sequence[str]) -> None:
        """Refuse a scene that mostly fits no class, saying which bands are off."""
        misfit = _misfit(classes, rows)
        if (lost := np.mean(misfit > self.tolerance)) > 0.5:
            problem = f"{lost:.0%} of this image fits none of the model's classes."
        else:  # a wide class can cover a scene that is wrong all the same
            problem = self._shrunk(rows) or self._reordered(classes, rows, misfit)
        if problem:
            raise self._refusal(problem, rows, band_names)
        if np.median(misfit) > self.tolerance / 2:
            warn(
                "This image fits the classes much less well than the one that the model learned "
                "from, so the map may be poor. Check it, or train on this image."
            )

    def _dead_bands(self, classes: GaussianClasses, rows: Array) -> dict[int, float]:
        """Bands stuck at 0, or beyond their usual range, where no class is ever that."""
        value, (low, _, high) = np.fmax.reduce(rows), self.percentiles
        stuck = (value == np.fmin.reduce(rows)) & (np.isfinite(rows).sum(axis=0) >= _LEAST_STUCK)
        odd = ((value == 0) | (value < low) | (value > high)) & (value != low) & (value != high)
        widths = spreads(classes.covariances)
        flat = (np.abs(classes.means - value) <= 2 * widths) & (10 * widths < high - low)
        dead = stuck & odd & classes.used & ~flat.any(axis=0)
        return {band: float(value[band]) for band in np.flatnonzero(dead).tolist()}

    def _refusal(self, problem: str, rows: Array, band_names: Sequence[str]) -> MismatchError:
        present = np.flatnonzero(~np.isnan(rows).all(axis=0))
        found, known = np.nanpercentile(rows[:, present], PERCENTILES, axis=0), self.percentiles
        reach = np.maximum(known[2] - known[0], np.finfo(np.float32).tiny)[present]
        shift = np.abs(found - known[:, present]).mean(axis=0) / reach
        lines = [
            f"  {band_names[present[j]]}: {_span(known[:, present[j]])} in training, "
            f"{_span(found[:, j])} here{' <- off' if shift[j] > 0.25 else ''}"
            for j in np.sort(np.argsort(-shift)[:_MOST_BANDS_SHOWN])
        ]
        return MismatchError(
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

    def check_against(self, classes: GaussianClasses) -> None:
        require(has_form(self.percentiles, len(PERCENTILES), classes.n_features), "percentiles")
        if surfaces := self.surfaces:
            known = surfaces.components.used & np.isin(surfaces.bands, np.flatnonzero(classes.used))
            require(
                has_form(surfaces.bands, len(known), dtype=np.int64) and known.all(), "surfaces"
            )


def _percentiles(classes: GaussianClasses, rows: Array) -> Array:
    seen = np.where(np.isnan(rows).all(axis=0), classes.means.mean(axis=0), rows)
    return np.asarray(np.nanpercentile(seen, PERCENTILES, axis=0))


def _span(percentiles: Array) -> str:
    low, median, high = percentiles
    return f"{low:.5g} to {high:.5g} (median {median:.5g})"
