"""How far a true total may lie from the one counted."""

from collections.abc import Sequence

import numpy as np

from bayesight.types import Array

LEVEL = 0.9
# What misleads about one crossing in a video misleads about its others, so errors do not average
# out. All log odds share one unknown shift, with this standard deviation.
_SHARED_DOUBT = 0.7
_SHIFTS, _SHIFT_WEIGHTS = np.polynomial.hermite_e.hermegauss(15)


def total_distribution(chances: Sequence[float], unseen: float) -> Array:
    """The probability of each total, from 0: candidates that are real, plus a Poisson number."""
    values, repeats = np.unique(np.round(chances, 3), return_counts=True)
    size = len(chances) + int(30 * unseen) + 16
    turns = np.exp(-2j * np.pi * np.arange(size // 2 + 1) / size)
    spectrum = np.zeros_like(turns)
    for shift, weight in zip(_SHIFTS, _SHIFT_WEIGHTS / _SHIFT_WEIGHTS.sum(), strict=True):
        boost = np.exp(_SHARED_DOUBT * shift)
        term = weight * np.exp(unseen * boost * (turns - 1))
        for chance, repeat in zip(
            values * boost / (1 + values * (boost - 1)), repeats, strict=True
        ):
            term *= (1 + chance * (turns - 1)) ** repeat
        spectrum += term
    return np.fft.irfft(spectrum, size)


def total_interval(chances: Sequence[float], unseen: float) -> tuple[int, int]:
    """The central 90% of that distribution, drawn out to hold the number counted."""
    counted = sum(chance >= 0.5 for chance in chances)
    if not (chances or unseen):
        return 0, 0
    cumulative = total_distribution(chances, unseen).cumsum()
    low, high = (
        int((cumulative >= share).argmax()) for share in ((1 - LEVEL) / 2, (1 + LEVEL) / 2)
    )
    return min(low, counted), max(high, counted)
