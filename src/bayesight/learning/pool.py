"""Pooling several models' answers, with weights that are learned on held-out samples.

An average of posteriors suits models that are each sometimes badly wrong, as on images. A product
of likelihoods suits models that each know a part of the truth, as on tables and photos.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesight.models.calibration import DOUBT, sharpen
from bayesight.models.priors import log_posteriors
from bayesight.types import Array

_MOST_EVIDENCE = 300
# Added to the Brier score, so that once it is small, making it smaller is no reason to change.
_GOOD_ENOUGH = 0.04
# Averaging flattens posteriors, so the sharpness is expected near 2.
_LOG_SHARPNESS, _LOG_SHARPNESS_SPREAD = 0.7, 0.5
_TILT_SPREAD = 0.3
_LEAST_WEIGHT = 0.04


@dataclass(frozen=True, eq=False)
class Beliefs:
    """What is expected of each model before any held-out sample is seen."""

    trust: Array
    """Dirichlet pseudo-counts. A trusted model always keeps some weight."""
    cost: Array
    """The evidence, in nats, that it takes to give a model the whole weight."""
    lean: Array
    """For each class, the log odds that a tilt of 1 adds; zeros forbid tilting."""


@dataclass(frozen=True, eq=False)
class Pool:
    weights: Array
    sharpness: float
    """The inverse temperature of an average. A product has it in the sum of its weights."""
    log_odds: Array
    """Added for each class."""
    loss: float = 0.0
    """Minus the log posterior of the fit, in nats, up to a constant."""

    @classmethod
    def untested(cls, beliefs: Beliefs) -> Pool:
        """The pool to use when nothing can be held out."""
        return cls(beliefs.trust / beliefs.trust.sum(), 1, np.zeros_like(beliefs.lean))

    def average(self, answers: Array) -> Array:
        """From posteriors shaped (models, classes, samples) to (classes, samples)."""
        mean = np.tensordot(self.weights.astype(answers.dtype), answers, axes=1)
        return sharpen(mean, self.sharpness, self.log_odds)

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
        logs = log_posteriors(Pool(point[:count], 1, point[count:]).product(scores), priors)
        errors, away = totals * np.exp(logs) - targets, point[:count] - usual
        slopes = np.tensordot(scores, errors, axes=2) + 2 * stiffness * away
        return stiffness * away @ away - np.vdot(logs, targets), np.append(slopes, errors.sum(0))

    bounds = [(0, None)] * count + [(None, None) if offsets else (0, 0)] * len(priors)
    found = minimize(loss, np.append(usual, 0 * priors), jac=True, bounds=bounds, tol=1e-12)
    return Pool(found.x[:count], 1, found.x[count:], float(found.fun))


def evidence(groups: Array) -> float:
    """How many independent samples these are worth: Kish's effective number of groups."""
    sizes = np.unique(groups, return_counts=True)[1]
    return min(float(sizes.sum() ** 2 / np.sum(sizes**2)), _MOST_EVIDENCE) if len(sizes) else 0.0


def fit_average(answers: Array, labels: Array, groups: Array, beliefs: Beliefs) -> Pool:
    """The likeliest average of held-out posteriors shaped (models, classes, samples).

    Samples of one region are nearly copies of each other, so the fit counts groups: with few, it
    stays near the prior. A model that would get hardly any weight gets none, which saves time.
    """
    kept = np.ones(len(answers), bool)
    while True:
        subset = Beliefs(beliefs.trust[kept], beliefs.cost[kept], beliefs.lean)
        pool = _Objective(answers[kept], labels, evidence(groups), subset).minimise()
        weights = np.zeros(len(answers))
        weights[kept] = pool.weights
        if not (slight := kept & (weights < _LEAST_WEIGHT)).any():
            return Pool(weights, pool.sharpness, pool.log_odds, pool.loss)
        if (beliefs.trust[slight] > 0).any():  # dropping one changes the prior, so do not refit
            weights[slight] = 0
            return Pool(weights / weights.sum(), pool.sharpness, pool.log_odds, pool.loss)
        kept &= ~slight


class _Objective:
    """n/2 log(Brier score) + priors, over the weights' logits, log sharpness and tilt.

    The Brier score is bounded, so one mislabelled region cannot rule the fit.
    """

    def __init__(self, answers: Array, labels: Array, worth: float, beliefs: Beliefs) -> None:
        self._answers = answers.reshape(len(answers), -1).astype(np.float64, copy=False)
        self._truth = np.eye(answers.shape[1])[:, labels]
        self._worth, self._beliefs = worth, beliefs
        # However much evidence there is, a costly model must cut the error by a few percent.
        self._cost = beliefs.cost * (1 + worth / 150)

    def minimise(self) -> Pool:
        from scipy.optimize import minimize  # slow to import, and classifying never needs it

        start = np.append(np.log(self._beliefs.trust + 0.1), [_LOG_SHARPNESS, 0])
        bounds = [(-12, 12)] * len(self._answers) + [(-2, 2.5), (-1, 1)]
        options = {"maxiter": 40, "ftol": 1e-6}
        found = minimize(self, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return Pool(*self._unpack(found.x), float(found.fun))

    def _unpack(self, point: Array) -> tuple[Array, float, Array]:
        weights = np.exp(point[:-2])
        return weights / weights.sum(), float(np.exp(point[-2])), point[-1] * self._beliefs.lean

    def __call__(self, point: Array) -> tuple[float, Array]:
        weights, sharpness, log_odds = self._unpack(point)
        trust, count = self._beliefs.trust, self._truth.shape[1]
        mean = (weights @ self._answers).reshape(self._truth.shape)
        shares = sharpen(mean, sharpness, log_odds)
        errors = shares - self._truth
        brier = np.vdot(errors, errors) / count + _GOOD_ENOUGH
        spreads = np.array([_LOG_SHARPNESS_SPREAD, _TILT_SPREAD])
        surprise = (point[-2:] - [_LOG_SHARPNESS, 0]) / spreads
        loss = self._worth / 2 * np.log(brier) + self._cost @ weights - trust @ np.log(weights)

        by_score = shares * (errors - np.einsum("kn,kn->n", errors, shares))
        by_score *= self._worth / brier / count
        mean += DOUBT
        by_weight = sharpness * (self._answers @ (by_score / mean).ravel())
        by_weight += self._cost - trust / weights
        by_sharpness = sharpness * np.vdot(by_score, np.log(mean))
        by_tilt = by_score.sum(axis=1) @ self._beliefs.lean
        gradient = np.append(
            weights * (by_weight - weights @ by_weight),
            [by_sharpness, by_tilt] + surprise / spreads,
        )
        return float(loss + surprise @ surprise / 2), gradient
