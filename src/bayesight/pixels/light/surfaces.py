"""What a training scene is made of, kept so that another scene's light can be told from it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesight.models import GaussianClasses
from bayesight.models.sampling import subsample
from bayesight.pixels.light.relighting import learn_surfaces
from bayesight.types import Array

LEAST_PIXELS = 64
_MOST_BANDS = 20
_SURVEYED_PIXELS, _LABELLED_PIXELS = 2048, 256


@dataclass(frozen=True, eq=False)
class Surfaces:
    """A component for each of the classes' own, on a few bands."""

    bands: Array
    components: GaussianClasses
    learned: bool = True
    """False if these are only the classes as they were labelled."""

    @classmethod
    def of_classes(cls, classes: GaussianClasses) -> Surfaces:
        used = np.flatnonzero(classes.used)
        bands = used[np.linspace(0, len(used) - 1, min(len(used), _MOST_BANDS)).astype(int)]
        return cls(bands, classes.select(bands), learned=False)

    @classmethod
    def learn(cls, classes: GaussianClasses, labelled: Array, surveyed: Array) -> Surfaces:
        start = cls.of_classes(classes)
        parts = (surveyed, _SURVEYED_PIXELS), (labelled, _LABELLED_PIXELS)
        rows = np.concatenate([complete_sample(rows[:, start.bands], most) for rows, most in parts])
        if len(rows) < LEAST_PIXELS:
            return start
        return cls(start.bands, learn_surfaces(start.components, rows))


def complete_sample(rows: Array, most: int) -> Array:
    """Of the complete rows. The limit keeps their squares finite."""
    return subsample(rows[(np.abs(rows) < 1e100).all(axis=1)], most)
