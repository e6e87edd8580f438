"""Each method's way from examples to a model of the classes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.evaluate.folds import out_of_fold
from bayesight.learning.rules import default_priors, try_rule
from bayesight.models import RULES, GaussianClasses, fit_rule, posteriors
from bayesight.models.histogram import HistogramClasses
from bayesight.models.mixture.classes import fit_class_mixtures
from bayesight.models.priors import Priors
from bayesight.pixels.sampling.examples import LabelledPixels
from bayesight.types import Array

_LEAST_SHRINKAGE = 0.05


@dataclass(frozen=True, eq=False)
class Learned:
    classes: GaussianClasses
    priors: Array
    explanation: str
    repairs: tuple[str, ...]
    held_out: Array
    """The sample's posteriors, each from a model that never saw its group; else NaN."""
    histograms: HistogramClasses | None = None


def learn_rule(rule: str, examples: LabelledPixels, priors: Priors) -> Learned:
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


def learn_spectra(examples: LabelledPixels, priors: Priors) -> Learned:
    """The plain classes behind `auto`: they give typicality, fill gaps and know the scene."""
    fit = fit_rule(examples.moments, "rda", _LEAST_SHRINKAGE, examples.naming)
    unchecked = np.full((len(examples.places), len(examples.legend)), np.nan)
    return Learned(fit.classes, examples.resolve_priors(priors), "", fit.repairs, unchecked)


def learn_histograms(examples: LabelledPixels, priors: Priors) -> Learned:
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


def learn_mixtures(
    examples: LabelledPixels, priors: Priors, components: int | None = None
) -> Learned:
    rows, labels = examples.sample.rows, examples.sample.labels
    shares = examples.resolve_priors(priors)

    def predict(training: Array, held_out: Array) -> Array:
        try:
            fit = fit_class_mixtures(rows[training], labels[training], len(shares), components)
        except InputError:  # what is left of the data is constant
            return np.full(len(shares), np.nan)
        return posteriors(fit.classes.log_likelihood(rows[held_out]), shares)

    fit = fit_class_mixtures(rows, labels, len(shares), components, naming=examples.naming)
    sizes = zip(examples.legend.names, np.bincount(fit.classes.owners), strict=True)
    explanation = (
        f"A Gaussian mixture for each class on {_bands(fit.classes.used)}. Components"
        f"{'' if components else ', by BIC'}: {listing(f'{name} ({n})' for name, n in sizes)}."
    )
    held_out = out_of_fold(predict, examples.folds, len(shares))
    return Learned(fit.classes, shares, explanation, fit.repairs, held_out)


def _bands(used: Array) -> str:
    return f"{used.sum()} band{'s' * int(used.sum() != 1)}"


Learner = Callable[[LabelledPixels, Priors], Learned]
LEARNERS: dict[str, Learner] = {
    "auto": learn_spectra,
    **{rule: partial(learn_rule, rule) for rule in RULES},
    "mixture": learn_mixtures,
    "histogram": learn_histograms,
}


def learner(method: str, components: int | None = None) -> Learner:
    if method not in LEARNERS:
        raise InputError(f"Unknown method {method!r}. Choose from {listing(LEARNERS)}.")
    if components is None:
        return LEARNERS[method]
    if method != "mixture":
        raise InputError("A number of components is only for --method mixture.")
    return partial(learn_mixtures, components=components)
