"""The scale bar that a microscope's program draws on a picture, which is no object."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from bayesight.features.regions import measure_objects
from bayesight.io.raster.grid import Window
from bayesight.objects.finding.field import boxes_of
from bayesight.objects.finding.masks import EIGHT_NEIGHBOURS
from bayesight.types import Array

# Ink is within this share of the picture's range from its white or its black.
_INK = 0.1
# What surrounds the ink differs from it by this share of the range.
_CONTRAST = 0.3
# A letter's strokes are under this share of its height; a fatter patch is an object.
_STROKE = 0.4
_LEAST_LETTER, _GLYPH_SOLIDITY = 3, 0.75
# The bar lies in this share of the picture at the top or the bottom.
_MARGIN = 0.2
_LEAST_LENGTH, _LEAST_ELONGATION = 20, 5
# Every row of a bar has an unbroken run this long.
_LEAST_RUN = 16
# A picture of fewer levels is a drawing or a mask, where any object may be a pure rectangle.
_PHOTO_LEVELS = 16
# How far smoothing and compression smear the ink.
_SMEAR = 3


def scale_bar(channels: Array) -> Array | None:
    """A mask of the one level, square-ended bar of pure white or black, with its lettering."""
    low, high = float(channels.min()), float(channels.max())
    span, margin = high - low, int(_MARGIN * len(channels))
    found = []
    for rows in (slice(0, margin), slice(len(channels) - margin, None)) if margin else ():
        strip = channels[rows]
        for from_ink in (high - strip.min(axis=2), strip.max(axis=2) - low):
            found += [(rows, mask) for mask in _lettered_bars(from_ink, span)]
    if len(found) != 1 or len(np.unique(channels[::3, ::3])) < _PHOTO_LEVELS:
        return None
    drawn = np.zeros(channels.shape[:2], bool)
    drawn[found[0][0]] = found[0][1]
    return drawn


def _lettered_bars(from_ink: Array, span: float) -> Iterator[Array]:
    ink = from_ink <= _INK * span
    if not ndimage.minimum_filter1d(ink, _LEAST_RUN, axis=1, mode="constant").any():
        return  # a noisy background makes countless specks, which are slow to list
    labels, whole = ndimage.label(ink)[0], Window(0, 0, *ink.shape)
    for number, box in boxes_of(labels).items():
        inside = box.grown(1, whole).shape == (box.shape[0] + 2, box.shape[1] + 2)
        if box.shape[1] < _LEAST_LENGTH or not inside or not _is_bar(labels[box.slices] == number):
            continue
        near = box.grown(box.shape[1] // 2 + _LEAST_LENGTH, whole).slices
        bar = _smeared(labels[near] == number)
        surround = np.median(from_ink[near][_smeared(bar) & ~bar])
        # Thin strokes are smoothed, so they are only nearer the ink than their surroundings are.
        patches = ndimage.label((from_ink[near] < surround / 2) & ~bar, EIGHT_NEIGHBOURS)[0]
        boxes = boxes_of(patches).items()
        letters = np.isin(patches, [k for k, at in boxes if _is_letter(patches[at.slices] == k)])
        if surround > _CONTRAST * span and _is_lettering(patches * letters):
            mask = np.zeros(ink.shape, bool)
            mask[near] = bar | _smeared(letters)
            yield mask


def _smeared(mask: Array) -> Array:
    return np.asarray(ndimage.maximum_filter(mask, 2 * _SMEAR + 1))


def _is_lettering(patches: Array) -> bool:
    """Two glyphs on one line. Unlike a rod or a grain, a glyph has bays or holes."""
    found = measure_objects(patches > 0, patches)
    tall = found["bottom"] - found["top"] >= _LEAST_LETTER
    feet = np.sort(found["bottom"][tall & (found["solidity"] < _GLYPH_SOLIDITY)])
    return bool((np.diff(feet) <= 1).any())


def _is_letter(patch: Array) -> bool:
    depth = ndimage.distance_transform_edt(np.pad(patch, 1)).max()
    return bool(depth <= _SMEAR or 2 * depth < _STROKE * len(patch)) and not _is_bar(patch)


def _is_bar(patch: Array) -> bool:
    """Between the ticks at its ends, if any, it is only rows that run its whole length."""
    length = patch.shape[1]
    rows = patch[patch[:, length // 4 : -length // 4].any(axis=1)]
    return length >= _LEAST_ELONGATION * len(rows) and bool(rows.mean(axis=1).min(initial=1) > 0.97)
