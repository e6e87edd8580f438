"""The result of counting, and its tables."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from bayesight.errors import InputError, listing
from bayesight.io.tables.csvfile import write_csv
from bayesight.types import PathLike
from bayesight.video.counting.crossings import Crossing
from bayesight.video.lines import Line, Zone
from bayesight.video.scan import Coverage, timecode
from bayesight.video.survey import Survey

SHORTEST_INTERVAL = 0.1


class Total(NamedTuple):
    start: float  # seconds, included
    end: float
    line: int
    direction: str
    label: str | None
    crossings: int


@dataclass(frozen=True)
class Counts:
    lines: tuple[Line, ...]
    zone: Zone | None
    crossings: list[Crossing]  # in order of time
    coverage: Coverage
    span: tuple[float, float]  # the times of the first and last frames counted
    classes: tuple[str, ...] = ()
    survey: Survey | None = None

    def of_line(self, line: int = 1, label: str | None = None) -> dict[str, int]:
        """Crossings by direction, for one class or for all. Lines count from 1."""
        if not 1 <= line <= len(self.lines):
            raise InputError(f"There is no line {line}: they run from 1 to {len(self.lines)}.")
        if label not in (None, *self.classes):
            known = listing(self.classes) if self.classes else "none, as no model was given"
            raise InputError(f"There is no class {label!r}. The classes are {known}.")
        tally = Counter(
            c.direction for c in self.crossings if c.line == line and label in (None, c.label)
        )
        return {direction: tally[direction] for direction in self.lines[line - 1].directions}

    def totals(self, interval: float) -> Iterator[Total]:
        """Crossings in each `interval` seconds from the start of the video, zeros included."""
        if not SHORTEST_INTERVAL <= interval < float("inf"):
            raise InputError(f"An interval must be at least {SHORTEST_INTERVAL} s, not {interval}.")

        def period(seconds: float) -> int:
            return int(round(seconds / interval, 6))

        tally = Counter((period(c.seconds), c.line, c.direction, c.label) for c in self.crossings)
        first, last = self.span
        for k in range(period(first), period(last) + 1):
            times = round(max(k * interval, first), 3), round(min((k + 1) * interval, last), 3)
            for number, line in enumerate(self.lines, start=1):
                for direction in line.directions:
                    for label in self.classes or [None]:
                        yield Total(
                            *times, number, direction, label, tally[k, number, direction, label]
                        )

    def write_events(self, path: PathLike, overwrite: bool = False) -> None:
        header = ["time", "timecode", "frame", "line", "direction", "track"]
        header += [
            "x",
            "y",
            "width",
            "height",
            "area",
            *(["class", "confidence"] if self.classes else []),
        ]
        rows = (
            [
                *(round(c.seconds, 3), timecode(c.seconds), c.frame, c.line, c.direction, c.track),
                *map(round, (c.x, c.y, c.width, c.height, c.area)),
                *((c.label, c.confidence) if self.classes else ()),
            ]
            for c in self.crossings
        )
        write_csv(path, header, rows, overwrite)

    def _total_rows(self, interval: float) -> list[dict[str, Any]]:
        names = "start", "end", "line", "direction", "class", "count"
        rows = (zip(names, total, strict=True) for total in self.totals(interval))
        return [{name: value for name, value in row if value is not None} for row in rows]

    def write_totals(self, path: PathLike, interval: float = 60, overwrite: bool = False) -> None:
        rows = self._total_rows(interval)
        write_csv(path, list(rows[0]), (row.values() for row in rows), overwrite)

    def to_json(self, interval: float | None = None) -> dict[str, Any]:
        lines: list[dict[str, Any]] = []
        for number, line in enumerate(self.lines, start=1):
            lines.append({"line": list(vars(line).values()), "counts": self.of_line(number)})
            if self.classes:
                lines[-1]["classes"] = {name: self.of_line(number, name) for name in self.classes}
        totals = {} if interval is None else {"totals": self._total_rows(interval)}
        return {"lines": lines, **totals, **self.coverage.to_json()}
