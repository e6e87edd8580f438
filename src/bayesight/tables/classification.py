"""Classifying rows: in memory, or from file to file in constant memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayesight.errors import InputError, listing, warn
from bayesight.evaluate.confusion import Confusion
from bayesight.io.modelfile import as_model, file_of
from bayesight.io.outputs import check_outputs
from bayesight.io.tables.cells import GAPS
from bayesight.io.tables.columns import CELLS, TEXT, spread
from bayesight.io.tables.table import Table
from bayesight.io.tables.tablefile import TableSource, as_table, source_path, table_batches
from bayesight.io.tables.writing import precise
from bayesight.learning.answers import Answers
from bayesight.models import posteriors
from bayesight.models.decision import Costs, Decision
from bayesight.models.priors import Priors
from bayesight.models.sampling import lowest, tickets_of
from bayesight.run import Progress, job, ordered_map, report, serial_blas, silent
from bayesight.tables.audit import Audit
from bayesight.tables.cases import Cases
from bayesight.tables.model import TableModel
from bayesight.tables.names import indices_of
from bayesight.tables.output import write_extended
from bayesight.types import Array, PathLike

DOUBTFUL = 12
_SAMPLED = 4000


@dataclass(frozen=True, eq=False)
class Prediction(Answers):
    """The answers for rows in memory."""

    model: TableModel
    priors: Array
    rows: Array = field(repr=False)
    log_likelihood: Array = field(repr=False)

    @classmethod
    def of(cls, model: TableModel, rows: Array, priors: Array, decision: Decision) -> Prediction:
        scores = model.likelihood.log_likelihood(rows)
        shares = posteriors(scores, priors)
        return cls(model.legend, shares, *decision.decide(shares), model, priors, rows, scores)

    @property
    def posteriors(self) -> Array:
        """The `probabilities`."""
        return self.probabilities

    @property
    def answers(self) -> Array:
        """The `labels`."""
        return self.labels

    @property
    def predicted(self) -> Array:
        """Class names; empty where the decision was to abstain."""
        return self._named("")

    @property
    def discriminants(self) -> Array:
        return self.model.discriminant_values(self.rows, self.log_likelihood, self.priors)

    def columns(self) -> dict[str, Any]:
        """`predicted`, `confidence` and `p_<class>`, ready for `frame.assign(**columns)`."""
        named = self._probability_columns()
        return {"predicted": self.predicted, "confidence": self.confidence, **named}

    def cells(self, discriminants: bool) -> dict[str, Any]:
        """The columns of a CSV, with `d_<class>` if they are wanted."""
        values = (
            zip(self.model.legend.names, self.discriminants.T, strict=True) if discriminants else ()
        )
        return {**self.columns(), **{f"d_{name}": precise(column) for name, column in values}}


def predict(
    table: TableSource,
    model: TableModel | PathLike,
    *,
    priors: Priors = "auto",
    costs: Costs | None = None,
    abstain_below: float = 0.0,
    force: bool = False,
) -> Prediction:
    """Classify a frame or a file in memory.

    Parameters
    ----------
    table
        A path or `TableFile`; a pandas, polars or Arrow frame; or a mapping of names to columns.
    model
        A trained model, or its file.
    """
    model = as_model(model, TableModel)
    decision, audit = Decision.stated(model.legend.names, costs, abstain_below), Audit(model)
    rows = audit.encode(as_table(table))
    audit.conclude(force)
    with serial_blas():
        return Prediction.of(model, rows, model.resolve_priors(priors), decision)


@dataclass(eq=False)
class Tally:
    """What a run found, and a few of its rows for the report."""

    model: TableModel
    priors: Array
    decision: Decision
    explain: Sequence[int] = ()
    """The numbers of rows to keep in `asked`."""
    notes: Sequence[str] = ()
    counts: Array = field(init=False)
    """Of each class, and last of the rows with no answer."""
    confusion: Confusion = field(init=False)
    """Of the rows whose class the table gave."""
    sample: Cases = field(init=False)
    doubtful: Cases = field(init=False)
    asked: Cases = field(init=False)

    def __post_init__(self) -> None:
        count, none = len(self.model.legend), np.empty(0, np.intp)
        self.counts = np.zeros(count + 1, np.int64)
        self.confusion = Confusion.of(self.model.legend.names, none, none)
        rows = np.empty((0, len(self.model.schema.features)))
        self.sample = self.doubtful = self.asked = Cases(
            none, rows, np.empty((0, count)), none, none
        )

    def add(self, found: Prediction, lines: Array, truth: Array) -> None:
        """Count rows, given their numbers and their true classes, -1 where not known."""
        cases = Cases(lines, found.rows, found.probabilities, found.labels, truth)
        self.counts += np.bincount(cases.labels % len(self.counts), minlength=len(self.counts))
        known = cases.take(cases.truth >= 0)
        self.confusion += Confusion.of(self.model.legend.names, known.truth, known.labels)
        self.doubtful = (self.doubtful + cases.least_certain(DOUBTFUL)).least_certain(DOUBTFUL)
        self.asked += cases.take(np.isin(cases.lines, self.explain))
        self.sample += cases.take(lowest(tickets_of(cases.lines), _SAMPLED))
        self.sample = self.sample.take(lowest(tickets_of(self.sample.lines), _SAMPLED))

    def describe(self) -> dict[str, Any]:
        return {
            "counts": dict(zip(self.model.legend.names, self.counts[:-1].tolist(), strict=True)),
            "abstained": int(self.counts[-1]),
            "against_labels": self.confusion.describe() if self.confusion.counts.any() else None,
            "warnings": list(self.notes),
        }


@job
def classify(
    table: TableSource,
    model: TableModel | PathLike,
    output: PathLike,
    *,
    priors: Priors = "auto",
    costs: Costs | None = None,
    abstain_below: float = 0.0,
    discriminants: bool = False,
    explain: Sequence[int] = (),
    force: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress = silent,
) -> Tally:
    """Write the table's columns, then `predicted`, `confidence` and `p_<class>`.

    Parameters
    ----------
    table
        A path or `TableFile`; a pandas, polars or Arrow frame; or a mapping of names to columns.
    model
        A trained model, or its file.
    output
        The CSV, TSV, Parquet or xlsx file to write.
    discriminants
        Whether to add each class's discriminant, `d_<class>`.
    explain
        The numbers of rows whose evidence the report is to show.
    """
    check_outputs([output], [source_path(table), file_of(model)], overwrite)
    model = as_model(model, TableModel)
    decision, audit = Decision.stated(model.legend.names, costs, abstain_below), Audit(model)
    tally = Tally(model, model.resolve_priors(priors), decision, explain)

    def scored(pair: tuple[Table, Array]) -> tuple[Table, Prediction]:
        return pair[0], Prediction.of(model, pair[1], tally.priors, decision)

    def classified() -> Iterator[tuple[Table, dict[str, Any]]]:
        strangers: set[str] = set()
        names, kind = [*model.legend.names, ""], TEXT if model.label in model.codes else CELLS
        encoded = ((batch, audit.encode(batch)) for batch in table_batches(table))
        for batch, found in ordered_map(scored, encoded):
            tally.add(found, batch.lines, _truth(batch, model, strangers))
            report("Classifying rows", int(tally.counts.sum()), None)
            predicted = spread(names, found.labels % len(names)).cast(kind)
            yield batch, found.cells(discriminants) | {"predicted": predicted}
        if absent := sorted({*explain} - {*tally.asked.lines.tolist()}):
            raise InputError(
                f"There is no row {listing(absent)} to explain. The header is a row too."
            )
        tally.notes = audit.conclude(force) + _stranger_notes(strangers, model.label)

    with serial_blas():  # the batches have the cores, and its idle threads spin
        write_extended(output, classified(), overwrite, model.codes)
    return tally


def _truth(table: Table, model: TableModel, strangers: set[str]) -> Array:
    if table.find(model.label) is None:
        return np.full(len(table), -1)
    cells, of_row = table.coded(model.label)
    truth = indices_of(cells, model.legend.names).clip(min=-1)
    if len(strangers) < DOUBTFUL:
        others = {cells[row] for row in np.flatnonzero(truth < 0)}
        strangers.update(cell for cell in others if cell.lower() not in GAPS)
    return truth[of_row]


def _stranger_notes(strangers: set[str], label: str) -> list[str]:
    if not strangers:
        return []
    note = (
        f"Column {label} names classes that the model lacks, whose rows the accuracy leaves out: "
        f"{listing(map(repr, sorted(strangers)))}."
    )
    warn(note)
    return [note]
