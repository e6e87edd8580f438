"""Rows of numbers followed by categories, which count as independent evidence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesight.models.gaussian import GaussianClasses
from bayesight.models.histogram import HistogramClasses
from bayesight.types import Array


def category_shares(codes: Array, labels: Array, n_classes: int, n_levels: int) -> Array:
    """p(level | class) as (levels, classes), with Laplace's one extra count for each level."""
    known = ~np.isnan(codes)
    counts = np.ones((n_levels, n_classes))
    np.add.at(counts, (codes[known].astype(np.intp), labels[known]), 1)
    return counts / counts.sum(axis=0)


@dataclass(frozen=True, eq=False)
class MixedClasses:
    """A category is the index of its level, as a float so that NaN can mark a gap."""

    numbers: GaussianClasses | HistogramClasses | None
    categories: Sequence[Array]
    """What `category_shares` gives, for each of the last columns."""

    @property
    def n_classes(self) -> int:
        return self.numbers.n_classes if self.numbers else int(self.categories[0].shape[1])

    def log_likelihood(self, rows: Array) -> Array:
        """log p(row | class), shaped (samples, classes)."""
        first = rows.shape[1] - len(self.categories)
        out = np.zeros((len(rows), self.n_classes))
        if self.numbers:
            out += self.numbers.log_likelihood(rows[:, :first])
        for codes, shares in zip(rows.T[first:], self.categories, strict=True):
            known = ~np.isnan(codes)
            out[known] += np.log(shares)[codes[known].astype(np.intp)]
        return out
