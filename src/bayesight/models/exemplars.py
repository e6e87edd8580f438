"""Likelihoods that compare a row with stored training rows. This module loads the compiler.

Files of formats 1 and 2 hold them. Nothing fits them any more, since they give those rows away.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesight.kernels.gaussian.posteriors import in_whole_lanes
from bayesight.kernels.gaussian.similarity import laplace_similarities, sum_neighbours
from bayesight.models.likelihood import Likelihood, has_form, require
from bayesight.models.priors import log_posteriors
from bayesight.models.scales import Scaled
from bayesight.types import Array

# Rows this close, as a share of the usual squared distance, are as good as copies.
_COPY = 1e-3
_CHUNK = 256


@dataclass(frozen=True, eq=False)
class KernelDiscriminant(Likelihood):
    """LDA in the space of a row's similarities to the examples (kernel Fisher analysis)."""

    weights: Array
    """(features,): how much a step in each counts towards the distance."""
    examples: Array
    """(examples, features), already weighted, float32."""
    slopes: Array
    """(examples, classes)"""
    intercepts: Array

    def log_likelihood(self, rows: Array) -> Array:
        out, slopes = np.empty((len(rows), len(self.intercepts))), self.slopes
        for start in range(0, len(rows), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            out[chunk] = _similarities(self.examples, rows[chunk] * self.weights).T @ slopes
        return out + self.intercepts

    @property
    def n_classes(self) -> int:
        return len(self.intercepts)

    @property
    def n_features(self) -> int:
        return int(self.examples.shape[1])

    def check(self) -> None:
        count, size = self.examples.shape
        require(
            has_form(self.examples, count, size, dtype=np.float32)
            and has_form(self.weights, size)
            and has_form(self.slopes, count, self.n_classes, dtype=np.float32)
            and has_form(self.intercepts, self.n_classes),
            "kernels",
        )


@dataclass(frozen=True, eq=False)
class KernelDensity(Likelihood):
    """Parzen's estimate with a long-tailed kernel, as wide as the nearest example is far."""

    metric: Array
    """(features, features): rows are multiplied by it."""
    examples: Array
    """(examples, features), already multiplied, float32."""
    owners: Array
    power: Array
    """(1,): how fast the kernel falls off."""

    def log_likelihood(self, rows: Array) -> Array:
        planes, counts = _planes(rows @ self.metric), np.bincount(self.owners)
        sums = np.empty((len(counts), planes.shape[1]), np.float32)
        sum_neighbours(planes, self.examples, self.owners, float(self.power[0]), sums)
        return np.log(sums[:, : len(rows)].T / counts + 1e-35)

    @property
    def n_classes(self) -> int:
        return int(self.owners.max()) + 1

    @property
    def n_features(self) -> int:
        return int(self.examples.shape[1])

    def check(self) -> None:
        count, size = self.examples.shape
        require(
            has_form(self.examples, count, size, dtype=np.float32)
            and has_form(self.metric, size, size)
            and has_form(self.power, 1)
            and has_form(self.owners, count, dtype=np.int64)
            and np.bincount(self.owners).all(),
            "kernels",
        )


@dataclass(frozen=True, eq=False)
class KnownOrNew(Likelihood):
    """A blend for more rows of the people or sites that training met, and one for strangers."""

    known: Scaled
    new: Scaled
    shares: Array
    """Of the classes among the training rows."""
    odds: Array
    """(2,): the log odds of a known group, as a line in `_remoteness`: its slope and intercept."""
    weights: Array
    examples: Array
    """As the kernel discriminant of `new` has them."""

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


def _remoteness(rows: Array, examples: Array) -> Array:
    """The log squared distance from the nearest example, in the columns they have."""
    examples = examples.astype(np.float64)
    size, terms = examples.shape[1], np.vstack([examples.T**2, -2 * examples.T])
    nearest = np.empty(len(rows))
    for start in range(0, len(rows), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        had, values = ~np.isnan(rows[chunk]), np.nan_to_num(rows[chunk])
        least = np.min(np.hstack([had, values]) @ terms, axis=1) + np.sum(values**2, axis=1)
        nearest[chunk] = least.clip(min=0) * size**2 / had.sum(axis=1).clip(min=1)
    return np.log(nearest + _COPY)


def _planes(rows: Array) -> Array:
    return np.ascontiguousarray(in_whole_lanes(rows.T), np.float32)


def _similarities(examples: Array, rows: Array) -> Array:
    planes = _planes(rows)
    out = np.empty((len(examples), planes.shape[1]), np.float32)
    laplace_similarities(planes, examples, out)
    return out[:, : len(rows)]
