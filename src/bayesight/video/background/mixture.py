"""The background model alone: an online mixture of Gaussians for every pixel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesight.kernels.lanes import LANES
from bayesight.kernels.video import background, ground
from bayesight.kernels.video.background import FIELDS
from bayesight.types import Array
from bayesight.video.settings import Settings

_BURNT_OUT = 230.0
_NOWHERE = -1000.0  # the mean of a component not yet in use
_FIRST_WEIGHT = 0.99
_OPEN_SHARE = 0.25  # of the samples: how often the ground must show, even in a busy lane
_COVER_WEIGHT = 0.6  # of an adopted object; the ground that it hides has the rest


class Tuning(NamedTuple):
    """Variances are in squared 8-bit levels."""

    agility: float = 2.0  # means and variances follow this much faster than weights
    gate: float = 10.0  # a value matches within this squared Mahalanobis distance
    least_weight: float = 0.04  # a lighter component is not yet background
    least_luma: float = 3.5**2
    most_luma: float = 25.0**2
    least_chroma: float = 2.0**2
    most_chroma: float = 8.0**2
    new_luma: float = 10.0**2
    new_chroma: float = 4.0**2
    # -2 log(prior odds x density) of foreground colours, less the Gaussian's 3 log(2 pi)
    foreground_cost: float = 21.0


class Component(NamedTuple):
    """One Gaussian of one pixel, in luma."""

    weight: float
    mean: float
    sigma: float
    background: bool


class PixelMixtures:
    """Mixtures for frames of shape (3, rows, columns): uint8 Y, Cb and Cr.

    They start from the open ground in `samples`, a stack of 1 to 255 frames.
    """

    def __init__(self, samples: Array, settings: Settings) -> None:
        components, tuning = settings.components, Tuning()
        tuning = tuning._replace(foreground_cost=tuning.foreground_cost - 2 * settings.sensitivity)
        self.shape: tuple[int, int] = samples.shape[2:]
        self.tuning = Tuning(*np.array(tuning, np.float32))
        self._pixels = self.shape[0] * self.shape[1]
        blocks = -(-self._pixels // LANES)
        self._lead = np.empty((blocks, 1, FIELDS, LANES), np.float32)
        self._rest = np.empty((blocks, components - 1, FIELDS, LANES), np.float32)
        self._full_pace = np.full((1, blocks * LANES), 255, np.uint8)
        self._unused = np.array([1 / (components - 1), _NOWHERE, 0, 0, 1, 1], np.float32)
        self._rest[:] = self._unused[:, None]
        self._covered = np.zeros((blocks, LANES), np.bool_)  # ground that an adopted object hides
        self._start(*(self._rows(each).reshape(3, blocks, LANES) for each in open_ground(samples)))

    def _start(self, centre: Array, variance: Array) -> None:
        lead, tuning = self._lead[:, 0], self.tuning
        lead[:, 0] = _FIRST_WEIGHT
        lead[:, 1:4] = centre.swapaxes(0, 1)
        lead[:, 4] = variance[0].clip(tuning.least_luma, tuning.most_luma)
        lead[:, 5] = variance[1:].mean(axis=0).clip(tuning.least_chroma, tuning.most_chroma)

    def _rows(self, planes: Array) -> Array:
        """A row for each plane, in whole blocks."""
        rows = np.ascontiguousarray(planes).reshape(-1, self._pixels)
        padding = np.zeros((len(rows), -self._pixels % LANES), rows.dtype)
        return np.concatenate([rows, padding], axis=1) if padding.size else rows

    def _planes(self, rows: Array) -> Array:
        return np.ascontiguousarray(rows[:, : self._pixels]).reshape(-1, *self.shape)

    def update(
        self, frames: Array, rate: float | Sequence[float], pace: Array | None = None
    ) -> Array:
        """Score a stack of frames and learn from each in turn; a rate of 0 only scores.

        The result is the log odds of foreground, as int8 eighths of a nat. `pace` scales the
        rate pixel by pixel, from 0 to 255.
        """
        odds = np.empty((len(frames), self._full_pace.size), np.int8)
        background.update(
            self._rows(frames),
            self._full_pace if pace is None else self._rows(pace),
            np.full(len(frames), rate, np.float32),
            self.tuning,
            _flat(self._lead),
            _flat(self._rest),
            odds,
        )
        return self._planes(odds)

    def masks(self, frames: Array, rates: Sequence[float]) -> Array:
        """`update`, as 1 where foreground is the likelier."""
        odds = self.update(frames, rates)
        return np.greater(odds, 0, out=odds.view(np.bool_)).view(np.uint8)

    def picture(self) -> Array:
        """The frame that the heaviest components make."""
        rows = np.empty((3, self._full_pace.size), np.uint8)
        background.lead_means(_flat(self._lead), rows)
        return self._planes(rows)

    def relight(self, line: Array, frame: Array) -> None:
        """Follow a change of light, given as a gain and an offset for each plane."""
        for state in self._lead, self._rest:
            background.relight(line, self._rows(frame), _BURNT_OUT, _flat(state))

    def adopt(self, frame: Array, where: Array, remember: bool) -> None:
        """Make the frame the background at once in places, keeping the old one in second place."""
        block, lane = np.divmod(np.flatnonzero(where), LANES)
        lead = self._lead[block, 0, :, lane]
        self._rest[block, :, :, lane] = self._unused
        if remember:
            self._rest[block, :, 0, lane] = 0
            self._rest[block, 0, :, lane] = lead
            self._rest[block, 0, 0, lane] = 1
        lead[:, 0] = _COVER_WEIGHT if remember else _FIRST_WEIGHT
        lead[:, 1:4] = frame[:, where].T
        self._lead[block, 0, :, lane] = lead
        self._covered[block, lane] = remember

    def tend_covered(self, least_gain: float) -> None:
        """Keep remembered ground from fading, and put it first again once it has been seen.

        So an adopted object leaves neither a ghost nor its colours when it goes. `least_gain` is
        the sum of the rates of the frames in which the ground must have shown since the last call.
        """
        if not self._covered.any():
            return
        ground = self._rest[:, 0, 0] * (1 - self._lead[:, 0, 0])
        block, lane = np.nonzero(self._covered & (ground > 1 - _COVER_WEIGHT * (1 - least_gain)))
        self._lead[block, 0, 1:, lane] = self._rest[block, 0, 1:, lane]
        self._lead[block, 0, 0, lane] = _FIRST_WEIGHT
        self._rest[block, :, :, lane] = self._unused
        self._covered[block, lane] = False

        block, lane = np.nonzero(self._covered & (self._lead[:, 0, 0] > _COVER_WEIGHT))
        kept = (1 - self._lead[block, 0, 0, lane]) / (1 - _COVER_WEIGHT)
        self._rest[block, :, 0, lane] *= kept[:, None]
        self._rest[block, 0, 0, lane] += 1 - kept
        self._lead[block, 0, 0, lane] = _COVER_WEIGHT

    def components(self, row: int, column: int) -> list[Component]:
        block, lane = divmod(row * self.shape[1] + column, LANES)
        fields = np.vstack([self._lead[block, :, :, lane], self._rest[block, :, :, lane]])
        fields[1:, 0] *= 1 - fields[0, 0]
        return [
            Component(weight, mean, variance**0.5, k == 0 or weight >= Tuning().least_weight)
            for k, (weight, mean, _, _, variance, _) in enumerate(fields.tolist())
            if weight > 1e-3 and mean >= 0
        ]


def open_ground(samples: Array) -> Array:
    """The mean and variance of each pixel over the samples in which its patch is most usual.

    Waves and leaves never repeat over a whole patch, and keep their variance.
    """
    count, patches = len(samples), (-(-side // ground.PATCH) for side in samples.shape[2:])
    distances = np.empty((*patches, count), np.float32)
    ground.usual_samples(samples, distances)
    nearest = distances.argsort()[..., : max(int(_OPEN_SHARE * count), min(count, 3))].copy()
    moments = np.empty((2, *samples.shape[1:]), np.float32)
    ground.patch_moments(samples, nearest, *moments)
    return moments


def spread_out(frames: Sequence[Array], most: int = 32) -> Array:
    """A stack of evenly spaced frames."""
    return np.stack(frames[:: -(-len(frames) // most)])


def _flat(state: Array) -> Array:
    return state.reshape(len(state), -1)


def median_frame(samples: Array) -> Array:
    """The median along the first axis of uint8 samples, found bit by bit, which beats sorting."""
    median = np.zeros_like(samples[0])
    for bit in reversed(range(8)):
        below = (samples < (median | (1 << bit))).sum(axis=0, dtype=np.uint8)
        median |= (below <= len(samples) // 2).view(np.uint8) << bit
    return median
