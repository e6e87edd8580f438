"""Regions that might be objects. They may overlap, until the likeliest are chosen."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayesight.features.regions import renumbered
from bayesight.kernels.image import candidates as k
from bayesight.types import Array

# A candidate is passed over if likelier ones have taken more than the rest of it.
_LEAST_FREE = 0.85


class Shapes(NamedTuple):
    area: Array
    elongation: Array
    misfit: Array
    """The share that lies outside the ellipse of the same moments."""
    rim_length: Array
    on_border: Array
    """The share of the outline that is the picture's edge."""


class Summary(NamedTuple):
    """Of one plane: inside each region, on its rim, and just beyond."""

    mean: Array
    spread: Array
    most: Array
    rim: Array
    rim_spread: Array
    rim_most: Array
    rim_least: Array
    around: Array
    around_spread: Array
    dome: Array
    """Its correlation with nearness to the centre."""


@dataclass(frozen=True, eq=False)
class Candidates:
    shape: tuple[int, ...]
    starts: Array
    pixels: Array
    """Flat indices. Those of candidate k run from `starts[k]` to `starts[k + 1]`."""

    @classmethod
    def of(cls, shape: tuple[int, ...], regions: Sequence[Array]) -> Candidates:
        pixels = np.concatenate([np.empty(0, np.int32), *regions], dtype=np.int32)
        return cls(shape, np.cumsum([0, *map(len, regions)]), pixels)

    @classmethod
    def of_labels(cls, labels: Array) -> Candidates:
        """The labels must run from 1 without gaps."""
        at = np.flatnonzero(labels)
        return cls.of(labels.shape, grouped(at, labels.ravel()[at] - 1))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __add__(self, other: Candidates) -> Candidates:
        starts = np.append(self.starts, other.starts[1:] + self.starts[-1])
        return Candidates(self.shape, starts, np.append(self.pixels, other.pixels))

    def describe(self, planes: Sequence[Array]) -> tuple[Shapes, list[Summary]]:
        shapes = np.empty((len(self), k.N_SHAPES))
        summaries = np.empty((len(self), k.N_SUMMARIES, len(planes)))
        stacked = np.stack(planes, axis=2, dtype=np.float32)
        k.describe(self.starts, self.pixels, stacked, shapes, summaries)
        return Shapes(*shapes.T), [Summary(*each) for each in summaries.T]

    def shared(self, labels: Array) -> sparse.coo_array:
        """How many pixels each candidate shares with each label but 0."""
        under = labels.ravel()[self.pixels]
        shape = len(self), int(labels.max()) + 1
        table = sparse.csr_array(((under > 0).astype(np.int32), under, self.starts.copy()), shape)
        table.sum_duplicates()
        table.eliminate_zeros()
        return table.tocoo()

    def overlaps(self, labels: Array) -> Array:
        """Each one's greatest intersection over union with a labelled object."""
        both, best = self.shared(labels), np.zeros(len(self))
        either = np.diff(self.starts)[both.row] + np.bincount(labels.ravel())[both.col] - both.data
        np.maximum.at(best, both.row, both.data / either)
        return best

    def likeliest(
        self, scores: Array, least: float, free: float = _LEAST_FREE
    ) -> tuple[Array, Array]:
        """A label image of the best that do not overlap, and which candidate each label is."""
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= least)]
        out = np.zeros(self.shape, np.int32)
        k.claim(self.starts, self.pixels, order, free, out.ravel())
        labels, chosen = renumbered(out)
        return labels, chosen - 1

    def most_gainful(self, gains: Array) -> tuple[Array, Array]:
        """As `likeliest`, but many good ones outweigh a better one that holds them."""
        order = np.argsort(np.diff(self.starts), kind="stable")
        out = np.zeros(self.shape, np.int32)
        k.pack(self.starts, self.pixels, order[gains[order] > 0], gains, out.ravel())
        labels, chosen = renumbered(out)
        return labels, chosen - 1


def grouped(items: Array, groups: Array) -> list[Array]:
    """The items of group 0, 1 and so on."""
    items, ends = items[np.argsort(groups, kind="stable")], np.bincount(groups).cumsum().tolist()
    return [items[start:end] for start, end in itertools.pairwise([0, *ends])]
