"""The standardised features that clusters are fitted in, and how narrow a cluster may be there."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.models.covariance import redundancies
from bayesight.models.moments import Moments
from bayesight.models.rules import Naming
from bayesight.models.sampling import subsample
from bayesight.types import Array

# No variance may be less than this share of its feature's typical one.
LEAST_VARIANCE = 1e-6
# What float32 sums cannot resolve, as a share of a value's distance from the centre.
ROUNDING = 1e-6
# At this variance, in squared steps, a Gaussian's densities at the levels sum to at most 1.001.
_STEP_VARIANCE = 0.4
# So few distinct rows are flat colours, not a quantised spread of values.
_FLAT_COLOURS = 8
_SURVEYED_ROWS = 20_000
# In typical deviations: rows this far out would hide the relations between features...
_OUTLYING = 1e3
# ...and rows this far out would overflow float32.
_FARTHEST = 1e12


def count_distinct(rows: Array, enough: int) -> int:
    """How many different rows there are, counting no further than `enough`."""
    for part in (rows[: 4 * enough], rows):
        keys = np.ascontiguousarray(np.where(np.isnan(part), np.inf, part + 0.0))
        count = len(np.unique(keys.view(f"V{keys.strides[0]}")))
        if count >= enough:
            break
    return min(count, enough)


def variance_floor(rows: Array, clusters: int = 1) -> Array:
    """The least variance of a component in each feature of `rows`; zero for a constant one.

    On values that come in steps, a narrower Gaussian would claim more than its share of
    probability, and that gain would draw components onto single grey levels.
    """
    flat = max(_FLAT_COLOURS, clusters)
    quantised = count_distinct(rows, flat + 1) > flat
    floor = np.zeros(rows.shape[1])
    for j, column in enumerate(rows.T):
        values = _surveyed(column)
        if len(levels := np.unique(values)) > 1:
            level = _STEP_VARIANCE * np.diff(levels).min() ** 2 if quantised else 0
            floor[j] = max(min(level, values.var()), LEAST_VARIANCE * _typical(values)[1] ** 2)
    return floor


def _surveyed(column: Array) -> Array:
    """Known values: an even sample of them, unless that would miss all the variation."""
    values = column[~np.isnan(column)].astype(np.float64)
    sample = values[:: len(values) // _SURVEYED_ROWS + 1]
    return sample if len(sample) and np.ptp(sample) else values


def _typical(values: Array) -> tuple[float, float]:
    """The median distinct value, and the median distance of the others from it.

    Counting each value once keeps a fill value, however common, from setting the scale.
    """
    levels = np.unique(values)
    middle = (len(levels) - 1) // 2
    return float(levels[middle]), float(
        np.median(np.abs(np.delete(levels, middle) - levels[middle]))
    )


@dataclass(frozen=True, eq=False)
class Space:
    used: Array
    centre: Array
    """(features,)"""
    scale: Array
    """(used,): standard deviations."""
    floor: Array
    """(used,): the least variances, in standardised units."""
    loadings: Array
    """(features, used): every feature, used or not, as a function of the standardised ones."""
    repairs: tuple[str, ...] = ()

    @classmethod
    def of(cls, rows: Array, naming: Naming, clusters: int = 1) -> Space:
        """Leave out features that are empty, constant or copies, and refuse hopeless rows."""
        lowest, highest = np.fmin.reduce(rows), np.fmax.reduce(rows)
        used, empty = lowest < highest, np.isnan(lowest)
        if not used.any():
            raise InputError(
                f"All the {naming.samples} have the same values, so there is nothing to cluster."
            )
        centre, typical = np.nan_to_num(lowest), np.ones(len(used))
        for j in np.flatnonzero(used).tolist():
            centre[j], typical[j] = _typical(_surveyed(rows[:, j]))
            extreme = max(lowest[j], highest[j], key=abs)
            if abs(extreme - centre[j]) / _FARTHEST > typical[j] or abs(extreme) > 1e150:
                raise InputError(
                    f"{naming.features[j]} holds {extreme:g}, far beyond its other values. "
                    "If that stands for missing data, declare it as such."
                )
        reasons = [
            f"{naming.features[j]} is {'empty' if empty[j] else 'constant'}"
            for j in np.flatnonzero(~used).tolist()
        ]

        varying = np.flatnonzero(used)
        survey = subsample(rows, _SURVEYED_ROWS)[:, used] - centre[used]
        survey = survey[(np.abs(survey) < _OUTLYING * typical[used]).all(axis=1)]
        freedom = count_distinct(survey, len(varying) + 2 * _FLAT_COLOURS) - _FLAT_COLOURS
        moments = Moments.of(survey)
        loadings = np.eye(len(used))
        for copy in redundancies(moments.covariance, freedom) if freedom > 0 else ():
            j, sources = varying[copy.feature], list(copy.sources)
            # A copy that fills gaps in its sources is worth keeping.
            if sources and not np.isnan(rows[:, varying[sources]][~np.isnan(rows[:, j])]).any():
                among = np.ix_(sources, sources)
                slopes = np.linalg.solve(
                    moments.scatter[among], moments.scatter[sources, copy.feature]
                )
                used[j], loadings[j, varying[sources]] = False, slopes
                centre[j] += moments.mean[copy.feature] - slopes @ moments.mean[sources]
                reasons.append(copy.describe([naming.features[i] for i in varying.tolist()]))

        scale = np.array([np.nanstd(rows[:, j]) for j in np.flatnonzero(used)])
        floor = variance_floor(rows, clusters)[used] / scale**2
        repairs = (f"Left out of the clustering: {listing(reasons)}.",) if reasons else ()
        return cls(used, centre, scale, floor, loadings[:, used] * scale, repairs)

    def standardise(self, rows: Array) -> Array:
        """The used features of the rows that have any of them."""
        values = (rows[:, self.used] - self.centre[self.used]) / self.scale
        blank = np.isnan(values).all(axis=1)
        return values[~blank] if blank.any() else values

    def restore(self, means: Array, covariances: Array) -> tuple[Array, Array]:
        """Standardised Gaussians in the units, and with all the features, of the rows."""
        means = self.centre + means @ self.loadings.T
        means[np.abs(means) < ROUNDING / 10 * np.abs(self.centre)] = 0  # rounding noise
        return means, self.loadings @ covariances @ self.loadings.T
