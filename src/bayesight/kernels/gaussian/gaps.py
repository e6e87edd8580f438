"""Conditioning a Gaussian on what each sample has, `LANES` samples at a time.

With precision P, the gaps m of a deviation r have the expectation r[m] - P[m, m]⁻¹ (P r)[m], and
the covariance P[m, m]⁻¹. Each lane factors its own P[m, m] = L Lᵀ, which serves on for as long as
the blocks repeat their gaps. Distances are measured on the filled sample, where they are least, so
that an error in the filling hardly shows.

A block has more rows than there are features, and a multiple of four. The last is a spare, which
a lane with fewer gaps than its block's width names instead. All tables are zero there. Widths are
multiples of four too.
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
# In standard deviations. Values are cut off here so that their squares stay finite.
_FARTHEST = 1e12
_MARKS = np.array([0, np.nan])


@kernel
def add_codes(missing: Array, features: Array, codes: Array, samples: Array, sums: Array) -> None:
    """Sum the codes of the features that each sample lacks."""
    for i, feature in enumerate(features):
        absent, code = missing[feature], codes[i]
        for n in range(len(samples)):
            sums[n] += code * absent[np.uint64(samples[n])]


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
    """Standardise `samples` into `blocks`, with NaN in the rows that `gaps` then lists."""
    for i, feature in enumerate(features):
        values, absent, origin, unit = planes[feature], missing[feature], centre[i], scale[i]
        for b in range(len(blocks)):
            own, out = samples[b * LANES : (b + 1) * LANES], blocks[b, i]
            for lane in range(len(own)):
                value = min(max((values[own[lane]] - origin) * unit, -_FARTHEST), _FARTHEST)
                out[lane] = value + _MARKS[np.uint64(absent[own[lane]])]
    listed = np.empty((blocks.shape[1], LANES), np.uint32)
    for b, block in enumerate(blocks):  # with no branch, which would be guessed wrong
        counts = np.zeros(LANES, np.uint64)
        for i in range(len(features)):
            for lane in range(LANES):
                listed[counts[lane], lane] = i
                counts[lane] += np.uint64(np.isnan(block[i, lane]))
        for i in range(gaps.shape[1]):
            for lane in range(LANES):
                gaps[b, i, lane] = listed[i, lane] if i < counts[lane] else len(block) - 1


@kernel
def paste(
    fills: Array,
    gaps: Array,
    features: Array,
    samples: Array,
    centre: Array,
    scale: Array,
    planes: Array,
) -> None:
    """The way back from `arrange`, for `fills` that are shaped like `gaps`."""
    for n in range(len(samples)):
        block, lane = n // LANES, n % LANES
        for j, i in enumerate(gaps[block, :, lane]):
            if i >= len(features):
                break
            planes[features[i], samples[n]] = fills[block, j, lane] / scale[i] + centre[i]


@inlined
def _dot(a: Array, a_start: int, b: Array, b_start: int, count: int) -> Any:
    total = splat(0)
    for k in range(count):
        total += load(a, a_start + k, 0) * load(b, b_start + k, 0)
    return total


@inlined
def _dots(rows: Array, start: int, step: int, other: Array, at: int, count: int) -> Any:
    """`_dot` for four rows that begin `step` apart, which loads the other only once."""
    a = b = c = d = splat(0)
    for k in range(start, start + count):
        x = load(other, at + k - start, 0)
        a, b = a + x * load(rows, k, 0), b + x * load(rows, k + step, 0)
        c, d = c + x * load(rows, k + 2 * step, 0), d + x * load(rows, k + 3 * step, 0)
    return a, b, c, d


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
def _row(i: int) -> int:
    """Where a row of L starts. Four rows at a time are equally long."""
    return (i // 4 * 4 + 4) * (i // 4 * 2 + i % 4)


@inlined
def _eliminate(factor: Array, first: int, width: int, x: Array, at: int, step: int) -> None:
    """As `_forward`, for four vectors that begin `step` apart and are zero before `first`."""
    for j in range(first, width):
        inverse = load(factor, _row(j) + j, 0)
        for r, known in enumerate(_dots(x, at + first, step, factor, _row(j) + first, j - first)):
            store(x, at + r * step + j, 0, (load(x, at + r * step + j, 0) - known) * inverse)


@inlined
def _forward(factor: Array, first: int, width: int, x: Array, at: int) -> None:
    """Solve L u = x in place, for an x that starts at row `at` and is solved before `first`."""
    for j in range(first, width):
        rest = load(x, at + j, 0) - _dot(factor, _row(j), x, at, j)
        store(x, at + j, 0, rest * load(factor, _row(j) + j, 0))


@inlined
def _backward(factor: Array, width: int, u: Array) -> None:
    """Solve Lᵀ t = u in place."""
    for i in range(width - 1, -1, -1):
        t = load(u, i, 0) * load(factor, _row(i) + i, 0)
        store(u, i, 0, t)
        for j in range(i):
            store(u, j, 0, load(u, j, 0) - t * load(factor, _row(i) + j, 0))


@inlined
def _factor(precision: Array, gaps: Array, width: int, factor: Array) -> Any:
    """Cholesky's triangle, row after row with its diagonal inverted; returns log det P[m, m]."""
    log_determinant = splat(0)
    for top in range(0, width, 4):
        for i in range(top, top + 4):
            for j in range(i + 1):
                for lane in range(LANES):
                    factor[np.uint64(_row(i) + j), lane] = precision[gaps[i, lane], gaps[j, lane]]
        _eliminate(factor, 0, top, factor, _row(top), top + 4)
        for i in range(top, top + 4):
            _forward(factor, top, i, factor, _row(i))
            pivot = load(factor, _row(i) + i, 0) - _dot(factor, _row(i), factor, _row(i), i)
            pivot = maximum(pivot, _LEAST_PIVOT)
            pivot = where_less(load(gaps, i, 0), len(precision) - 1, pivot, 1)
            store(factor, _row(i) + i, 0, 1 / sqrt(pivot))
            log_determinant += log(pivot)
    return log_determinant


