"""Fitting the blend that is the default for rows. This module loads the compiler."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bayesight.evaluate.folds import out_of_fold, splits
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
from bayesight.models.priors import log_posteriors
from bayesight.models.relevance import relevance
from bayesight.models.sampling import in_proportion, per_class
from bayesight.models.scales import Scaled, Scales
from bayesight.models.trees import BoostedTrees
from bayesight.run import report
from bayesight.types import Array

# The rows learned from, and rows x classes. A rare class keeps a fifth of an equal share.
_MOST_ROWS, _MOST_SCORES = 100_000, 4_000_000
# Folds are held out until they have so many groups, and so many rows of the rarest class.
_ENOUGH_GROUPS, _ENOUGH_OF_A_CLASS = 3000, 50
# In scaled units, where every column has a variance of 1.
_LEAST_VARIANCE = 1e-4
# The pooled covariance starts from that of such columns, which counts as so many rows.
_IMAGINED_ROWS = 5
_SHRINKAGE = 0.25
# Classes x numbers²: beyond this a covariance for each class is slow, and seldom well known.
_MOST_QUADRATIC = 2**17
# With fewer rows than this, in all or for each feature, a deep network adds nothing.
_DEEP_ROWS, _DEEP_ROWS_A_FEATURE = 300, 4
_QUADRATIC, _DEEP = "regularised quadratic discriminant", "deep network"
# With few rows the weights stay near these.
_USUAL_WEIGHTS = {
    "linear discriminant": 0.1,
    _QUADRATIC: 0.1,
    "boosted trees": 0.25,
    "smooth network": 0.25,
    _DEEP: 0.15,
}
_WEIGHING_ROWS = 9000
_STIFFNESS = 20.0
_POWERS = np.arange(1, 31) / 20
# With more rows than this the networks' priors count for less.
_ORDINARY_ROWS = 3000
# With so many rows, what they say of each feature's relevance is half believed.
_FEW_ROWS = 30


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
    # The weights too must not have seen what they judge.
    for others, fold in splits(fitter.data.folds):
        scores[fold] = fitter.pool(opinions, others).product(opinions[:, fold])
    if strangers is not None:
        own = _regrouped(data, order, strangers)
        scores = pool.product(_Fitter(scales, own).opinions())
    log_shares = np.log(data.shares)
    sharpness = _sharpness(scores + np.log(own.shares), own)
    report("Fitting the blend")
    terms, fillers, emphasis = fitter.terms(fitter.data)
    pairs = zip(terms, (sharpness * pool.weights).tolist(), strict=True)
    blend = Blend(tuple(replace(t, weight=w) for t, w in pairs), (sharpness - 1) * log_shares)
    held_out = np.full((len(data.rows), data.n_classes), np.nan)
    # Rare classes were given more than their share, which would bias the stated accuracy.
    fair = per_class(own.labels, np.maximum(most * data.shares, 2 * _ENOUGH_OF_A_CLASS))
    held_out[order[fair]] = sharpness * scores[fair] + blend.offsets
    influence = emphasis**2 * fitter.data.rows.var(axis=0) + _LEAST_VARIANCE
    return Scaled(scales, Marginalised(blend, fillers), influence), held_out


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


def _enough_folds(data: LabelledRows) -> LabelledRows:
    """Each costs a fit, and more would change neither the weights nor the stated accuracy."""
    share = max(_ENOUGH_GROUPS / len(np.unique(data.groups)), _ENOUGH_OF_A_CLASS / min(data.counts))
    return data.first_folds(max(share * (data.folds.max() + 1), 2))


def _sharpness(joint: Array, data: LabelledRows) -> float:
    """The mean power of held-out posteriors, given their classes.

    The likeliest power would trust a few samples that happen to be right. A group's rows are
    partly copies, so they count as the root of their number.
    """
    some = np.flatnonzero(~np.isnan(joint[:, 0]))
    worth, equal = np.bincount(data.groups)[data.groups[some]] ** -0.5, np.ones(data.n_classes)
    joint, truth = joint[some], (np.arange(len(some)), data.labels[some])
    fits = np.array([log_posteriors(power * joint, equal)[truth] @ worth for power in _POWERS])
    return min(float(np.average(_POWERS, weights=np.exp(fits - fits.max()))), 1.0)


class _Fitter:
    """The terms learn from scaled, complete rows."""

    def __init__(self, scales: Scales, data: LabelledRows) -> None:
        self._scales, self._given = scales, data
        rows = self._scaled(np.ones(len(data.rows), bool))
        self.data = replace(_enough_folds(data), rows=rows, levels=())
        self._numbers = len(scales.knots)
        suits = {
            _QUADRATIC: 0 < data.n_classes * self._numbers**2 <= _MOST_QUADRATIC,
            _DEEP: len(rows) >= max(_DEEP_ROWS, _DEEP_ROWS_A_FEATURE * rows.shape[1]),
        }
        self._names = [name for name in _USUAL_WEIGHTS if suits.get(name, True)]

    def _scaled(self, known: Array) -> Array:
        """A row's level shares have seen only `known` labels, and none of its own fold."""
        scales, data = self._scales, self._given
        rows = scales.apply(data.rows)
        for others, fold in splits(data.folds) if scales.shares else ():
            apart = scales.with_shares(data.rows, data.labels, data.levels, others & known)
            rows[fold] = apart.apply(data.rows[fold])
        return np.ascontiguousarray(_filled(rows) if np.isnan(rows).any() else rows)

    def terms(self, data: LabelledRows) -> tuple[list[Term], LinearClasses, Array]:
        """With their usual weights; the linear one itself; and the features' relevance."""
        known = data.rows, data.labels, data.n_classes
        doubt = _FEW_ROWS / (_FEW_ROWS + len(data.rows))
        emphasis = relevance(data.rows, data.labels) ** (1 - doubt)
        trees, smooth, deep = _efforts(len(data.rows), data.rows.shape[1], doubt)
        linear = _linear(data)
        found: list[Likelihood] = [
            linear,
            *([_quadratic(data, linear, self._numbers)] if _QUADRATIC in self._names else []),
            BoostedTrees.fit(*known, trees),
            PerceptronClasses.fit(*known, smooth, emphasis),
            *([PerceptronClasses.fit(*known, deep, emphasis**0.5)] if _DEEP in self._names else []),
        ]
        pairs = zip(self._names, found, strict=True)
        return [Term(name, each, _USUAL_WEIGHTS[name]) for name, each in pairs], linear, emphasis

    def opinions(self) -> Array:
        """Of held-out rows, shaped (terms, samples, classes)."""

        def judge(others: Array, fold: Array) -> Array:
            rows = self._scaled(others) if self._scales.shares else self.data.rows
            terms = self.terms(replace(self.data, rows=rows).take(others))[0]
            return np.stack([term.opinion(rows[fold]) for term in terms], axis=1)

        shape = len(self._names), self.data.n_classes
        return out_of_fold(judge, self.data.folds, *shape).swapaxes(0, 1)

    def pool(self, opinions: Array, among: Array | bool = True) -> Pool:
        data, usual = self.data, np.array([_USUAL_WEIGHTS[name] for name in self._names])
        some = np.flatnonzero(among & ~np.isnan(opinions[0, :, 0]))[:_WEIGHING_ROWS]
        truth = np.eye(data.n_classes)[data.labels[some]]
        return fit_product(opinions[:, some], truth, data.shares, usual, _STIFFNESS)


def _efforts(count: int, size: int, doubt: float) -> tuple[int, Schedule, Schedule]:
    """How many trees; a network that its prior holds smooth; and one free to follow detail."""
    prior = min(_ORDINARY_ROWS / count, 1)
    batch = _within(count, 1, 128 if prior > 0.2 else 256)
    effort = count * min(count / size / 2, 1)  # with many features a row is soon learned by heart
    steps = _within(0.5 * effort, 100, _within(count / 8, 1200, 5000))
    precision, noise = 3e-3 * prior + 0.01 * doubt, 0.1 + 0.6 * doubt
    return (
        _within(effort / 2, 40, 250),
        Schedule((64, 64), _within(effort, 60, 500), batch, 0.015, precision, noise),
        Schedule((80, 80, 80), steps, batch, 0.015, 1e-3 * prior, 0.05),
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
    freedom, unit = degrees_of_freedom(data.moments), np.eye(data.rows.shape[1])
    pooled = shrink(pooled_covariance(data.moments), unit, 1 / (1 + freedom / _IMAGINED_ROWS))
    return LinearClasses(np.array([own.mean for own in data.moments]), _invertible(pooled, freedom))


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
