"""The user's classes: their ids, names and colours."""

from __future__ import annotations

import colorsys
import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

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


def _default_colours(names: Iterable[str], taken: Iterable[str]) -> list[str]:
    expected = dict(_EXPECTED_COLOURS)
    chosen = []
    for name in names:
        words = next((w for w in expected if re.fullmatch(w, name, re.IGNORECASE)), "")
        chosen.append(expected.pop(words, ""))
    used = [rgb_colour(colour) for colour in (*taken, *chosen) if colour]
    spare = (
        colour
        for index, colour in enumerate(map(default_colour, itertools.count()))
        if index >= len(_PALETTE) or all(math.dist(rgb_colour(colour), rgb) > 80 for rgb in used)
    )
    return [colour or next(spare) for colour in chosen]


def name_key(name: str) -> str:
    """The same for all the ways that people type one class's name: "Bog", "bog", "bog."."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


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
        pairs = zip(given, _default_colours(named, given), strict=True)
        return cls(ordered, named, tuple(own or default for own, default in pairs))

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
