"""How far new members of a class lie from its Gaussian, where chi-square does not hold.

With many features a covariance fits its own samples far better than any others, and real classes
have heavy tails. The squared distance for each feature is then taken to be a multiple of an F
variable, as it is for a Student-t.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesight.models.likelihood import require
from bayesight.types import Array

_FREEDOMS = np.geomspace(2, 4096, 45)
_LEAST_SAMPLES = 20
_LEAST_BEYOND = 5  # samples beyond the quantile that sets the tail


@dataclass(frozen=True)
class Tails:
    scale: float
    freedom: float

    @classmethod
    def fit(cls, distances: Array, known: Array) -> Tails | None:
        """To the median and a high quantile of held-out members' squared distances."""
        from scipy.special import fdtri  # slow to import

        if len(distances) < _LEAST_SAMPLES:
            return None
        levels = np.array([0.5, min(1 - _LEAST_BEYOND / len(distances), 0.99)])
        found = np.quantile(distances / known, levels)
        if not (found[0] > 0 and np.isfinite(found[1])):
            return None
        expected = fdtri(np.median(known), _FREEDOMS[:, None], levels)
        best = np.abs(np.log(expected[:, 1] / expected[:, 0] * found[0] / found[1])).argmin()
        return cls(float(found[1] / expected[best, 1]), float(_FREEDOMS[best]))

    def chance(self, distances: Array, known: Array) -> Array:
        """Of a squared distance this large; 1 where no feature is known."""
        from scipy.special import fdtrc

        count = np.maximum(known, 1)
        return np.where(known > 0, fdtrc(count, self.freedom, distances / (self.scale * count)), 1)

    def limit(self, chance: float, known: Array) -> Array:
        """The squared distance that has this chance."""
        from scipy.special import fdtri

        ratio = fdtri(np.maximum(known, 1), self.freedom, 1 - chance)
        return np.where(known > 0, self.scale * known * ratio, np.inf)

    def check(self) -> None:
        require(self.scale > 0 and self.freedom > 0, "tails")
