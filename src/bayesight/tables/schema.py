"""Which columns of a table are evidence, and how they become rows of numbers."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bayesight.errors import InputError, LimitError, listing
from bayesight.features import POSITION
from bayesight.io.tables.cells import GAPS, has_unit, is_gap, looks_numeric
from bayesight.io.tables.dates import meanings, of_serial
from bayesight.io.tables.table import Table
from bayesight.tables.names import AMBIGUOUS, distinct_names, indices_of
from bayesight.types import Array

MOST_COLUMNS = 1000
_ID_WORD = re.compile(r"(?i:(?<![a-z])(?:uu|gu)?id(?![a-z]))|(?<=[a-z])I[dD]$")
_BOOKKEEPING = re.compile(
    r"(?i)file_? ?(name)?|path|object|unnamed: \d+|replicate|notes|comments?|remarks?"
)
# These identify a group if the rows that share a value are near copies.
_WHO = re.compile(
    r"(?i)(sample|specimen|patient|subject|participant|person|speaker|animal)"
    r"[ _]?(no\.?|nr\.?|#|number|name|code)?"
)
# These name identifiers only when the values mostly differ.
_PERHAPS_ID = re.compile(
    r"(?i)(.*[ _])?(no\.?|nr\.?|#|name|serial|key|code)|index|idx|row|sample|number|column 1"
)
_DATE_WORD = re.compile(r"(?i)(?<![a-z])date(?![a-z])|^day$")
_SERIAL_DAYS = range(25569, 73051)  # 1970 to 2099
# Among fewer rows, values may all differ by chance.
_FEW_ROWS = 10


@dataclass(frozen=True)
class Schema:
    """A row holds the numbers, then each category as the index of its level. NaN is a gap."""

    numbers: tuple[str, ...]
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def features(self) -> tuple[str, ...]:
        return (*self.numbers, *self.categories)

    @property
    def levels(self) -> tuple[int, ...]:
        return tuple(map(len, self.categories.values()))

    def encode(self, table: Table, unseen: set[str] | None = None) -> Array:
        """A level that training never met is a gap, and is described in `unseen`."""
        own = table.require(self.features)
        if len(set(own)) < len(own):
            raise InputError(f"{table.source} has one column for two of {listing(self.features)}.")
        rows = np.empty((len(table), len(own)))
        for j, name in enumerate(self.features):
            if name not in self.categories:
                rows[:, j] = table.numbers(name)
                continue
            cells = table.texts(name)
            codes = indices_of(cells, self.categories[name])
            for row in np.flatnonzero(codes == AMBIGUOUS)[:1]:
                raise InputError(_ambiguous_date(table, name, row, self.categories[name]))
            rows[:, j] = np.where(codes < 0, np.nan, codes)
            if unseen is not None and len(unseen) < MOST_COLUMNS:
                new = {cells[row] for row in np.flatnonzero(codes < 0)}
                unseen.update(f"{c!r} in {name}" for c in new if c.lower() not in GAPS)
        return rows

    def text(self, feature: int, value: float) -> str:
        """A value of a row, for people."""
        if np.isnan(value):
            return "unknown"
        levels = self.categories.get(self.features[feature])
        return f"{value:.5g}" if levels is None else levels[int(value)]


def _ambiguous_date(table: Table, name: str, row: int, levels: Sequence[str]) -> str:
    cure = "--dates day-first or --dates month-first"
    if unsettled := [level for level, days in meanings(levels).items() if len(days) > 1]:
        return (
            f"{table.where(name, row)}, but the model has dates like {unsettled[0]!r}, in which "
            f"the day or the month may come first. Spell them alike, or train again with {cure}."
        )
    return f"{table.where(name, row)}, in which the day or the month may come first. State {cure}."


@dataclass(frozen=True)
class ColumnChoice:
    """The user's say. Columns not named here are judged by their names and contents."""

    ignore: Sequence[str] = ()
    use: Sequence[str] = ()
    """Only these, whatever they look like."""
    categorical: Sequence[str] = ()


@dataclass(frozen=True)
class Inferred:
    schema: Schema
    identifiers: tuple[str, ...]
    warnings: tuple[str, ...]
    perhaps_groups: tuple[str, ...]
    """Features that the user did not ask for, and whose names may say who was measured."""


