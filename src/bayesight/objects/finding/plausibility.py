"""How much a region looks like an object, to one who has been shown no examples.

An object has a sharp edge all round, is plainer inside than at that edge, and is like the others.
`scripts/fit_plausibility.py` fits such weights, but does not reproduce these.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from bayesight.features.regions import Measurements
from bayesight.objects.finding.candidates import Candidates
from bayesight.types import Array

WEIGHTS = np.array(
    [-2.28, 2.4, -1.86, -2.19, -2.6, 0.16, 0.69, 2.29, -0.8, 0.75, 0.97, 1.2, -1.55, 0.9]
)
"""Of a constant and each column of `Appearance.traits`."""
AMONG_OTHERS = np.array([0.9, 0.72, 0.98])
"""Of a constant, those log odds, and the log of how common its kind is."""
_SHAPE, _WORST_SHAPE = slice(1, 4), -1.5
LOG_ODDS, CONTRAST = VERDICTS = "_log_odds", "_contrast"
_MOST_MEMBERS = 400
_CHUNK = 4096


def _slope(plane: Array) -> Array:
    return np.hypot(*np.gradient(plane)) if min(plane.shape) > 1 else np.zeros_like(plane)


def usual_slope(plane: Array) -> float:
    """On a flat background, a small part of the steepest, or rounding would make sharp edges."""
    usual, steep = np.quantile(_slope(plane), (0.5, 0.995))
    return float(max(usual, 0.02 * steep)) or 1.0


@dataclass(frozen=True, eq=False)
class Appearance:
    """Of the candidates in a plane on which objects are high. No trait has a unit."""

    traits: Array
    area: Array
    level: Array
    kind: Array
    """The logs of its area, contrast and elongation, each over how much they vary within a kind."""

    @classmethod
    def of(cls, candidates: Candidates, plane: Array, noise: float) -> Appearance:
        shapes, (level, slope) = candidates.describe([plane, _slope(plane)])
        least = 1e-3 * noise
        edge = slope.rim + least
        contrast = np.maximum(level.mean - level.around, 0.2 * edge)
        roundabout = np.sqrt(shapes.area * (shapes.elongation + 1 / shapes.elongation) / 2)
        traits = np.column_stack([
            np.log(np.minimum(shapes.area, 100) / 100),
            np.log(shapes.elongation),
            np.sqrt(shapes.misfit),
            np.log(shapes.rim_length / roundabout).clip(max=2) - 1.5,
            np.sqrt(shapes.on_border),
            np.log(np.clip(edge / noise, 0.5, 10)),
            np.log(np.clip(edge / (slope.mean + least), 0.3, 2.5)),
            np.minimum(slope.rim_spread / edge, 1),
            np.log(np.clip(edge / (slope.around + least), 0.3, 6)),
            np.log(np.minimum(contrast / edge, 8)),
            np.minimum(level.spread / contrast, 1.5),
            np.minimum(level.around_spread / contrast, 1.5),
            np.clip(level.dome, -1, 1),
        ])  # fmt: skip
        kind = np.log(np.column_stack([shapes.area, contrast, shapes.elongation])) / (0.6, 0.5, 0.5)
        return cls(traits, shapes.area, level.mean, kind)

    @property
    def misfit(self) -> Array:
        return self.traits[:, 2] ** 2

    @property
    def log_odds(self) -> Array:
        return np.asarray(WEIGHTS[0] + self.traits @ WEIGHTS[1:])

    @property
    def log_odds_of_any_shape(self) -> Array:
        """For one who allows that objects may be fibres, keys or stars."""
        shape = self.traits[:, _SHAPE] @ WEIGHTS[1:][_SHAPE]
        return np.asarray(self.log_odds + np.maximum(_WORST_SHAPE - shape, 0))

    def verdicts(self) -> Measurements:
        """The columns by which specks and stains are known."""
        return {LOG_ODDS: self.log_odds_of_any_shape, CONTRAST: self.level}


@dataclass(frozen=True, eq=False)
class Population:
    """The kinds of object that a picture has."""

    kinds: Array
    weights: Array

    @classmethod
    def of(cls, appearance: Appearance, members: Array) -> Population:
        members = members[:: len(members) // _MOST_MEMBERS + 1]
        weights = (
            special.expit(appearance.log_odds[members]) ** 2 * appearance.area[members] ** 0.25
        )
        return cls(appearance.kind[members], weights)

    def commonness(self, appearance: Appearance) -> Array:
        """The log of the density of each one's kind, over that of the commonest."""
        peak = self.density(self.kinds).max(initial=1e-9)
        return np.asarray(np.log(self.density(appearance.kind) / peak + 0.02))

    def log_odds(self, appearance: Appearance) -> Array:
        constant, alone, common = AMONG_OTHERS
        return np.asarray(
            constant + alone * appearance.log_odds + common * self.commonness(appearance)
        )

    def density(self, kinds: Array) -> Array:
        parts = np.array_split(kinds, len(kinds) // _CHUNK + 1)
        near = (np.exp(cdist(part, self.kinds, "sqeuclidean").clip(max=80) / -2) for part in parts)
        return np.concatenate([each @ self.weights for each in near])


def likeness(appearance: Appearance, members: Array, size_power: float) -> float:
    """From 0 to 1: how alike two of them are on average, each weighted by a power of its area."""
    members = members[:: len(members) // _MOST_MEMBERS + 1]
    kinds, weights = appearance.kind[members], appearance.area[members] ** size_power
    return float(weights @ Population(kinds, weights).density(kinds) / weights.sum() ** 2)
