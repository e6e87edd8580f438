"""Making the confidence of an average true, from held-out samples that come in groups."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesight.learning.pool import GOOD_ENOUGH
from bayesight.models.calibration import sharpen
from bayesight.models.scores import brier_scores
from bayesight.types import Array

# Averaging flattens posteriors, but a whole scene is harder than its labels: expect about 1.35.
_LOG_SHARPNESS, _SPREAD = 0.3, 0.3
_STEPS = np.arange(-2, 4.1, 0.5)
"""Log sharpness, in standard deviations of its prior."""


@dataclass(frozen=True, eq=False)
class Tempering:
    sharpness: float
    """The inverse temperature."""
    loss: float
    """Minus the log evidence, in nats, up to a constant."""


class Calibrator:
    """The posterior of a temperature, on a grid."""

    def __init__(self, shares: Array, labels: Array, averaged: bool = True) -> None:
        """`shares` are held-out posteriors shaped (classes, samples)."""
        self._grid = _LOG_SHARPNESS * averaged + _SPREAD * _STEPS
        tried = (sharpen(shares, np.exp(power)) for power in self._grid)
        self._errors = np.array([brier_scores(each.T, labels) for each in tried])

    def fit(self, samples: Array, worth: float) -> Tempering:
        """The posterior mean, given the samples in this mask, which are `worth` so many groups."""
        briers = np.mean(self._errors, axis=1, dtype=float, where=samples)
        losses = worth / 2 * np.log(briers + GOOD_ENOUGH) + _STEPS**2 / 2
        loss = -np.logaddexp.reduce(-losses)
        return Tempering(float(np.exp(np.exp(loss - losses) @ self._grid)), float(loss))
