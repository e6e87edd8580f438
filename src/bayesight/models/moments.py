"""Count, mean and scatter: all that a Gaussian needs, in a form that merges exactly."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesight.types import Array


@dataclass(frozen=True, eq=False)
class Moments:
    """Centred float64 moments of a set of rows. `a + b` gives those of both sets together."""

    count: float
    mean: Array
    scatter: Array
    """The sum of outer products of the deviations from the mean."""

    @classmethod
    def empty(cls, n_features: int) -> Moments:
        return cls(0, np.zeros(n_features), np.zeros((n_features, n_features)))

    @classmethod
    def of(cls, rows: Array) -> Moments:
        """The moments of complete rows, shaped (samples, features), of any numeric dtype."""
        if len(rows) == 0:
            return cls.empty(rows.shape[1])
        # Measuring from the first row makes a constant feature's scatter exactly zero.
        origin = rows[0].astype(np.float64)
        deviations = rows - origin
        offset = deviations.mean(axis=0)
        deviations -= offset
        return cls(len(rows), origin + offset, deviations.T @ deviations)

    def __add__(self, other: Moments) -> Moments:
        if not self.count or not other.count:
            return self if self.count else other
        count, step = self.count + other.count, other.mean - self.mean
        between = np.outer(step, step) * (self.count * other.count / count)
        mean = self.mean + step * (other.count / count)
        return Moments(count, mean, self.scatter + other.scatter + between)

    @property
    def covariance(self) -> Array:
        """The unbiased estimate, over n - 1; zero for a single row."""
        return self.scatter / max(self.count - 1, 1)

    def select(self, features: Array) -> Moments:
        """The moments of some of the features, given as indices or a mask."""
        return Moments(self.count, self.mean[features], self.scatter[np.ix_(features, features)])


def merged(classes: Sequence[Moments]) -> Moments:
    """The moments of all classes together."""
    return sum(classes[1:], classes[0])
