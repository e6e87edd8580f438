"""Putting columns on one scale that does not depend on their units, and hardly on their skew."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from bayesight.models.likelihood import Likelihood, has_form, require
from bayesight.types import Array

_KNOT_QUANTILES = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1)
# Only a column's commonest levels get a dimension of their own.
MOST_LEVELS = 32
# Two levels then lie as far apart as the two values of a standardised yes-or-no column.
_LEVEL_HEIGHT = 2**0.5
_FARTHEST = 1e4
# A level's class shares start from those of all rows, which count as so many of its own.
_IMAGINED_ROWS = 2
_CHUNK_VALUES = 2**18


@dataclass(frozen=True, eq=False)
class LevelShares:
    """For a category of many levels: how each level's classes differ from those of all rows."""

    column: int
    values: Array
    """(levels, the commonest classes), in standard deviations of a class's indicator."""


@dataclass(frozen=True, eq=False)
class Scales:
    """Numbers move halfway to their normal scores, along a rising, piecewise linear curve.

    Categories, which follow the numbers in a row, become an indicator for each of their commonest
    levels. Any that has more also becomes its level's class shares.
    """

    knots: Array
    """(numbers, knots): values in the column's own units, ascending."""
    heights: Array
    """(numbers, knots): what they become."""
    slopes: Array
    """(numbers,): the curve's slope beyond its knots; 0 for a constant column."""
    indicators: Array
    """(indicators, 2): the column and the level of each."""
    shares: tuple[LevelShares, ...] = ()

    @classmethod
    def fit(cls, rows: Array, labels: Array, levels: Sequence[int]) -> Scales:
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
        scales = cls(knots, heights, slopes, np.array(indicators, np.int64).reshape(-1, 2))
        return scales.with_shares(rows, labels, levels)

    def with_shares(
        self, rows: Array, labels: Array, levels: Sequence[int], among: Array | bool = True
    ) -> Scales:
        """With the levels' class shares learned from some of these rows."""
        shares = tuple(
            LevelShares(column, _shares(np.where(among, rows[:, column], np.nan), labels, count))
            for column, count in enumerate(levels, len(self.knots))
            if count > MOST_LEVELS
        )
        return replace(self, shares=shares)

    @property
    def sources(self) -> Array:
        """The column that each scaled feature comes from."""
        shares = [np.full(each.values.shape[1], each.column) for each in self.shares]
        return np.concatenate([np.arange(len(self.knots)), self.indicators[:, 0], *shares])

    def check(self) -> None:
        shape = len(self.slopes), self.knots.shape[1]
        require(
            has_form(self.knots, *shape)
            and has_form(self.heights, *shape)
            and has_form(self.slopes, shape[0])
            and has_form(self.indicators, len(self.indicators), 2, dtype=np.int64)
            and all(each.values.ndim == 2 for each in self.shares)
            and self.sources.min() >= 0,
            "scales",
        )

    def apply(self, rows: Array) -> Array:
        """Laid out feature by feature, as the kernels take them."""
        first, start = len(self.knots), len(self.knots) + len(self.indicators)
        out = np.empty((len(rows), len(self.sources)), order="F")
        numbers, curved = np.asfortranarray(rows[:, :first]), out[:, :first]
        with np.errstate(over="ignore"):
            beyond = (numbers - numbers.clip(self.knots[:, 0], self.knots[:, -1])) * self.slopes
        curved[:] = self.heights[:, 0] + beyond.clip(-_FARTHEST, _FARTHEST)
        ends = self.knots.T[:-1], self.knots.T[1:]
        for low, high, rise in zip(*ends, np.diff(self.heights).T, strict=True):
            curved += (numbers.clip(low, high) - low) * (rise / np.where(rise, high - low, 1))
        columns = rows.T[first:].astype(np.float32, order="C")
        codes, flags = columns[self.indicators[:, 0] - first], out.T[first:start]
        np.multiply(codes == np.float32(self.indicators[:, 1:]), _LEVEL_HEIGHT, out=flags)
        np.copyto(flags, np.nan, where=np.isnan(codes))
        out[:, start:] = np.nan
        for each in self.shares:
            known, stop = ~np.isnan(rows[:, each.column]), start + each.values.shape[1]
            levels = rows[known, each.column].astype(np.intp)
            out[known, start:stop], start = each.values.take(levels, axis=0, mode="clip"), stop
        return out


@dataclass(frozen=True, eq=False)
class Scaled(Likelihood):
    scales: Scales
    likelihood: Likelihood
    """Of the scaled rows."""
    relevance: Array
    """How much each scaled feature counts."""

    @property
    def n_classes(self) -> int:
        return self.likelihood.n_classes

    @property
    def n_features(self) -> int:
        return int(self.scales.sources.max()) + 1

    def log_likelihood(self, rows: Array) -> Array:
        chunks = np.array_split(rows, len(rows) * len(self.relevance) // _CHUNK_VALUES + 1)
        return np.vstack([self.likelihood.log_likelihood(self.scales.apply(c)) for c in chunks])

    def describe(self, features: Sequence[str]) -> dict[str, Any]:
        shares = np.bincount(self.scales.sources, self.relevance, len(features))
        relevance = dict(zip(features, (shares / shares.sum()).tolist(), strict=True))
        return {"blend": {**self.likelihood.describe(features), "relevance": relevance}}

    def check(self) -> None:
        size = len(self.scales.sources)
        require(self.likelihood.n_features == size and has_form(self.relevance, size), "scales")


def _shares(codes: Array, labels: Array, n_levels: int) -> Array:
    overall, known = np.bincount(labels) / len(labels), ~np.isnan(codes)
    counts = np.tile(_IMAGINED_ROWS * overall, (n_levels, 1))
    np.add.at(counts, (codes[known].astype(np.intp), labels[known]), 1)
    scores = (counts / counts.sum(axis=1, keepdims=True) - overall) / np.sqrt(
        overall * (1 - overall)
    )
    return np.ascontiguousarray(scores[:, np.sort(np.argsort(-overall)[:MOST_LEVELS])])


def _curve(ordered: Array) -> tuple[Array, Array, float]:
    knots = np.quantile(ordered, _KNOT_QUANTILES, method="nearest")
    ranks = np.searchsorted(ordered, knots, "left") + np.searchsorted(ordered, knots, "right")
    scores = [NormalDist().inv_cdf(rank / (2 * len(ordered))) for rank in ranks]
    heights = scores + (knots - ordered.mean()) / ordered.std()
    scaled = np.interp(ordered, knots, heights)
    return knots, (heights - scaled.mean()) / scaled.std(), 1 / (ordered.std() * scaled.std())


def _common_levels(codes: Array) -> list[int]:
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp))
    return sorted(k for k in np.argsort(-counts, kind="stable")[:MOST_LEVELS] if counts[k]) or [0]
