"""What every job hands over to be learned from."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesight.evaluate.folds import NEVER_HELD_OUT, group_folds
from bayesight.models import Moments, class_moments
from bayesight.models.rules import Naming
from bayesight.models.sampling import in_proportion
from bayesight.types import Array

_LEAST_OF_A_CLASS = 50
# Folds x classes x numbers³: the work of factoring covariances that a side issue is worth.
_MOST_FACTORING = 4e8


@dataclass(frozen=True, eq=False)
class LabelledRows:
    rows: Array
    """Numbers, then categories as the indices of their levels. NaN is a gap."""
    labels: Array
    groups: Array
    """Rows that share a number are held out together."""
    naming: Naming
    levels: tuple[int, ...] = ()
    """How many levels each category has."""
    dealt: Array | None = None
    """The folds, if they are settled already."""
    census: list[Moments] | None = None
    """The moments of each class, if the rows are only a sample of it."""

    @classmethod
    def of(
        cls,
        rows: Array,
        labels: Array,
        groups: Array | None = None,
        naming: Naming | None = None,
        levels: tuple[int, ...] = (),
    ) -> LabelledRows:
        """By default each row is a group, and classes and features go by their numbers."""
        naming = naming or Naming.numbered(int(labels.max()) + 1, rows.shape[1])
        return cls(rows, labels, np.arange(len(rows)) if groups is None else groups, naming, levels)

    @property
    def n_classes(self) -> int:
        return len(self.naming.classes)

    @property
    def counts(self) -> Array:
        return np.bincount(self.labels, minlength=self.n_classes)

    @property
    def shares(self) -> Array:
        return self.counts / len(self.labels)

    @cached_property
    def folds(self) -> Array:
        return group_folds(self.labels, self.groups) if self.dealt is None else self.dealt

    @cached_property
    def moments(self) -> list[Moments]:
        return self.census or class_moments(self.rows, self.labels, self.n_classes)

    @cached_property
    def numbers(self) -> LabelledRows:
        """The same samples without their categories."""
        if not self.levels:
            return self
        size = self.rows.shape[1] - len(self.levels)
        naming = replace(self.naming, features=self.naming.features[:size])
        return replace(self, rows=self.rows[:, :size], naming=naming, levels=(), dealt=self.folds)

    def take(self, which: Array) -> LabelledRows:
        rows, labels, groups = self.rows[which], self.labels[which], self.groups[which]
        return LabelledRows(rows, labels, groups, self.naming, self.levels, self.folds[which])

    def first_folds(self, count: float) -> LabelledRows:
        """The same samples, of which only so many folds are held out; at least one."""
        kept = np.unique(self.folds[self.folds != NEVER_HELD_OUT])[: max(math.ceil(count), 1)]
        return replace(self, dealt=np.where(np.isin(self.folds, kept), self.folds, NEVER_HELD_OUT))

    def affordable(self) -> LabelledRows:
        """With no more folds than Gaussians of so many numbers can quickly be fitted to."""
        size = max(self.rows.shape[1] - len(self.levels), 1)
        return self.first_folds(_MOST_FACTORING / (self.n_classes * size**3))

    def sample(self, most: int) -> Array:
        """Shuffled indices of about `most` rows, in which no class is left with only a few."""
        return in_proportion(self.labels, most, _LEAST_OF_A_CLASS)


def twins(rows: Array, labels: Array) -> Array:
    """Copies of a row as groups, so that none is checked against its own twin.

    Where most rows repeat, the values are simply coarse, and new rows will repeat them too.
    """
    keys = np.ascontiguousarray(np.column_stack([rows, labels]))
    _, copies = np.unique(keys.view(f"V{keys.strides[0]}").ravel(), return_inverse=True)
    few = copies.max() + 1 > 0.4 * len(rows) and rows.shape[1] > 2
    return copies if few else np.arange(len(rows))
