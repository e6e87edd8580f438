"""What training gives, whatever the job."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesight.evaluate.confusion import Confusion
from bayesight.io.modelfile import Saved
from bayesight.learning.methods import AUTO, METHODS
from bayesight.learning.validation import Validation
from bayesight.legend import Legend
from bayesight.models.likelihood import Likelihood, has_form, require
from bayesight.models.priors import Priors, resolve_priors
from bayesight.types import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Classifier(Saved):
    """A job adds to it how its own inputs become rows."""

    legend: Legend
    method: str
    likelihood: Likelihood
    counts: Array
    """The samples that each class was learned from."""
    priors: Array
    validation: Validation | None
    """None if nothing could be held out."""
    notes: tuple[str, ...] = ()
    """The warnings that training gave."""

    @property
    def explanation(self) -> str:
        """The model in plain words."""
        raise NotImplementedError

    @property
    def held_out(self) -> Confusion | None:
        return self.validation.confusion if self.validation else None

    def resolve_priors(self, priors: Priors = "auto") -> Array:
        """Priors as probabilities; "auto" means those that the model was trained with."""
        return resolve_priors(priors, self.legend.names, self.counts, self.priors, self._ids)

    @property
    def _ids(self) -> tuple[int, ...]:
        """The numbers by which users may name the classes."""
        return ()

    def describe(self) -> dict[str, Any]:
        """Everything that `bayesight inspect` shows."""
        classes = [
            {**entry, "count": int(self.counts[k]), "prior": float(self.priors[k])}
            | self._describe_class(k)
            for k, entry in enumerate(self.legend.to_json())
        ]
        return {
            "method": self.method,
            "explanation": self.explanation,
            "held_out_accuracy": self.held_out and self.held_out.accuracy,
            "notes": self.notes,
            **self._details(),
            "classes": classes,
        }

    def _details(self) -> dict[str, Any]:
        return {}

    def _describe_class(self, k: int) -> dict[str, Any]:
        return self.likelihood.describe_class(k)

    def check(self) -> None:
        """Raise ValueError unless the parts, as read from a file, fit together."""
        size, held_out = len(self.legend), self.held_out
        require(
            self.method in (AUTO, *METHODS)
            and self.likelihood.n_classes == size
            and has_form(self.counts, size, dtype=np.int64)
            and self.counts.min() > 0
            and has_form(self.priors, size)
            and self.priors.min() >= 0
            and np.isclose(self.priors.sum(), 1),
            "classes",
        )
        if held_out:
            fits = has_form(held_out.counts, size, size + 1, dtype=np.int64)
            require(fits and held_out.names == self.legend.names, "held-out counts")
