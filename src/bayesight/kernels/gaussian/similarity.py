"""Samples against stored examples. Samples are float32 (features, a multiple of LANES)."""

import numpy as np

from bayesight.kernels.compile import kernel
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
)
from bayesight.types import Array


@kernel
def laplace_similarities(planes: Array, examples: Array, out: Array) -> None:
    """out[example, sample] = exp(-city-block distance)."""
    for start in range(0, planes.shape[1], LANES):
        block = np.ascontiguousarray(planes[:, start : start + LANES])
        for i in range(len(examples)):
            distance = splat(0.0)
            for j in range(len(block)):
                distance = distance - absolute(load(block, j, 0) - element(examples, i, j))
            store(out, i, start, exp(distance))


@kernel
def sum_neighbours(planes: Array, examples: Array, owners: Array, power: float, out: Array) -> None:
    """out[owner, sample] = the sum of (1 + d² / (1 + nearest d²)) ** -power."""
    squares = np.empty((len(examples), LANES), np.float32)
    sums = np.empty((len(out), LANES), np.float32)
    for start in range(0, planes.shape[1], LANES):
        block = np.ascontiguousarray(planes[:, start : start + LANES])
        nearest = splat(1e30)
        for i in range(len(examples)):
            square = splat(0.0)
            for j in range(len(block)):
                step = load(block, j, 0) - element(examples, i, j)
                square = square + step * step
            store(squares, i, 0, square)
            nearest = minimum(nearest, square)
        narrowing = 1.0 / (nearest + 1.0)
        sums[:] = 0
        for i in range(len(examples)):
            falloff = log(load(squares, i, 0) * narrowing + 1.0)
            store(sums, owners[i], 0, load(sums, owners[i], 0) + exp(falloff * -power))
        out[:, start : start + LANES] = sums
