"""Gaps for a likelihood that needs complete rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesight.models.likelihood import Likelihood, require
from bayesight.models.linear import LinearClasses
from bayesight.models.priors import posteriors
from bayesight.types import Array

# A way of filling a row's gaps is tried if it has at least this chance.
_LEAST_CHANCE = 1e-3
_CHUNK_VALUES = 2**20


@dataclass(frozen=True, eq=False)
class Marginalised(Likelihood):
    """Gaps are filled as each class would, and the answers averaged by how it fits the rest."""

    complete: Likelihood
    fillers: LinearClasses

    @property
    def n_classes(self) -> int:
        return self.complete.n_classes

    @property
    def n_features(self) -> int:
        return self.complete.n_features

    def log_likelihood(self, rows: Array) -> Array:
        missing = np.isnan(rows)
        if not missing.any():
            return self.complete.log_likelihood(rows)
        out, some = np.zeros((len(rows), self.n_classes)), missing.any(axis=1)
        out[~some] = self.complete.log_likelihood(rows.T.compress(~some, axis=1).T)
        partial = np.flatnonzero(some & ~missing.all(axis=1))
        step = max(_CHUNK_VALUES // self.fillers.means.size, 1)
        for start in range(0, len(partial), step):
            chunk = partial[start : start + step]
            out[chunk] = self._averaged(rows[chunk])
        return out

    def _averaged(self, rows: Array) -> Array:
        (filled, scores), equal = self.fillers.filled(rows), np.ones(self.n_classes)
        chances = posteriors(scores, equal)
        tried = chances > _LEAST_CHANCE
        shares = chances[tried, None] * posteriors(
            self.complete.log_likelihood(filled[tried]), equal
        )
        firsts = np.searchsorted(np.nonzero(tried)[0], np.arange(len(rows)))
        return np.log(np.add.reduceat(shares, firsts) + 1e-300)

    def describe(self, features: Sequence[str]) -> dict[str, Any]:
        return self.complete.describe(features)

    def check(self) -> None:
        require(self.fillers.means.shape == (self.n_classes, self.n_features), "gap fillers")
