"""A model of objects: a model of their measurements, and how those were made."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayesight.features.regions import (
    GROUPS,
    Measurements,
    chosen_columns,
    measure_objects,
    rescaled,
)
from bayesight.io.codec import UNSAVED
from bayesight.io.modelfile import Saved
from bayesight.io.tables.table import Table
from bayesight.models.decision import Decision
from bayesight.objects.batch import Batch
from bayesight.objects.embedding import embedded, embedded_batch
from bayesight.objects.finding.field import FieldOfView
from bayesight.objects.finding.finder import REMEMBERED, Finder
from bayesight.objects.magnification import size_mismatch
from bayesight.tables import Prediction, TableModel
from bayesight.types import Array, PathLike

# An object is cut, and not just touched, if it meets the border along this share of its width.
_CUT_CONTACT = 0.6


def is_cut(measured: Measurements) -> Array:
    return measured["border"] > _CUT_CONTACT * measured["width"]


@dataclass(frozen=True)
class Recipe:
    """How measurements in pixels become a model's evidence."""

    pixel_size: float | None = None
    whole_objects: bool = True
    """Whether the size and shape of a cut object are unknown. Not so if most examples were cut,
    as in close crops."""
    unit: str | None = None
    """That of `pixel_size`, if the examples' files stated it. New files are then asked as well."""
    dinov2: bool = False
    dinov2_folder: str | None = field(default=None, metadata=UNSAVED)

    def evidence(
        self, measured: Measurements, pixel_size: float | Array | None = None
    ) -> Measurements:
        """`pixel_size` is that of the new pictures; a model trained without one works in pixels."""
        size = 1.0 if not self.pixel_size else self.pixel_size if pixel_size is None else pixel_size
        hidden = (*GROUPS["size"], *GROUPS["shape"], "rim") if self.whole_objects else ()
        columns, cut = rescaled(measured, size), is_cut(measured)
        names = chosen_columns("all", measured)
        return {name: np.where(cut & (name in hidden), np.nan, columns[name]) for name in names}

    def of_batch(self, batch: Batch) -> Measurements:
        stated = np.nan_to_num(batch.stated_sizes(self.unit), nan=self.pixel_size or 1)
        evidence = self.evidence(batch.in_pixels, batch.pixel_size or stated[batch.owners])
        return evidence | (embedded_batch(batch, self.dinov2_folder) if self.dinov2 else {})


@dataclass(frozen=True, eq=False)
class ObjectModel(Saved):
    """What `train` learns: the classes, and how their objects were found and measured."""

    KIND = "objects"

    table: TableModel
    recipe: Recipe
    finder: Finder

    def finder_with(self, finder: Finder | None) -> Finder:
        """`finder`, with the settings that it leaves open taken from training."""
        given = finder or Finder()
        kept = [name for name in REMEMBERED if not (name == "taught" and given.source)]
        open_settings = [name for name in kept if getattr(given, name) is None]
        return replace(given, **{name: getattr(self.finder, name) for name in open_settings})

    def with_dinov2(self, folder: PathLike | None) -> ObjectModel:
        """The same model, reading DINOv2's weights from this folder and not from the hub."""
        recipe = replace(self.recipe, dinov2_folder=os.fspath(folder) if folder else None)
        taught = self.finder.taught and self.finder.taught.with_dinov2(folder)
        return replace(self, recipe=recipe, finder=replace(self.finder, taught=taught))

    def predict(self, picture: Array, labels: Array, pixel_size: float | None = None) -> Prediction:
        """Classify the regions of a label image, or the one region of a boolean mask.

        The picture is grey or RGB. Unlike `classify`, this never refuses objects that fit no class.
        """
        measured = measure_objects(picture, labels)
        evidence = self.recipe.evidence(measured, pixel_size)
        if self.recipe.dinov2:
            evidence |= embedded(FieldOfView.of(picture), measured, self.recipe.dinov2_folder)
        rows = self.table.schema.encode(evidence_table(evidence, "the picture"))
        return Prediction.of(self.table, rows, self.table.priors, Decision())

    def size_mismatch(self, rows: Array) -> tuple[float, int]:
        """How many times the examples' size the objects of a prediction's `rows` plainly are, or
        else 1; and how many answers that changes."""
        return size_mismatch(self.table, rows)

    def describe(self) -> dict[str, Any]:
        """All that it has learned, as `bayesight inspect` prints it."""
        settings = {
            **vars(self.recipe),
            **{name: getattr(self.finder, name) for name in REMEMBERED},
        }
        del settings["dinov2_folder"]
        settings["taught"] = self.finder.taught and self.finder.taught.describe()
        return {**settings, **self.table.describe()}


def evidence_table(evidence: Measurements, source: str) -> Table:
    """Its rows are numbered from 0, like the objects of a batch."""
    return Table(source, tuple(evidence), list(evidence.values()), np.arange(len(evidence["area"])))
