"""Pooling several models' likelihoods, with weights that are learned on held-out samples.

A product suits models that each know a part of the truth, as on tables and photos. For models that
are each sometimes badly wrong, see `averaging`.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesight.models.priors import log_posteriors
from bayesight.types import Array


@dataclass(frozen=True, eq=False)
class Pool:
    weights: Array
    log_odds: Array
    """Added for each class."""

    def product(self, scores: Array) -> Array:
        """From log likelihoods shaped (models, samples, classes) to (samples, classes)."""
        return np.tensordot(self.weights, scores, axes=1) + self.log_odds


def fit_product(
    scores: Array,
    targets: Array,
    priors: Array,
    usual: Array,
    stiffness: float = 0.0,
    offsets: bool = False,
) -> Pool:
    """The product that makes the `targets`, which are counts shaped (samples, classes), likeliest.

    The weights have a Gaussian prior about the `usual` ones, of precision 2 x `stiffness`.
    """
    from scipy.optimize import minimize  # slow to import, and classifying never needs it

    count, totals = len(scores), targets.sum(axis=1, keepdims=True)

    def loss(point: Array) -> tuple[float, Array]:
        logs = log_posteriors(Pool(point[:count], point[count:]).product(scores), priors)
        errors, away = totals * np.exp(logs) - targets, point[:count] - usual
        slopes = np.tensordot(scores, errors, axes=2) + 2 * stiffness * away
        return stiffness * away @ away - np.vdot(logs, targets), np.append(slopes, errors.sum(0))

    bounds = [(0, None)] * count + [(None, None) if offsets else (0, 0)] * len(priors)
    found = minimize(loss, np.append(usual, 0 * priors), jac=True, bounds=bounds, tol=1e-12)
    return Pool(found.x[:count], found.x[count:])
