"""Which rows of a table belong together, and so are held out together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesight.errors import InputError
from bayesight.evaluate.repeats import are_repeats, blocks_of_runs
from bayesight.io.tables.classes import ClassReading
from bayesight.io.tables.table import Table
from bayesight.tables.schema import Inferred
from bayesight.types import Array

RUNS = "run of similar rows"


def stated_groups(table: Table, name: str, reading: ClassReading) -> Array:
    cells = table.texts(name)
    if "" in cells:
        raise InputError(f"{table.where(name, cells.index(''))}. Give every row a group.")
    return replace(reading, unlabelled=()).classes(cells, f"column {name!r} of {table.source}")[0]


def found_groups(
    table: Table, inferred: Inferred, rows: Array, labels: Array
) -> tuple[str, Array] | tuple[None, None]:
    """The broadest identifier whose rows are near copies, or else runs of such rows."""
    names = (*inferred.identifiers, *inferred.perhaps_groups)
    numbers = rows[:, [j for j, name in enumerate(inferred.schema.numbers) if name not in names]]
    shared = {name: _by_identifier(table.texts(name)) for name in names}
    for name, groups in sorted(shared.items(), key=lambda pair: pair[1].max()):
        if groups.max() + 1 < len(groups) and are_repeats(numbers, labels, groups):
            return name, groups
    blocks = blocks_of_runs(numbers, labels)
    return (None, None) if blocks is None else (RUNS, blocks)


def _by_identifier(cells: Sequence[str]) -> Array:
    """A row without one is a group of its own."""
    numbers: dict[str | int, int] = {}
    return np.array([numbers.setdefault(c or row, len(numbers)) for row, c in enumerate(cells)])
