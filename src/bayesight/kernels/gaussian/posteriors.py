"""Posteriors shaped (classes, samples), where the samples are a multiple of `LANES`."""

from typing import Any

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.kernels.lanes import (
    LANES,
    element,
    exp,
    load,
    log,
    maximum,
    minimum,
    splat,
    store,
    where_less,
)
from bayesight.types import Array


@inlined
def _divide(shares: Array, at: int, whole: Any) -> None:
    scale = 1 / whole
    for k in range(len(shares)):
        store(shares, k, at, minimum(load(shares, k, at) * scale, 1))


@kernel
def student_posteriors(
    densities: Array, constants: Array, owners: Array, freedom: float, size: int, out: Array
) -> None:
    """From each component's Gaussian log density to the posteriors of Student-t classes.

    The two rows of `constants` hold each component's log density at its mean, and the log of
    that density times its prior.
    """
    joints = np.empty((len(owners), LANES), np.float32)
    widen, power = np.float32(2 / freedom), np.float32((freedom + size) / 2)
    for at in range(0, densities.shape[1], LANES):
        most, whole = splat(-np.inf), splat(0)
        for c in range(len(owners)):
            fall = maximum(element(constants, 0, c) - load(densities, c, at), 0)
            joint = element(constants, 1, c) - log(1 + fall * widen) * power
            store(joints, c, 0, joint)
            most = maximum(joint, most)
        for k in range(len(out)):
            store(out, k, at, splat(0))
        for c in range(len(owners)):
            # The floor keeps later sums clear of subnormal floats, which are very slow.
            share = exp(maximum(load(joints, c, 0) - most, -25))
            store(out, owners[c], at, load(out, owners[c], at) + share)
            whole += share
        _divide(out, at, whole)


@inlined
def _normalise(scores: Array, at: int) -> None:
    most, whole = splat(-np.inf), splat(0)
    for k in range(len(scores)):
        most = maximum(load(scores, k, at), most)
    for k in range(len(scores)):
        share = exp(load(scores, k, at) - most)
        store(scores, k, at, share)
        whole += share
    _divide(scores, at, whole)


@kernel
def softmax(scores: Array, log_odds: Array) -> None:
    """In place, after adding the odds, which are one row."""
    for at in range(0, scores.shape[1], LANES):
        for k in range(len(scores)):
            store(scores, k, at, load(scores, k, at) + element(log_odds, 0, k))
        _normalise(scores, at)


@kernel
def sharpened(shares: Array, doubt: float, power: float, log_odds: Array, out: Array) -> None:
    """`(shares + doubt) ** power` times the odds, which are one row; normalised."""
    for at in range(0, shares.shape[1], LANES):
        for k in range(len(shares)):
            store(out, k, at, log(load(shares, k, at) + doubt) * power + element(log_odds, 0, k))
        _normalise(out, at)


@kernel
def _first_largest(shares: Array, out: Array) -> None:
    for at in range(0, shares.shape[1], LANES):
        most, best = splat(-1), splat(0)
        for k in range(len(shares)):
            share = load(shares, k, at)
            best, most = where_less(most, share, k, best), maximum(share, most)
        store(out, 0, at, best)


def likeliest(shares: Array) -> Array:
    """`shares.argmax(axis=0)` for any number of samples. NumPy would transpose them first."""
    whole = np.ascontiguousarray(in_whole_lanes(shares), np.float32)
    out = np.empty((1, whole.shape[1]), np.int32)
    _first_largest(whole, out)
    return out[0, : shares.shape[1]]


def in_whole_lanes(planes: Array) -> Array:
    """The planes, padded with zeros if need be."""
    spare = -planes.shape[1] % LANES
    return np.pad(planes, ((0, 0), (0, spare))) if spare else planes
