"""Which date or time a cell may mean, however it is spelled. Answers are ISO 8601 text."""

import contextlib
import functools
import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta

ORDERS = ("day-first", "month-first")
_MONTHS = "january february march april may june july august september october november december"
_DATE = re.compile(
    r"(?P<date>(\d{1,4}|[a-z]{3,9})[-/. ]+(\d\d?|[a-z]{3,9})[-/., ]+(\d{1,4}))?[t, ]*"
    r"(?:(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?P<zone>z|[+-]\d\d(?::?\d\d)?)?)?"
)
# Day 0 of the numbers that a spreadsheet shows when a date loses its format.
_SERIAL_ORIGIN = datetime(1899, 12, 30)


@functools.lru_cache(2**12)  # every batch asks again
def readings(cell: str) -> tuple[str | None, str | None]:
    """What a cell means under each of `ORDERS`; None where it is then no date or time."""
    found = _DATE.fullmatch(" ".join(cell.lower().split()))
    if not found or not (found["date"] or found["hour"]):
        return None, None
    if not found["date"]:
        return (_moment(found),) * 2
    a, b, c = found.group(2, 3, 4)
    if a.isdecimal() and len(a) == 4:
        return (_moment(found, a, b, c),) * 2
    day_first, month_first = _moment(found, c, b, a), _moment(found, c, a, b)
    return (day_first, month_first) if (a + b).isdecimal() else (day_first or month_first,) * 2


def meanings(cells: Iterable[str]) -> dict[str, set[str]]:
    """For each date among a column's cells, what it may mean. One 13/01/2024 settles them all."""
    dates = {cell: both for cell in cells if any(both := readings(cell))}
    orders = [n for n in (0, 1) if all(both[n] for both in dates.values())] or [0, 1]
    return {cell: {one for n in orders if (one := both[n])} for cell, both in dates.items()}


def of_serial(cell: str) -> set[str]:
    """What a spreadsheet's count of days means, if the cell could be one."""
    if not re.fullmatch(r"\d{5}([.,]\d+)?|0[.,]\d+", cell):
        return set()
    days = float(cell.replace(",", "."))
    moment = _SERIAL_ORIGIN + timedelta(seconds=round(days * 86400))
    return {(moment.time() if days < 1 else moment).isoformat().removesuffix("T00:00:00")}


def _moment(found: re.Match[str], year: str = "", month: str = "", day: str = "") -> str | None:
    hour = int(found["hour"] or 0)
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "pm")
    with contextlib.suppress(ValueError, OverflowError):
        clock = time.fromisoformat(f"{hour:02}{found['rest'] or ''}{(found['zone'] or '').upper()}")
        if not year:
            return clock.isoformat()
        if len(year) in (2, 4):
            whole_year = int(year) if len(year) == 4 else datetime.strptime(year, "%y").year
            moment = datetime.combine(date(whole_year, _month(month), int(day)), clock)
            moment = moment.astimezone(UTC) if moment.tzinfo else moment
            return moment.isoformat().removesuffix("T00:00:00")
    return None


def _month(text: str) -> int:
    named = (n for n, name in enumerate(_MONTHS.split(), start=1) if name.startswith(text))
    return next(named, 0) or int(text)
