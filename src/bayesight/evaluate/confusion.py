"""The confusion matrix and what follows from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesight.types import Array

UNANSWERED = -1


@dataclass(frozen=True, eq=False)
class Confusion:
    """Samples with no answer count as wrong. A rate with nothing to divide by is NaN."""

    names: Sequence[str]
    counts: Array
    """(true class, answer); the extra last column counts the samples with no answer."""

    @classmethod
    def of(
        cls, names: Sequence[str], truth: Array, answers: Array, weights: Array | None = None
    ) -> Confusion:
        """From class indices; an answer may be `UNANSWERED`."""
        width = len(names) + 1
        cells = truth.astype(np.intp) * width + answers.astype(np.intp) % width
        return cls(names, np.bincount(cells, weights, len(names) * width).reshape(-1, width))

    def __add__(self, other: Confusion) -> Confusion:
        return Confusion(self.names, self.counts + other.counts)

    @property
    def matrix(self) -> Array:
        return self.counts[:, :-1]

    @property
    def unanswered(self) -> Array:
        return self.counts[:, -1]

    @property
    def support(self) -> Array:
        return self.counts.sum(axis=1)

    @property
    def accuracy(self) -> float:
        return float(ratio(np.trace(self.matrix), self.counts.sum()))

    @property
    def kappa(self) -> float:
        """Cohen's kappa: 1 when all are right, 0 when no better than chance."""
        total = float(self.counts.sum())
        chance = ratio(self.support.astype(float) @ self.matrix.sum(axis=0), total**2)
        return float(ratio(self.accuracy - chance, 1 - chance))

    @property
    def recall(self) -> Array:
        return ratio(np.diag(self.matrix), self.support)

    @property
    def precision(self) -> Array:
        return ratio(np.diag(self.matrix), self.matrix.sum(axis=0))

    def describe(self) -> dict[str, Any]:
        return {
            "accuracy": self.accuracy,
            "kappa": self.kappa,
            "classes": list(self.names),
            "confusion": self.matrix,
            "recall": dict(zip(self.names, self.recall.tolist(), strict=True)),
            "precision": dict(zip(self.names, self.precision.tolist(), strict=True)),
        }


def ratio(part: Any, whole: Any) -> Array:
    """`part / whole`, and NaN where `whole` is 0."""
    return np.asarray(part / np.where(whole == 0, np.nan, whole))


def percent(share: float) -> str:
    return "-" if np.isnan(share) else f"{share:.1%}"
