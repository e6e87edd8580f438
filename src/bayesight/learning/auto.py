"""The default for rows: a blend of several likelihoods, weighted on held-out groups."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bayesight.evaluate.folds import NEVER_HELD_OUT, splits
from bayesight.learning.crossfit import Learned, learn_named
from bayesight.learning.methods import AUTO, METHODS, check_method
from bayesight.learning.pool import fit_product
from bayesight.learning.samples import LabelledRows
from bayesight.models import GaussianClasses, class_moments, fill_gaps, posteriors
from bayesight.models.blend import Blend, Term
from bayesight.models.covariance import (
    borrowed,
    degrees_of_freedom,
    pooled_covariance,
    shrink,
    shrink_correlations,
)
from bayesight.models.marginalised import Marginalised
from bayesight.models.missing import overall_moments
from bayesight.models.repeats import KnownOrNew
from bayesight.models.scales import Scales
from bayesight.models.scores import brier_scores
from bayesight.models.similarity import KernelDensity, KernelDiscriminant
from bayesight.run import tracked
from bayesight.types import Array

# The blend's kernels keep so many rows; while it is cross-validated, so many.
MOST_EXAMPLES, TRIAL_EXAMPLES = 15_000, 2_400
_MOST_HELD_OUT = 10_000
# With fewer rows in every class, the folds cannot weigh one model against another.
_LEAST_TO_BLEND = 5
# One number alone gets a plain density, so that its thresholds and errors can be stated.
_FOR_ONE_NUMBER = ("lda", "qda", "mixture", "histogram")
# In scaled units, where every column has a variance of 1.
_LEAST_VARIANCE = 1e-4
_SHRINKAGE = 0.25
# With few rows the weights stay near these, which lean on the members that vary least.
_USUAL_WEIGHTS = {
    "linear discriminant": 0.35,
    "regularised quadratic discriminant": 0.1,
    "naive Bayes": 0.1,
    "kernel discriminant": 0.3,
    "kernel density": 0.15,
}
_WEIGHT_PRIOR = 20.0


def title(method: str) -> str:
    return "a blend of Gaussian and kernel models" if method == AUTO else METHODS[method].title


def learn(
    data: LabelledRows,
    method: str,
    components: int | None = None,
    ungrouped: LabelledRows | None = None,
) -> Learned:
    """`components` is how many Gaussians each class of a "mixture" gets; by default BIC says.

    Given the same rows `ungrouped`, the blend is ready for more rows of the same groups too. The
    held-out answers are still those for new groups.
    """
    check_method(method, components)
    if method != AUTO:
        return learn_named(data, method, data.shares, components)
    if data.rows.shape[1] == 1 and not data.levels:
        return _best([learn_named(data, each, data.shares) for each in _FOR_ONE_NUMBER], data)
    freedom = len(data.labels) - data.n_classes
    if data.counts.max() < _LEAST_TO_BLEND and freedom >= 2 * data.rows.shape[1]:
        return learn_named(data, "lda", data.shares)
    blend, kernel, held_out = _learn_blend(data)
    if ungrouped is None:
        return Learned(AUTO, blend, held_out)
    known, groups = _learn_blend(ungrouped)[0], data.groups[data.sample(MOST_EXAMPLES)]
    return Learned(AUTO, KnownOrNew.of(known, blend, kernel, data.shares, groups), held_out)


def _best(candidates: list[Learned], data: LabelledRows) -> Learned:
    """The first, and so the simplest, within a standard error of the least Brier score."""
    shares = posteriors(np.array([each.held_out for each in candidates]), data.shares)
    losses = np.nan_to_num(brier_scores(shares, data.labels))
    excess = losses - losses[losses.sum(axis=1).argmin()]
    return candidates[np.argmax(excess.mean(axis=1) <= excess.std(axis=1) / len(data.rows) ** 0.5)]


def _learn_blend(data: LabelledRows) -> tuple[Blend, KernelDiscriminant, Array]:
    count, usual = data.n_classes, np.array([*_USUAL_WEIGHTS.values()])
    checked = np.random.default_rng(1).permutation(len(data.labels))[:_MOST_HELD_OUT]
    checked = checked[data.folds[checked] != NEVER_HELD_OUT]
    folds, truth = data.folds[checked], np.eye(count)[data.labels[checked]]
    opinions = np.empty((len(usual), len(checked), count))
    trial = data.take(np.sort(data.sample(2 * MOST_EXAMPLES)))
    for fold in tracked(np.unique(folds), "Cross-validating", len(np.unique(folds))):
        blend = _fit(trial.take(_with_every_class(trial, trial.folds != fold)), TRIAL_EXAMPLES)[0]
        opinions[:, folds == fold] = blend.opinions(data.rows[checked[folds == fold]])

    def weights(rows: Array | slice) -> Array:
        return fit_product(
            opinions[:, rows], truth[rows], data.shares, usual, _WEIGHT_PRIOR
        ).weights

    held_out = np.full((len(data.labels), count), np.nan)
    for others, own in splits(folds):  # weights too must not have seen the rows that they judge
        held_out[checked[own]] = np.tensordot(weights(others), opinions[:, own], axes=1)
    blend, kernel = _fit(data, MOST_EXAMPLES)
    pairs = zip(blend.terms, weights(slice(None)).tolist(), strict=True)
    return replace(blend, terms=tuple(replace(t, weight=w) for t, w in pairs)), kernel, held_out


def _with_every_class(data: LabelledRows, chosen: Array) -> Array:
    """Sampling may have left a rare class in one fold only."""
    return chosen | ~np.isin(data.labels, data.labels[chosen])


def _fit(data: LabelledRows, most: int) -> tuple[Blend, KernelDiscriminant]:
    scales, examples = Scales.fit(data.rows, data.levels), data.sample(most)
    rows, labels = scales.apply(data.rows), data.labels[examples]
    kept = rows[examples]
    if np.isnan(kept).any():  # filled without their labels, which would give those away
        overall = overall_moments(kept)
        kept = fill_gaps(kept, overall.mean, _invertible(overall.covariance, len(kept)))
    known = kept, labels, _separable(data.groups[examples], labels), data.n_classes
    gaussians, kernel = (
        _gaussians(rows, data.labels, data.n_classes),
        KernelDiscriminant.fit(*known),
    )
    kernels = [Marginalised(each, gaussians[0]) for each in (kernel, KernelDensity.fit(*known))]
    terms = map(Term, _USUAL_WEIGHTS, [*gaussians, *kernels], _USUAL_WEIGHTS.values())
    return Blend(scales, tuple(terms), kernel.weights), kernel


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
