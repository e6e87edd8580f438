"""The pixels under a brush or inside a polygon, found row by row.

The time grows with the rows that the segments span, however often they cross one another.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from bayesight.errors import InputError, LimitError
from bayesight.io.raster.grid import Window
from bayesight.paint.messages import Coordinate, Index, PageRequest
from bayesight.paint.workspaces.pixels.sheet import (
    BLOCK,
    Sheet,
    block_part,
    block_window,
    blocks_in,
)
from bayesight.types import Array

MAX_POINTS = 10_000
MAX_STROKE_PIXELS = 25_000_000
_HALF_DIAGONAL = 0.5**0.5
_TINY = 1e-12


class Stroke(PageRequest):
    picture: Index = 0
    tool: Literal["brush", "polygon"]
    code: int = Field(ge=0, le=255)
    """0 erases."""
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=1, max_length=MAX_POINTS)
    """(x, y) in pixels from the picture's top left corner."""
    radius: float = Field(default=1, gt=0, le=10**5)


def painted_blocks(sheet: Sheet, stroke: Stroke) -> dict[str, bytes]:
    """The new content of each block that a stroke changes."""
    parts, covered = dict[str, bytes](), 0
    for strip, inside in _strips(sheet.window, stroke):
        if (covered := covered + int(np.count_nonzero(inside))) > MAX_STROKE_PIXELS:
            raise LimitError(
                f"That would cover more than {MAX_STROKE_PIXELS:,} pixels, the limit for one "
                "stroke. Zoom in: a few small strokes teach as much."
            )
        for place in blocks_in(strip):
            whole = block_window(place)
            window = whole.grown(0, strip)
            if (own := inside[window.within(strip)]).any():
                codes = sheet.codes_at(place)
                codes[window.within(whole)][own] = stroke.code
                parts |= block_part(sheet.picture, place, codes)
    return parts


def _strips(image: Window, stroke: Stroke) -> Iterator[tuple[Window, Array]]:
    """For each row of blocks, whether the stroke covers each pixel's centre."""
    points, radius = np.array(stroke.points) - 0.5, stroke.radius  # centres are now whole numbers
    cover: Callable[[Window], Array]
    if stroke.tool == "polygon":
        if len(set(stroke.points)) < 3:
            raise InputError("A polygon needs three corners.")
        cover = partial(_inside_polygon, points)
    else:
        if radius < _HALF_DIAGONAL:  # it could slip between the centres, and mark nothing
            points, radius = np.floor(points + 0.5), max(radius, 0.5)
        cover = partial(_under_brush, points, radius)
    left, top = np.floor(points.min(axis=0) - radius).astype(int).tolist()
    right, bottom = np.ceil(points.max(axis=0) + radius).astype(int).tolist()
    near = Window(top, left, bottom + 1, right + 1).grown(0, image)
    for start in range(near.top - near.top % BLOCK, near.bottom, BLOCK):
        strip = near._replace(top=start, bottom=start + BLOCK).grown(0, near)
        if min(strip.shape) > 0:
            yield strip, cover(strip)


def _under_brush(points: Array, radius: float, strip: Window) -> Array:
    starts, ends = points, np.vstack([points[1:], points[-1:]])
    low, high = np.sort([starts[:, 1], ends[:, 1]], axis=0)
    segment, row = _rows(np.ceil(low - radius), np.floor(high + radius) + 1, strip)
    dx, dy = (ends - starts).T
    dy = np.where(dy == 0, _TINY, dy)
    lean = (radius * dx * np.sign(dy) / np.hypot(dx, dy))[segment]
    x, dx, dy, below = starts[segment, 0], dx[segment], dy[segment], row - starts[segment, 1]

    def reach(side: int) -> Array:
        """Of all the discs along a segment, that of the one which reaches farthest in the row."""
        along = ((below + side * lean) / dy).clip(0, 1)
        return x + along * dx + side * np.sqrt((radius**2 - (below - along * dy) ** 2).clip(0))

    return _passed(row, np.ceil(reach(-1)), strip) > _passed(row, np.floor(reach(1)) + 1, strip)


def _inside_polygon(starts: Array, strip: Window) -> Array:
    """By the even-odd rule."""
    ends = np.roll(starts, -1, axis=0)
    low, high = np.ceil(np.sort([starts[:, 1], ends[:, 1]], axis=0))
    edge, row = _rows(low, high, strip)
    (x, y), (dx, dy) = starts[edge].T, (ends - starts)[edge].T
    return _passed(row, np.ceil(x + (row - y) * dx / dy), strip) % 2 == 1


def _rows(firsts: Array, stops: Array, strip: Window) -> tuple[Array, Array]:
    """Each segment with each of its rows in the strip."""
    firsts, stops = np.clip([firsts, stops], strip.top, strip.bottom).astype(int)
    counts = stops - firsts
    segment = np.repeat(np.arange(len(counts)), counts)
    return segment, np.arange(len(segment)) + (stops - counts.cumsum())[segment]


def _passed(rows: Array, columns: Array, strip: Window) -> Array:
    """At each pixel, how many of these marks are in its row at or before it."""
    height, width = strip.shape
    columns = (columns - strip.left).clip(0, width).astype(int)
    marks = np.bincount((rows - strip.top) * (width + 1) + columns, minlength=height * (width + 1))
    return marks.reshape(height, -1)[:, :width].cumsum(axis=1)
