"""Making confidence true."""

import numpy as np

from bayesight.types import Array

# Added to every probability before sharpening: no model is surer than this that a class is absent.
DOUBT = 1e-3


def sharpen(probabilities: Array, sharpness: float, log_odds: Array | float = 0) -> Array:
    """Temperature scaling of (classes, samples) probabilities, times a factor for each class.

    `sharpness` is the inverse temperature, and `log_odds` holds the logarithms of the factors.
    """
    from bayesight.kernels.gaussian.posteriors import in_whole_lanes, sharpened  # slow to load

    shares = np.ascontiguousarray(in_whole_lanes(probabilities), np.float32)
    out = np.empty_like(shares)
    sharpened(shares, DOUBT, float(sharpness), np.full((1, len(out)), log_odds, np.float32), out)
    return out[:, : probabilities.shape[1]]
