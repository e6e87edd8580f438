"""Whether samples belong to a model's classes at all: the one fit check of every job."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from bayesight.errors import MismatchError
from bayesight.learning.novelty import Novelty
from bayesight.models.covariance import spreads
from bayesight.models.gaussian import GaussianClasses, chi_square_limit, chi_square_tail
from bayesight.models.likelihood import require
from bayesight.models.scoring import Scorer
from bayesight.models.tails import Tails
from bayesight.run import option
from bayesight.types import Array

T = TypeVar("T")

ATYPICAL = 0.001
"""The typicality below which reports and the painting page show a sample as fitting no class."""
FEW_SAMPLES = 5
"""Fewer than this may all be odd by chance."""
_ONE_IN_A_MILLION = 4.75  # standard deviations
_TIMES_USUAL = 4.0
_OFF_SPREADS = 3.0
# Units differ by powers of ten, or by a depth of bits. Readings that are merely low do not.
_OTHER_UNITS, _ONE_ALONE = 10, 30
_ABOVE_LOWEST = 2
_LEAST_GAIN = 12  # in squared distance
_MOST_NAMED = 3


@dataclass(frozen=True, eq=False)
class Domain:
    """Where the members of a model's classes lie. Rows have NaN in their gaps."""

    classes: GaussianClasses
    tolerance: float = 1.0
    """How many times further out than a Gaussian's one in a million a member may lie, in squared
    distance. Real classes have heavy tails."""
    tails: Tails | None = None
    """Without them, typicality is the textbook's chi-square."""
    novelty: Novelty | None = None
    """If present, confidence allows for "none of these classes"."""

    @classmethod
    def within(cls, classes: GaussianClasses, usual_distance: float) -> Domain:
        """From the squared distance that nearly all held-out members kept within."""
        rare = _one_in_a_million(classes.used.sum())
        return cls(classes, max(float(_TIMES_USUAL * usual_distance / rare), 1.0))

    def known(self, rows: Array) -> Array:
        """How many of the features that count each row has."""
        return np.asarray(np.isfinite(rows[:, self.classes.used]).sum(axis=1))

    def distances(self, rows: Array) -> Array:
        """Squared, to the nearest class."""
        return np.asarray(self.classes.squared_distances(rows).min(axis=1))

    def misfit(self, rows: Array) -> Array:
        """Above 1 for a row that fits no class."""
        return self.misfit_at(self.distances(rows), self.known(rows))

    def misfit_at(self, distances: Array, known: Array) -> Array:
        return distances / (self.tolerance * _one_in_a_million(known))

    def typicality(self, distances: Array, known: Array) -> Array:
        """The chance that a true member with so many features lies at least so far out."""
        return (self.tails.chance if self.tails else chi_square_tail)(distances, known)

    def limits(self, typicality: float) -> Array:
        """The squared distance that has this typicality, for each number of features from 0."""
        known = np.arange(self.classes.n_features + 1)
        return (self.tails.limit if self.tails else chi_square_limit)(typicality, known)

    def atypical(self, planes: Array, missing: Array | None = None) -> Array:
        """Which samples of (features, samples) have a typicality below `ATYPICAL`, quickly."""
        used, scorer = self.classes.used, Scorer(self.classes, np.ones(self.classes.n_classes))
        known = used.sum() if missing is None else np.sum(~missing[used], axis=0)
        distances = scorer.score(planes, missing, distances=True).squared_distances
        return distances > self.limits(ATYPICAL)[known]

    def better_reading(
        self,
        rows: Array,
        readings: Mapping[T, Callable[[Array], Array]],
        times: float,
        share: float = 0.5,
    ) -> T | None:
        """Which other way to read the rows, such as a zoom or a band order, plainly fits better.

        It must bring `share` of them `times` nearer a class, and well inside it.
        """
        given = np.quantile(self.distances(rows), share)
        if given < _LEAST_GAIN or not readings:
            return None
        others = [read(rows) for read in readings.values()]
        distances = self.distances(np.vstack(others)).reshape(len(readings), -1)
        best = int((found := np.quantile(distances, share, axis=1)).argmin())
        nearer = found[best] <= min(given - _LEAST_GAIN, given / times)
        inside = np.quantile(self.misfit(others[best]), share) <= 0.5
        return list(readings)[best] if nearer and inside else None

    def in_other_units(self, rows: Array, names: Sequence[str], each_own: bool) -> str:
        """What shows that the rows are in other units; empty if nothing does.

        Unless `each_own` feature has a unit of its own, one alone may be a real extreme, such as
        the elevation of a coast, and must be off by far more.
        """
        present = np.flatnonzero(self.classes.used & (np.isfinite(rows).sum(axis=0) >= FEW_SAMPLES))
        if not len(present):
            return ""
        values = np.abs(rows[:, present])
        sizes = np.hypot(self.classes.means, spreads(self.classes.covariances))[:, present]
        smallest, largest, top = sizes.min(axis=0), sizes.max(axis=0), np.fmax.reduce(values)
        ratios = _medians(values) / largest
        # A larger unit may crowd the values into a class near zero, but leaves them as fractions.
        small = (top > 0) & (top < smallest)
        if small.any() and (np.nansum(values % 1) or np.median(self.misfit(rows)) > 1):
            # Where classes lie orders of magnitude apart, a batch may be all of the lowest.
            usual = np.minimum(np.sqrt(smallest * largest), _ABOVE_LOWEST * smallest)
            ratios[small] = usual[small] / top[small]
        off = ratios > _OTHER_UNITS
        if not (off.any() if each_own else off.mean() > 0.5 or ratios.max() > _ONE_ALONE):
            return ""
        worst = present[np.argsort(-ratios)[: off.sum()]]
        return self._beside_means(rows, names, worst)

    def what_is_off(self, rows: Array, names: Sequence[str]) -> str:
        """The features in which the typical row lies far beyond every class, if any."""
        typical, means = _medians(rows), self.classes.means
        with np.errstate(divide="ignore", invalid="ignore"):  # in features that do not count
            away = np.min(np.abs(typical - means) / spreads(self.classes.covariances), axis=0)
        beyond = (typical <= means.min(axis=0)) | (typical >= means.max(axis=0))
        off = np.flatnonzero(self.classes.used & beyond & (away > _OFF_SPREADS))
        return self._beside_means(rows, names, off[np.argsort(-away[off])])

    def check(self) -> None:
        last = self.novelty.features.max() if self.novelty else 0
        require(self.tolerance > 0 and last < self.classes.n_features, "limits")

    def _beside_means(self, rows: Array, names: Sequence[str], features: Array) -> str:
        typical, means = _medians(rows), self.classes.means
        return "; ".join(
            f"{names[j]} is about {typical[j]:.4g} where class means run from "
            f"{means[:, j].min():.4g} to {means[:, j].max():.4g}"
            for j in features[:_MOST_NAMED]
        )


def refuse(problem: str, cure: str, force: bool) -> str:
    """Stop on input that is plainly wrong. If `force` lets it by, returns what to warn of."""
    if not force:
        raise MismatchError(f"{problem} {cure}, or use {option('force', True)} to go on.")
    return problem


def _one_in_a_million(known: Array) -> Array:
    """The chi-square quantile, by Wilson and Hilferty's approximation: SciPy is slow to import."""
    variance = 2 / (9 * (known := np.maximum(known, 1)))
    return np.asarray(known * (1 - variance + _ONE_IN_A_MILLION * np.sqrt(variance)) ** 3)


def _medians(rows: Array) -> Array:
    """Of each column's values; NaN for one that has none."""
    last = np.sum(~np.isnan(rows), axis=0) - 1
    return np.take_along_axis(np.sort(rows, axis=0), last[None] // 2, axis=0)[0]
