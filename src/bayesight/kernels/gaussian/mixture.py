"""Both steps of expectation-maximisation in one pass over the samples.

A component's cost is -2 log(weight x density). Its share of a sample is proportional to
exp(-cost x `sharpness`): 1/2 gives responsibilities, and a huge value gives k-means. Sums are
taken about each component's current mean, so nothing cancels, and are added to the outputs.
Only the lower triangle of `products` is filled.
"""

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.kernels.lanes import (
    LANES,
    absolute,
    element,
    exp,
    load,
    log,
    minimum,
    splat,
    store,
    total,
    where_less,
)
from bayesight.types import Array

# Samples are taken a block at a time, so that the second step finds them in the nearest cache.
BLOCK = 512
_STRIDE = 4 * LANES
# Smaller log shares count as none, which keeps products clear of slow subnormal numbers.
_LEAST_LOG_SHARE = -30.0


@inlined
def _costs(
    block: Array, k: int, means: Array, whiten: Array, full: bool, tile: Array, costs: Array
) -> None:
    """Fill `costs[k]`. Row k of `whiten` is a whitening matrix, flattened, then a constant."""
    size = means.shape[1]
    for at in range(0, BLOCK, _STRIDE):
        p = q = r = s = element(whiten, k, size * size)
        for i in range(size):
            mean, weight = element(means, k, i), element(whiten, k, i * size + i)
            a, b = load(block, i, at) - mean, load(block, i, at + LANES) - mean
            c, d = load(block, i, at + 2 * LANES) - mean, load(block, i, at + 3 * LANES) - mean
            store(tile, i, 0, a)
            store(tile, i, LANES, b)
            store(tile, i, 2 * LANES, c)
            store(tile, i, 3 * LANES, d)
            a, b, c, d = a * weight, b * weight, c * weight, d * weight
            for j in range(i if full else 0):
                weight = element(whiten, k, i * size + j)
                a += weight * load(tile, j, 0)
                b += weight * load(tile, j, LANES)
                c += weight * load(tile, j, 2 * LANES)
                d += weight * load(tile, j, 3 * LANES)
            p, q, r, s = p + a * a, q + b * b, r + c * c, s + d * d
        store(costs, k, at, p)
        store(costs, k, at + LANES, q)
        store(costs, k, at + 2 * LANES, r)
        store(costs, k, at + 3 * LANES, s)


@inlined
def _share_out(block: Array, costs: Array, sharpness: float, scales: Array) -> float:
    """Turn costs into shares that `scales` normalises; returns the block's log likelihood."""
    likelihood = splat(0)
    for at in range(0, BLOCK, LANES):
        least, whole = splat(np.inf), splat(0)
        for k in range(len(costs)):
            least = minimum(load(costs, k, at), least)
        for k in range(len(costs)):
            behind = (least - load(costs, k, at)) * sharpness
            share = where_less(behind, _LEAST_LOG_SHARE, 0, exp(behind))
            store(costs, k, at, share)
            whole += share
        present = load(block, len(block) - 1, at)
        store(scales, 0, at, present / whole)
        likelihood += present * (log(whole) - least * 0.5)
    return total(likelihood)


@inlined
def _normalise(shares: Array, k: int, scales: Array) -> float:
    a = b = splat(0)
    for at in range(0, BLOCK, 2 * LANES):
        x = load(shares, k, at) * load(scales, 0, at)
        y = load(shares, k, at + LANES) * load(scales, 0, at + LANES)
        store(shares, k, at, x)
        store(shares, k, at + LANES, y)
        a, b = a + x, b + y
    return total(a + b)


@inlined
def _deviate(
    block: Array, i: int, means: Array, shares: Array, k: int, plain: Array, weighted: Array
) -> tuple[float, float]:
    """Fill `plain[i]` and `weighted` with deviations; returns their weighted sum and square."""
    mean = element(means, k, i)
    a = b = c = d = splat(0)
    for at in range(0, BLOCK, 2 * LANES):
        x, y = load(block, i, at) - mean, load(block, i, at + LANES) - mean
        u, v = x * load(shares, k, at), y * load(shares, k, at + LANES)
        store(plain, i, at, x)
        store(plain, i, at + LANES, y)
        store(weighted, 0, at, u)
        store(weighted, 0, at + LANES, v)
        a, b, c, d = a + u, b + v, c + u * x, d + v * y
    return total(a + b), total(c + d)


