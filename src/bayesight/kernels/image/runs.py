"""Box filters and connected regions of masks. A run is a row of y, first x, end x and label."""

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.types import Array

# The columns that `describe` fills.
LEFT, TOP, RIGHT, BOTTOM, AREA, SURE, KNOWN, STILL, GAINED, LOST = range(10)
COLUMNS = 10
_EDGE_REACH = 3  # a mask's outline is this close to the true one
_STRAIGHT, _DIAGONAL = 5, 7  # chamfer steps
_NECK = 0.5  # of a region's greatest depth: anything thinner may join two objects,
_BODY = 0.65  # if both are this deep
_LEAST_BODY = 3 * _STRAIGHT


@kernel
def box_above(image: Array, radius: int, threshold: int, out: Array) -> None:
    """1 where the sum over a square, with edge pixels repeated, is above `threshold`."""
    height, width = image.shape
    padded, sums = np.zeros(width + 2 * radius, np.int16), np.empty(width, np.int16)
    columns, limit = padded[radius:], np.int16(threshold)
    for y in range(-radius - 1, radius):
        row = image[min(max(y, 0), height - 1)]
        for x in range(width):
            columns[x] += row[x]
    for y in range(height):
        entering, leaving = image[min(y + radius, height - 1)], image[max(y - radius - 1, 0)]
        for x in range(width):
            columns[x] += np.int16(entering[x]) - np.int16(leaving[x])
        for x in range(radius):
            padded[x], columns[width + x] = columns[0], columns[width - 1]
        for x in range(width):
            sums[x] = padded[x]
        for across in range(1, 2 * radius + 1, 2):
            near, far = padded[across:], padded[across + 1 :]
            for x in range(width):
                sums[x] += near[x] + far[x]
        target = out[y]
        for x in range(width):
            target[x] = sums[x] > limit


@inlined
def _find_runs(mask: Array, value: int, runs: Array) -> int:
    height, width = mask.shape
    count = 0
    for y in range(height):
        row, ones = mask[y], np.int32(0)
        for x in range(width):
            ones = np.int32(ones + row[x])
        left = ones if value else width - ones  # most rows end here, or after their last run
        x = 0
        while left:
            while row[np.uintp(x)] != value:
                x += 1
            start = x
            if left == width - x:
                x = width
            while x < width and row[np.uintp(x)] == value:
                x += 1
            runs[count, 0], runs[count, 1], runs[count, 2], runs[count, 3] = y, start, x, count
            count += 1
            left -= x - start
    return count


@inlined
def _root(runs: Array, run: int) -> int:
    while runs[run, 3] != run:
        runs[run, 3] = runs[runs[run, 3], 3]
        run = runs[run, 3]
    return run


@kernel
def label_runs(mask: Array, value: int, runs: Array) -> tuple[int, int]:
    """Label the runs of `value` in a 0/1 mask from 0; return the counts of runs and labels.

    Ones connect across corners and zeros do not, so that the two never cross each other.
    """
    count = _find_runs(mask, value, runs)
    above = 0
    for run in range(count):
        y, start, end = runs[run, 0], runs[run, 1] - value, runs[run, 2] + value
        while runs[above, 0] < y - 1 or (runs[above, 0] == y - 1 and runs[above, 2] <= start):
            above += 1
        other = above
        while runs[other, 0] == y - 1 and runs[other, 1] < end:
            a, b = _root(runs, run), _root(runs, other)
            runs[max(a, b), 3] = min(a, b)
            other += 1
    labels = 0
    for run in range(count):  # a parent precedes its children, so it already holds the label
        if runs[run, 3] == run:
            runs[run, 3] = labels
            labels += 1
        else:
            runs[run, 3] = runs[runs[run, 3], 3]
    return count, labels


@kernel
def fill_holes(gaps: Array, labels: int, largest: int, mask: Array) -> None:
    """Fill the labelled runs of zeros whose region is enclosed and at most `largest` pixels."""
    height, width = mask.shape
    areas = np.zeros(labels, np.int64)
    for y, start, end, label in gaps:
        open_sided = y == 0 or y == height - 1 or start == 0 or end == width
        areas[label] += largest + 1 if open_sided else end - start
    for y, start, end, label in gaps:
        if areas[label] <= largest:
            mask[y, start:end] = 1


@inlined
def _grow(box: Array, y: int, start: int, end: int) -> None:
    box[LEFT], box[TOP] = min(box[LEFT], start), min(box[TOP], y)
    box[RIGHT], box[BOTTOM] = max(box[RIGHT], end), max(box[BOTTOM], y + 1)
    box[AREA] += end - start


@kernel
def bound(runs: Array, out: Array) -> None:
    """Fill in each region's box and area, and clear its other columns."""
    out[:] = 0
    out[:, LEFT] = out[:, TOP] = np.inf
    for y, start, end, label in runs:
        _grow(out[label], y, start, end)


@inlined
def _step(planes: Array, y: int, here: int, there: int) -> float:
    step = 0.0
    for plane in range(3):
        step += abs(float(planes[plane, y, here]) - float(planes[plane, y, there]))
    return step


