"""The receiver operating characteristic of a two-class score."""

from dataclasses import dataclass

import numpy as np

from bayesight.errors import InputError
from bayesight.types import Array


@dataclass(frozen=True, eq=False)
class Roc:
    """Point i calls positive every sample that scores at least `thresholds[i]`."""

    thresholds: Array
    false_positive_rates: Array
    true_positive_rates: Array

    @property
    def area(self) -> float:
        """The chance that a positive sample outscores a negative one; ties count half."""
        return float(np.trapezoid(self.true_positive_rates, self.false_positive_rates))

    def at(self, threshold: float) -> tuple[float, float]:
        """The false and true positive rates of calling positive from `threshold` up."""
        point = np.count_nonzero(self.thresholds >= threshold) - 1
        return float(self.false_positive_rates[point]), float(self.true_positive_rates[point])


def roc_curve(scores: Array, positive: Array) -> Roc:
    """The curve of scores against the truth.

    Parameters
    ----------
    scores
        Higher for the positive class. Samples scored NaN are left out.
    positive
        True for the samples that are positive.
    """
    scored = ~np.isnan(scores)
    scores, positive = scores[scored], np.asarray(positive, bool)[scored]
    if positive.all() or not positive.any():
        raise InputError("An ROC curve needs scored samples of both classes.")
    levels, level = np.unique(-scores, return_inverse=True)
    false, true = (
        np.append(0, np.bincount(level[side], minlength=len(levels)).cumsum()) / side.sum()
        for side in (~positive, positive)
    )
    return Roc(np.append(np.inf, -levels), false, true)
