"""Neighbourhood filters on flattened planes, where a neighbour is an offset along the row.

Each fills `out` from `first` to at least `last`, and reads as far beyond as its offsets reach.
`valid` is one row of ones and zeros, and planes are zero wherever it is.
"""

from typing import Any

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.kernels.lanes import (
    LANES,
    element,
    load,
    log,
    maximum,
    splat,
    sqrt,
    store,
    where_less,
)
from bayesight.types import Array


@kernel
def mix(planes: Array, matrix: Array, out: Array) -> None:
    """`matrix @ planes`, rounded alike wherever a pixel lies, which BLAS does not promise."""
    last = len(matrix) - 1
    for at in range(0, planes.shape[1], LANES):
        for a in range(0, len(matrix), 4):  # four rows share each load; the last may repeat
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            p = q = r = s = splat(0)
            for j in range(len(planes)):
                x = load(planes, j, at)
                p, q = p + element(matrix, a, j) * x, q + element(matrix, b, j) * x
                r, s = r + element(matrix, c, j) * x, s + element(matrix, d, j) * x
            store(out, a, at, p)
            store(out, b, at, q)
            store(out, c, at, r)
            store(out, d, at, s)


@inlined
def _convolve(planes: Array, j: int, at: int, taps: Array, step: int) -> Any:
    whole = element(taps, 0, 0) * load(planes, j, at)
    for tap in range(1, taps.shape[1]):
        pair = load(planes, j, at - tap * step) + load(planes, j, at + tap * step)
        whole += element(taps, 0, tap) * pair
    return whole


@kernel
def blur(
    planes: Array,
    taps: Array,
    gain: Array,
    stride: int,
    first: int,
    last: int,
    across: Array,
    out: Array,
) -> None:
    """A separable, symmetric filter whose taps run from the centre outward, times `gain`.

    `out` may be `planes` itself. `across` is a spare plane.
    """
    for j in range(len(planes)):
        for at in range(first, last, LANES):
            store(across, 0, at, _convolve(planes, j, at, taps, 1))
        for at in range(first, last, LANES):
            store(out, j, at, _convolve(across, 0, at, taps, stride) * load(gain, 0, at))


@kernel
def less_squares(squares: Array, means: Array) -> None:
    """From mean squares to variances, in place."""
    for j in range(len(squares)):
        for at in range(0, squares.shape[1], LANES):
            mean = load(means, j, at)
            store(squares, j, at, maximum(load(squares, j, at) - mean * mean, 0))


@kernel
def logarithms(planes: Array, floor: float) -> None:
    """`log(planes + floor)`, in place."""
    for j in range(len(planes)):
        for at in range(0, planes.shape[1], LANES):
            store(planes, j, at, log(load(planes, j, at) + floor))


@kernel
def squared_steps(
    planes: Array, valid: Array, offsets: Array, first: int, last: int, out: Array
) -> None:
    """The mean squared difference from the valid neighbours at `offsets`."""
    for j in range(len(planes)):
        for at in range(first, last, LANES):
            centre, whole, count = load(planes, j, at), splat(0), splat(0)
            for offset in offsets:
                present = load(valid, 0, at + offset)
                step = (load(planes, j, at + offset) - centre) * present
                whole += step * step
                count += present
            store(out, j, at, whole * load(valid, 0, at) / maximum(count, 1))


@inlined
def _rise(planes: Array, valid: Array, j: int, at: int, offset: int) -> Any:
    """How much higher a neighbour is. An absent one continues the slope from the other side."""
    centre = load(planes, j, at)
    opposite = (centre - load(planes, j, at - offset)) * load(valid, 0, at - offset)
    ahead = load(planes, j, at + offset) - centre
    return where_less(0, load(valid, 0, at + offset), ahead, opposite) * load(valid, 0, at)


@kernel
def derivatives(
    planes: Array, valid: Array, step: int, stride: int, first: int, last: int, out: Array
) -> None:
    """Three rows a plane: the gradient's length, and the Hessian's mean and half-spread.

    The last two are the mean of its eigenvalues and half their difference.
    """
    down, slope, bend = step * stride, 0.5 / step, 0.5 / step**2
    offsets = np.array([step, down, down + step, down - step])
    odd, even = np.empty((4, LANES), np.float32), np.empty((4, LANES), np.float32)
    for j in range(len(planes)):
        for at in range(first, last, LANES):
            for way in range(4):
                ahead = _rise(planes, valid, j, at, offsets[way])
                behind = _rise(planes, valid, j, at, -offsets[way])
                store(odd, way, 0, ahead - behind)
                store(even, way, 0, ahead + behind)
            x, y, xx, yy = load(odd, 0, 0), load(odd, 1, 0), load(even, 0, 0), load(even, 1, 0)
            skew = (load(even, 2, 0) - load(even, 3, 0)) * 0.5
            store(out, 3 * j, at, sqrt(x * x + y * y) * slope)
            store(out, 3 * j + 1, at, (xx + yy) * bend)
            store(out, 3 * j + 2, at, sqrt((xx - yy) * (xx - yy) + skew * skew) * bend)


@inlined
def _conductance(guide: Array, at: int, offset: int) -> Any:
    apart = splat(0)
    for j in range(len(guide)):
        step = load(guide, j, at + offset) - load(guide, j, at)
        apart += step * step
    resistance = 1 + apart * apart
    return maximum(0.25 / (resistance * resistance), 0)


@kernel
def diffuse(
    planes: Array, guide: Array, offset: int, first: int, last: int, weights: Array, out: Array
) -> None:
    """Trade with the two neighbours at `offset`, less the more they differ in `guide`.

    Nothing is traded with a pixel whose guide is NaN. `weights` is a spare plane.
    """
    for at in range(first, last, LANES):
        store(weights, 0, at, _conductance(guide, at, offset))
    for j in range(len(planes)):
        for at in range(first, last, LANES):
            own = load(planes, j, at)
            ahead = load(weights, 0, at) * (load(planes, j, at + offset) - own)
            behind = load(weights, 0, at - offset) * (load(planes, j, at - offset) - own)
            store(out, j, at, own + ahead + behind)
