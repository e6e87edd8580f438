"""One object on a line, as a box in the slit-scan."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from bayesight.types import Array
from bayesight.video.counting.events import Crossing


@dataclass(eq=False)
class Passage:
    """Frames are counted from the first of the video, and sizes are working pixels."""

    way: int  # 1 along the line's normal, or -1
    frame: int  # at which its centre is on the line
    place: float
    speed: float  # across the line, in pixels a frame; never negative
    drift: float  # along it
    width: float
    length: float
    frames: Array = field(default_factory=lambda: np.empty(0, np.intp))  # in which it covers it,
    places: Array = field(default_factory=lambda: np.empty(0))  # and its centre's place in each
    # What a track says of it.
    support: float = 0.0  # from 0 to 1: how sure that is, whatever the slit-scan shows
    track: int | None = None
    crossing: Crossing | None = None
    box: Array | None = None  # in the frame of the crossing, if the track also gave its shape
    chances: Array | None = None  # of each of the detector's classes, to any scale
    # How it was judged.
    score: float = 0.0  # its contrast with its surround, its prior and its support
    prior: float = 0.0
    clearance: float = 0.0  # its contrast while all its neighbours are still there
    odds: float = 0.0  # the log odds that it is one real object
    unseen: float = 0.0  # how many others it may hide

    @property
    def start(self) -> int:
        return int(self.frames.min(initial=self.frame))

    @property
    def end(self) -> int:
        return int(self.frames.max(initial=self.frame))

    @property
    def side(self) -> float:
        return math.sqrt(self.width * self.length)

    @property
    def chance(self) -> float:
        return 1 / (1 + math.exp(-self.odds))

    def cells(self, first: int, shape: tuple[int, ...], grown: float = 1.0) -> tuple[Array, Array]:
        """What it covers of a slit-scan that starts at frame `first`."""
        inside = np.abs(np.arange(shape[1]) + 0.5 - self.places[:, None]) <= grown * self.width / 2
        inside &= ((self.frames >= first) & (self.frames < first + shape[0]))[:, None]
        steps, columns = np.nonzero(inside)
        return self.frames[steps] - first, columns

    def holds(self, other: Passage) -> bool:
        """Whether the other's centre is inside it."""
        places = self.places[np.abs(self.frames - other.frame) <= 1]
        return self.way == other.way and bool((abs(places - other.place) <= self.width / 2).any())

    def distance(self, other: Passage) -> float:
        """Between the centres; under 1 where the two may be one object."""
        if self.way != other.way:
            return math.inf
        late = other.frame - self.frame
        aside = abs(other.place - self.place - self.drift * late) / (self.width + other.width)
        return math.hypot(aside, late / (len(self.frames) + len(other.frames) + 2)) / 0.4

    def move_to(self, other: Passage) -> None:
        """Take the time, place and size of a better sighting of the same object."""
        self.frame, self.place, self.box = other.frame, other.place, None
        self.width, self.length = other.width, other.length
        self.frames, self.places = other.frames, other.places
