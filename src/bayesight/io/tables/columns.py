"""Columns as Arrow holds them, and the quick ways between Arrow, NumPy and text."""

import contextlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesight.io.tables.cells import as_text
from bayesight.types import Array

Column = Any
"""A NumPy array of numbers, or an Arrow array."""
CELLS, TEXT = pa.string(), pa.large_string()
"""The types of cells that may well be numbers, as in a CSV, and of text that is declared so."""


def cells_of(texts: Sequence[str], kind: pa.DataType = CELLS) -> pa.Array:
    """Built from buffers, since `pa.array` imports pandas, which takes longer than most jobs."""
    encoded = [text.encode(errors="backslashreplace") for text in texts]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(TEXT, len(encoded), buffers).cast(kind)


def to_arrow(numbers: Array) -> pa.Array:
    """NaN becomes null."""
    numbers = np.ascontiguousarray(numbers, numbers.dtype.newbyteorder("="))
    gaps = numbers != numbers
    known = pa.py_buffer(np.packbits(~gaps, bitorder="little")) if gaps.any() else None
    kind = pa.from_numpy_dtype(numbers.dtype)
    return pa.Array.from_buffers(kind, len(numbers), [known, pa.py_buffer(numbers)])


def to_numpy(column: pa.Array, gap: float = np.nan) -> Array:
    """Numbers or booleans, with `gap` for null."""
    if pa.types.is_boolean(column.type):
        return to_numpy(column.cast(pa.uint8()), False).astype(bool)
    bare = pa.Array.from_buffers(
        column.type, len(column), [None, column.buffers()[1]], offset=column.offset
    )
    values = np.from_dlpack(bare) if len(bare) else np.empty(0, column.type.to_pandas_dtype())
    return np.where(to_numpy(column.is_null()), gap, values) if column.null_count else values


def is_text(column: Column) -> bool:
    return isinstance(column, pa.Array) and column.type in (CELLS, TEXT)


def raw_bytes(text: pa.Array) -> bytes:
    """All the cells, run together: far quicker to search than each alone."""
    _, offsets, data = text.buffers()
    ends = np.frombuffer(offsets, np.int32 if text.type == CELLS else np.int64)
    start, stop = ends[[text.offset, text.offset + len(text)]].tolist()
    return data[start:stop].to_pybytes() if stop > start else b""


def distinct(column: Column) -> tuple[list[str], Array]:
    """A column's different values as text, and each row's index among them."""
    column = to_arrow(column) if isinstance(column, np.ndarray) else column
    if pa.types.is_nested(column.type):
        column = cells_of(list(map(as_text, column.to_pylist())))
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    values = encoded.dictionary
    if values.type == pa.float32():  # as they are shown, not as they widen
        values = values.cast(CELLS)
    return list(map(as_text, values.to_pylist())), to_numpy(encoded.indices)


def spread(values: Iterable[str], codes: Array) -> pa.Array:
    """The inverse of `distinct`."""
    return cells_of(list(values)).take(to_arrow(codes))


_USUAL_GAPS = cells_of(["", "NA", "N/A", "n/a", "null", "NULL", "?", "#N/A"])


def without_gaps(text: pa.Array) -> pa.Array:
    """Trimmed, and with null for the gaps that programs write."""
    text = pc.ascii_trim_whitespace(text)
    return pc.if_else(pc.is_in(text, _USUAL_GAPS), pa.nulls(len(text), text.type), text)


def plain_numbers(text: pa.Array) -> pa.Array | None:
    """As float64, if every cell is a gap or a number as programs write it."""
    with contextlib.suppress(pa.ArrowInvalid):
        return text.cast(pa.float64())
    with contextlib.suppress(pa.ArrowInvalid):
        return without_gaps(text).cast(pa.float64())
    return None


def has_padded_twins(column: Column) -> bool:
    """Whether there are cells such as 007 and 7, which as numbers would be one."""
    if not is_text(column):
        return False
    padded = column.filter(pc.match_substring_regex(column, "^0+[1-9][0-9]*$"))
    return bool(len(padded) and pc.any(pc.is_in(pc.ascii_ltrim(padded, "0"), column)).as_py())
