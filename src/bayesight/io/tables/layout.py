"""Where the data lies among a table's titles, column names, units and totals."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from bayesight.io.tables.cells import decimal_mark, is_gap, looks_numeric, number_text, tidy

# The first rows settle the separator, the header and the decimal mark.
HEAD_ROWS = 200
Row = tuple[int, list[str]]
"""A row's number in its file, and its cells."""

_TOTAL = r"(?i)\s*(?:(?:grand )?totals?|sum|mean|average|avg)[.:]?\s*"
# These count only beside a total or a mean.
_SUMMARY = re.compile(
    _TOTAL + r"|\s*(?:median|min(?:imum)?|max(?:imum)?|range|n|count|variance|sd|sem?|std"
    r"|std?\.? ?dev|standard (?:deviation|error)|%? ?(?:rsd|cv)[ (%)]*)[.:]?\s*"
)


def header_index(rows: Sequence[list[str]]) -> int:
    """Titles and notes fill few cells, and group names fill fewer than the names below them."""
    filled = [sum(1 for cell in cells if cell.strip()) for cells in rows]
    for index, below in enumerate(rows[1:]):
        is_above_names = (
            filled[index] < sum(not is_gap(cell) for cell in below)
            and not any(map(looks_numeric, below))
            and any(looks_numeric(cell) for cells in rows[index + 2 :] for cell in cells)
        )
        if 2 * filled[index] > max(filled) and not is_above_names:
            return index
    return 0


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
    below = [
        [each for each in _column(others, j) if not is_gap(each)]
        for j, cell in enumerate(first)
        if not is_gap(cell)
    ]
    return (
        len(first) > 1
        and bool(others)
        and (bool(below) or "-" in first)
        and not any(map(looks_numeric, first))
        and all(cells and all(map(looks_numeric, cells)) for cells in below)
    )


def without_summaries(
    rows: Iterable[Row], head: Sequence[list[str]], left_out: list[int]
) -> Iterator[Row]:
    """All but the totals and means that end a table, whose numbers go to `left_out`.

    `head` holds the first rows of data. A class or a sample may be called "Average" too, so
    each word must be met only once and, if the head is the whole table, the sums must be right.
    """
    held, met = list[Row](), set[str]()
    for row in rows:
        word = next(filter(None, row[1]))
        if _SUMMARY.fullmatch(word) and word not in met:
            met.add(word)
            if all(looks_numeric(c) or is_gap(c) for c in row[1][row[1].index(word) + 1 :]):
                held.append(row)
                continue
        if held:
            yield from held
            held.clear()
        yield row
    data = [cells for cells in head if not any(cells is own for _, own in held)]
    totals = [cells for _, cells in held if re.fullmatch(_TOTAL, next(filter(None, cells)))]
    if any(len(data) == len(head) or _sums_up(cells, data) for cells in totals):
        left_out += [line for line, _ in held]
    else:
        yield from held


def _sums_up(cells: Sequence[str], data: Sequence[list[str]]) -> bool:
    """Whether most of a row's numbers are the sums, or the means, of their columns."""
    mark, right = decimal_mark(cell for row in data for cell in row), []
    for j, cell in enumerate(cells):
        with contextlib.suppress(ValueError):
            stated, *values = (float(number_text(c, mark)) for c in (cell, *_column(data, j)))
            if (count := np.isfinite(values).sum()) > 1 and np.isfinite(stated):
                right.append(np.isclose(np.nansum(values) / [1, count], stated, rtol=0.01).any())
    return 2 * sum(right) > len(right)


def _column(rows: Sequence[list[str]], j: int) -> list[str]:
    return [cells[j] for cells in rows if j < len(cells)]
