"""Reading CSV, TSV and workbooks as people save them, in batches of rows."""

import csv
import itertools
import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.io.cells import WORKBOOKS, as_text, decimal_mark, looks_numeric, tidy
from bayesight.io.table import Table
from bayesight.types import PathLike

BATCH_CELLS = 2**16
# The first rows settle the separator, the header and the decimal mark.
_HEAD_ROWS = 200
# Commas come last because they also turn up inside numbers and names.
_SEPARATORS = "\t;|,"

_log = logging.getLogger("bayesight")
_Row = tuple[int, list[str]]
TableSource = Any
"""A path, a `TableFile`, a `Table`, a pandas frame, or a mapping of names to columns."""


@dataclass(frozen=True)
class TableFile:
    """A table on disk, with whatever the file cannot say about itself."""

    path: PathLike
    sheet: str | None = None
    """By default, a workbook's first sheet that has several rows and columns."""
    decimal: str | None = None
    """"." or ","; by default, whichever the numbers show."""
    encoding: str = "utf-8-sig"

    def read(self) -> Table:
        first, *others = batches = list(self.batches())
        if not others:
            return first
        columns = [np.concatenate(p) for p in zip(*(b.columns for b in batches), strict=True)]
        lines = np.concatenate([batch.lines for batch in batches])
        return Table(first.source, first.names, columns, lines, first.decimal)

    def batches(self) -> Iterator[Table]:
        """At least one batch, none of them empty."""
        is_workbook = Path(self.path).suffix.lower() in WORKBOOKS
        everything = self._workbook_rows() if is_workbook else self._text_rows()
        rows = (row for row in everything if "".join(row[1]).strip())
        head = list(itertools.islice(rows, _HEAD_ROWS))
        if len(head) < 2:
            raise InputError(f"{self.path} has no rows of data{' below its header' * len(head)}.")
        start = _header_index([cells for _, cells in head])
        if start:
            _log.info(f"{self.path}: the header is row {head[start][0]}; what is above is skipped.")
        header, *body = (cells for _, cells in head[start:])
        if _is_data(header):
            raise InputError(f"{self.path} starts with numbers. Add a row of column names.")
        names = _names(header, body)
        decimal = self.decimal or (None if is_workbook else decimal_mark(itertools.chain(*body)))
        rest = itertools.chain(head[start + 1 :], rows)
        while batch := list(itertools.islice(rest, BATCH_CELLS // len(names) + 1)):
            cells = np.array([self._fitted(row, len(names)) for row in batch], object)
            lines = np.array([line for line, _ in batch])
            yield Table(str(self.path), names, list(cells.T), lines, decimal)

    def _fitted(self, row: _Row, width: int) -> list[str]:
        line, cells = row
        if len(cells) == width:
            return cells
        if len(cells) < width or "".join(cells[width:]).strip():
            raise InputError(
                f"{self.path}, row {line} has {len(cells)} cells and the header has {width}. "
                f"Look for a stray or missing separator in: {listing(map(repr, cells), most=6)}."
            )
        return cells[:width]

    def _text_rows(self) -> Iterator[_Row]:
        line = 0
        try:
            with Path(self.path).open(encoding=self.encoding, newline="") as file:
                head = list(itertools.islice(file, _HEAD_ROWS))
                separator = max(_SEPARATORS, key=lambda each: _agreement(head, each))
                lines = itertools.chain(head, file)
                reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
                for cells in reader:
                    yield line + 1, cells
                    line = reader.line_num
        except (UnicodeError, LookupError) as error:
            raise InputError(
                f"{self.path} is not {self.encoding.removesuffix('-sig')} text. Save it as "
                '"CSV UTF-8" or xlsx, or name its encoding, as in --encoding cp1252 or utf-16.'
            ) from error
        except csv.Error as error:
            raise InputError(
                f"Cannot read {self.path} from row {line + 1} ({error}). Look for a stray quote."
            ) from error

    def _workbook_rows(self) -> Iterator[_Row]:
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            with CalamineWorkbook.from_path(self.path) as book:
                titles = book.sheet_names
                if self.sheet is not None and self.sheet not in titles:
                    raise InputError(
                        f"{self.path} has no sheet {self.sheet!r}, only {listing(titles)}."
                    )
                wanted = [self.sheet] if self.sheet else titles
                sheets = (book.get_sheet_by_name(t, load_merged_cells=False) for t in wanted)
                sheet = next(
                    (s for s in sheets if min(s.height, s.width) > 1 or len(wanted) == 1), None
                )
        except CalamineError as error:
            raise InputError(f"Cannot read the workbook {self.path} ({error}).") from error
        if sheet is None:
            raise InputError(
                f"Pick one of the sheets of {self.path} with --sheet: {listing(titles)}."
            )
        if not sheet.height:
            return
        if self.sheet is None and len(titles) > 1:
            _log.info(f"{self.path}: reading the sheet {sheet.name!r}; --sheet picks another.")
        for line, values in enumerate(sheet.iter_rows(), start=1):
            yield line, [self._workbook_text(value) for value in values]

    def _workbook_text(self, value: object) -> str:
        text = as_text(value)
        return text.replace(".", self.decimal or ".") if isinstance(value, float) else text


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


def _agreement(lines: Iterable[str], separator: str) -> int:
    """The most lines that a separator splits into the same number of cells."""
    widths = Counter(len(cells) for cells in csv.reader(lines, delimiter=separator))
    return max((count for width, count in widths.items() if width > 1), default=0)


def _header_index(rows: Sequence[list[str]]) -> int:
    """Titles and notes fill few cells, and group names fill fewer than the names below them."""
    filled = [sum(1 for cell in cells if cell.strip()) for cells in rows]
    for index, below in enumerate(rows[1:]):
        is_above_names = (
            filled[index] < filled[index + 1]
            and not any(map(looks_numeric, below))
            and any(looks_numeric(cell) for cells in rows[index + 2 :] for cell in cells)
        )
        if 2 * filled[index] > max(filled) and not is_above_names:
            return index
    return 0


def _is_data(header: Sequence[str]) -> bool:
    """Numbers pass as names only in order, as wavelengths and column numbers are."""
    if not all(map(looks_numeric, header)):
        return False
    try:
        steps = np.diff([float(cell.replace(",", ".")) for cell in header])
    except ValueError:
        return True
    return len(steps) < 4 or not ((steps > 0).all() or (steps < 0).all())


def _names(header: Sequence[str], body: Sequence[list[str]]) -> tuple[str, ...]:
    """Unnamed columns are numbered, and dropped from the end if they are empty too."""
    names = [tidy(cell) for cell in header]
    while not names[-1] and not any("".join(cells[len(names) - 1 :]).strip() for cells in body):
        names.pop()
    return tuple(name or f"column {number}" for number, name in enumerate(names, start=1))
