"""Boxes as rows of left, top, right and bottom."""

import numpy as np

from bayesight.types import Array


def box_areas(boxes: Array) -> Array:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def union(boxes: Array) -> Array:
    return np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])


def overlaps(first: Array, second: Array) -> Array:
    """The area shared by each pair of boxes."""
    low = np.maximum(first[:, None, :2], second[:, :2])
    sides = np.maximum(np.minimum(first[:, None, 2:], second[:, 2:]) - low, 0)
    return sides[..., 0] * sides[..., 1]


def ious(first: Array, second: Array) -> Array:
    """The intersection over union of each pair of boxes."""
    shared = overlaps(first, second)
    return shared / (box_areas(first)[:, None] + box_areas(second) - shared)
