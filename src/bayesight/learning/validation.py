"""How a model fared on samples that it had not seen."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesight.errors import listing
from bayesight.evaluate.confusion import Confusion
from bayesight.types import Array


@dataclass(frozen=True, eq=False)
class Validation:
    confusion: Confusion
    """Scaled up from the sample where a class has more than it keeps."""
    n_groups: int
    """0 if that is not known."""
    group: str | None
    """What was held out whole, such as "region"; None if samples were drawn at random."""
    blocked: tuple[str, ...] = ()
    """The classes with one group, which was cut into blocks."""
    in_blocks: bool = False
    """Whether any large group was cut into blocks."""
    worth: float = 0.0
    """How many independent tests the groups amount to; 0 if that is not known."""

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        labels: Array,
        probabilities: Array,
        groups: Array,
        group: str | None,
    ) -> Validation | None:
        """From held-out probabilities, which are NaN where there are none. One class is no test."""
        checked = ~np.isnan(probabilities[:, 0])
        if len(np.unique(labels[checked])) < 2:
            return None
        answers = probabilities[checked].argmax(axis=1)
        confusion = Confusion.of(names, labels[checked], answers)
        return cls(confusion, len(np.unique(groups[checked])), group)

    @property
    def interval(self) -> tuple[float, float] | None:
        """Wilson's 95% interval for the accuracy on other groups that are chosen like these."""
        if self.worth <= 0:
            return None
        accuracy, doubt = self.confusion.accuracy, 1.96**2 / self.worth
        middle, half = accuracy + doubt / 2, (doubt * (accuracy - accuracy**2 + doubt / 4)) ** 0.5
        return max((middle - half) / (1 + doubt), 0), min((middle + half) / (1 + doubt), 1)

    def summary(self, samples: str = "pixels") -> str:
        confusion = self.confusion
        how = f"each {self.group} held out whole" if self.group else "cross-validated"
        how += ", or in blocks if large" * self.in_blocks
        likely = "95% interval {:.0%} to {:.0%}; ".format(*self.interval) if self.interval else ""
        how += f" ({self.n_groups:,} in all)" * bool(self.group and self.n_groups)
        text = (
            f"Held-out accuracy: {confusion.accuracy:.1%} ({likely}kappa {confusion.kappa:.2f}) "
            f"of {confusion.counts.sum():,} {samples}, {how}."
        )
        if self.blocked:
            text += f" It flatters the classes with only one {self.group}: {listing(self.blocked)}."
        if unchecked := np.array(confusion.names)[confusion.support == 0].tolist():
            text += f" Too few labels to check: {listing(unchecked)}."
        return text

    def describe(self) -> dict[str, Any]:
        groups = {"interval": self.interval, "regions": self.n_groups, "blocked": self.blocked}
        return self.confusion.describe() | groups
