"""CSV outputs: whole or not at all, and with no cell that a spreadsheet would run."""

import contextlib
import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from bayesight.errors import OutputError
from bayesight.io.outputs import atomic_output
from bayesight.io.tables.cells import WORKBOOKS, inert
from bayesight.types import Array, PathLike

WRITTEN = (".csv", ".tsv")
# Searching a whole column at once spares most columns the test of each cell.
_SUSPECT = re.compile(r"\0\s*(?:[=@\uff1d\uff20\uff0b\uff0d]|[+-](?![\d.]+\0))")
_DIGITS = "{:.7g}".format
_MANY_DIGITS = "{:.13g}".format


def precise(column: Array) -> list[str]:
    """Cells for numbers whose small differences matter, which seven digits would lose."""
    return list(map(_MANY_DIGITS, column.tolist()))


def _cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if value != value else _DIGITS(value)
    return "" if value is None else inert(str(value))


def _cells(column: Sequence[Any] | Array) -> Sequence[Any]:
    if isinstance(column, np.ndarray):
        if column.dtype.kind in "iub":
            return column.tolist()
        if column.dtype.kind == "f" and not np.isnan(column).any():
            return list(map(_DIGITS, column.tolist()))
        column = column.tolist()
    with contextlib.suppress(TypeError):  # not all of it is text
        text = "\0" + "\0".join(column) + "\0"
        if not ("(" in text or "|" in text or _SUSPECT.search(text)):
            return column
    return list(map(_cell, column))


class CsvWriter:
    """Floats get seven significant digits; None and NaN are empty cells."""

    def __init__(self, file: TextIO, separator: str = ",") -> None:
        self._writer = csv.writer(file, delimiter=separator)

    def row(self, cells: Iterable[Any]) -> None:
        self._writer.writerow(map(_cell, cells))

    def columns(self, columns: Iterable[Sequence[Any] | Array]) -> None:
        """Many rows at once, which is several times faster."""
        self._writer.writerows(zip(*map(_cells, columns), strict=True))


@contextlib.contextmanager
def csv_output(
    path: PathLike, header: Sequence[str], overwrite: bool = False
) -> Iterator[CsvWriter]:
    """A UTF-8 file, with commas or for .tsv with tabs, that appears when the block succeeds."""
    if Path(path).suffix.lower() in WORKBOOKS:
        raise OutputError(f"Cannot write {path}: tables are written as .csv or .tsv. Name one.")
    with (
        atomic_output(path, overwrite) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = CsvWriter(file, "\t" if draft.suffix.lower() == ".tsv" else ",")
        writer.row(header)
        yield writer


def write_csv(
    path: PathLike, header: Sequence[str], rows: Iterable[Iterable[Any]], overwrite: bool = False
) -> None:
    with csv_output(path, header, overwrite) as writer:
        for row in rows:
            writer.row(row)
