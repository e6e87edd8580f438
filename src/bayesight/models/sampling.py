"""Drawing samples. Every draw is seeded, so that training twice gives the same model."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from bayesight.types import Array

T = TypeVar("T")


def subsample(rows: Array, most: int, rng: np.random.Generator | None = None) -> Array:
    """At most so many, in their order. A stride could fall on the same columns of every row."""
    if len(rows) <= most:
        return rows
    return rows[_drawn(len(rows), most, rng) if rng else _usual_draw(len(rows), most)]


def _drawn(count: int, most: int, rng: np.random.Generator | None = None) -> Array:
    return np.sort((rng or np.random.default_rng(0)).choice(count, most, replace=False))


_usual_draw = functools.lru_cache(maxsize=4)(_drawn)  # the images of a folder are of one size


def spaced(items: Sequence[T], most: int) -> list[T]:
    """At most so many, as far apart as they can be: for lists whose neighbours are alike."""
    count = min(most, len(items))
    return [items[i * len(items) // count] for i in range(count)]


def per_class(labels: Array, most: int | Array) -> Array:
    """Indices, in random order, of at most so many samples of each class."""
    rng = np.random.default_rng(0)
    order = rng.permutation(len(labels))
    limits = most[labels[order]] if isinstance(most, np.ndarray) else most
    return rng.permutation(order[turns(labels[order]) < limits])


def in_proportion(labels: Array, most: int, least: int) -> Array:
    """`per_class` of about `most` samples in all, which leaves no class with under `least`."""
    return per_class(labels, np.maximum(most * np.bincount(labels) / len(labels), least))


def turns(keys: Array) -> Array:
    """How many equal keys come before each one."""
    order = np.argsort(keys, kind="stable")
    before = np.empty(len(keys), np.intp)
    before[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return before


def tickets_of(positions: Array) -> Array:
    """A pseudo-random number for each position: SplitMix64's output, which never gives a tie."""
    mixed = positions.astype(np.uint64) + 0x9E3779B97F4A7C15
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB
    return mixed ^ (mixed >> 31)


def lowest(tickets: Array, most: int, labels: Array | None = None) -> Array:
    """The indices, ascending, of the `most` lowest tickets: of all, or of each class."""
    groups = [np.arange(len(tickets))]
    if labels is not None:
        order = np.argsort(labels, kind="stable")
        groups = np.split(order, 1 + np.flatnonzero(np.diff(labels[order])))
    kept = [g[np.argpartition(tickets[g], most)[:most]] if len(g) > most else g for g in groups]
    return np.sort(np.concatenate(kept))


@dataclass(frozen=True, eq=False)
class Reservoir:
    """A uniform sample of a stream: the items with the lowest tickets.

    Reservoirs merge into the sample of all their streams, so no batching changes the draw.
    """

    most: int
    tickets: Array
    columns: tuple[Array, ...]
    """What is kept of each item, along the first axis."""

    @classmethod
    def of(cls, most: int, tickets: Array, *columns: Array) -> Reservoir:
        kept = lowest(tickets, most)
        return cls(most, tickets[kept], tuple(column[kept] for column in columns))

    def merged(self, *others: Reservoir) -> Reservoir:
        columns = zip(*((part.tickets, *part.columns) for part in (self, *others)), strict=True)
        return Reservoir.of(self.most, *map(np.concatenate, columns))
