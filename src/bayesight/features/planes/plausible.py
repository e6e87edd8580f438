"""Telling hot pixels and undeclared nodata from data, so that they do not set any scale."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesight.types import Array

_TAIL = 0.02
# How far outside the usual range a value may lie, in widths of that range.
_SLACK = 10
_LEAST_ROWS = 50


@dataclass(frozen=True, eq=False)
class Plausible:
    """Generous limits for each band."""

    low: Array
    high: Array

    @classmethod
    def of(cls, rows: Array, labels: Array | None = None) -> Plausible:
        """From rows with NaN in the gaps. With `labels`, the rarest class counts as usual too."""
        groups = [rows] if labels is None else [rows[labels == k] for k in np.unique(labels)]
        ends = np.concatenate([_usual_ends(group) for group in groups])
        low, high = np.fmin.reduce(ends), np.fmax.reduce(ends)
        known = (high > low) & (len(rows) >= _LEAST_ROWS)
        slack = np.where(known, _SLACK * (high - low), np.inf)
        return cls(np.nan_to_num(low) - slack, np.nan_to_num(high) + slack)

    def wild(self, values: Array, missing: Array | None = None) -> Array:
        """Which pixels of an array with bands first lie outside the limits in some band."""
        found = np.zeros(values.shape[1:], bool)
        for band, plane in enumerate(values):
            outside = (plane < self.low[band]) | (plane > self.high[band])
            found |= outside if missing is None else outside & ~missing[band]
        return found


def _usual_ends(rows: Array) -> Array:
    """(2, bands): quantiles rounded inward, so that even a small group sheds its extremes."""
    last = np.maximum(np.sum(~np.isnan(rows), axis=0) - 1, 0)
    shed = np.minimum(np.ceil(_TAIL * last).astype(np.intp), last // 2)
    return np.take_along_axis(np.sort(rows, axis=0), np.array([shed, last - shed]), axis=0)
