"""What the axes of a figure of samples should show: which features, in which bins."""

import numpy as np

from bayesight.types import Array

_MOST_BINS = 70
_FEW_LEVELS = 8


def most_telling(whole: Array, within: Array, used: Array, count: int) -> list[int]:
    """Up to `count` features, each chosen to part the groups most given those before.

    The measure is Wilks's lambda, from the covariances over all groups and within them.
    """
    chosen: list[int] = []
    left = np.flatnonzero(used)
    while len(left) and len(chosen) < count:
        sets = np.column_stack([np.tile(np.array(chosen, int), (len(left), 1)), left])
        blocks = sets[:, :, None], sets[:, None]
        gains = np.linalg.slogdet(whole[blocks])[1] - np.linalg.slogdet(within[blocks])[1]
        chosen.append(int(left[gains.argmax()]))
        left = left[left != chosen[-1]]
    return sorted(chosen)


def bin_edges(values: Array, low: float, high: float) -> Array:
    """Bins that each hold equally many levels, so that quantised values show no false comb."""
    values = values[np.isfinite(values)].astype(np.float64)
    levels, bins = np.unique(values), int(np.clip(2 * np.sqrt(len(values)), 10, _MOST_BINS))
    if len(levels) > _FEW_LEVELS:
        step = np.diff(levels).min()
    elif len(levels) and not (levels % 1).any():
        step = 1.0
    else:
        return np.linspace(low, high, bins + 1)
    width = (high - low) / bins
    width += -width % step
    start = low - (low - levels[0] + step / 2) % width
    return np.arange(start, high + width, width)
