"""Optical flow through a line, from a band of pixels along it."""

import numpy as np

from bayesight.kernels.compile import kernel
from bayesight.types import Array

HALF = 3  # of the side of the patch that is matched
REACH = 14  # pixels a frame
MARGIN = HALF + REACH + 1
_UNCHANGED = 2  # levels
_STEP_COST = 20  # for each pixel of displacement, so that a plain edge moves square to itself


@kernel
def band(image: Array, origin: Array, along: Array, across: Array, out: Array) -> None:
    """`out[i, j]` is the pixel nearest to `origin + i * across + j * along`."""
    height, width = image.shape
    for i in range(out.shape[0]):
        x0, y0 = origin[0] + i * across[0], origin[1] + i * across[1]
        for j in range(out.shape[1]):
            x = min(max(int(x0 + j * along[0]), 0), width - 1)
            y = min(max(int(y0 + j * along[1]), 0), height - 1)
            out[i, j] = image[y, x]


@kernel
def _best_shifts(before: Array, now: Array) -> tuple[Array, Array]:
    """For each place on the middle row, the whole-pixel shifts across and along that match best."""
    count = now.shape[1] - 2 * MARGIN
    wide = count + 2 * HALF
    least = np.full(count, 1 << 30, np.int32)
    columns, sums = np.empty(wide, np.int16), np.empty(count, np.int16)
    side = 2 * REACH + 1
    for shift in range(side * side):
        down, right = shift // side - REACH, shift % side - REACH
        columns[:] = 0
        for y in range(MARGIN - HALF, MARGIN + HALF + 1):
            a, b = now[y, MARGIN - HALF :], before[y - down, MARGIN - HALF - right :]
            for x in range(wide):
                columns[x] += np.int16(max(a[x], b[x]) - min(a[x], b[x]))
        sums[:] = _STEP_COST * (abs(down) + abs(right))
        for k in range(2 * HALF + 1):
            part = columns[k:]
            for x in range(count):
                sums[x] += part[x]
        for x in range(count):
            least[x] = min(least[x], np.int32(np.int32(sums[x]) * 1024 + shift))
    return least % 1024 // side - REACH, least % 1024 % side - REACH


@kernel
def flow(before: Array, now: Array, mask: Array, out: Array) -> None:
    """Rows of: pixels moved across the line and along it, and two root mean square differences.

    The first is what motion explains of the change, and the second the slope across the line.
    Places outside the `mask` at which nothing has changed are left as they are.
    """
    wanted = np.zeros(len(mask), np.bool_)
    for j in range(len(mask)):
        moving = mask[j] > 0
        for y in range(MARGIN - HALF, MARGIN + HALF + 1):
            moving |= abs(float(now[y, j + MARGIN]) - before[y, j + MARGIN]) > _UNCHANGED
        if moving:
            wanted[max(j - HALF, 0) : j + HALF + 1] = True
    places = np.flatnonzero(wanted)
    if not len(places):
        return
    first, end = places[0], places[-1] + 1 + 2 * MARGIN
    downs, rights = _best_shifts(before[:, first:end].copy(), now[:, first:end].copy())
    for index in range(len(places)):
        j = int(places[index])
        down, right = downs[j - first], rights[j - first]
        nn = ns = ss = nt = st = moved = still = 0.0
        for y in range(MARGIN - HALF, MARGIN + HALF + 1):
            for x in range(j + MARGIN - HALF, j + MARGIN + HALF + 1):
                u, v = x - right, y - down
                n = (float(now[y + 1, x]) - now[y - 1, x] + before[v + 1, u] - before[v - 1, u]) / 4
                s = (float(now[y, x + 1]) - now[y, x - 1] + before[v, u + 1] - before[v, u - 1]) / 4
                change = float(before[v, u]) - now[y, x]
                nn, ns, ss = nn + n * n, ns + n * s, ss + s * s
                nt, st, moved = nt + n * change, st + s * change, moved + change * change
                still += (float(before[y, x]) - now[y, x]) ** 2
        area = (2 * HALF + 1) ** 2
        nn, ss = nn + area, ss + area
        determinant = nn * ss - ns * ns
        across, along = (ss * nt - ns * st) / determinant, (nn * st - ns * nt) / determinant
        out[0, j] = down + min(max(across, -1), 1)
        out[1, j] = right + min(max(along, -1), 1)
        out[2, j] = (max(still - 2 * (moved - across * nt - along * st), 0) / area) ** 0.5
        out[3, j] = (determinant / ss / area) ** 0.5
