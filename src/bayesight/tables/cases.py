"""Rows with the answers that they got, kept to be shown and explained."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from bayesight.types import Array


@dataclass(frozen=True, eq=False)
class Cases:
    lines: Array
    """Each row's number in its table."""
    rows: Array
    probabilities: Array
    labels: Array
    """Class indices; -1 where there is no answer."""
    truth: Array
    """Class indices; -1 where the class is not known."""

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, which: Array) -> Cases:
        return Cases(*(getattr(self, field.name)[which] for field in fields(self)))

    def __add__(self, other: Cases) -> Cases:
        pairs = ((getattr(self, f.name), getattr(other, f.name)) for f in fields(self))
        return Cases(*map(np.concatenate, pairs))

    def least_certain(self, most: int) -> Cases:
        sureness = self.probabilities.max(axis=1)
        return self.take(
            np.argsort(sureness, kind="stable")[: min(most, np.isfinite(sureness).sum())]
        )
