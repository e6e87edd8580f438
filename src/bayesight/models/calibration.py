"""Making confidence true, and measuring how far it is from true."""

import numpy as np

from bayesight.types import Array

# Added to every probability before sharpening: no model is surer than this that a class is absent.
DOUBT = 1e-3


def sharpen(probabilities: Array, sharpness: float, log_odds: Array) -> Array:
    """Temperature scaling of (classes, ...) probabilities, times a factor for each class.

    `sharpness` is the inverse temperature, and `log_odds` holds the logarithms of the factors.
    """
    scores = probabilities + probabilities.dtype.type(DOUBT)
    np.log(scores, out=scores)
    scores *= scores.dtype.type(sharpness)
    scores += log_odds.astype(scores.dtype).reshape(-1, *[1] * (scores.ndim - 1))
    scores -= scores.max(axis=0)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=0)
    return scores


def calibration_error(confidence: Array, correct: Array, bins: int = 10) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, by bins."""
    which = np.minimum((confidence * bins).astype(np.intp), bins - 1)
    return float(np.abs(np.bincount(which, confidence - correct)).sum() / len(confidence))
