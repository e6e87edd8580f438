"""Fitting the blend that is the default for rows. This module loads the compiler."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bayesight.evaluate.folds import splits
from bayesight.learning.crossfit import cross_fit
from bayesight.learning.pool import Pool, fit_product
from bayesight.learning.samples import LabelledRows
from bayesight.models import GaussianClasses
from bayesight.models.blend import Blend, Term
from bayesight.models.covariance import (
    borrowed,
    degrees_of_freedom,
    pooled_covariance,
    shrink,
    shrink_correlations,
)
from bayesight.models.likelihood import Likelihood
from bayesight.models.linear import LinearClasses
from bayesight.models.marginalised import Marginalised
from bayesight.models.missing import expectation, overall_moments
from bayesight.models.perceptron import PerceptronClasses, Schedule
from bayesight.models.relevance import relevance
from bayesight.models.sampling import in_proportion
from bayesight.models.scales import Scaled, Scales
from bayesight.models.trees import BoostedTrees
from bayesight.run import report
from bayesight.types import Array

# The rows learned from, and rows x classes. A rare class keeps a fifth of an equal share.
_MOST_ROWS, _MOST_SCORES = 100_000, 4_000_000
# In scaled units, where every column has a variance of 1.
_LEAST_VARIANCE = 1e-4
_SHRINKAGE = 0.25
# Classes x numbers²: beyond this a covariance for each class is slow, and seldom well known.
_MOST_QUADRATIC = 2**17
_QUADRATIC = "regularised quadratic discriminant"
# With few rows the weights stay near these.
_USUAL_WEIGHTS = {
    "linear discriminant": 0.15,
    _QUADRATIC: 0.1,
    "boosted trees": 0.2,
    "smooth network": 0.3,
    "deep network": 0.15,
}
_WEIGHING_ROWS = 9000
_STIFFNESS, _SHARP_STIFFNESS = 20.0, 2.0
# With more rows than this the networks' priors count for less.
_ORDINARY_ROWS = 3000


def learn_blend(data: LabelledRows, strangers: Array | None = None) -> tuple[Scaled, Array]:
    """The likelihood, and the rows' held-out log likelihoods. Their order makes no difference.

    `strangers` are groups that the rows may fall into. The held-out answers are then for new such
    groups, and the confidence is lowered to suit them; no answer changes.
    """
    order, most = _by_content(data), min(_MOST_ROWS, _MOST_SCORES // data.n_classes)
    order = order[in_proportion(data.labels[order], most, most // 5 // data.n_classes)]
    own = _regrouped(data, order, data.groups)
    scales = Scales.fit(own.rows, own.labels, own.levels)
    fitter = _Fitter(scales, own)
    opinions = fitter.opinions()
    pool, scores = fitter.pool(opinions), np.full(opinions.shape[1:], np.nan)
    for others, fold in splits(own.folds):  # the weights too must not have seen what they judge
        scores[fold] = fitter.pool(opinions, others).product(opinions[:, fold])
    log_shares, sharpness = np.log(data.shares), 1.0
    if strangers is not None:
        apart = _regrouped(data, order, strangers)
        opinions = _Fitter(scales, apart).opinions()
        joint = pool.product(opinions) + log_shares
        sharpness = _sharpness(joint, apart)
        scores = sharpness * joint - log_shares
    report("Fitting the blend")
    terms, fillers, emphasis = fitter.terms(fitter.data)
    pairs = zip(terms, (sharpness * pool.weights).tolist(), strict=True)
    blend = Blend(tuple(replace(t, weight=w) for t, w in pairs), (sharpness - 1) * log_shares)
    held_out = np.full((len(data.rows), data.n_classes), np.nan)
    held_out[order] = scores
    return Scaled(scales, Marginalised(blend, fillers), emphasis), held_out


def _by_content(data: LabelledRows) -> Array:
    """An order that follows from the rows themselves, whatever their units."""
    lows, highs = np.fmin.reduce(data.rows), np.fmax.reduce(data.rows)
    shares = np.nan_to_num((data.rows - lows) / np.where(highs > lows, highs - lows, 1), nan=-1)
    keys = shares @ np.random.default_rng(0).random(len(lows))
    return np.lexsort((keys, data.labels))


def _regrouped(data: LabelledRows, order: Array, groups: Array) -> LabelledRows:
    """The rows in this order, with each group numbered after its first row."""
    _, first, group = np.unique(groups[order], return_index=True, return_inverse=True)
    return LabelledRows(
        data.rows[order], data.labels[order], first[group], data.naming, data.levels
    )


def _sharpness(joint: Array, data: LabelledRows) -> float:
    """The power of held-out posteriors that suits them best. Each group counts as one sample."""
    checked, equal = ~np.isnan(joint[:, 0]), np.ones(data.n_classes)
    targets = np.diag(equal)[data.labels] / np.bincount(data.groups)[data.groups, None]
    pool = fit_product(joint[None, checked], targets[checked], equal, np.ones(1), _SHARP_STIFFNESS)
    return float(np.clip(pool.weights[0], 0.01, 1))


class _Fitter:
    """The terms learn from scaled, complete rows."""

    def __init__(self, scales: Scales, data: LabelledRows) -> None:
        rows = scales.apply(data.rows)
        # Level shares that had seen a row's own label would seem to know every class.
        for others, fold in splits(data.folds) if scales.shares else ():
            apart = scales.with_shares(data.rows[others], data.labels[others], data.levels)
            rows[fold] = apart.apply(data.rows[fold])
        rows = _filled(rows) if np.isnan(rows).any() else rows
        self.data = replace(data, rows=rows, levels=(), dealt=data.folds)
        self._numbers = len(scales.knots)
        affordable = 0 < data.n_classes * self._numbers**2 <= _MOST_QUADRATIC
        self._names = [name for name in _USUAL_WEIGHTS if affordable or name != _QUADRATIC]

    def terms(self, data: LabelledRows) -> tuple[list[Term], LinearClasses, Array]:
        """With their usual weights; the linear one itself; and the features' relevance."""
        known = data.rows, data.labels, data.n_classes
        emphasis = relevance(data.rows, data.labels)
        trees, smooth, deep = _efforts(*data.rows.shape)
        linear = _linear(data)
        found: list[Likelihood] = [
            linear,
            *([_quadratic(data, linear, self._numbers)] if _QUADRATIC in self._names else []),
            BoostedTrees.fit(*known, trees),
            PerceptronClasses.fit(*known, smooth, emphasis),
            PerceptronClasses.fit(*known, deep, np.sqrt(emphasis)),
        ]
        pairs = zip(self._names, found, strict=True)
        return [Term(name, each, _USUAL_WEIGHTS[name]) for name, each in pairs], linear, emphasis

    def opinions(self) -> Array:
        """Of held-out rows, shaped (terms, samples, classes)."""

        def judge(training: LabelledRows, rows: Array) -> Array:
            return np.stack([term.opinion(rows) for term in self.terms(training)[0]], axis=1)

        return cross_fit(self.data, judge, len(self._names), self.data.n_classes).swapaxes(0, 1)

    def pool(self, opinions: Array, among: Array | bool = True) -> Pool:
        data, usual = self.data, np.array([_USUAL_WEIGHTS[name] for name in self._names])
        some = np.flatnonzero(among & ~np.isnan(opinions[0, :, 0]))[:_WEIGHING_ROWS]
        truth = np.eye(data.n_classes)[data.labels[some]]
        return fit_product(opinions[:, some], truth, data.shares, usual, _STIFFNESS)


