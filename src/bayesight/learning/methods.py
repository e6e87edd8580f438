"""The named methods. A line in `METHODS` offers a likelihood to every job."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.learning.samples import LabelledRows
from bayesight.models import RULES, fit_rule
from bayesight.models.histogram import HistogramClasses
from bayesight.models.likelihood import Likelihood
from bayesight.models.rules import Fit
from bayesight.run import option
from bayesight.types import Array

AUTO = "auto"
"""Not a method of its own: each job pools the likelihoods that suit its samples."""

Refit = Callable[[Array], Likelihood]
"""Fits to the samples in a mask, which must include some of every class."""


@dataclass(frozen=True)
class Hyperparameters:
    shrinkage: float = 0.0
    """How far each covariance moves to a broader one."""
    components: int | None = None
    """Of each class in a mixture; by default BIC says."""


@dataclass(frozen=True)
class Method:
    title: str
    fit: Callable[[LabelledRows, Hyperparameters], Fit[Likelihood]]
    """From rows of numbers, which may have gaps."""
    choices: tuple[Hyperparameters, ...] = (Hyperparameters(),)
    """For held-out groups to choose among. The first wins ties."""
    quick_refit: Callable[[LabelledRows, Hyperparameters], Refit] | None = None

    @classmethod
    def of(cls, title: str, fit: Callable[[Array, Array, int], Likelihood]) -> Method:
        """For a likelihood with no settings, given its `fit(rows, labels, n_classes)`."""
        return cls(title, lambda data, _: Fit(fit(data.rows, data.labels, data.n_classes), ()))

    def refit(self, data: LabelledRows, settings: Hyperparameters) -> Refit:
        """For fitting to many parts of the same samples."""
        if self.quick_refit:
            return self.quick_refit(data, settings)
        return lambda chosen: self.fit(data.take(chosen), settings).classes


def _rule(rule: str, data: LabelledRows, settings: Hyperparameters) -> Fit[Likelihood]:
    return fit_rule(data.moments, rule, settings.shrinkage, data.naming)


def _regularised(data: LabelledRows, settings: Hyperparameters) -> Fit[Likelihood]:
    remark = (
        f"Each class's covariance is moved at least {settings.shrinkage:.0%} of the way to the "
        "pooled one."
    )
    return replace(_rule("rda", data, settings), remark=remark)


def _mixtures(data: LabelledRows, settings: Hyperparameters) -> Fit[Likelihood]:
    from bayesight.models.mixture.classes import fit_class_mixtures  # loads the compiler

    count = settings.components
    fit = fit_class_mixtures(data.rows, data.labels, data.n_classes, count, naming=data.naming)
    sizes = zip(data.naming.classes, np.bincount(fit.classes.owners), strict=True)
    each = listing(f"{name} ({size})" for name, size in sizes)
    return replace(fit, remark=f"Components{'' if count else ', by BIC'}: {each}.")


def _modes(data: LabelledRows, settings: Hyperparameters) -> Refit:
    from bayesight.models.mixture.classes import Modes

    return Modes(data.rows, data.labels, settings.components, settings.shrinkage).fit


METHODS = {
    **{rule: Method(title, partial(_rule, rule)) for rule, title in RULES.items()},
    "rda": Method(
        RULES["rda"], _regularised, tuple(map(Hyperparameters, (0.5, 0.25, 0.75, 0.05, 0.95)))
    ),
    "mixture": Method("a Gaussian mixture for each class", _mixtures, quick_refit=_modes),
    "histogram": Method.of("smoothed histograms", HistogramClasses.fit),
}


def check_method(method: str, components: int | None = None) -> None:
    if method != AUTO and method not in METHODS:
        raise InputError(f"Unknown method {method!r}. Choose from {listing([AUTO, *METHODS])}.")
    if components is not None and method != "mixture":
        raise InputError(f"A number of components is only for {option('method', 'mixture')}.")


def default_priors(method: str, counts: Array) -> Array:
    """The textbook priors: the training shares, which minimum distance ignores."""
    weights = np.ones(len(counts)) if method == "mindist" else counts
    return weights / weights.sum()
