"""A decoded frame: which way up it is shown, its colours, and its depth."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesight.types import Array

BT601 = 0.299, 0.114
_LUMA_WEIGHTS = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}  # FFmpeg's codes for BT.709 and 2020
_FULL_RANGE = 2
_LEAST_MARGIN = 100  # times the noise, which so stays near one level of a byte
_MOST_CLIPPED = 0.1


@dataclass(frozen=True)
class Turn:
    """What a player does to the stored picture."""

    transpose: bool
    across: int  # -1 to mirror, after any transposition
    down: int

    def __call__(self, pixels: Array) -> Array:
        return (pixels.swapaxes(0, 1) if self.transpose else pixels)[:: self.down, :: self.across]

    @classmethod
    def of(cls, picture: Any) -> Turn | None:
        matrix = picture.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return None
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        transpose = abs(b) > abs(a)
        turn = cls(transpose, *(-1 if v < 0 else 1 for v in ((c, b) if transpose else (a, d))))
        return None if turn == cls(False, 1, 1) else turn


@dataclass(frozen=True)
class Frame:
    number: int  # counted from 1
    seconds: float  # since the first frame
    picture: Any  # PyAV's frame, as stored
    turn: Turn | None
    converter: Any  # setting one up costs as much as a conversion, so a pass shares one

    @property
    def luma_weights(self) -> tuple[float, float]:
        """The shares of red and of blue in luma."""
        return _LUMA_WEIGHTS.get(self.picture.colorspace, BT601)

    def rgb(self) -> Array:
        """The picture as displayed."""
        pixels = self.picture.to_ndarray(format="rgb24")
        return np.ascontiguousarray(self.turn(pixels) if self.turn else pixels)

    def yuv420(self) -> tuple[list[Array], bool]:
        """Luma and half-size chroma as stored, and whether they use the full range of a byte."""
        picture = self.picture
        if picture.format.name not in ("yuv420p", "yuvj420p"):
            picture = self.converter.reformat(picture, format="yuv420p")
        planes = [
            np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[
                : plane.height, : plane.width
            ]
            for plane in picture.planes
        ]
        return planes, picture.format.name == "yuvj420p" or picture.color_range == _FULL_RANGE


class Depth:
    """Takes 16 bits to 8. Cameras fill only 10 to 14, and thermal ones a narrow band.

    The range is the first frame's, with as much again on either side. It widens when a frame
    outgrows it, which the background takes for a change of light.
    """

    def __init__(self) -> None:
        self._black, self._white = 65535.0, 0.0

    def reduced(self, deep: Array) -> Array:
        sample = deep[::4, ::4]
        if np.mean((sample < self._black) | (sample > self._white)) > _MOST_CLIPPED:
            low, high = np.percentile(deep, [0.1, 99.9])  # dead pixels say nothing
            noise = np.median(np.abs(np.diff(deep.astype(np.int32), axis=1)))
            margin = max(high - low, _LEAST_MARGIN * noise, 255)
            self._black = max(min(self._black, low - margin), 0)
            white = min(high + margin, max(2 * high, 255), 65535)
            self._white = max(self._white, white)
            levels = np.interp(np.arange(65536), [self._black, self._white], [0, 255])
            self._levels = np.rint(levels).astype(np.uint8)
        return self._levels[deep]
