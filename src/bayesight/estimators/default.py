"""The default model of tables as an estimator."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from bayesight.errors import InputError
from bayesight.estimators.base import Estimator
from bayesight.io.tables.table import Table
from bayesight.io.tables.tablefile import as_table
from bayesight.learning.auto import check_size, learn
from bayesight.learning.methods import default_priors
from bayesight.learning.samples import LabelledRows, twins
from bayesight.models.likelihood import Likelihood
from bayesight.models.priors import Priors
from bayesight.models.rules import Fit
from bayesight.run import serial_blas
from bayesight.tables import Schema
from bayesight.types import Array

# Whole weights are counts while they come to no more than so many rows for each one given.
_MOST_COPIES = 10
# Other weights become about so many copies of a row.
_USUAL_COPIES = 3


class BayesClassifier(Estimator):
    """The default model of tables, as `bayesight table train` learns it.

    Every column is learned from. Those of text or of a categorical dtype are categories.

    Parameters
    ----------
    method
        "auto" for the blend, or a named method such as "lda".
    """

    def __init__(self, method: str = "auto", priors: Priors = "auto") -> None:
        self.method, self.priors = method, priors

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Learn the classes `y` of the rows `X`.

        Samples that share a `groups` value are held out together. A row counts `sample_weight`
        times: exactly if the weights are small whole numbers, and otherwise by resampling.
        """
        table = self._table(X, y=y, reset=True)
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_consistent_length(table.lines, y, groups)
        weights = _weights(sample_weight, len(y))
        kept = np.flatnonzero(weights)
        table, weights = table.take(kept), weights[kept]
        self._columns, self.schema_ = table.names, Schema.of_contents(table)
        groups = None if groups is None else np.asarray(groups)[kept]
        data = self._labelled(self.schema_.encode(table), y[kept], groups)
        features, levels = self.schema_.features, self.schema_.levels
        check_size(data.rows, features, levels, data.n_classes, "a feature selector")
        self.counts_ = np.bincount(data.labels, weights)

        are_counts = (weights % 1 == 0).all() and weights.mean() <= _MOST_COPIES
        times = weights.astype(np.intp) if are_counts else _resampled(data.labels, weights)
        copies = np.repeat(np.arange(len(times)), times)
        rows, labels = data.rows[copies], data.labels[copies]
        if groups is not None:
            keys = data.groups[copies]
        else:
            keys = twins(rows, labels) if are_counts else twins(data.rows, data.labels)[copies]
        naming = replace(data.naming, features=features)
        return self._learn(LabelledRows(rows, labels, keys, naming, levels))

    def _table(self, X: Any, reset: bool, **target: Any) -> Table:
        """Once fitted, columns go by their place, as everywhere in scikit-learn."""
        if not hasattr(X, "columns"):
            X = check_array(X, dtype=None, ensure_all_finite="allow-nan", estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True, **target)
        table = as_table(X if hasattr(X, "columns") else dict(enumerate(X.T)))
        return table if reset else replace(table, names=self._columns)

    def _rows(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.schema_.encode(self._table(X, reset=False))

    def _usual_priors(self) -> Array:
        return default_priors(self.method, self.counts_)

    def _solve(self, data: LabelledRows) -> Fit[Likelihood]:
        with serial_blas():
            learned = learn(data, self.method)
        return Fit(learned.likelihood, learned.repairs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags


def _weights(given: Any, count: int) -> Array:
    weights = np.ones(count) if given is None else np.asarray(given, np.float64)
    if weights.shape != (count,):
        raise InputError(f"sample_weight is shaped {weights.shape}, for {count} samples.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError("Sample weights must be finite, not negative and not all zero.")
    return weights


def _resampled(labels: Array, weights: Array) -> Array:
    """How often to repeat each row. The classes' own weights are left to the priors."""
    shares = weights / (np.bincount(labels, weights) / np.bincount(labels))[labels]
    if np.allclose(shares, 1):
        return np.ones(len(labels), np.intp)
    order, times = np.argsort(labels, kind="stable"), np.empty(len(labels), np.intp)
    times[order] = np.diff(np.rint(_USUAL_COPIES * shares[order].cumsum()), prepend=0)
    return times
