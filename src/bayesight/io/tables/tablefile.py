"""Reading CSV, TSV and workbooks as people save them, in batches of rows."""

import csv
import itertools
import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesight.errors import InputError, listing, warn
from bayesight.io.tables import layout
from bayesight.io.tables.cells import WORKBOOKS, decimal_mark, looks_numeric
from bayesight.io.tables.dates import ORDERS
from bayesight.io.tables.layout import HEAD_ROWS, Row
from bayesight.io.tables.table import Table
from bayesight.io.tables.workbook import workbook_rows
from bayesight.run import option
from bayesight.types import PathLike

BATCH_CELLS = 2**16
# Commas come last because they also turn up inside numbers and names.
_SEPARATORS = "\t;|,"

_log = logging.getLogger("bayesight")
TableSource = Any
"""A path, a `TableFile`, a `Table`, a pandas frame, or a mapping of names to columns."""


@dataclass(frozen=True)
class TableFile:
    """A table on disk, with whatever the file cannot say about itself."""

    path: PathLike
    sheet: str | None = None
    """By default, a workbook's first visible sheet that has several rows and columns."""
    decimal: str | None = None
    """"." or ","; by default, whichever the numbers show."""
    encoding: str = "utf-8-sig"
    dates: str | None = None
    """"day-first" or "month-first"; by default, whichever each column shows."""

    def __post_init__(self) -> None:
        for name, allowed in {"decimal": (".", ","), "dates": ORDERS}.items():
            if (given := getattr(self, name)) not in (None, *allowed):
                raise InputError(
                    f"{name} must be {' or '.join(map(repr, allowed))}, not {given!r}."
                )

    def _cure(self, setting: str) -> str:
        """How the user states what the file does not."""
        comma = option("decimal", ",", "--decimal comma")
        point = option("decimal", ".", "--decimal point")
        return {
            "sheet": f"Pick one with {option('sheet')}.",
            "decimal": f"State the decimal mark: {comma} or {point}.",
            "encoding": 'Save it as "CSV UTF-8" or xlsx, or name its encoding, as in '
            f"{option('encoding', 'cp1252')} or utf-16.",
        }[setting]

    def read(self) -> Table:
        first, *others = batches = list(self.batches())
        if not others:
            return first
        columns = [np.concatenate(p) for p in zip(*(b.columns for b in batches), strict=True)]
        lines = np.concatenate([batch.lines for batch in batches])
        return replace(first, columns=columns, lines=lines)

    def batches(self) -> Iterator[Table]:
        """At least one batch, none of them empty."""
        is_workbook, decimal = Path(self.path).suffix.lower() in WORKBOOKS, self.decimal
        if is_workbook:
            everything, decimal = workbook_rows(self.path, self.sheet, decimal, self._cure("sheet"))
        else:
            everything = self._text_rows()
        rows = (row for row in everything if "".join(row[1]).strip())
        header, head = self._header(list(itertools.islice(rows, HEAD_ROWS)))
        body, summaries = [cells for _, cells in head], list[int]()
        names = layout.column_names(header, body)
        if not is_workbook:
            decimal = decimal or decimal_mark(itertools.chain(*body))
        rest = layout.without_summaries(itertools.chain(head, rows), body, summaries)
        while batch := list(itertools.islice(rest, BATCH_CELLS // len(names) + 1)):
            cells = np.array([self._fitted(row, len(names)) for row in batch], object)
            lines = np.array([line for line, _ in batch])
            cure = self._cure("decimal")
            yield Table(str(self.path), names, list(cells.T), lines, decimal, self.dates, cure)
        if summaries:
            warn(f"Left out as totals of the rows above: {self.path}, row {listing(summaries)}.")

    def _header(self, head: list[Row]) -> tuple[list[str], list[Row]]:
        """From the first rows, the header and those that are data."""
        if len(head) < 2:
            raise InputError(f"{self.path} has no rows of data{' below its header' * len(head)}.")
        start = layout.header_index([cells for _, cells in head])
        if start:
            _log.info(f"{self.path}: the header is row {head[start][0]}; what is above is skipped.")
        header, *body = (cells for _, cells in head[start:])
        if layout.is_data(header, body):
            raise InputError(f"{self.path} starts with numbers. Add a row of column names.")
        if layout.is_units(body[0], body[1:]):
            start += 1
            _log.info(f"{self.path}: row {head[start][0]} is skipped as a row of units.")
        return header, head[start + 1 :]

    def _fitted(self, row: Row, width: int) -> list[str]:
        line, cells = row
        if len(cells) == width:
            return cells
        if len(cells) < width or "".join(cells[width:]).strip():
            raise InputError(
                f"{self.path}, row {line} has {len(cells)} cells and the header has {width}. "
                f"Look for a stray or missing separator in: {listing(map(repr, cells), most=6)}."
            )
        return cells[:width]

    def _text_rows(self) -> Iterator[Row]:
        line = 0
        try:
            with Path(self.path).open(encoding=self.encoding, newline="") as file:
                head = list(itertools.islice(file, HEAD_ROWS))
                separator = _separator(head)
                if separator == ";" and not self.decimal:
                    self._check_points(head)
                lines = itertools.chain(head, file)
                reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
                for cells in reader:
                    yield line + 1, cells
                    line = reader.line_num
        except (UnicodeError, LookupError) as error:
            raise InputError(
                f"{self.path} is not {self.encoding.removesuffix('-sig')} text. "
                + self._cure("encoding")
            ) from error
        except csv.Error as error:
            raise InputError(
                f"Cannot read {self.path} from row {line + 1} ({error}). Look for a stray quote."
            ) from error

    def _check_points(self, lines: Sequence[str]) -> None:
        """Where semicolons are usual so is 1.234 for 1234, which only a decimal would tell."""
        rows = list(csv.reader(lines, delimiter=";", skipinitialspace=True))
        for column in itertools.zip_longest(*rows, fillvalue=""):
            dotted = [cell for cell in column if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell)]
            if dotted and any(re.fullmatch(r"\d{3}", cell) for cell in column):
                if decimal_mark(itertools.chain(*rows)):
                    return
                raise InputError(
                    f"{self.path} holds {dotted[0]!r}, whose point may mark decimals or thousands. "
                    + self._cure("decimal")
                )


class SideTable(TableFile):
    """A table of points or costs, given to a command that has no options for reading tables."""

    def _cure(self, setting: str) -> str:
        return {
            "sheet": "Put the table on the first.",
            "decimal": "Save the table as xlsx.",
            "encoding": 'Save it as "CSV UTF-8" or xlsx.',
        }[setting]


def source_path(source: TableSource) -> PathLike | None:
    """The file behind a table, which outputs must not replace."""
    path = source.path if isinstance(source, TableFile) else source
    return path if isinstance(path, str | os.PathLike) else None


def table_batches(source: TableSource) -> Iterator[Table]:
    if isinstance(source, str | os.PathLike):
        source = TableFile(source)
    if isinstance(source, TableFile):
        return source.batches()
    table = as_table(source)
    step = BATCH_CELLS // len(table.names) + 1
    return (table.take(slice(start, start + step)) for start in range(0, len(table), step))


def as_table(source: TableSource) -> Table:
    if isinstance(source, str | os.PathLike):
        source = TableFile(source)
    if isinstance(source, TableFile):
        return source.read()
    return source if isinstance(source, Table) else Table.of_frame(source)


def _separator(lines: Sequence[str]) -> str:
    if lines and "," not in lines[0] and all(looks_numeric(s) for s in lines[1:] if s.strip()):
        return _SEPARATORS[0]  # one column, so its commas are within the numbers
    return max(_SEPARATORS, key=lambda each: _agreement(lines, each))


def _agreement(lines: Iterable[str], separator: str) -> int:
    """The most lines that a separator splits into the same number of cells."""
    widths = Counter(
        len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)
    )
    return max((count for width, count in widths.items() if width > 1), default=0)
