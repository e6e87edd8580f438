"""Columns of names, such as classes and categories, in which one thing has several spellings."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from bayesight.errors import listing
from bayesight.io.cells import folded
from bayesight.types import Array

# In codes this short, as in the genotypes AA, Aa and aa, letter case is meaning.
_LONGEST_CODE = 2


def spelling_key(name: str) -> str:
    """What spellings of one name share: "Oak", "oak." and "OAK", or "1" and "1.0"."""
    whole, point, zeros = name.partition(".")
    if point and not zeros.strip("0") and whole.lstrip("-").isdecimal():
        return whole
    return name if len(name) <= _LONGEST_CODE else folded(name).removesuffix(".")


def distinct_names(cells: Iterable[str]) -> tuple[tuple[str, ...], str]:
    """The names, each in its commonest spelling and in order, and which spellings were joined."""
    counts, chosen = Counter(cells), dict[str, str]()
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        chosen.setdefault(spelling_key(name), name)
    joined = [
        f"{name!r} as {chosen[spelling_key(name)]!r}"
        for name in sorted(counts.keys() - chosen.values())
    ]
    return tuple(sorted(chosen.values(), key=_natural_order)), listing(joined)


def _natural_order(name: str) -> tuple[bool, int, str]:
    is_number = name.removeprefix("-").isdecimal()
    return not is_number, int(name) if is_number else 0, name


def indices_of(cells: Sequence[str], names: Sequence[str]) -> Array:
    """Each cell's place among `names`, in any spelling; -1 if it has none."""
    places = {spelling_key(name): index for index, name in enumerate(names)}
    found = {cell: places.get(spelling_key(cell), -1) for cell in set(cells)}
    return np.array([found[cell] for cell in cells], np.intp)
