"""Error-adjusted areas and accuracies from a probability sample.

These are the stratified estimators of Olofsson, Foody, Herold, Stehman, Woodcock and Wulder (2014),
Remote Sensing of Environment 148, 42-57, with the map's classes as strata. They serve a simple
random sample too, which they post-stratify. Their standard errors allow nothing for a class that
no point found in a stratum, so the intervals are built from each share's own limits instead.
"""

from dataclasses import dataclass

import numpy as np

from bayesight.errors import listing, warn
from bayesight.evaluate.confusion import Confusion, ratio
from bayesight.types import Array

_Z_95 = 1.96
_LARGEST_VARIANCE = 0.25  # of a share


@dataclass(frozen=True, eq=False)
class Estimate:
    value: Array
    margin: Array
    """1.96 standard errors, as papers report; where that is 0, the interval's longer side."""
    interval: Array
    """The ends of the 95% interval, on the last axis. Unlike the margin, it suits rare classes."""


@dataclass(frozen=True, eq=False)
class AdjustedAreas:
    area: Estimate
    accuracy: Estimate
    precision: Estimate
    """The user's accuracy."""
    recall: Estimate
    """The producer's accuracy."""


def adjust_areas(sample: Confusion, mapped: Array) -> AdjustedAreas:
    """Areas and accuracies, corrected for the errors that a probability sample found.

    Parameters
    ----------
    sample
        The sample's confusion matrix. Samples off the mapped area play no part.
    mapped
        Each class's area on the map.
    """
    sizes = sample.matrix.sum(axis=0)
    # Of each true class within each stratum; a stratum with no sample is taken at its word.
    shares = np.where(sizes > 0, sample.matrix / np.maximum(sizes, 1), np.eye(len(sizes)))
    share_variances = shares * (1 - shares) / np.maximum(sizes - 1, 1)
    thin = (sizes < 2) & (mapped > 0)
    if thin.any():
        share_variances[:, thin] = _LARGEST_VARIANCE
        warn(
            f"Fewer than 2 reference samples fall in {listing(np.array([*sample.names])[thin])} on "
            "the map, so the intervals allow for that whole area being wrong."
        )
    areas, variances = shares * mapped, share_variances * mapped**2
    area, right, right_variance = areas.sum(axis=1), np.diag(areas), np.diag(variances)
    recall, total = ratio(right, area), mapped.sum()
    recall_variance = (1 - recall) ** 2 * right_variance
    recall_variance += recall**2 * (variances.sum(axis=1) - right_variance)

    limits = np.where(sizes < 2, [[[0]], [[1]]], _limits(sample.matrix, sizes))
    # How far each cell's area may fall and rise. Strata are independent, so these add in squares.
    reach = np.abs(limits - shares) * mapped
    own = np.diagonal(reach, axis1=1, axis2=2)
    rights = _ends(right, own[..., None])
    missed = _ends(area - right, reach * (1 - np.eye(len(sizes))))
    return AdjustedAreas(
        area=_estimate(area, variances.sum(axis=1), _ends(area, reach)),
        accuracy=_estimate(
            right.sum() / total, right_variance.sum() / total**2, _ends(right.sum(), own) / total
        ),
        precision=_estimate(
            sample.precision, np.diag(share_variances), np.diagonal(limits, 0, 1, 2)
        ),
        recall=_estimate(
            recall, ratio(recall_variance, area**2), ratio(rights, rights + missed[::-1])
        ),
    )


def _limits(counts: Array, sizes: Array) -> Array:
    """Each share's 95% limits by Anscombe's arcsine: nearly Jeffreys', without importing SciPy."""
    angle = np.arcsin(np.sqrt((counts + 3 / 8) / (sizes + 3 / 4)))
    spread = _Z_95 / 2 / np.sqrt(sizes + 1 / 2)
    return np.sin(np.clip([angle - spread, angle + spread], 0, np.pi / 2)) ** 2


def _ends(value: Array, reach: Array) -> Array:
    fall, rise = np.linalg.norm(reach, axis=-1)
    return np.array([np.maximum(value - fall, 0), value + rise])


def _estimate(value: Array, variance: Array, ends: Array) -> Estimate:
    margin = np.where(variance == 0, np.abs(ends - value).max(axis=0), _Z_95 * np.sqrt(variance))
    return Estimate(value, margin[()], ends.T)
