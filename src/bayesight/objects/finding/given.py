"""Objects that another file gives: a mask, a label image, polygons, or a map of classes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from bayesight.errors import EmptyError, InputError, MismatchError, warn
from bayesight.features.regions import Measurements, renumbered
from bayesight.io.files import is_vector
from bayesight.io.labels.classmap import ClassMap, windows_of
from bayesight.io.labels.probabilities import ProbabilityMap, holds_probabilities
from bayesight.io.raster.gdal import bounded_cache
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.opening import open_raster
from bayesight.io.scenes.masks import check_exact, read_codes
from bayesight.legend import Legend, class_index
from bayesight.objects.finding.masks import (
    EIGHT_NEIGHBOURS,
    no_specks,
    regions_of,
    verdicts_on,
    without_holes,
)
from bayesight.objects.finding.tiles import Search
from bayesight.run import option
from bayesight.types import Array

Reader = Callable[[Window], Array]
MARK = "bayesight outlines"
"""The software named in each drawing and label image, so that it is not counted as a picture."""
_MARK_REACH = 2**16
# A value that covers this share of a mask's border is its background.
_BACKGROUND_BORDER = 0.9
# The only object of a label image may lie in this many pieces; with more, it is a mask.
_MOST_PIECES = 2
# A map is smoothed this much, in pixels, and has its holes filled up to this area.
_SIEVE_BLUR, _MOST_HOLE = 1.0, 400


def is_ours(path: Path) -> bool:
    """Whether a picture is a drawing or a label image that an earlier run wrote."""
    try:
        with path.open("rb") as file:
            return MARK.encode() in file.read(_MARK_REACH)
    except OSError:  # reading it as a picture will say why
        return False


def check_size(path: Path, own: tuple[int, ...], picture: Path, grid: Grid) -> None:
    if own != grid.shape:
        raise MismatchError(
            f"{path} is {own[1]} x {own[0]} pixels, but {picture} is {grid.width} x {grid.height}."
        )


def codes_of(path: Path, picture: Path, grid: Grid) -> Reader:
    """A whole number for each pixel, with 0 for black, nodata and transparent."""
    if is_vector(path):
        from bayesight.io.vector.shapes import read_features  # slow to import

        try:
            return read_features(path, grid, image=picture).instances
        except EmptyError:  # an empty well
            return lambda window: np.zeros(window.shape, np.int32)
    raster = check_exact(open_raster(path))
    raster.close()
    check_size(path, raster.grid.shape, picture, grid)

    def read(window: Window) -> Array:
        with bounded_cache():
            values, absent = read_codes(raster, window)
        values = values if absent is None else np.where(absent, 0, values)
        if len(values) > 3 or values.min() < 0 or (values != values.round()).any():
            raise InputError(
                f"{path} must be one band of whole numbers from 0 up, or a colour picture."
            )
        # Grey stored as colour keeps its value.
        own = values.astype(np.int64)
        mixed = np.tensordot(2 ** (16 * np.arange(len(own))), own, axes=1)
        return np.where((own == own[0]).all(axis=0), own[0], mixed + 2**48)

    return read


def _some_values(codes: Reader, grid: Grid) -> set[int]:
    """Besides 0: all of them if there is at most one, or else at least two."""
    found: set[int] = set()
    for window in windows_of(grid):
        if len(values := (own := codes(window))[own > 0]):
            found |= {int(values.min()), int(values.max())}
        if len(found) > 1:
            break
    return found


def is_plain_mask(codes: Reader, grid: Grid) -> bool:
    """Whether it gives many regions one value."""
    single = len(_some_values(codes, grid)) == 1
    return single and ndimage.label(codes(grid.window), EIGHT_NEIGHBOURS)[1] > _MOST_PIECES


def mask_of(path: Path, picture: Path, grid: Grid) -> Reader:
    codes = codes_of(path, picture, grid)
    if is_vector(path):
        return lambda window: codes(window) > 0
    if len(_some_values(codes, grid)) > 1:
        raise InputError(
            f"{path} has several values besides 0, so it is not a plain mask. Use "
            f"{option('label_image')} if each is an object, or {option('class_map')} if each is "
            "a class."
        )
    rows, columns = grid.shape
    sides = (
        (0, 0, 1, columns),
        (rows - 1, 0, rows, columns),
        (0, 0, rows, 1),
        (0, columns - 1, rows, columns),
    )
    border = np.concatenate([codes(Window(*side)).ravel() > 0 for side in sides])
    if border.mean() < _BACKGROUND_BORDER or all(codes(w).all() for w in windows_of(grid)):
        return lambda window: codes(window) > 0
    warn(f"{path} is black on white, so its black regions are taken as the objects.")
    return lambda window: codes(window) == 0


@dataclass(eq=False)
class LabelSearch(Search):
    codes: Reader

    def find(self, window: Window) -> tuple[Array, Measurements]:
        labels, ids = renumbered(self.codes(window))
        return labels, {"number": ids}


class MapSearch(Search):
    """The patches of some classes in a map, or in the probabilities that were written with it."""

    reach = 32

    def __init__(self, path: Path, classes: Sequence[str], split: bool, sieve: bool) -> None:
        self.shape, self._legend, self._shares = _shares_of_classes(path)
        named = {class_index(name, self._legend.names, self._legend.ids) for name in classes}
        self._wanted = sorted(named) or list(range(len(self._legend)))
        self._split, self._size = split, math.prod(self.shape) * sieve

    def find(self, window: Window) -> tuple[Array, Measurements]:
        winners, best = np.full(window.shape, -1), np.zeros(window.shape, np.float32)
        for k, share in self._shares(window):
            share = ndimage.gaussian_filter(share, _SIEVE_BLUR) if self._size else share
            winners[share > best] = k
            np.maximum(best, share, out=best)
        labels, names = np.zeros(window.shape, np.int32), list[str]()
        for k in self._wanted:
            mask = winners == k
            if self._size:
                mask |= without_holes(mask, ~mask, _MOST_HOLE) & ~np.isin(winners, self._wanted)
            own = renumbered(regions_of(mask & (labels == 0), self._split))[0]
            labels += (own > 0) * (own + np.int32(len(names)))
            names += [self._legend.names[k]] * int(own.max())
        judged = verdicts_on(labels) if self._size else {}
        return labels, {"map_class": np.array(names, object), **judged}

    def wanted(self, found: Measurements) -> Array:
        return no_specks(found, self._size) if self._size else super().wanted(found)


def _shares_of_classes(
    path: Path,
) -> tuple[tuple[int, int], Legend, Callable[[Window], Iterator[tuple[int, Array]]]]:
    if holds_probabilities(path):
        sure = ProbabilityMap(path)

        def posteriors(window: Window) -> Iterator[tuple[int, Array]]:
            return enumerate(sure.read(window))

        return sure.grid.shape, sure.legend, posteriors
    mapped = ClassMap(path, zero_is_nodata=True)

    def indicators(window: Window) -> Iterator[tuple[int, Array]]:
        classes = mapped.read(window)
        return ((k, (classes == k).astype(np.float32)) for k in np.unique(classes))

    return mapped.grid.shape, mapped.legend, indicators
