"""Averaging several models' posteriors, and making the average's confidence true.

An average suits models that are each sometimes badly wrong, as on images. Held-out samples of one
region are nearly copies of each other, so the evidence is counted in groups: with few, the weights
stay near equal and the calibration near its prior.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesight.models.calibration import sharpen
from bayesight.types import Array

_MOST_EVIDENCE = 300
# Added to the Brier score, so that once it is small, making it smaller is no reason to change.
_GOOD_ENOUGH = 0.05
# With this many groups, a model of half the error gets twice the weight.
_GROUPS_FOR_INVERSE = 10
_LEAST_WEIGHT = 0.07
_UNSEEN_ERROR, _HALF_HEADROOM = 0.125, 0.035
# Averaging flattens posteriors, so their sharpness is expected a little under 2.
_LOG_SHARPNESS, _SPREAD = 0.58, 0.3
# Log sharpness and tilt, in standard deviations of their priors.
_STEPS = np.stack(np.meshgrid(np.arange(-3, 3.1, 0.5), np.arange(-3, 3.1, 1)), -1).reshape(-1, 2)


def evidence(groups: Array) -> float:
    """How many independent samples these are worth: Kish's effective number of groups."""
    sizes = np.unique(groups, return_counts=True)[1]
    return min(float(sizes.sum() ** 2 / np.sum(sizes**2)), _MOST_EVIDENCE) if len(sizes) else 0.0


def squared_errors(shares: Array, labels: Array) -> Array:
    """Each sample's Brier score, from posteriors shaped (..., classes, samples).

    It is bounded, so one mislabelled region cannot rule a fit.
    """
    right = shares[..., labels, np.arange(len(labels))]
    return np.einsum("...kn,...kn->...n", shares, shares) - 2 * right + 1


def headroom(wrong: Array, groups: Array) -> float:
    """From 0 to 1: what a model that gets these samples wrong leaves for others to gain.

    Even a flawless record leaves some, if it is over few groups.
    """
    left = float(wrong.mean()) + _UNSEEN_ERROR / evidence(groups)
    return left / (left + _HALF_HEADROOM)


def weigh(errors: Array, worth: float, room: float = 1) -> Array:
    """Weights for models with these mean Brier scores over `worth` groups.

    The first is the simplest, and the others count for as much as the `room` that it leaves. One
    that would get hardly any weight gets none, which saves computing it.
    """
    weights = (errors.astype(float) + _GOOD_ENOUGH) ** -np.sqrt(worth / _GROUPS_FOR_INVERSE)
    weights[1:] *= room
    weights[weights < _LEAST_WEIGHT * weights.sum()] = 0
    return weights / weights.sum()


@dataclass(frozen=True, eq=False)
class Tempering:
    sharpness: float
    """The inverse temperature."""
    tilt: float
    loss: float
    """Minus the log evidence, in nats, up to a constant."""


class Calibrator:
    """The posterior of a temperature and of a tilt of the priors, on a grid.

    A tilt of 1 adds `lean` to the classes' log odds.
    """

    def __init__(self, shares: Array, labels: Array, lean: Array, averaged: bool = True) -> None:
        """`shares` are held-out posteriors shaped (classes, samples)."""
        self._grid = [_LOG_SHARPNESS * averaged, 0] + _SPREAD * _STEPS
        tried = (sharpen(shares, np.exp(power), tilt * lean) for power, tilt in self._grid)
        self._errors = np.array([squared_errors(each, labels) for each in tried])

    def fit(self, samples: Array, worth: float) -> Tempering:
        """The posterior mean, given the samples in this mask, which are `worth` so many groups."""
        briers = np.mean(self._errors, axis=1, dtype=float, where=samples)
        losses = worth / 2 * np.log(briers + _GOOD_ENOUGH) + np.sum(_STEPS**2, axis=1) / 2
        loss = -np.logaddexp.reduce(-losses)
        power, tilt = np.exp(loss - losses) @ self._grid
        return Tempering(float(np.exp(power)), float(tilt), float(loss))
