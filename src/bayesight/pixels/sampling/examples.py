"""The labelled pixels of a scene, checked and made ready for any method to learn from."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.evaluate.folds import NEVER_HELD_OUT, group_folds
from bayesight.features.planes.plausible import Plausible
from bayesight.io.labels import Labels
from bayesight.io.scenes.scene import Scene
from bayesight.learning.samples import LabelledRows
from bayesight.learning.validation import Validation
from bayesight.legend import Legend
from bayesight.models import Moments, class_moments, resolve_priors
from bayesight.models.covariance import spreads
from bayesight.models.missing import needs_incomplete_rows
from bayesight.models.priors import Priors
from bayesight.models.rules import Naming
from bayesight.pixels.sampling.labelled import Gathered, PixelSample
from bayesight.pixels.sampling.regions import validation_groups
from bayesight.pixels.sampling.validation import HeldOut
from bayesight.run import option
from bayesight.types import Array

_LEAST_OF_A_KIND = 5


@dataclass(frozen=True, eq=False)
class LabelledPixels:
    scene: Scene
    legend: Legend
    """Only the classes that have usable pixels."""
    moments: list[Moments]
    counts: Array
    """The pixels behind each class's moments."""
    sample: PixelSample
    weights: Array
    """How many labelled pixels each sampled one stands for."""
    places: Array
    """(pixels, 2): the row and column of each sampled pixel."""
    groups: Array
    folds: Array
    blocked: list[int]
    """The classes whose lone region was cut into blocks."""
    notes: list[str]
    plausible: Plausible | None = None
    """Pixels outside these limits are not learned from."""
    offered_bands: list[str] | None = None
    """The names of all the bands, if some were left out of `scene`."""
    images: int = 0
    """How many images of a folder are held out whole, if they stand for regions."""

    @property
    def group(self) -> str:
        return "image" if self.images else "region"

    @property
    def data(self) -> LabelledRows:
        rows, labels = self.sample.rows, self.sample.labels
        return LabelledRows(rows, labels, self.groups, self.naming, (), self.folds, self.moments)

    @property
    def naming(self) -> Naming:
        return Naming(self.legend.names, self.scene.band_names, "pixels", "bands")

    def resolve_priors(self, priors: Priors, auto: Array | None = None) -> Array:
        """Priors as probabilities; "auto" means `auto`, or the training shares."""
        return resolve_priors(priors, self.legend.names, self.counts, auto, self.legend.ids)

    def without_wild_pixels(self) -> LabelledPixels:
        """One hot pixel, or undeclared nodata, would otherwise stretch a class over all others.

        Extremes that differ from one another and keep to one class are a rare kind of it.
        """
        rows, labels = self.sample.rows, self.sample.labels
        plausible = Plausible.of(rows, labels)
        wild = plausible.wild(rows.T)
        if len(np.unique(rows[wild], axis=0)) >= _LEAST_OF_A_KIND and np.ptp(labels[wild]) == 0:
            plausible = Plausible.of(rows, np.where(wild, -1, labels))
        kept = ~plausible.wild(rows.T)
        sample = self.sample[kept]
        if len(np.unique(sample.labels)) < len(self.legend):
            return self
        # The moments cover pixels that the sample lacks, so look at what they imply as well.
        reach = [own.mean + spreads(own.covariance) * [[-1], [1]] for own in self.moments]
        if kept.all() and not plausible.wild(np.concatenate(reach).T).any():
            return replace(self, plausible=plausible)
        note = (
            "Labelled pixels with values far beyond all the others were not learned from. If "
            "such values stand for missing data, declare them with "
            f"{option('nodata')}."
        )
        each = {
            name: getattr(self, name)[kept] for name in ("weights", "places", "groups", "folds")
        }
        moments = class_moments(sample.rows, sample.labels, len(self.legend))
        notes = [*self.notes, note]
        return replace(
            self, sample=sample, moments=moments, notes=notes, plausible=plausible, **each
        )

    def weights_of(self, labels: Array) -> Array:
        """How many of the pixels that can be held out each of a sample of them stands for."""
        held = self.weights * (self.folds != NEVER_HELD_OUT)
        totals = np.bincount(self.sample.labels, held, len(self.legend))
        return totals[labels] / np.bincount(labels)[labels]

    def validation(self, held_out: HeldOut, priors: Array, level: int) -> Validation | None:
        found = held_out.validation(self.legend, priors, level)
        if found is None:
            return None
        if self.images:
            return replace(found, n_groups=self.images, group=self.group)
        lone = tuple(self.legend.names[k] for k in self.blocked)
        cut = len(np.unique(self.groups)) > len(np.unique(self.sample.regions))
        return replace(found, blocked=lone, in_blocks=cut)

    def held_out(self, log_likelihoods: Array) -> HeldOut:
        """From those of the whole sample, with NaN for a pixel that could not be held out."""
        checked = ~np.isnan(log_likelihoods[:, 0])
        sample, scores = self.sample[checked], log_likelihoods[None, checked]
        weights = self.weights[checked]
        return HeldOut(sample.labels, scores, weights, sample.regions, self.places[checked])


