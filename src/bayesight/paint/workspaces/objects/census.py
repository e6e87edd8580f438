"""From the clicks to a finder, a model and every object's class, by the calls of `objects`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bayesight import objects
from bayesight.errors import InputError, warn
from bayesight.io.tables.writing import write_columns, write_table
from bayesight.paint.project.classes import find, legend_of
from bayesight.paint.project.exports import ExportPlan
from bayesight.paint.viewing.source import absolute
from bayesight.paint.workspaces.objects.clicks import Clicks
from bayesight.types import Array, PathLike


@dataclass(frozen=True, eq=False)
class NamedObjects:
    batch: objects.Batch
    codes: Array
    """Each one's class; 0 for none."""
    confidence: Array
    """1 for one that the user named."""
    model: objects.ObjectModel | None


@dataclass(frozen=True)
class ObjectJob:
    given: Sequence[PathLike]
    paths: Mapping[str, Path]
    """By the picture's name."""
    bands: str | None
    clicks: Clicks

    @property
    def lesson(self) -> dict[Path, Any]:
        return {self.paths[n]: each for n, each in self.clicks.lesson.items() if n in self.paths}

    def teach(self) -> objects.TaughtFinder:
        read = objects.Finder(bands=self.bands).read
        lessons = [
            objects.Lesson(read(path), clicks=clicks, not_objects=others, complete=False)
            for path, (clicks, others) in self.lesson.items()
        ]
        return objects.teach(lessons, bands=self.bands)

    def name(self, taught: objects.TaughtFinder, paths: Sequence[Path]) -> NamedObjects:
        """The objects of these pictures. Whatever was clicked is as the click says."""
        finder = objects.Finder(taught=taught, corrections=self.lesson)
        if (model := self._train(finder)) is None:
            batch = objects.measure(paths, finder, force=True)
            codes, confidence = np.zeros(len(batch), int), np.full(len(batch), np.nan)
        else:
            found = objects.classify(paths, model, finder, force=True)
            by_id = {each.id: each.code for each in self.clicks.classes}
            known = np.array([by_id[class_id] for class_id in model.table.legend.ids])
            batch, shares = found.batch, found.prediction.probabilities
            codes, confidence = known[shares.argmax(axis=1)], shares.max(axis=1)
        own = self._named(batch)
        return NamedObjects(batch, np.where(own, own, codes), np.where(own, 1, confidence), model)

    def _named(self, batch: objects.Batch) -> Array:
        """The code that the user gave each object, or 0."""
        names, codes = {path: name for name, path in self.paths.items()}, []
        for picture in batch.pictures:
            own = np.zeros(len(picture) + 1, int)
            if clicks := self.clicks.of(names[picture.path], "name"):
                rows, columns, given = np.transpose([(c.row, c.column, c.code) for c in clicks])
                own[picture.labels[rows, columns]] = given
            codes.append(own[1:])
        return np.concatenate(codes)

    def _train(self, finder: objects.Finder) -> objects.ObjectModel | None:
        if len(self.clicks.named) < 2:
            return None
        paths = [path for name, path in self.paths.items() if self.clicks.of(name, "name")]
        try:
            codes = self._named(batch := objects.measure(paths, finder, force=True))
            classes = [each for each in self.clicks.classes if each.code in codes]
            indices = np.full(256, -1)
            indices[[each.code for each in classes]] = range(len(classes))
            examples = objects.Examples(batch, indices[codes], legend_of(classes))
            # Which objects a person names says nothing of how common each class is.
            return objects.train(examples, priors="equal")
        except InputError as error:
            warn(f"Only the objects that were named have a class. {error}")
            return None

    def plan(self, labels_only: bool) -> ExportPlan:
        if not self.lesson:
            raise InputError("Nothing is clicked yet.")
        if labels_only:
            return ExportPlan(self._write_clicks)
        return ExportPlan(self._write_all, self._command)

    def _command(self, folder: Path) -> list[str]:
        finder = ["--finder", str(folder / "finder.model"), "-o", "objects-again.csv"]
        return ["objects", "measure", *map(absolute, self.given), *finder]

    def _class_name(self, code: int) -> str:
        return find(self.clicks.classes, code).name if code else ""

    def _write_clicks(self, folder: Path) -> list[str]:
        rows = (
            [str(path), each.column, each.row, each.kind, self._class_name(each.code)]
            for name, path in self.paths.items()
            for each in self.clicks.by_picture.get(name, ())
        )
        write_table(folder / "clicks.csv", ["file", "x", "y", "kind", "class"], rows)
        return []

    def _write_all(self, folder: Path) -> list[str]:
        self._write_clicks(folder)
        (taught := self.teach()).save(folder / "finder.model")
        found = self.name(taught, list(self.paths.values()))
        batch, columns, counts = found.batch, found.batch.columns(), found.batch.totals()
        if found.model:
            found.model.save(folder / "objects.model")
        if found.codes.any():
            names = np.array([self._class_name(code) for code in found.codes.tolist()], object)
            columns |= {"class": names, "confidence": found.confidence.round(4)}
        for each in self.clicks.classes:
            if self.clicks.named[each.code]:
                own = batch.owners[found.codes == each.code]
                counts[f"n_{each.name}"] = np.bincount(own, minlength=len(batch.pictures)).tolist()
        write_columns(folder / "objects.csv", columns)
        write_columns(folder / "counts.csv", counts)
        objects.write_instances(batch, folder / "instances")
        low, high = batch.interval or (len(batch), len(batch))
        return [
            f"{len(batch):,} objects in all (90% interval: {low:,} to {high:,}).",
            "The tables hold your corrections. The command gives the finder's own answer.",
        ]
