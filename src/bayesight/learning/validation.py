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

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        labels: Array,
        probabilities: Array,
        groups: Array,
        group: str | None,
        weights: Array | None = None,
    ) -> Validation | None:
        """From held-out probabilities, which are NaN where there are none. One class is no test."""
        checked = ~np.isnan(probabilities[:, 0])
        if len(np.unique(labels[checked])) < 2:
            return None
        answers = probabilities[checked].argmax(axis=1)
        counted = None if weights is None else weights[checked]
        counts = Confusion.of(names, labels[checked], answers, counted).counts
        confusion = Confusion(names, counts.round().astype(np.int64))
        return cls(confusion, len(np.unique(groups[checked])), group)

    def summary(self, samples: str = "pixels") -> str:
        confusion = self.confusion
        how = f"each {self.group} held out whole" if self.group else "drawn at random"
        how += f" ({self.n_groups:,} in all)" * bool(self.group and self.n_groups)
        text = (
            f"Held-out accuracy: {confusion.accuracy:.1%} (kappa {confusion.kappa:.2f}) of "
            f"{confusion.counts.sum():,} {samples}, {how}."
        )
        if self.blocked:
            text += (
                f" Blocks of one {self.group} stand in for others, which flatters the figure, "
                f"for: {listing(self.blocked)}."
            )
        if unchecked := np.array(confusion.names)[confusion.support == 0].tolist():
            text += f" Too few labels to check: {listing(unchecked)}."
        return text

    def describe(self) -> dict[str, Any]:
        return {**self.confusion.describe(), "regions": self.n_groups, "blocked": self.blocked}
