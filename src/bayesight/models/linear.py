"""Gaussian classes that share one covariance, which is stored and factored once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesight.models.covariance import whitening
from bayesight.models.likelihood import Likelihood, has_form, require
from bayesight.types import Array

_BATCH_VALUES = 2**20


@dataclass(frozen=True, eq=False)
class LinearClasses(Likelihood):
    """For complete rows of standardised features, however many."""

    means: Array
    covariance: Array

    @property
    def n_classes(self) -> int:
        return len(self.means)

    @property
    def n_features(self) -> int:
        return len(self.covariance)

    @cached_property
    def _precision(self) -> Array:
        whiten = whitening(self.covariance)[0]
        return whiten.T @ whiten

    @cached_property
    def _slopes(self) -> Array:
        return self._precision @ self.means.T

    def log_likelihood(self, rows: Array) -> Array:
        return rows @ self._slopes - np.sum(self.means * self._slopes.T, axis=1) / 2

    def filled(self, rows: Array) -> tuple[Array, Array]:
        """Rows with gaps as each class would fill them, and the log likelihoods of what they have.

        These are shaped (samples, classes, features) and (samples, classes).
        """
        filled = np.empty((len(rows), *self.means.shape))
        scores, gaps = np.empty(filled.shape[:2]), np.isnan(rows).sum(axis=1)
        for count in np.unique(gaps):
            # Either side gives the same, and the time is the cube of its size.
            size, alike = min(count, self.n_features - count), np.flatnonzero(gaps == count)
            solve = self._by_gaps if size == count else self._by_known
            for some in np.array_split(alike, 1 + len(alike) * size**2 // _BATCH_VALUES):
                filled[some], scores[some] = solve(rows[some], size)
        return np.where(np.isnan(rows[:, None]), filled, rows[:, None]), scores

    def _by_gaps(self, rows: Array, size: int) -> tuple[Array, Array]:
        gaps, known = _columns(np.isnan(rows), size), np.nan_to_num(rows)
        pulls = self._slopes[gaps] - np.take_along_axis(known @ self._precision, gaps, 1)[..., None]
        values, everywhere = _solved(self._precision, gaps, pulls)
        return everywhere, self.log_likelihood(known) + np.sum(pulls * values, axis=1) / 2

    def _by_known(self, rows: Array, size: int) -> tuple[Array, Array]:
        known = _columns(~np.isnan(rows), size)
        deviations = np.take_along_axis(rows, known, 1)[..., None] - self.means.T[known]
        pulls, everywhere = _solved(self.covariance, known, deviations)
        filled = self.means + np.tensordot(everywhere, self.covariance, 1)
        return filled, -np.sum(deviations * pulls, axis=1) / 2

    def check(self) -> None:
        size = self.n_features
        require(
            has_form(self.means, self.n_classes, size)
            and has_form(self.covariance, size, size)
            and np.diag(self.covariance).min() > 0
            and np.isfinite(self._precision).all(),
            "linear discriminants",
        )


def _columns(flags: Array, size: int) -> Array:
    return np.nonzero(flags)[1].reshape(len(flags), size)


def _solved(matrix: Array, columns: Array, sides: Array) -> tuple[Array, Array]:
    """Each row's block of the matrix solved for its sides, which are (samples, size, classes).

    Also the same in its place among zeros, as (samples, classes, features).
    """
    solution = np.linalg.solve(matrix[columns[:, :, None], columns[:, None, :]], sides)
    everywhere = np.zeros((len(sides), sides.shape[2], len(matrix)))
    np.put_along_axis(everywhere, columns[:, None], solution.swapaxes(1, 2), axis=2)
    return solution, everywhere
