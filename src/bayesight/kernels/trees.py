"""Boosted trees. Each is complete: node i has the children 2i + 1 and 2i + 2."""

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.types import Array

MOST_BINS = 128
_BLOCK = 256
# The first four levels are quicker tried on every sample, in vectors.
_TOP_NODES = 15
_NO_CUT = 255
_LEAST_TO_CUT = 4


@kernel
def add_trees(planes: Array, features: Array, cuts: Array, leaves: Array, scores: Array) -> None:
    """Add to each sample's scores the leaf that it reaches in every tree, going right above a cut.

    `planes` is (features, samples), and `scores` (samples, classes).
    """
    inner, nodes = features.shape[1], np.empty(_BLOCK, np.uint32)
    for start in range(0, len(scores), _BLOCK):
        sums = scores[start : start + _BLOCK]
        for tree in range(len(features)):
            nodes[:] = 0
            for node in range(min(inner, _TOP_NODES)):
                values, cut = planes[features[tree, node], start:], cuts[tree, node]
                here, left = np.uint32(node), np.uint32(2 * node + 1)
                for i in range(len(sums)):
                    child = np.uint32(left + (values[i] > cut))
                    nodes[i] = child if nodes[i] == here else nodes[i]
            while nodes[0] < inner:  # level by level, so that no sample waits for the last one
                for i in range(len(sums)):
                    at = nodes[i]
                    value = planes[features[tree, at], np.uint64(start + i)]
                    nodes[i] = 2 * at + 1 + (value > cuts[tree, at])
            for i in range(len(sums)):
                leaf = np.uint32(nodes[i] - inner)
                for k in range(sums.shape[1]):
                    sums[i, k] += leaves[tree, leaf, k]


@inlined
def _project(own: Array, slopes: Array, curvatures: Array, axis: Array, terms: Array) -> None:
    """Each sample's slope and curvature along the axis on which the slopes are greatest.

    That is found by one step of the power method, from the steepest of a few samples.
    """
    classes, steepest, seed = range(len(axis)), np.float32(-1), own[0]
    for i in own[:16]:
        for k in classes:
            axis[k] = 0
            if abs(slopes[i, k]) > steepest:
                steepest, seed = abs(slopes[i, k]), i
    for i in own:
        along = np.float32(0)
        for k in classes:
            along += slopes[i, k] * slopes[seed, k]
        for k in classes:
            axis[k] += along * slopes[i, k]
    square = 1e-300
    for k in classes:
        square += np.float64(axis[k]) ** 2
    for k in classes:
        axis[k] /= np.sqrt(square)
    for n, i in enumerate(own):
        slope = curvature = np.float32(0)
        for k in classes:
            slope += slopes[i, k] * axis[k]
            curvature += curvatures[i, k] * axis[k] ** 2
        terms[n, 0], terms[n, 1] = slope, curvature


@inlined
def _best_cut(
    own: Array, bins: Array, sizes: Array, terms: Array, prior: np.float32, sums: Array
) -> tuple[int, int]:
    """The feature and the last bin of its left side; every bin, if no cut gains anything.

    `sums` comes and is left empty.
    """
    pull = weight = zero = np.float32(0)
    for n, i in enumerate(own):
        slope, curvature = terms[n, 0], terms[n, 1]
        pull, weight = pull + slope, weight + curvature
        for j in range(len(bins)):
            at = bins[j, i]
            sums[j, at, 0] += slope
            sums[j, at, 1] += curvature
    best, feature, cut = np.float32(1.0001) * pull**2 / (weight + prior), 0, _NO_CUT
    for j in range(len(bins)):
        left, below = zero, prior
        for at in range(sizes[j]):
            left, below = left + sums[j, at, 0], below + sums[j, at, 1]
            sums[j, at, 0] = sums[j, at, 1] = zero
            above = weight + prior + prior - below
            gain = left**2 * above + (pull - left) ** 2 * below
            if gain > best * (below * above):
                best, feature, cut = gain / (below * above), j, at
    return feature, cut


@kernel
def grow_tree(
    bins: Array,
    sizes: Array,
    slopes: Array,
    curvatures: Array,
    prior: float,
    features: Array,
    cuts: Array,
    leaves: Array,
) -> None:
    """Fill one tree's arrays with a Newton step. The derivatives are shaped (samples, classes).

    `bins` is (features, samples), with so many `sizes`. `prior` is the precision of a leaf's value.
    """
    (count, n_classes), inner = slopes.shape, len(features)
    order, ends = np.arange(count).astype(np.uint32), np.zeros((2 * inner + 1, 2), np.int64)
    ends[0, 1] = count
    terms, axis = np.empty((count, 2), np.float32), np.empty(n_classes, np.float32)
    sums = np.zeros((len(bins), MOST_BINS + 4, 2), np.float32)  # a power of two jams the cache
    for node in range(inner):
        start, stop = ends[node]
        own, feature, cut = order[start:stop], 0, _NO_CUT
        if len(own) >= _LEAST_TO_CUT:
            _project(own, slopes, curvatures, axis, terms)
            feature, cut = _best_cut(own, bins, sizes, terms, np.float32(prior), sums)
        features[node], cuts[node], middle = feature, cut, start
        for n in range(start, stop):
            if bins[feature, order[n]] <= cut:
                order[n], order[middle] = order[middle], order[n]
                middle += 1
        ends[2 * node + 1, 0], ends[2 * node + 1, 1] = start, middle
        ends[2 * node + 2, 0], ends[2 * node + 2, 1] = middle, stop
    for leaf in range(inner + 1):
        for k in range(n_classes):
            slope, curvature = 0.0, prior
            for i in order[ends[inner + leaf, 0] : ends[inner + leaf, 1]]:
                slope, curvature = slope + slopes[i, k], curvature + curvatures[i, k]
            leaves[leaf, k] = slope / curvature
