"""Series of dates: which bands are one variable through time, and how another year's serve."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from bayesight.errors import MismatchError, listing, warn
from bayesight.io.scenes.bands import Band
from bayesight.run import option
from bayesight.types import Array

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_TIME = r"(?:[T_ ]?(?P<hour>[01]\d|2[0-3]):?(?P<minute>[0-5]\d)(?::?[0-5]\d)?)?"
_DATES = (
    re.compile(rf"(?<!\d){_YEAR}([-_./]?)(?P<month>\d\d)\2(?P<day>\d\d){_TIME}(?!\d)"),
    # The day of the year: Landsat's scene ids, MODIS, AppEEARS and HLS.
    re.compile(rf"(?:L[COTEM]\d{{7}}|\bA|_A|doy|\.){_YEAR}(?P<ordinal>[0-3]\d\d)(?!\d)"),
)
_MONTH = re.compile(rf"(?<!\d){_YEAR}[-_]?(?P<month>\d\d)(?!\d)")
_DAYS_A_YEAR = 365.2425
_MOST_COLOURS = 4  # so few unnamed bands are one picture
_FARTHEST = 31  # days: beyond this, one date says little of another


def date_in(text: str, or_month: bool = False) -> str:
    """The first date in a name, year first, as 2015-07-11 or 2015-07-11T10:00; or ""."""
    for pattern in (*_DATES, *[_MONTH] * or_month):
        for found in pattern.finditer(text):
            parts = {key: int(value) for key, value in found.groupdict().items() if value}
            days = timedelta(parts.pop("ordinal", 1) - 1)
            usual = {"month": 1, "day": 15 if pattern is _MONTH else 1}
            try:
                moment = datetime(**usual | parts) + days  # type: ignore[arg-type]
            except ValueError:
                continue
            return moment.isoformat()[: 16 if "hour" in parts else 10]
    return ""


def is_series(bands: Sequence[Band]) -> bool:
    """Whether something is measured on several dates."""
    pairs = {(band.variable, band.date) for band in bands if band.date}
    return len(pairs) > len({variable for variable, _ in pairs})


def through_time(bands: Sequence[Band], stated: bool) -> list[bool] | None:
    """Which bands are steps in time, any one of which shows a pixel; None if these are not such.

    Without dates, they are the bands whose names recur but for a number, if those are most.
    """
    if stated or is_series(bands):
        dated = [bool(band.date) for band in bands]
        return dated if any(dated) else [True] * len(bands)
    kinds = [band.token or re.sub(r"\d", "", band.variable) for band in bands]
    uses = Counter(kinds)
    steps = [uses[kind] > (_MOST_COLOURS if kind == "band " else 1) for kind in kinds]
    return steps if 2 * sum(steps) > len(steps) else None


def repeated(bands: Sequence[Band]) -> list[Band]:
    """The bands that have the variable and the date of another."""
    uses = Counter((band.variable, band.date) for band in bands)
    return [band for band in bands if band.date and uses[band.variable, band.date] > 1]


def named_by_date(bands: Sequence[Band]) -> list[Band]:
    """As "B04 2022-04-13", unless the file's own name for the band has the date."""
    return [
        replace(band, name=f"{band.description or band.token or band.variable} {band.date[:10]}")
        if band.date and not date_in(band.description)
        else band
        for band in bands
    ]


def in_order(bands: Sequence[Band]) -> list[int]:
    """By date, and within each the same way; then the bands that have none."""
    first: dict[str, int] = {}
    for band in sorted(bands, key=lambda band: band.date):
        first.setdefault(band.variable, len(first))
    keys = [(not band.date, band.date, first[band.variable] * bool(band.date)) for band in bands]
    return sorted(range(len(bands)), key=keys.__getitem__)


class Witness(NamedTuple):
    """A band of a scene that tells of one of a model's dates."""

    band: int
    days: float
    """How long after the model's date it was taken, whole years aside."""
    alone: bool
    """Whether it may stand in by itself: no date of the model is nearer to it."""


