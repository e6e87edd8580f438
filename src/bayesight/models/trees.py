"""Boosted trees: for classes that follow rules and thresholds, which smooth models blur.

Each tree is a Newton step of the multinomial log likelihood (Friedman 2001), with a Gaussian prior
on its leaves. This module loads the compiler.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesight.kernels.trees import MOST_BINS, add_trees, grow_tree
from bayesight.models.likelihood import Likelihood, has_form, require
from bayesight.types import Array

_DEPTH = 7
_RATE = 0.12
_LEAF_PRECISION = 0.5
# Each tree sees a share of the rows and of the features, up to so many.
_ROW_SHARE, _MOST_ROWS = 0.6, 6000
_FEATURE_SHARE, _MOST_FEATURES = 0.7, 40
# Beyond so many rows, those that are learned already are seldom shown again.
_EVENLY_SHOWN = 500


@dataclass(frozen=True, eq=False)
class BoostedTrees(Likelihood):
    """Rows must be complete."""

    size: int
    """The number of features."""
    features: Array
    cuts: Array
    """(trees, inner nodes): a row goes right if its feature lies above the cut."""
    leaves: Array
    """(trees, leaves, classes)"""

    @classmethod
    def fit(cls, rows: Array, labels: Array, n_classes: int, trees: int) -> BoostedTrees:
        rng, (count, size) = np.random.default_rng(0), rows.shape
        edges, planes = _binned(rows)
        sizes = planes.max(axis=1) + np.int64(1)
        depth = min(_DEPTH, max(count.bit_length() - 2, 1))
        features = np.zeros((trees, 2**depth - 1), np.uint32)
        cuts = np.zeros(features.shape, np.uint8)
        leaves = np.zeros((trees, 2**depth, n_classes), np.float32)
        # The trees start from the classes' shares, so their sum is a likelihood.
        scores = np.tile(np.log(np.bincount(labels), dtype=np.float32), (count, 1))
        offered = min(int(_FEATURE_SHARE * size) + 1, _MOST_FEATURES)
        for t in range(trees):
            some, slopes, curvatures = _drawn(scores, labels, rng)
            tried = rng.choice(size, offered, False)
            seen = planes[tried].take(some, axis=1), sizes[tried], slopes, curvatures
            grow_tree(*seen, _LEAF_PRECISION, features[t], cuts[t], leaves[t])
            features[t] = tried[features[t]]
            leaves[t] *= _RATE
            add_trees(planes, features[t : t + 1], cuts[t : t + 1], leaves[t : t + 1], scores)
        return cls(size, features, edges[features, cuts], leaves)

    @property
    def n_classes(self) -> int:
        return int(self.leaves.shape[2])

    @property
    def n_features(self) -> int:
        return self.size

    def log_likelihood(self, rows: Array) -> Array:
        scores = np.zeros((len(rows), self.n_classes), np.float32)
        values = np.ascontiguousarray(rows.T, np.float32)
        add_trees(values, self.features, self.cuts, self.leaves, scores)
        return scores.astype(np.float64)

    def check(self) -> None:
        trees, inner = self.features.shape
        require(
            has_form(self.features, trees, inner, dtype=np.uint32)
            and has_form(self.cuts, trees, inner, dtype=np.float32)
            and has_form(self.leaves, trees, inner + 1, self.n_classes, dtype=np.float32)
            and (inner + 1).bit_count() == 1
            and self.features.max() < self.size,
            "trees",
        )


def _drawn(scores: Array, labels: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Some rows, mostly of those that are wrong; and their slopes and curvatures, made unbiased."""
    shares, every = scores.T.copy(), np.arange(len(labels))  # NumPy is slow to reduce short rows
    shares = np.exp(np.maximum(shares - shares.max(axis=0), -15))  # subnormals are slow
    shares /= shares.sum(axis=0)
    chances = np.minimum(4 * (1 - shares[labels, every]) + _EVENLY_SHOWN / len(labels), 1)
    share = min(_ROW_SHARE, _MOST_ROWS / chances.sum())
    some = np.flatnonzero(rng.random(len(labels), np.float32) < share * chances)
    shares, weights = shares.T[some], 1 / chances[some, None]
    slopes = -shares
    slopes[every[: len(some)], labels[some]] += 1
    return some, weights * slopes, weights * shares * (1 - shares)


def _binned(rows: Array) -> tuple[Array, Array]:
    """The upper edge of each feature's bins, and the rows' bins as (features, samples)."""
    edges = np.full((rows.shape[1], 256), np.finfo(np.float32).max, np.float32)
    planes = np.empty(rows.shape[::-1], np.uint8)
    ranks = np.linspace(0, len(rows) - 1, min(MOST_BINS, 32 + len(rows) // 16)).astype(np.intp)
    for j, column in enumerate(rows.T.astype(np.float32)):
        knots = np.unique(np.sort(column)[ranks])
        edges[j, : len(knots) - 1] = (knots[1:] + knots[:-1]) / 2
        planes[j] = np.searchsorted(edges[j], column)
    return edges, planes
