"""Loops over label images: sums for each region, convex hulls, and splitting at necks."""

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.types import Array

# The columns that `sum_regions` fills. Positions count from the corner of the region's box.
X, Y, XX, XY, YY, XXX, XXY, XYY, YYY = range(9)
STRAIGHT_CROSSINGS, DIAGONAL_CROSSINGS, BORDER = range(9, 12)
RED, GREEN, BLUE = range(12, 15)
# Grey levels count from the region's first pixel, so that a flat region's spread is exactly 0.
GREY_ORIGIN, G, GG, GGG, GX, GY, GXX, GXY, GYY = range(15, 24)
INNER, INNER_G, INNER_GG, INNER_STEPS = range(24, 28)
DARKEST, LIGHTEST = range(28, 30)
DEEP, DEEP_RED, DEEP_GREEN, DEEP_BLUE, DEEP_SQUARES = range(30, 35)
N_SUMS = 35
# A spot lies at least this far inside, clear of the blur of the edge.
_SPOT_DEPTH = 4


@kernel
def find_boxes(labels: Array, areas: Array, boxes: Array) -> None:
    """Fill each label's area and its (top, left, bottom, right), ends included."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            k = labels[y, x] - 1
            if k < 0:
                continue
            if areas[k] == 0:
                boxes[k, 0], boxes[k, 1], boxes[k, 3] = y, x, x
            areas[k] += 1
            boxes[k, 1], boxes[k, 2], boxes[k, 3] = min(boxes[k, 1], x), y, max(boxes[k, 3], x)


@inlined
def _is_outside(labels: Array, y: int, x: int, label: int) -> bool:
    inside = 0 <= y < labels.shape[0] and 0 <= x < labels.shape[1]
    return not inside or labels[y, x] != label


@kernel
def sum_regions(labels: Array, grey: Array, colour: Array, boxes: Array, sums: Array) -> None:
    """Add every labelled pixel to its region's row of `sums`. `colour` may have no channels."""
    height, width = labels.shape
    started = np.zeros(len(boxes), np.bool_)
    for y in range(height):
        for x in range(width):
            label = labels[y, x]
            if label == 0:
                continue
            k = label - 1
            if not started[k]:
                started[k], sums[k, GREY_ORIGIN] = True, grey[y, x]
                sums[k, DARKEST], sums[k, LIGHTEST] = np.inf, -np.inf
            u, v, g = (
                float(x - boxes[k, 1]),
                float(y - boxes[k, 0]),
                grey[y, x] - sums[k, GREY_ORIGIN],
            )
            moments = (u, v, u * u, u * v, v * v, u * u * u, u * u * v, u * v * v, v * v * v)
            shades = (g, g * g, g * g * g, g * u, g * v, g * u * u, g * u * v, g * v * v)
            for j in range(len(moments)):
                sums[k, X + j] += moments[j]
            for j in range(len(shades)):
                sums[k, G + j] += shades[j]
            for channel in range(colour.shape[2]):
                sums[k, RED + channel] += colour[y, x, channel]

            straight = diagonal = 0
            for step in (-1, 1):
                straight += _is_outside(labels, y + step, x, label)
                straight += _is_outside(labels, y, x + step, label)
                diagonal += _is_outside(labels, y + step, x + step, label)
                diagonal += _is_outside(labels, y + step, x - step, label)
            if straight + diagonal:
                sums[k, STRAIGHT_CROSSINGS] += straight
                sums[k, DIAGONAL_CROSSINGS] += diagonal
                sums[k, BORDER] += y == 0 or x == 0 or y == height - 1 or x == width - 1
            else:
                across, down = grey[y, x + 1] - grey[y, x], grey[y + 1, x] - grey[y, x]
                sums[k, INNER] += 1
                sums[k, INNER_G] += g
                sums[k, INNER_GG] += g * g
                sums[k, INNER_STEPS] += (across * across + down * down) / 2
                edges = 0
                for step in (-_SPOT_DEPTH, _SPOT_DEPTH):
                    edges += _is_outside(labels, y + step, x, label)
                    edges += _is_outside(labels, y, x + step, label)
                if not edges:
                    spot = (
                        g + (across + down + grey[y, x - 1] + grey[y - 1, x] - 2 * grey[y, x]) / 5
                    )
                    sums[k, DARKEST] = min(sums[k, DARKEST], spot)
                    sums[k, LIGHTEST] = max(sums[k, LIGHTEST], spot)
                    if colour.shape[2] and grey[y, x] > 0:
                        sums[k, DEEP] += 1
                        for channel in range(3):
                            share = colour[y, x, channel] / (3.0 * grey[y, x])
                            sums[k, DEEP_RED + channel] += share
                            sums[k, DEEP_SQUARES] += share * share


