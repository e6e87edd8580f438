"""Several models of the same classes, whose log likelihoods are added with weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesight.models.likelihood import Likelihood, has_form, require
from bayesight.models.scales import Scales
from bayesight.types import Array

# Evidence beyond this many nats grows only as its logarithm, so no term can veto the rest.
_LINEAR_EVIDENCE = 8.0
_CHUNK = 2**14


@dataclass(frozen=True, eq=False)
class Term:
    name: str
    likelihood: Likelihood
    """Of scaled rows."""
    weight: float
    """The weights' sum sets the confidence, so it need not be 1."""


@dataclass(frozen=True, eq=False)
class Blend(Likelihood):
    scales: Scales
    terms: tuple[Term, ...]
    relevance: Array
    """How much each scaled feature counts in the distance between rows."""

    @property
    def n_classes(self) -> int:
        return self.terms[0].likelihood.n_classes

    @property
    def n_features(self) -> int:
        return int(self.scales.sources.max()) + 1

    def log_likelihood(self, rows: Array) -> Array:
        chunks = np.array_split(rows, len(rows) // _CHUNK + 1)
        weights = [term.weight for term in self.terms]
        return np.vstack([np.tensordot(weights, self.opinions(c), axes=1) for c in chunks])

    def opinions(self, rows: Array) -> Array:
        """Each term's log likelihoods from the likeliest's: (terms, samples, classes)."""
        rows = self.scales.apply(rows)
        scores = np.array([term.likelihood.log_likelihood(rows) for term in self.terms])
        behind = scores.max(axis=2, keepdims=True) - scores
        return -_LINEAR_EVIDENCE * np.log1p(behind / _LINEAR_EVIDENCE)

    def describe(self, features: Sequence[str]) -> dict[str, Any]:
        shares = np.bincount(self.scales.sources, self.relevance, len(features))
        blend = {
            "weights": {term.name: term.weight for term in self.terms},
            "relevance": dict(zip(features, (shares / shares.sum()).tolist(), strict=True)),
        }
        return {"blend": blend}

    def check(self) -> None:
        size = len(self.scales.sources)
        shapes = {(term.likelihood.n_classes, term.likelihood.n_features) for term in self.terms}
        require(shapes == {(self.n_classes, size)} and has_form(self.relevance, size), "blends")
