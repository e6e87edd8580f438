"""Filters that see only valid pixels, so that nodata and the image's edge leave no mark."""

import math
from collections.abc import Callable

import numpy as np

from bayesight.kernels.image import filters, rays
from bayesight.kernels.lanes import LANES
from bayesight.types import Array

DIRECTIONS = {"across": (0, 1), "down": (1, 0), "down-right": (1, 1), "down-left": (1, -1)}
_LINE = 16
"""The floats in a cache line. A load that straddles two lines costs as much as two."""


def blur_radius(sigma: float) -> int:
    return math.ceil(2.5 * sigma)


def diffusion_radius(levels: int) -> int:
    """Three of a level's four directions move along each axis."""
    return 3 * (2**levels - 1)


def diffusion_step(levels: int) -> int:
    """The longest single step."""
    return 2**levels // 2


class FlatGrid:
    """An image's pixels laid out in one row, inside a frame of invalid ones.

    Planes are float32, shaped (planes, `size`), and zero at invalid pixels. No filter may reach
    further in one step than the `frame` is wide.
    """

    def __init__(self, valid: Array, frame: int) -> None:
        self.shape, self.stride = valid.shape, valid.shape[1] + frame
        self.stride += -self.stride % _LINE
        self._first = frame * self.stride + frame + -frame % _LINE
        self._last = self._first + self.shape[0] * self.stride
        self.size = (self._last + self._first) // LANES * LANES + 2 * LANES
        self.valid = self.zeros(1)
        self.image(self.valid)[0] = valid
        self._gains: dict[float, Array] = {}

    def image(self, planes: Array) -> Array:
        """A view of the planes shaped (planes, rows, columns)."""
        rows = planes[:, self._first : self._last].reshape(len(planes), self.shape[0], self.stride)
        return rows[:, :, : self.shape[1]]

    def positions(self, rows: Array, columns: Array) -> Array:
        """Where these pixels lie in a plane."""
        return self._first + rows * self.stride + columns

    def zeros(self, count: int) -> Array:
        return _aligned(count, self.size, np.zeros)

    def _blank(self, count: int) -> Array:
        planes = _aligned(count, self.size)
        planes[:, : self._first] = planes[:, self._last :] = 0
        return planes

    def _offset(self, direction: tuple[int, int], step: int) -> int:
        return step * (direction[0] * self.stride + direction[1])

    def smooth(self, planes: Array, sigma: float, in_place: bool = False) -> Array:
        """The Gaussian-weighted mean of the valid pixels."""
        if sigma not in self._gains:
            coverage = self._blur(self.valid, sigma, self.valid, self._blank(1))
            self._gains[sigma] = np.divide(self.valid, np.maximum(coverage, 1), out=coverage)
        out = planes if in_place else self._blank(len(planes))
        return self._blur(planes, sigma, self._gains[sigma], out)

    def _blur(self, planes: Array, sigma: float, gain: Array, out: Array) -> Array:
        taps = np.exp(-((np.arange(blur_radius(sigma) + 1) / sigma) ** 2) / 2).astype(np.float32)
        span = self._first, self._last
        filters.blur(planes, taps[None], gain, self.stride, *span, self._blank(1), out)
        return out

    def squared_steps(self, planes: Array, directions: list[str], lag: int) -> Array:
        """The mean squared difference from the pixels `lag` away, both ways in each direction."""
        ahead = np.array([self._offset(DIRECTIONS[name], lag) for name in directions])
        out = self._blank(len(planes))
        filters.squared_steps(
            planes, self.valid, np.append(ahead, -ahead), self._first, self._last, out
        )
        return out

    def derivatives(self, planes: Array, step: int) -> Array:
        """Shaped (planes, 3, size): gradient length, mean curvature, and how unequal it is."""
        out = self._blank(3 * len(planes))
        filters.derivatives(planes, self.valid, step, self.stride, self._first, self._last, out)
        return out.reshape(len(planes), 3, self.size)

    def enclosure(self, level: Array, slope: Array, reaches: Array) -> Array:
        """What eight rays meet at these distances. Beyond the image they meet zeros."""
        turns = np.arange(8)[:, None] * np.pi / 4
        down, across = (np.rint(reaches * part(turns)).astype(int) for part in (np.sin, np.cos))
        out = self._blank(rays.N_RAY_PLANES)
        rays.enclosure(level, slope, down * self.stride + across, self._first, self._last, out)
        return out

    def diffuse(self, planes: Array, guide: Array, levels: range) -> Array:
        """Average within the regions that are alike in `guide`, which is NaN at invalid pixels.

        Level n trades with the pixels 2**n away in four directions, so a thin line is averaged
        along its length.
        """
        spares = [self._blank(len(planes)) for _ in range(2 if levels else 0)]
        offsets = [self._offset(way, 2**level) for level in levels for way in DIRECTIONS.values()]
        span, weights = (self._first, self._last), self._blank(1)
        for turn, offset in enumerate(offsets):
            filters.diffuse(planes, guide, offset, *span, weights, spares[turn % 2])
            planes = spares[turn % 2]
        return planes


def _aligned(count: int, size: int, allocate: Callable[..., Array] = np.empty) -> Array:
    """Planes that start with a cache line."""
    room = allocate(count * size + _LINE, np.float32)
    start = -room.ctypes.data // room.itemsize % _LINE
    return room[start : start + count * size].reshape(count, size)


def mix(matrix: Array, planes: Array) -> Array:
    """Linear combinations of planes whose length is a multiple of `LANES`."""
    out = _aligned(len(matrix), planes.shape[1])
    filters.mix(planes, np.ascontiguousarray(matrix, np.float32), out)
    return out