def _efforts(count: int, size: int) -> tuple[int, Schedule, Schedule]:
    """How many trees; a network that its prior holds smooth; and one free to follow detail."""
    prior = min(_ORDINARY_ROWS / count, 1)
    batch = _within(count, 1, 128 if prior > 0.2 else 256)
    effort = count * min(count / size / 2, 1)  # with many features a row is soon learned by heart
    steps = _within(0.6 * effort, 100, _within(count / 8, 1500, 5000))
    return (
        _within(effort / 2, 40, 250),
        Schedule((64, 64), _within(effort, 100, 500), batch, 0.015, 3e-3 * prior, 0.1),
        Schedule((96, 96, 96), steps, batch, 0.01, 1e-3 * prior, 0.05),
    )


def _within(value: float, least: float, most: float) -> int:
    return int(min(max(value, least), most))


def _filled(rows: Array) -> Array:
    """Each gap as the rest of its row suggests. Its label would give the class away."""
    overall = overall_moments(rows)
    covariance = _invertible(overall.covariance, len(rows))
    return overall.mean + expectation(rows, overall.mean, covariance, np.zeros(len(rows)))[0]


def _invertible(covariance: Array, freedom: float) -> Array:
    return shrink_correlations(covariance + _LEAST_VARIANCE * np.eye(len(covariance)), freedom)


def _linear(data: LabelledRows) -> LinearClasses:
    """Unlike the named rule it keeps redundant features, which stand in for missing ones."""
    pooled = _invertible(pooled_covariance(data.moments), degrees_of_freedom(data.moments))
    return LinearClasses(np.array([own.mean for own in data.moments]), pooled)


def _quadratic(data: LabelledRows, linear: LinearClasses, size: int) -> GaussianClasses:
    """Of the first `size` features."""
    block = np.s_[:size, :size]
    covariances = [
        shrink(
            own.covariance[block],
            linear.covariance[block],
            max(_SHRINKAGE, borrowed(own.count, size)),
        )
        for own in data.moments
    ]
    return GaussianClasses.single(linear.means[:, :size].copy(), np.array(covariances))
