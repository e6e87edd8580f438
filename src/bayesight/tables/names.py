"""Columns of names, such as classes and categories, in which one thing has several spellings."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from bayesight.errors import listing
from bayesight.io.tables import dates
from bayesight.io.tables.cells import folded
from bayesight.types import Array

# In codes this short, as in the genotypes AA, Aa and aa, letter case is meaning.
_LONGEST_CODE = 2
AMBIGUOUS = -2


def spelling_key(name: str) -> str:
    """What spellings of one name share: "Oak", "oak." and "OAK", or "1" and "1.0"."""
    whole, point, zeros = name.partition(".")
    if point and not zeros.strip("0") and whole.lstrip("-").isdecimal():
        return whole
    return name if len(name) <= _LONGEST_CODE else folded(name).removesuffix(".")


def distinct_names(cells: Iterable[str]) -> tuple[tuple[str, ...], str]:
    """The names, each in its commonest spelling and in order, and which spellings were joined."""
    counts = Counter(cells)
    days = {name: min(own) for name, own in dates.meanings(counts).items() if len(own) == 1}
    spellings = defaultdict[str, list[str]](list)
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        spellings[days.get(name) or spelling_key(name)].append(name)
    # The commonest spelling of a date may be the one that is ambiguous without the others.
    chosen = {
        days.get(own[0], own[0]) if len(own) > 1 else own[0]: own for own in spellings.values()
    }
    joined = sorted(
        f"{each!r} as {name!r}" for name, own in chosen.items() for each in own if each != name
    )
    return tuple(sorted(chosen, key=_natural_order)), listing(joined)


def _natural_order(name: str) -> tuple[bool, int, str]:
    is_number = name.removeprefix("-").isdecimal()
    return not is_number, int(name) if is_number else 0, name


def indices_of(cells: Sequence[str], names: Sequence[str]) -> Array:
    """Each cell's place among `names`, in any spelling; -1 if it has none.

    A date that is one of them only if day and month are read one way is `AMBIGUOUS`.
    """
    exact = {name: index for index, name in enumerate(names)}
    alike = {spelling_key(name): index for name, index in exact.items()}
    numbers = Counter(map(_as_number, names))
    retyped = {own: k for name, k in exact.items() if numbers[own := _as_number(name)] == 1}
    found = {
        cell: exact.get(cell, alike.get(spelling_key(cell), retyped.get(_as_number(cell), -1)))
        for cell in set(cells)
    }
    if known := dates.meanings(names):
        found |= _date_indices(found, {exact[name]: own for name, own in known.items()})
    return np.array([found[cell] for cell in cells], np.intp)


def _as_number(name: str) -> str:
    """What a code has in common with itself once a spreadsheet has taken it for a number."""
    digits = re.fullmatch(r"0*(\d+)(?:[.,]0*|([.,]\d+))?", name)
    return digits[1] + (digits[2] or "").replace(",", ".") if digits else name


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
