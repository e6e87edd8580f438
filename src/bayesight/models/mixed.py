"""Rows of numbers followed by categories, which count as independent evidence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesight.models.likelihood import Likelihood, has_form, require
from bayesight.types import Array


@dataclass(frozen=True, eq=False)
class MixedClasses(Likelihood):
    """A category is the index of its level, as a float so that NaN can mark a gap."""

    numbers: Likelihood | None
    categories: tuple[Array, ...]
    """For each of the last columns, p(level | class) as (levels, classes)."""

    @classmethod
    def fit(
        cls, codes: Array, labels: Array, n_classes: int, levels: Sequence[int]
    ) -> MixedClasses:
        """Of categories alone, with Laplace's one extra count for each level."""
        tables = []
        for column, size in zip(codes.T, levels, strict=True):
            counts, known = np.ones((size, n_classes)), ~np.isnan(column)
            np.add.at(counts, (column[known].astype(np.intp), labels[known]), 1)
            tables.append(counts / counts.sum(axis=0))
        return cls(None, tuple(tables))

    @property
    def n_classes(self) -> int:
        return self.numbers.n_classes if self.numbers else int(self.categories[0].shape[1])

    @property
    def n_features(self) -> int:
        return (self.numbers.n_features if self.numbers else 0) + len(self.categories)

    def log_likelihood(self, rows: Array) -> Array:
        first = rows.shape[1] - len(self.categories)
        out = np.zeros((len(rows), self.n_classes))
        if self.numbers:
            out += self.numbers.log_likelihood(rows[:, :first])
        for codes, shares in zip(rows.T[first:], self.categories, strict=True):
            known = ~np.isnan(codes)
            out[known] += np.log(shares)[codes[known].astype(np.intp)]
        return out

    def describe_class(self, k: int) -> dict[str, Any]:
        return self.numbers.describe_class(k) if self.numbers else {}

    def check(self) -> None:
        for shares in self.categories:
            require(
                has_form(shares, len(shares), self.n_classes) and shares.min() > 0, "categories"
            )
