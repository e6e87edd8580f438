"""What was counted at a line, and what the user has said of it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal

import numpy as np
from pydantic import Field

from bayesight import video
from bayesight.paint.messages import Message, PageRequest

_LONGEST_LOOP = 4.0  # seconds
_LEAD = 1.0  # seconds that are shown before a crossing, and after it
_CERTAIN = 0.05


class AddedCrossing(PageRequest):
    seconds: float = Field(ge=0)
    direction: Literal["left", "right", "up", "down"]


class Ruling(PageRequest):
    """That a crossing is real or is not, or that a crowded moment has been checked."""

    line: int = Field(ge=1)
    name: str = Field(pattern=r"^[a-z0-9 ]{1,40}$")
    holds: bool
    added: AddedCrossing | None = None


class Episode(Message):
    """A crossing or a crowded moment, to be watched as a loop."""

    line: int
    name: str
    start: float
    end: float
    clock: str
    doubt: float
    """The errors that it is expected to hold; 0 if that is too few to be worth a look."""
    holds: bool | None
    """The user's ruling, if there is one."""
    seconds: float | None = None
    """This and the rest are only for a crossing."""
    direction: str = ""
    p_crossing: float = 0
    box: tuple[float, float, float, float] | None = None
    """Its centre and size."""


@dataclass(frozen=True)
class LineFindings:
    """By name. They are kept in the project, since rulings hold only for these very ones."""

    crossings: dict[str, video.Crossing]
    crowded: dict[str, video.Crowding]
    coverage: video.Coverage
    span: tuple[float, float]

    @classmethod
    def of(cls, counts: video.Counts, line: int) -> LineFindings:
        found = (c for c in counts.crossings + counts.doubtful if c.line == line)
        loops = (loop for each in counts.crowded if each.line == line for loop in _cut(each))
        crossings = {f"crossing {n}": c for n, c in enumerate(found)}
        crowded = {f"crowd {n}": each for n, each in enumerate(loops)}
        return cls(crossings, crowded, counts.coverage, counts.span)

    def to_json(self) -> dict[str, Any]:
        kept = [each.name for each in fields(video.Crossing) if each.compare]  # no pictures
        crossings = {name: {k: getattr(c, k) for k in kept} for name, c in self.crossings.items()}
        return asdict(replace(self, crossings={})) | {"crossings": crossings}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> LineFindings:
        return cls(
            {name: video.Crossing(**each) for name, each in stored["crossings"].items()},
            {name: video.Crowding(**each) for name, each in stored["crowded"].items()},
            video.Coverage(**stored["coverage"]),
            tuple(stored["span"]),
        )


def _cut(crowding: video.Crowding) -> list[video.Crowding]:
    count = max(math.ceil((crowding.end - crowding.start) / _LONGEST_LOOP), 1)
    edges = np.linspace(crowding.start, crowding.end, count + 1).tolist()
    unseen = crowding.unseen[0] / count, crowding.unseen[1] / count
    return [
        replace(crowding, start=edges[n], end=edges[n + 1], unseen=unseen) for n in range(count)
    ]


@dataclass(frozen=True)
class ReviewedLine:
    number: int
    line: video.Line
    found: LineFindings
    rulings: Mapping[str, Ruling]

    def _candidates(self) -> dict[str, video.Crossing]:
        """As they were found or added."""
        found = {name: replace(c, line=self.number) for name, c in self.found.crossings.items()}
        line, coverage = self.line, self.found.coverage
        middle = (line.x1 + line.x2) / 2, (line.y1 + line.y2) / 2
        for name, ruling in sorted(self.rulings.items()):
            if added := ruling.added:
                frame = 1 + round(added.seconds / (coverage.seconds or 1) * (coverage.frames - 1))
                place = frame, added.seconds, self.number, added.direction, -1, *middle
                found[name] = video.Crossing(*place, width=0, height=0, area=0)
        # Lines are counted apart, and what has no track must share its number with no other.
        return {
            name: c if c.track >= 0 else replace(c, track=-n * video.MOST_LINES - self.number)
            for n, (name, c) in enumerate(found.items())
        }

    def crossings(self) -> list[video.Crossing]:
        return [
            replace(c, p_crossing=float(self.rulings[name].holds)) if name in self.rulings else c
            for name, c in self._candidates().items()
        ]

    def unchecked(self) -> list[video.Crowding]:
        crowded = self.found.crowded.items()
        return [replace(each, line=self.number) for name, each in crowded if not self._holds(name)]

    def _holds(self, name: str) -> bool | None:
        return self.rulings[name].holds if name in self.rulings else None

    def episodes(self, counts: video.Counts) -> list[Episode]:
        def episode(name: str, start: float, end: float, doubt: float, **more: Any) -> Episode:
            return Episode(
                line=self.number,
                name=name,
                start=max(start, 0),
                end=end,
                clock=counts.clock(more.get("seconds", start)),
                doubt=doubt * (doubt >= _CERTAIN),
                holds=self._holds(name),
                **more,
            )

        crossings = [
            episode(
                name,
                c.seconds - _LEAD,
                c.seconds + _LEAD,
                min(c.p_crossing, 1 - c.p_crossing),
                seconds=c.seconds,
                direction=c.direction,
                p_crossing=c.p_crossing,
                box=(c.x, c.y, c.width, c.height) if c.area else None,
            )
            for name, c in self._candidates().items()
        ]
        crowded = self.found.crowded.items()
        return crossings + [
            episode(n, c.start, c.end, max(sum(c.unseen), _CERTAIN)) for n, c in crowded
        ]


def counts_of(lines: Sequence[ReviewedLine], zone: video.Zone | None) -> video.Counts:
    """With every ruling."""
    found = lines[0].found
    nothing = video.Counts(tuple(each.line for each in lines), zone, [], found.coverage, found.span)
    crossings = [c for each in lines for c in each.crossings()]
    if any(c.label for c in crossings):  # one without a class would be in no total
        crossings = [replace(c, label=c.label or "unknown") for c in crossings]
        nothing = replace(nothing, classes=tuple(sorted({str(c.label) for c in crossings})))
    return nothing.revised(crossings, (c for each in lines for c in each.unchecked()))