@kernel
def describe(
    runs: Array, sure: Array, known: Array, still: Array, now: Array, before: Array, out: Array
) -> None:
    """For each region its box, area, means of three planes, and change in outline contrast."""
    last = sure.shape[1] - 1
    ends = np.zeros(len(out))
    bound(runs, out)
    for y, start, end, label in runs:
        region = out[label]
        for x in range(start, end):
            region[SURE] += sure[y, x]
            region[KNOWN] += known[y, x]
            region[STILL] += still[y, x]
        depth = min(_EDGE_REACH, (end - start) // 2)
        for inner, outer in (start + depth, start - 2), (end - 1 - depth, end + 1):
            if 0 <= outer <= last:
                ends[label] += 1
                change = _step(now, y, inner, outer) - _step(before, y, inner, outer)
                region[GAINED if change > 0 else LOST] += abs(change)
    for label in range(len(out)):
        out[label, SURE : STILL + 1] /= out[label, AREA]
        out[label, GAINED:] /= max(ends[label], 1)


@kernel
def shares(runs: Array, plane: Array, out: Array) -> None:
    """The mean of a plane over each region."""
    areas = np.zeros(len(out))
    out[:] = 0
    for y, start, end, label in runs:
        areas[label] += end - start
        for x in range(start, end):
            out[label] += plane[y, x]
    for label in range(len(out)):
        out[label] /= areas[label]


@kernel
def paint(runs: Array, values: Array, out: Array) -> None:
    """Write each run with the value of its label."""
    for y, start, end, label in runs:
        out[y, start:end] = values[label]


@kernel
def band_colours(planes: Array, mask: Array, boxes: Array, out: Array) -> None:
    """The mean colour of the masked pixels in each box, for each of its horizontal bands."""
    bands = out.shape[1]
    out[:] = 0
    for i in range(len(boxes)):
        left, top, right, bottom = boxes[i].astype(np.int64)
        counts = np.zeros(bands)
        for y in range(top, bottom):
            band = (y - top) * bands // (bottom - top)
            for x in range(left, right):
                if mask[y, x]:
                    counts[band] += 1
                    for plane in range(3):
                        out[i, band, plane] += planes[plane, y, x]
        for band in range(bands):
            out[i, band] /= max(counts[band], 1)


@kernel
def _depths(runs: Array, labels: int, height: int, width: int) -> tuple[Array, Array]:
    """Each pixel's distance from the background, with a border of one, and each region's most."""
    depth, deepest = np.zeros((height + 2, width + 2), np.int32), np.zeros(labels)
    depth[0] = depth[-1] = depth[:, 0] = depth[:, -1] = 1 << 20  # an object goes on out of view
    for y, start, end, _ in runs:
        above, row = depth[y], depth[y + 1]
        for x in range(start, end):
            corner = min(above[x], above[x + 2]) + _DIAGONAL
            row[x + 1] = min(min(row[x], above[x + 1]) + _STRAIGHT, corner)
    for y, start, end, label in runs[::-1]:
        row, below = depth[y + 1], depth[y + 2]
        for x in range(end - 1, start - 1, -1):
            corner = min(below[x], below[x + 2]) + _DIAGONAL
            row[x + 1] = min(row[x + 1], min(row[x + 2], below[x + 1]) + _STRAIGHT, corner)
            deepest[label] = max(deepest[label], row[x + 1])
    return depth, deepest


@kernel
def split_at_necks(runs: Array, labels: int, height: int, width: int) -> Array:
    """The box and area of every thick body. A region's thin parts go to its nearest body."""
    depth, deepest = _depths(runs, labels, height, width)
    core, region_at = np.zeros((height, width), np.uint8), np.empty((height, width), np.int32)
    for y, start, end, label in runs:
        for x in range(start, end):
            core[y, x], region_at[y, x] = depth[y + 1, x + 1] > _NECK * deepest[label], label
    core_runs = np.empty((height * (width // 2 + 1), 4), np.int32)
    count, cores = label_runs(core, 1, core_runs)
    boxes, parts = np.empty((cores, AREA + 1)), np.empty((cores, AREA + 1))
    bound(core_runs[:count], boxes)
    bound(core_runs[:0], parts)
    peaks, regions = np.zeros(cores), np.empty(cores, np.int32)
    for y, start, end, label in core_runs[:count]:
        regions[label] = region_at[y, start]
        for x in range(start, end):
            peaks[label] = max(peaks[label], depth[y + 1, x + 1])
    first, following = np.full(labels, -1), np.full(cores, -1)  # each region's bodies, as a list
    for body in range(cores):
        most, head = deepest[regions[body]], first[regions[body]]
        if peaks[body] >= max(_BODY * most, _LEAST_BODY) or (peaks[body] == most and head < 0):
            first[regions[body]], following[body] = body, head
    for y, start, end, label in runs:
        if following[first[label]] < 0:
            _grow(parts[first[label]], y, start, end)
            continue
        for x in range(start, end):
            body, nearest, least = first[label], 0, np.inf
            while body >= 0:
                across = max(boxes[body, LEFT] - x, x + 1 - boxes[body, RIGHT], 0.0)
                down = max(boxes[body, TOP] - y, y + 1 - boxes[body, BOTTOM], 0.0)
                if across * across + down * down < least:
                    nearest, least = body, across * across + down * down
                body = following[body]
            _grow(parts[nearest], y, x, x + 1)
    return parts
