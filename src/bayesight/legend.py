"""The user's classes: their ids, names and colours, and when two spellings are one name."""

from __future__ import annotations

import colorsys
import functools
import itertools
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bayesight.errors import InputError, listing

UNDECIDED = "#999999"
"""The colour of what has no class."""
_INVISIBLE = "\0\N{BOM}\N{ZERO WIDTH SPACE}"
# What a word processor or a spreadsheet makes of the marks that were typed.
_AS_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
# With fewer different letters a name is a code, like the genotype AABB or the map unit Ms.
_LETTERS_OF_A_WORD = 3

# Paul Tol's colour-blind-safe hues first; further classes step round the hue circle.
_PALETTE = (
    *("#4477aa", "#ee6677", "#228833", "#ccbb44", "#66ccee", "#aa3377"),
    *("#ee7733", "#332288", "#44aa99", "#882255", "#999933", "#bbbbbb"),
)
_GOLDEN_TURN = 0.381966
# A map with purple water and blue forest misleads at a glance.
_EXPECTED_COLOURS = {
    "water|sea|ocean|lake|river": "#2b6cc4",
    "forest|wood|woods|woodland|trees?": "#1d6b35",
    "grass|grassland|pasture|meadow|herbaceous": "#a3cf62",
    "shrubs?|shrubland|scrub": "#8c8a3a",
    "crops?|cropland|agriculture|farmland": "#f0c64a",
    "urban|built.?up|developed|buildings?|village|settlement": "#d1403f",
    "bare|soil|sand|sediment|cleared": "#c9a27c",
}


def default_colour(index: int) -> str:
    if index < len(_PALETTE):
        return _PALETTE[index]
    lightness = (0.35, 0.55, 0.75)[index % 3]
    shade = colorsys.hls_to_rgb(index * _GOLDEN_TURN % 1, lightness, 0.65)
    return hex_colour(round(255 * channel) for channel in shade)


def expected_colour(name: str) -> str:
    """Empty unless the name is a kind of land cover."""
    found = (c for words, c in _EXPECTED_COLOURS.items() if re.fullmatch(words, name, re.I))
    return next(found, "")


def _with_defaults(names: Iterable[str], given: Sequence[str]) -> list[str]:
    chosen = list(given)
    for k, colour in enumerate(map(expected_colour, names)):
        if not chosen[k] and colour not in chosen:
            chosen[k] = colour
    used = [rgb_colour(colour) for colour in chosen if colour]
    spare = (
        colour
        for index, colour in enumerate(map(default_colour, itertools.count()))
        if all(math.dist(rgb_colour(colour), rgb) > 80 * (index < len(_PALETTE)) for rgb in used)
    )
    return [colour or next(spare) for colour in chosen]


def tidy_name(text: str) -> str:
    """A name without the differences that nobody can see."""
    return unicodedata.normalize("NFC", text).strip().strip(_INVISIBLE).strip()


def name_key(name: str) -> str:
    """Equal for two names only if they are one: in other Unicode forms, or as "1" and "1.0"."""
    plain = " ".join(unicodedata.normalize("NFKC", tidy_name(name)).translate(_AS_TYPED).split())
    return plain.partition(".")[0] if re.fullmatch(r"-?[0-9]+\.0*", plain) else plain


def folded(name: str) -> str:
    """What is left of a name when case, spaces, underscores and a final full stop do not count."""
    return re.sub(r"[\s_]+", "", name_key(name).casefold()).removesuffix(".")


@functools.lru_cache(2**12)  # every batch of a table asks again
def word_key(name: str) -> str:
    """Equal for names that may be one word, as "Oak" and "oak." are. Codes keep their case."""
    word = folded(name)
    return word if len(set(filter(str.isalpha, word))) >= _LETTERS_OF_A_WORD else name_key(name)


def usual_spellings(cells: Iterable[str], join: bool = False) -> dict[str, str]:
    """Each cell's name, in its commonest spelling. With `join`, what is alike `folded` is one."""
    counts, key = Counter(cells), folded if join else name_key
    usual: dict[str, str] = {}
    ranked = sorted(counts, key=lambda cell: (-counts[cell], cell))
    return {cell: usual.setdefault(key(cell), tidy_name(cell)) for cell in ranked}


