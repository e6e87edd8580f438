"""Writing CSV and TSV, with no cell that a spreadsheet would run."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesight.io.tables.cells import inert
from bayesight.io.tables.columns import (
    CELLS,
    Column,
    cells_of,
    distinct,
    is_text,
    plain_numbers,
    raw_bytes,
    spread,
    to_arrow,
)
from bayesight.types import Array

_DIGITS = 7
# Text needs neither quotes nor a guard if it has such a start, and no break.
_STARTS, _BREAKS = bytes(code for code in range(128) if chr(code).isalnum()), b',;"\t\r\n'
_EXPONENTS = cells_of(["", *(f"e-{power:02}" for power in range(1, 301))])
_POWERS = np.array([float(10**power) for power in range(301)])
_NOTHING, _LINE_END = cells_of(["", "\r\n"])


@contextlib.contextmanager
def text_output(draft: Path, header: Sequence[str]) -> Iterator[Callable[[list[Column]], None]]:
    """Arrow's own writer would put all text in quotes, and a CSV's numbers are text."""
    separator = "\t" if draft.suffix.lower() == ".tsv" else ","
    with draft.open("wb") as file:

        def write(columns: list[Column]) -> None:
            cells = [_cells(column, separator) for column in columns]
            cells[-1] = _joined([cells[-1], _LINE_END], _NOTHING)
            file.write(raw_bytes(_joined(cells, cells_of([separator])[0])))

        write([cells_of([name]) for name in header])
        yield write


def _joined(columns: list[pa.Array], separator: pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(*columns, separator, null_handling="replace")


def _cells(column: Column, separator: str) -> pa.Array:
    if isinstance(column, np.ndarray):
        return _rounded(column) if column.dtype.kind == "f" else to_arrow(column).cast(CELLS)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.cast(CELLS)
    if is_text(column) and _is_harmless(column):
        return column.cast(CELLS)
    values, codes = distinct(column)
    return spread((_quoted(inert(value), separator) for value in values), codes)


def _is_harmless(text: pa.Array) -> bool:
    if any(map(raw_bytes(text).__contains__, _BREAKS)):
        return False
    others = raw_bytes(pc.utf8_slice_codeunits(text, 0, 1)).translate(None, _STARTS)
    return not others or (not others.strip(b"+-.") and plain_numbers(text) is not None)


def _quoted(text: str, separator: str) -> str:
    return '"' + text.replace('"', '""') + '"' if re.search(f'[{separator}"\r\n]', text) else text


def _rounded(numbers: Array) -> pa.Array:
    """Arrow writes the shortest exact text, and rounding is exact only for moderate exponents."""
    numbers = numbers.astype(np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):
        zeros = -np.floor(np.log10(np.abs(numbers)))
    zeros = np.where(np.isfinite(zeros), zeros, 0).clip(1 - _DIGITS, 300).astype(np.intp)
    power = np.where(zeros > 4, zeros, 0)
    scale = _POWERS[zeros - power + _DIGITS - 1]
    digits = to_arrow(np.rint(numbers * _POWERS[power] * scale) / scale).cast(CELLS)
    return _joined([digits, _EXPONENTS.take(to_arrow(power))], _NOTHING)
