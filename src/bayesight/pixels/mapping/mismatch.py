"""Telling input that is plainly wrong for a model from a scene that is merely unlike its own."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import permutations

import numpy as np

from bayesight.errors import listing
from bayesight.learning.domain import Domain
from bayesight.models.sampling import subsample
from bayesight.run import option
from bayesight.types import Array

_MOST_PERMUTED = 4
_TIMES_NEARER, _SHARE_NEARER = 5, 0.75  # a grey background fits in any order
_LEAST_STUCK = 64
_READ_AGAIN = 128

_Readings = dict[tuple[str, str], Callable[[Array], Array]]


def what_is_wrong(
    domain: Domain, rows: Array, misfit: Array, names: Sequence[str]
) -> tuple[str, str] | None:
    """The problem and its cure, if the scene has other units, another band order or a dead band."""
    if off := domain.in_other_units(rows, names, each_own=False):
        cure = f"Check its units and its nodata value ({option('nodata')})"
        return f"This image seems to be in other units than the model: {off}.", cure
    if np.mean(misfit <= 0.5) >= _SHARE_NEARER:  # as the training scene does
        return None
    readings = _orders(len(names))
    if np.median(misfit) > 1:
        readings |= _without_dead_bands(rows, names)
    return domain.better_reading(
        subsample(rows, _READ_AGAIN), readings, _TIMES_NEARER, _SHARE_NEARER
    )


def how_unlike(domain: Domain, rows: Array, misfit: Array, names: Sequence[str]) -> str:
    """A warning for a scene most of which fits no class; empty for any other."""
    if (lost := np.mean(misfit > 1)) <= 0.5:
        return ""
    off = domain.what_is_off(rows, names)
    return (
        f"{lost:.0%} of this image fits none of the model's classes{f' ({off})' * bool(off)}, so "
        "the map may be poor. Check it, or train on this image."
    )


def _orders(count: int) -> _Readings:
    bands = range(count)
    orders = list(permutations(bands))[1:] if count <= _MOST_PERMUTED else [tuple(bands[::-1])]
    return {
        (
            f"This image fits the model far better in the band order {listing(np.add(order, 1))}.",
            f"Pick the bands in that order with {option('bands')}",
        ): partial(np.take, indices=order, axis=1)
        for order in orders
    }


def _without_dead_bands(rows: Array, names: Sequence[str]) -> _Readings:
    stuck = (np.sum(rows == 0, axis=0) >= _LEAST_STUCK) & ~(np.abs(rows) > 0).any(axis=0)
    if not stuck.any():
        return {}
    problem = f"This image is all 0, unlike in training, in {listing(np.array(names)[stuck])}."
    cure = f"If that is no measurement, leave it out with {option('nodata', 0)}"
    return {(problem, cure): lambda rows: np.where(stuck, np.nan, rows)}
