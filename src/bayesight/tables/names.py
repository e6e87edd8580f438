"""The levels of a category, which a spreadsheet may have spelled in another way."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from bayesight.io.tables import dates
from bayesight.legend import find_names, in_order, usual_spellings
from bayesight.types import Array

AMBIGUOUS = -2
_PADDED = re.compile(r"0\d+")


def levels_of(cells: Sequence[str], join: bool = False) -> tuple[str, ...]:
    """Each name once. The spellings of one date become its ISO form."""
    names, spellings = set(usual_spellings(cells, join).values()), defaultdict(list)
    days = {name: min(own) for name, own in dates.meanings(names).items() if len(own) == 1}
    for name in names:
        spellings[days.get(name, name)].append(name)
    return in_order(day if len(own) > 1 else own[0] for day, own in spellings.items())


def indices_of(cells: Sequence[str], names: Sequence[str]) -> Array:
    """Each cell's place among `names`, in any spelling; -1 if it has none.

    A date that is one of them only if day and month are read one way is `AMBIGUOUS`.
    """
    # A spreadsheet strips the zeros of every code, so where both sides have some, 7 is not 007.
    padded = all(any(map(_PADDED.fullmatch, side)) for side in (names, cells))
    found = find_names(cells, names, *([] if padded else [_as_number]))
    if known := dates.meanings(names):
        found |= _date_indices(found, {names.index(name): own for name, own in known.items()})
    return np.array([found[cell] for cell in cells], np.intp)


def are_codes(names: Sequence[str]) -> bool:
    """Whether any would lose a zero as a number, as 07 and 1.10 would."""
    return any(re.fullmatch(r"0\d+|\d+[.,]\d*0", name) for name in names)


def _as_number(name: str) -> str:
    """What a code has in common with itself once a spreadsheet has taken it for a number."""
    digits = re.fullmatch(r"0*(\d+)(?:[.,]0*|([.,]\d+))?", name)
    if not digits:
        return {"true": "1", "false": "0"}.get(name.lower(), name)
    return digits[1] + (digits[2] or "").replace(",", ".")


def _date_indices(spelled: Mapping[str, int], known: Mapping[int, set[str]]) -> dict[str, int]:
    """A date that is spelled like a name is that name, unless the two columns show otherwise."""
    places = defaultdict[str, set[int]](set)
    for index, days in known.items():
        for day in days:
            places[day].add(index)
    serials = {cell: dates.of_serial(cell) for cell, index in spelled.items() if index < 0}
    found = {}
    for cell, days in (serials | dates.meanings(spelled)).items():
        candidates = {index for day in days for index in places[day]}
        if spelled[cell] in candidates:
            continue
        first = min(candidates, default=-1)
        found[cell] = first if first < 0 or len(days) == len(known[first]) == 1 else AMBIGUOUS
    return found
