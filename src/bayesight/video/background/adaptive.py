"""The default method: per-pixel mixtures, with everything that keeps them honest outdoors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesight.kernels.image import runs as column
from bayesight.kernels.video import evidence
from bayesight.kernels.video.background import STEPS_PER_NAT
from bayesight.types import Array
from bayesight.video.background import regions, verdicts
from bayesight.video.background.camera import LightMeter, Steadier, steadied
from bayesight.video.background.mixture import PixelMixtures, median_frame, spread_out
from bayesight.video.background.regions import Segmentation
from bayesight.video.settings import Settings

_REHEARSAL_RATE = 0.01
_REHEARSED_FRAMES = 64
# Learning costs more than scoring, so small rates are saved up to this, over at most so many
# frames. The remainder is carried, or a lamp's flicker could always be caught in one phase.
_LEAST_RATE, _MOST_SAVED = 0.006, 3.7
_FRAMES_PER_PICTURE = 8
_FRAMES_PER_LANDMARKS = 32
_SMOOTHING = 2  # radii, in working pixels
_CLOSING = 2
_BRIDGE = 6
_LEAST_OBJECT, _LEAST_SPECK = 25, 3  # areas: as filmed, and in working pixels
_LARGEST_SPECK = 30
_MOST_SPECKS = 24  # more are snow or rain
_MARGIN = 2
_SHADOW_RIM = 3
_SHADOW_BODY = 9  # more pixels of body than this, within the rim's reach, make a shadow
_SHADOW_SHARE = 0.4  # of a darker region: with more shadow, none of it is surely an object
_COVERED_PACE = 5  # of 255: traffic must cover a pixel two thirds of the time to be learned
_STILL_STEP = 12  # levels from frame to frame
_UPSET_SECONDS = 1.0


class Rules(NamedTuple):
    """Evidence is in the steps of the log odds, and colours are in 8-bit levels."""

    most_against: float = 3.0 * STEPS_PER_NAT  # neighbours are not independent witnesses
    most_for: float = 4.0 * STEPS_PER_NAT
    sure: float = 6.0 * STEPS_PER_NAT
    glaring: float = 15.0 * STEPS_PER_NAT
    explained: float = 1.0 * STEPS_PER_NAT  # against, for shadow and displaced background
    doubt: float = 10.0 * STEPS_PER_NAT  # against, for each unit of unrest
    swaying: float = 0.01  # the unrest above which the background may be displaced
    least_light: float = 30.0  # darker ground shows no shadow
    soft: float = 0.5  # a shadow that leaves more of the light is believed at first sight,
    darkest: float = 0.25  # and one down to this once it has recurred,
    votes: float = 3.0  # this many times,
    same_shade: float = 0.07  # this closely
    tint: float = 5.0
    roughness: float = 0.03


class AdaptiveBackground:
    """Segments frames of Y, Cb and Cr planes in order.

    It starts from `opening`, the first frames, which may then be segmented too. They have been
    shrunk `factor` times.
    """

    def __init__(self, opening: Sequence[Array], settings: Settings, factor: int = 1) -> None:
        self._least_speck = max(_LEAST_OBJECT / factor**2, _LEAST_SPECK) if factor > 1 else 0
        self._settings, self._rules = settings, Rules()
        self.light = 0.0  # how far the light has moved mid-grey since the start, in levels
        self.restarts = 0
        self._hold = settings.hold
        self._start(spread_out(opening))
        if len(opening) > 1:
            self._rehearse(spread_out(opening, _REHEARSED_FRAMES))

    def _rehearse(self, frames: Array) -> None:
        """Run backwards, to end with the first frame's light and none of its ghosts."""
        self._hold = np.inf
        for frame in [*frames[::-1], *[frames[0]] * 3]:
            self.segment(
                frame,
                verdicts.HALTED_SECONDS,
                max(self._settings.rate(0, self._seen), _REHEARSAL_RATE),
            )
        self._hold, self.light, self.restarts = self._settings.hold, 0.0, 0
        self._still[:] = 0
        self._blinkers = verdicts.Blinkers()

    def _start(self, frames: Array) -> None:
        self.mixtures = PixelMixtures(self._aligned(frames), self._settings)
        shape = self.mixtures.shape
        self._seen, self._upset_for, self._saved = len(frames) - 1, 0.0, 0.0
        self._mask = self._near = np.zeros(shape, np.uint8)
        self._grey: Array | None = None
        self._blinkers = verdicts.Blinkers()
        self._luma = frames[0][0]
        self._still: Array = np.zeros(shape, np.float32)
        self._shade = np.zeros((3, *shape), np.uint8)
        self._cells = np.zeros([-(-side // evidence.CELL) for side in shape], np.float32)
        self._unrest = self._cells.copy()
        self._renew_picture()
        self._steadier, self._meter = Steadier(self._picture[0]), LightMeter(self._picture)

    def _renew_picture(self) -> None:
        self._picture = self.mixtures.picture()
        self._lows, self._highs = np.empty_like(self._picture), np.empty_like(self._picture)
        evidence.envelope(self._picture, self._lows, self._highs)

    def _aligned(self, frames: Array) -> Array:
        """The frames with one light and one camera position, so that their median is sharp."""
        samples = frames.copy()
        for _ in range(2 if len(frames) > 2 else 0):
            picture = median_frame(samples)
            steadier, meter = Steadier(picture[0]), LightMeter(picture)
            for frame, sample in zip(frames, samples, strict=True):
                line = meter.change(picture, frame, np.zeros_like(picture[0]))
                if line is not None:
                    gain, offset = line.T[:, :, None, None]
                    frame = np.rint((frame - offset) / gain).clip(0, 255).astype(np.uint8)
                motion = steadier.motion(frame[0]) if self._settings.steady else None
                sample[:] = steadied(frame, motion, picture)
            if np.array_equal(samples, frames):
                break
        return samples

    def segment(self, frame: Array, seconds: float, rate: float | None = None) -> Segmentation:
        """Segment the frame that comes `seconds` after the last; at a rate of 0, learn nothing."""
        rate = self._settings.rate(seconds, self._seen) if rate is None else rate
        self._follow_light(frame)
        motion = self._steadier.motion(frame[0]) if self._settings.steady else None
        frame = steadied(frame, motion, self._picture)
        mask, sure, shadow, shady, restless = self._candidates(frame, shaken=motion is not None)
        runs, table = regions.described(mask, sure, self._mask, self._still, frame, self._picture)
        kept = verdicts.convincing(table, self._unrest)
        if rate and (ghosts := verdicts.ghosts(table) & kept).any():
            self._adopt(frame, regions.painted(runs, ghosts, mask.shape) > 0, remember=False)
            kept &= ~ghosts
        self._mask, table = regions.painted(runs, kept, mask.shape), table[kept]
        self._grey = self._grey_objects(frame, shady, table)
        if self._grey is None:
            result = Segmentation(
                frame, self._mask, table[:, :4], table[:, column.AREA], shadow, motion
            )
        else:
            self._mask = regions.closed(self._mask | self._grey, _CLOSING)
            result = Segmentation(frame, self._mask, *regions.measured(self._mask), shadow, motion)
        self._upset_for = self._upset_for + seconds if result.upset else 0.0
        if rate and self._upset_for > _UPSET_SECONDS:
            self.restarts += 1
            self._start(frame[None])
        elif rate:
            shielded = self._mask
            if len(table) and (blinking := self._blinkers.among(table)).any():
                kept[kept] = blinking
                shielded = shielded & ~regions.painted(runs, kept, mask.shape)
            self._learn(frame, shielded, shadow, restless, seconds, rate)
        return result

    def _follow_light(self, frame: Array) -> None:
        line = self._meter.change(self._picture, frame, self._near)
        if line is not None:
            self.mixtures.relight(line, frame)
            self.light += float((line[0, 0] - 1) * 128 + line[0, 1])
            self._renew_picture()
            self._steadier.watch(self._picture[0])

    def _candidates(self, frame: Array, shaken: bool) -> tuple[Array, ...]:
        """Masks of what neighbourhoods favour, and of sure, shadow, shady and restless pixels."""
        odds, rules = self.mixtures.update(frame[None], 0)[0], self._rules
        weights, marks = np.empty_like(odds), np.empty((3, *odds.shape), np.uint8)
        evidence.weigh(
            frame, self._lows, self._highs, odds, self._unrest, shaken, rules, weights, marks
        )
        sure, unexplained, restless = marks
        shadow, shady = self._shadow(frame, unexplained)
        evidence.discount_shadow(shadow, int(rules.explained), weights)
        mask = regions.closed(regions.box_above(weights, _SMOOTHING, 0), _CLOSING)
        if shadow.any():  # what lies between two parts of an object is its window or its coat
            mask |= shadow & regions.closed(mask, _BRIDGE)
        regions.fill_holes(mask)
        sure = sure & ~shady
        if (
            self._least_speck
            and (specks := self._specks(sure & (odds >= rules.glaring), mask)) is not None
        ):
            mask, sure = mask | specks, sure | specks
        return mask, sure, shadow, shady, restless

    def _specks(self, glaring: Array, mask: Array) -> Array | None:
        """Objects that shrinking has left too small to win their neighbourhoods."""
        glaring &= ~regions.dilated(regions.box_above(mask, 3, _LARGEST_SPECK), _BRIDGE + 2)
        if np.count_nonzero(glaring) < self._least_speck:
            return None
        runs, count = regions.runs_of(glaring)
        areas = np.bincount(runs[:, 3], runs[:, 2] - runs[:, 1], count)
        chosen = (areas >= self._least_speck) & (areas <= _LARGEST_SPECK)
        if not 0 < np.count_nonzero(chosen) <= _MOST_SPECKS:
            return None
        return regions.dilated(regions.painted(runs, chosen, mask.shape), 1)

    def _shadow(self, frame: Array, unexplained: Array) -> tuple[Array, Array]:
        """Shadows with their soft rims; and those with all the darker pixels that join them."""
        if not self._settings.shadows:
            return np.zeros_like(unexplained), np.zeros_like(unexplained)
        darker, body = np.empty_like(unexplained), np.empty_like(unexplained)
        evidence.find_shadow(
            frame, self._picture, unexplained, self._rules, self._shade, darker, body
        )
        shadow = body | (darker & regions.box_above(body, _SHADOW_RIM, _SHADOW_BODY))
        return shadow, shadow | regions.touching(darker, shadow, _SHADOW_SHARE)

    def _grey_objects(self, frame: Array, shadow: Array, objects: Array) -> Array | None:
        """A mask of what looks like shadow and cannot be, if there is any."""
        if np.count_nonzero(shadow) < verdicts.LEAST_GREY_AREA:
            return None
        known = np.zeros_like(shadow) if self._grey is None else self._grey
        runs, table = regions.described(shadow, shadow, known, self._still, frame, self._picture)
        chosen = verdicts.grey_objects(table, objects, shadow.shape)
        return regions.painted(runs, chosen, shadow.shape) if chosen.any() else None

    def _adopt(self, frame: Array, where: Array, remember: bool) -> None:
        self.mixtures.adopt(frame, where, remember)
        self._still[where] = 0
        self._renew_picture()

    def _learn(
        self,
        frame: Array,
        shielded: Array,
        shadow: Array,
        restless: Array,
        seconds: float,
        rate: float,
    ) -> None:
        evidence.time_still(frame[0], self._luma, shielded, seconds, _STILL_STEP, self._still)
        self._luma, self._saved = frame[0], self._saved + rate
        if self._saved >= (step := min(max(rate, _LEAST_RATE), _MOST_SAVED * rate)):
            self._saved, self._near = self._saved - step, regions.dilated(shielded, _MARGIN)
            pace = np.empty_like(shadow)
            evidence.set_pace(
                self._near, shadow, self._still, _COVERED_PACE, verdicts.HALTED_SECONDS, pace
            )
            self.mixtures.update(frame[None], step, pace)
            evidence.learn_unrest(restless, self._near, step, self._cells, self._unrest)
        self._seen += 1
        if self._seen % _FRAMES_PER_PICTURE == 0:
            self.mixtures.tend_covered(rate * _FRAMES_PER_PICTURE / 2)
            self._renew_picture()
            if self._still.max() > self._hold:
                self._adopt(frame, self._still > 0.9 * self._hold, remember=True)
        if self._seen % _FRAMES_PER_LANDMARKS == 0:
            self._steadier.watch(self._picture[0])
            self._meter = LightMeter(self._picture)
