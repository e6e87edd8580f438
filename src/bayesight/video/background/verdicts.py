"""Judgements of whole regions, from the table that `regions.described` makes."""

import numpy as np

from bayesight.kernels.image import runs as column
from bayesight.kernels.video.evidence import CELL
from bayesight.types import Array

HALTED_SECONDS = 0.3
_SHAPELESS_SECONDS = 2.0
_FAINT_OUTLINE = 5.0  # levels
_SHARP_OUTLINE = 12.0
_LEAST_SURE = 12  # pixels that a region needs on calm ground,
_SURE_PER_UNREST = 7000  # and more in step with the rate of false alarms around it
_KNOWN_RELIEF = 0.5  # less, if it was there in the frame before
LEAST_GREY_AREA = 50
_CASTER_SHARE = 0.25  # of its shadow's area
_BLINK_SLACK = 1  # pixels
_BLINKS = 3
_MOST_APPEARANCES = 256


def convincing(table: Array, unrest: Array) -> Array:
    x, y = ((table[:, :2] + table[:, 2:4]) // (2 * CELL)).astype(np.intp).T
    needed = _LEAST_SURE + _SURE_PER_UNREST * unrest[y, x]
    needed *= 1 - _KNOWN_RELIEF * table[:, column.KNOWN]
    return table[:, column.SURE] * table[:, column.AREA] >= needed


def ghosts(table: Array) -> Array:
    """Still regions with no outline of their own: where something has left, or a patch of light."""
    gained, lost, still = table[:, column.GAINED], table[:, column.LOST], table[:, column.STILL]
    vacated = (lost > 2.5 * gained) & (still > HALTED_SECONDS)
    return vacated | ((gained < _FAINT_OUTLINE) & (still > _SHAPELESS_SECONDS))


def grey_objects(shadows: Array, objects: Array, shape: tuple[int, ...]) -> Array:
    """Sharp "shadows" in full view with nothing near to cast them, and those that were before."""
    low, high, area = shadows[:, :2], shadows[:, 2:4], shadows[:, column.AREA]
    gap = np.maximum(low[:, None] - objects[:, 2:4], objects[:, :2] - high[:, None]).max(axis=2)
    reach = np.maximum(
        (high - low).max(axis=1)[:, None], (objects[:, 2:4] - objects[:, :2]).max(axis=1)
    )
    cast = ((gap < 1.5 * reach) & (objects[:, column.AREA] > _CASTER_SHARE * area[:, None])).any(
        axis=1
    )
    in_view = ((low > 0) & (high < shape[::-1])).all(axis=1)
    sharp = (shadows[:, column.GAINED] > _SHARP_OUTLINE) & (area >= LEAST_GREY_AREA)
    return sharp & ((in_view & ~cast) | (shadows[:, column.KNOWN] > 0.5))


class Blinkers:
    """Finds regions that keep appearing out of nothing in one place, as a flashing light does."""

    def __init__(self) -> None:
        self._appearances = np.empty((0, 4))

    def among(self, table: Array) -> Array:
        boxes = table[:, :4]
        same = (np.abs(boxes[:, None] - self._appearances) <= _BLINK_SLACK).all(axis=2)
        fresh = boxes[table[:, column.KNOWN] == 0]
        if len(fresh):
            self._appearances = np.vstack([self._appearances, fresh])[-_MOST_APPEARANCES:]
        return same.sum(axis=1) >= _BLINKS
