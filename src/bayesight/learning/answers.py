"""What a classifier says of some samples."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesight.legend import Legend
from bayesight.types import Array


@dataclass(frozen=True, eq=False)
class Answers:
    legend: Legend
    probabilities: Array
    """The posteriors, shaped (samples, classes)."""
    labels: Array
    """The index of the class decided on; -1 where the decision was to abstain."""
    confidence: Array
    """The probability of the class decided on."""

    def _named(self, abstained: str | None) -> Array:
        return np.array([*self.legend.names, abstained], object)[self.labels]

    def _probability_columns(self) -> dict[str, Array]:
        shares = zip(self.legend.names, self.probabilities.T, strict=True)
        return {f"p_{name}": column for name, column in shares}
