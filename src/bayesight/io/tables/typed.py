"""Writing Parquet and xlsx, in which a column of numbers must not be text."""

import contextlib
import datetime
import itertools
import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesight.errors import LimitError, OutputError
from bayesight.io.tables.cells import as_text
from bayesight.io.tables.columns import CELLS, Column, plain_numbers, raw_bytes, to_arrow
from bayesight.types import PathLike

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LETTERS = 2**20, 2**14, 2**15 - 1
# As numbers, a code such as 007 and one too long for a float would change.
_CODE = r"^\s*[+-]?(0[0-9]|[0-9]{16,}\s*$)"
_WIDENING = [pa.null(), pa.int64(), pa.float64(), CELLS]


@contextlib.contextmanager
def typed_output(
    draft: Path, header: Sequence[str], path: PathLike
) -> Iterator[Callable[[list[Column]], None]]:
    """Only its last cell settles a column's type, so the batches wait in a scratch file."""
    is_sheet, sizes = draft.suffix.lower() == ".xlsx", list[int]()
    types: list[pa.DataType] = [pa.null()] * len(header)
    with tempfile.TemporaryFile(dir=draft.parent) as scratch:

        def write(columns: list[Column]) -> None:
            sizes.append(len(columns[0]))
            if is_sheet and (sum(sizes) >= _SHEET_ROWS or len(header) > _SHEET_COLUMNS):
                raise LimitError(
                    f"A sheet of {path} holds {_SHEET_ROWS - 1:,} rows of {_SHEET_COLUMNS:,} "
                    "columns. Write .parquet or .csv."
                )
            arrays = [to_arrow(c) if isinstance(c, np.ndarray) else c for c in columns]
            types[:] = map(_widened, types, arrays)
            batch = pa.RecordBatch.from_arrays(arrays, list(header))
            with pa.ipc.new_stream(scratch, batch.schema) as stream:
                stream.write_batch(batch)

        yield write
        scratch.seek(0)
        schema = pa.schema(
            zip(header, (CELLS if t == pa.null() else t for t in types), strict=True)
        )
        stored = (pa.ipc.open_stream(scratch).read_all() for _ in sizes)
        tables = (
            pa.Table.from_arrays(list(map(_converted, table.columns, schema.types)), schema=schema)
            for table in stored
        )
        if is_sheet:
            _write_sheet(draft, header, tables, path)
        else:
            _write_parquet(draft, schema, tables)


def _widened(so_far: pa.DataType, column: pa.Array) -> pa.DataType:
    if column.type != CELLS or so_far == CELLS:
        return column.type
    numbers = plain_numbers(column)
    if numbers is None or pc.any(pc.match_substring_regex(column, _CODE)).as_py():
        return CELLS
    # Among words in a later batch, NA is a word too.
    if numbers.null_count == len(numbers):
        return so_far
    whole = not raw_bytes(column.filter(numbers.is_valid())).translate(None, b"0123456789+- ")
    return max(so_far, pa.int64() if whole else pa.float64(), key=_WIDENING.index)


def _converted(column: pa.ChunkedArray, kind: pa.DataType) -> Any:
    return column if column.type == kind else plain_numbers(column).cast(kind)  # type: ignore[union-attr]


def _write_parquet(draft: Path, schema: pa.Schema, tables: Iterator[pa.Table]) -> None:
    from pyarrow import parquet

    with draft.open("wb") as file, parquet.ParquetWriter(file, schema) as writer:
        for table in tables:
            writer.write_table(table)


def _write_sheet(
    draft: Path, header: Sequence[str], tables: Iterator[pa.Table], path: PathLike
) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "remove_timezone": True, "use_zip64": True}
    try:
        with xlsxwriter.Workbook(draft, options) as book:
            sheet, dated = (
                book.add_worksheet(),
                book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
            )
            sheet.freeze_panes(1, 0)
            lists = ([column.to_pylist() for column in table.columns] for table in tables)
            rows = itertools.chain(
                [header], (row for own in lists for row in zip(*own, strict=True))
            )
            for i, row in enumerate(rows):
                for j, value in enumerate(row):
                    if type(value) in (int, float) and math.isfinite(value):
                        sheet.write_number(i, j, value)
                    elif isinstance(value, datetime.date):
                        sheet.write_datetime(i, j, value, dated)
                    elif len(text := as_text(value)) > _CELL_LETTERS:
                        raise LimitError(f"Row {i + 1} holds more text than a cell of {path} can.")
                    elif text:
                        sheet.write_string(i, j, text)  # and so never a formula
    except xlsxwriter.exceptions.XlsxFileError as error:
        raise OutputError(f"Cannot write {path}. Is the disk full? {error}") from error
