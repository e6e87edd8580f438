"""What every model of the classes offers, whichever job it serves."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from bayesight.models.priors import posteriors
from bayesight.types import Array

PosteriorFunction = Callable[[Array], Array]
"""From complete planes (features, samples) to float32 posteriors (classes, samples)."""


class Likelihood(ABC):
    """A frozen dataclass that gives p(row | class).

    A model file names it by its class, so a class that has been released keeps its name.
    """

    @property
    @abstractmethod
    def n_classes(self) -> int: ...

    @property
    @abstractmethod
    def n_features(self) -> int: ...

    @abstractmethod
    def log_likelihood(self, rows: Array) -> Array:
        """Shaped (samples, classes), up to a term that all the classes of a row share.

        NaN in a row is a gap. A model that needs complete rows goes inside a `Marginalised`.
        """

    @abstractmethod
    def check(self) -> None:
        """Raise ValueError unless the fields, as read from a file, make a sound model."""

    def quick_log_likelihood(self, rows: Array) -> Array:
        """Of complete, standardised rows. Override it where float32 is much faster."""
        return self.log_likelihood(rows)

    def posterior_function(self, priors: Array) -> PosteriorFunction:
        """Override it with a vector kernel, and images are mapped at that speed."""
        return partial(_through_rows, self, priors)

    def describe(self, features: Sequence[str]) -> dict[str, Any]:
        """What `inspect` shows of it as a whole."""
        return {}

    def describe_class(self, k: int) -> dict[str, Any]:
        """Class `k` as `inspect` shows it."""
        return {}


def _through_rows(likelihood: Likelihood, priors: Array, planes: Array) -> Array:
    shares = posteriors(likelihood.log_likelihood(planes.T.astype(np.float64)), priors)
    return np.ascontiguousarray(shares.T, np.float32)


def require(condition: object, part: str) -> None:
    """For `check` methods."""
    if not condition:
        raise ValueError(f"its {part} are malformed")


def has_form(array: Array, *shape: int, dtype: Any = np.float64) -> bool:
    """Compiled loops check neither shapes nor types."""
    return bool(array.shape == shape and array.dtype == dtype)
