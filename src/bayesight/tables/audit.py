"""Noticing that new rows are not like those that a model was trained on."""

from collections.abc import Callable
from pathlib import PurePath

import numpy as np

from bayesight.errors import listing, warn
from bayesight.io.tables.table import Table
from bayesight.learning.domain import FEW_SAMPLES, Domain, refuse
from bayesight.tables.model import TableModel
from bayesight.types import Array

_MOST_KEPT = 1000
# Nearer than a misfit of 1 no one row is odd, but a batch is if most of its rows lie this far out.
_FAR_TOGETHER = 0.125


class Audit:
    """Encodes batches of rows for a model, and at the end says what was amiss with them.

    Parameters
    ----------
    model
        Whose training rows the new ones should be like.
    noun
        What the messages call the rows.
    own_units
        Whether one column alone may be in another unit. Not so if one program measured them all.
    """

    def __init__(self, model: TableModel, noun: str = "rows", own_units: bool = True) -> None:
        self._own_units = own_units
        self._schema, self._noun, self._source = model.schema, noun, ""
        geometry = model.geometry
        self._domain = geometry and Domain.within(geometry.outline, geometry.usual_distance)
        self._total = self._blank = self._far = self._misfits = 0
        self._known = np.zeros(len(model.schema.features), np.int64)
        self._unseen: set[str] = set()
        self._lines: list[int] = []
        self._odd_rows: list[Array] = []
        self._sample = np.empty((0, len(model.schema.numbers)))

    def encode(self, table: Table) -> Array:
        """The batch as the model's likelihood takes it."""
        self._source = PurePath(table.source).name  # the notes go into reports
        rows = self._schema.encode(table, self._unseen)
        known = ~np.isnan(rows)
        self._total += len(rows)
        self._blank += int(np.sum(~known.any(axis=1)))
        self._known += known.sum(axis=0)
        if self._domain:
            numbers = rows[:, : len(self._schema.numbers)]
            misfit = self._domain.misfit(numbers)
            odd = np.flatnonzero(misfit > 1)
            self._far += int(np.sum(misfit > max(_FAR_TOGETHER, 1 / self._domain.tolerance)))
            self._misfits += len(odd)
            kept = odd[: _MOST_KEPT - len(self._lines)]
            self._lines += table.lines[kept].tolist()
            self._odd_rows += list(numbers[kept])
            both = self._sample, numbers  # from all over, as a file may be sorted
            self._sample = np.concatenate([each[:: len(each) // _MOST_KEPT + 1] for each in both])
        return rows

    def conclude(self, force: bool = False, place: Callable[[int], str] | None = None) -> list[str]:
        """Warn of what was amiss. If most rows fit no class, refuse unless forced.

        `place` says where a row came from, if its number would mean nothing to the user.
        """
        notes = self._fit_notes(self._domain, force, place) if self._domain else []
        if self._unseen:
            notes.append(
                f"Not met in training, so taken as unknown: {listing(sorted(self._unseen))}."
            )
        if not self._known.all() and self._total >= FEW_SAMPLES:
            absent = np.array(self._schema.features)[self._known == 0]
            notes.append(f"No values for {listing(absent)} in {self._source}.")
        if self._blank:
            notes.append(
                f"With no values, {self._blank:,} of the {self._noun} follow the priors alone."
            )
        for note in notes:
            warn(note)
        return notes

    def _fit_notes(
        self, domain: Domain, force: bool, place: Callable[[int], str] | None
    ) -> list[str]:
        notes, names = [], self._schema.numbers
        most = self._total / 2 if self._total >= FEW_SAMPLES else np.inf
        if self._misfits:
            count = f"{self._misfits:,} of the {self._total:,} {self._noun} in {self._source}"
            off = domain.what_is_off(np.array(self._odd_rows), names)
            problem = f"{count} fit no class{f': {off}' if off else ''}."
            if self._misfits > most:
                refuse(problem, "Check the units", force)
            places = dict.fromkeys(map(place or str, self._lines))
            where = f" See {'' if place else 'row '}{listing(places, most=6)}."
            notes.append(f"{problem} They get the nearest one, perhaps with confidence.{where}")
        if self._misfits > most:
            return notes
        if off := domain.in_other_units(self._sample, names, each_own=self._own_units):
            problem = f"The values in {self._source} seem to be in other units: {off}."
            notes.append(refuse(problem, "Check them", force))
        elif self._far > most:
            notes.append(
                f"Most {self._noun} in {self._source} are unlike those trained on, so the answers "
                "may be wrong. Check that they were measured in the same way and at the same scale."
            )
        return notes
