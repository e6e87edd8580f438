"""Several models of the same classes, whose log likelihoods are added with weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesight.models.likelihood import Likelihood, has_form, require
from bayesight.types import Array

# Evidence beyond this many nats grows only as its logarithm, so no term can veto the rest.
_LINEAR_EVIDENCE = 8.0


@dataclass(frozen=True, eq=False)
class Term:
    name: str
    likelihood: Likelihood
    """Of the first so many features as it has."""
    weight: float
    """The weights' sum sets the confidence, so it need not be 1."""

    def opinion(self, rows: Array) -> Array:
        """Its log likelihoods from the likeliest class's, before the weight."""
        scores = self.likelihood.quick_log_likelihood(rows[:, : self.likelihood.n_features])
        behind = scores.max(axis=1, keepdims=True) - scores
        return -_LINEAR_EVIDENCE * np.log1p(behind / _LINEAR_EVIDENCE)


@dataclass(frozen=True, eq=False)
class Blend(Likelihood):
    terms: tuple[Term, ...]
    offsets: Array
    """Added for each class."""

    @property
    def n_classes(self) -> int:
        return len(self.offsets)

    @property
    def n_features(self) -> int:
        return max(term.likelihood.n_features for term in self.terms)

    def log_likelihood(self, rows: Array) -> Array:
        scores = np.tile(self.offsets, (len(rows), 1))
        for term in self.terms:
            if term.weight:
                scores += term.weight * term.opinion(rows)
        return scores

    def describe(self, features: Sequence[str]) -> dict[str, Any]:
        return {"weights": {term.name: term.weight for term in self.terms}}

    def check(self) -> None:
        sizes = {term.likelihood.n_classes for term in self.terms}
        require(sizes == {self.n_classes} and has_form(self.offsets, self.n_classes), "blends")