def witnesses(wanted: Sequence[Band], offered: Sequence[Band]) -> list[list[Witness]]:
    """For each of a model's dated bands, the scene's bands between the dates before and after."""
    ours, theirs = _variables(wanted, offered)
    exact = {(key, band.date): i for i, (key, band) in enumerate(zip(theirs, offered, strict=True))}
    same = [exact.get((key, band.date)) for key, band in zip(ours, wanted, strict=True)]
    if None not in same:
        return [[Witness(index, 0, True)] for index in same if index is not None]
    model, scene = _days(wanted), _days(offered)
    scene = scene - _years_between(np.unique(model), np.unique(scene)) * _DAYS_A_YEAR
    found: list[list[Witness]] = []
    for key, day in zip(ours, model, strict=True):
        others = model[np.equal(ours, key)] - day
        before = others[others < 0].max(initial=-2 * _FARTHEST)
        after = others[others > 0].min(initial=2 * _FARTHEST)
        # A day is allowed for, as years are not whole days.
        near = np.flatnonzero(np.equal(theirs, key) & (scene - day > min(before + 1, -1)))
        found.append([
            Witness(int(i), float(days), bool(before / 2 < days <= after / 2))
            for i in near
            if (days := scene[i] - day) < max(after - 1, 1)
        ])  # fmt: skip
    used = {offered[witness.band].date for own in found for witness in own}
    unused = [band for band in offered if band.date not in used]
    # A before and an after, whose order may matter more than their season.
    pairs = len(set(model)) == len(set(scene)) == 2
    if (pairs and unused) or not any(witness.alone for own in found for witness in own):
        raise MismatchError(
            f"The image's dates are not within {_FARTHEST} days of the model's, in any year. "
            f"Use {option('force', True)} to pair the bands in their order.\n"
            f"  the model: {_dates(wanted)}\n  the image: {_dates(offered)}"
        )
    if unused:
        warn(f"Left out, being far from the model's dates: {_dates(unused)}.")
    return found


def _variables(wanted: Sequence[Band], offered: Sequence[Band]) -> tuple[list[str], list[str]]:
    """Each band's variable, in words that the model and the scene share."""
    for attribute in ("common", "token", "variable"):
        ours, theirs = ([getattr(b, attribute).casefold() for b in s] for s in (wanted, offered))
        if all(ours) and set(ours) <= set(theirs):
            return ours, theirs
        if attribute == "common" and all(ours) and all(theirs):
            break  # the sensors differ, and may number their bands differently
    else:
        if len(set(ours)) == len(set(theirs)) == 1 and "band 1" in (ours[0], theirs[0]):
            return ours, [ours[0]] * len(theirs)
    raise MismatchError(
        "The image's dates do not have the model's bands.\n"
        f"  the model: {listing(dict.fromkeys(band.variable for band in wanted), 16)}\n"
        f"  the image: {listing(dict.fromkeys(band.variable for band in offered), 16)}"
    )


def _days(bands: Sequence[Band]) -> Array:
    return np.array([band.date for band in bands], "datetime64[m]").astype(float) / (24 * 60)


def _years_between(model: Array, scene: Array) -> int:
    """The shift that brings the most dates of the model near one of the scene, or the least."""
    least, most = (
        (a - b) / _DAYS_A_YEAR for a, b in [(scene[0], model[-1]), (scene[-1], model[0])]
    )
    shifts = sorted(range(int(least) - 1, int(most) + 2), key=abs)

    def served(years: int) -> int:
        gaps = np.abs(scene - years * _DAYS_A_YEAR - model[:, None])
        return int(np.sum(gaps.min(axis=1) <= _FARTHEST))

    return max(shifts, key=served)


def _dates(bands: Sequence[Band]) -> str:
    return listing(sorted({band.date[:10] for band in bands}))


def on_the_date(seen: Sequence[tuple[Witness, Array, Array | None]], out: Array) -> Array:
    """Interpolate between each pixel's nearest clear witnesses, and return where there is none.

    `seen` has each witness with its plane and its gaps.
    """
    values, days = np.zeros((2, *out.shape), out.dtype), np.zeros((2, *out.shape), np.float32)
    known, alone = np.zeros((2, *out.shape), bool), np.zeros((2, *out.shape), bool)
    for witness, plane, gaps in sorted(seen, key=lambda each: -abs(each[0].days)):
        side, clear = int(witness.days > 0), True if gaps is None else ~gaps
        np.copyto(values[side], plane, where=clear)
        np.copyto(days[side], abs(witness.days), where=clear)
        known[side] |= clear
        alone[side] |= clear & witness.alone
    both = known[0] & known[1]
    later = np.divide(days[0], days[0] + days[1], out=(~known[0]).astype(np.float32), where=both)
    np.add(values[0] * (1 - later), values[1] * later, out=out)
    return ~(both | alone[0] | alone[1])
