"""How much each feature of one sample speaks for one class against another."""

from collections.abc import Callable

import numpy as np

from bayesight.types import Array

_MOST_ROWS, _MOST_APART = 400, 40


def evidence_by_feature(
    log_likelihood: Callable[[Array], Array], row: Array, favoured: int, rival: int
) -> Array:
    """Each feature's share of the log likelihood ratio; the shares add up to it exactly.

    Features are revealed one at a time, the hidden ones being marginalised, and each is credited
    with the change that it brings. Averaging over orders (a Shapley value) lets features that say
    the same thing share the credit. In a wide row, those that say least alone are revealed together
    and share alike.
    """

    def ratios(revealed: Array) -> Array:
        scores = log_likelihood(np.where(revealed, row, np.nan).reshape(-1, len(row)))
        return np.reshape(scores[:, favoured] - scores[:, rival], revealed.shape[:-1])

    parts, rng = np.arange(len(row)), np.random.default_rng(0)
    if len(row) > _MOST_APART:
        alone = np.abs(ratios(np.eye(len(row), dtype=bool)))
        parts = np.argsort(np.argsort(-alone)).clip(max=_MOST_APART)
    size = parts.max() + 1
    ranks = np.array([rng.permutation(size) for _ in range(_MOST_ROWS // (2 * size))])
    ranks = np.vstack([ranks, size - 1 - ranks])
    gains = np.diff(ratios(ranks[:, None, parts] <= np.arange(size)[:, None]), prepend=0)
    return (np.take_along_axis(gains, ranks, axis=1).mean(axis=0) / np.bincount(parts))[parts]
