"""Where a track has been, and how like one rigid object it behaved."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bayesight.types import Array
from bayesight.video.tracking.track import Track

_WOBBLE = 0.17  # in log size: a box that varies more than this is gaining and losing parts
_SLACK = 3  # pixels; any outline is this unsure
_LEAST_SIZE = 8
_SWELLING, _HEARSAY = 1.2, 0.9
_MOST_ROWS = 6000


@dataclass(frozen=True)
class Trail:
    """Boxes are left, top, right and bottom in working pixels."""

    frames: Array
    boxes: Array
    apart: Array  # how surely each box held this object alone

    @property
    def centres(self) -> Array:
        return (self.boxes[:, :2] + self.boxes[:, 2:]) / 2

    @property
    def sizes(self) -> Array:
        return self.boxes[:, 2:] - self.boxes[:, :2]

    def index(self, frame: int) -> int:
        return min(int(np.searchsorted(self.frames, frame)), len(self.frames) - 1)

    def velocity(self, frame: int) -> Array:
        """In pixels a frame."""
        at = self.index(frame)
        a, b = max(at - 2, 0), min(at + 2, len(self.frames) - 1)
        return (self.centres[b] - self.centres[a]) / max(self.frames[b] - self.frames[a], 1)

    def credit(self, frame: int, shape: tuple[int, ...], hidden: bool = False) -> float:
        """Its steadiness then; or, as it may have touched another, both before and after.

        Of one that was `hidden` then, either will do.
        """
        at, size = self.index(frame), np.maximum(np.median(self.sizes, axis=0), _LEAST_SIZE)
        far = np.flatnonzero((np.abs(self.centres - self.centres[at]) > 2.5 * size).any(axis=1))
        around = [far[far > at].min(initial=len(self.frames) - 1)]
        if at:  # or else it crossed as a part of another track
            around.append(far[far < at].max(initial=0))
        areas = (self.sizes + _SLACK).prod(axis=1)  # a box that had swollen held others too
        steady = np.array([self.steadiness(self.frames[k], shape) for k in around])
        swollen = np.minimum(_SWELLING * areas[around] / areas[at], 1) ** 2
        elsewhere = float(steady.max() if hidden else (steady * swollen).min())
        return max(self.steadiness(frame, shape), _HEARSAY * elsewhere)

    def steadiness(self, frame: int, shape: tuple[int, ...]) -> float:
        """From 0 to 1: whether it went its own length twice about then, alone and in one shape."""
        at, centres = self.index(frame), self.centres
        gone = (centres - centres[at]) / np.maximum(self.sizes[at], _LEAST_SIZE)
        far = np.flatnonzero(np.abs(gone).max(axis=1) > 1)
        near = slice(far[far < at].max(initial=0), far[far > at].min(initial=len(gone)) + 1)
        gone, boxes = gone[near], self.boxes[near]
        axis = np.ptp(gone, axis=0).argmax()
        cut = (boxes[:, :2] <= 1) | (boxes[:, 2:] >= np.subtract(shape[::-1], 1))
        # One that comes and goes by the frame's edges has gone as far as can be seen.
        travel = np.ptp(gone[:, axis]) * (1 + cut[[0, -1], axis].mean())
        errors = []
        for sizes, whole in zip(np.log(self.sizes[near] + _SLACK).T, ~cut.T, strict=True):
            if whole.sum() > 2:  # perspective makes a size change, but smoothly
                trend = np.column_stack([gone[whole, axis], np.ones(whole.sum())])
                errors.append(sizes[whole] - trend @ np.linalg.lstsq(trend, sizes[whole])[0])
        wobble = np.mean(np.concatenate(errors) ** 2) if errors else _WOBBLE**2
        return float(self.apart[near].mean() * min(travel / 2, 1) * np.exp(-wobble / _WOBBLE**2))


class Trails:
    """The recent past of every track."""

    def __init__(self) -> None:
        self._rows: dict[int, list[tuple[float, ...]]] = defaultdict(list)

    def record(self, frame: int, tracks: Iterable[Track]) -> None:
        for track in tracks:
            if track.region is not None:
                self._rows[track.id].append((frame, *track.edges, track.alone))

    def since(self, frame: int) -> dict[int, Trail]:
        """Those that last until this frame or later. The others are forgotten."""
        trails = {}
        for id_, rows in list(self._rows.items()):
            del rows[:-_MOST_ROWS]
            if rows[-1][0] >= frame:
                table = np.array(rows)
                trails[id_] = Trail(table[:, 0].astype(np.intp), table[:, 1:5], table[:, 5])
            else:
                del self._rows[id_]
        return trails
