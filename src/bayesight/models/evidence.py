"""How much each feature of one sample speaks for one class against another."""

from collections.abc import Callable

import numpy as np

from bayesight.types import Array

_MOST_ROWS = 400


def evidence_by_feature(
    log_likelihood: Callable[[Array], Array], row: Array, favoured: int, rival: int
) -> Array:
    """Each feature's share of the log likelihood ratio; the shares add up to it exactly.

    Features are revealed one at a time, the hidden ones being marginalised, and each is credited
    with the change that it brings. Averaging over orders (a Shapley value) lets features that say
    the same thing share the credit.
    """
    size, rng = len(row), np.random.default_rng(0)
    ranks = np.array([rng.permutation(size) for _ in range(max(_MOST_ROWS // (2 * size), 1))])
    ranks = np.vstack([ranks, size - 1 - ranks])
    revealed = ranks[:, None, :] <= np.arange(size)[:, None]
    scores = log_likelihood(np.where(revealed, row, np.nan).reshape(-1, size))
    ratios = (scores[:, favoured] - scores[:, rival]).reshape(len(ranks), size)
    return np.take_along_axis(np.diff(ratios, prepend=0), ranks, axis=1).mean(axis=0)
