"""How sure a count is."""

import numpy as np
from scipy import special

from bayesight.types import Array

_NINETY_PERCENT = 1.645
# A new picture makes the judge too bold or too shy with all its candidates at once, by about this
# much in log odds.
_SHARED_ERROR = 0.9
# Some objects never become candidates, or pass for one: about this share, and more of them the
# less sure the judge is of the rest.
_UNSEEN = 0.05


def count_interval(chances: Array, counted: Array) -> tuple[int, int]:
    """A 90% interval, from the probability of each object and of each that was passed over."""
    odds = special.logit(chances.clip(1e-6, 1 - 1e-6))
    shy, bold = (special.expit(odds + sign * _SHARED_ERROR).sum() for sign in (-1, 1))
    expected, count = chances.sum(), int(counted.sum())
    variance = np.sum(chances * (1 - chances)) + (_UNSEEN * expected) ** 2
    reach = _NINETY_PERCENT * np.sqrt(variance + ((bold - shy) / 2) ** 2)
    missed = np.sum(chances * (1 - chances)) + _UNSEEN * expected
    low, high = round(expected - reach), round(expected + reach + missed)
    return min(max(low, 0), count), max(high, count)
