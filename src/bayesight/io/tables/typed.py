"""Writing Parquet and xlsx, in which numbers, booleans and dates must not be text."""

import contextlib
import datetime
import itertools
import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesight.errors import LimitError, OutputError
from bayesight.io.tables.cells import as_text
from bayesight.io.tables.columns import CELLS, Column, to_arrow, without_gaps
from bayesight.types import PathLike

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LETTERS = 2**20, 2**14, 2**15 - 1
# As a number, a code such as 007, 12E3 or +4722334455 would change, and so would a very long one.
_DIGITS, _DAY = 15, r"\d{4}-\d\d-\d\d"
_WHOLE = rf"(-?(0|[1-9]\d{{0,{_DIGITS - 1}}})|\+[1-9]\d{{0,5}}|\+0)"
_POINTED = r"((0|[1-9]\d*)\.\d*|\.\d+)"
# A column of cells gets the first of these types that spells them all.
_SPELLINGS = {
    pa.int64(): _WHOLE,
    pa.float64(): rf"{_WHOLE}(e[+-]\d+)?|[+-]?({_POINTED}(e[+-]?\d+)?|inf|nan)",
    pa.bool_(): "true|false",
    pa.date32(): _DAY,
    pa.timestamp("us"): rf"{_DAY}([ T][\d:.]+)?",
}
_NUMBERS = pa.int64(), pa.float64()
_DATE_FORMATS = "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"


@contextlib.contextmanager
def typed_output(
    draft: Path, header: Sequence[str], path: PathLike
) -> Iterator[Callable[[list[Column]], None]]:
    """Only its last cell settles a column's type, so the batches wait in a scratch file."""
    is_sheet, sizes = draft.suffix.lower() == ".xlsx", list[int]()
    types = [list(_SPELLINGS) for _ in header]
    with tempfile.TemporaryFile(dir=draft.parent) as scratch:

        def write(columns: list[Column]) -> None:
            sizes.append(len(columns[0]))
            if is_sheet and (sum(sizes) >= _SHEET_ROWS or len(header) > _SHEET_COLUMNS):
                raise LimitError(
                    f"A sheet of {path} holds {_SHEET_ROWS - 1:,} rows of {_SHEET_COLUMNS:,} "
                    "columns. Write .parquet or .csv."
                )
            arrays = [to_arrow(c) if isinstance(c, np.ndarray) else c for c in columns]
            types[:] = map(_narrowed, types, arrays)
            batch = pa.RecordBatch.from_arrays(arrays, list(header))
            with pa.ipc.new_stream(scratch, batch.schema) as stream:
                stream.write_batch(batch)

        yield write
        scratch.seek(0)
        kinds = (own[0] if 0 < len(own) < len(_SPELLINGS) else CELLS for own in types)
        schema = pa.schema(zip(header, kinds, strict=True))
        stored = (pa.ipc.open_stream(scratch).read_all() for _ in sizes)
        tables = (
            pa.Table.from_arrays(list(map(_converted, table.columns, schema.types)), schema=schema)
            for table in stored
        )
        if is_sheet:
            _write_sheet(draft, schema, tables, path)
        else:
            _write_parquet(draft, schema, tables)


def _narrowed(types: list[pa.DataType], column: pa.Array) -> list[pa.DataType]:
    """Those that the column still allows. Gaps allow all: among words, NA is a word too."""
    if column.type != CELLS:
        return [column.type]
    cells = without_gaps(column).drop_null() if types else column
    return [
        kind for kind in types if not len(cells) or (_fits(cells[:1], kind) and _fits(cells, kind))
    ]


def _fits(cells: pa.Array, kind: pa.DataType) -> bool:
    spelled = pc.match_substring_regex(cells, f"(?i)^({_SPELLINGS[kind]})$")
    with contextlib.suppress(pa.ArrowInvalid):  # such as the 30th of February
        return bool(pc.all(spelled).as_py() and (kind in _NUMBERS or cells.cast(kind)))
    return False


def _converted(column: pa.ChunkedArray, kind: pa.DataType) -> Any:
    if column.type == kind:
        return column
    return without_gaps(column).cast(pa.float64() if kind in _NUMBERS else kind).cast(kind)


def _write_parquet(draft: Path, schema: pa.Schema, tables: Iterator[pa.Table]) -> None:
    from pyarrow import parquet

    with draft.open("wb") as file, parquet.ParquetWriter(file, schema) as writer:
        for table in tables:
            writer.write_table(table)


def _write_sheet(
    draft: Path, schema: pa.Schema, tables: Iterator[pa.Table], path: PathLike
) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "remove_timezone": True, "use_zip64": True}
    try:
        with xlsxwriter.Workbook(draft, options) as book:
            sheet = book.add_worksheet()
            formats = [book.add_format({"num_format": each}) for each in _DATE_FORMATS]
            sheet.freeze_panes(1, 0)
            for j, field in enumerate(schema):  # a date that does not fit shows as ####
                least = 19 if pa.types.is_timestamp(field.type) else 11
                sheet.set_column(j, j, min(max(len(field.name) + 1, least), 30))
            lists = ([column.to_pylist() for column in table.columns] for table in tables)
            rows = itertools.chain(
                [schema.names], (row for own in lists for row in zip(*own, strict=True))
            )
            for i, row in enumerate(rows):
                for j, value in enumerate(row):
                    if _is_number(value):
                        sheet.write_number(i, j, value)
                    elif isinstance(value, bool):
                        sheet.write_boolean(i, j, value)
                    elif isinstance(value, datetime.date) and value.year > 1900:
                        timed = isinstance(value, datetime.datetime)
                        sheet.write_datetime(i, j, value, formats[timed])
                    elif len(text := as_text(value)) > _CELL_LETTERS:
                        raise LimitError(f"Row {i + 1} holds more text than a cell of {path} can.")
                    elif text:
                        sheet.write_string(i, j, text)  # and so never a formula
    except xlsxwriter.exceptions.XlsxFileError as error:
        raise OutputError(f"Cannot write {path}. Is the disk full? {error}") from error


def _is_number(value: object) -> bool:
    """Whether a sheet, which keeps 15 digits, can hold it as one."""
    if isinstance(value, float):
        return math.isfinite(value)
    return type(value) in (int, Decimal) and len(str(value).strip("-0").replace(".", "")) <= _DIGITS
