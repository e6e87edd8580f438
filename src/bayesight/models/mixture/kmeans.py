"""k-means on standardised samples: the start of every mixture, and its hard alternative."""

import numpy as np

from bayesight.models.mixture.expectation import Samples
from bayesight.types import Array

# Centres have settled when they move less than this, in standard deviations.
_SETTLED = 1e-3


def spread_centres(rows: Array, count: int, rng: np.random.Generator) -> Array:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007); fewer centres if the rows run out."""
    planes = np.ascontiguousarray(np.nan_to_num(rows).T, np.float32)

    def distances(row: int) -> Array:
        deviations = planes - planes[:, row, None]
        return np.einsum("ij,ij->j", deviations, deviations)

    chosen = [int(rng.integers(len(rows)))]
    nearest = distances(chosen[0])
    while len(chosen) < count and nearest.any():
        reach = np.cumsum(nearest, dtype=np.float64)
        candidates = np.searchsorted(reach, (1 - rng.random(2 + int(np.log(count)))) * reach[-1])
        outcomes = [np.minimum(nearest, distances(row)) for row in candidates]
        best = int(np.argmin([outcome.sum(dtype=np.float64) for outcome in outcomes]))
        chosen.append(int(candidates[best]))
        nearest = outcomes[best]
    return planes[:, chosen].T.astype(np.float64)


def lloyd(samples: Samples, centres: Array, iterations: int) -> tuple[Array, list[float], bool]:
    """The centres, the mean squared distance to them at each iteration, and if they settled."""
    history = []
    for _ in range(iterations):
        statistics = samples.assign(centres)
        # Each gap adds its unit variance to the sums.
        history.append(float(np.einsum("kii->", statistics.products) - samples.gaps) / len(samples))
        centres, before = statistics.means, centres
        if np.abs(centres - before).max() < _SETTLED:
            return centres, history, True
    return centres, history, False
