"""What the estimators share."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from bayesight.errors import InputError, warn
from bayesight.learning.samples import LabelledRows
from bayesight.models import GaussianClasses, resolve_priors
from bayesight.models.likelihood import Likelihood
from bayesight.models.priors import Priors, log_posteriors
from bayesight.models.rules import Fit, Naming
from bayesight.run import serial_blas
from bayesight.types import Array

# From this many values on, the vector kernel repays its start-up.
_KERNEL_VALUES = 2**18
_CHUNK_VALUES = 2**17


class Estimator(ClassifierMixin, BaseEstimator):
    """What the classifiers share. NaN in `X` marks a missing value, which is marginalised.

    A change of `priors` takes effect without refitting.
    """

    priors: Priors

    def _solve(self, data: LabelledRows) -> Fit[Likelihood]:
        raise NotImplementedError

    def _usual_priors(self) -> Array | None:
        return None

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn the classes `y` of the rows `X`.

        Samples that share a `groups` value are held out together when a setting is chosen.
        """
        rows, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        return self._learn(self._labelled(rows, y, groups))

    def _labelled(self, rows: Array, y: Array, groups: Any) -> LabelledRows:
        check_classification_targets(y)
        self.classes_, labels, self.counts_ = np.unique(y, return_inverse=True, return_counts=True)
        if len(self.classes_) < 2:
            raise InputError("Training needs at least two classes, but y has only one class.")
        if groups is not None and len(groups) != len(rows):
            raise InputError(f"There are {len(groups)} groups for {len(rows)} samples.")
        numbered = Naming.numbered(len(self.classes_), rows.shape[1]).features
        naming = Naming(self._names, list(getattr(self, "feature_names_in_", numbered)))
        groups = None if groups is None else np.unique(groups, return_inverse=True)[1]
        return LabelledRows.of(rows, labels, groups, naming)

    def _learn(self, data: LabelledRows) -> Self:
        fit = self._solve(data)
        for repair in fit.repairs:
            warn(repair)
        self.likelihood_ = fit.classes
        return self

    @property
    def _names(self) -> list[str]:
        return [str(label) for label in self.classes_]

    @property
    def priors_(self) -> Array:
        # Whole numbers name their classes however they are stored: 1 is the class 1.0.
        ids = self.classes_.astype(int).tolist() if self.classes_.dtype.kind == "f" else ()
        return resolve_priors(self.priors, self._names, self.counts_, self._usual_priors(), ids)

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
        with serial_blas():
            return log_posteriors(self.likelihood_.log_likelihood(rows), self.priors_)

    def predict_log_proba(self, X: Any) -> Array:
        return self._log_posteriors(self._rows(X))

    def predict_proba(self, X: Any) -> Array:
        return np.exp(self.predict_log_proba(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def seed_of(random_state: Any) -> int:
    """A number is used as it is, so that it gives what the same `--seed` gives."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))
