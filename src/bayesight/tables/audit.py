"""Noticing that new rows are not like those that a model was trained on."""

from collections.abc import Callable

import numpy as np

from bayesight.errors import MismatchError, listing, warn
from bayesight.io.tables.table import Table
from bayesight.models.covariance import spreads
from bayesight.models.gaussian import chi_square_tail
from bayesight.tables.model import TableModel
from bayesight.types import Array

# A row fits no class if it is this improbable, and this many times further out (in squared
# distance) than held-out training rows came: real classes have longer tails than Gaussians.
_IMPROBABLE, _TIMES_USUAL = 1e-6, 4.0
# Nearer than that no one row is odd, but a batch is if most of its rows lie this far out.
_TIMES_USUAL_TOGETHER = 0.5
# Fewer rows than this may all be odd by chance.
_FEW_ROWS = 5
_OFF_SPREADS = 3.0
_MOST_KEPT = 1000
# In a larger unit a column's values crowd near zero, which may be only two or three standard
# deviations from a class. It shows in the whole column: this many times smaller than any class
# mean, where every class keeps so many standard deviations from zero.
_TIMES_SMALLER, _CLEAR_OF_ZERO = 3.0, 1.5


class Audit:
    """Encodes batches of rows for a model, and at the end says what was amiss with them."""

    def __init__(self, model: TableModel, noun: str = "rows") -> None:
        self._model, self._noun, self._source = model, noun, ""
        self._total = self._blank = self._far = self.misfits = 0
        self._known = np.zeros(len(model.schema.features), np.int64)
        self._squares = np.zeros(len(model.schema.numbers))
        self._unseen: set[str] = set()
        self._lines: list[int] = []
        self._odd_rows: list[Array] = []

    def encode(self, table: Table) -> Array:
        self._source = table.source
        rows = self._model.schema.encode(table, self._unseen)
        known = ~np.isnan(rows)
        self._total += len(rows)
        self._blank += int(np.sum(~known.any(axis=1)))
        self._known += known.sum(axis=0)
        if geometry := self._model.geometry:
            numbers = rows[:, : len(self._model.schema.numbers)]
            self._squares += np.nansum(numbers.clip(-1e100, 1e100) ** 2, axis=0)
            nearest = geometry.outline.squared_distances(numbers).min(axis=1)
            far = np.flatnonzero(nearest > _TIMES_USUAL_TOGETHER * geometry.usual_distance)
            if len(far):
                far = far[
                    chi_square_tail(nearest[far], int(geometry.outline.used.sum())) < _IMPROBABLE
                ]
            odd = far[nearest[far] > _TIMES_USUAL * geometry.usual_distance]
            self._far += len(far)
            self.misfits += len(odd)
            kept = odd[: _MOST_KEPT - len(self._lines)]
            self._lines += table.lines[kept].tolist()
            self._odd_rows += list(numbers[kept])
        return rows

    def conclude(self, force: bool = False, place: Callable[[int], str] | None = None) -> list[str]:
        """Warn of what was amiss. If most rows fit no class, refuse unless forced.

        `place` says where a row came from, if its number would mean nothing to the user.
        """
        notes, features = [], np.array(self._model.schema.features)
        if self.misfits:
            count = f"{self.misfits:,} of the {self._total:,} {self._noun} in {self._source}"
            message = f"{count} fit no class{self._what_is_off()}."
            if self.misfits > self._total / 2 and self._total >= _FEW_ROWS and not force:
                raise MismatchError(f"{message} Check the units, or use --force to go on.")
            places = dict.fromkeys(map(place or str, self._lines))
            where = f" See {'' if place else 'row '}{listing(places, most=6)}."
            notes.append(f"{message} They get the nearest one, perhaps with confidence.{where}")
        if shrunk := self._shrunk():
            columns = "; ".join(shrunk[:3])
            message = f"The values in {self._source} are too small for any class: {columns}."
            if not force:
                raise MismatchError(f"{message} Check the units, or use --force to go on.")
            notes.append(message)
        if self._total >= _FEW_ROWS and self._far > self._total / 2 >= self.misfits:
            notes.append(
                f"Most {self._noun} in {self._source} are unlike those trained on, so the answers "
                "may be wrong. Check that they were measured in the same way and at the same scale."
            )
        if self._unseen:
            notes.append(
                f"Not met in training, so taken as unknown: {listing(sorted(self._unseen))}."
            )
        if not self._known.all() and self._total >= _FEW_ROWS:
            notes.append(f"No values for {listing(features[self._known == 0])} in {self._source}.")
        if self._blank:
            notes.append(
                f"With no values, {self._blank:,} of the {self._noun} follow the priors alone."
            )
        for note in notes:
            warn(note)
        return notes

    def _shrunk(self) -> list[str]:
        if self._model.geometry is None:
            return []
        classes, counts = self._model.geometry.outline, self._known[: len(self._squares)]
        sizes, means = np.sqrt(self._squares / counts.clip(min=1)), np.abs(classes.means)
        clear = classes.used & (means > _CLEAR_OF_ZERO * spreads(classes.covariances)).all(axis=0)
        clear &= np.ptp(np.sign(classes.means), axis=0) == 0
        small = (sizes > 0) & (_TIMES_SMALLER * sizes < means.min(axis=0))
        found = np.flatnonzero(clear & small & (counts >= 2 * _FEW_ROWS)).tolist()
        return [self._against_means(j, np.copysign(sizes[j], classes.means[0, j])) for j in found]

    def _what_is_off(self) -> str:
        assert self._model.geometry is not None
        classes, rows = self._model.geometry.outline, np.array(self._odd_rows)
        found = []
        for j in np.flatnonzero(classes.used & ~np.isnan(rows).all(axis=0)).tolist():
            typical, means = np.nanmedian(rows[:, j]), classes.means[:, j]
            away = np.min(np.abs(typical - means) / spreads(classes.covariances)[:, j])
            if away > _OFF_SPREADS and not means.min() < typical < means.max():
                found.append((away, self._against_means(j, typical)))
        worst = [text for _, text in sorted(found, reverse=True)[:3]]
        return f": {'; '.join(worst)}" if worst else ""

    def _against_means(self, j: int, typical: float) -> str:
        assert self._model.geometry is not None
        means = self._model.geometry.outline.means[:, j]
        usual = f"class means run from {means.min():.4g} to {means.max():.4g}"
        return f"{self._model.schema.numbers[j]} is about {typical:.4g} where {usual}"
