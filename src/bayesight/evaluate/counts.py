"""How far a true count may lie from the one that was made."""

from collections.abc import Sequence

import numpy as np

from bayesight.types import Array

_ENDS = 0.05, 0.95
# What misleads about one candidate in a picture or a video misleads about its others, so errors do
# not average out. All log odds share one unknown shift, with this standard deviation.
_SHARED_DOUBT = 0.7
_DRAWS = 2000


def count_interval(
    chances: Sequence[float] | Array, counted: int, unseen: float
) -> tuple[int, int]:
    """A 90% interval, drawn out to hold the number counted.

    The true count is the candidates that are real, each with its chance, plus a Poisson number that
    left no trace, with the mean `unseen`.
    """
    if not (len(chances) or unseen):
        return 0, 0
    rng = np.random.default_rng(0)
    boosts = rng.lognormal(0, _SHARED_DOUBT, _DRAWS)
    values, repeats = np.unique(np.round(chances, 2), return_counts=True)
    real = values[:, None] * boosts
    real /= real + (1 - values[:, None])
    totals = rng.binomial(repeats[:, None], real).sum(axis=0) + rng.poisson(unseen * boosts)
    low, high = np.quantile(totals, _ENDS, method="inverted_cdf").tolist()
    return min(low, counted), max(high, counted)
