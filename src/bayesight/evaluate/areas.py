"""Error-adjusted areas and accuracies from a probability sample.

These are the stratified estimators of Olofsson, Foody, Herold, Stehman, Woodcock and Wulder (2014),
Remote Sensing of Environment 148, 42-57, with the map's classes as strata. They serve a simple
random sample too, which they post-stratify.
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
    """Half the width of the 95% confidence interval."""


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
    recall = ratio(right, area)
    recall_variance = (1 - recall) ** 2 * right_variance
    recall_variance += recall**2 * (variances.sum(axis=1) - right_variance)
    return AdjustedAreas(
        area=_estimate(area, variances.sum(axis=1)),
        accuracy=_estimate(right.sum() / mapped.sum(), right_variance.sum() / mapped.sum() ** 2),
        precision=_estimate(sample.precision, np.diag(share_variances)),
        recall=_estimate(recall, ratio(recall_variance, area**2)),
    )


def _estimate(value: Array, variance: Array) -> Estimate:
    return Estimate(value, _Z_95 * np.sqrt(variance))
