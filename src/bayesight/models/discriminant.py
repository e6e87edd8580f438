"""Linear discriminant analysis as geometry: sphering, Fisher's directions, linear scores."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesight.errors import InputError
from bayesight.models.gaussian import GaussianClasses
from bayesight.models.missing import class_moments, fill_gaps
from bayesight.models.priors import log_priors
from bayesight.models.rules import fit_rule
from bayesight.types import Array

# A direction along which the means spread less than this, beside the widest, is rounding.
_NO_SPREAD = 1e-9


@dataclass(frozen=True, eq=False)
class Discriminant:
    """Classes that share the covariance U D Uᵀ. Methods take rows shaped (samples, features).

    A gap is filled with its expectation given the rest of its row.
    """

    classes: GaussianClasses
    priors: Array

    def __post_init__(self) -> None:
        whiten = self.classes.factors[0]
        if not (whiten == whiten[0]).all():
            raise InputError("Sphering needs classes that share one covariance, as LDA's do.")

    @classmethod
    def fit(cls, rows: Array, labels: Array) -> Discriminant:
        """From labels counted from 0: the pooled covariance, and priors n_i / n."""
        counts = np.bincount(labels)
        classes = fit_rule(class_moments(rows, labels, len(counts)), "lda").classes
        return cls(classes, counts / counts.sum())

    @cached_property
    def sphering(self) -> Array:
        """D^(-1/2) Uᵀ, largest eigenvalue first. It has a row for each feature in use."""
        whiten = self.classes.factors[0][0]
        # Turning an exact whitening stays exact where the features' scales differ so much that
        # the small eigenvalues of the covariance itself would be lost to rounding.
        turn = np.linalg.svd(whiten)[0].T[::-1]
        matrix = np.zeros((len(whiten), self.classes.n_features))
        matrix[:, self.classes.used] = turn @ whiten
        largest = matrix[np.arange(len(matrix)), np.abs(matrix).argmax(axis=1)]
        return matrix * np.sign(largest)[:, None]

    @property
    def sphered_means(self) -> Array:
        return self.sphere(self.classes.means)

    def sphere(self, rows: Array) -> Array:
        """Rows in the space where every class is a unit sphere."""
        return self._filled(rows) @ self.sphering.T

    @cached_property
    def _shares(self) -> Array:
        """A class whose prior is 0 still has a mean to show."""
        weights = np.maximum(self.priors, 1e-6)
        return weights / weights.sum()

    @cached_property
    def centre(self) -> Array:
        return self._shares @ self.classes.means

    @cached_property
    def _fisher(self) -> tuple[Array, Array]:
        offsets = (self.classes.means - self.centre) @ self.sphering.T
        _, spreads, axes = np.linalg.svd(np.sqrt(self._shares)[:, None] * offsets, False)
        count = int(np.clip(np.sum(spreads > _NO_SPREAD * spreads[0]), 1, len(offsets) - 1))
        signs = np.where(axes[:count] @ offsets[0] > 0, -1, 1)  # the first class to the left
        return signs[:, None] * axes[:count] @ self.sphering, spreads[:count] ** 2

    @property
    def directions(self) -> Array:
        """Fisher's directions as rows, best first: at most one fewer than there are classes."""
        return self._fisher[0]

    @property
    def separations(self) -> Array:
        """Along each direction, the variance between classes over that within them."""
        return self._fisher[1]

    @property
    def projected_means(self) -> Array:
        return self.project(self.classes.means)

    def project(self, rows: Array) -> Array:
        """Rows along Fisher's directions, from `centre`, in within-class standard deviations."""
        return (self._filled(rows) - self.centre) @ self.directions.T

    def values(self, rows: Array) -> Array:
        """μ C⁻¹ xᵀ - μ C⁻¹ μᵀ / 2 + ln p for each class, from the features that each row has."""
        means, covariances = self.classes.means, self.classes.covariances
        origin = GaussianClasses.single(
            np.zeros_like(means[:1]), covariances[:1], self.classes.used
        )
        shared = origin.log_likelihood(rows)
        return self.classes.log_likelihood(rows) - shared + log_priors(self.priors)

    def _filled(self, rows: Array) -> Array:
        used = self.classes.used
        rows = np.where(used, rows, 0.0)
        if np.isnan(rows).any():
            offsets = self.classes.means - self.centre
            total = self.classes.covariances[0] + offsets.T * self._shares @ offsets
            rows[:, used] = fill_gaps(rows[:, used], self.centre[used], total[np.ix_(used, used)])
        return rows