@inlined
def _extend_hull(hull: Array, size: int, least: int, y: int, x: int) -> int:
    """One step of Andrew's monotone chain; the first `least` corners stay."""
    while size > least:
        dy, dx = hull[size - 1, 0] - hull[size - 2, 0], hull[size - 1, 1] - hull[size - 2, 1]
        if dy * (x - hull[size - 2, 1]) > dx * (y - hull[size - 2, 0]):
            break
        size -= 1
    hull[size, 0], hull[size, 1] = y, x
    return size + 1


@kernel
def measure_hulls(labels: Array, boxes: Array, starts: Array, areas: Array, spans: Array) -> None:
    """Fill the pixel count of each region's convex hull, and its longest chord.

    `starts` is the running total of the boxes' heights, from 0.
    """
    ends = np.full((starts[-1], 2), -1, np.int32)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            k = labels[y, x] - 1
            if k >= 0:
                row = starts[k] + y - boxes[k, 0]
                if ends[row, 0] < 0:
                    ends[row, 0] = x
                ends[row, 1] = x
    hull = np.empty((2 * labels.shape[0] + 2, 2), np.int64)
    for k in range(len(boxes)):
        size = 0
        for row in range(starts[k], starts[k + 1]):
            if ends[row, 0] >= 0:
                size = _extend_hull(hull, size, 1, row, ends[row, 0])
        left_side = size
        for row in range(starts[k + 1] - 1, starts[k] - 1, -1):
            if ends[row, 0] >= 0:
                size = _extend_hull(hull, size, left_side, row, ends[row, 1])
        twice_area = on_edges = longest = 0
        for a in range(size):
            b = (a + 1) % size
            twice_area += hull[a, 0] * hull[b, 1] - hull[b, 0] * hull[a, 1]
            on_edges += np.gcd(hull[a, 0] - hull[b, 0], hull[a, 1] - hull[b, 1])
            for b in range(a):
                longest = max(
                    longest, (hull[a, 0] - hull[b, 0]) ** 2 + (hull[a, 1] - hull[b, 1]) ** 2
                )
        areas[k] = (abs(twice_area) + on_edges) / 2 + 1  # Pick's theorem
        spans[k] = np.sqrt(longest) + 1


@inlined
def _root(parents: Array, rule: int, basin: int) -> int:
    while parents[basin, rule] != basin:
        parents[basin, rule] = parents[parents[basin, rule], rule]
        basin = parents[basin, rule]
    return basin


@kernel
def flood_peaks(depth: Array, order: Array, width: int, rules: Array, out: Array) -> Array:
    """Label the peaks' basins in a flattened map, visiting pixels in `order`, deepest first.

    Returns the hill that each basin is part of, under each rule of (neck, slack, least): two hills
    are one if the pass between them reaches `neck` times the lower peak less `slack`, or if that
    peak is under `least` times the higher. The map's outermost pixels must be 0.
    """
    parents = np.empty((len(order) + 1, len(rules)), np.int32)
    peaks = np.empty(len(order) + 1, np.float32)
    steps = (-1, 1, -width, width, -width - 1, -width + 1, width - 1, width + 1)
    parents[0] = count = 0
    for pixel in order:
        steepest = -1.0
        for j in range(8):
            slope = (depth[pixel + steps[j]] - depth[pixel]) * (1.0 if j < 4 else 0.7071)
            if out[pixel + steps[j]] and slope > steepest:
                steepest, out[pixel] = slope, out[pixel + steps[j]]
        if out[pixel] == 0:
            count += 1
            out[pixel], parents[count], peaks[count] = count, count, depth[pixel]
            continue
        for j in range(8):
            if not out[pixel + steps[j]] or out[pixel + steps[j]] == out[pixel]:
                continue
            for k in range(len(rules)):
                a, b = _root(parents, k, out[pixel]), _root(parents, k, out[pixel + steps[j]])
                high, low = min(a, b), max(a, b)
                shallow = depth[pixel] >= rules[k, 0] * peaks[low] - rules[k, 1]
                if shallow or peaks[low] < rules[k, 2] * peaks[high]:
                    parents[low, k] = high
    for basin in range(count + 1):
        for k in range(len(rules)):
            parents[basin, k] = parents[parents[basin, k], k]
    return parents[: count + 1].T.copy()
