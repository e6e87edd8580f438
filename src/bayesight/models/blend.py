"""Five models of the same classes, whose log likelihoods are added with learned weights.

This module loads the compiler.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesight.models.covariance import (
    borrowed,
    degrees_of_freedom,
    pooled_covariance,
    shrink,
    shrink_correlations,
)
from bayesight.models.gaussian import GaussianClasses
from bayesight.models.missing import class_moments, fill_gaps, overall_moments
from bayesight.models.priors import log_posteriors, posteriors
from bayesight.models.scales import Scales
from bayesight.models.similarity import KernelDensity, KernelDiscriminant
from bayesight.types import Array

MEMBERS = {
    "linear": "linear discriminant",
    "quadratic": "regularised quadratic discriminant",
    "naive": "naive Bayes",
    "kernel": "kernel discriminant",
    "density": "kernel density",
}
# In scaled units, where every column has a variance of 1.
_LEAST_VARIANCE = 1e-4
_SHRINKAGE = 0.25
# Evidence beyond this many nats grows only as its logarithm, so no member can veto the rest.
_LINEAR_EVIDENCE = 8.0
# A way of filling a row's gaps is tried if it has at least this chance.
_LEAST_CHANCE = 1e-3
# With few rows the weights stay near these, which lean on the members that vary least.
_USUAL_WEIGHTS = np.array([0.35, 0.1, 0.1, 0.3, 0.15])
_WEIGHT_PRIOR = 20.0
_CHUNK = 2**14


@dataclass(frozen=True, eq=False)
class Blend:
    scales: Scales
    linear: GaussianClasses
    quadratic: GaussianClasses
    naive: GaussianClasses
    kernel: KernelDiscriminant
    density: KernelDensity
    weights: Array
    """One for each of `MEMBERS`. Their sum sets the confidence, so it need not be 1."""

    @classmethod
    def fit(
        cls, rows: Array, labels: Array, groups: Array, levels: Sequence[int], examples: Array
    ) -> Blend:
        """With the usual weights. The kernels keep the rows at the shuffled indices `examples`."""
        scales, n_classes = Scales.fit(rows, levels), int(labels.max()) + 1
        rows = scales.apply(rows)
        kept = rows[examples]
        if np.isnan(kept).any():  # filled without their labels, which would give those away
            overall = overall_moments(kept)
            kept = fill_gaps(kept, overall.mean, _invertible(overall.covariance, len(kept)))
        known = kept, labels[examples], _separable(groups[examples], labels[examples]), n_classes
        return cls(
            scales,
            *_gaussians(rows, labels, n_classes),
            KernelDiscriminant.fit(*known),
            KernelDensity.fit(*known),
            _USUAL_WEIGHTS,
        )

    @property
    def n_classes(self) -> int:
        return self.linear.n_classes

    def log_likelihood(self, rows: Array) -> Array:
        """Up to a term that all classes share, shaped (samples, classes)."""
        chunks = np.array_split(rows, len(rows) // _CHUNK + 1)
        return np.vstack([np.tensordot(self.weights, self.opinions(c), axes=1) for c in chunks])

    def opinions(self, rows: Array) -> Array:
        """Each member's log likelihoods from the likeliest's: (members, samples, classes)."""
        rows = self.scales.apply(rows)
        scores = np.zeros((len(MEMBERS), len(rows), self.n_classes))
        scores[:3] = [
            each.log_likelihood(rows) for each in (self.linear, self.quadratic, self.naive)
        ]
        gaps = np.isnan(rows).mean(axis=1)
        whole, partial = gaps == 0, (gaps > 0) & (gaps < 1)
        scores[3:, whole] = self._compared(rows[whole])
        if partial.any():
            scores[3:, partial] = self._marginalised(rows[partial], scores[0, partial])
        behind = scores.max(axis=2, keepdims=True) - scores
        return -_LINEAR_EVIDENCE * np.log1p(behind / _LINEAR_EVIDENCE)

    def describe(self, columns: Sequence[str]) -> dict[str, Any]:
        """The members' weights, and each column's share of the kernel discriminant's distance."""
        relevance = np.bincount(self.scales.sources, self.kernel.weights, len(columns))
        return {
            "weights": dict(zip(MEMBERS.values(), self.weights.tolist(), strict=True)),
            "examples": len(self.kernel.examples),
            "relevance": dict(zip(columns, (relevance / relevance.sum()).tolist(), strict=True)),
        }

    def _compared(self, rows: Array) -> Array:
        return np.array([self.kernel.log_likelihood(rows), self.density.log_likelihood(rows)])

    def _marginalised(self, rows: Array, linear_scores: Array) -> Array:
        """Fill the gaps as each class would, and average by how well it fits the rest."""
        equal = np.ones(self.n_classes)
        chances = posteriors(linear_scores, equal)
        total = np.zeros((2, *chances.shape))
        for k, mean in enumerate(self.linear.means):
            if (tried := chances[:, k] > _LEAST_CHANCE).any():
                filled = fill_gaps(rows[tried], mean, self.linear.covariances[k])
                total[:, tried] += chances[tried, k, None] * posteriors(
                    self._compared(filled), equal
                )
        return np.log(total + 1e-300)


def _separable(groups: Array, labels: Array) -> Array:
    """Groups numbered from 0, with any that is the only one of a class broken up."""
    for label in np.unique(labels):
        if np.ptp(own := groups[labels == label]) == 0:
            groups = np.where(groups == own[0], groups.max() + 1 + np.arange(len(groups)), groups)
    return np.unique(groups, return_inverse=True)[1]


def _invertible(covariance: Array, freedom: float) -> Array:
    return shrink_correlations(covariance + _LEAST_VARIANCE * np.eye(len(covariance)), freedom)


def _gaussians(
    rows: Array, labels: Array, n_classes: int
) -> tuple[GaussianClasses, GaussianClasses, GaussianClasses]:
    """Unlike the named rules these keep redundant features, which stand in for missing ones."""
    moments, size = class_moments(rows, labels, n_classes), rows.shape[1]
    pooled = _invertible(pooled_covariance(moments), degrees_of_freedom(moments))
    means = np.array([own.mean for own in moments])
    full, diagonal = [], []
    for own in moments:
        full.append(shrink(own.covariance, pooled, max(_SHRINKAGE, borrowed(own.count, size))))
        diagonal.append(shrink(own.covariance, pooled, borrowed(own.count, 2)) * np.eye(size))
    return (
        GaussianClasses.single(means, np.array([pooled] * n_classes)),
        GaussianClasses.single(means, np.array(full)),
        GaussianClasses.single(means, np.array(diagonal)),
    )


def fit_weights(opinions: Array, labels: Array, priors: Array) -> Array:
    """The weights that make held-out `opinions` likeliest, under a prior on the usual ones."""
    from scipy.optimize import minimize  # slow to import, and only training needs it

    truth = np.eye(len(priors))[labels]

    def loss(weights: Array) -> tuple[float, Array]:
        logs = log_posteriors(np.tensordot(weights, opinions, axes=1), priors)
        slope = np.tensordot(opinions, np.exp(logs) - truth, axes=2)
        away = weights - _USUAL_WEIGHTS
        return _WEIGHT_PRIOR * away @ away - np.sum(logs * truth), slope + 2 * _WEIGHT_PRIOR * away

    return minimize(loss, _USUAL_WEIGHTS, jac=True, bounds=[(0, None)] * len(MEMBERS)).x
