"""Which columns of a table are evidence, and how they become rows of numbers."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bayesight.errors import InputError, LimitError, listing, warn
from bayesight.io.tables.cells import GAPS, is_blank, is_gap, looks_numeric, share_a_unit
from bayesight.io.tables.columns import has_padded_twins
from bayesight.io.tables.dates import ORDERS, meanings, of_serial
from bayesight.io.tables.table import NotANumberError, Table
from bayesight.legend import lookalikes
from bayesight.run import current, option
from bayesight.tables import identifiers
from bayesight.tables.names import AMBIGUOUS, indices_of, levels_of
from bayesight.types import Array

MOST_COLUMNS = 1000
_DATE_WORD = re.compile(r"(?i)(?<![a-z])date(?![a-z])|^day$")
_SERIAL_DAYS = range(25569, 73051)  # 1970 to 2099
# Among fewer rows, values may all differ by chance.
_FEW_ROWS = 10


@dataclass(frozen=True)
class Schema:
    """A row holds the numbers, then each category as the index of its level. NaN is a gap."""

    numbers: tuple[str, ...]
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def of_contents(cls, table: Table) -> Schema:
        """Every column, whatever its name: a category if it is declared one or has any word."""

        def is_category(name: str) -> bool:
            cells = () if isinstance(table.column(name), np.ndarray) else table.coded(name)[0]
            coded = name in table.categorical or has_padded_twins(table.column(name))
            return coded or not all(is_gap(c) or looks_numeric(c) for c in cells)

        levels = {n: levels_of(_filled_cells(table, n)) for n in table.names if is_category(n)}
        return cls(tuple(name for name in table.names if name not in levels), levels)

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
            cells, of_row = table.coded(name)
            codes = indices_of(cells, self.categories[name])
            for row in np.flatnonzero(codes[of_row] == AMBIGUOUS)[:1]:
                raise InputError(_ambiguous_date(table, name, row, self.categories[name]))
            rows[:, j] = np.where(codes < 0, np.nan, codes)[of_row]
            if unseen is not None and len(unseen) < MOST_COLUMNS:
                new = {cells[index] for index in np.flatnonzero(codes < 0)}
                unseen.update(f"{c!r} in {name}" for c in new if c.lower() not in GAPS)
        return rows

    def text(self, feature: int, value: float) -> str:
        """A value of a row, for people."""
        if np.isnan(value):
            return "unknown"
        levels = self.categories.get(self.features[feature])
        return f"{value:.5g}" if levels is None else levels[int(value)]


def _ambiguous_date(table: Table, name: str, row: int, levels: Sequence[str]) -> str:
    cure = " or ".join(option("dates", order) for order in ORDERS)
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
    numeric: Sequence[str] = ()
    """Measurements, whatever they are called."""
    spellings: str | None = None


@dataclass(frozen=True)
class Inferred:
    schema: Schema
    identifiers: tuple[str, ...]
    warnings: tuple[str, ...]
    perhaps_groups: tuple[str, ...]
    """Features that the user did not ask for, and whose names may say who was measured."""

    def name_identifiers(self) -> None:
        """The commands list them with their result. A Python caller sees only warnings."""
        if self.identifiers and not current().command_line:
            warn(f"Identifiers, not learned from: {listing(self.identifiers)}.")


def infer_schema(
    table: Table, choice: ColumnChoice, reserved: Collection[str] = (), labels: Array | None = None
) -> Inferred:
    """`reserved` columns, such as the label, are never evidence."""
    use, ignore, forced, numeric = (
        _named(table, names)
        for names in (choice.use, choice.ignore, choice.categorical, choice.numeric)
    )
    names = [n for n in table.names if n in (use or table.names) and n not in (*ignore, *reserved)]
    if len(names) > MOST_COLUMNS:
        raise LimitError(
            f"{table.source} has {len(names)} columns to learn from, and the limit is "
            f"{MOST_COLUMNS}. Pick some with {option('use')}, or average neighbouring ones."
        )
    wanted = {*use, *forced, *numeric}
    books = identifiers.bookkeeping(table) - wanted
    kinds = {
        n: "identifier" if n in books else _kind(table, n, n in wanted, n in forced) for n in names
    }
    if "category" in kinds.values() and not any(
        kind == "number" and np.nanmin(values := table.numbers(name)) < np.nanmax(values)
        for name, kind in kinds.items()
    ):
        kinds = {name: "constant" if kind == "number" else kind for name, kind in kinds.items()}

    def of(*wanted: str) -> tuple[str, ...]:
        return tuple(name for name, kind in kinds.items() if kind in wanted)

    reasons = {
        "empty": "no values",
        "constant": "always the same",
        "dates": "dates or times that differ in most rows",
        "free text": "text that differs in most rows",
    }
    left_out = [f"{listing(of(kind))} ({reason})" for kind, reason in reasons.items() if of(kind)]
    if not of("number", "category"):
        raise InputError(
            f"{table.source} has no column to learn from among {listing(table.names)}. "
            + "".join(f"Left out: {each}. " for each in left_out)
            + f"If one was taken for an identifier, name it with {option('use')}."
        )
    warnings = [f"Not learned from: {'; '.join(left_out)}."] if left_out else []
    categories = {}
    for name in of("category"):
        categories[name] = levels_of(_filled_cells(table, name), choice.spellings == "join")
        if not choice.spellings and (doubts := lookalikes(categories[name])):
            warnings.append(
                f"In column {name}, {listing(doubts, 4)} are kept apart. If they are one level, "
                f"use {option('spellings', 'join')}."
            )
        words = [level for level in categories[name] if not looks_numeric(level)]
        if name not in forced and words and len(categories[name]) - len(words) >= _FEW_ROWS:
            warnings.append(
                f"The numbers in column {name} count only as categories, because it also holds "
                f"{listing(map(repr, words), most=3)}. If they are amounts, give those a number."
            )
    schema = Schema(of("number"), categories)
    if labels is not None:
        unasked = [name for name in schema.numbers if name not in wanted]
        warnings += _id_warnings(table, of("numbered"), unasked, labels)
    who = (n for n in schema.features if identifiers.may_say_who(n) and n not in wanted)
    return Inferred(schema, of("identifier", "numbered"), (*warnings,), (*who,))


def _id_warnings(
    table: Table, numbered: Sequence[str], numbers: Sequence[str], labels: Array
) -> list[str]:
    """Stops where an identifier's name and a measurement's values leave both readings open."""
    counters = [
        name
        for name in numbers
        if identifiers.counts_rows(values := table.numbers(name))
        and identifiers.tells_of(values, labels)
    ]
    doubtful = [name for name in numbered if identifiers.may_be_measured(table, name, labels)]
    for name in (*doubtful, *filter(identifiers.is_placeholder, counters)):
        raise InputError(
            f"Column {name!r} of {table.source} looks like an identifier, but its numbers tell "
            f"of the class. Say which it is: {option('numeric', name)} learns from it, and "
            f"{option('ignore', name)} does not."
        )
    return [
        f"Column {name} counts the rows, and is learned from. If it only numbers them, it gives "
        f"the class away: use {option('ignore', name)}."
        for name in counters
    ]


def _named(table: Table, names: Sequence[str]) -> list[str]:
    """Each may be a column, or several with commas between."""
    given = [names] if isinstance(names, str) else list(map(str, names))
    return table.require(
        [n for text in given for n in ([text] if table.find(text) else text.split(","))]
    )


def _kind(table: Table, name: str, wanted: bool, categorical: bool) -> str:
    called_id = not wanted and identifiers.is_called_id(name)
    categorical |= name in table.categorical
    if not categorical and (wanted or not _holds_serial_dates(table, name)):
        try:
            values = table.numbers(name)
            if wanted or not _holds_codes(table, name, values):
                return _number_kind(values, name, wanted)
        except InputError as error:
            if not called_id and _mostly_numbers(table.texts(name)):
                hint = f" If the column holds codes, use {option('categorical', name)}."
                raise InputError(f"{error}{hint * isinstance(error, NotANumberError)}") from None
    cells = _filled_cells(table, name)
    distinct = len(set(cells))
    if not cells or wanted:
        return "category" if cells else "empty"
    varied = distinct > len(cells) / 2 and distinct >= min(_FEW_ROWS, max(len(cells), 3))
    if called_id or (varied and identifiers.may_be_id(name)) or identifiers.names_pictures(cells):
        return "identifier"
    if not varied:
        return "category"
    if len(meanings(some := set(cells[:_FEW_ROWS]))) == len(some):
        return "dates"
    if share_a_unit(cells):
        raise InputError(
            f"Column {name!r} of {table.source} holds numbers with a unit, such as {cells[0]!r}. "
            f"Take the unit out of the cells, or leave the column out: {option('ignore', name)}."
        )
    return "free text"


def _holds_codes(table: Table, name: str, values: Array) -> bool:
    """Whether 007 and 7 both occur, in a column that could be an identifier or a category."""
    if (values % 1 > 0).any() or not has_padded_twins(table.column(name)):
        return False
    cells = _filled_cells(table, name)
    return identifiers.may_be_id(name) or len(set(cells)) <= len(cells) / 2


def _filled_cells(table: Table, name: str) -> list[str]:
    """Among words, NA and null are words too. Nothing is lost if they do mean "unknown"."""
    cells = table.texts(name)
    distinct = set(cells)
    words = [cell for cell in distinct if cell.lower() not in GAPS]
    blank = set(filter(is_blank, distinct)) if words else distinct
    if _holds_serial_dates(table, name):
        return [day for cell in cells for day in of_serial(cell)]
    return [cell for cell in cells if cell not in blank]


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


def _number_kind(values: Array, name: str, wanted: bool) -> str:
    values = values[~np.isnan(values)]
    if not len(values):
        return "empty"
    if wanted or ((values != values.round()).any() and not identifiers.is_only_id(name)):
        return "number"
    unique = identifiers.may_be_id(name) and len(np.unique(values)) == len(values)
    return "numbered" if unique or identifiers.is_called_id(name) else "number"
