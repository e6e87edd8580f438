"""Gaussian scoring of band-major pixels, `LANES` pixels at a time.

A component's cost is -2 log(prior x weight x density), and the least cost wins. An output with
no rows is not wanted. There must be at least `LANES` pixels.
"""

from typing import Any

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.kernels.lanes import (
    LANES,
    all_less,
    element,
    exp,
    load,
    load_standardised,
    log,
    maximum,
    minimum,
    splat,
    store,
    where_less,
)
from bayesight.types import Array

ROWS_AT_ONCE = 4
# Before this many rows few components are out, and a mispredicted branch costs more than it saves.
_ROWS_BEFORE_TESTING = 8
# A component this far behind has about 2e-9 of the winner's posterior, which counts as none.
NEGLIGIBLE_COST = 40.0
# Standardised values are cut off here so that costs stay finite in float32.
_FARTHEST = 1e12


@inlined
def _standardise(
    pixels: Array, start: int, bands: Array, centre: Array, scale: Array, tile: Array
) -> None:
    for j in range(len(bands)):
        values = load_standardised(pixels, bands[j], start, centre[j], scale[j])
        store(tile, j, 0, minimum(maximum(values, -_FARTHEST), _FARTHEST))


@inlined
def _distance(
    size: int, tile: Array, weights: Array, k: int, constant: float, bar: Any, near: Any
) -> Any:
    """||W x + shift||², where `weights[k]` holds W's triangle and the shifts in reading order.

    The sum only grows, so it stops once every lane costs over `bar` and lies beyond `near`.
    """
    distance, at = splat(0), 0
    for row in range(size % ROWS_AT_ONCE):
        a = element(weights, k, at)
        for j in range(row + 1):
            a += element(weights, k, at + 1 + j) * load(tile, j, 0)
        at += row + 2
        distance += a * a
    for row in range(size % ROWS_AT_ONCE, size, ROWS_AT_ONCE):
        a, b = element(weights, k, at), element(weights, k, at + 1)
        c, d = element(weights, k, at + 2), element(weights, k, at + 3)
        at += 4
        for j in range(row + 1):
            x = load(tile, j, 0)
            a += element(weights, k, at) * x
            b += element(weights, k, at + 1) * x
            c += element(weights, k, at + 2) * x
            d += element(weights, k, at + 3) * x
            at += 4
        x, y, z = load(tile, row + 1, 0), load(tile, row + 2, 0), load(tile, row + 3, 0)
        b += element(weights, k, at) * x
        c += element(weights, k, at + 1) * x
        d += element(weights, k, at + 2) * x
        c += element(weights, k, at + 3) * y
        d += element(weights, k, at + 4) * y
        d += element(weights, k, at + 5) * z
        at += 6
        distance = distance + a * a + b * b + c * c + d * d
        worth_testing = _ROWS_BEFORE_TESTING <= row + ROWS_AT_ONCE < size
        if worth_testing and all_less(bar, distance + constant) and all_less(near, distance):
            break
    return distance


@inlined
def _costs(
    size: int,
    tile: Array,
    weights: Array,
    constants: Array,
    first: int,
    margin: Any,
    near: Any,
    costs: Array,
) -> tuple[Any, Any]:
    """Fill `costs`, exactly where within `margin` of the least; returns that and `near`."""
    least = splat(np.inf)
    for turn in range(len(costs)):
        k = first if turn == 0 else turn - (turn <= first)
        distance = _distance(size, tile, weights, k, constants[k], least + margin, near)
        cost = distance + constants[k]
        store(costs, k, 0, cost)
        least, near = minimum(cost, least), minimum(distance, near)
    return least, near


@inlined
def _first_with(least: Any, costs: Array) -> Any:
    """A tie goes to the first component, whichever was scored first."""
    index = best = splat(len(costs) - 1)
    for k in range(len(costs) - 2, -1, -1):
        index -= 1
        best = where_less(least, load(costs, k, 0), best, index)
    return best


