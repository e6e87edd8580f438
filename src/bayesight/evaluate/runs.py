"""Noticing groups that nobody declared: runs of consecutive rows that repeat one measurement."""

import numpy as np

from bayesight.types import Array

# Two rows are alike if they are nearer than this share of their class's random pairs.
_ALIKE = 0.25
# Rows come in runs if this share of neighbours is alike, and there are enough to tell.
_MOSTLY, _LEAST_PAIRS = 0.7, 40
_RANDOM_PAIRS = 2000
# With fewer features, sorting by one is enough to make neighbours alike.
_LEAST_FEATURES = 4


def come_in_runs(rows: Array, labels: Array) -> bool:
    """Whether a class's rows mostly resemble the one before, as frames of a recording do.

    Held out one at a time, such rows vouch for each other.
    """
    rng, alike = np.random.default_rng(0), list[bool]()
    for label in np.unique(labels) if rows.shape[1] >= _LEAST_FEATURES else ():
        own = rows[labels == label][:_RANDOM_PAIRS]
        a, b = rng.integers(len(own), size=(2, _RANDOM_PAIRS))
        apart = np.nan_to_num(own[a[a != b]] - own[b[a != b]]) ** 2
        if apart.any():
            weights = 1 / np.where(apart.any(axis=0), apart.mean(axis=0), np.inf)
            steps = np.nan_to_num(np.diff(own, axis=0)) ** 2 @ weights
            alike += (steps < np.quantile(apart @ weights, _ALIKE)).tolist()
    return len(alike) >= _LEAST_PAIRS and sum(alike) > _MOSTLY * len(alike)
