"""Changes to the whole frame that are not objects: camera shake and the light."""

import numpy as np

from bayesight.kernels.video import motion as kernels
from bayesight.types import Array

_AT_REST = np.eye(2, 3)
_LANDMARKS = 500
_LEAST_SLOPE = 4.0  # levels per pixel; a flatter landmark shows only noise
_FEWEST_LANDMARKS = 30
_MISFIT_CAP = 20.0
_STEADY_MISFIT = 4.0
_LEAST_SHIFT = 0.4  # pixels; warping blurs, which costs more than a smaller shift does
_REACH = 20

_LIGHT_SAMPLES = 1800
_LEAST_CHANGE = 2.0
_LEAST_SPREAD = 20  # of background levels, below which gain cannot be told from offset
_AGREEMENT = 10.0


class Steadier:
    """Finds the affine motion that takes the background's pixels to a frame's."""

    def __init__(self, luma: Array) -> None:
        height, width = luma.shape
        self._corners = np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
        self._last = _AT_REST
        self._usual_misfit = _STEADY_MISFIT
        self.watch(luma)

    def watch(self, luma: Array) -> None:
        """Choose landmarks in a fresh background picture."""
        cell = max(4, int((luma.size / _LANDMARKS) ** 0.5))
        marks = np.empty((luma.size // cell**2, 5))
        marks = marks[: kernels.landmarks(luma, cell, marks)]
        self._marks = marks[np.hypot(marks[:, 3], marks[:, 4]) > _LEAST_SLOPE]

    def motion(self, luma: Array) -> Array | None:
        """The motion, or None if the camera is where it was."""
        if len(self._marks) < _FEWEST_LANDMARKS:
            return None
        at_rest = self._misfit(luma, _AT_REST)
        start, self._last = self._last, _AT_REST
        if at_rest < _STEADY_MISFIT:
            return None
        misfit, motion = self._refine(
            luma, start if self._misfit(luma, start) < at_rest else _AT_REST
        )
        if misfit > 1.2 * self._usual_misfit:
            jolt = _AT_REST.copy()
            jolt[:, 2] = kernels.best_shift(
                luma, self._marks[::2].copy(), _REACH, 2, 2 * _MISFIT_CAP
            )
            misfit, motion = min((misfit, motion), self._refine(luma, jolt), key=lambda fit: fit[0])
        self._usual_misfit += 0.05 * (misfit - self._usual_misfit)
        shift = np.abs((motion - _AT_REST) @ self._corners)
        if (
            misfit > 0.85 * at_rest
            or shift.mean(axis=1).max() < _LEAST_SHIFT
            or shift.max() > 2 * _REACH
        ):
            return None
        self._last = motion
        return motion

    def _misfit(self, luma: Array, motion: Array) -> float:
        return kernels.misfit(luma, self._marks, motion, _MISFIT_CAP)

    def _refine(self, luma: Array, motion: Array) -> tuple[float, Array]:
        motion = motion.copy()
        kernels.refine(luma, self._marks, motion)
        return self._misfit(luma, motion), motion


def steadied(frame: Array, motion: Array | None, picture: Array) -> Array:
    """The frame as a camera at rest would see it, with the background where it is out of view."""
    if motion is None:
        return frame
    out = picture.copy()
    for plane, target in zip(frame, out, strict=True):
        kernels.warp(plane, motion, target)
    return out


def as_filmed(mask: Array, motion: Array | None) -> Array:
    """Undo `steadied` for a 0/1 mask."""
    if motion is None:
        return mask
    out = np.zeros_like(mask)
    kernels.warp(mask, np.linalg.inv(np.vstack([motion, [0, 0, 1]]))[:2].copy(), out)
    return out


class LightMeter:
    """Fits Tukey's resistant line between the background and a frame, at places without edges."""

    def __init__(self, picture: Array) -> None:
        luma = picture[0].ravel().astype(np.int16)
        count = min(_LIGHT_SAMPLES, luma.size)
        places = (np.arange(count) * 0.6180339887 % 1 * luma.size).astype(np.intp)
        width = picture.shape[2]
        slope = sum(
            abs(luma.take(places + step, mode="clip") - luma[places])
            for step in (-2, 2, -2 * width, 2 * width)
        )
        places = places[np.argsort(slope, kind="stable")[: count // 6 * 3]]
        self._places = places[np.argsort(luma[places], kind="stable")].reshape(3, -1)
        # Hidden places vote high and low by turns, which leaves the medians to the others.
        self._abstain = np.resize(np.array([-999, 999], np.float32), self._places.shape)

    def change(self, picture: Array, frame: Array, hidden: Array) -> Array | None:
        """A gain and an offset for each plane, or None if the light is as it was."""
        rows = picture.reshape(3, -1), frame.reshape(3, -1)
        if kernels.shifted_share(*rows, self._places.ravel(), _LEAST_CHANGE) < 0.4:
            return None
        before, now = (planes[:, self._places].astype(np.float32) for planes in rows)
        skipped = hidden.ravel()[self._places] > 0
        if np.count_nonzero(skipped) > skipped.size / 2:
            skipped[:] = False
        shifts = _middle(np.where(skipped, self._abstain, now - before))
        if not _LEAST_CHANGE <= np.abs(_middle(shifts)).max() < 256:
            return None
        levels = _middle(before[0])
        spread = levels[2] - levels[0]
        gain = 1 + (shifts[0, 2] - shifts[0, 0]) / spread if spread > _LEAST_SPREAD else 1.0
        residuals = (now - gain * before)[:, ~skipped]
        offsets = _middle(residuals)
        agreeing = np.abs(residuals[0] - offsets[0]) < _AGREEMENT
        unchanged = np.abs(now[0] - before[0])[~skipped] < _AGREEMENT
        if not 0.2 < gain < 5 or agreeing.mean() < max(0.6, unchanged.mean() - 0.02):
            return None
        return np.column_stack([np.full(3, gain), offsets]).astype(np.float32)


def _middle(values: Array) -> Array:
    half = values.shape[-1] // 2
    return np.partition(values, half)[..., half]
