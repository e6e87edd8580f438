"""Classifying and counting the objects in pictures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesight.errors import InputError
from bayesight.io.files import short_names
from bayesight.io.modelfile import as_model
from bayesight.io.tables.writing import write_columns
from bayesight.models.decision import Costs, Decision
from bayesight.models.priors import Priors
from bayesight.objects.batch import Batch, Images, measure
from bayesight.objects.finding.finder import Finder
from bayesight.objects.magnification import check_magnification
from bayesight.objects.model import ObjectModel, evidence_table
from bayesight.run import Progress, job, silent
from bayesight.tables import Audit, Prediction, Tally
from bayesight.types import Array, PathLike


@dataclass(frozen=True, eq=False)
class Classified:
    """What `classify` found, and the class of each object."""

    batch: Batch
    prediction: Prediction
    tally: Tally

    def columns(self, discriminants: bool = False) -> dict[str, Any]:
        """`file`, `object`, `area`, the prediction's columns, and where each object is."""
        measured = self.batch.columns("x,y,area")
        first = {name: measured.pop(name) for name in ("file", "object", "area")}
        return {**first, **self.prediction.cells(discriminants), **measured}

    @property
    def counts(self) -> Array:
        """(pictures, classes + 1); the last column counts the objects with no answer."""
        counts = np.zeros((len(self.batch.pictures), len(self.tally.counts)), np.int64)
        np.add.at(counts, (self.batch.owners, self.prediction.labels), 1)
        return counts

    def write(self, output: PathLike, discriminants: bool = False, overwrite: bool = False) -> None:
        """A row for each object."""
        write_columns(output, self.columns(discriminants), overwrite)

    def write_counts(self, output: PathLike, overwrite: bool = False) -> None:
        """A row for each picture: `file`, `n_<class>`, `abstained`, `total` and any interval."""
        names = [*(f"n_{name}" for name in self.tally.model.legend.names), "abstained"]
        totals = self.batch.totals()
        counts = dict(zip(names, self.counts.T, strict=True))
        write_columns(output, {"file": totals.pop("file"), **counts, **totals}, overwrite)


@job
def classify(
    images: Images,
    model: ObjectModel | PathLike,
    finder: Finder | None = None,
    *,
    pixel_size: float | None = None,
    priors: Priors = "auto",
    costs: Costs | None = None,
    abstain_below: float = 0.0,
    explain: Sequence[str] = (),
    force: bool = False,
    threads: int | None = None,
    progress: Progress = silent,
) -> Classified:
    """Find, measure and classify the objects in pictures.

    Parameters
    ----------
    images
        Pictures, and folders of them.
    model
        What `train` learned, or its file.
    finder
        Settings that replace those of training.
    pixel_size
        The side of these pictures' pixels, in the unit of training.
    explain
        Objects whose evidence the report shows, as "FILE:OBJECT".
    """
    model = as_model(model, ObjectModel)
    table = model.table
    decision = Decision.stated(table.legend.names, costs, abstain_below)
    tally = Tally(table, table.resolve_priors(priors), decision)
    recipe = model.recipe
    size = pixel_size or (None if recipe.unit else recipe.pixel_size or 1.0)
    batch = measure(images, model.finder_with(finder), pixel_size=size, force=force)
    evidence, audit, count = recipe.of_batch(batch), Audit(table, "objects", False), len(batch)
    rows = audit.encode(evidence_table(evidence, "the pictures"))
    explained, owners = [_index(batch, name) for name in explain], batch.owners
    notes = check_magnification(table, batch, rows, bool(recipe.pixel_size), force)
    captions = short_names([picture.path for picture in batch.pictures])
    notes += audit.conclude(force, lambda row: captions[owners[row]])
    tally = replace(tally, explain=explained, notes=notes)
    found = Prediction.of(table, rows, tally.priors, decision)
    tally.add(found, np.arange(count), np.full(count, -1))
    return Classified(batch, found, tally)


def _index(batch: Batch, name: str) -> int:
    """The place in the batch of "FILE:OBJECT"; the file may be left out, or only its end given."""
    file, _, number = str(name).rpartition(":")
    ending = Path(file).parts
    named = np.array(
        [p.path.parts[len(p.path.parts) - len(ending) :] == ending for p in batch.pictures]
    )
    matches = np.flatnonzero(
        named[batch.owners] & (batch.in_pixels["object"].astype(str) == number)
    )
    if len(matches) != 1:
        raise InputError(
            f"{len(matches)} objects match {name!r}. Name one as FILE:OBJECT, from the table."
        )
    return int(matches[0])
