"""One tracked object.

Boxes are left, top, right and bottom in working pixels, and velocities are pixels a second.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from bayesight.types import Array

_PROOF_SECONDS, _PROOF_FRAMES = 0.4, 3  # seen alone for this long, a track is an object
_LOST_SECONDS = 1.5
_SPARE_SECONDS = 2.0
_VELOCITY_SECONDS = 0.4  # time constants
_LOOK_SECONDS = 1.0
_AREA_SECONDS = 10.0
_OBSTRUCTED = 0.9  # of its full area
_JUMP = 0.3  # of its size
_BROKEN_SECONDS = 1.0
_BROKEN_GROWTH = 1.15
_GAP_DRIFT = 3.0  # pixels
_MOST_GAPS = 8


@dataclass(eq=False)
class Track:
    id: int
    centre: Array
    size: Array
    area: float
    look: Array  # colours of its top, middle and bottom
    velocity: Array
    parent: Track | None = None  # the track that it split from, during its first frame
    region: Array | None = None  # the box that it is in; None while it is out of sight
    alone: bool = True
    frames_alone: int = 1
    seconds_alone: float = 0.0
    seconds_lost: float = 0.0
    seconds_covered: float = 0.0  # in a region that would be the same without it
    seconds_broken: float = 0.0  # in pieces
    gaps: list[Array] = field(default_factory=list)  # where it broke, since it was last whole

    def __post_init__(self) -> None:
        self.full_area, self.full_size = self.area, self.size  # when last in full view
        self.whole_size = self.size  # when last in one piece

    @property
    def box(self) -> Array:
        return np.array(self.edges)

    @property
    def edges(self) -> list[float]:
        """Its box as floats, which are many times faster than so small an array."""
        (x, y), (width, height) = self.centre.tolist(), self.size.tolist()
        return [x - width / 2, y - height / 2, x + width / 2, y + height / 2]

    @property
    def obstructed(self) -> bool:
        return self.area < _OBSTRUCTED * self.full_area

    def search_box(self, least: float = 0.0) -> list[float]:
        """Its box, drawn out ahead by what has gone behind something, or a share of its size."""
        box = self.edges
        if self.proven and (least or self.obstructed):
            axis = int(abs(self.velocity[1]) > abs(self.velocity[0]))
            hidden = self.full_size[axis] - self.size[axis] if self.obstructed else 0
            ahead, forward = max(hidden, least * self.size[axis]), int(self.velocity[axis] > 0)
            box[axis + 2 * forward] += ahead if forward else -ahead
        return box

    @property
    def proven(self) -> bool:
        return self.frames_alone >= _PROOF_FRAMES and self.seconds_alone >= _PROOF_SECONDS

    @property
    def spare(self) -> bool:
        """It has added nothing to its region for long, so it was only a part of another object."""
        return self.seconds_covered > min(_SPARE_SECONDS, self.seconds_alone)

    def has_ended(self, shape: tuple[int, ...]) -> bool:
        if self.region is not None:
            return self.spare
        in_view = 0 < self.centre[0] < shape[1] and 0 < self.centre[1] < shape[0]
        return not in_view or self.seconds_lost > min(_LOST_SECONDS, 2 * self.seconds_alone)

    def predict(self, seconds: float) -> None:
        self.centre, self.parent = self.centre + self.velocity * seconds, None
        self.seconds_broken = max(self.seconds_broken - seconds, 0)
        if not self.seconds_broken:
            self.whole_size, self.gaps = self.full_size if self.obstructed else self.size, []

    def move(self, shift: Array, seconds: float, trust: float = 1.0) -> None:
        """Correct the predicted position, and the velocity with it."""
        self.centre = self.centre + shift
        gain = max(min(seconds / _VELOCITY_SECONDS, 0.5), 1 / self.frames_alone)
        self.velocity = self.velocity + shift * (trust * gain / seconds)

    def see_alone(self, box: Array, area: float, look: Array, seconds: float) -> None:
        self.area, self.full_area = area, max(area, self.full_area * (1 - seconds / _AREA_SECONDS))
        # When a part is gained or lost, the edge that is where it was expected tells the speed.
        errors, jump = (box - self.edges).tolist(), 0 if self.obstructed else _JUMP
        shift = [
            min(high, low, key=abs) if abs(high - low) > jump * side else (low + high) / 2
            for low, high, side in zip(errors[:2], errors[2:], self.size.tolist(), strict=True)
        ]
        self.move(np.array(shift), seconds)
        self.centre, self.size = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
        if area == self.full_area:
            self.full_size = self.size
        self.frames_alone += 1
        self.seconds_alone += seconds
        gain = max(min(seconds / _LOOK_SECONDS, 0.5), 1 / self.frames_alone)
        self.look = self.look + gain * (look - self.look)
        self.region, self.alone, self.seconds_lost, self.seconds_covered = box, True, 0.0, 0.0

    def lose(self, seconds: float) -> None:
        self.region, self.alone = None, False
        self.seconds_lost += seconds

    def takes_piece(self, own: Array, piece: Array, seconds: float) -> bool:
        """Whether another box is part of it: briefly any, and for good one beyond a fixed gap."""
        if not self.proven:
            return False
        ends, starts = np.minimum(own[2:], piece[2:]), np.maximum(own[:2], piece[:2])
        axis = (starts - ends).argmax()
        gap = np.array([axis * 2 * _GAP_DRIFT, ends[axis], starts[axis]])
        if starts[axis] > ends[axis] and any(
            abs(gap - old).max() < _GAP_DRIFT for old in self.gaps
        ):
            self.seconds_broken = max(self.seconds_broken, 2 * seconds)
            return True
        size = np.maximum(own[2:], piece[2:]) - np.minimum(own[:2], piece[:2])
        if (
            self.seconds_broken > _BROKEN_SECONDS
            or (size > _BROKEN_GROWTH * self.whole_size + 2).any()
        ):
            return False
        self.gaps = [*self.gaps, gap][-_MOST_GAPS:]
        self.seconds_broken += 2 * seconds  # `predict` takes half of it back
        return True