def prepare(scene: Scene, labels: Labels, gathered: Gathered) -> LabelledPixels:
    census = gathered.census
    present = np.flatnonzero(census.usable)
    notes = _label_notes(labels, gathered)
    if len(present) < 2:
        raise InputError(" ".join([too_few_classes(labels, present.tolist()), *notes]))
    legend = labels.legend.select(present.tolist())
    sample = replace(gathered.sample, labels=np.searchsorted(present, gathered.sample.labels))
    usable, moments = census.usable[present], [census.moments[k] for k in present]

    counts = np.array([own.count for own in moments], np.int64)
    gappy = [k for k in range(len(legend)) if needs_incomplete_rows(counts[k], usable[k])]
    if gappy:
        completed = class_moments(sample.rows, sample.labels, len(legend))
        for k in gappy:
            moments[k], counts[k] = completed[k], usable[k]
            unseen = np.isnan(sample.rows[sample.labels == k]).all(axis=0)
            if unseen.any():
                notes.append(
                    f"Class {legend.names[k]} has no data in "
                    f"{listing(np.array(scene.band_names)[unseen])}, so its values there are "
                    "estimated from its other bands."
                )

    weights = (usable / np.bincount(sample.labels))[sample.labels]
    places = np.column_stack(np.divmod(sample.positions, scene.grid.width))
    groups, blocked = validation_groups(sample.labels, sample.regions, places)
    folds = group_folds(sample.labels, groups)
    return LabelledPixels(
        scene, legend, moments, counts, sample, weights, places, groups, folds, blocked, notes
    )


def too_few_classes(labels: Labels, present: list[int]) -> str:
    found = f"only class {labels.legend.names[present[0]]}" if present else "no class"
    return f"Training needs two classes, but {labels.name} has {found} on valid pixels."


def _label_notes(labels: Labels, gathered: Gathered) -> list[str]:
    census, names, notes = gathered.census, np.array(labels.legend.names), []
    if census.contested:
        notes.append(
            f"{census.contested:,} pixels are claimed by several classes and were left out."
        )
    if labels.feature_numbers is not None:
        used = labels.feature_numbers[sorted(gathered.shapes)]
        if unused := np.setdiff1d(labels.feature_numbers, used).tolist():
            notes.append(
                f"{len(unused)} of the labels' features cover no valid pixel of their own, and "
                f"were left out (counting from 1: {listing(unused)})."
            )
    for absent, where in (
        (census.labelled == 0, "no pixel of the image"),
        ((census.labelled > 0) & (census.usable == 0), "only nodata or masked pixels"),
    ):
        if absent.any():
            notes.append(f"Left out of the model, as they cover {where}: {listing(names[absent])}.")
    return notes
