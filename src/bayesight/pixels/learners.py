"""Each method's way from examples to a model of the classes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bayesight.errors import InputError, listing
from bayesight.evaluate.folds import out_of_fold
from bayesight.models import RULES, GaussianClasses, fit_rule, posteriors
from bayesight.models.histogram import HistogramClasses
from bayesight.models.priors import Priors
from bayesight.pixels.examples import Examples
from bayesight.selection.rules import default_priors, try_rule
from bayesight.types import Array


@dataclass(frozen=True, eq=False)
class Learned:
    classes: GaussianClasses
    priors: Array
    explanation: str
    repairs: tuple[str, ...]
    held_out: Array
    """The sample's posteriors, each from a model that never saw its group; else NaN."""
    histograms: HistogramClasses | None = None


def learn_rule(rule: str, examples: Examples, priors: Priors) -> Learned:
    sample = examples.sample
    shares = examples.resolve_priors(priors, default_priors(rule, examples.counts))
    trial = try_rule(sample.rows, sample.labels, examples.folds, rule, shares)
    fit = fit_rule(examples.moments, rule, trial.shrinkage, examples.naming)
    explanation = f"{RULES[rule][0].upper()}{RULES[rule][1:]} on {_bands(fit.classes.used)}"
    if rule == "rda":
        explanation += (
            f", with each class's covariance moved at least {trial.shrinkage:.0%} of the way to "
            "the pooled one"
        )
    return Learned(fit.classes, shares, f"{explanation}.", fit.repairs, trial.posteriors)


def learn_histograms(examples: Examples, priors: Priors) -> Learned:
    rows, labels, shares = (
        examples.sample.rows,
        examples.sample.labels,
        examples.resolve_priors(priors),
    )

    def predict(training: Array, held_out: Array) -> Array:
        model = HistogramClasses.fit(rows[training], labels[training], len(shares))
        return posteriors(model.log_likelihood(rows[held_out]), shares)

    gaussians = fit_rule(examples.moments, "rda", naming=examples.naming).classes
    histograms = HistogramClasses.fit(rows, labels, len(shares))
    explanation = f"Smoothed histograms of {_bands(histograms.used)}."
    held_out = out_of_fold(predict, examples.folds, len(shares))
    return Learned(gaussians, shares, explanation, (), held_out, histograms)


def _bands(used: Array) -> str:
    return f"{used.sum()} band{'s' * int(used.sum() != 1)}"


Learner = Callable[[Examples, Priors], Learned]
LEARNERS: dict[str, Learner] = {
    "auto": partial(learn_rule, "rda"),
    **{rule: partial(learn_rule, rule) for rule in RULES},
    "histogram": learn_histograms,
}


def learner(method: str) -> Learner:
    if method not in LEARNERS:
        raise InputError(f"Unknown method {method!r}. Choose from {listing(LEARNERS)}.")
    return LEARNERS[method]
