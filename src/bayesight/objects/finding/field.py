"""What is searched: a picture that is read by windows, and small samples of the whole of it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image
from scipy import ndimage

from bayesight.features.regions import Measurements, as_channels
from bayesight.io.raster.grid import Window
from bayesight.types import Array

BLUR = 0.8
"""Takes the edge off noise, and leaves outlines where they are."""
_BLUR_REACH = 3
_SAMPLE_PIXELS = 2**20
_STRIP_PIXELS = 2**21
_VIEW_SIDE, _LEAST_VIEW_SIDE = 512, 64


@dataclass(frozen=True, eq=False)
class Sample:
    """Every `stride`-th pixel, both ways. Unlike a shrunk copy, it has the picture's noise."""

    stride: int
    values: Array
    smooth: Array
    present: Array


@dataclass(frozen=True, eq=False)
class FieldOfView:
    shape: tuple[int, int]
    read: Callable[[Window], tuple[Array, Array | None]]
    """Values (rows, columns, 1 or 3), and where the picture is present, if not everywhere."""
    step: float = 0.0
    """The levels that compression may have added to a plain background."""

    @classmethod
    def of(cls, picture: Array, present: Array | None = None, step: float = 0.0) -> FieldOfView:
        channels = as_channels(picture)

        def read(window: Window) -> tuple[Array, Array | None]:
            return channels[window.slices], None if present is None else present[window.slices]

        return cls((channels.shape[0], channels.shape[1]), read, step)

    @property
    def window(self) -> Window:
        return Window(0, 0, *self.shape)

    def part(self, box: Window) -> FieldOfView:
        return FieldOfView(box.shape, lambda w: self.read(w.moved(box.top, box.left)), self.step)

    @cached_property
    def sample(self) -> Sample:
        stride, parts = math.ceil(math.sqrt(math.prod(self.shape) / _SAMPLE_PIXELS)), []
        for strip in _strips(self.window, stride):
            around = strip.grown(_BLUR_REACH, self.window)
            values, present = self.read(around)
            present = np.ones(around.shape, bool) if present is None else present
            arrays = values, blurred(values), present
            parts.append([each[strip.within(around)][::stride, ::stride].copy() for each in arrays])
        return Sample(stride, *map(np.concatenate, zip(*parts, strict=True)))

    def shrunk(self, window: Window, factor: int) -> tuple[Array, Array | None]:
        """As `read`, but the float32 means of squares of `factor` pixels."""
        means, presence = [], []
        for strip in _strips(window, factor):
            values, present = self.read(strip)
            means.append(_reduced(values, factor))
            whole = np.ones(means[-1].shape[:2], bool)
            presence.append(whole if present is None else present[::factor, ::factor])
        present = np.concatenate(presence)
        return np.concatenate(means), None if present.all() else present

    def displayed(self, window: Window, factor: int = 1) -> Array:
        """As RGB bytes. Other depths are stretched, alike in every window."""
        values = self.shrunk(window, factor)[0]
        low, high = self._display_range
        values = np.rint((values - low) * (255 / (high - low or 1))).clip(0, 255).astype(np.uint8)
        return values.repeat(3 // values.shape[2], axis=2)

    @cached_property
    def _display_range(self) -> Array:
        if self.read(Window(0, 0, 1, 1))[0].dtype == np.uint8:
            return np.array([0, 255], np.float32)
        return np.asarray(np.quantile(self.sample.values, (0.001, 0.999)), np.float32)

    def without(self, drawn: Array) -> FieldOfView:
        """With what is `drawn`, a mask the size of the sample, painted out."""
        stride = self.sample.stride

        def read(window: Window) -> tuple[Array, Array | None]:
            values, present = self.read(window)
            own = drawn[np.ix_(*(np.arange(*ends) // stride for ends in window.ranges))]
            if not own.any():
                return values, present
            near = boxes_of(own.view(np.uint8), 8)[1]
            values = values.copy()
            values[near.slices] = filled_in(values[near.slices], own[near.slices])
            return values, ~own if present is None else present & ~own

        return FieldOfView(self.shape, read, self.step)

    def views(self) -> Iterator[tuple[Window, int]]:
        """Central windows, each twice as wide and to be shrunk twice as much as the last."""
        factor = 1
        while factor == 1 or min(self.shape) >= factor * _LEAST_VIEW_SIDE:
            side = factor * _VIEW_SIDE
            height = min(self.shape[0], max(side, side**2 // self.shape[1]))
            width = min(self.shape[1], side**2 // height)
            top, left = (
                (n - m) // (2 * factor) * factor
                for n, m in zip(self.shape, (height, width), strict=True)
            )
            yield Window(top, left, top + height, left + width), factor
            factor *= 2


def blurred(channels: Array) -> Array:
    return ndimage.gaussian_filter(channels, BLUR, output=np.float32, axes=(0, 1))


def _strips(window: Window, multiple: int) -> list[Window]:
    width = window.shape[1]
    return window.split(multiple * max(_STRIP_PIXELS // (width * multiple), 1), width)


def _reduced(channels: Array, factor: int) -> Array:
    if factor == 1:
        return channels.astype(np.float32)
    planes = np.moveaxis(channels, 2, 0).astype(np.float32, order="C")
    return np.dstack([np.asarray(Image.fromarray(each).reduce(factor)) for each in planes])


def boxes_of(labels: Array, margin: int = 0) -> dict[int, Window]:
    whole, boxes = Window(0, 0, *labels.shape), enumerate(ndimage.find_objects(labels), start=1)
    return {
        number: Window(box[0].start, box[1].start, box[0].stop, box[1].stop).grown(margin, whole)
        for number, box in boxes
        if box
    }


def square_around(measured: Measurements, row: int, times: float) -> Window:
    """So many times as wide as one object. It may pass the picture's edge."""
    top, left, bottom, right = (int(measured[side][row]) for side in Window._fields)
    half = math.ceil(times * max(right - left + 1, bottom - top + 1, 8) / 2)
    y, x = (top + bottom + 1) // 2, (left + right + 1) // 2
    return Window(y - half, x - half, y + half, x + half)


def enlarged(labels: Array, factor: int, shape: tuple[int, int]) -> Array:
    """Labels that were found in a shrunk picture, at its full size and with smooth outlines."""
    if factor == 1:
        return labels
    out = np.zeros((labels.shape[0] * factor, labels.shape[1] * factor), np.int32)
    for number, near in boxes_of(labels, 1).items():
        own = (labels[near.slices] == number).astype(np.float32)
        place = out[Window(*(factor * side for side in near)).slices]
        soft = Image.fromarray(ndimage.gaussian_filter(own, 0.5, mode="nearest"))
        smooth = np.asarray(soft.resize(place.shape[::-1], Image.Resampling.BICUBIC))
        place[smooth > 0.48] = number
    return out[: shape[0], : shape[1]]


def filled_in(channels: Array, absent: Array) -> Array:
    """Absent pixels take the values of the nearest that are well clear of them."""
    if not absent.any():
        return channels
    outside = ndimage.maximum_filter(absent, 5)
    nearest = ndimage.distance_transform_edt(outside, return_distances=False, return_indices=True)
    return channels[*nearest]
