"""What is found at a line: crossings, and the times when it was too crowded to be sure of them."""

from dataclasses import dataclass, field

from bayesight.types import Array


@dataclass(frozen=True)
class Crossing:
    """An object's centre passing a line. Positions and sizes are pixels of the displayed frame."""

    frame: int
    seconds: float
    line: int  # counted from 1
    direction: str
    track: int  # negative if it was seen only at the line
    x: float
    y: float
    width: float
    height: float
    area: float
    label: str | None = None  # its class, by an objects model or a detector
    confidence: float | None = None  # in that class
    p_crossing: float = 1.0  # that it is one real object, which no other crossing stands for
    thumbnail: Array | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Crowding:
    """A time when objects at a line hid one another, or glare hid them."""

    line: int
    start: float  # seconds
    end: float
    unseen: tuple[float, float]  # crossings expected to have left no trace, in each direction


@dataclass(frozen=True)
class SlitScan:
    """What lay on a line in each frame, side by side."""

    line: int
    seconds: Array  # of each column
    picture: Array  # RGB; the rows run from the line's first end to its second
