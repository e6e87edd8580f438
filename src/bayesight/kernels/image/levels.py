"""The connected regions above every level of a plane, and those of them with the sharpest edge."""

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.types import Array

# A region is kept if none that holds it, up to this many times its area, has a sharper edge.
_GROWTH = 1.4
_PARENT, _HEAD, _TAIL, _AREA, _EDGES, _BEST_HEAD, _BEST_AREA, _RISING = range(8)
_FLUX, _BEST = range(2)


@inlined
def _root(sets: Array, item: int) -> int:
    while sets[item, _PARENT] != item:
        sets[item, _PARENT] = sets[sets[item, _PARENT], _PARENT]
        item = sets[item, _PARENT]
    return item


@inlined
def _keep(sets: Array, steps: Array, k: int, least: int, faintest: float, out: Array) -> None:
    if sets[k, _RISING] and sets[k, _BEST_AREA] >= least and steps[k, _BEST] > faintest:
        out[0, 0] += 1
        out[out[0, 0], 0], out[out[0, 0], 1] = sets[k, _BEST_HEAD], sets[k, _BEST_AREA]


@kernel
def sharpest_regions(
    plane: Array, order: Array, least: int, faintest: float
) -> tuple[Array, Array, Array]:
    """Flood `plane` from the top, in `order`. Returns a list of pixels, and slices of that list.

    A region's sharpness is the mean step across its edge. The steps add up to the sum of the
    Laplacian inside, so they are known for every region as it grows. Regions join by joining
    their chains of pixels, which leaves every earlier region a stretch of the last chain.
    """
    height, width = plane.shape
    owner, following = np.full(plane.size, -1, np.int32), np.full(plane.size, -1, np.int32)
    sets, steps = np.empty((plane.size // 2 + 1, 8), np.int32), np.empty((plane.size // 2 + 1, 2))
    out, count, k = np.zeros((plane.size + 1, 2), np.int32), 0, 0
    for at in order:
        y, x = divmod(np.uint32(at), np.uint32(width))
        k, edges, flux = -1, 0, 0.0
        for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)):
            if not (0 <= y + dy < height and 0 <= x + dx < width):
                continue
            flux += plane[y, x] - plane[y + dy, x + dx]
            other = owner[at + dy * width + dx]
            edges += 1 if other < 0 else -1
            if other < 0:
                continue
            other = _root(sets, other)
            if other == k:
                continue
            if k >= 0:
                if sets[other, _AREA] < sets[k, _AREA]:
                    other, k = k, other
                _keep(sets, steps, k, least, faintest, out)
                following[sets[other, _TAIL]] = sets[k, _HEAD]
                sets[other, _TAIL], sets[k, _PARENT] = sets[k, _TAIL], other
                sets[other, _AREA] += sets[k, _AREA]
                sets[other, _EDGES] += sets[k, _EDGES]
                steps[other, _FLUX] += steps[k, _FLUX]
            k = other
        if k < 0:
            k, count = count, count + 1
            sets[k], steps[k] = 0, 0
            sets[k, _PARENT], sets[k, _HEAD] = k, at
        else:
            following[sets[k, _TAIL]] = at
        owner[at], sets[k, _TAIL] = k, at
        sets[k, _AREA] += 1
        sets[k, _EDGES] += edges
        steps[k, _FLUX] += flux
        sharpness = steps[k, _FLUX] / max(sets[k, _EDGES], 1)
        outgrown = sets[k, _AREA] > _GROWTH * sets[k, _BEST_AREA]
        if outgrown or sharpness > steps[k, _BEST]:
            if outgrown:
                _keep(sets, steps, k, least, faintest, out)
            # Joining another region starts afresh; only a steady decline is no peak.
            joined = sets[k, _AREA] > _GROWTH * sets[k, _BEST_AREA] + 1
            sets[k, _RISING] = joined or sharpness > steps[k, _BEST]
            steps[k, _BEST] = sharpness
            sets[k, _BEST_HEAD], sets[k, _BEST_AREA] = sets[k, _HEAD], sets[k, _AREA]
    chain, at = np.empty(plane.size, np.int32), sets[k, _HEAD]
    for place in range(plane.size):
        chain[place], owner[at], at = at, place, following[at]
    kept = out[1 : out[0, 0] + 1]
    return chain, owner[kept[:, 0]], kept[:, 1].copy()
