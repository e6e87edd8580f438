"""DINOv2's description of each patch of an image of any size, with no seams.

The network sees overlapping blocks, on a grid that is fixed to the image's corner, and their
tokens are blended. So a patch has the same token whichever part of the image is asked for.
"""

from __future__ import annotations

import itertools
from functools import cache, lru_cache

import numpy as np

from bayesight.features.photo.dinov2 import PATCH, Dinov2
from bayesight.features.photo.weights import dinov2_weights
from bayesight.run import ordered_map, tracked
from bayesight.types import Array

# In patches: the pitch of the blocks, and how far each reaches into its neighbours.
_CORE, _MARGIN = 12, 2
_BLOCK = _CORE + 2 * _MARGIN
REACH = (_BLOCK + 1) * PATCH
"""How many pixels around a window have a say in its features."""
SIDE, WIDTH = _BLOCK * PATCH, 384
# 100 MB. Neighbouring tiles share blocks, and so do training and mapping.
_REMEMBERED_BLOCKS = 512

Box = tuple[int, int, int, int]
"""Top, left, bottom and right, in an image's pixels."""


def patch_tokens(
    picture: Array,
    folder: str | None = None,
    corner: tuple[int, int] = (0, 0),
    box: Box | None = None,
) -> tuple[Array, tuple[int, int]]:
    """Tokens shaped (rows, columns, `WIDTH`), and the row and column of the first among patches.

    `picture` is uint8 RGB: a whole image, or the part from `corner` on that has all within `REACH`
    of `box`. `folder` holds the weights, if they are not to come from the hub.
    """
    ends = np.add(corner, picture.shape[:2]).tolist()
    box = box or (*corner, ends[0], ends[1])
    down, across = (_patches(box[axis], box[axis + 2]) for axis in (0, 1))
    sums = np.zeros((len(down), len(across), WIDTH), np.float32)
    blocks = [*itertools.product(_blocks(down, ends[0]), _blocks(across, ends[1]))]
    crops = (_block(picture, corner, row, column).tobytes() for (row, _), (column, _) in blocks)
    found = ordered_map(lambda crop: _block_tokens(crop, folder), crops)
    for tokens, ((row, rows), (column, columns)) in zip(
        tracked(found, "Describing patches", len(blocks)), blocks, strict=True
    ):
        ys, xs = np.flatnonzero(rows), np.flatnonzero(columns)
        own = tokens[np.ix_(down[ys] - row, across[xs] - column)]
        sums[np.ix_(ys, xs)] += own * np.outer(rows[ys], columns[xs])[..., None]
    return sums, (int(down[0]), int(across[0]))


def picture_token(picture: Array, folder: str | None = None) -> Array:
    """The one token that sums up a picture of uint8 RGB, `SIDE` pixels square."""
    return np.asarray(_network(folder).tokens(picture[None])[0, 0])


def interpolated(tokens: Array, first: tuple[int, int], axes: Array, box: Box) -> Array:
    """The tokens along `axes`, at each pixel of the box: float32 (axes, rows, columns)."""
    # In float64, since how BLAS rounds depends on the size of the box.
    planes = np.moveaxis(tokens.astype(float) @ axes.T, -1, 0).astype(np.float32, order="C")
    for axis in 1, 0:
        before, rest = np.divmod(np.arange(box[axis], box[axis + 2]) - (PATCH - 1) / 2, PATCH)
        near = before.astype(np.intp) - first[axis]
        share = np.expand_dims(rest / PATCH, 1 - axis).astype(np.float32)
        steps = np.diff(planes, axis=axis + 1).take(near, axis + 1)
        steps *= share
        planes = np.add(planes.take(near, axis + 1), steps, out=steps)
    return planes


def _patches(start: int, stop: int) -> Array:
    """Along one axis, those whose centres enclose these pixels."""
    return np.arange((start - PATCH // 2) // PATCH, (stop - 1 - PATCH // 2) // PATCH + 2)


def _blocks(patches: Array, end: int) -> list[tuple[int, Array]]:
    """Along one axis, the first patch of each block that has a say, and its weight in each."""
    firsts = np.arange(0, -(-end // PATCH), _CORE) - _MARGIN
    depth = patches - firsts[:, None] + 0.5
    weights = np.minimum(depth, _BLOCK - depth).clip(0, 2 * _MARGIN).astype(np.float32)
    weights /= weights.sum(axis=0)
    return [(first, own) for first, own in zip(firsts.tolist(), weights, strict=True) if own.any()]


def _block(picture: Array, corner: tuple[int, int], row: int, column: int) -> Array:
    """Mirrored where it passes the image's edge."""
    starts = np.multiply([row, column], PATCH) - corner
    stops = starts + _BLOCK * PATCH
    seen = picture[max(starts[0], 0) : stops[0], max(starts[1], 0) : stops[1]]
    lacking = np.column_stack([-starts, stops - picture.shape[:2]]).clip(min=0)
    return np.pad(seen, [*lacking, (0, 0)], "symmetric")


@cache
def _network(folder: str | None) -> Dinov2:
    return Dinov2(dinov2_weights(folder), _BLOCK * PATCH)


@lru_cache(_REMEMBERED_BLOCKS)
def _block_tokens(block: bytes, folder: str | None) -> Array:
    picture = np.frombuffer(block, np.uint8).reshape(1, _BLOCK * PATCH, -1, 3)
    return _network(folder).tokens(picture)[0, 1:].reshape(_BLOCK, _BLOCK, -1).astype(np.float16)