@inlined
def _add_inverses(
    factor: Array, gaps: Array, width: int, weights: Array, columns: Array, total: Array
) -> None:
    """Add the lower triangle of each lane's P[m, m]⁻¹, weighted, to `total`."""
    spare = len(columns) - 4
    for top in range(0, width, 4):
        for j in range(top, top + 4):
            for i in range(top, width):
                store(columns, j * width + i, 0, splat(i == j))
        _eliminate(factor, top, width, columns, top * width, width)
        for j in range(top + 4):
            sums = _dots(columns, top * width + top, width, columns, j * width + top, width - top)
            for r, each in enumerate(sums):
                store(columns, spare + r, 0, each * load(weights, 0, 0))
            for i in range(max(top, j), top + 4):
                for lane in range(LANES):
                    total[gaps[i, lane], gaps[j, lane]] += columns[np.uint64(spare + i - top), lane]


@inlined
def _look_up(table: Array, gaps: Array, width: int, out: Array) -> None:
    for i in range(width):
        for lane in range(LANES):
            out[i, lane] = table[gaps[i, lane]]


@inlined
def _same(a: Array, b: Array) -> bool:
    differences = 0
    for i in range(len(a)):
        for lane in range(LANES):
            differences += a[i, lane] != b[i, lane]
    return differences == 0


@kernel
def _vectors(count: int) -> Array:
    """Each on whole cache lines: a load across two takes twice as long."""
    room = np.zeros((count + 1) * LANES, np.float32)
    first = np.int64(-room.ctypes.data % 64) // 4
    return room[first : first + count * LANES].reshape(count, LANES)


@kernel
def condition(
    blocks: Array,
    gaps: Array,
    widths: Array,
    precision: Array,
    whiten: Array,
    units: Array,
    means: Array,
    weights: Array,
    measures: Array,
    fills: Array,
    uncertainty: Array,
) -> None:
    """Measure samples from several means with one covariance.

    `means` holds an origin; then, for each mean at δ from it, P δ followed by δ P δ. `measures`
    gets the squared distances from each mean, and then log det P[m, m] plus the `units` of m. Any
    `fills` get the gaps' expectation by the nearest mean. With `weights`, shaped (blocks, lanes),
    `uncertainty` gets the covariance that the gaps have left, summed over the samples.
    """
    size, most, count = len(precision), gaps.shape[1], len(means) - 1
    factor, columns = _vectors(_row(most)), _vectors(most * most + 4 if len(weights) else 0)
    deviations, products, held = _vectors(size), _vectors(size), _vectors(1)
    solved, unseen, of_means = _vectors(most), _vectors(count), _vectors(count * most)
    several, log_determinant, repeated = count > 1, splat(0), False  # a lone mean is the origin
    for b in range(len(blocks)):
        block, lacking, width = blocks[b], gaps[b], widths[b]
        if not repeated:
            log_determinant = _factor(precision, lacking, width, factor)
            _look_up(units, lacking, width, solved)
            for i in range(width):
                log_determinant += load(solved, i, 0)
            for k in range(count * several):
                _look_up(means[k + 1], lacking, width, of_means[k * most :])
                _forward(factor, 0, width, of_means, k * most)
                store(unseen, k, 0, _dot(of_means, k * most, of_means, k * most, width))
        store(measures, count, b * LANES, log_determinant)

        for i in range(size):
            value = load(block, i, 0)
            store(deviations, i, 0, where_less(value, np.inf, value - element(means, 0, i), 0))
        _multiply(precision, deviations, False, products)
        for i in range(width):
            for lane in range(LANES):
                solved[i, lane] = -products[lacking[i, lane], lane]
        _forward(factor, 0, width, solved, 0)
        _backward(factor, width, solved)
        for i in range(width):
            for lane in range(LANES):
                deviations[lacking[i, lane], lane] = solved[i, lane]
        _multiply(whiten, deviations, True, products)
        from_origin, least = _dot(products, 0, products, 0, size), splat(np.inf)

        for k in range(count):
            along = splat(0)
            for i in range(size * several):
                along += element(means, k + 1, i) * load(deviations, i, 0)
            apart = element(means, k + 1, size) - load(unseen, k, 0)
            distance = maximum(from_origin - 2 * along + apart, 0)
            store(measures, k, b * LANES, distance)
            for i in range(width):
                own, best = load(of_means, k * most + i, 0), load(products, i, 0)
                store(products, i, 0, where_less(distance, least, own, best) if k else own)
            least = minimum(distance, least)

        if len(fills):
            _backward(factor, width * several, products)
            out = fills[b]
            _look_up(means[0], lacking, width, out)
            for i in range(width):
                store(out, i, 0, load(out, i, 0) + load(solved, i, 0) + load(products, i, 0))
        repeated = b + 1 < len(blocks) and _same(lacking, gaps[b + 1])
        if len(weights):
            store(held, 0, 0, load(held, 0, 0) + load(weights, b, 0))
            if not repeated:
                _add_inverses(factor, lacking, width, held, columns, uncertainty)
                store(held, 0, 0, splat(0))
