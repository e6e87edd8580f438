"""What a pass saw besides its answer: where things moved, their paths, and one pixel's past."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesight.errors import InputError
from bayesight.types import Array
from bayesight.video.background.mixture import Component
from bayesight.video.coverage import Coverage
from bayesight.video.lines import Line
from bayesight.video.scan import Scan, Step
from bayesight.video.tracking.track import Track

_MOST_PATHS = 1000  # the latest
_MOST_POINTS = 400
_POINT_SPACING = 3.0  # working pixels
_CANDIDATES = 24  # pixels along a line, or along each side of a grid


@dataclass(frozen=True)
class PixelRecord:
    """One pixel over the whole pass, and its Gaussians at the end, in the model's luma levels."""

    x: int
    y: int
    histogram: Array
    components: list[Component]


@dataclass(frozen=True)
class Survey:
    """What a pass saw besides its answer, for a report or for choosing a line."""

    coverage: Coverage
    background: Array  # RGB
    activity: Array  # at working size: the share of frames in which a pixel was foreground
    paths: list[Array]  # rows of x, y, and 1 where the object stood apart from others
    pixel: PixelRecord

    def suggested_line(self) -> Line | None:
        """The level or upright line that most paths cross while apart from one another."""
        if not self.paths:
            return None
        size = np.array([self.coverage.width, self.coverage.height])
        places = np.linspace(0.1, 0.9, 33)
        scores = np.zeros((2, len(places)))
        for path in self.paths:
            for axis in 0, 1:
                beyond = path[:, axis, None] > places * size[axis]
                heading = np.abs(np.diff(path[:, :2], axis=0)) + 1e-9
                square = heading[:, axis] / np.hypot(*heading.T) * path[1:, 2]
                scores[axis] += ((beyond[1:] != beyond[:-1]) * square[:, None]).max(axis=0)
        # The middle of a broad peak tolerates a longer recording better than a narrow one.
        broad = np.array([np.convolve(row, [1, 2, 3, 4, 3, 2, 1], "same") for row in scores])
        axis, best = divmod(int(broad.argmax()), len(places))
        at = round(places[best] * size[axis])
        return Line(0, at, size[0] - 1, at) if axis else Line(at, 0, at, size[1] - 1)


class Surveyor:
    """Records `pixel`, or else the busiest of some along the first line or over the frame."""

    def __init__(
        self, scan: Scan, pixel: tuple[int, int] | None, lines: Sequence[Line] = ()
    ) -> None:
        self._scan, grid = scan, scan.grid
        along = np.linspace(0.04, 0.96, _CANDIDATES)
        if pixel is not None:
            if not (0 <= pixel[0] < grid.width and 0 <= pixel[1] < grid.height):
                raise InputError(
                    f"The pixel {pixel} is outside the {grid.width} x {grid.height} frame."
                )
            x, y = np.array([pixel]).T
        elif lines:
            x = lines[0].x1 + along * (lines[0].x2 - lines[0].x1)
            y = lines[0].y1 + along * (lines[0].y2 - lines[0].y1)
        else:
            x, y = np.reshape(np.meshgrid(along * grid.width, along * grid.height), (2, -1))
        self._x, self._y = x.astype(np.intp), y.astype(np.intp)
        rows, columns = grid.shape
        self._cells = (
            np.minimum(self._y // grid.factor, rows - 1),
            np.minimum(self._x // grid.factor, columns - 1),
        )
        self._histograms = np.zeros((len(x), 256), np.int64)
        self._activity, self._frames = np.zeros(grid.shape, np.uint32), 0
        self._open: dict[Track, list[tuple[float, float, bool]]] = {}
        self._paths: deque[Array] = deque(maxlen=_MOST_PATHS)

    def watch(self, step: Step, tracks: Sequence[Track] = ()) -> None:
        self._histograms[np.arange(len(self._x)), step.found.planes[0][self._cells]] += 1
        if not step.found.upset:
            self._activity += step.found.mask
            self._frames += 1
        for track in self._open.keys() - set(tracks):
            self._close(track)
        for track in tracks:
            points, (x, y) = self._open.setdefault(track, []), track.centre.tolist()
            if not points or (
                track.region is not None
                and abs(x - points[-1][0]) + abs(y - points[-1][1]) > _POINT_SPACING
            ):
                points.append((x, y, track.alone))
            if len(points) > _MOST_POINTS:
                del points[1::2]

    def _close(self, track: Track) -> None:
        path = np.array(self._open.pop(track))
        if len(path) > 3 and np.ptp(path[:, :2], axis=0).max() > 0.05 * max(self._activity.shape):
            path[:, :2] *= self._scan.grid.factor
            self._paths.append(path)

    def finish(self, coverage: Coverage) -> Survey:
        for track in list(self._open):
            self._close(track)
        activity, mixtures = self._activity / max(self._frames, 1), self._scan.model.mixtures
        k = int(activity[self._cells].argmax())
        components = mixtures.components(self._cells[0][k], self._cells[1][k])
        pixel = PixelRecord(int(self._x[k]), int(self._y[k]), self._histograms[k], components)
        background = self._scan.grid.full_picture(mixtures.picture())
        return Survey(coverage, background, activity, list(self._paths), pixel)
