"""One object cut from the full-size frame, for an objects model to learn from or to classify."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from bayesight.types import Array
from bayesight.video.background.grid import WorkingGrid
from bayesight.video.background.regions import Segmentation

_MARGIN = 4  # working pixels; an objects model takes what meets a picture's edge as cut off
_UNSURE_RIM = 2
_CLEAR_DIFFERENCE = 40.0


class Cutout(NamedTuple):
    rgb: Array
    mask: Array  # boolean


def cut_out(
    rgb: Array, background: Array, found: Segmentation, box: Array, grid: WorkingGrid
) -> Cutout:
    """The largest region in a working-size box, with its outline redrawn at full size."""
    left, top, right, bottom = np.rint(box).astype(np.intp).clip(0)
    own = np.zeros_like(found.mask)
    own[top:bottom, left:right] = found.mask[top:bottom, left:right]
    window = box + _MARGIN * np.array([-1, -1, 1, 1])
    left, top, right, bottom = grid.full_boxes(window[None], found.motion)[0]
    crop = rgb[top:bottom, left:right].copy()
    coarse = grid.full_mask(own, found.motion)[top:bottom, left:right] > 0
    if not coarse.any():
        return Cutout(crop, np.ones_like(coarse))
    if found.motion is not None:  # the background does not line up with the frame
        return Cutout(crop, _largest(coarse))
    difference = np.abs(crop.astype(np.int16) - background[top:bottom, left:right]).max(axis=2)
    differs = difference >= min(np.median(difference[coarse]) / 2, _CLEAR_DIFFERENCE)
    inside = ndimage.minimum_filter(coarse, 2 * _UNSURE_RIM * grid.factor + 1)
    near = ndimage.maximum_filter(coarse, 2 * grid.factor + 1)
    return Cutout(crop, ndimage.binary_fill_holes(_largest(inside | (near & differs))))


def _largest(mask: Array) -> Array:
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    return labels == 1 + np.bincount(labels.ravel())[1:].argmax()
