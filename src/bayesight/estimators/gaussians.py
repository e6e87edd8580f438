"""Estimators of Gaussian classes."""

from __future__ import annotations

from typing import Any

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.estimators.base import Estimator, seed_of
from bayesight.learning.crossfit import choose_settings
from bayesight.learning.methods import METHODS, Hyperparameters, default_priors
from bayesight.learning.samples import LabelledRows
from bayesight.models import RULES, GaussianClasses
from bayesight.models.likelihood import Likelihood
from bayesight.models.priors import Priors
from bayesight.models.rules import Fit
from bayesight.models.sampling import in_proportion
from bayesight.types import Array

_MOST_ROWS_TO_VALIDATE, _LEAST_OF_A_CLASS = 20_000, 50


class _GaussianEstimator(Estimator):
    """These also have `gaussians_`, and each class's `means_` and `covariances_`."""

    @property
    def gaussians_(self) -> GaussianClasses:
        assert isinstance(self.likelihood_, GaussianClasses)
        return self.likelihood_

    @property
    def means_(self) -> Array:
        return np.array([self.gaussians_.class_gaussian(k)[0] for k in range(len(self.classes_))])

    @property
    def covariances_(self) -> Array:
        return np.array([self.gaussians_.class_gaussian(k)[1] for k in range(len(self.classes_))])

    def typicality(self, X: Any) -> Array:
        """From 0 to 1: the chance that a member of the best-fitting class lies this far out."""
        rows = self._rows(X)
        return self.gaussians_.typicality(rows)


class GaussianClassifier(_GaussianEstimator):
    """One Gaussian for each class, with unbiased covariances.

    Parameters
    ----------
    method
        "mindist", "naive", "lda", "qda" or "rda".
    shrinkage
        For "rda", how far each class covariance moves to the pooled one. By default it is
        cross-validated, into `shrinkage_`.
    """

    def __init__(
        self, method: str = "rda", priors: Priors = "auto", shrinkage: float | None = None
    ) -> None:
        self.method, self.priors, self.shrinkage = method, priors, shrinkage

    def _usual_priors(self) -> Array:
        return default_priors(self.method, self.counts_)

    def _solve(self, data: LabelledRows) -> Fit[Likelihood]:
        priors, self.shrinkage_ = self.priors_, self.shrinkage or 0.0
        if isinstance(self.shrinkage, str) or not 0 <= self.shrinkage_ <= 1:
            raise InputError(f"shrinkage must be None or from 0 to 1, not {self.shrinkage!r}.")
        if self.method not in RULES:
            raise InputError(f"Unknown method {self.method!r}. Choose from {listing(RULES)}.")
        if self.method == "rda" and self.shrinkage is None:
            some = np.sort(in_proportion(data.labels, _MOST_ROWS_TO_VALIDATE, _LEAST_OF_A_CLASS))
            trial = LabelledRows.of(data.rows[some], data.labels[some], data.groups[some])
            self.shrinkage_ = choose_settings(trial, "rda", priors)[0].shrinkage
        if self.method != "rda" and self.shrinkage:
            raise InputError(f'shrinkage is only for method="rda", not {self.method!r}.')
        return METHODS[self.method].fit(data, Hyperparameters(self.shrinkage_))


class MixtureClassifier(_GaussianEstimator):
    """A Gaussian mixture for each class.

    Parameters
    ----------
    n_components, max_components
        So many for each class, or by BIC up to the most. Small classes get fewer, as
        `n_components_` shows.
    covariance
        "full", "tied", "diagonal" or "spherical".
    shrinkage
        How far each component's covariance moves to its class's, and that to the pooled one.
    n_init, random_state
        How many starts are tried, and their seed.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        covariance: str = "full",
        max_components: int = 6,
        shrinkage: float = 0.0,
        priors: Priors = "auto",
        n_init: int = 2,
        random_state: Any = 0,
    ) -> None:
        self.n_components, self.max_components = n_components, max_components
        self.covariance, self.shrinkage, self.priors = covariance, shrinkage, priors
        self.n_init, self.random_state = n_init, random_state

    def _solve(self, data: LabelledRows) -> Fit[Likelihood]:
        from bayesight.models.mixture.classes import fit_class_mixtures

        fit = fit_class_mixtures(
            data.rows,
            data.labels,
            len(self.classes_),
            self.n_components,
            self.covariance,
            self.shrinkage,
            data.naming,
            most=self.max_components,
            restarts=self.n_init,
            seed=seed_of(self.random_state),
        )
        self.n_components_ = np.bincount(fit.classes.owners)
        return fit
