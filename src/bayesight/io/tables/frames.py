"""Tables whose columns have types: Parquet files, and the frames of pandas, polars and Arrow."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from bayesight.errors import InputError
from bayesight.io.tables.cells import as_text, tidy
from bayesight.io.tables.columns import TEXT, Column, cells_of
from bayesight.io.tables.table import Table
from bayesight.types import PathLike

_BATCH_CELLS = 2**18
_SOURCE = "the table"


def parquet_batches(path: PathLike) -> Iterator[Table]:
    """Rows count from 1."""
    from pyarrow import parquet

    start = 1
    try:
        with parquet.ParquetFile(path) as file:
            size = _BATCH_CELLS // max(len(file.schema_arrow), 1) + 1
            for batch in file.iter_batches(size, use_threads=False):
                yield _of_arrow(batch, file.schema_arrow, str(path), start)
                start += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {path} as Parquet ({error}).") from error
    if start == 1:
        raise InputError(f"{path} has no rows of data.")


def of_frame(frame: Any) -> Table:
    """From a frame, or any mapping of names to columns or cells. Rows count from 0."""
    if hasattr(frame, "items"):
        return _of_items(list(frame.items()))
    if not hasattr(frame, "__arrow_c_stream__"):
        raise InputError(f"A table is a path, a frame or a mapping, not {type(frame).__name__}.")
    table = pa.RecordBatchReader.from_stream(frame).read_all()
    if not table.num_rows:
        raise InputError(f"{_SOURCE} has no rows.")
    return _of_arrow(table, table.schema, _SOURCE, 0)


def _of_arrow(table: Any, schema: pa.Schema, source: str, start: int) -> Table:
    # Parquet keeps categories of text itself. That numbers are categories only pandas notes.
    noted = (schema.pandas_metadata or {}).get("columns", ())
    coded = {each["field_name"] for each in noted if each["pandas_type"] == "categorical"}
    coded |= {field.name for field in schema if pa.types.is_dictionary(field.type)}
    names, lines = _names(schema.names), start + np.arange(table.num_rows)
    columns = list(map(_plain, table.columns))
    return Table(source, names, columns, lines, categorical=frozenset(map(tidy, coded)))


def _names(given: Iterable[Any]) -> tuple[str, ...]:
    """An unnamed column is numbered, as in a file."""
    return tuple(tidy(str(name)) or f"column {n}" for n, name in enumerate(given, start=1))


def _plain(column: Any) -> pa.Array:
    """In one piece, and with one type for all text."""
    if pa.types.is_dictionary(kind := column.type):
        values = TEXT if kind.value_type == pa.string_view() else kind.value_type
        column = column.cast(pa.dictionary(kind.index_type, values)).cast(values)
    if column.type in (pa.string(), pa.string_view(), pa.null()):
        column = column.cast(TEXT)
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _of_items(items: list[tuple[Any, Any]]) -> Table:
    if not any(isinstance(values, Iterable) and not isinstance(values, str) for _, values in items):
        items = [(name, [value]) for name, value in items]  # a single row
    names, columns = _names(name for name, _ in items), [_column(v) for _, v in items]
    lengths = set(map(len, columns))
    if len(lengths) != 1 or lengths == {0}:
        raise InputError(f"{_SOURCE} must have rows, and columns that are all of one length.")
    kinds = (str(getattr(values, "dtype", getattr(values, "type", ""))) for _, values in items)
    coded = (
        name
        for name, kind in zip(names, kinds, strict=True)
        if kind.lower().startswith(("categor", "enum", "dictionary"))
    )
    return Table(_SOURCE, names, columns, np.arange(lengths.pop()), categorical=frozenset(coded))


def _in_arrow(values: Any) -> pa.Array | None:
    """A series of a type that NumPy lacks: it would round long integers that have a gap."""
    kind = getattr(values, "dtype", None)
    if not hasattr(values, "__arrow_c_stream__") or (
        isinstance(kind, np.dtype) and kind.kind not in "mM"
    ):
        return None
    with contextlib.suppress(pa.ArrowException, TypeError, ValueError):  # sparse, or of mixed types
        column = _plain(pa.chunked_array(values))
        return None if isinstance(column.type, pa.BaseExtensionType) else column
    return None


def _column(values: Any) -> Column:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return _plain(values)
    if (typed := _in_arrow(values)) is not None:
        return typed
    # Left to NumPy, a list of text with a NaN in it would get the word "nan".
    array = np.asarray(values, None if hasattr(values, "dtype") else object)
    if array.ndim != 1:
        raise InputError(f"A table's columns must be one-dimensional, not shaped {array.shape}.")
    if array.dtype.kind in "iuf":
        return array
    if array.dtype.kind in "mM":  # in nanoseconds, these would become whole numbers
        array = array.astype(f"{array.dtype.kind}8[us]")
    return cells_of(list(map(as_text, array.astype(object))))
