"""Boxes fitted to a slit-scan. A box is carried along by the flow, so it may slow, wait and drift.

Planes have a row for each frame and a column for each pixel along the line.
"""

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.types import Array

WEIGHT, ACROSS, ALONG = range(3)  # of `field`: the flow's weight, and the flow times that
FRAME, PLACE, OFFSET, SPEED, DRIFT = range(5)  # of a seed
SCORE, CONTRAST, WIDTH, LENGTH = range(4)  # of a fit
_RIM = 0.25  # of its size: the surround that a box is compared with
_LEAST_RIM = 2.5
_UNKNOWN = 0.3  # the cover of what was not recorded
_STRIDE, _STRIDE_GROWTH = 1.5, 0.08  # rows are read this many pixels apart, and more when far off
_LONGEST_GAP = 12.0  # pixels of nothing that one object may have along its middle


@inlined
def _carried(field: Array, t: int, place: float, speed: float, drift: float) -> tuple[float, float]:
    """The flow at a place. Where nothing shows it, it stays as it was."""
    x = int(place)
    share = 1 / (field[WEIGHT, t, x] + 1)
    return (field[ACROSS, t, x] + speed) * share, (field[ALONG, t, x] + drift) * share


@inlined
def _read(sums: Array, t: int, place: float, halves: Array, row: Array) -> None:
    """For each width: the sum for a box, the sum against it, and that with its rims too."""
    last, x = sums.shape[2] - 1, int(place)
    for k in range(halves.shape[1]):
        low, high = np.uintp(max(x - halves[0, k], 0)), np.uintp(min(x + halves[1, k], last))
        row[0, k] = sums[0, t, high] - sums[0, t, low]
        row[1, k] = sums[1, t, high] - sums[1, t, low]
        low, high = np.uintp(max(x - halves[2, k], 0)), np.uintp(min(x + halves[3, k], last))
        row[2, k] = sums[1, t, high] - sums[1, t, low]


@inlined
def _is_covered(sums: Array, t: int, place: float) -> bool:
    low, high = max(int(place - _LONGEST_GAP), 0), min(int(place + _LONGEST_GAP), sums.shape[2] - 1)
    return abs(sums[0, t, high] - sums[0, t, low]) > 1


@inlined
def _sweep(
    field: Array,
    sums: Array,
    seed: Array,
    way: int,
    step: int,
    halves: Array,
    ends: Array,
    out: Array,
) -> None:
    """Add up rows from a box's centre to each of `ends`, forward or backward in time.

    The last two entries of `out` are working space.
    """
    row, total = out[-1], out[-2]
    t, place, speed, drift = int(seed[FRAME]), seed[PLACE], seed[SPEED], seed[DRIFT]
    gone, summed, gap, done = way * speed / 2 - step * seed[OFFSET], 0.0, 0.0, 0
    total[:] = 0
    while done < len(ends):
        if not (0 <= t < field.shape[1] and 0 <= place < field.shape[2]):
            for k in range(halves.shape[1]):
                row[0, k] = row[1, k] = _UNKNOWN * (halves[0, k] + halves[1, k])
                row[2, k] = _UNKNOWN * (halves[2, k] + halves[3, k])
            gone = ends[-1]
        elif gap > _LONGEST_GAP:
            row[:], gone = 0, ends[-1]
        elif gone - summed >= _STRIDE + _STRIDE_GROWTH * summed:
            _read(sums, t, place, halves, row)
            gap = 0.0 if _is_covered(sums, t, place) else gap + gone - summed
        else:
            row[0, 0] = np.nan
        if not np.isnan(row[0, 0]):
            while done < len(ends) and ends[done] <= gone:
                part = np.float32(ends[done] - summed)
                for j in range(3):
                    for k in range(row.shape[1]):
                        out[done, j, k] = total[j, k] + row[j, k] * part
                done += 1
            for j in range(3):
                for k in range(row.shape[1]):
                    total[j, k] += row[j, k] * np.float32(gone - summed)
            summed = gone
        t += step
        if 0 <= t < field.shape[1] and 0 <= place < field.shape[2]:
            speed, drift = _carried(field, t, place, speed, drift)
            gone, place = gone + way * speed, place + step * drift


@kernel
def fit(
    field: Array, sums: Array, seeds: Array, sizes: Array, priors: Array, way: int, out: Array
) -> None:
    """For each seed, the box on it with the highest contrast plus prior.

    `sums` runs along the rows of two planes: what counts for a box that covers it, and against
    one that leaves it just outside. `priors` is by stretch of the line, width and length.
    """
    count, rims = len(sizes), np.maximum(_RIM * sizes, _LEAST_RIM)
    halves = np.empty((4, count), np.int64)  # to each side, without the rim and with it
    for k in range(count):
        whole, rim = max(round(sizes[k]), 1), round(rims[k])
        halves[:, k] = (whole // 2, whole - whole // 2, whole // 2 + rim, whole - whole // 2 + rim)
    per_width = (1 / (halves[0] + halves[1])).astype(np.float32)
    per_sides = (0.25 / (halves[2] - halves[0])).astype(np.float32)
    ends = np.concatenate((sizes / 2, sizes / 2 + rims))
    order, rank = np.argsort(ends), np.empty(2 * count, np.int64)
    ends, rank[order] = ends[order], np.arange(2 * count)
    ahead, behind = np.empty((2, len(ends) + 2, 3, count), np.float32)
    for index in range(len(seeds)):
        seed, best = seeds[index], out[index]
        stretch = int(seed[PLACE]) * len(priors) // field.shape[2]
        _sweep(field, sums, seed, way, 1, halves, ends, ahead)
        _sweep(field, sums, seed, way, -1, halves, ends, behind)
        best[SCORE] = -np.inf
        for j in range(count):
            box, rim, per_length, per_ends = rank[j], rank[count + j], 1 / sizes[j], 0.25 / rims[j]
            for k in range(count):
                inside, own = (
                    ahead[box, 0, k] + behind[box, 0, k],
                    ahead[box, 1, k] + behind[box, 1, k],
                )
                beside = ahead[box, 2, k] + behind[box, 2, k] - own
                beyond = ahead[rim, 1, k] + behind[rim, 1, k] - own
                contrast = (inside * per_width[k] - beside * per_sides[k]) * per_length
                contrast -= beyond * per_width[k] * per_ends
                if contrast + priors[stretch, k, j] > best[SCORE]:
                    best[SCORE], best[CONTRAST] = contrast + priors[stretch, k, j], contrast
                    best[WIDTH], best[LENGTH] = sizes[k], sizes[j]


@kernel
def footprint(field: Array, seed: Array, way: int, length: float) -> tuple[int, Array]:
    """The first frame in which a box is on the line, and its place in that and each later one."""
    _, frames, width = field.shape
    places = np.empty(frames)
    first = last = int(seed[FRAME])
    for step in (1, -1):
        t, place, speed, drift = int(seed[FRAME]), seed[PLACE], seed[SPEED], seed[DRIFT]
        gone, places[t] = way * speed / 2 - step * seed[OFFSET], place
        while gone < length / 2 and 0 <= t + step < frames and 0 <= place < width:
            t += step
            speed, drift = _carried(field, t, place, speed, drift)
            gone, place = gone + way * speed, place + step * drift
            places[t] = place
        first, last = min(first, t), max(last, t)
    return first, places[first : last + 1].copy()
