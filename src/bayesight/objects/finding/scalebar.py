"""The scale bar that a microscope's program draws on a picture, which is no object."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from bayesight.types import Array

# Ink is within this share of the picture's range from its white or its black.
_INK = 0.1
# What surrounds the ink differs from it by this share of the range.
_CONTRAST = 0.3
# A letter's strokes are under this share of its height; a fatter patch is an object.
_STROKE = 0.4
# The bar lies in this share of the picture at the top or the bottom.
_MARGIN = 0.2
_LEAST_LENGTH, _LEAST_ELONGATION = 20, 5
# Every row of a bar has an unbroken run this long.
_LEAST_RUN = 16
# A picture of fewer levels is a drawing or a mask, where any object may be a pure rectangle.
_PHOTO_LEVELS = 16
# How far smoothing and compression smear the ink.
_SMEAR = 3

Box = tuple[slice, slice]


def scale_bar(channels: Array) -> Array | None:
    """A mask of the one level, square-ended bar of pure white or black, and of its lettering."""
    low, high = float(channels.min()), float(channels.max())
    span, margin = high - low, int(_MARGIN * len(channels))
    found = []
    for rows in (slice(0, margin), slice(len(channels) - margin, None)) if margin else ():
        strip = channels[rows]
        for from_ink in (high - strip.min(axis=2), strip.max(axis=2) - low):
            for mask in _lettered_bars(from_ink <= _INK * span):
                smeared = ndimage.maximum_filter(mask, 2 * _SMEAR + 1)
                if np.median(from_ink[smeared & ~mask]) > _CONTRAST * span:
                    found.append((rows, smeared))
    if len(found) != 1 or len(np.unique(channels[::3, ::3])) < _PHOTO_LEVELS:
        return None
    drawn = np.zeros(channels.shape[:2], bool)
    drawn[found[0][0]] = found[0][1]
    return drawn


def _lettered_bars(ink: Array) -> Iterator[Array]:
    if not ndimage.minimum_filter1d(ink, _LEAST_RUN, axis=1, mode="constant").any():
        return  # a noisy ground makes countless specks, which are slow to list
    labels = ndimage.label(ink)[0]
    boxes = ndimage.find_objects(labels)
    for number, (down, across) in enumerate(boxes, start=1):
        length = across.stop - across.start
        if length < _LEAST_LENGTH or _leaves(ink.shape, (down, across)):
            continue
        if _is_bar(labels[down, across] == number):
            near = [
                max(down.stop - y.start, y.stop - down.start) < length / 2 + 10
                and max(across.start - x.start, x.stop - across.stop) < length / 2
                and (other == number or _is_letter(labels[y, x] == other))
                for other, (y, x) in enumerate(boxes, start=1)
            ]
            yield np.array([False, *near])[labels]


def _is_letter(patch: Array) -> bool:
    depth = ndimage.distance_transform_edt(np.pad(patch, 1)).max()
    return bool(depth <= _SMEAR or 2 * depth < _STROKE * len(patch))


def _leaves(shape: tuple[int, ...], box: Box) -> bool:
    return any(side.start == 0 or side.stop == size for side, size in zip(box, shape, strict=True))


def _is_bar(patch: Array) -> bool:
    """Between the ticks at its ends, if any, it is only rows that run its whole length."""
    length = patch.shape[1]
    rows = patch[patch[:, length // 4 : -length // 4].any(axis=1)]
    return length >= _LEAST_ELONGATION * len(rows) and bool(rows.mean(axis=1).min() > 0.97)
