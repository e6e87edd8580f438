"""EM against scikit-learn's `GaussianMixture` from the same start, on one thread.

Usage: python -m benchmarks.mixture

An iteration's time is the difference between a long fit and a one-iteration fit, so neither
side's set-up counts.
"""

import warnings
from functools import partial

import numpy as np
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from bayesight.models.mixture.clusters import fit_mixture
from bayesight.models.mixture.expectation import Components
from benchmarks.measure import fastest, machine

SHAPES = (
    (1_000_000, 3, 8, "full"),
    (250_000, 3, 8, "diagonal"),
    (200_000, 10, 8, "full"),
    (50_000, 32, 8, "full"),
)
ITERATIONS = 6


def overlapping_clusters(count: int, bands: int, k: int) -> tuple[np.ndarray, Components]:
    rng = np.random.default_rng(0)
    owners = rng.integers(k, size=count)
    rows = rng.normal(size=(count, bands))
    for cluster in range(k):
        shape = np.eye(bands) + rng.normal(size=(bands, bands)) * 0.5 / np.sqrt(bands)
        centre = rng.normal(size=bands) * 4 / np.sqrt(bands)
        rows[owners == cluster] = rows[owners == cluster] @ shape + centre
    return rows, Components(np.full(k, 1 / k), rows[:k], np.array([np.eye(bands)] * k))


def compare(count: int, bands: int, k: int, covariance: str) -> str:
    rows, start = overlapping_clusters(count, bands, k)
    ours = partial(fit_mixture, rows, covariance=covariance, start=start, tolerance=0)
    full = covariance == "full"

    def peer(iterations: int) -> GaussianMixture:
        return GaussianMixture(
            k,
            covariance_type="full" if full else "diag",
            tol=0,
            max_iter=iterations,
            init_params="random_from_data",
            weights_init=start.weights,
            means_init=start.means,
            precisions_init=start.covariances if full else np.ones((k, bands)),
        )

    def per_iteration(fit, many: int, repeats: int) -> float:
        return (fastest(partial(fit, many), repeats) - fastest(partial(fit, 1), repeats)) / (
            many - 1
        )

    likelihood = ours(iterations=ITERATIONS).history[-1]
    own = per_iteration(lambda iterations: ours(iterations=iterations), 101, 2)
    long_fit = peer(ITERATIONS)
    theirs = per_iteration(lambda n: (long_fit if n > 1 else peer(n)).fit(rows), ITERATIONS, 1)
    return (
        f"| {count:,} | {bands} | {k} | {covariance} | {own * 1e3:.1f} | {theirs * 1e3:.0f} "
        f"| {theirs / own:.0f}x | {likelihood:.6f} | {long_fit.score(rows):.6f} |"
    )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Best performing initialization did not converge")
    print(machine())
    print(
        "| Points | Bands | Components | Covariance | ms | scikit-learn, ms | Ratio "
        "| Log likelihood | scikit-learn's |"
    )
    print("|---|---|---|---|---|---|---|---|---|")
    with threadpool_limits(1):
        for shape in SHAPES:
            print(compare(*shape), flush=True)
