"""Class likelihoods learned as smoothed histograms, with no assumption about their shape."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from bayesight.errors import InputError
from bayesight.models.likelihood import Likelihood, require
from bayesight.types import Array

# Bins along each axis, by the number of axes. Up to three features share one joint histogram.
# More would leave it nearly empty, so each then gets its own and they count as independent.
_BINS = {1: 512, 2: 128, 3: 48}
# This share of a class at either end may lie beyond the bins, so that strays cannot stretch them.
_STRAY_SHARE = 0.002
_MARGIN = 0.25
_CHUNK = 2**13


@dataclass(frozen=True, eq=False)
class HistogramClasses(Likelihood):
    """Methods take rows shaped (samples, features). NaN is marginalised.

    A value beyond the bins counts as lying in the outermost one.
    """

    lows: Array
    """(features,): where the first bin starts."""
    widths: Array
    """(features,): the width of a bin; 0 for a constant feature, which is left out."""
    shares: Array
    """(histograms, classes, bins[, bins[, bins]]): each class's probability of each bin."""

    @classmethod
    def fit(cls, rows: Array, labels: Array, n_classes: int) -> HistogramClasses:
        """Learn classes 0 to `n_classes` - 1."""
        rows = np.where(np.isfinite(rows), rows, np.nan).astype(np.float64)
        members = [rows[labels == k] for k in range(n_classes)]
        lows, spans = np.transpose([_extent(rows[:, j], labels) for j in range(rows.shape[1])])
        used = np.flatnonzero(spans > 0)
        if not len(used):
            raise InputError("All the training samples have the same values.")
        axes = len(used) if len(used) in _BINS else 1
        widths = spans / _BINS[axes]
        shares = [
            [_smoothed((own[:, block] - lows[block]) / widths[block]) for own in members]
            for block in used.reshape(-1, axes)
        ]
        return cls(lows, widths, np.array(shares, np.float32))

    @property
    def n_classes(self) -> int:
        return int(self.shares.shape[1])

    @property
    def n_features(self) -> int:
        return len(self.lows)

    @property
    def used(self) -> Array:
        return self.widths > 0

    @cached_property
    def _blocks(self) -> Array:
        """The features of each histogram."""
        return np.flatnonzero(self.used).reshape(len(self.shares), self.shares.ndim - 2)

    @cached_property
    def _tables(self) -> list[Array]:
        """Log densities as (cells, classes). One more bin on each axis holds its marginal."""
        tables = []
        for block, shares in zip(self._blocks, self.shares, strict=True):
            table, log_volumes = shares.astype(np.float64), []
            for axis, width in enumerate(self.widths[block], start=1):
                log_volumes.append(np.append(np.full(table.shape[axis], np.log(width)), 0))
                table = np.concatenate([table, table.sum(axis, keepdims=True)], axis)
            table = np.log(table) - reduce(np.add.outer, log_volumes)
            tables.append(np.ascontiguousarray(table.reshape(self.n_classes, -1).T))
        return tables

    def log_likelihood(self, rows: Array) -> Array:
        """log p(row | class), shaped (samples, classes)."""
        out, bins = np.zeros((len(rows), self.n_classes)), self.shares.shape[-1]
        for start in range(0, len(rows), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            for block, table in zip(self._blocks, self._tables, strict=True):
                cells: Any = 0
                for feature in block:
                    cells = cells * (bins + 1) + self._bin(rows[chunk, feature], feature)
                out[chunk] += table.take(cells, axis=0)
        return out

    def _bin(self, values: Array, feature: int) -> Array:
        bins = self.shares.shape[-1]
        with np.errstate(over="ignore"):
            position = ((values - self.lows[feature]) / self.widths[feature]).clip(0, bins - 1)
        position[~np.isfinite(values)] = bins
        return position.astype(np.intp)

    def describe_class(self, k: int) -> dict[str, Any]:
        """Class `k` as `inspect` shows it: the centre and peak of each feature's histogram."""
        mean, mode = self.lows.copy(), self.lows.copy()
        for block, shares in zip(self._blocks, self.shares[:, k], strict=True):
            for axis, feature in enumerate(block):
                marginal = np.moveaxis(shares, axis, 0).reshape(len(shares), -1).sum(axis=1)
                centres = self.lows[feature] + (np.arange(len(shares)) + 0.5) * self.widths[feature]
                mean[feature], mode[feature] = marginal @ centres, centres[marginal.argmax()]
        return {"mean": mean, "mode": mode}

    def check(self) -> None:
        require(
            self.lows.shape == self.widths.shape == (self.n_features,)
            and len(set(self.shares.shape[2:])) == 1
            and self.used.sum() == len(self.shares) * (self.shares.ndim - 2)
            and (self.shares > 0).all(),
            "histograms",
        )


def _extent(values: Array, labels: Array) -> tuple[float, float]:
    """Where a feature's bins start, and their total width."""
    known = ~np.isnan(values)
    values, labels = values[known], labels[known]
    if not len(values):
        return 0.0, 0.0
    ends = [np.quantile(values[labels == k], [_STRAY_SHARE, 1 - _STRAY_SHARE]) for k in {*labels}]
    low, span = np.min(ends), np.ptp(ends)
    if not span:
        low, span = values.min(), np.ptp(values)
    return low - _MARGIN * span, (1 + 2 * _MARGIN) * span


def _smoothed(positions: Array) -> Array:
    """One class's share of each bin, from positions (samples, axes) measured in bins."""
    from scipy.ndimage import gaussian_filter  # slow to import, and only training needs it

    axes = positions.shape[1]
    bins = _BINS[axes]
    positions = positions.clip(0, bins - 0.5)
    shapes = [_centre_and_spread(column[~np.isnan(column)], bins) for column in positions.T]
    # One imaginary sample, spread with long tails: no bin is impossible, and far from every
    # class the nearest one is still the likeliest.
    tails = [1 / (1 + ((np.arange(bins) + 0.5 - mid) / spread) ** 2) ** 2 for mid, spread in shapes]
    imagined = reduce(np.multiply.outer, [tail / tail.sum() for tail in tails])
    complete = positions[~np.isnan(positions).any(axis=1)]
    counts = np.histogramdd(complete, bins, [(0, bins)] * axes)[0]
    narrowing = 0.9 * max(len(complete), 1) ** (-1 / (axes + 4))  # Silverman's rule
    sigmas = [spread * narrowing for _, spread in shapes]
    return (gaussian_filter(counts, sigmas) + imagined) / (len(complete) + 1)


def _centre_and_spread(positions: Array, bins: int) -> tuple[float, float]:
    if len(positions) < 2:
        return (positions[0], bins / 10) if len(positions) else (bins / 2, bins / 4)
    lower, middle, upper = np.quantile(positions, [0.25, 0.5, 0.75])
    deviation = positions.std(ddof=1)
    return middle, max(min(deviation, (upper - lower) / 1.34 or deviation), 0.5)
