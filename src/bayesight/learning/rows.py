"""Every method's way from labelled rows to class likelihoods, checked on held-out groups."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.evaluate.folds import NEVER_HELD_OUT, out_of_fold, splits
from bayesight.learning.rules import try_rule
from bayesight.models import RULES, GaussianClasses, class_moments, fit_rule, posteriors
from bayesight.models.histogram import HistogramClasses
from bayesight.models.mixed import MixedClasses, category_shares
from bayesight.models.rules import Naming
from bayesight.run import tracked
from bayesight.types import Array

if TYPE_CHECKING:
    from bayesight.models.blend import Blend
    from bayesight.models.repeats import KnownOrNew

METHODS = {
    "auto": "a blend of Gaussian and kernel models",
    **RULES,
    "mixture": "a Gaussian mixture for each class",
    "histogram": "smoothed histograms",
}
# The blend's kernels keep so many rows; while it is cross-validated, so many.
MOST_EXAMPLES, TRIAL_EXAMPLES = 15_000, 2_400
_MOST_HELD_OUT = 10_000
# Among few rows the 99% quantile is the wildest one, which must not make every distance look usual.
_MOST_TIMES_TYPICAL = 25
_LEAST_OF_A_CLASS = 50
# With fewer rows in every class, the folds cannot weigh one model against another.
_LEAST_TO_BLEND = 5
# One number alone gets a plain density, so that its thresholds and errors can be stated.
_FOR_ONE_NUMBER = ("lda", "qda", "mixture", "histogram")


@dataclass(frozen=True, eq=False)
class LabelledRows:
    rows: Array
    """Numbers, then categories as the indices of their levels. NaN is a gap."""
    labels: Array
    groups: Array
    """Rows that share a number are held out together."""
    folds: Array
    naming: Naming
    levels: tuple[int, ...] = ()
    """How many levels each category has."""

    @property
    def counts(self) -> Array:
        return np.bincount(self.labels, minlength=len(self.naming.classes))

    @property
    def shares(self) -> Array:
        return self.counts / len(self.labels)

    @property
    def numbers(self) -> Array:
        return self.rows[:, : self.rows.shape[1] - len(self.levels)]

    @property
    def number_naming(self) -> Naming:
        return replace(self.naming, features=self.naming.features[: self.numbers.shape[1]])

    def take(self, which: Array) -> LabelledRows:
        parts = self.rows, self.labels, self.groups, self.folds
        rows, labels, groups, folds = (part[which] for part in parts)
        return LabelledRows(rows, labels, groups, folds, self.naming, self.levels)

    def sample(self, most: int) -> Array:
        """Shuffled indices of about `most` rows, in which no class is left with only a few."""
        order = np.random.default_rng(0).permutation(len(self.labels))
        kept = np.arange(len(order)) < most
        for k in range(len(self.counts)):
            kept[np.flatnonzero(self.labels[order] == k)[:_LEAST_OF_A_CLASS]] = True
        return order[kept]


@dataclass(frozen=True, eq=False)
class Learned:
    method: str
    classes: MixedClasses | Blend | KnownOrNew
    held_out: Array
    """Each row's log likelihoods from a model that never saw its group; NaN if there is none."""
    repairs: tuple[str, ...] = ()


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
    if method not in METHODS:
        raise InputError(f"Unknown method {method!r}. Choose from {listing(METHODS)}.")
    if components and method != "mixture":
        raise InputError("--components applies only to --method mixture.")
    if method != "auto":
        return _learn_named(data, method, components)
    if data.rows.shape[1] == 1 and not data.levels:
        return _best([_learn_named(data, each) for each in _FOR_ONE_NUMBER], data)
    freedom = len(data.labels) - len(data.counts)
    if data.counts.max() < _LEAST_TO_BLEND and freedom >= 2 * data.rows.shape[1]:
        return _learn_named(data, "lda")
    blend, held_out = _learn_blend(data)
    if ungrouped is None:
        return Learned("auto", blend, held_out)
    from bayesight.models.repeats import KnownOrNew  # loads the compiler

    known, groups = _learn_blend(ungrouped)[0], data.groups[data.sample(MOST_EXAMPLES)]
    return Learned("auto", KnownOrNew.of(known, blend, data.shares, groups), held_out)


def _best(candidates: list[Learned], data: LabelledRows) -> Learned:
    """The first, and so the simplest, within a standard error of the least Brier score."""
    truth, shares = np.eye(len(data.counts))[data.labels], data.shares
    errors = np.array([posteriors(each.held_out, shares) - truth for each in candidates])
    losses = np.nan_to_num(np.sum(errors**2, axis=2))
    excess = losses - losses[losses.sum(axis=1).argmin()]
    return candidates[np.argmax(excess.mean(axis=1) <= excess.std(axis=1) / len(truth) ** 0.5)]


