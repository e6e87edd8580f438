"""Reading CSV, TSV, workbooks and Parquet as people save them, in batches of rows."""

import contextlib
import csv
import itertools
import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa

from bayesight.errors import EmptyError, InputError, kept_warnings, listing, warn
from bayesight.io.tables import layout
from bayesight.io.tables.body import regular_rows
from bayesight.io.tables.cells import PARQUET, WORKBOOKS, decimal_mark, looks_numeric
from bayesight.io.tables.columns import cells_of
from bayesight.io.tables.dates import ORDERS
from bayesight.io.tables.frames import of_frame, parquet_batches
from bayesight.io.tables.layout import HEAD_ROWS, TAIL_ROWS, Row
from bayesight.io.tables.table import Table
from bayesight.io.tables.workbook import workbook_rows
from bayesight.run import option
from bayesight.types import PathLike

BATCH_CELLS = 2**16
# Commas come last because they also turn up inside numbers and names.
_SEPARATORS = "\t;|,"

_log = logging.getLogger("bayesight")
TableSource = Any
"""A path, a `TableFile`, a `Table`, a pandas, polars or Arrow frame, or a mapping of columns."""


@dataclass(frozen=True)
class TableFile:
    """A table on disk, with whatever the file cannot say about itself.

    Parameters
    ----------
    path
        A CSV, TSV, workbook or Parquet file.
    sheet
        By default, a workbook's first visible sheet that has several rows and columns.
    decimal
        "." or ","; by default, whichever the numbers show.
    encoding
        Of a text file, such as "cp1252" or "utf-16".
    dates
        "day-first" or "month-first"; by default, whichever each column shows.
    """

    path: PathLike
    sheet: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    dates: str | None = None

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
        return _stacked(list(self.batches()))

    def batches(self) -> Iterator[Table]:
        """At least one batch, none of them empty."""
        if Path(self.path).suffix.lower() in PARQUET:
            yield from (replace(each, dates=self.dates) for each in parquet_batches(self.path))
            return
        batches = self._with_totals()
        held = next(batches)
        for batch in batches:
            if len(batch) < TAIL_ROWS:
                held = _stacked([held, batch])
            else:
                yield held
                held = batch
        with kept_warnings():  # they have been given
            count = layout.summary_rows(held.take(slice(-TAIL_ROWS, None)), self._with_totals)
        if not 0 < count < len(held):
            yield held
            return
        yield held.take(slice(-count))
        lines = listing(held.lines[-count:])
        warn(f"Left out as totals of the rows above: {self.path}, row {lines}.")

    def _with_totals(self) -> Iterator[Table]:
        separator, decimal = None, self.decimal
        if _is_workbook(Path(self.path)):
            everything, decimal = workbook_rows(self.path, self.sheet, decimal, self._cure("sheet"))
        else:
            separator = self._separator()
            everything = self._text_rows(separator)
        rows = filter(_is_filled, everything)
        header, head = self._header(list(itertools.islice(rows, HEAD_ROWS)))
        body = [cells for _, cells in head]
        if separator == "\t" and all(len(row) == len(header) + 1 and row[-1] for row in body):
            header = ["rownames", *header]  # as R's write.table leaves it out
        names = layout.column_names(header, body)
        if separator:
            decimal = decimal or decimal_mark(itertools.chain(*body))
        form = Table(
            str(self.path), names, [], np.empty(0), decimal, self.dates, self._cure("decimal")
        )
        yield self._batch(form, head)
        if separator and (following := next(rows, None)):
            quick = regular_rows(
                self.path, self.encoding, separator, form, len(header), following[0]
            )
            if (irregular := (yield from quick)) is None:
                return
            rows = filter(_is_filled, self._text_rows(separator, irregular))
        while batch := list(itertools.islice(rows, BATCH_CELLS // len(names) + 1)):
            yield self._batch(form, batch)

    def _batch(self, form: Table, rows: list[Row]) -> Table:
        columns = zip(*(self._fitted(row, len(form.names)) for row in rows), strict=True)
        lines = np.array([line for line, _ in rows])
        return replace(form, columns=list(map(cells_of, columns)), lines=lines)

    def _header(self, head: list[Row]) -> tuple[list[str], list[Row]]:
        """From the first rows, the header and those that are data."""
        if len(head) < 2:
            if head and any(map(looks_numeric, head[0][1])):
                raise InputError(
                    f"{self.path} has no rows of data below a header. Add a row of column names."
                )
            raise EmptyError(f"{self.path} has no rows of data{' below its header' * len(head)}.")
        start = layout.header_index([cells for _, cells in head])
        if start:
            _log.info(f"{self.path}: the header is row {head[start][0]}; what is above is skipped.")
        header, *body = (cells for _, cells in head[start:])
        if start:
            header = layout.with_groups(header, head[start - 1][1])
        if layout.is_data(header, body):
            raise InputError(f"{self.path} starts with numbers. Add a row of column names.")
        if layout.is_units(body[0], body[1:]):
            start += 1
            warn(f"Left out as a row of units: {self.path}, row {head[start][0]}.")
        return header, head[start + 1 :]

    def _fitted(self, row: Row, width: int) -> list[str]:
        line, cells = row
        if len(cells) == width or (len(cells) < width and layout.is_summary(cells)):
            return cells + [""] * (width - len(cells))
        if len(cells) < width or "".join(cells[width:]).strip():
            raise InputError(
                f"{self.path}, row {line} has {len(cells)} cells and the header has {width}. "
                f"Look for a stray or missing separator in: {listing(map(repr, cells), most=6)}."
            )
        return cells[:width]

    @contextlib.contextmanager
    def _text(self) -> Iterator[TextIO]:
        try:
            with Path(self.path).open(encoding=self.encoding, newline="") as file:
                yield file
        except (UnicodeError, LookupError) as error:
            raise InputError(
                f"{self.path} is not {self.encoding.removesuffix('-sig')} text. "
                + self._cure("encoding")
            ) from error

    def _separator(self) -> str:
        with self._text() as file:
            head = list(itertools.islice(file, HEAD_ROWS))
        try:
            separator = _separator(head)
            if separator == ";" and not self.decimal:
                self._check_points(head)
        except csv.Error as error:
            raise InputError(
                f"Cannot read {self.path} ({error}). Look for a stray quote."
            ) from error
        return separator

    def _text_rows(self, separator: str, first: int = 1) -> Iterator[Row]:
        with self._text() as file:
            lines, line = itertools.islice(file, first - 1, None), first
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
            try:
                for cells in reader:
                    yield line, cells
                    line = first + reader.line_num
            except csv.Error as error:
                raise InputError(
                    f"Cannot read {self.path} from row {line} ({error}). Look for a stray quote."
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


def _is_workbook(path: Path) -> bool:
    """ImageJ and many instruments give their text the ending .xls."""
    if path.suffix.lower() == ".xls" and path.is_file():
        with path.open("rb") as file:
            return b"\0" in file.read(512)
    return path.suffix.lower() in WORKBOOKS


def _is_filled(row: Row) -> bool:
    return bool("".join(row[1]).strip())


def _stacked(batches: Sequence[Table]) -> Table:
    columns = list(map(pa.concat_arrays, zip(*(each.columns for each in batches), strict=True)))
    return replace(batches[0], columns=columns, lines=np.concatenate([b.lines for b in batches]))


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
    return source if isinstance(source, Table) else of_frame(source)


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
