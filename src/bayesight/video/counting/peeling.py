"""Explaining a slit-scan as one box for each object that passed.

The best box is the one that is fullest, with the emptiest surround and the likeliest size. It takes
its pixels, which frees its neighbour's side, and so a queue is peeled off one object at a time.
"""

import numpy as np
from scipy import ndimage

from bayesight.kernels.video import passages as kernels
from bayesight.kernels.video.passages import CONTRAST, LENGTH, PLACE, SCORE, SPEED, WIDTH
from bayesight.types import Array
from bayesight.video.counting.passage import Passage
from bayesight.video.counting.prior import SIZES, size_index
from bayesight.video.counting.slit import Evidence

_TAKEN = -0.3  # the cover of a pixel that belongs to another object
_RIM, _RIM_KEEPS = 1.3, 0.3  # what lies just round a box is mostly its own
_LEAST_COVER = 0.25  # at a box's centre
CREEP = 0.02  # pixels a frame, which may be noise
_MOST_RELIEF = 0.15  # a lorry is forgiven its length, and a whole queue is not
_SPACING = 3  # working pixels between the centres that are tried


class Peeler:
    """Finds the passages in one direction. `priors` is an `ObjectPrior.table`."""

    def __init__(self, evidence: Evidence, first: int, way: int, priors: Array) -> None:
        self._evidence, self._first, self._way, self._priors = evidence, first, way, priors
        self._planes = np.stack([evidence.cover] * 2)  # for a box on it, and against one beside it
        self._sums = np.zeros((2, len(evidence.cover), evidence.cover.shape[1] + 1), np.float32)
        self._sums[..., 1:] = evidence.cover.cumsum(axis=1)
        self._untouched = self._sums.copy()
        self._seeds = self._sow()
        self._fits = np.zeros((len(self._seeds), 4))
        self._stale = np.ones(len(self._seeds), np.bool_)

    def _sow(self) -> Array:
        """Centres that are evenly spaced on the objects, however fast those move."""
        flow = self._evidence.flow[:, :, ::_SPACING]
        gone = np.maximum(self._way * flow[0] - CREEP, 0).cumsum(axis=0) // _SPACING
        covered = ndimage.uniform_filter1d(self._evidence.cover, 7)[:, ::_SPACING] > _LEAST_COVER
        counts = np.diff(gone, axis=0, prepend=0).astype(np.intp) * covered
        rows, columns = np.nonzero(counts)
        counts = counts[rows, columns]
        rank = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        rows, columns, counts = np.repeat([rows, columns, counts], counts, axis=1)
        offsets = (rank - (counts - 1) / 2) * _SPACING
        return np.column_stack([rows, columns * _SPACING + 0.5, offsets, *flow[:, rows, columns]])

    def _fit(self, sums: Array, seeds: Array, sizes: Array, priors: Array) -> Array:
        fits = np.empty((len(seeds), 4))
        kernels.fit(self._evidence.field, sums, seeds, sizes, priors, self._way, fits)
        return fits

    def _seed(self, passage: Passage) -> Array:
        rows, columns = self._evidence.cover.shape
        at = np.clip([passage.frame - self._first, passage.place], 0, [rows - 1, columns - 1])
        return np.array([*at, 0, self._way * passage.speed, passage.drift])

    def _contrast(self, sums: Array, passage: Passage) -> float:
        sizes, only = np.array([passage.width, passage.length]), np.array([[[-9, 0], [-9, -9.0]]])
        return float(self._fit(sums, self._seed(passage)[None], sizes, only)[0, CONTRAST])

    def _rate(self, tracked: Passage) -> None:
        """A sure track makes up for what the slit-scan lacks, and for some of an odd size."""
        stretch = int(self._seed(tracked)[PLACE]) * len(self._priors) // self._planes.shape[2]
        tracked.prior = self._priors[stretch, size_index(tracked.width), size_index(tracked.length)]
        tracked.prior += tracked.support * min(-tracked.prior / 2, _MOST_RELIEF)
        contrast = self._contrast(self._sums, tracked)
        tracked.score = contrast + tracked.support * (1 - contrast) + tracked.prior

    def _boxed(self, index: int) -> Passage:
        seed, fit = self._seeds[index], self._fits[index]
        row, place, _, speed, drift = seed.tolist()
        box = Passage(
            self._way, self._first + int(row), place, abs(speed), drift, *fit[WIDTH:].tolist()
        )
        box.frames, box.places = self._path(seed, box.length)
        box.score, box.prior = fit[SCORE], fit[SCORE] - fit[CONTRAST]
        return box

    def _path(self, seed: Array, length: float) -> tuple[Array, Array]:
        row, places = kernels.footprint(self._evidence.field, seed, self._way, length)
        return self._first + row + np.arange(len(places)), places

    def take(self, passage: Passage) -> None:
        """Give its pixels to a passage."""
        shape = self._evidence.cover.shape
        path = self._path(self._seed(passage), _RIM * passage.length)
        rim = Passage(self._way, 0, 0, 0, 0, _RIM * passage.width, 0, *path).cells(
            self._first, shape
        )
        own = passage.cells(self._first, shape)
        if passage.frame < self._first:
            rim = own
        self._planes[:, *rim] *= _RIM_KEEPS
        self._planes[0][own], self._planes[1][own] = _TAKEN, 0
        rows, columns = np.hstack([rim, own])
        if not len(rows):
            return
        changed = slice(rows.min(), rows.max() + 1)
        self._sums[:, changed, 1:] = self._planes[:, changed].cumsum(axis=2)
        row, place = self._seeds[:, : PLACE + 1].T.astype(np.intp)
        gap = np.maximum(changed.start - row, row - changed.stop).clip(0) * abs(
            self._seeds[:, SPEED]
        )
        aside = np.maximum(columns.min() - place, place - columns.max())
        self._stale |= (gap < 0.8 * self._fits[:, LENGTH]) & (
            aside < 0.8 * self._fits[:, WIDTH] + gap
        )
        free = self._planes[0, row, place] >= 0
        self._seeds, self._fits, self._stale = (
            self._seeds[free],
            self._fits[free],
            self._stale[free],
        )

    def peel(self, tracked: list[Passage], least: float) -> list[Passage]:
        """All passages that score above `least`, of those `tracked` and of any other boxes."""
        found, tracked = list[Passage](), list(tracked)
        for each in tracked:
            self._rate(each)
        while True:
            stale = self._stale
            self._fits[stale] = self._fit(self._sums, self._seeds[stale], SIZES, self._priors)
            stale[:] = False
            rivals = list(tracked)
            if len(self._seeds):
                rivals.append(self._boxed(int(self._fits[:, SCORE].argmax())))
            if not rivals or (best := max(rivals, key=lambda each: each.score)).score <= least:
                return found
            if best in tracked:
                tracked.remove(best)
            else:
                self._planes[0, best.frame - self._first, int(best.place)] = _TAKEN
                if inside := [each for each in tracked if best.holds(each)]:
                    same = max(inside, key=lambda each: each.score)
                    best.track, best.crossing = same.track, same.crossing
                    best.support = same.support
                    tracked.remove(same)
            best.clearance = self._contrast(self._untouched, best)
            self.take(best)
            found.append(best)
            for each in tracked:
                if abs(each.frame - best.frame) < len(each.frames) + len(best.frames):
                    self._rate(each)
