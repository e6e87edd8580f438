"""A small ReLU network on planes shaped (features, samples), `LANES` samples at a time."""

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.kernels.lanes import LANES, element, load, maximum, minimum, splat, sqrt, store
from bayesight.types import Array

UNITS_AT_ONCE = 4
SOFT_LIMIT = 3.0
"""Standardised inputs approach this, so that no outlier drives a unit far past its training."""
_FARTHEST = 1e12  # its square is still a float32


@inlined
def _layer(
    inputs: Array, count: int, weights: Array, units: range, floor: float, out: Array
) -> None:
    for unit in units:
        a, b = element(weights, unit, 0), element(weights, unit + 1, 0)
        c, d = element(weights, unit + 2, 0), element(weights, unit + 3, 0)
        for j in range(count):
            x = load(inputs, j, 0)
            a += element(weights, unit, j + 1) * x
            b += element(weights, unit + 1, j + 1) * x
            c += element(weights, unit + 2, j + 1) * x
            d += element(weights, unit + 3, j + 1) * x
        row = unit - units.start
        store(out, row, 0, maximum(a, floor))
        store(out, row + 1, 0, maximum(b, floor))
        store(out, row + 2, 0, maximum(c, floor))
        store(out, row + 3, 0, maximum(d, floor))


@kernel
def forward(planes: Array, scaling: Array, weights: Array, widths: Array, out: Array) -> None:
    """The rows of `scaling` are centres, scales, and then each knot and 1 / the step to the next.

    Those of `weights` are units, bias first. `widths` counts the units of each layer, in multiples
    of `UNITS_AT_ONCE`.
    """
    most = len(planes)
    for width in widths:  # `widths.max()` takes as long to compile as all the rest
        most = max(most, width)
    here, there = np.empty((most, LANES), np.float32), np.empty((most, LANES), np.float32)
    for at in range(0, planes.shape[1], LANES):
        for j in range(len(planes)):
            x = load(planes, j, at)
            place = splat(0) if len(scaling) > 2 else x
            for k in range(2, len(scaling), 2):
                beyond = (x - element(scaling, k, j)) * element(scaling, k + 1, j)
                place += minimum(maximum(beyond, 0), 1)
            z = (place - element(scaling, 0, j)) * element(scaling, 1, j)
            z = minimum(maximum(z, -_FARTHEST), _FARTHEST)
            store(here, j, 0, z / sqrt(1 + z * z * SOFT_LIMIT**-2))
        count, first = len(planes), 0
        for layer in range(len(widths)):
            floor = 0.0 if layer < len(widths) - 1 else -np.inf
            units = range(first, first + widths[layer], UNITS_AT_ONCE)
            _layer(here, count, weights, units, floor, there)
            here, there, count, first = there, here, widths[layer], first + widths[layer]
        for k in range(len(out)):
            store(out, k, at, load(here, k, 0))
