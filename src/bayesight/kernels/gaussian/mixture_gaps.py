"""The pass of `mixture` for rows with gaps, in float64.

A gap counts as its conditional mean under each component, plus the uncertainty that remains.
"""

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.types import Array


@inlined
def _sweep(covariance: Array, row: Array, swept: Array, pivot: Array) -> float:
    """Sweep the features that `row` has; returns log det(2π covariance) over them.

    `swept` then holds minus their precision, the regressions of the gaps on them, and the
    covariance that the gaps have left.
    """
    size, log_volume = len(row), 0.0
    for i in range(size):
        for j in range(size):
            swept[i, j] = covariance[i, j]
    for p in range(size):
        if np.isnan(row[p]):
            continue
        variance = swept[p, p]
        log_volume += np.log(2 * np.pi * variance)
        for i in range(size):
            pivot[i] = swept[p, i]
        for i in range(size):
            slope = pivot[i] / variance
            for j in range(size):
                swept[i, j] -= slope * pivot[j]
        for i in range(size):
            swept[i, p] = swept[p, i] = pivot[i] / variance
        swept[p, p] = -1 / variance
    return log_volume


@inlined
def _complete(row: Array, mean: Array, swept: Array, deviations: Array) -> float:
    """Fill `deviations`, gaps included; returns the squared distance of the known part."""
    size, distance = len(row), 0.0
    for i in range(size):
        deviations[i] = 0
    for j in range(size):
        if not np.isnan(row[j]):
            known = row[j] - mean[j]
            for i in range(size):
                deviations[i] += swept[j, i] * known
    for i in range(size):
        if not np.isnan(row[i]):
            distance -= deviations[i] * (row[i] - mean[i])
            deviations[i] = row[i] - mean[i]
    return distance


@kernel
def sum_incomplete(
    rows: Array,
    new_pattern: Array,
    means: Array,
    covariances: Array,
    log_weights: Array,
    sharpness: float,
    counts: Array,
    sums: Array,
    products: Array,
) -> float:
    """Returns the log likelihood. `new_pattern` marks rows whose gaps differ from the last's."""
    n_components, size = means.shape
    swept, deviations, pivot = np.empty_like(covariances), np.empty_like(means), np.empty(size)
    constants, shares = np.empty(n_components), np.empty(n_components)
    likelihood = 0.0
    for n in range(len(rows)):
        row, least, whole = rows[n], np.inf, 0.0
        for k in range(n_components):
            if n == 0 or new_pattern[n]:
                constants[k] = _sweep(covariances[k], row, swept[k], pivot) - 2 * log_weights[k]
            shares[k] = constants[k] + _complete(row, means[k], swept[k], deviations[k])
            least = min(least, shares[k])
        for k in range(n_components):
            shares[k] = np.exp((least - shares[k]) * sharpness)
            whole += shares[k]
        likelihood += np.log(whole) - least / 2
        for k in range(n_components):
            share = shares[k] / whole
            if share < 1e-13:
                continue
            counts[k] += share
            for i in range(size):
                weighted = share * deviations[k, i]
                sums[k, i] += weighted
                for j in range(i + 1):
                    products[k, i, j] += weighted * deviations[k, j]
                if np.isnan(row[i]):
                    for j in range(i + 1):
                        if np.isnan(row[j]):
                            products[k, i, j] += share * swept[k, i, j]
    return likelihood
