"""What held-out regions say about a model, and about the labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesight.evaluate.confusion import Confusion
from bayesight.learning.validation import Validation
from bayesight.legend import Legend
from bayesight.models.likelihood import has_form, require
from bayesight.models.priors import log_priors, posteriors
from bayesight.models.sampling import in_proportion
from bayesight.types import Array

# A region is suspect when this much of its posterior goes to one other class.
_SUSPECT_SHARE = 0.7
_MOST_SUSPECTS = 20
_KEPT_PIXELS, _KEPT_SCORES, _LEAST_KEPT = 4000, 30_000, 30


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
class Checks:
    """Labelled pixels as models saw them that had never seen their regions. It holds no values."""

    labels: Array
    scores: Array
    """Log likelihoods, shaped (levels of context, pixels, classes)."""
    weights: Array
    """How many labelled pixels each stands for."""

    def confusion(self, names: Sequence[str], priors: Array, level: int) -> Confusion:
        answers = np.argmax(self.scores[level] + log_priors(priors), axis=1)
        counts = Confusion.of(names, self.labels, answers, self.weights).counts
        return Confusion(names, counts.round().astype(np.int64))

    def compact(self) -> Checks:
        """Few enough to keep in a model."""
        most = min(_KEPT_PIXELS, _KEPT_SCORES // self.scores.shape[2])
        kept = in_proportion(self.labels, most, _LEAST_KEPT)
        labels, scores = self.labels[kept], self.scores[:, kept]
        scores = (scores - scores.max(axis=2, keepdims=True)).clip(min=-100).astype(np.float16)
        weights = np.bincount(self.labels, self.weights)[labels] / np.bincount(labels)[labels]
        return Checks(labels.astype(np.int32), scores, weights.astype(np.float32))

    def check(self) -> None:
        _, count, n_classes = self.scores.shape
        known = has_form(self.labels, count, dtype=np.int32) and self.weights.shape == (count,)
        require(known and np.isin(self.labels, range(n_classes)).all(), "held-out pixels")


@dataclass(frozen=True, eq=False)
class HeldOut(Checks):
    """The same, with where they are."""

    regions: Array
    places: Array
    """(pixels, 2): row and column."""

    def validation(self, legend: Legend, priors: Array, level: int) -> Validation | None:
        """One class is no test."""
        if len(np.unique(self.labels)) < 2:
            return None
        areas = np.bincount(np.unique(self.regions, return_inverse=True)[1], self.weights)
        # A region tells about as much as it is wide, however many pixels or blocks it has.
        worth = float(np.sqrt(areas).sum() ** 2 / areas.sum())
        confusion = self.confusion(legend.names, priors, level)
        return Validation(confusion, len(areas), "region", worth=worth)

    def suspects(
        self, legend: Legend, priors: Array, level: int, feature_numbers: Array | None
    ) -> list[Suspect]:
        """The regions that look mislabelled, those with the most misplaced pixels first."""
        regions, first, member, sizes = np.unique(
            self.regions, return_index=True, return_inverse=True, return_counts=True
        )
        shares = np.zeros((len(regions), len(legend)))
        np.add.at(shares, member, posteriors(self.scores[level], priors) / sizes[member, None])
        labels, others = self.labels[first], shares.argmax(axis=1)
        pixels = sizes * self.weights[first]
        odd = np.flatnonzero((others != labels) & (shares.max(axis=1) >= _SUSPECT_SHARE))
        found = []
        for region in odd[np.argsort(-(pixels * shares.max(axis=1))[odd])][:_MOST_SUSPECTS]:
            places = self.places[member == region]
            row, column = places[np.abs(places - places.mean(axis=0)).sum(axis=1).argmin()].tolist()
            names = legend.names[labels[region]], legend.names[others[region]]
            feature = None if feature_numbers is None else int(feature_numbers[regions[region]])
            share, size = float(shares[region].max()), round(pixels[region])
            found.append(Suspect(*names, share, size, row, column, feature))
        return found
