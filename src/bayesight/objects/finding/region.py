"""The part of a picture that is searched."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bayesight.errors import InputError
from bayesight.io.labels.classmap import windows_of
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.masks import open_mask
from bayesight.objects.finding.field import boxes_of
from bayesight.objects.finding.reading import grid_of
from bayesight.types import Array, PathLike


@dataclass(frozen=True, eq=False)
class RegionOfInterest:
    """An object counts if its centre is inside."""

    box: Window
    holds: Callable[[Array, Array], Array] = lambda x, _: np.ones(len(x), bool)

    @classmethod
    def of(cls, stated: PathLike | None, picture: Path, shape: tuple[int, int]) -> RegionOfInterest:
        whole = Window(0, 0, *shape)
        if stated is None:
            return cls(whole)
        try:
            numbers = [float(each) for each in str(stated).split(",")]
        except ValueError:
            region = cls._drawn(stated, picture, shape)
        else:
            region = cls._of_numbers(numbers, whole)
        if min(region.box.shape) <= 0:
            raise InputError(f"The region {stated} covers no pixel of {picture}.")
        return region

    @classmethod
    def _of_numbers(cls, numbers: list[float], whole: Window) -> RegionOfInterest:
        if len(numbers) not in (3, 4) or not all(abs(each) < 2**31 for each in numbers):
            raise InputError(
                "A region is left,top,right,bottom or x,y,radius, in pixels; or a file."
            )
        if len(numbers) == 4:
            left, top, right, bottom = map(round, numbers)
            return cls(
                Window(top, left, bottom + 1, right + 1).grown(0, whole),
                lambda xs, ys: (
                    (left <= xs + 0.5)
                    & (xs < right + 0.5)
                    & (top <= ys + 0.5)
                    & (ys < bottom + 0.5)
                ),
            )
        x, y, radius = numbers
        box = Window(round(y), round(x), round(y) + 1, round(x) + 1).grown(math.ceil(radius), whole)
        return cls(box, lambda xs, ys: np.hypot(xs - x, ys - y) <= radius)

    @classmethod
    def _drawn(cls, file: PathLike, picture: Path, shape: tuple[int, int]) -> RegionOfInterest:
        grid = grid_of(picture, shape)
        mask, parts = open_mask(file, grid), {}
        boxes = []
        for window in windows_of(grid):
            own = mask.read(window)
            parts[window] = np.packbits(own)
            boxes += [box.moved(*window[:2]) for box in boxes_of(own.view(np.uint8)).values()]
        mask.close()

        def holds(xs: Array, ys: Array) -> Array:
            inside, (x, y) = np.zeros(len(xs), bool), np.rint([xs, ys]).astype(int)
            for (top, left, bottom, right), bits in parts.items():
                own = (top <= y) & (y < bottom) & (left <= x) & (x < right)
                inside[own] = np.unpackbits(bits)[(y[own] - top) * (right - left) + x[own] - left]
            return inside

        sides = np.array(boxes or [Window(0, 0, 0, 0)])
        return cls(
            Window(*sides[:, :2].min(axis=0).tolist(), *sides[:, 2:].max(axis=0).tolist()), holds
        )