@inlined
def _posteriors(
    costs: Array, least: Any, owners: Array, sums: Array, out: Array, start: int
) -> Any:
    """Sum each class's components and normalise; returns the likeliest class."""
    for k in range(len(sums)):
        store(sums, k, 0, splat(0))
    whole, bar = splat(0), least + NEGLIGIBLE_COST
    for k in range(len(owners)):
        cost = load(costs, k, 0)
        if not all_less(bar, cost):
            share = where_less(bar, cost, 0, exp((least - cost) * 0.5))
            store(sums, owners[k], 0, load(sums, owners[k], 0) + share)
            whole += share
    most, best, scale = splat(-1), splat(0), 1 / whole
    for k in range(len(sums)):
        share = load(sums, k, 0)
        best, most = where_less(most, share, k, best), maximum(most, share)
        if len(out):
            store(out, k, start, minimum(share * scale, 1))
    return best


@kernel
def score_quadratic(
    pixels: Array,
    bands: Array,
    centre: Array,
    scale: Array,
    weights: Array,
    constants: Array,
    owners: Array,
    labels: Array,
    posteriors: Array,
    nearest: Array,
) -> None:
    """Fill class indices, posteriors and the least squared Mahalanobis distance."""
    count, n_components, n_classes = pixels.shape[1], len(owners), owners[-1] + 1
    tile = np.empty((len(bands), LANES), np.float32)
    costs = np.empty((n_components, LANES), np.float32)
    sums = np.empty((n_classes, LANES), np.float32)
    soft = len(posteriors) > 0 or n_components > n_classes
    margin = np.float32(NEGLIGIBLE_COST if soft else 0)
    favourite = 0  # neighbours mostly share a class, so the last winner sets a bar early
    for block in range(0, count, LANES):
        start = min(block, count - LANES)
        _standardise(pixels, start, bands, centre, scale, tile)
        near = splat(np.inf if len(nearest) else -1)
        if len(bands) == 3:  # a size known when compiling lets the loops unroll
            least, near = _costs(3, tile, weights, constants, 0, margin, near, costs)
        elif len(bands) == 4:
            least, near = _costs(4, tile, weights, constants, 0, margin, near, costs)
        else:
            least, near = _costs(
                len(bands), tile, weights, constants, favourite, margin, near, costs
            )
        best = _first_with(least, costs)
        if len(bands) > _ROWS_BEFORE_TESTING:
            store(tile, 0, 0, best)
            favourite = int(tile[0, LANES - 1])
        if soft:
            best = _posteriors(costs, least, owners, sums, posteriors, start)
        store(labels, 0, start, best)
        if len(nearest):
            store(nearest, 0, start, near)


@kernel
def score_linear(
    pixels: Array,
    bands: Array,
    centre: Array,
    scale: Array,
    slopes: Array,
    constants: Array,
    owners: Array,
    labels: Array,
    posteriors: Array,
) -> None:
    """The same for classes that share a covariance, whose quadratic term cancels."""
    count, n_classes = pixels.shape[1], len(owners)
    tile = np.empty((len(bands), LANES), np.float32)
    costs = np.empty((n_classes, LANES), np.float32)
    sums = np.empty_like(costs)
    for block in range(0, count, LANES):
        start = min(block, count - LANES)
        _standardise(pixels, start, bands, centre, scale, tile)
        least = splat(np.inf)
        for k in range(n_classes):
            cost = splat(constants[k])
            for j in range(len(bands)):
                cost += element(slopes, k, j) * load(tile, j, 0)
            store(costs, k, 0, cost)
            least = minimum(cost, least)
        best = _first_with(least, costs)
        if len(posteriors):
            best = _posteriors(costs, least, owners, sums, posteriors, start)
        store(labels, 0, start, best)


@kernel
def score_log_joint(
    pixels: Array,
    bands: Array,
    centre: Array,
    scale: Array,
    weights: Array,
    constants: Array,
    owners: Array,
    out: Array,
) -> None:
    """Fill log(prior x likelihood) for every class, however unlikely."""
    count, never = pixels.shape[1], splat(np.inf)
    tile = np.empty((len(bands), LANES), np.float32)
    for block in range(0, count, LANES):
        start = min(block, count - LANES)
        _standardise(pixels, start, bands, centre, scale, tile)
        for k in range(len(owners)):
            distance = _distance(len(bands), tile, weights, k, constants[k], never, never)
            joint = (distance + constants[k]) * -0.5
            if k and owners[k] == owners[k - 1]:
                others = load(out, owners[k], start)
                larger = maximum(joint, others)
                joint = larger + log(1 + exp(minimum(joint, others) - larger))
            store(out, owners[k], start, joint)