@inlined
def _cross(plain: Array, weighted: Array, k: int, i: int, products: Array) -> None:
    """Add the products of feature `i` with each earlier one."""
    for j in range(i % 4):
        a = b = c = d = splat(0)
        for at in range(0, BLOCK, _STRIDE):
            a += load(weighted, 0, at) * load(plain, j, at)
            b += load(weighted, 0, at + LANES) * load(plain, j, at + LANES)
            c += load(weighted, 0, at + 2 * LANES) * load(plain, j, at + 2 * LANES)
            d += load(weighted, 0, at + 3 * LANES) * load(plain, j, at + 3 * LANES)
        products[k, i, j] += total((a + b) + (c + d))
    for j in range(i % 4, i, 4):
        a = b = c = d = splat(0)
        for at in range(0, BLOCK, LANES):
            x = load(weighted, 0, at)
            a, b = a + x * load(plain, j, at), b + x * load(plain, j + 1, at)
            c, d = c + x * load(plain, j + 2, at), d + x * load(plain, j + 3, at)
        products[k, i, j] += total(a)
        products[k, i, j + 1] += total(b)
        products[k, i, j + 2] += total(c)
        products[k, i, j + 3] += total(d)


@kernel
def sum_complete(
    blocks: Array,
    means: Array,
    whiten: Array,
    correlated: bool,
    cross_products: bool,
    sharpness: float,
    counts: Array,
    sums: Array,
    products: Array,
) -> float:
    """Returns the log likelihood of float32 `blocks`, shaped (blocks, features + 1, BLOCK).

    A block's last row is 1 for a sample and 0 for padding.
    """
    n_components, size = means.shape
    tile = np.empty((size, _STRIDE), np.float32)
    shares = np.empty((n_components, BLOCK), np.float32)
    plain = np.empty((size, BLOCK), np.float32)
    scales, weighted = np.empty((1, BLOCK), np.float32), np.empty((1, BLOCK), np.float32)
    likelihood = 0.0
    for block in blocks:
        for k in range(n_components):
            _costs(block, k, means, whiten, correlated, tile, shares)
        likelihood += _share_out(block, shares, sharpness, scales)
        for k in range(n_components):
            counts[k] += _normalise(shares, k, scales)
            for i in range(size):
                first, second = _deviate(block, i, means, shares, k, plain, weighted)
                sums[k, i] += first
                products[k, i, i] += second
                if cross_products:
                    _cross(plain, weighted, k, i, products)
    return likelihood


@kernel
def sum_uncorrelated(
    blocks: Array,
    means: Array,
    variances: Array,
    costs: Array,
    sharpness: float,
    counts: Array,
    sums: Array,
    products: Array,
) -> float:
    """As `sum_complete`, for diagonal covariances and samples in which NaN marks a gap.

    A row of `costs` has what each feature that is there adds, and then a constant.
    """
    n_components, size = means.shape
    shares, scales = np.empty((n_components, BLOCK), np.float32), np.empty((1, BLOCK), np.float32)
    precisions, likelihood = np.float32(1) / variances, 0.0
    for block in blocks:
        for at in range(0, BLOCK, LANES):
            for k in range(n_components):
                cost = element(costs, k, size)
                for i in range(size):
                    x = load(block, i, at) - element(means, k, i)
                    own = x * x * element(precisions, k, i) + element(costs, k, i)
                    cost += where_less(own, np.inf, own, 0)
                store(shares, k, at, cost)
        likelihood += _share_out(block, shares, sharpness, scales)
        for k in range(n_components):
            counts[k] += _normalise(shares, k, scales)
            for i in range(size):
                first = second = splat(0)
                for at in range(0, BLOCK, LANES):
                    x, share = load(block, i, at) - element(means, k, i), load(shares, k, at)
                    first += share * where_less(absolute(x), np.inf, x, 0)
                    second += share * where_less(absolute(x), np.inf, x * x, variances[k, i])
                sums[k, i] += total(first)
                products[k, i, i] += total(second)
    return likelihood
