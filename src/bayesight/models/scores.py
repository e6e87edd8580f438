"""How good probabilities are."""

import numpy as np

from bayesight.types import Array


def brier_scores(probabilities: Array, labels: Array) -> Array:
    """Each sample's squared error, from probabilities shaped (..., samples, classes).

    It is bounded, so a few wrong labels cannot rule a fit.
    """
    right = probabilities[..., np.arange(len(labels)), labels]
    return np.einsum("...k,...k->...", probabilities, probabilities) - 2 * right + 1
