"""Error-adjusted areas and accuracies from a probability sample.

These are the stratified estimators of Olofsson, Foody, Herold, Stehman, Woodcock and Wulder (2014),
Remote Sensing of Environment 148, 42-57, with the map's classes as strata. They serve a simple
random sample too, which they post-stratify. They give no variance to a stratum whose samples all
agree, or to a figure that no error bears on; Wilson's limit for 0 cases in n stands in.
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
    unseen_variances = np.broadcast_to((_Z_95 / (sizes + _Z_95**2)) ** 2, shares.shape)
    share_variances = np.where(share_variances.any(axis=0), share_variances, unseen_variances)
    areas = shares * mapped
    area, right = areas.sum(axis=1), np.diag(areas)
    recall = ratio(right, area)

    def variances(of_shares: Array) -> tuple[Array, ...]:
        cells = of_shares * mapped**2
        of_area, of_right = cells.sum(axis=1), np.diag(cells)
        of_recall = (1 - recall) ** 2 * of_right + recall**2 * (of_area - of_right)
        of_accuracy = of_right.sum() / mapped.sum() ** 2
        return of_area, of_accuracy, np.diag(of_shares), ratio(of_recall, area**2)

    values = area, right.sum() / mapped.sum(), sample.precision, recall
    return AdjustedAreas(
        *map(_estimate, values, variances(share_variances), variances(unseen_variances))
    )


def _estimate(value: Array, variance: Array, if_none: Array) -> Estimate:
    return Estimate(value, _Z_95 * np.sqrt(np.where(variance == 0, if_none, variance)))
