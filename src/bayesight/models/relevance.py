"""How much each feature has to do with the classes, whatever the shape of their boundaries."""

import numpy as np

from bayesight.models.sampling import in_proportion
from bayesight.types import Array

_ROWS, _LEAST_OF_A_CLASS = 500, 5
_MOST_TARGETS = 16
_RIDGE = 0.05
# No feature is weighted below this share of the mean, in squared length.
_LEAST = 0.01


def relevance(rows: Array, labels: Array) -> Array:
    """A weight for each standardised feature, with a mean square of about 1.

    It is the size of the slopes of a smooth fit to the classes. A second fit, in the space that
    the first has weighted, finds what useless features had hidden.
    """
    some = in_proportion(labels, _ROWS, _LEAST_OF_A_CLASS)
    codes = np.eye(labels.max() + 1)
    if len(codes) > _MOST_TARGETS:  # random mixtures of the classes have the same slopes on average
        codes = np.random.default_rng(0).normal(size=(len(codes), _MOST_TARGETS))
    targets, weights = codes[labels[some]], np.ones(rows.shape[1])
    for _ in range(2):
        squares = _squared_slopes(rows[some] * weights, targets - targets.mean(axis=0)) * weights**2
        weights = np.sqrt(squares / (squares.mean() or 1) + _LEAST)
    return weights


def _squared_slopes(rows: Array, targets: Array) -> Array:
    """Of a kernel ridge regression, summed over the rows and targets."""
    lengths = np.sum(rows**2, axis=1)
    distances = np.sqrt(np.maximum(lengths[:, None] + lengths - 2 * rows @ rows.T, 0))
    width = 2 * distances.mean() or 1
    similarities = np.exp(distances / -width)
    coefficients = np.linalg.solve(similarities + _RIDGE * np.eye(len(rows)), targets)
    pulls = similarities / np.where(distances > 1e-4 * width, distances, np.inf)
    pulls, rows, coefficients = (each.astype(np.float32) for each in (pulls, rows, coefficients))
    slopes = (pulls @ (c[:, None] * rows) - (pulls @ c)[:, None] * rows for c in coefficients.T)
    return np.sum([np.sum(each**2, axis=0) for each in slopes], axis=0, dtype=float)
