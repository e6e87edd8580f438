"""What a taught finder sees of each pixel: planes that no turn or flip of the picture changes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bayesight.features.planes.grid import FlatGrid, blur_radius
from bayesight.io.raster.grid import Window
from bayesight.kernels.lanes import LANES
from bayesight.objects.finding.field import Sample
from bayesight.types import Array

_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)
# How far along each ray the near and the far cues look, in diameters.
_RAYS = (0.1, 0.2, 0.3), (0.4, 0.5, 0.6, 0.75)
_LEAST_CONTRAST = np.float32(0.03)
_ROUNDING = 0.25
# A picture's range counts as at least this share of the examples', each measured by its own noise,
# or an empty well would have its noise stretched into objects.
_LEAST_SPAN = 0.15


@dataclass(frozen=True, eq=False)
class Exposure:
    """A picture's usual brightness and colour, its range of brightness, and its noise."""

    usual: Array
    span: float
    noise: float

    @classmethod
    def of(cls, sample: Sample, colour: bool) -> Exposure:
        present = sample.present | ~sample.present.any()
        spaced = slice(None, None, 1 + 2 * (present.size > 2**17))
        raw, smooth = (
            _opponents(each[spaced][present[spaced]], colour)
            for each in (sample.values, sample.smooth)
        )
        low, high = np.quantile(smooth[0], (0.002, 0.998))
        noise = np.median(np.abs(raw[0] - smooth[0])) + _ROUNDING * (
            sample.values.dtype.kind != "f"
        )
        return cls(np.median(smooth, axis=1), float(high - low) or 1.0, float(noise))

    def at_least(self, clarity: float) -> Exposure:
        """`clarity` is the range over the noise of a picture that has objects."""
        return replace(self, span=max(self.span, _LEAST_SPAN * clarity * self.noise))

    def planes(self, channels: Array) -> Array:
        """Brightness and any two opponent colours, as (planes, rows, columns) about 0."""
        planes = _opponents(channels, len(self.usual) > 1) - self.usual[:, None, None]
        return np.asarray(planes / self.span, np.float32)


def _opponents(channels: Array, colour: bool) -> Array:
    planes = np.moveaxis(channels, -1, 0).astype(np.float32)
    if not colour:
        return planes.mean(axis=0, keepdims=True)
    return np.stack([r * planes[0] + g * planes[1] + b * planes[2] for r, g, b in _OPPONENTS])


def _scales(diameter: float) -> list[float]:
    return [max(0.6 * 1.4**i, 0.03 * 2**i * diameter) for i in range(5)]


def cue_reach(diameter: float) -> int:
    """How far from a pixel its cues look."""
    return blur_radius(_scales(diameter)[-1]) + blur_radius(1.2 * diameter) + 2


def cue_count(planes: int) -> int:
    return 52 + 6 * (planes - 1)


class Cues:
    """Of a picture's `Exposure.planes`, at scales that suit objects of this diameter.

    `patches` are any planes of DINOv2's, which are taken as they are.
    """

    def __init__(
        self,
        planes: Array,
        patches: Array,
        diameter: float,
        part: Window | None = None,
        memory: Array | None = None,
    ) -> None:
        """Only `part` is kept. An earlier one's `memory` is used again: fresh pages are slow."""
        self._scales, self._diameter = _scales(diameter), diameter
        self._grid = grid = FlatGrid(np.ones(planes.shape[1:], bool), blur_radius(1.2 * diameter))
        self._planes = np.zeros((len(planes), grid.size), np.float32)
        grid.image(self._planes)[:] = planes
        part = part or Window(0, 0, *grid.shape)
        shape = cue_count(len(planes)) + len(patches), *part.shape
        size = shape[0] * (math.prod(part.shape) + -math.prod(part.shape) % LANES)
        if memory is None or len(memory) < size:
            memory = np.empty(size * 3 // 2, np.float32)  # the rest costs nothing until it is used
        self.memory = memory
        self.flat = self.memory[:size].reshape(shape[0], -1)
        """(cues, pixels and some zeros), as the network's kernel takes them."""
        self.flat[:, math.prod(part.shape) :] = 0
        self.values = self.flat[:, : math.prod(part.shape)].reshape(shape)
        images = itertools.chain((p for each in self._each() for p in grid.image(each)), patches)
        for place, image in zip(self.values, images, strict=True):
            place[:] = image[part.slices]
        self.level, self.slope = self.values[:2]

    def _jet(self, planes: Array, scale: float) -> Array:
        """The slope and two curvatures of each plane, in the units of its scale."""
        jet = self._grid.derivatives(planes, max(int(scale / 2), 1))
        jet *= np.array([scale, scale**2, scale**2], np.float32)[:, None]
        return np.swapaxes(jet, 0, 1)

    def _each(self) -> Iterator[Array]:
        grid, scales, wide = self._grid, self._scales, 1.2 * self._diameter
        brightness, colours = self._planes[:1], self._planes[1:]
        levels = [grid.smooth(brightness, scale) for scale in (*scales, wide)]
        jets = [self._jet(*pair) for pair in zip(levels, scales, strict=False)]
        fine, around, slope = levels[0], levels[-1], jets[1][0]
        contrast = np.sqrt(grid.smooth((brightness - levels[-2]) ** 2, wide)) + _LEAST_CONTRAST
        yield from (fine, slope, around, contrast, slope / contrast)
        yield from ((fine - around) / contrast, (levels[2] - around) / contrast)
        for i, (steepness, bend, unequal) in enumerate(jets):
            yield from (levels[i] - levels[i + 1], bend + unequal, bend - unequal)
            if i != 1:
                yield steepness
            if 0 < i < 4:  # the crest of a slope is an edge
                yield self._jet(steepness, scales[i])[1]
            if i > 1:
                yield grid.smooth(jets[0][0], scales[i])
        del jets, levels[2:]
        for reaches in _RAYS:
            yield grid.enclosure(levels[1], slope, self._diameter * np.array(reaches))
        if len(colours):
            near, far = (grid.smooth(colours, scales[i]) for i in (1, 3))
            yield from (near, self._jet(near, scales[1])[0], far, *self._jet(far, scales[3])[:2])
            yield far - grid.smooth(colours, wide)
