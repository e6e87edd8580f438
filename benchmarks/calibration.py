"""How true a confidence is."""

import numpy as np

from bayesight.types import Array


def calibration_error(confidence: Array, correct: Array, bins: int = 10) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, by bins."""
    which = np.minimum((confidence * bins).astype(np.intp), bins - 1)
    return float(np.abs(np.bincount(which, confidence - correct)).sum() / len(confidence))
