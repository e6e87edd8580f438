"""Where the data lies among a table's titles, column names, units and totals."""

import contextlib
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from bayesight.errors import InputError
from bayesight.io.tables.cells import is_gap, looks_numeric, number_text, tidy
from bayesight.io.tables.table import Table
from bayesight.types import Array

# The first rows settle the separator, the header and the decimal mark.
HEAD_ROWS = 200
TAIL_ROWS = 16
Row = tuple[int, list[str]]
"""A row's number in its file, and its cells."""

_TOTAL = r"(?i)\s*(?:(?:grand )?totals?|sum|mean|average|avg)[.:]?\s*"
# These count only beside a total or a mean.
_SUMMARY = re.compile(
    _TOTAL + r"|\s*(?:median|min(?:imum)?|max(?:imum)?|range|n|count|variance|sd|sem?|std"
    r"|std?\.? ?dev|standard (?:deviation|error)|%? ?(?:rsd|cv)[ (%)]*)[.:]?\s*"
)


def header_index(rows: Sequence[list[str]]) -> int:
    """Titles and notes fill few cells, and group names repeat or fill fewer than those below."""
    filled = [sum(1 for cell in cells if cell.strip()) for cells in rows]
    for index, below in enumerate(rows[1:]):
        is_above_names = (
            (filled[index] < sum(not is_gap(cell) for cell in below) or _repeated(rows[index]))
            and not any(map(looks_numeric, below))
            and any(looks_numeric(cell) for cells in rows[index + 2 :] for cell in cells)
        )
        if 2 * filled[index] > max(filled) and not is_above_names:
            return index
    return 0


def _repeated(cells: Sequence[str]) -> set[str]:
    return {name for name, count in Counter(map(tidy, cells)).items() if name and count > 1}


def with_groups(header: Sequence[str], above: Sequence[str]) -> list[str]:
    """A name that comes twice takes that of its group, from the row above: "Nuclei_Area"."""
    padded, twice = [*map(tidy, above), *[""] * len(header)], _repeated(header)
    groups: Iterable[str] = itertools.accumulate(padded, lambda last, own: own or last)
    pairs = zip(groups, map(tidy, header), strict=False)
    return [f"{group}_{name}" if group and name in twice else name for group, name in pairs]


def is_data(header: Sequence[str], body: Sequence[list[str]]) -> bool:
    """Numbers pass as names beside a name, or in order, as wavelengths and column numbers are."""
    numbers = [cell for cell in header if looks_numeric(cell)]
    others = [cells for cells in body if cells != header]
    words = [(j, cell) for j, cell in enumerate(header) if not looks_numeric(cell)]
    # A word that comes again in its column is a value, such as the class of the first row.
    if not numbers or not all(word.strip() and word in _column(others, j) for j, word in words):
        return False
    try:
        steps = np.diff([float(cell.replace(",", ".")) for cell in numbers])
    except ValueError:
        return True
    return len(steps) < 4 or not ((steps > 0).all() or (steps < 0).all())


def column_names(header: Sequence[str], body: Sequence[list[str]]) -> tuple[str, ...]:
    """Unnamed columns are numbered, and dropped from the end if they are empty too."""
    names = [tidy(cell) for cell in header]
    while (
        names and not names[-1] and not any("".join(row[len(names) - 1 :]).strip() for row in body)
    ):
        names.pop()
    return tuple(name or f"column {number}" for number, name in enumerate(names, start=1))


def is_units(first: Sequence[str], others: Sequence[list[str]]) -> bool:
    """Whether a row has no number, and but for dashes has words only above columns of numbers."""
    filled = [j for j, cell in enumerate(first) if not is_gap(cell)]
    below = ([each for each in _column(others, j) if not is_gap(each)] for j in filled)
    return (
        len(first) > 1
        and bool(others)
        and (bool(filled) or "-" in first)
        and not any(map(looks_numeric, first))
        and all(cells and all(map(looks_numeric, cells)) for cells in below)
    )


def summary_rows(tail: Table, everything: Callable[[], Iterable[Table]]) -> int:
    """How many of a table's last rows are totals, means and the like, and so no data.

    A class or a sample may be called "Average" too, so the word must come only once in its column,
    and the numbers must be right. `everything` reads the table again to see.
    """
    rows = list(zip(*map(tail.texts, tail.names), strict=True))
    closing = list(itertools.takewhile(is_summary, reversed(rows)))
    totals = [cells for cells in closing if re.fullmatch(_TOTAL, next(filter(None, cells)))]
    if not totals:
        return 0
    places = [next(j for j, cell in enumerate(cells) if cell) for cells in closing]
    words = [(tail.names[j], cells[j]) for j, cells in zip(places, closing, strict=True)]
    uses, sums, counts = Counter[tuple[str, str]](), *np.zeros((2, len(tail.names)))
    for batch in everything():
        uses.update({(name, word): batch.texts(name).count(word) for name, word in words})
        data = batch.take(batch.lines < tail.lines[-len(closing)])
        for j, name in enumerate(data.names):
            with contextlib.suppress(InputError):
                sums[j] += np.nansum(values := data.numbers(name))
                counts[j] += np.isfinite(values).sum()
    once = all(uses[word] == 1 for word in words)
    right = any(_sums_up(cells, sums, counts, tail.decimal) for cells in totals)
    return len(closing) if once and right else 0


def is_summary(cells: Sequence[str]) -> bool:
    word, *others = list(filter(None, cells)) or [""]
    return bool(_SUMMARY.fullmatch(word)) and all(looks_numeric(c) or is_gap(c) for c in others)


def _sums_up(cells: Sequence[str], sums: Array, counts: Array, decimal: str | None) -> bool:
    """Whether most of a row's numbers, if it has any, are the sums or means of their columns."""
    right = []
    for cell, total, count in zip(cells, sums, counts, strict=True):
        with contextlib.suppress(ValueError):
            if np.isfinite(stated := float(number_text(cell, decimal))):
                right.append(count > 1 and np.isclose([total, total / count], stated, 0.01).any())
    return not right or bool(2 * sum(right) > len(right))


def _column(rows: Sequence[list[str]], j: int) -> list[str]:
    return [cells[j] for cells in rows if j < len(cells)]
