"""How far samples lie from the nearest class, in a way that no few features dominate."""

import numpy as np

from bayesight.kernels.compile import kernel
from bayesight.types import Array

MOST_FEATURES = 64
_MOST_FACTOR = 1e4  # so that the product of so many is finite
_BLOCK = 512


@kernel
def least_products(planes: Array, means: Array, inverse_spreads: Array, out: Array) -> None:
    """The least over the classes of the product of 1 + z squared. A NaN counts as 1."""
    product = np.empty(_BLOCK)
    for start in range(0, planes.shape[1], _BLOCK):
        least = out[start : start + _BLOCK]
        least[:] = np.inf
        for k in range(len(means)):
            product[:] = 1
            for feature in range(len(planes)):
                values = planes[feature, start : start + _BLOCK]
                mean, inverse = means[k, feature], inverse_spreads[k, feature]
                for at in range(len(values)):
                    z = (values[at] - mean) * inverse
                    product[at] *= min(1 + z * z, _MOST_FACTOR) if z == z else 1.0
            for at in range(len(least)):
                least[at] = min(least[at], product[at])
