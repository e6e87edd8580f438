"""Objects that stand so long that they become background, and may yet drive on."""

from dataclasses import dataclass

import numpy as np

from bayesight.video.tracking.track import Track

_STIRRED = 0.25  # of its size
_LEAST_SHARE = 0.5  # of its area: less is only what is left of it, or the first sign of it


@dataclass(eq=False)
class Halt:
    """Where an object last came to be, and when."""

    reach: list[float]  # its box, and the stir that does not count as leaving
    area: float
    since: float

    @classmethod
    def of(cls, track: Track, seconds: float) -> "Halt":
        slack = _STIRRED * track.size
        return cls(np.add(track.box, [*-slack, *slack]).tolist(), track.area, seconds)

    def is_left_by(self, track: Track) -> bool:
        """An object that fades only shrinks; one that moves reaches new ground."""
        (left, top, right, bottom), now = self.reach, track.edges
        return now[0] < left or now[1] < top or now[2] > right or now[3] > bottom

    def touches(self, track: Track) -> bool:
        (left, top, right, bottom), now = self.reach, track.edges
        return now[0] <= right and now[1] <= bottom and now[2] >= left and now[3] >= top

    def is_filled_by(self, track: Track) -> bool:
        return track.area >= _LEAST_SHARE * self.area
