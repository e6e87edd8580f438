"""Boosted trees. Each is complete: node i has the children 2i + 1 and 2i + 2."""

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.types import Array

_BLOCK = 64
_NO_CUT = 255


@kernel
def add_trees(rows: Array, features: Array, cuts: Array, leaves: Array, scores: Array) -> None:
    """Add to each row's scores the leaf that it reaches in every tree, going right above a cut."""
    inner, nodes = features.shape[1], np.empty(_BLOCK, np.uint32)
    for start in range(0, len(rows), _BLOCK):
        block, sums = rows[start : start + _BLOCK], scores[start : start + _BLOCK]
        for tree in range(len(features)):
            nodes[:] = 0
            while nodes[0] < inner:  # level by level, so that no row waits for the last one
                for i in range(len(block)):
                    node = nodes[i]
                    nodes[i] = 2 * node + 1 + (block[i, features[tree, node]] > cuts[tree, node])
            for i in range(len(block)):
                leaf = np.uint32(nodes[i] - inner)
                for k in range(sums.shape[1]):
                    sums[i, k] += leaves[tree, leaf, k]


@inlined
def _derivatives(scores: Array, labels: Array, slopes: Array, curvatures: Array) -> None:
    for i in range(len(scores)):
        most, whole = scores[i, 0], np.float32(0)
        for k in range(scores.shape[1]):
            most = max(most, scores[i, k])
        for k in range(scores.shape[1]):
            slopes[i, k] = np.exp(max(scores[i, k] - most, np.float32(-15)))  # no subnormals
            whole += slopes[i, k]
        for k in range(scores.shape[1]):
            share = slopes[i, k] / whole
            slopes[i, k], curvatures[i, k] = (k == labels[i]) - share, share * (1 - share)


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
    own: Array, bins: Array, sizes: Array, terms: Array, prior: float, least: int, sums: Array
) -> tuple[int, int]:
    """The feature and the last bin of its left side; every bin, if no cut gains anything."""
    pull = weight = 0.0
    for n in range(len(own)):
        pull, weight = pull + terms[n, 0], weight + terms[n, 1]
    best, feature, cut = pull**2 / (weight + prior), 0, _NO_CUT
    for j in range(len(bins)):
        for at in range(sizes[j]):
            sums[at, 0] = sums[at, 1] = sums[at, 2] = 0
        for n, i in enumerate(own):
            sums[bins[j, i], 0] += terms[n, 0]
            sums[bins[j, i], 1] += terms[n, 1]
            sums[bins[j, i], 2] += 1
        left = mass = below = 0.0
        for at in range(sizes[j]):
            if sums[at, 2]:
                left, mass, below = left + sums[at, 0], mass + sums[at, 1], below + sums[at, 2]
                gain = left**2 / (mass + prior) + (pull - left) ** 2 / (weight - mass + prior)
                if gain > best and least <= below <= len(own) - least:
                    best, feature, cut = gain, j, at
    return feature, cut


@kernel
def grow_tree(
    bins: Array,
    sizes: Array,
    scores: Array,
    labels: Array,
    prior: float,
    least: int,
    features: Array,
    cuts: Array,
    leaves: Array,
) -> None:
    """Fill one tree's arrays with a Newton step from the `scores`, shaped (samples, classes).

    `bins` is (features, samples), with so many `sizes`. `prior` is the precision of a leaf's
    value, and `least` the samples that a leaf needs.
    """
    (count, n_classes), inner = scores.shape, len(features)
    slopes, curvatures = np.empty_like(scores), np.empty_like(scores)
    _derivatives(scores, labels, slopes, curvatures)
    order, ends = np.arange(count).astype(np.uint32), np.zeros((2 * inner + 1, 2), np.int64)
    ends[0, 1] = count
    terms, sums = np.empty((count, 2), np.float32), np.empty((_NO_CUT, 3), np.float32)
    axis = np.empty(n_classes, np.float32)
    for node in range(inner):
        start, stop = ends[node]
        own, feature, cut = order[start:stop], 0, _NO_CUT
        if len(own) >= 2 * least:
            _project(own, slopes, curvatures, axis, terms)
            feature, cut = _best_cut(own, bins, sizes, terms, prior, least, sums)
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
