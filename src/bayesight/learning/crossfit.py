"""Learning by a named method, with every sample judged by a model that never saw its group."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from bayesight.errors import InputError
from bayesight.evaluate.folds import out_of_fold, splits
from bayesight.learning.methods import METHODS, Hyperparameters
from bayesight.learning.samples import LabelledRows
from bayesight.models import posteriors
from bayesight.models.likelihood import Likelihood
from bayesight.models.missing import has_many_gaps, imputed
from bayesight.models.mixed import MixedClasses
from bayesight.models.scores import brier_scores
from bayesight.types import Array


@dataclass(frozen=True, eq=False)
class Learned:
    method: str
    likelihood: Likelihood
    held_out: Array
    """Each row's log likelihoods from a model that never saw its group; NaN if there is none."""
    repairs: tuple[str, ...] = ()
    remark: str = ""
    settings: Hyperparameters = field(default_factory=Hyperparameters)


def cross_fit(
    data: LabelledRows, judge: Callable[[LabelledRows, Array], Array], *shape: int
) -> Array:
    """Gather `judge(training, held-out rows)` over the folds, as (samples, *shape).

    It is NaN for a sample that is never held out.
    """
    taught = data
    if not data.levels and has_many_gaps(np.isnan(data.rows)):  # each fold would need its own EM
        taught = replace(data, rows=imputed(data.rows), dealt=data.folds)

    def predict(training: Array, held_out: Array) -> Array:
        try:
            return judge(taught.take(training), data.rows[held_out])
        except InputError:  # what is left of the data is constant
            return np.array(np.nan)

    return out_of_fold(predict, data.folds, *shape)


def choose_settings(
    data: LabelledRows, method: str, priors: Array, components: int | None = None
) -> tuple[Hyperparameters, Array]:
    """The method's settings with the least Brier score, and held-out log likelihoods.

    Each fold is judged under the settings that the other folds prefer, so that the choice does
    not flatter it.
    """
    fit = METHODS[method].fit
    choices = [replace(each, components=components) for each in METHODS[method].choices]

    def judge(training: LabelledRows, rows: Array) -> Array:
        return np.stack([fit(training, each).classes.log_likelihood(rows) for each in choices], 1)

    scores = cross_fit(data, judge, len(choices), data.n_classes).swapaxes(0, 1)
    losses = np.nan_to_num(brier_scores(posteriors(scores, priors), data.labels))
    for others, own in splits(data.folds):
        scores[0, own] = scores[_least(losses[:, others]), own]
    return choices[_least(losses)], scores[0]


def _least(losses: Array) -> int:
    """Differences far below one sample's worth are ties, so rounding never decides."""
    totals = losses.sum(axis=1)
    return int(np.argmax(totals <= totals.min() + 1e-3))


def learn_named(
    data: LabelledRows, method: str, priors: Array, components: int | None = None
) -> Learned:
    """Categories count as evidence apart from the numbers, and from one another."""
    if not data.levels:
        settings, held_out = choose_settings(data, method, priors, components)
        fit = METHODS[method].fit(data, settings)
        return Learned(method, fit.classes, held_out, fit.repairs, fit.remark, settings)
    first = data.numbers.rows.shape[1]

    def categories(part: LabelledRows) -> MixedClasses:
        return MixedClasses.fit(part.rows[:, first:], part.labels, part.n_classes, part.levels)

    def judge(training: LabelledRows, rows: Array) -> Array:
        return categories(training).log_likelihood(rows[:, first:])

    likelihood, held_out = categories(data), cross_fit(data, judge, data.n_classes)
    if not first:
        return Learned(method, likelihood, held_out)
    own = learn_named(data.numbers, method, priors, components)
    likelihood = replace(likelihood, numbers=own.likelihood)
    return replace(own, likelihood=likelihood, held_out=own.held_out + held_out)
