"""The regions that validation holds out whole: polygons, connected patches, or blocks of one."""

from collections.abc import Sequence

import numpy as np

from bayesight.io.raster.grid import Window
from bayesight.kernels.image.components import find_patches, join_pairs
from bayesight.types import Array

# A class with this much of its area in one region has, for validation, only that one.
_LONE_SHARE = 0.9
_LEAST_PIXELS_TO_SPLIT = 8
_MOST_SHARE, _LEAST_SIDE = 0.26, 24


class Patches:
    """The connected patches in a window, each named by its first pixel's place in the scene.

    Windows that overlap their neighbours by one pixel are joined through their `seams`.
    """

    def __init__(self, classes: Array, window: Window, scene_width: int) -> None:
        self._classes, self._window, self._scene_width = classes, window, scene_width
        self._roots = np.empty(classes.size, np.int32)
        find_patches(classes, self._roots)

    def names(self, pixels: Array) -> Array:
        """The patches of labelled pixels, given as flat indices into the window."""
        return scene_positions(self._roots[pixels], self._window, self._scene_width)

    def seams(self) -> Array:
        """(2, links): the place and the patch of the start of each run along the window's edges."""
        height, width = self._window.shape
        across, down = np.arange(width), np.arange(height) * width
        starts = []
        for edge in (across, across + down[-1], down, down + across[-1]):
            classes = self._classes.take(edge)
            starts.append(edge[(classes >= 0) & (np.diff(classes, prepend=-1) != 0)])
        pixels = np.concatenate(starts)
        places = scene_positions(pixels, self._window, self._scene_width)
        return np.stack([places, self.names(pixels)])


def scene_positions(pixels: Array, window: Window, scene_width: int) -> Array:
    """Flat indices into a window, as flat indices into the scene."""
    rows, columns = np.divmod(pixels.astype(np.int64), window.shape[1])
    return (rows + window.top) * scene_width + columns + window.left


def join_patches(names: Array, seams: Sequence[Array]) -> Array:
    """Rename patches that cross windows after their first pixel in the whole scene."""
    links = np.concatenate(seams, axis=1)
    known, indices = np.unique(np.concatenate([links.ravel(), names]), return_inverse=True)
    roots, count = np.arange(len(known)), links.shape[1]
    join_pairs(indices[:count], indices[count : 2 * count], roots)
    return known[roots[indices[2 * count :]]]


def validation_groups(labels: Array, regions: Array, places: Array) -> tuple[Array, list[int]]:
    """What is held out together, numbered from 0; and the classes that have one region only.

    Without a region that holds much of its class, a model is not the one being checked. Such a
    region is halved until it is small, or until its blocks would lie in each other's features.
    """
    groups = np.unique(regions, return_inverse=True)[1]
    lone = []
    for label in np.unique(labels).tolist():
        sizes = np.bincount(groups[labels == label])
        if sizes.max() >= max(_LONE_SHARE * sizes.sum(), _LEAST_PIXELS_TO_SPLIT):
            lone.append(label)
        most, least_side = max(_MOST_SHARE * sizes.sum(), 3), _LEAST_SIDE * (label not in lone)
        blocks = [np.flatnonzero(groups == group) for group in np.flatnonzero(sizes > most)]
        for block in blocks:
            sides = np.ptp(places[block], axis=0)
            if len(block) > most and sides.max() >= least_side:
                order = np.argsort(places[block, sides.argmax()], kind="stable")
                blocks += np.array_split(block[order], 2)
                groups[blocks[-1]] = groups.max() + 1
    return groups, lone
