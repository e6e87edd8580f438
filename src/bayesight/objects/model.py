"""A model of objects: a model of their measurements, and how those were made."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesight.features.regions import FEATURES, GROUPS, Measurements, measure_objects, rescaled
from bayesight.io.modelfile import Saved
from bayesight.io.tables.table import Table
from bayesight.models.decision import Decision
from bayesight.objects.finding.finder import REMEMBERED, Finder
from bayesight.tables import Prediction, TableModel
from bayesight.types import Array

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

    def evidence(self, measured: Measurements, pixel_size: float | None = None) -> Measurements:
        """`pixel_size` is that of the new pictures; a model trained without one works in pixels."""
        columns = rescaled(measured, (pixel_size or self.pixel_size) if self.pixel_size else 1.0)
        hidden = (*GROUPS["size"], *GROUPS["shape"], "rim") if self.whole_objects else ()
        cut = is_cut(measured)
        return {name: np.where(cut & (name in hidden), np.nan, columns[name]) for name in FEATURES}


@dataclass(frozen=True, eq=False)
class ObjectModel(Saved):
    KIND = "objects"

    table: TableModel
    recipe: Recipe
    finder: Finder

    def finder_with(self, finder: Finder | None) -> Finder:
        """`finder`, with the settings that it leaves open taken from training."""
        given = finder or Finder()
        open_settings = [name for name in REMEMBERED if getattr(given, name) is None]
        return replace(given, **{name: getattr(self.finder, name) for name in open_settings})

    def predict(self, picture: Array, labels: Array, pixel_size: float | None = None) -> Prediction:
        """Classify the regions of a label image, or the one region of a boolean mask.

        The picture is grey or RGB. Unlike `classify`, this never refuses objects that fit no class.
        """
        evidence = self.recipe.evidence(measure_objects(picture, labels), pixel_size)
        rows = self.table.schema.encode(evidence_table(evidence, "the picture"))
        return Prediction.of(self.table, rows, self.table.priors, Decision())

    def describe(self) -> dict[str, Any]:
        return {**self._settings(), **self.table.describe()}

    def _settings(self) -> dict[str, Any]:
        return {**vars(self.recipe), **{name: getattr(self.finder, name) for name in REMEMBERED}}


def evidence_table(evidence: Measurements, source: str) -> Table:
    """Its rows are numbered from 0, like the objects of a batch."""
    return Table(source, tuple(evidence), list(evidence.values()), np.arange(len(evidence["area"])))
