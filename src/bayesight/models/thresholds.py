"""One feature and two classes: where the decision changes, and both kinds of error."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesight.errors import InputError
from bayesight.models.covariance import spreads
from bayesight.models.gaussian import GaussianClasses
from bayesight.models.histogram import HistogramClasses
from bayesight.models.priors import log_priors
from bayesight.types import Array

# Beyond this many standard deviations from every mean, a threshold would decide nothing.
_REACH = 12
_POINTS = 6001
_HALVINGS = 60


@dataclass(frozen=True, eq=False)
class Thresholds:
    cuts: Array
    """The values at which the decision changes, ascending. There may be none."""
    decisions: Array
    """The class decided on below, between and above the cuts."""
    errors: Array
    """For each class, the chance that a true member is taken for the other."""
    priors: Array
    costs: Array

    @property
    def error(self) -> float:
        return float(self.priors @ self.errors)

    @property
    def risk(self) -> float:
        """The expected cost of one decision."""
        wrong = np.diag(self.costs[:, ::-1])
        return float(self.priors @ (self.errors * wrong + (1 - self.errors) * np.diag(self.costs)))

    def decide(self, values: Array) -> Array:
        return self.decisions[np.searchsorted(self.cuts, values)]

    def describe(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {
            "thresholds": self.cuts,
            "decisions": [names[k] for k in self.decisions],
            "errors": dict(zip(names, self.errors.tolist(), strict=True)),
            "error": self.error,
            "risk": self.risk,
        }


def find_thresholds(
    classes: GaussianClasses | HistogramClasses, priors: Array, costs: Array | None = None
) -> Thresholds:
    """The rule of least risk: cut where prior x cost of a miss x likelihood is the same."""
    if (classes.n_classes, classes.n_features) != (2, 1):
        raise InputError(
            "Thresholds need one feature and two classes, "
            f"not {classes.n_features} and {classes.n_classes}."
        )
    costs = 1 - np.eye(2) if costs is None else costs
    stakes = log_priors(priors * (np.diag(costs[:, ::-1]) - np.diag(costs)))

    def decided(values: Array) -> Array:
        return (classes.log_likelihood(values[:, None]) + stakes).argmax(axis=1)

    grid = _grid(classes)
    sides = decided(grid)
    changes = np.flatnonzero(np.diff(sides))
    below, above = grid[changes], grid[changes + 1]
    for _ in range(_HALVINGS):
        middle = (below + above) / 2
        same = decided(middle) == sides[changes]
        below, above = np.where(same, middle, below), np.where(same, above, middle)

    edges = np.union1d(grid, above)
    middles = (edges[1:] + edges[:-1]) / 2
    mass = np.exp(classes.log_likelihood(middles[:, None])) * np.diff(edges)[:, None]
    errors = (mass * (decided(middles)[:, None] != np.arange(2))).sum(axis=0)
    return Thresholds(above, np.append(sides[changes], sides[-1]), errors, priors, costs)


def _grid(classes: GaussianClasses | HistogramClasses) -> Array:
    if isinstance(classes, HistogramClasses):
        return classes.lows[0] + classes.widths[0] * np.arange(classes.shares.shape[-1] + 1)
    steps = np.linspace(-_REACH, _REACH, _POINTS)
    return np.unique(classes.means + spreads(classes.covariances) * steps)
