"""The first background: what each patch shows when nothing covers it."""

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.types import Array

PATCH = 4
_NOISE = 3  # levels by which two views of the same ground differ


@inlined
def _patch_distances(samples: Array, row: int, sums: Array, out: Array) -> None:
    """The summed difference in luma between each two samples, over each patch of a row."""
    count, _, height, width = samples.shape
    for a in range(count):
        for b in range(a):
            sums[:] = 0
            for y in range(row * PATCH, min((row + 1) * PATCH, height)):
                first, second = samples[a, 0, y], samples[b, 0, y]
                for x in range(width):
                    sums[x] += max(first[x], second[x]) - min(first[x], second[x])
            target, mirror = out[a, b], out[b, a]
            for j in range(len(target)):
                total = np.int32(0)
                for x in range(PATCH):
                    total = np.int32(total + sums[j * PATCH + x])
                target[j] = mirror[j] = total


@kernel
def usual_samples(samples: Array, out: Array) -> None:
    """For each patch, how far each sample is from that in which its neighbourhood is most usual.

    Passing objects all differ and the ground repeats, so it is the mode of a patch even where it
    is not the median.
    """
    rows, columns, count = out.shape
    recent = np.zeros((3, count, count, columns), np.float32)
    around, sums = (
        np.empty((count, count, columns), np.float32),
        np.empty(columns * PATCH, np.int16),
    )
    density, down = np.empty((count, columns), np.float32), np.empty(columns + 2, np.float32)
    noise = np.float32(9 * _NOISE * PATCH**2)
    _patch_distances(samples, 0, sums, recent[0])
    for i in range(rows):
        if i + 1 < rows:
            _patch_distances(samples, i + 1, sums, recent[(i + 1) % 3])
        above, own, below = (
            recent[max(i - 1, 0) % 3],
            recent[i % 3],
            recent[min(i + 1, rows - 1) % 3],
        )
        density[:] = 0
        for a in range(count):
            for b in range(count):
                for j in range(columns):
                    down[j + 1] = above[a, b, j] + own[a, b, j] + below[a, b, j]
                down[0], down[columns + 1] = down[1], down[columns]
                for j in range(columns):
                    around[a, b, j] = down[j] + down[j + 1] + down[j + 2]
                    density[a, j] += np.float32(1) / (around[a, b, j] + noise)
        for j in range(columns):
            mode = 0
            for a in range(count):
                mode = a if density[a, j] > density[mode, j] else mode
            for b in range(count):
                out[i, j, b] = around[mode, b, j]


@kernel
def patch_moments(samples: Array, chosen: Array, mean: Array, variance: Array) -> None:
    """The mean and variance of each pixel, over the samples that are chosen for its patch."""
    kept = chosen.shape[2]
    for plane in range(3):
        for y in range(samples.shape[2]):
            for x in range(samples.shape[3]):
                total = squares = np.int64(0)
                for k in range(kept):
                    value = np.int64(
                        samples[np.uintp(chosen[y // PATCH, x // PATCH, k]), plane, y, x]
                    )
                    total, squares = total + value, squares + value * value
                mean[plane, y, x] = total / kept
                variance[plane, y, x] = (squares - total**2 / kept) / max(kept - 1, 1)