def _learn_named(data: LabelledRows, method: str, components: int | None = None) -> Learned:
    shrinkage = 0.0
    if method == "rda" and data.numbers.size:
        shrinkage = try_rule(data.numbers, data.labels, data.folds, method, data.shares).shrinkage
    classes, repairs = _fit_named(data, method, shrinkage, components)

    def predict(training: Array, held_out: Array) -> Array:
        try:
            model = _fit_named(data.take(training), method, shrinkage, components)[0]
        except InputError:  # what is left of the data is constant
            return np.array(np.nan)
        return model.log_likelihood(data.rows[held_out])

    return Learned(method, classes, out_of_fold(predict, data.folds, len(data.counts)), repairs)


def _fit_named(
    data: LabelledRows, method: str, shrinkage: float, components: int | None
) -> tuple[MixedClasses, tuple[str, ...]]:
    numbers, labels, count = data.numbers, data.labels, len(data.counts)
    columns = zip(data.rows.T[numbers.shape[1] :], data.levels, strict=True)
    categories = [category_shares(codes, labels, count, levels) for codes, levels in columns]
    if not numbers.size:
        return MixedClasses(None, categories), ()
    if method == "histogram":
        return MixedClasses(HistogramClasses.fit(numbers, labels, count), categories), ()
    if method == "mixture":
        from bayesight.models.mixture.classes import fit_class_mixtures  # loads the compiler

        fit = fit_class_mixtures(numbers, labels, count, components, naming=data.number_naming)
    else:
        fit = fit_rule(class_moments(numbers, labels, count), method, shrinkage, data.number_naming)
    return MixedClasses(fit.classes, categories), fit.repairs


def _learn_blend(data: LabelledRows) -> tuple[Blend, Array]:
    from bayesight.models.blend import MEMBERS, Blend, fit_weights  # loads the compiler

    count, shares = len(data.counts), data.shares

    def fit(part: LabelledRows, examples: int) -> Blend:
        return Blend.fit(part.rows, part.labels, part.groups, part.levels, part.sample(examples))

    checked = np.random.default_rng(1).permutation(len(data.labels))[:_MOST_HELD_OUT]
    checked = checked[data.folds[checked] != NEVER_HELD_OUT]
    folds, labels = data.folds[checked], data.labels[checked]
    opinions = np.empty((len(MEMBERS), len(checked), count))
    trial = data.take(np.sort(data.sample(2 * MOST_EXAMPLES)))
    for fold in tracked(np.unique(folds), "Cross-validating", len(np.unique(folds))):
        part = trial.take(_with_every_class(trial, trial.folds != fold))
        opinions[:, folds == fold] = fit(part, TRIAL_EXAMPLES).opinions(
            data.rows[checked[folds == fold]]
        )
    held_out = np.full((len(data.labels), count), np.nan)
    for others, own in splits(folds):  # weights too must not have seen the rows that they judge
        weights = fit_weights(opinions[:, others], labels[others], shares)
        held_out[checked[own]] = np.tensordot(weights, opinions[:, own], axes=1)
    blend = replace(fit(data, MOST_EXAMPLES), weights=fit_weights(opinions, labels, shares))
    return blend, held_out


def _with_every_class(data: LabelledRows, chosen: Array) -> Array:
    """Sampling may have left a rare class in one fold only."""
    return chosen | ~np.isin(data.labels, data.labels[chosen])


def outline(data: LabelledRows, method: str) -> tuple[GaussianClasses, float]:
    """One Gaussian for each class, and the squared distance that held-out members stay within."""
    rule = method if method in RULES else "rda"

    def fit(part: LabelledRows) -> GaussianClasses:
        moments = class_moments(part.numbers, part.labels, len(part.counts))
        return fit_rule(moments, rule, naming=part.number_naming).classes

    def distances(training: Array, held_out: Array) -> Array:
        try:
            classes = fit(trial.take(training))
        except InputError:
            return np.array(np.nan)
        return classes.squared_distances(trial.numbers[held_out]).min(axis=1, keepdims=True)

    classes, trial = fit(data), data.take(data.sample(_MOST_HELD_OUT))
    nearest = out_of_fold(distances, trial.folds, 1)
    if np.isnan(nearest).all():
        return classes, float(np.finfo(np.float32).max)
    typical = max(float(np.nanmedian(nearest)), int(classes.used.sum()))
    return classes, min(float(np.nanquantile(nearest, 0.99)), _MOST_TIMES_TYPICAL * typical)
