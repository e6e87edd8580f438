"""Counting lines and zones, in pixels of the displayed picture from its top left."""

import math
from collections.abc import Sequence, Sized
from dataclasses import dataclass
from typing import ClassVar

from bayesight.errors import InputError

Point = tuple[float, float]


@dataclass(frozen=True)
class Line:
    """A segment. Which end is given first makes no difference.

    Parameters
    ----------
    x1, y1, x2, y2
        Its ends, in pixels from the top left.
    """

    COLOUR: ClassVar = "#ffd400"

    x1: float
    y1: float
    x2: float
    y2: float

    def __post_init__(self) -> None:
        if not 0 < self.length < math.inf:
            raise InputError(f"The line {self} needs two different end points.")

    @classmethod
    def of(cls, numbers: Sequence[float]) -> "Line":
        """From x1, y1, x2, y2."""
        if isinstance(numbers, str) or not isinstance(numbers, Sized) or len(numbers) != 4:
            raise InputError(f"Each line is four numbers, X1,Y1,X2,Y2, and not {numbers!r}.")
        return cls(*numbers)

    def __str__(self) -> str:
        return f"{self.x1:g},{self.y1:g},{self.x2:g},{self.y2:g}"

    @property
    def length(self) -> float:
        return math.hypot(self.x2 - self.x1, self.y2 - self.y1)

    @property
    def upright(self) -> bool:
        return abs(self.y2 - self.y1) > abs(self.x2 - self.x1)

    @property
    def directions(self) -> tuple[str, str]:
        """The names of crossing against `normal`, and with it."""
        return ("left", "right") if self.upright else ("up", "down")

    @property
    def normal(self) -> Point:
        """The unit vector across the line that points right, or down."""
        x, y = (self.y2 - self.y1) / self.length, (self.x1 - self.x2) / self.length
        return (x, y) if (x if self.upright else y) > 0 else (-x, -y)

    def spans(self, x: float, y: float) -> bool:
        """Whether a point is abreast of the segment, give or take a pixel."""
        along = (x - self.x1) * (self.x2 - self.x1) + (y - self.y1) * (self.y2 - self.y1)
        return -1 <= along / self.length <= self.length + 1


@dataclass(frozen=True)
class Zone:
    """A polygon.

    Parameters
    ----------
    corners
        The x and y of each, in pixels from the top left.
    """

    COLOUR: ClassVar = "#4fc3f7"

    corners: tuple[Point, ...]

    @classmethod
    def of(cls, numbers: Sequence[float]) -> "Zone":
        """From x, y pairs: two opposite corners of a rectangle, or three or more of a polygon."""
        if len(numbers) < 4 or len(numbers) % 2 or not all(map(math.isfinite, numbers)):
            raise InputError("A zone is X1,Y1,X2,Y2 for a rectangle, or three or more X,Y corners.")
        if len(numbers) == 4:
            x1, y1, x2, y2 = numbers
            numbers = x1, y1, x2, y1, x2, y2, x1, y2
        return cls(tuple(zip(numbers[::2], numbers[1::2], strict=True)))

    def contains(self, x: float, y: float) -> bool:
        inside = False
        for (x1, y1), (x2, y2) in zip(
            self.corners, self.corners[1:] + self.corners[:1], strict=True
        ):
            if (y1 > y) != (y2 > y) and x < x1 + (y - y1) * (x2 - x1) / (y2 - y1):
                inside = not inside
        return inside


def check_line(line: Line, zone: Zone | None, width: int, height: int) -> None:
    """Refuse a line at which nothing could be counted.

    Parameters
    ----------
    line, zone
        As `count` takes them.
    width, height
        The size of the frame.
    """
    if all(0 <= each <= 1 for each in vars(line).values()):
        raise InputError(
            f"The line {line} lies within one pixel. Give it in pixels of the {width} x "
            f"{height} frame, not as shares of it."
        )
    for x, y in (line.x1, line.y1), (line.x2, line.y2):
        if not (0 <= x <= width and 0 <= y <= height):
            raise InputError(
                f"The line {line} ends at ({x:g}, {y:g}), outside the {width} x {height} "
                "frame. `bayesight video paths` draws a frame with its coordinates."
            )
    steps = math.ceil(line.length)
    dx, dy = (line.x2 - line.x1) / steps, (line.y2 - line.y1) / steps
    if zone and not any(
        zone.contains(line.x1 + i * dx, line.y1 + i * dy) for i in range(steps + 1)
    ):
        raise InputError(f"No part of the line {line} is in the zone, so nothing could count.")
