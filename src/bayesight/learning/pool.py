"""Pooling several models, with weights that are learned on held-out samples.

A product of likelihoods suits models that each know a part of the truth, as on tables and photos.
An average of posteriors suits models that are each sometimes badly wrong, as on images. There the
samples of one region are nearly copies, so the evidence is counted in groups: with few, the weights
stay near equal.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesight.models.priors import log_posteriors
from bayesight.types import Array

_MOST_STEPS = 40
_MOST_EVIDENCE = 300
# Added to the Brier score, so that once it is small, making it smaller is no reason to change.
GOOD_ENOUGH = 0.05
# With this many groups, a model of half the error gets twice the weight.
_GROUPS_FOR_INVERSE = 10
_LEAST_WEIGHT = 0.07
_UNSEEN_ERROR, _HALF_HEADROOM = 0.125, 0.035


@dataclass(frozen=True, eq=False)
class Pool:
    weights: Array
    log_odds: Array | float = 0.0
    """Added to a product, for each class."""

    def product(self, scores: Array) -> Array:
        """From log likelihoods shaped (models, samples, classes) to (samples, classes)."""
        return np.tensordot(self.weights, scores, axes=1) + self.log_odds

    def average(self, probabilities: Array) -> Array:
        """Of posteriors whose first axis runs over the models."""
        return np.tensordot(self.weights, probabilities, axes=1)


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
    count, extra = len(scores), len(priors) * offsets
    flags = np.broadcast_to(np.eye(len(priors))[:extra, None], (extra, *targets.shape))
    scores, totals = np.concatenate([scores, flags]), targets.sum(axis=1, keepdims=True)
    usual, precisions = np.pad(usual, (0, extra)), np.repeat([2 * stiffness, 0], [count, extra])
    least = np.repeat([0, -np.inf], [count, extra])

    def judged(point: Array) -> tuple[float, Array, Array]:
        logs = log_posteriors(Pool(point).product(scores), priors)
        return precisions @ (point - usual) ** 2 / 2 - np.vdot(logs, targets), np.exp(logs), point

    # Newton's method, since importing SciPy's minimiser takes as long as learning a small table.
    loss, shares, point = judged(usual)
    for _ in range(_MOST_STEPS):
        slopes = np.tensordot(scores, totals * shares - targets, 2) + precisions * (point - usual)
        free = (point > least) | (slopes < 0)
        apart = scores - np.einsum("mij,ij->mi", scores, shares)[..., None]
        curvature = np.tensordot(apart * (totals * shares), apart, ((1, 2), (1, 2)))
        curvature = (curvature + np.diag(precisions)) * np.outer(free, free)
        step = np.linalg.lstsq(curvature, slopes * free, 1e-10)[0]
        tried = (judged(np.maximum(point - step / 2**n, least)) for n in range(_MOST_STEPS))
        if step @ slopes < 1e-9 or not (better := next((t for t in tried if t[0] < loss), None)):
            break
        loss, shares, point = better
    return Pool(point[:count], point[count:] if offsets else np.zeros(len(priors)))


def fit_average(errors: Array, worth: float) -> Pool:
    """The average of models with these mean Brier scores over `worth` groups.

    One that would get hardly any weight gets none, which saves computing it.
    """
    weights = (errors.astype(float) + GOOD_ENOUGH) ** -np.sqrt(worth / _GROUPS_FOR_INVERSE)
    weights[weights < _LEAST_WEIGHT * weights.sum()] = 0
    return Pool(weights / weights.sum())


def effective_groups(groups: Array) -> float:
    """How many independent samples these are worth: Kish's effective number of groups."""
    sizes = np.unique(groups, return_counts=True)[1]
    return min(float(sizes.sum() ** 2 / np.sum(sizes**2)), _MOST_EVIDENCE) if len(sizes) else 0.0


def headroom(wrong: Array, groups: Array) -> float:
    """From 0 to 1: what a model that gets these samples wrong leaves for others to gain.

    Even a flawless record leaves some, if it is over few groups.
    """
    left = float(wrong.mean()) + _UNSEEN_ERROR / effective_groups(groups)
    return left / (left + _HALF_HEADROOM)
