"""How sure a count is."""

import numpy as np
from scipy import special

from bayesight.types import Array

_NINETY_PERCENT = 1.645
# A new picture makes the judge too bold or too shy with all its candidates at once, by about this
# much in log odds.
_SHARED_ERROR = 0.9


def count_interval(chances: Array, counted: Array) -> tuple[int, int]:
    """A 90% interval, from the probability of each object and of each that was passed over."""
    odds = special.logit(chances.clip(1e-6, 1 - 1e-6))
    shy, bold = (special.expit(odds + sign * _SHARED_ERROR).sum() for sign in (-1, 1))
    spread = np.sqrt(np.sum(chances * (1 - chances)) + ((bold - shy) / 2) ** 2)
    low, high = (round(chances.sum() + sign * _NINETY_PERCENT * spread) for sign in (-1, 1))
    count = int(counted.sum())
    return min(max(low, 0), count), max(high, count)
