"""The first background: what each patch shows when nothing covers it."""

import numpy as np

from bayesight.kernels.compile import kernel
from bayesight.types import Array

_PATCH = 4
_NOISE = 3  # levels by which two views of the same ground differ
_OPEN_SHARE = 0.25  # of the samples: how often the ground must show, even in a busy lane


@kernel
def _patch_distances(samples: Array) -> Array:
    """The mean difference in luma between each two samples, over each patch."""
    count, _, height, width = samples.shape
    out = np.zeros((-(-height // _PATCH), -(-width // _PATCH), count, count), np.float32)
    sums = np.zeros(out.shape[1] * _PATCH, np.int16)
    for i in range(len(out)):
        for a in range(count):
            for b in range(a):
                sums[:] = 0
                for y in range(i * _PATCH, min((i + 1) * _PATCH, height)):
                    first, second = samples[a, 0, y], samples[b, 0, y]
                    for x in range(width):
                        sums[x] += abs(np.int16(first[x]) - np.int16(second[x]))
                for j in range(out.shape[1]):
                    total = 0
                    for x in range(_PATCH):
                        total += sums[j * _PATCH + x]
                    out[i, j, a, b] = out[i, j, b, a] = total / _PATCH**2
    return out


@kernel
def open_ground(samples: Array, mean: Array, variance: Array) -> None:
    """The mean and variance of each pixel over the samples in which its patch is most usual.

    Passing objects all differ and the ground repeats, so it is the mode of a patch even where it
    is not the median. Waves and leaves never repeat over a whole patch, and keep their variance.
    """
    count, _, height, width = samples.shape
    distances, kept = _patch_distances(samples), max(int(_OPEN_SHARE * count), min(count, 3))
    rows, columns = distances.shape[:2]
    around = np.empty((count, count), np.float32)
    for i in range(rows):
        for j in range(columns):
            around[:] = 0
            for down in range(-1, 2):
                for across in range(-1, 2):
                    around += distances[
                        min(max(i + down, 0), rows - 1), min(max(j + across, 0), columns - 1)
                    ]
            mode, most = 0, np.float32(0)
            for a in range(count):
                density = np.float32(0)
                for b in range(count):
                    density += np.float32(1) / (around[a, b] + np.float32(9 * _NOISE))
                if density > most:
                    mode, most = a, density
            nearest = np.argsort(around[mode])[:kept]
            for plane in range(3):
                for y in range(i * _PATCH, min((i + 1) * _PATCH, height)):
                    for x in range(j * _PATCH, min((j + 1) * _PATCH, width)):
                        total = squares = 0.0
                        for k in nearest:
                            total += samples[k, plane, y, x]
                            squares += float(samples[k, plane, y, x]) ** 2
                        mean[plane, y, x] = total / kept
                        variance[plane, y, x] = (squares - total**2 / kept) / max(kept - 1, 1)
