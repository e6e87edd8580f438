"""Tables as outputs, in the format that their extension names: whole or not at all."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bayesight.io.outputs import atomic_output, check_extension
from bayesight.io.tables.columns import Column, cells_of, to_arrow
from bayesight.io.tables.delimited import text_output
from bayesight.io.tables.typed import typed_output
from bayesight.types import Array, PathLike

_ROWS_AT_ONCE = 4096
_ROWS_AS_TEXT = 2**14  # text takes several times the memory of its numbers


def precise(column: Array) -> pa.Array:
    """For numbers whose small differences matter, which seven digits would lose."""
    return to_arrow(column)


class TableWriter:
    """In text, floats get seven significant digits. None and NaN are empty cells."""

    def __init__(self, write: Callable[[list[Column]], None]) -> None:
        self._write, self._rows = write, list[list[Any]]()

    def row(self, cells: Iterable[Any]) -> None:
        self._rows.append(list(cells))
        if len(self._rows) == _ROWS_AT_ONCE:
            self.flush()

    def columns(self, columns: Iterable[Sequence[Any] | Column]) -> None:
        """Many rows at once, which is many times faster."""
        self.flush()
        self._write(list(map(_column, columns)))

    def flush(self) -> None:
        if rows := self._rows:
            self._rows = []
            self.columns(zip(*rows, strict=True))


def _column(cells: Any) -> Column:
    if isinstance(cells, pa.Array) or (isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf"):
        return cells
    return cells_of([cell if type(cell) is str else _text(cell) for cell in cells])


def _text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if value != value else f"{value:.7g}"
    return "" if value is None else str(value)


@contextlib.contextmanager
def table_output(
    path: PathLike, header: Sequence[str], overwrite: bool = False
) -> Iterator[TableWriter]:
    """A CSV, TSV, Parquet or xlsx file that appears when the block succeeds."""
    check_extension(path, "table")
    is_typed = Path(path).suffix.lower() in (".parquet", ".xlsx")
    with (
        atomic_output(path, overwrite) as draft,
        typed_output(draft, header, path) if is_typed else text_output(draft, header) as write,
    ):
        yield (writer := TableWriter(write))
        writer.flush()


def write_table(
    path: PathLike, header: Sequence[str], rows: Iterable[Iterable[Any]], overwrite: bool = False
) -> None:
    with table_output(path, header, overwrite) as writer:
        for row in rows:
            writer.row(row)


def write_columns(path: PathLike, columns: Mapping[str, Any], overwrite: bool = False) -> None:
    with table_output(path, list(columns), overwrite) as writer:
        for start in range(0, max(*map(len, columns.values()), 1), _ROWS_AS_TEXT):
            writer.columns(each[start : start + _ROWS_AS_TEXT] for each in columns.values())
