"""What lies on a line in each frame, and how it moves: a slit-scan, with its flow."""

import bisect
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from bayesight.kernels.video import flow as kernels
from bayesight.types import Array
from bayesight.video.background.regions import Segmentation
from bayesight.video.counting.passage import Passage
from bayesight.video.lines import Line

_OVERHANG = 24  # working pixels beyond each end, so that an object there is seen whole
_ACROSS, _ALONG, _MOTION, _SLOPE, _MASK, _LIGHT, _SHADOW = range(7)
_LEAST_EDGE = 3.0  # levels a pixel
_USUAL_EDGE = 75  # a percentile of the foreground's edges, which counts as fully sharp
# Glare has no sharper edge than this, and no greater step: in levels, and as a share of itself.
_SOFT_EDGE, _SOFT_STEP, _SOFT_SHARE = 0.5, 45, 0.8
# How much a pixel with no edge counts as an object's: in glare, if lighter, and if darker.
_GLARE, _LIGHTER, _DARKER = 0.1, 0.55, 0.8
_DIFFERENT = 6.0  # levels from the background
_STIRRING = 6.0  # levels of change that motion explains
_STANDING = 0.2  # pixels a frame


@dataclass(frozen=True)
class Evidence:
    """Planes with a row for each frame and a column for each place, for one direction."""

    cover: Array  # from 0 to 1, that an object which moves this way is there
    field: Array  # the flow's weight, and the weighted flow across and along the line
    flow: Array  # across and along, filled in from nearby
    glare: Array


