"""Objects that stand so long that they become background, and may yet drive on."""

from dataclasses import dataclass

import numpy as np

from bayesight.types import Array
from bayesight.video.tracking.track import Track

_STIRRED = 0.25  # of its size
_LEAST_SHARE = 0.5  # of its area: less is only what is left of it, or the first sign of it


@dataclass(eq=False)
class Halt:
    """Where an object last came to be, and when."""

    box: Array
    area: float
    since: float

    @classmethod
    def of(cls, track: Track, seconds: float) -> "Halt":
        return cls(track.box, track.area, seconds)

    def is_left_by(self, track: Track) -> bool:
        """An object that fades only shrinks; one that moves reaches new ground."""
        slack = _STIRRED * (self.box[2:] - self.box[:2])
        outward = (track.box - self.box).reshape(2, 2) * [[-1], [1]]
        return bool((outward > slack).any())

    def touches(self, track: Track) -> bool:
        """Give or take the stir that does not count as leaving."""
        slack = _STIRRED * (self.box[2:] - self.box[:2])
        box = track.box + np.concatenate([-slack, slack])
        return bool((np.maximum(box[:2], self.box[:2]) <= np.minimum(box[2:], self.box[2:])).all())

    def is_filled_by(self, track: Track) -> bool:
        return track.area >= _LEAST_SHARE * self.area
