"""Gaps for a likelihood that needs complete rows."""

from dataclasses import dataclass

import numpy as np

from bayesight.models.gaussian import GaussianClasses
from bayesight.models.likelihood import Likelihood, require
from bayesight.models.missing import fill_gaps
from bayesight.models.priors import posteriors
from bayesight.types import Array

# A way of filling a row's gaps is tried if it has at least this chance.
_LEAST_CHANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Marginalised(Likelihood):
    """Gaps are filled as each class would, and the answers averaged by how it fits the rest."""

    complete: Likelihood
    fillers: GaussianClasses
    """One for each class."""

    @property
    def n_classes(self) -> int:
        return self.complete.n_classes

    @property
    def n_features(self) -> int:
        return self.complete.n_features

    def log_likelihood(self, rows: Array) -> Array:
        out, gaps = np.zeros((len(rows), self.n_classes)), np.isnan(rows).mean(axis=1)
        out[gaps == 0] = self.complete.log_likelihood(rows[gaps == 0])
        if (partial := (gaps > 0) & (gaps < 1)).any():
            out[partial] = self._averaged(rows[partial])
        return out

    def _averaged(self, rows: Array) -> Array:
        equal = np.ones(self.n_classes)
        chances = posteriors(self.fillers.log_likelihood(rows), equal)
        total = np.zeros_like(chances)
        for k, mean in enumerate(self.fillers.means):
            if (tried := chances[:, k] > _LEAST_CHANCE).any():
                filled = fill_gaps(rows[tried], mean, self.fillers.covariances[k])
                shares = posteriors(self.complete.log_likelihood(filled), equal)
                total[tried] += chances[tried, k, None] * shares
        return np.log(total + 1e-300)

    def check(self) -> None:
        require(self.fillers.means.shape == (self.n_classes, self.n_features), "gap fillers")
