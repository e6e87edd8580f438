"""The estimator of clusters."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bayesight.errors import warn
from bayesight.estimators.base import seed_of
from bayesight.models.rules import Naming
from bayesight.types import Array


class MixtureClusterer(DensityMixin, BaseEstimator):
    """Soft clustering by EM. NaN in `X` is marginalised.

    Fitted attributes: `n_components_`, `weights_`, `means_`, `covariances_` (always full
    matrices), `bic_` (by number of components), `labels_`, `n_iter_`, `converged_`, `mixture_`.

    Parameters
    ----------
    n_components, max_components
        So many Gaussians, or by BIC up to the most.
    covariance
        "auto", "full", "diagonal", "tied" or "spherical".
    n_init, random_state
        How many starts are tried, and their seed.
    tol, max_iter
        EM stops when the mean log likelihood gains less than `tol`, or after so many steps.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        covariance: str = "auto",
        max_components: int = 10,
        n_init: int = 4,
        tol: float = 1e-4,
        max_iter: int = 300,
        random_state: Any = 0,
    ) -> None:
        self.n_components, self.max_components = n_components, max_components
        self.covariance, self.tol, self.max_iter = covariance, tol, max_iter
        self.n_init, self.random_state = n_init, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        from bayesight.models.mixture.clusters import fit_mixture

        rows = validate_data(
            self, X, dtype=np.float64, ensure_all_finite="allow-nan", ensure_min_samples=2
        )
        names = getattr(self, "feature_names_in_", None)
        self.mixture_ = mixture = fit_mixture(
            rows,
            self.n_components,
            self.covariance,
            most=self.max_components,
            restarts=self.n_init,
            seed=seed_of(self.random_state),
            tolerance=self.tol,
            iterations=self.max_iter,
            naming=None if names is None else Naming([], list(names)),
        )
        for repair in mixture.repairs:
            warn(repair)
        self.n_components_, self.weights_, self.bic_ = len(mixture), mixture.weights, mixture.bic
        self.means_, self.covariances_ = mixture.means, mixture.covariances
        self.n_iter_, self.converged_ = len(mixture.history) - 1, mixture.converged
        self.labels_ = mixture.labels(rows)
        return self

    def _rows(self, X: Any) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")

    def fit_predict(self, X: Any, y: Any = None) -> Array:
        return self.fit(X).labels_

    def predict(self, X: Any) -> Array:
        rows = self._rows(X)
        return self.mixture_.labels(rows)

    def predict_proba(self, X: Any) -> Array:
        rows = self._rows(X)
        return self.mixture_.responsibilities(rows)

    def score_samples(self, X: Any) -> Array:
        """The log density of each sample."""
        rows = self._rows(X)
        return self.mixture_.log_likelihood(rows)

    def score(self, X: Any, y: Any = None) -> float:
        return float(self.score_samples(X).mean())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