def lookalikes(names: Iterable[str]) -> list[str]:
    """Distinct names that may be one word typed in several ways, as "'Oak' and 'oak'"."""
    groups = defaultdict[str, list[str]](list)
    for name in sorted(set(names)):
        groups[word_key(name)].append(name)
    # Nobody slips into AaBbCc: there, case is meaning.
    alike = (own for own in groups.values() if not re.search("[a-z][A-Z]", " ".join(own)))
    return [" and ".join(map(repr, own)) for own in alike if len(own) > 1]


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    """Each name once: whole numbers by value, then the rest as text."""

    def place(name: str) -> tuple[bool, int, str]:
        is_number = name.removeprefix("-").isdecimal()
        return not is_number, int(name) if is_number else 0, name

    return tuple(sorted(set(names), key=place))


def find_names(
    wanted: Iterable[str], names: Sequence[str], *looser: Callable[[str], str]
) -> dict[str, int]:
    """Where each is among `names`: itself, or else the only one like it. -1 if there is none."""
    found = dict.fromkeys(wanted, -1)
    ways: list[Callable[[str], str]] = [str, name_key, word_key, *looser]
    for key in ways:
        if not (left := [name for name, index in found.items() if index < 0]):
            break
        keys = list(map(key, names))
        uses = Counter(keys)
        places = {own: index for index, own in enumerate(keys) if uses[own] == 1}
        found |= {name: places.get(key(name), -1) for name in left}
    return found


def class_index(key: str, names: Sequence[str], ids: Sequence[int] = ()) -> int:
    """The class that an option means by `key`: its name, in any case, or its id."""
    if key not in names and key in (numbers := list(map(str, ids))):
        return numbers.index(key)
    if (index := find_names([key], names, folded)[key]) < 0:
        raise InputError(f"There is no class {key!r}. The classes are {listing(names, most=30)}.")
    return index


def hex_colour(channels: Iterable[int]) -> str:
    """(255, 0, 0) as '#ff0000'."""
    return "#" + bytes(int(channel) for channel in channels).hex()


def rgb_colour(colour: str) -> tuple[int, int, int]:
    """'#ff0000' as (255, 0, 0)."""
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return red, green, blue


@dataclass(frozen=True)
class Legend:
    """Classes in model order: entry k describes column k of every per-class array."""

    ids: tuple[int, ...]
    names: tuple[str, ...]
    colours: tuple[str, ...]

    @classmethod
    def of_ids(
        cls,
        ids: Iterable[int],
        names: Mapping[int, str] | None = None,
        colours: Mapping[int, str] | None = None,
    ) -> Legend:
        """Classes in ascending order of id, with defaults where a name or colour is absent."""
        ordered = tuple(sorted({int(class_id) for class_id in ids}))
        named = tuple((names or {}).get(i, str(i)) for i in ordered)
        uses = Counter(named)  # results are looked up by name
        named = tuple(
            n if uses[n] == 1 else f"{n} ({i})" for i, n in zip(ordered, named, strict=True)
        )
        given = [(colours or {}).get(i, "") for i in ordered]
        return cls(ordered, named, tuple(_with_defaults(named, given)))

    @classmethod
    def of_names(cls, names: Iterable[str]) -> Legend:
        """Classes numbered from 1 in the order given."""
        numbered = dict(enumerate(names, start=1))
        return cls.of_ids(numbered, numbered)

    def __len__(self) -> int:
        return len(self.ids)

    def check(self) -> None:
        """Raise ValueError unless the fields, as read from a file, make a legend."""
        colours = [colour for colour in self.colours if re.fullmatch("#[0-9a-fA-F]{6}", colour)]
        if not len(self.ids) == len({*self.ids}) == len(self.names) == len(colours):
            raise ValueError("its legend is malformed")

    def select(self, indices: Iterable[int]) -> Legend:
        rows = self.to_json()
        return Legend.from_json([rows[index] for index in indices])

    def to_json(self) -> list[dict[str, Any]]:
        rows = zip(self.ids, self.names, self.colours, strict=True)
        return [{"id": i, "name": name, "colour": colour} for i, name, colour in rows]

    @classmethod
    def from_json(cls, rows: list[dict[str, Any]]) -> Legend:
        return cls(
            tuple(int(row["id"]) for row in rows),
            tuple(str(row["name"]) for row in rows),
            tuple(hex_colour(rgb_colour(row["colour"])) for row in rows),
        )
