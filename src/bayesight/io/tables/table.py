"""Named columns, from a file or a data frame, that can say where a bad cell is."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesight.errors import InputError, MismatchError, listing
from bayesight.io.tables.cells import looks_numeric, number_text, tidy
from bayesight.io.tables.columns import (
    CELLS,
    Column,
    distinct,
    is_text,
    plain_numbers,
    raw_bytes,
    to_arrow,
    to_numpy,
)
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
    columns: Sequence[Column]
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

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Array | slice) -> Table:
        picked = np.arange(len(self))[rows]
        arrow = to_arrow(picked)
        columns = [c[picked] if isinstance(c, np.ndarray) else c.take(arrow) for c in self.columns]
        return replace(self, columns=columns, lines=self.lines[picked])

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

    def column(self, name: str) -> Column:
        return self.columns[
            self.names.index(name if name in self.names else self.require([name])[0])
        ]

    def coded(self, name: str) -> tuple[list[str], Array]:
        """A column's different cells as tidy text, and each row's index among them.

        If the order of dates was stated, they are in ISO form.
        """
        cells, codes = distinct(self.column(name))
        cells = list(map(tidy, cells))
        for index, cell in enumerate(cells if self.dates else ()):
            if len(set(both := readings(cell))) > 1:
                cells[index] = both[ORDERS.index(str(self.dates))] or ""
                if not cells[index]:
                    where = self.where(name, int(np.argmax(codes == index)))
                    cure = f"Check {option('dates')}."
                    raise InputError(f"{where}, which is no {self.dates} date. {cure}")
        return cells, codes

    def texts(self, name: str) -> list[str]:
        """Each row's cell, as `coded` has it."""
        cells, codes = self.coded(name)
        return np.array(cells, object)[codes].tolist()

    def numbers(self, name: str) -> Array:
        """A column as float64 with NaN for gaps. Any other cell is an error that names it."""
        column = self.column(name)
        if isinstance(column, np.ndarray):
            values = column.astype(np.float64)
        elif (quick := self._quickly(column)) is not None:
            values = to_numpy(quick)
        else:
            values = self._cell_by_cell(name)
        for row in np.flatnonzero(np.isinf(values))[:1]:
            raise InputError(f"{self.where(name, row)}, which is not finite. Empty or correct it.")
        return values

    def _quickly(self, column: pa.Array) -> pa.Array | None:
        """Arrow's own conversion, wherever it cannot misread."""
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return column.cast(pa.float64(), safe=False)
        if pa.types.is_duration(column.type):
            ticks = np.timedelta64(1, "s") / np.timedelta64(1, column.type.unit)
            return to_arrow(to_numpy(column.cast(pa.int64())) / ticks)
        if not is_text(column) or (self.decimal == "," and b"." in raw_bytes(column)):
            return None
        return plain_numbers(
            pc.replace_substring(column, ",", ".") if self.decimal == "," else column
        )

    def _cell_by_cell(self, name: str) -> Array:
        cells, codes = distinct(self.column(name))
        values = np.empty(len(cells))
        for index, cell in enumerate(cells):
            try:
                values[index] = float(number_text(cell, self.decimal))
            except ValueError:
                raise self._not_a_number(name, int(np.argmax(codes == index))) from None
        return values[codes]

    def _not_a_number(self, name: str, row: int) -> InputError:
        where = self.where(name, row)
        if not looks_numeric(self._cell(name, row)):
            return NotANumberError(f"{where}, which is not a number. Correct the cell or empty it.")
        if self.decimal is None:
            return InputError(
                f"{where}, whose comma may mark decimals or thousands. {self.decimal_cure}"
            )
        return InputError(f"{where}, but the table's decimal mark is {self.decimal!r}.")

    def copied(self, name: str) -> pa.Array:
        """A column for an output: as it is, but with points for decimal commas."""
        column = self.column(name)
        if isinstance(column, np.ndarray):
            return to_arrow(column)
        if self.decimal == "," and re.search(b"[.,]", raw_bytes(column)):
            with contextlib.suppress(InputError):
                return to_arrow(self.numbers(name)).cast(CELLS)
        return column

    def _cell(self, name: str, row: int) -> str:
        return distinct(self.column(name)[row : row + 1])[0][0]

    def where(self, name: str, row: int) -> str:
        """A cell's place and content, to start a message."""
        cell = self._cell(name, row)[:60]
        return f"{self.source}, row {self.lines[row]}, column {name!r} holds {cell!r}"
