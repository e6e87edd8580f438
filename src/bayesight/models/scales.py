"""Putting columns on one scale that does not depend on their units, and hardly on their skew."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from bayesight.models.likelihood import has_form, require
from bayesight.types import Array

_KNOT_QUANTILES = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1)
# Only a column's commonest levels get a dimension of their own.
MOST_LEVELS = 32
# Two levels then lie as far apart as the two values of a standardised yes-or-no column.
_LEVEL_HEIGHT = 2**0.5
_FARTHEST = 1e4


@dataclass(frozen=True, eq=False)
class Scales:
    """Numbers move halfway to their normal scores, along a rising, piecewise linear curve.

    Categories, which follow the numbers in a row, become one indicator for each level.
    """

    knots: Array
    """(numbers, knots): values in the column's own units, ascending."""
    heights: Array
    """(numbers, knots): what they become."""
    slopes: Array
    """(numbers,): the curve's slope beyond its knots; 0 for a constant column."""
    indicators: Array
    """(indicators, 2): the column and the level of each."""

    @classmethod
    def fit(cls, rows: Array, levels: Sequence[int]) -> Scales:
        first = rows.shape[1] - len(levels)
        knots, heights = np.zeros((2, first, len(_KNOT_QUANTILES)))
        slopes = np.zeros(first)
        for j, column in enumerate(rows.T[:first]):
            values = np.sort(column[~np.isnan(column)])
            if len(values) and values[0] < values[-1]:
                knots[j], heights[j], slopes[j] = _curve(values)
        indicators = [
            (column, level)
            for column in range(first, rows.shape[1])
            for level in _common_levels(rows[:, column])
        ]
        return cls(knots, heights, slopes, np.array(indicators, np.int64).reshape(-1, 2))

    @property
    def sources(self) -> Array:
        """The column that each scaled feature comes from."""
        return np.append(np.arange(len(self.knots)), self.indicators[:, 0])

    def check(self) -> None:
        shape = len(self.slopes), self.knots.shape[1]
        require(
            has_form(self.knots, *shape)
            and has_form(self.heights, *shape)
            and has_form(self.slopes, shape[0])
            and has_form(self.indicators, len(self.indicators), 2, dtype=np.int64)
            and self.sources.min() >= 0,
            "scales",
        )

    def apply(self, rows: Array) -> Array:
        out = rows[:, self.sources]
        for j, (knots, heights) in enumerate(zip(self.knots, self.heights, strict=True)):
            values = out[:, j]
            with np.errstate(over="ignore"):
                beyond = (values - values.clip(knots[0], knots[-1])) * self.slopes[j]
            out[:, j] = np.interp(values, knots, heights) + beyond.clip(-_FARTHEST, _FARTHEST)
        codes = out[:, len(self.knots) :]
        codes[:] = np.where(
            np.isnan(codes), np.nan, _LEVEL_HEIGHT * (codes == self.indicators[:, 1])
        )
        return out


def _curve(ordered: Array) -> tuple[Array, Array, float]:
    knots = np.quantile(ordered, _KNOT_QUANTILES, method="nearest")
    ranks = np.searchsorted(ordered, knots, "left") + np.searchsorted(ordered, knots, "right")
    scores = [NormalDist().inv_cdf(rank / (2 * len(ordered))) for rank in ranks]
    heights = scores + (knots - ordered.mean()) / ordered.std()
    scaled = np.interp(ordered, knots, heights)
    return knots, (heights - scaled.mean()) / scaled.std(), 1 / (ordered.std() * scaled.std())


def _common_levels(codes: Array) -> list[int]:
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp))
    return sorted(k for k in np.argsort(-counts, kind="stable")[:MOST_LEVELS] if counts[k])