class Slit:
    """A place is a distance along the slit, in working pixels."""

    def __init__(self, line: Line, factor: int, shape: tuple[int, ...]) -> None:
        self.line, self.factor, self.shape = line, factor, shape
        self.along = np.array([line.x2 - line.x1, line.y2 - line.y1]) / line.length
        self.across = np.array(line.normal)
        self._origin = (np.array([line.x1, line.y1]) + 0.5) / factor - (
            _OVERHANG + 0.5
        ) * self.along
        self.places = int(line.length / factor) + 1 + 2 * _OVERHANG
        self.proper = slice(_OVERHANG, self.places - _OVERHANG)
        points = self._origin + (np.arange(self.places)[:, None] + 0.5) * self.along
        self._corner = points[0] - kernels.MARGIN * (self.along + self.across)
        self._in_view = ((points >= 0) & (points < shape[::-1])).all(axis=1)
        self.cells = tuple(points.astype(np.intp).clip(0, np.subtract(shape[::-1], 1)).T[::-1])
        self._band: Array | None = None
        self._rows: list[Array] = []
        self._seconds: list[float] = []
        self.first = 1  # the frame of the first row

    @property
    def last(self) -> int:
        return self.first + len(self._rows) - 1

    def located(self, points: Array) -> tuple[Array, Array]:
        """The distance past the line, and the place, of points in working pixels."""
        return (points - self._origin) @ self.across, (points - self._origin) @ self.along

    def point(self, place: float) -> tuple[float, float]:
        """In pixels of the displayed frame."""
        x, y = ((self._origin + place * self.along) * self.factor - 0.5).tolist()
        return x, y

    def reaches(self, place: float, slack: float) -> bool:
        return self.proper.start - slack < place < self.proper.stop + slack

    def window(self, places: list[float], margin: float) -> Array:
        """The box around these places, in working pixels."""
        ends = self._origin + np.outer(places, self.along)
        return np.concatenate([ends.min(axis=0) - margin, ends.max(axis=0) + margin])

    def velocity(self, passage: Passage) -> Array:
        return passage.way * passage.speed * self.across + passage.drift * self.along

    def box(self, passage: Passage, frame: int) -> Array:
        """Where an object was in a frame near its crossing, in working pixels."""
        box = passage.box
        if box is None:
            centre = self._origin + passage.place * self.along
            half = np.hypot(passage.width * self.along, passage.length * self.across) / 2
            box = np.concatenate([centre - half, centre + half])
        return box + np.tile(self.velocity(passage), 2) * (frame - passage.frame)

    def extents(self, sizes: Array) -> tuple[Array, Array]:
        """The width along the line and the length across it of an ellipse in a level box."""
        return np.hypot(*(sizes * self.along).T), np.hypot(*(sizes * self.across).T)

    def record(self, found: Segmentation, ground: Array, seconds: float) -> None:
        """`ground` is the luma of the background."""
        band = np.empty((2 * kernels.MARGIN + 1, self.places + 2 * kernels.MARGIN), np.uint8)
        kernels.band(found.planes[0], self._corner, self.along, self.across, band)
        row = np.zeros((7, self.places), np.float32)
        if not found.upset:
            row[_MASK] = found.mask[self.cells]
            kernels.flow(band if self._band is None else self._band, band, row[_MASK], row[:_MASK])
        row[_LIGHT] = found.planes[0][self.cells].astype(np.int16) - ground[self.cells]
        row[_SHADOW] = 0 if found.shadow is None else found.shadow[self.cells]
        self._band = band
        self._rows.append(row * self._in_view)
        self._seconds.append(seconds)

    @property
    def stirred(self) -> bool:
        """Whether anything was on the line in the last half second."""
        recent = self._rows[self.frame_at(self._seconds[-1] - 0.5) - self.first :: 4]
        return any(
            row[_MASK].any() or row[_MOTION].max() > _STIRRING for row in [*recent, self._rows[-1]]
        )

    def seconds(self, frame: int) -> float:
        return self._seconds[min(max(frame, self.first), self.last) - self.first]

    def frame_at(self, seconds: float) -> int:
        return min(self.first + bisect.bisect(self._seconds, seconds), self.last)

    def forget(self, before: int) -> None:
        gone = max(before - self.first, 0)
        del self._rows[:gone], self._seconds[:gone]
        self._band = self._band if self._rows else None
        self.first = max(before, self.first)

    def evidence(self) -> dict[int, Evidence]:
        """By direction, 1 or -1."""
        across, along, motion, slope, mask, light, shadow = np.stack(self._rows, axis=1)
        edges = np.minimum(slope, motion / np.hypot(across, along).clip(0.3, 1))
        seen = edges[(mask > 0) & (edges > 1)]
        usual = max(float(np.percentile(seen, _USUAL_EDGE)) if seen.size else 0, _LEAST_EDGE)
        sharp = np.minimum(ndimage.uniform_filter1d(edges, 3, axis=0) / usual, 1)
        weight = 2 * np.minimum(edges / usual, 1) ** 2 * np.maximum(mask, 0.05)
        weight += 0.1 * np.minimum(slope / usual, 1) ** 2 * mask  # what stands still has a flow too
        field = np.stack([weight, weight * across, weight * along])
        # Traffic that the background has absorbed still flows one way, unlike leaves and noise.
        net, gross = (ndimage.uniform_filter(each, (15, 5)) for each in (field[1], abs(field[1])))
        plain = np.where(light > 0, np.float32(_LIGHTER), np.float32(_DARKER))
        bare = sharp * abs(net) / (gross + 1e-3) * (1 - ndimage.maximum_filter(shadow, (5, 9)))
        differing = ndimage.uniform_filter((abs(light) > _DIFFERENT).astype(np.float32), (3, 7))
        bare *= np.minimum(2 * differing, 1) ** 2  # a snowflake has edges, and no body
        cover = np.where(mask > 0, plain + (1 - plain) * sharp, bare)
        cover[glare := _glare(mask > 0, light, sharp)] = _GLARE
        field = ndimage.gaussian_filter(field, (0, 1, 3), truncate=2.5)
        wide = field + 0.05 * ndimage.uniform_filter(field, (0, 25, 21))
        flow = wide[1:] / (wide[0] + 1e-4)
        own = {way: way * flow[0] > -_STANDING for way in (1, -1)}
        return {way: Evidence(cover * own[way], field * own[way], flow, glare) for way in own}


def _glare(mask: Array, light: Array, sharp: Array) -> Array:
    """Foreground that only adds light, and that the open ground runs into with no edge between."""
    most = ndimage.maximum_filter(light, 3)
    steps = most - ndimage.minimum_filter(light, 3)
    soft = (sharp < _SOFT_EDGE) & (light > 0) & (steps < np.minimum(_SOFT_SHARE * most, _SOFT_STEP))
    labels, count = ndimage.label(~mask | soft)
    open_ = np.zeros(count + 1, np.bool_)
    open_[labels[~mask]] = True
    return mask & open_[labels]
