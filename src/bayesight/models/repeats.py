"""Classes learned from rows that repeat people, sites or specimens.

A new row may come from one of those, where its near copies all but settle its class, or from a
stranger, where they mislead. Each case has its own blend.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesight.models.blend import Blend
from bayesight.models.likelihood import Likelihood, has_form, require
from bayesight.models.priors import log_posteriors
from bayesight.models.similarity import KernelDiscriminant
from bayesight.types import Array

_CHUNK = 256
_TRIAL_ROWS = 2000
# Rows this close, as a share of the usual squared distance, are as good as copies.
_COPY = 1e-3
_LEAST_VARIANCE = 0.01


@dataclass(frozen=True, eq=False)
class KnownOrNew(Likelihood):
    known: Blend
    new: Blend
    shares: Array
    """Of the classes among the training rows."""
    odds: Array
    """(2,): the log odds of a known group, as a line in `_remoteness`: its slope and intercept."""
    weights: Array
    examples: Array
    """As the kernel discriminant of `new` has them."""

    @classmethod
    def of(
        cls, known: Blend, new: Blend, kernel: KernelDiscriminant, shares: Array, groups: Array
    ) -> KnownOrNew:
        """`groups` are those of the examples that `new` keeps.

        The odds are those of two equally wide Gaussians: the remoteness of an example from all
        the others, and from those of other groups.
        """
        examples, each = kernel.examples, np.arange(len(groups))
        trial = examples[:_TRIAL_ROWS]
        near, far = _remoteness(trial, examples, each), _remoteness(trial, examples, groups)
        slope = (near.mean() - far.mean()) / max((near.var() + far.var()) / 2, _LEAST_VARIANCE)
        return cls(
            known,
            new,
            shares,
            slope * np.array([1, -(near.mean() + far.mean()) / 2]),
            kernel.weights,
            examples,
        )

    @property
    def n_classes(self) -> int:
        return self.new.n_classes

    def log_likelihood(self, rows: Array) -> Array:
        """Up to a term that all classes share, shaped (samples, classes)."""
        remoteness = _remoteness(self.new.scales.apply(rows) * self.weights, self.examples)
        log_odds = np.polyval(self.odds, remoteness)[:, None]
        known, new = (
            log_posteriors(blend.log_likelihood(rows), self.shares) - np.logaddexp(0, against)
            for blend, against in ((self.known, -log_odds), (self.new, log_odds))
        )
        return np.logaddexp(known, new) - np.log(self.shares)

    def describe(self, features: Sequence[str]) -> dict[str, Any]:
        known, new = (blend.describe(features)["blend"] for blend in (self.known, self.new))
        return {"blend": new | {"weights_for_known_groups": known["weights"]}}

    @property
    def n_features(self) -> int:
        return self.new.n_features

    def check(self) -> None:
        size = len(self.new.relevance)
        require(
            (self.known.n_classes, self.known.n_features) == (self.n_classes, self.n_features)
            and has_form(self.shares, self.n_classes)
            and self.shares.min() > 0
            and has_form(self.odds, 2)
            and has_form(self.weights, size)
            and self.examples.shape[1:] == (size,),
            "repeats",
        )


def _remoteness(rows: Array, examples: Array, groups: Array | None = None) -> Array:
    """The log squared distance of weighted rows from the nearest example, in the columns they have.

    With `groups`, row i is example i and ignores its group.
    """
    examples = examples.astype(np.float64)
    size, terms = examples.shape[1], np.vstack([examples.T**2, -2 * examples.T])
    nearest = np.empty(len(rows))
    for start in range(0, len(rows), _CHUNK):
        chunk = slice(start, min(start + _CHUNK, len(rows)))
        had, values = ~np.isnan(rows[chunk]), np.nan_to_num(rows[chunk].astype(np.float64))
        squares = np.hstack([had, values]) @ terms
        if groups is not None:
            squares[groups[chunk, None] == groups] = np.inf
        least = squares.min(axis=1) + np.sum(values**2, axis=1)
        nearest[chunk] = least.clip(min=0) * size**2 / had.sum(axis=1).clip(min=1)
    return np.log(nearest + _COPY)
