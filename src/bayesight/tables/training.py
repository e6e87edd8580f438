"""From a table with a column of classes to a model."""

from collections.abc import Sequence

import numpy as np

from bayesight.errors import InputError, LimitError, listing, warn
from bayesight.evaluate.confusion import UNANSWERED
from bayesight.evaluate.folds import NEVER_HELD_OUT
from bayesight.io.tables.classes import ClassReading, Unlabelled
from bayesight.io.tables.table import Table
from bayesight.io.tables.tablefile import TableSource, as_table
from bayesight.learning.auto import check_size, learn
from bayesight.learning.methods import default_priors
from bayesight.learning.samples import LabelledRows, twins
from bayesight.learning.validation import Validation
from bayesight.legend import Legend
from bayesight.models import posteriors, resolve_priors
from bayesight.models.priors import Priors
from bayesight.models.rules import Naming
from bayesight.run import Progress, job, option, serial_blas, silent
from bayesight.tables.cases import Cases
from bayesight.tables.groups import found_groups, stated_groups
from bayesight.tables.model import Geometry, TableModel, TrainingRows
from bayesight.tables.schema import ColumnChoice, Schema, infer_schema
from bayesight.types import Array

MOST_CLASSES = 255
_TOO_FEW = 3


@job
def train(
    table: TableSource,
    label: str,
    *,
    method: str = "auto",
    priors: Priors = "auto",
    components: int | None = None,
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    categorical: Sequence[str] = (),
    numeric: Sequence[str] = (),
    group: str | None = None,
    unlabelled: Unlabelled = None,
    spellings: str | None = None,
    progress: Progress = silent,
) -> TableModel:
    """Learn the classes in column `label` from the other columns.

    Parameters
    ----------
    table
        A path or `TableFile`; a pandas, polars or Arrow frame; or a mapping of names to columns.
    label
        The column of classes.
    method
        "auto", or a textbook rule such as "lda".
    components
        Gaussians for each class, with the method "mixture".
    ignore
        Columns not to learn from.
    use
        The only columns to learn from, whatever they look like.
    categorical
        Columns whose numbers are only codes.
    numeric
        Columns of measurements that are named like identifiers.
    group
        The column that says which rows are of one speaker, patient or site. They are held out
        together. By default such repeats are looked for; "none" holds out rows at random.
    unlabelled
        The labels that mean "no class", or "none" if all but an empty cell are classes.
    spellings
        "join" if names such as "Oak" and "oak" are one, or "keep" if they are two.
    """
    if np.ndim(label) and not isinstance(label, tuple):
        raise InputError("`label` is a column's name. Put the classes in the table as a column.")
    table = as_table(table)
    search = group is None
    if str(group).lower() == "none" and (search or not table.find("none")):
        group = None
    label, *grouping = table.require([str(name) for name in (label, group) if name is not None])
    reading = ClassReading.stated(unlabelled, spellings)
    table, labels, names, notes = _labelled(table, label, reading)
    choice = ColumnChoice(ignore, use, categorical, numeric, spellings)
    inferred = infer_schema(table, choice, [label, *grouping], labels)
    rows = inferred.schema.encode(table)
    check_size(rows, inferred.schema.features, inferred.schema.levels, len(names), option("use"))
    groups = None
    if grouping:
        group, groups = grouping[0], stated_groups(table, grouping[0], reading)
    elif search:
        group, groups = found_groups(table, inferred, rows, labels)
        if group in inferred.perhaps_groups:
            inferred = infer_schema(table, choice, [label, group], labels)
            rows = inferred.schema.encode(table)
        if group:
            notes.append(
                f"Rows repeat, as those of one person, site or specimen do, so each {group} is "
                "held out whole: the accuracy shown is for new ones. If a column tells better who "
                f"is who, name it in {option('group')}; {option('group', 'none')} holds out rows "
                "at random."
            )
    inferred.name_identifiers()
    return fit_model(
        inferred.schema,
        rows,
        labels,
        Legend.of_names(names),
        method=method,
        priors=priors,
        components=components,
        groups=groups,
        guessed=search and groups is not None,
        lines=table.lines,
        notes=[*notes, *inferred.warnings],
        label=label,
        group=group,
        identifiers=inferred.identifiers,
    )


