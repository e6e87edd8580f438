"""scikit-learn estimators: thin covers over the learning that every job shares."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, DensityMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from bayesight.errors import InputError, listing, warn
from bayesight.learning.auto import learn
from bayesight.learning.crossfit import choose_settings
from bayesight.learning.methods import METHODS, Settings, default_priors
from bayesight.learning.samples import LabelledRows
from bayesight.models import RULES, GaussianClasses, resolve_priors
from bayesight.models.likelihood import Likelihood
from bayesight.models.priors import Priors, log_posteriors
from bayesight.models.rules import Fit, Naming
from bayesight.models.sampling import in_proportion
from bayesight.types import Array

# From this many values on, the vector kernel repays its start-up.
_KERNEL_VALUES = 2**18
_CHUNK_VALUES = 2**17
_MOST_ROWS_TO_VALIDATE, _LEAST_OF_A_CLASS = 20_000, 50


class _Estimator(ClassifierMixin, BaseEstimator):
    """What the classifiers share. NaN in `X` marks a missing value, which is marginalised.

    A change of `priors` takes effect without refitting.
    """

    priors: Priors

    def _solve(self, data: LabelledRows) -> Fit[Likelihood]:
        raise NotImplementedError

    def _usual_priors(self) -> Array | None:
        return None

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Samples that share a `groups` value are held out together when a setting is chosen."""
        rows, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        check_classification_targets(y)
        self.classes_, labels, self.counts_ = np.unique(y, return_inverse=True, return_counts=True)
        if len(self.classes_) < 2:
            raise InputError("Training needs at least two classes, but y has only one class.")
        if groups is not None and len(groups) != len(rows):
            raise InputError(f"There are {len(groups)} groups for {len(rows)} samples.")
        numbered = Naming.numbered(len(self.classes_), rows.shape[1]).features
        naming = Naming(self._names, list(getattr(self, "feature_names_in_", numbered)))
        groups = None if groups is None else np.unique(groups, return_inverse=True)[1]
        fit = self._solve(LabelledRows.of(rows, labels, groups, naming))
        for repair in fit.repairs:
            warn(repair)
        self.likelihood_ = fit.classes
        return self

    @property
    def _names(self) -> list[str]:
        return [str(label) for label in self.classes_]

    @property
    def priors_(self) -> Array:
        return resolve_priors(self.priors, self._names, self.counts_, self._usual_priors())

    def _rows(self, X: Any) -> Array:
        check_is_fitted(self)
        floats = [np.float64, np.float32]
        return validate_data(self, X, reset=False, dtype=floats, ensure_all_finite="allow-nan")

    def predict(self, X: Any) -> Array:
        rows = self._rows(X)
        likelihood, few = self.likelihood_, rows.size < _KERNEL_VALUES
        if few or not isinstance(likelihood, GaussianClasses) or np.isnan(rows.min()):
            return self.classes_[self._log_posteriors(rows).argmax(axis=1)]
        from bayesight.models.scoring import Scorer

        scorer = Scorer(likelihood, self.priors_)
        chunks = np.array_split(rows, rows.size // _CHUNK_VALUES)
        return self.classes_.take(
            np.concatenate([scorer.score(chunk.T).labels for chunk in chunks])
        )

    def _log_posteriors(self, rows: Array) -> Array:
        return log_posteriors(self.likelihood_.log_likelihood(rows), self.priors_)

    def predict_log_proba(self, X: Any) -> Array:
        return self._log_posteriors(self._rows(X))

    def predict_proba(self, X: Any) -> Array:
        return np.exp(self.predict_log_proba(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class BayesClassifier(_Estimator):
    """The default model of tables, or any named `method`."""

    def __init__(self, method: str = "auto", priors: Priors = "auto") -> None:
        self.method, self.priors = method, priors

    def _usual_priors(self) -> Array:
        return default_priors(self.method, self.counts_)

    def _solve(self, data: LabelledRows) -> Fit[Likelihood]:
        learned = learn(data, self.method)
        return Fit(learned.likelihood, learned.repairs)


class _GaussianEstimator(_Estimator):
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

    `method` is "mindist", "naive", "lda", "qda" or "rda". For "rda", `shrinkage` is how far each
    class covariance moves to the pooled one; by default it is cross-validated, into `shrinkage_`.
    `priors` is "auto", "equal", "training", a mapping from class, or a number for each class.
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
        return METHODS[self.method].fit(data, Settings(self.shrinkage_))


def _seed(random_state: Any) -> int:
    """A number is used as it is, so that it gives what the same `--seed` gives."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


class MixtureClassifier(_GaussianEstimator):
    """A Gaussian mixture for each class: `n_components` each, or up to `max_components` by BIC.

    Small classes get fewer, as `n_components_` shows. `shrinkage` moves each component's
    covariance towards its class's, and that towards the pooled one.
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
            seed=_seed(self.random_state),
        )
        self.n_components_ = np.bincount(fit.classes.owners)
        return fit


class MixtureClusterer(DensityMixin, BaseEstimator):
    """Soft clustering by EM: `n_components` Gaussians, or up to `max_components` by BIC.

    `covariance` is "auto", "full", "diagonal", "tied" or "spherical". NaN in `X` is marginalised.
    Fitted attributes: `n_components_`, `weights_`, `means_`, `covariances_` (always full
    matrices), `bic_` (by number of components), `labels_`, `n_iter_`, `converged_`, `mixture_`.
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
            seed=_seed(self.random_state),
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