def infer_schema(table: Table, choice: ColumnChoice, reserved: Collection[str] = ()) -> Inferred:
    """`reserved` columns, such as the label, are never evidence."""
    use, ignore, forced = (
        _named(table, names) for names in (choice.use, choice.ignore, choice.categorical)
    )
    names = [n for n in table.names if n in (use or table.names) and n not in (*ignore, *reserved)]
    if len(names) > MOST_COLUMNS:
        raise LimitError(
            f"{table.source} has {len(names)} columns to learn from, and the limit is "
            f"{MOST_COLUMNS}. Pick some with --use, or average neighbouring ones."
        )
    answers = (_earlier_answers(table.names) | _places(table.names)) - {*use}
    kinds = {
        n: "identifier" if n in answers else _kind(table, n, n in use, n in forced) for n in names
    }
    if not {"number", "category"} & {*kinds.values()}:  # then 1, 2, 3... is what was measured
        kinds = {name: kind.replace("sequence", "number") for name, kind in kinds.items()}

    if "category" in kinds.values() and not any(
        kind == "number" and np.nanmin(values := table.numbers(name)) < np.nanmax(values)
        for name, kind in kinds.items()
    ):
        kinds = {name: kind.replace("number", "constant") for name, kind in kinds.items()}

    def of(*wanted: str) -> tuple[str, ...]:
        return tuple(name for name, kind in kinds.items() if kind in wanted)

    reasons = {
        "empty": "no values",
        "constant": "always the same",
        "with unit": "numbers with a unit or currency sign; remove it from the cells",
        "dates": "dates or times that differ in most rows",
        "free text": "text that differs in most rows",
    }
    left_out = [f"{listing(of(kind))} ({reason})" for kind, reason in reasons.items() if of(kind)]
    if not of("number", "category"):
        raise InputError(
            f"{table.source} has no column to learn from among {listing(table.names)}. "
            + "".join(f"Left out: {each}. " for each in left_out)
            + "If one was taken for an identifier, name it with --use."
        )
    warnings = [f"Not learned from: {'; '.join(left_out)}."] if left_out else []
    categories = {}
    for name in of("category"):
        categories[name], joined = distinct_names(_filled_cells(table, name))
        warnings += [f"In column {name}, read {joined}."] if joined else []
        words = [level for level in categories[name] if not looks_numeric(level)]
        if name not in forced and words and len(categories[name]) - len(words) >= _FEW_ROWS:
            warnings.append(
                f"The numbers in column {name} count only as categories, because it also holds "
                f"{listing(map(repr, words), most=3)}. If they are amounts, give those a number."
            )
    schema = Schema(of("number"), categories)
    who = (n for n in schema.features if _WHO.fullmatch(n) and n not in (*use, *forced))
    return Inferred(schema, of("identifier", "sequence"), (*warnings,), (*who,))


def _named(table: Table, names: Sequence[str]) -> list[str]:
    """Each may be a column, or several with commas between."""
    given = [names] if isinstance(names, str) else list(map(str, names))
    return table.require(
        [n for text in given for n in ([text] if table.find(text) else text.split(","))]
    )


def _earlier_answers(names: Sequence[str]) -> set[str]:
    """The columns that `classify` or `cluster` added, if the table is their output."""
    classes = [name[2:] for name in names if name.startswith("p_")]
    classified = "predicted" in names and len(classes) > 1
    if "confidence" not in names or not (classified or {"cluster", "p_1"} <= {*names}):
        return set()
    own = {"predicted", "cluster", "confidence", *(f"{x}_{c}" for c in classes for x in "pd")}
    return {name for name in names if re.sub("^(input_)+", "", name) in own}


def _places(names: Sequence[str]) -> set[str]:
    """The columns that say where each object lay, if the table is an output of `objects`."""
    return {*POSITION, "on_border"} if {"file", "object", "on_border"} <= {*names} else set()


def _kind(table: Table, name: str, wanted: bool, categorical: bool) -> str:
    named_as_id = not wanted and bool(_ID_WORD.search(name) or _BOOKKEEPING.fullmatch(name))
    if not categorical and (wanted or not _holds_serial_dates(table, name)):
        try:
            return _number_kind(table.numbers(name), name, wanted, named_as_id)
        except InputError as error:
            if not named_as_id and _mostly_numbers(table.texts(name)):
                hint = " If the column holds codes, use --categorical." * (
                    "not a number" in str(error)
                )
                raise InputError(f"{error}{hint}") from None
    cells = _filled_cells(table, name)
    distinct = len(set(cells))
    if not cells or wanted or categorical:
        return "category" if cells else "empty"
    varied = distinct > len(cells) / 2 and distinct >= min(_FEW_ROWS, max(len(cells), 3))
    if named_as_id or (varied and _PERHAPS_ID.fullmatch(name)):
        return "identifier"
    if not varied:
        return "category"
    if len(meanings(some := set(cells[:_FEW_ROWS]))) == len(some):
        return "dates"
    return "with unit" if all(map(has_unit, cells)) else "free text"


def _filled_cells(table: Table, name: str) -> list[str]:
    cells = [cell for cell in table.texts(name) if cell.lower() not in GAPS]
    return [min(of_serial(cell)) for cell in cells] if _holds_serial_dates(table, name) else cells


def _holds_serial_dates(table: Table, name: str) -> bool:
    """As a spreadsheet shows dates that have lost their format."""
    return bool(_DATE_WORD.search(name)) and all(
        of_serial(cell) and cell[:5].isdecimal() and int(cell[:5]) in _SERIAL_DAYS
        for cell in set(table.texts(name))
        if cell.lower() not in GAPS
    )


def _mostly_numbers(cells: Sequence[str]) -> bool:
    counts = {cell: count for cell, count in Counter(cells).items() if not is_gap(cell)}
    return 2 * sum(n for cell, n in counts.items() if looks_numeric(cell)) >= sum(counts.values())


def _number_kind(values: Array, name: str, wanted: bool, named_as_id: bool) -> str:
    values = values[~np.isnan(values)]
    if not len(values):
        return "empty"
    if wanted or (values != values.round()).any():
        return "number"
    all_differ = len(np.unique(values)) == len(values)
    if named_as_id or (all_differ and _PERHAPS_ID.fullmatch(name)):
        return "identifier"
    # Measurements packed this closely would repeat.
    packed = len(values) >= _FEW_ROWS and np.ptp(values) < max(
        1.2 * len(values), len(values) ** 2 / 30
    )
    return "sequence" if all_differ and packed else "number"
