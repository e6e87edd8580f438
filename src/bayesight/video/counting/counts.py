"""The result of counting, and its tables."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

from bayesight.errors import InputError, listing
from bayesight.evaluate.counts import count_interval
from bayesight.io.tables.writing import write_table
from bayesight.types import PathLike
from bayesight.video.counting.daytime import Start, clock_time, since_midnight
from bayesight.video.counting.events import Crossing, Crowding, SlitScan
from bayesight.video.coverage import Coverage, timecode
from bayesight.video.lines import Line, Zone
from bayesight.video.survey import Survey

SHORTEST_INTERVAL = 0.1
_MINUTE, _QUARTER_HOUR = 60.0, 900.0


class Total(NamedTuple):
    """The crossings of one line, direction and class in one period."""

    start: float  # seconds, included
    end: float
    line: int
    direction: str
    label: str | None
    crossings: int
    low: int  # the 90% interval of the true number
    high: int


class Movement(NamedTuple):
    """The objects that came by one line in one period, and left by another or the same."""

    start: float
    end: float
    origin: int
    destination: int
    label: str | None
    objects: int


@dataclass(frozen=True)
class Counts:
    """The result of `count`."""

    lines: tuple[Line, ...]
    zone: Zone | None
    crossings: list[Crossing]  # those counted, in order of time
    coverage: Coverage
    span: tuple[float, float]  # the times of the first and last frames counted
    classes: tuple[str, ...] = ()
    survey: Survey | None = None
    doubtful: list[Crossing] = field(default_factory=list)  # not counted: p_crossing is under 0.5
    crowded: list[Crowding] = field(default_factory=list)
    slit_scans: list[SlitScan] = field(default_factory=list)  # kept with a survey
    start: Start | None = None  # the time of day of the first frame

    def revised(
        self, candidates: Iterable[Crossing], crowded: Iterable[Crowding] | None = None
    ) -> Counts:
        """The counts that follow from other candidates, as after checking them by eye.

        Parameters
        ----------
        candidates
            In place of `crossings` and `doubtful`. Those with a `p_crossing` of 0.5 or more are
            counted: 1 confirms or adds one, and 0 deletes it.
        crowded
            The crowded times that are still unchecked; by default all.
        """
        ordered = sorted(candidates, key=lambda c: (c.frame, c.line, c.track))
        return replace(
            self,
            crossings=[c for c in ordered if c.p_crossing >= 0.5],
            doubtful=[c for c in ordered if c.p_crossing < 0.5],
            crowded=self.crowded if crowded is None else list(crowded),
        )

    def of_line(self, line: int = 1, label: str | None = None) -> dict[str, int]:
        """Crossings by direction, for one class or for all. Lines count from 1."""
        directions = self._directions(line)
        if label not in (None, *self.classes):
            known = listing(self.classes) if self.classes else "none, as no model was given"
            raise InputError(f"There is no class {label!r}. The classes are {known}.")
        tally = Counter(
            c.direction for c in self.crossings if c.line == line and label in (None, c.label)
        )
        return {direction: tally[direction] for direction in directions}

    def interval(self, line: int = 1) -> dict[str, tuple[int, int]]:
        """For each direction, the least and most of a 90% interval for the true total."""
        candidates = [c for c in self.crossings + self.doubtful if c.line == line]
        return {
            direction: count_interval(
                [c.p_crossing for c in candidates if c.direction == direction],
                count,
                sum(each.unseen[way] for each in self.crowded if each.line == line),
            )
            for way, (direction, count) in enumerate(self.of_line(line).items())
        }

    def _directions(self, line: int) -> tuple[str, str]:
        if not 1 <= line <= len(self.lines):
            raise InputError(f"There is no line {line}: they run from 1 to {len(self.lines)}.")
        return self.lines[line - 1].directions

    def clock(self, seconds: float) -> str:
        """A time in the video as the time of day if `start` is known, and else as a timecode."""
        return timecode(seconds) if self.start is None else clock_time(self.start, seconds)

    def totals(self, interval: float | None = None) -> Iterator[Total]:
        """Crossings in each `interval` seconds, zeros included.

        With a `start`, periods are counted from midnight and last a quarter of an hour by default.
        Without, they are counted from the first frame and last a minute.
        """
        periods = _Periods(self, interval or (_MINUTE if self.start is None else _QUARTER_HOUR))
        chances, unseen = defaultdict(list), defaultdict[Any, float](float)
        for c in self.crossings + self.doubtful:
            chances[periods.of(c.seconds), c.line, c.direction, c.label].append(c.p_crossing)
        for each in self.crowded:
            for direction, number in zip(self._directions(each.line), each.unseen, strict=True):
                unseen[periods.of((each.start + each.end) / 2), each.line, direction] += number
        labels = self.classes or (None,)
        for (k, times), line in itertools.product(periods, range(1, len(self.lines) + 1)):
            for direction in self._directions(line):
                groups = [chances.get((k, line, direction, label), []) for label in labels]
                everything = sum(map(sum, groups))
                for label, own in zip(labels, groups, strict=True):
                    share = sum(own) / everything if everything else 1 / len(labels)
                    count = sum(p >= 0.5 for p in own)
                    bounds = count_interval(own, count, share * unseen.get((k, line, direction), 0))
                    yield Total(*times, line, direction, label, count, *bounds)

    def movements(self, interval: float | None = None) -> Iterator[Movement]:
        """Tracks by the first line that they crossed and the last, zeros included.

        A track that crossed only once has no movement. The periods are those of `totals`, but
        with no `interval` and no `start` the whole video is one.
        """
        periods = _Periods(self, interval or (None if self.start is None else _QUARTER_HOUR))
        tally = Counter(
            (periods.of(first.seconds), first.line, rest[-1].line, first.label)
            for first, *rest in self._by_track()
            if rest
        )
        numbers = range(1, len(self.lines) + 1)
        labels = self.classes or (None,)
        for (k, times), origin, destination, label in itertools.product(
            periods, numbers, numbers, labels
        ):
            yield Movement(*times, origin, destination, label, tally[k, origin, destination, label])

    @property
    def unpaired(self) -> int:
        """How many tracks crossed only once, and so are in no movement."""
        return sum(len(crossings) == 1 for crossings in self._by_track())

    def _by_track(self) -> Iterable[list[Crossing]]:
        tracks = defaultdict(list)
        for crossing in self.crossings:
            tracks[crossing.track].append(crossing)
        return tracks.values()

    def write_events(self, path: PathLike, overwrite: bool = False) -> None:
        """Write a CSV file with a row for each crossing that is counted."""
        header = ["time", "timecode", "frame", "line", "direction", "track"]
        header += ["x", "y", "width", "height", "area"]
        header += [*(["class", "confidence"] if self.classes else []), "p_crossing"]
        rows = (
            [
                *(round(c.seconds, 3), timecode(c.seconds), c.frame, c.line, c.direction, c.track),
                *map(round, (c.x, c.y, c.width, c.height, c.area)),
                *((c.label, c.confidence) if self.classes else ()),
                round(c.p_crossing, 3),
                *(
                    []
                    if self.start is None
                    else [clock_time(self.start, c.seconds, "milliseconds")]
                ),
            ]
            for c in self.crossings
        )
        write_table(path, header + ([] if self.start is None else ["clock"]), rows, overwrite)

    def write_totals(
        self, path: PathLike, interval: float | None = None, overwrite: bool = False
    ) -> None:
        """Write `totals` as a CSV file."""
        _write(path, self._total_rows(interval), overwrite)

    def write_movements(
        self, path: PathLike, interval: float | None = None, overwrite: bool = False
    ) -> None:
        """Write `movements` as a CSV file."""
        _write(
            path, self._rows(self.movements(interval), "from", "to", "class", "count"), overwrite
        )

    def _total_rows(self, interval: float | None) -> list[dict[str, Any]]:
        names = "line", "direction", "class", "count", "low", "high"
        return self._rows(self.totals(interval), *names)

    def _rows(self, table: Iterable[Total | Movement], *names: str) -> list[dict[str, Any]]:
        rows = []
        for each in table:
            row: dict[str, Any] = dict(zip(("start", "end", *names), each, strict=True))
            if not self.classes:
                del row["class"]
            if self.start is not None:
                row |= {"clock_start": self.clock(each.start), "clock_end": self.clock(each.end)}
            rows.append(row)
        return rows

    def to_json(self, interval: float | None = None) -> dict[str, Any]:
        """What the command prints as JSON; with `totals` if an `interval` is given."""
        lines: list[dict[str, Any]] = []
        for number, line in enumerate(self.lines, start=1):
            lines.append(
                {
                    "line": list(asdict(line).values()),
                    "counts": self.of_line(number),
                    "interval": {way: list(ends) for way, ends in self.interval(number).items()},
                    "crowded": [[c.start, c.end] for c in self.crowded if c.line == number],
                }
            )
            if self.classes:
                lines[-1]["classes"] = {name: self.of_line(number, name) for name in self.classes}
        totals = {} if interval is None else {"totals": self._total_rows(interval)}
        start = {} if self.start is None else {"start": self.clock(0)}
        return {"lines": lines, **totals, **start, **self.coverage.to_json()}


class _Periods:
    """Equal periods that cover what was counted; with no length, one."""

    def __init__(self, counts: Counts, length: float | None) -> None:
        if length is not None and not SHORTEST_INTERVAL <= length < float("inf"):
            raise InputError(f"An interval must be at least {SHORTEST_INTERVAL} s, not {length}.")
        self._span = counts.span
        self._offset = 0.0 if counts.start is None else since_midnight(counts.start)
        self._length = length or self._offset + counts.span[1] + 1

    def of(self, seconds: float) -> int:
        return int(round((seconds + self._offset) / self._length, 6))

    def __iter__(self) -> Iterator[tuple[int, tuple[float, float]]]:
        first, last = self._span
        for k in range(self.of(first), self.of(last) + 1):
            start = k * self._length - self._offset
            yield k, (round(max(start, first), 3), round(min(start + self._length, last), 3))


def _write(path: PathLike, rows: list[dict[str, Any]], overwrite: bool) -> None:
    write_table(path, list(rows[0]), (row.values() for row in rows), overwrite)
