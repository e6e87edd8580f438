"""Named columns, from a file or a data frame, that can say where a bad cell is."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesight.errors import InputError, MismatchError, listing
from bayesight.io.tables.cells import as_text, looks_numeric, number_text, tidy
from bayesight.io.tables.dates import ORDERS, readings
from bayesight.legend import folded
from bayesight.run import option
from bayesight.types import Array


class NotANumberError(InputError):
    """A word in a column of numbers."""


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    """What messages call the table."""
    names: tuple[str, ...]
    columns: Sequence[Array]
    """Arrays of numbers, or object arrays of text."""
    lines: Array
    """Each row's number, as the user would look it up."""
    decimal: str | None = None
    """The decimal mark of numbers held as text, if it is known."""
    dates: str | None = None
    """One of `ORDERS`, if it was stated."""
    decimal_cure: str = "Give the column as numbers."
    """What to tell the user where the decimal mark is needed."""
    categorical: frozenset[str] = frozenset()
    """The columns that their source declares to be categories."""

    def __post_init__(self) -> None:
        if len(set(self.names)) < len(self.names):
            twice = next(name for name in self.names if self.names.count(name) > 1)
            raise InputError(f"{self.source} has two columns named {twice!r}. Rename one.")

    @classmethod
    def of_frame(cls, frame: Any, source: str = "the table") -> Table:
        """From a pandas frame, or any mapping of names to columns or cells. Rows count from 0."""
        if not hasattr(frame, "items"):
            raise InputError(
                f"A table is a path, a frame or a mapping, not {type(frame).__name__}."
            )
        items = list(frame.items())
        if not any(
            isinstance(values, Iterable) and not isinstance(values, str) for _, values in items
        ):
            items = [(name, [value]) for name, value in items]  # a single row
        pairs = [(tidy(str(name)), _column(values)) for name, values in items]
        lengths = {len(column) for _, column in pairs}
        if len(lengths) != 1 or lengths == {0}:
            raise InputError(f"{source} must have rows, and columns that are all of one length.")
        names, columns = zip(*pairs, strict=True)
        return cls(source, names, columns, np.arange(lengths.pop()))

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Array | slice) -> Table:
        return replace(self, columns=[c[rows] for c in self.columns], lines=self.lines[rows])

    def find(self, name: str) -> str | None:
        """The column of that name, or the only one that differs just in case and spacing."""
        if name in self.names:
            return name
        alike = [own for own in self.names if folded(own) == folded(name)]
        return alike[0] if len(alike) == 1 else None

    def require(self, names: Sequence[str]) -> list[str]:
        """This table's spelling of each name."""
        found = {name: self.find(name) for name in names}
        if absent := [repr(name) for name, own in found.items() if own is None]:
            raise MismatchError(
                f"{self.source} has no column {listing(absent)}. "
                f"Its columns are {listing(self.names, most=40)}."
                + " Separate them with commas, semicolons or tabs."
                * (len(self.names) == 1 and " " in self.names[0])
            )
        return [str(found[name]) for name in names]

    def column(self, name: str) -> Array:
        return self.columns[self.names.index(self.require([name])[0])]

    def texts(self, name: str) -> list[str]:
        """A column's cells as tidy text. If the order of dates was stated, they are in ISO form."""
        cells = self.column(name).tolist()
        if self.column(name).dtype != object:
            cells = list(map(as_text, cells))
        tidied = {cell: tidy(cell) for cell in set(cells)}
        for cell, text in tidied.items() if self.dates else ():
            if len(set(both := readings(text))) > 1:
                tidied[cell] = both[ORDERS.index(str(self.dates))] or ""
                if not tidied[cell]:
                    where = self.where(name, cells.index(cell))
                    cure = f"Check {option('dates')}."
                    raise InputError(f"{where}, which is no {self.dates} date. {cure}")
        return [tidied[cell] for cell in cells]

    def numbers(self, name: str) -> Array:
        """A column as float64 with NaN for gaps. Any other cell is an error that names it."""
        column = self.column(name)
        values = column.astype(np.float64) if column.dtype != object else self._parse(name, column)
        for row in np.flatnonzero(np.isinf(values))[:1]:
            raise InputError(f"{self.where(name, row)}, which is not finite. Empty or correct it.")
        return values

    def _parse(self, name: str, cells: Array) -> Array:
        joined = "\0".join(cells)
        # Python's own reader is ten times faster, wherever it cannot misread.
        if "_" not in joined and not (self.decimal == "," and "." in joined):
            plain = joined.replace(",", ".").split("\0") if self.decimal == "," else cells
            with contextlib.suppress(ValueError):
                return np.array([float(cell or "nan") for cell in plain]).reshape(len(cells))
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                values[row] = float(number_text(cell, self.decimal))
            except ValueError:
                raise self._not_a_number(name, row) from None
        return values

    def _not_a_number(self, name: str, row: int) -> InputError:
        where = self.where(name, row)
        if not looks_numeric(self.column(name)[row]):
            return NotANumberError(f"{where}, which is not a number. Correct the cell or empty it.")
        if self.decimal is None:
            return InputError(
                f"{where}, whose comma may mark decimals or thousands. {self.decimal_cure}"
            )
        return InputError(f"{where}, but the table's decimal mark is {self.decimal!r}.")

    def copied(self, name: str) -> Array | list[str]:
        """A column for a comma-separated output: as it is, but with points for decimal commas."""
        column = self.column(name)
        if column.dtype != object:
            return self.texts(name)
        if self.decimal == ",":
            with contextlib.suppress(InputError):
                return (
                    list(map(as_text, self.numbers(name).tolist()))
                    if self._marked(name)
                    else column
                )
        return column

    def _marked(self, name: str) -> bool:
        return bool(re.search("[.,]", "".join(self.column(name))))

    def where(self, name: str, row: int) -> str:
        """A cell's place and content, to start a message."""
        cell = as_text(self.column(name)[row])[:60]
        return f"{self.source}, row {self.lines[row]}, column {name!r} holds {cell!r}"


def _column(values: Any) -> Array:
    # Left to NumPy, a list of text with a NaN in it would get the word "nan".
    array = np.asarray(values, None if hasattr(values, "dtype") else object)
    if array.ndim != 1:
        raise InputError(f"A table's columns must be one-dimensional, not shaped {array.shape}.")
    if array.dtype.kind in "iuf":
        return array
    if array.dtype.kind in "mM":  # in nanoseconds, these would become whole numbers
        array = array.astype(f"{array.dtype.kind}8[us]")
    return np.array([as_text(value) for value in array.astype(object)], object)
