"""What held-out regions say about a model, and about the labels."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from bayesight.learning.validation import Validation
from bayesight.legend import Legend
from bayesight.types import Array

# A region is suspect when this much of its posterior goes to one other class.
_SUSPECT_SHARE = 0.7
_MOST_SUSPECTS = 20


@dataclass(frozen=True)
class Suspect:
    """A training region that a model of the other regions takes for another class."""

    labelled: str
    looks_like: str
    posterior: float
    pixels: int
    row: int
    column: int
    feature: int | None
    """Its number in the vector file, from 1."""
    within: tuple[str, int, int] | None = None
    """For a folder, whose images were laid out as one: its image, and its row and column there."""

    def __str__(self) -> str:
        which = "the region" if self.feature is None else f"feature {self.feature}"
        image, row, column = self.within or ("", self.row, self.column)
        size = f"{self.pixels:,} pixel{'s' * (self.pixels != 1)}"
        return (
            f"{which} at row {row}, column {column}{image and f' of {image}'} ({size}) is "
            f"labelled {self.labelled} but looks like {self.looks_like}."
        )


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Sampled training pixels, each with posteriors from a model that never saw its group."""

    labels: Array
    posteriors: Array
    """(pixels, classes); NaN for a pixel that could not be held out."""
    groups: Array
    regions: Array
    places: Array
    """(pixels, 2): row and column."""
    weights: Array
    """How many labelled pixels each stands for."""

    def validation(
        self, legend: Legend, blocked: list[int], group: str = "region"
    ) -> Validation | None:
        names = legend.names
        found = Validation.of(names, self.labels, self.posteriors, self.groups, group, self.weights)
        return found and replace(found, blocked=tuple(names[k] for k in blocked))

    def suspects(self, legend: Legend, feature_numbers: Array | None) -> list[Suspect]:
        """The regions that look mislabelled, those with the most misplaced pixels first."""
        checked = np.flatnonzero(~np.isnan(self.posteriors[:, 0]))
        regions, first, member, sizes = np.unique(
            self.regions[checked], return_index=True, return_inverse=True, return_counts=True
        )
        shares = np.zeros((len(regions), len(legend)))
        np.add.at(shares, member, self.posteriors[checked] / sizes[member, None])
        labels, others = self.labels[checked[first]], shares.argmax(axis=1)
        pixels = sizes * self.weights[checked[first]]
        odd = np.flatnonzero((others != labels) & (shares.max(axis=1) >= _SUSPECT_SHARE))
        found = []
        for region in odd[np.argsort(-(pixels * shares.max(axis=1))[odd])][:_MOST_SUSPECTS]:
            places = self.places[checked[member == region]]
            row, column = places[np.abs(places - places.mean(axis=0)).sum(axis=1).argmin()].tolist()
            names = legend.names[labels[region]], legend.names[others[region]]
            feature = None if feature_numbers is None else int(feature_numbers[regions[region]])
            share, size = float(shares[region].max()), round(pixels[region])
            found.append(Suspect(*names, share, size, row, column, feature))
        return found
