"""Conditioning a Gaussian on what each sample has, `LANES` samples at a time.

With precision P, the gaps m of a deviation r have the expectation r[m] - P[m, m]⁻¹ (P r)[m], and
the covariance P[m, m]⁻¹. Each lane factors its own P[m, m], so the time does not depend on how many
patterns of gaps there are. Distances are measured on the filled sample, where they are least, so
that an error in the filling hardly shows.

A block has more rows than there are features, and a multiple of four. The last is a spare, which
a lane with fewer gaps than its neighbours names instead. All tables are zero there.
"""

from typing import Any

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.kernels.lanes import (
    LANES,
    element,
    load,
    log,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where_less,
)
from bayesight.types import Array

_LEAST_PIVOT = 1e-12


@kernel
def count_gaps(missing: Array, features: Array, samples: Array, counts: Array) -> None:
    for feature in features:
        absent = missing[feature]
        for n in range(len(samples)):
            counts[n] += absent[np.uint64(samples[n])]


@kernel
def arrange(
    planes: Array,
    missing: Array,
    features: Array,
    samples: Array,
    centre: Array,
    scale: Array,
    blocks: Array,
    gaps: Array,
) -> None:
    """Standardise `samples` into `blocks`, and list the rows that each lacks in `gaps`."""
    counts = np.zeros(len(samples), np.uint32)
    for i, feature in enumerate(features):
        values, absent = planes[feature], missing[feature]
        for n in range(len(samples)):
            block, lane, sample = np.uint64(n // LANES), np.uint64(n % LANES), samples[n]
            if absent[sample]:
                gaps[block, counts[n], lane] = i
                counts[n] += 1
            else:
                blocks[block, i, lane] = (values[sample] - centre[i]) * scale[i]


@kernel
def paste(
    blocks: Array,
    gaps: Array,
    features: Array,
    samples: Array,
    centre: Array,
    scale: Array,
    planes: Array,
) -> None:
    """The way back from `arrange`, for the gaps only."""
    for n in range(len(samples)):
        block, lane = n // LANES, n % LANES
        for i in gaps[block, :, lane]:
            if i >= len(features):
                break
            planes[features[i], samples[n]] = blocks[block, i, lane] / scale[i] + centre[i]


@inlined
def _dot(a: Array, a_start: int, b: Array, b_start: int, count: int) -> Any:
    total = splat(0)
    for k in range(count):
        total += load(a, a_start + k, 0) * load(b, b_start + k, 0)
    return total


@inlined
def _multiply(matrix: Array, vectors: Array, triangular: bool, out: Array) -> None:
    for i in range(0, len(matrix), 4):
        a = b = c = d = splat(0)
        for j in range(i + 4 if triangular else len(matrix)):
            x = load(vectors, j, 0)
            a, b = a + x * element(matrix, i, j), b + x * element(matrix, i + 1, j)
            c, d = c + x * element(matrix, i + 2, j), d + x * element(matrix, i + 3, j)
        store(out, i, 0, a)
        store(out, i + 1, 0, b)
        store(out, i + 2, 0, c)
        store(out, i + 3, 0, d)


@inlined
def _factor(precision: Array, gaps: Array, width: int, factor: Array) -> Any:
    """Cholesky's triangle, row after row with its diagonal inverted; returns log det P[m, m]."""
    log_determinant, start = splat(0), 0
    for i in range(width):
        for j in range(i + 1):
            for lane in range(LANES):
                factor[np.uint64(start + j), lane] = precision[gaps[i, lane], gaps[j, lane]]
        above = 0
        for j in range(i):
            rest = load(factor, start + j, 0) - _dot(factor, start, factor, above, j)
            store(factor, start + j, 0, rest * load(factor, above + j, 0))
            above += j + 1
        pivot = load(factor, start + i, 0) - _dot(factor, start, factor, start, i)
        pivot = where_less(load(gaps, i, 0), len(precision) - 1, maximum(pivot, _LEAST_PIVOT), 1)
        store(factor, start + i, 0, 1 / sqrt(pivot))
        log_determinant += log(pivot)
        start += i + 1
    return log_determinant


@inlined
def _forward(factor: Array, first: int, width: int, x: Array, at: int) -> None:
    """Solve L u = x in place, for an x that starts at row `at` and is zero before `first`."""
    for i in range(first, width):
        start = i * (i + 1) // 2
        rest = load(x, at + i, 0) - _dot(factor, start + first, x, at + first, i - first)
        store(x, at + i, 0, rest * load(factor, start + i, 0))


@inlined
def _add_solution(factor: Array, gaps: Array, width: int, u: Array, deviations: Array) -> None:
    """Solve Lᵀ t = u, and add t to the gaps."""
    for i in range(width - 1, -1, -1):
        start = i * (i + 1) // 2
        t = load(u, i, 0) * load(factor, start + i, 0)
        store(u, i, 0, t)
        for j in range(i):
            store(u, j, 0, load(u, j, 0) - t * load(factor, start + j, 0))
        for lane in range(LANES):
            deviations[gaps[i, lane], lane] += u[i, lane]


@inlined
def _add_inverses(
    factor: Array, gaps: Array, width: int, weights: Array, columns: Array, total: Array
) -> None:
    """Add the lower triangle of each lane's P[m, m]⁻¹, weighted, to `total`."""
    for j in range(width):
        for i in range(j, width):
            store(columns, j * width + i, 0, splat(i == j))
        _forward(factor, j, width, columns, j * width)
    last = len(columns) - 1
    for i in range(width):
        for j in range(i + 1):
            store(columns, last, 0, _dot(columns, i * width + i, columns, j * width + i, width - i))
            for lane in range(LANES):
                total[gaps[i, lane], gaps[j, lane]] += columns[last, lane] * weights[lane]


@inlined
def _same(a: Array, b: Array) -> bool:
    differences = 0
    for i in range(len(a)):
        for lane in range(LANES):
            differences += a[i, lane] != b[i, lane]
    return differences == 0


@kernel
def condition(
    blocks: Array,
    gaps: Array,
    widths: Array,
    precision: Array,
    whiten: Array,
    origin: Array,
    pulls: Array,
    weights: Array,
    measures: Array,
    uncertainty: Array,
) -> None:
    """Measure samples from several means with one covariance, and fill their gaps by the nearest.

    A mean at δ from `origin` has the row P δ in `pulls`, followed by δ P δ. `measures` gets the
    squared distances from each mean, and then log det P[m, m]. If there are `weights`,
    `uncertainty` gets the covariance that the gaps have left, summed over the samples.
    """
    size, most = len(precision), gaps.shape[1]
    factor = np.empty((most * (most + 1) // 2, LANES), np.float32)
    columns = np.empty((most * most + 1 if len(weights) else 0, LANES), np.float32)
    deviations, products = np.empty((size, LANES), np.float32), np.empty((size, LANES), np.float32)
    solved, best = np.empty((most, LANES), np.float32), np.empty((most, LANES), np.float32)
    log_determinant = splat(0)
    for b in range(len(blocks)):
        block, lacking, width = blocks[b], gaps[b], widths[b]
        if b == 0 or not _same(lacking, gaps[b - 1]):
            log_determinant = _factor(precision, lacking, width, factor)
        store(measures, len(pulls), b * LANES, log_determinant)

        for i in range(size):
            store(deviations, i, 0, load(block, i, 0) - element(origin, 0, i))
        _multiply(precision, deviations, False, products)
        for i in range(width):
            for lane in range(LANES):
                solved[i, lane] = -products[lacking[i, lane], lane]
        _forward(factor, 0, width, solved, 0)
        _add_solution(factor, lacking, width, solved, deviations)
        _multiply(whiten, deviations, True, products)
        from_origin, least = _dot(products, 0, products, 0, size), splat(np.inf)

        for k in range(len(pulls)):
            along = splat(0)
            for i in range(size):
                along += element(pulls, k, i) * load(deviations, i, 0)
            for i in range(width):
                for lane in range(LANES):
                    solved[i, lane] = pulls[k, lacking[i, lane]]
            _forward(factor, 0, width, solved, 0)
            unseen = _dot(solved, 0, solved, 0, width)
            distance = maximum(from_origin - 2 * along + element(pulls, k, size) - unseen, 0)
            store(measures, k, b * LANES, distance)
            for i in range(width):
                own = load(solved, i, 0)
                store(best, i, 0, where_less(distance, least, own, load(best, i, 0)) if k else own)
            least = minimum(distance, least)

        _add_solution(factor, lacking, width, best, deviations)
        for i in range(width):
            for lane in range(LANES):
                row = lacking[i, lane]
                block[row, lane] = deviations[row, lane] + origin[0, row]
        if len(weights):
            _add_inverses(factor, lacking, width, weights[b * LANES :], columns, uncertainty)
