"""Loops over regions that may overlap, each a slice of a list of flat pixel indices."""

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.types import Array

# What `describe` says of a region's shape, and of each plane under it.
AREA, ELONGATION, MISFIT, RIM_LENGTH, ON_BORDER = range(5)
MEAN, SPREAD, MOST, RIM, RIM_SPREAD, RIM_MOST, RIM_LEAST, AROUND, AROUND_SPREAD, DOME = range(10)
N_SHAPES, N_SUMMARIES = 5, 10
# The surroundings are sampled this far beyond the rim.
_REACH = 3
# Two regions are rivals if they share more than this of the smaller.
_OVERLAP = 0.15


@inlined
def _place(at: int, width: int) -> tuple[int, int]:
    row = int(np.uint32(at) // np.uint32(width))  # several times faster than in 64 bits
    return row, at - row * width


@inlined
def _spread(total: float, squares: float, count: float) -> float:
    return np.sqrt(max(squares / count - (total / count) ** 2, 0.0))


@kernel
def describe(starts: Array, pixels: Array, planes: Array, shapes: Array, summaries: Array) -> None:
    """`planes` is (rows, columns, planes), and `summaries` (regions, N_SUMMARIES, planes).

    The rim is where a region meets the rest of the picture, so the picture's edge is none of it.
    """
    height, width, count = planes.shape
    owner = np.full((height, width), -1, np.int32)
    s = np.empty((N_SUMMARIES, count))
    for k in range(len(starts) - 1):
        own = pixels[starts[k] : starts[k + 1]]
        top, left = _place(own[0], width)
        cy = cx = yy = xx = xy = 0.0
        for at in own:
            y, x = _place(at, width)
            owner[y, x] = k
            v, u = float(y) - top, float(x) - left
            cy, cx, yy, xx, xy = cy + v, cx + u, yy + v * v, xx + u * u, xy + u * v
        n = len(own)
        cy, cx = cy / n, cx / n
        yy, xx, xy = yy / n - cy * cy + 1 / 12, xx / n - cx * cx + 1 / 12, xy / n - cx * cy
        determinant = xx * yy - xy * xy
        s[:] = 0
        s[MOST], s[RIM_MOST], s[RIM_LEAST] = -1e9, -1e9, 1e9
        rim = around = border = outside = 0
        for at in own:
            y, x = _place(at, width)
            v, u = float(y) - top - cy, float(x) - left - cx
            # 1 on the ellipse of the same moments, and a half on average.
            radial = (u * u * yy - 2 * u * v * xy + v * v * xx) / (4 * determinant)
            outside += int(radial > 1)
            for j in range(count):
                value = planes[y, x, j]
                s[MEAN, j] += value
                s[SPREAD, j] += value * value
                s[MOST, j] = max(s[MOST, j], value)
                s[DOME, j] += value * (0.5 - radial)
            on_rim = False
            for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)):
                if not (0 <= y + dy < height and 0 <= x + dx < width):
                    border += 1
                elif owner[y + dy, x + dx] != k:
                    on_rim, around = True, around + 1
                    far_y = min(max(y + _REACH * dy, 0), height - 1)
                    far_x = min(max(x + _REACH * dx, 0), width - 1)
                    for j in range(count):
                        s[AROUND, j] += planes[far_y, far_x, j]
                        s[AROUND_SPREAD, j] += planes[far_y, far_x, j] ** 2
            if on_rim:
                rim += 1
                for j in range(count):
                    value = planes[y, x, j]
                    s[RIM, j] += value
                    s[RIM_SPREAD, j] += value * value
                    s[RIM_MOST, j] = max(s[RIM_MOST, j], value)
                    s[RIM_LEAST, j] = min(s[RIM_LEAST, j], value)
        for first, number in ((MEAN, n), (RIM, max(rim, 1)), (AROUND, max(around, 1))):
            for j in range(count):
                s[first + 1, j] = _spread(s[first, j], s[first + 1, j], number)
                s[first, j] /= number
        for j in range(count):
            s[DOME, j] /= 0.29 * n * (s[SPREAD, j] + 1e-6)
            for row in range(N_SUMMARIES):
                summaries[k, row, j] = s[row, j]
        middle, apart = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
        shapes[k, AREA], shapes[k, ELONGATION] = n, np.sqrt((middle + apart) / (middle - apart))
        shapes[k, MISFIT], shapes[k, RIM_LENGTH] = outside / n, around + border
        shapes[k, ON_BORDER] = border / (around + border)


@kernel
def claim(starts: Array, pixels: Array, order: Array, least: float, out: Array) -> None:
    """In order, each region takes its free pixels if they are `least` of it. Region k is k + 1."""
    for k in order:
        own = pixels[starts[k] : starts[k + 1]]
        free = 0
        for at in own:
            free += out[at] == 0
        if free >= least * len(own):
            for at in own:
                if out[at] == 0:
                    out[at] = k + 1


@kernel
def pack(starts: Array, pixels: Array, order: Array, gains: Array, out: Array) -> None:
    """Lay regions in `out`, region k as k + 1, for the greatest sum of gains.

    In `order`, smallest first, each takes the place of those that it overlaps if it gains more than
    they do together. That is exact for regions that nest.
    """
    shared, met = np.zeros(len(gains) + 1, np.int32), np.empty(len(gains) + 1, np.int32)
    for k in order:
        own, count, rivals = pixels[starts[k] : starts[k + 1]], 0, 0.0
        for at in own:
            if out[at]:
                if not shared[out[at]]:
                    met[count], count = out[at] - 1, count + 1
                shared[out[at]] += 1
        for j in met[:count]:
            shared[j + 1] = shared[j + 1] > _OVERLAP * (starts[j + 1] - starts[j])
            rivals += shared[j + 1] * gains[j]
        for j in met[:count]:
            if shared[j + 1] and gains[k] > rivals:
                for at in pixels[starts[j] : starts[j + 1]]:
                    out[at] *= out[at] != j + 1
            shared[j + 1] = 0
        if gains[k] > rivals:
            for at in own:
                out[at] = out[at] or k + 1