def _labelled(
    table: Table, label: str, reading: ClassReading
) -> tuple[Table, Array, tuple[str, ...], list[str]]:
    """The rows that have a class, their classes, the classes' names, and notes."""
    labels, names = reading.classes(table.texts(label), f"column {label!r} of {table.source}")
    if len(names) < 2:
        raise InputError(
            f"Column {label!r} of {table.source} must hold at least two classes; "
            f"it has {listing(names) or 'none'}."
        )
    if len(names) > min(MOST_CLASSES, max(0.8 * len(table), 10)):
        raise LimitError(
            f"Column {label!r} has {len(names)} different values in {len(table)} rows. Classes "
            f"must repeat, and the limit is {MOST_CLASSES}. Is it the right column?"
        )
    if (known := labels >= 0).all():
        return table, labels, names, []
    note = f"Left out for having no {label}: row {listing(table.lines[~known], most=8)}."
    return table.take(known), labels[known], names, [note]


def fit_model(
    schema: Schema,
    rows: Array,
    labels: Array,
    legend: Legend,
    *,
    method: str = "auto",
    priors: Priors = "auto",
    components: int | None = None,
    groups: Array | None = None,
    guessed: bool = False,
    lines: Array | None = None,
    notes: Sequence[str] = (),
    label: str = "class",
    group: str | None = None,
    identifiers: tuple[str, ...] = (),
    samples: str = "rows",
) -> TableModel:
    """The part of `train` that follows reading: `rows` are as `schema` encodes them.

    Parameters
    ----------
    schema, legend
        The columns, and the classes.
    labels
        Each row's class, as its index in `legend`.
    method, components
        As for `train`.
    groups
        Rows that share a number are held out together.
    guessed
        Whether the groups are a guess: nobody has said that new rows will come from other ones.
    lines
        The numbers by which a report names the rows.
    notes
        Warnings from reading, which the model keeps with its own.
    label, group, identifiers
        The names of the columns that are not evidence.
    samples
        What the messages call the rows.
    """
    naming = Naming(legend.names, schema.features, samples, "columns")

    def held_out_by(groups: Array | None) -> LabelledRows:
        keys = twins(rows, labels) if groups is None else groups
        return LabelledRows(rows, labels, keys, naming, schema.levels)

    data = held_out_by(groups)
    shares = resolve_priors(priors, legend.names, data.counts, default_priors(method, data.counts))
    with serial_blas():  # the matrices are small, and the answer must repeat
        geometry = Geometry.of(data.numbers, method) if schema.numbers else None
        if guessed:
            learned = learn(held_out_by(None), method, components, groups)
        else:
            learned = learn(data, method, components)
    notes = (*notes, *_thin_classes(data, group), *learned.repairs)
    for note in notes:
        warn(note)
    held_out = posteriors(learned.held_out, shares)
    checked = ~np.isnan(held_out).any(axis=1)
    answers = np.where(checked, held_out.argmax(axis=1), UNANSWERED)
    cases = Cases(np.arange(len(rows)) if lines is None else lines, rows, held_out, answers, labels)
    return TableModel(
        legend=legend,
        schema=schema,
        label=label,
        method=learned.method,
        likelihood=learned.likelihood,
        counts=data.counts,
        priors=shares,
        geometry=geometry,
        validation=Validation.of(legend.names, labels, held_out, data.groups, group),
        group=group,
        identifiers=identifiers,
        notes=notes,
        training=TrainingRows(data, cases),
    )


def _thin_classes(data: LabelledRows, group: str | None) -> list[str]:
    names, notes = np.array(data.naming.classes), []
    if (few := data.counts < _TOO_FEW).any():
        notes.append(
            f"Fewer than {_TOO_FEW} {data.naming.samples} to learn from: {listing(names[few])}. "
            "Check the spelling, or add examples."
        )
    unchecked = np.bincount(data.labels, data.folds != NEVER_HELD_OUT) == 0
    if group and (unchecked & ~few).any():
        notes.append(
            f"Not checked, for lack of a second {group}: {listing(names[unchecked & ~few])}."
        )
    return notes
