"""How every job searches for clusters and tells of them. This module loads the compiler."""

import logging
from collections.abc import Sequence

import numpy as np

from bayesight.errors import InputError, listing, warn
from bayesight.models.mixture.clusters import KMEANS, Mixture, fit_kmeans, fit_mixture
from bayesight.models.rules import Naming
from bayesight.run import option
from bayesight.types import Array, TextTable

METHODS = ("mixture", "kmeans")
_MOST_FEATURES_SHOWN = 7


def check_method(method: str) -> None:
    if method not in METHODS:
        raise InputError(f"Unknown method {method!r}. Choose from {listing(METHODS)}.")


def search_clusters(
    rows: Array,
    k: int | None,
    naming: Naming,
    *,
    method: str,
    covariance: str,
    most: int,
    restarts: int,
    seed: int,
) -> Mixture:
    """`k` clusters, or up to `most` by the mixture's BIC, which chooses for k-means too."""
    check_method(method)
    if method == "mixture" or k is None:
        mixture = fit_mixture(
            rows, k, covariance, most=most, restarts=restarts, seed=seed, naming=naming
        )
        if k is None and len(mixture) == most:
            logging.getLogger("bayesight").info(
                f"BIC was still falling at {most} clusters, as it often does on real data. "
                f"Set the number with {option('k', flag='-k')}, or search further with "
                f"{option('most')}."
            )
        k = len(mixture)
    if method == "kmeans":
        mixture = fit_kmeans(rows, k, restarts=restarts, seed=seed, naming=naming)
    for repair in mixture.repairs:
        warn(repair)
    return mixture


def explain_clusters(mixture: Mixture, samples: str) -> str:
    found = f"{len(mixture)} cluster{'s' * (len(mixture) != 1)}"
    how = f"a Gaussian mixture with {mixture.covariance} covariance"
    return (
        f"{found}{' (by BIC)' * (len(mixture.bic) > 1)} from "
        f"{KMEANS if mixture.covariance == KMEANS else how}, "
        f"fitted to {mixture.n_samples:,} {samples}."
    )


def cluster_table(
    mixture: Mixture, counts: Array, features: Sequence[str], samples: str
) -> TextTable:
    """A header, and each cluster's size and mean in the first few features."""
    shown = np.flatnonzero(mixture.clusters.used)[:_MOST_FEATURES_SHOWN].tolist()
    rows = [
        [str(k + 1), f"{count:,}", f"{count / counts.sum():.1%}"]
        + [f"{mean:.5g}" for mean in mixture.means[k, shown]]
        for k, count in enumerate(counts)
    ]
    return ["Cluster", samples.title(), "Share", *(features[j] for j in shown)], rows
