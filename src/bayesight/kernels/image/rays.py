"""What lies round a pixel, along rays. Planes are flattened as in `filters`."""

import numpy as np

from bayesight.kernels.compile import kernel
from bayesight.kernels.lanes import LANES, load, maximum, minimum, splat, store
from bayesight.types import Array

N_RAY_PLANES = 10


@kernel
def enclosure(level: Array, slope: Array, rays: Array, first: int, last: int, out: Array) -> None:
    """How far the level falls and rises along each ray, and the steepest slope on it.

    `rays` is (directions, steps) of offsets, with each direction's opposite half way on. `out`
    gets the least, mean and most over the directions, so no turn of the picture changes it.
    """
    half = len(rays) // 2
    met = np.empty((3, LANES * len(rays)), np.float32)
    for at in range(first, last, LANES):
        centre = load(level, 0, at)
        for way in range(len(rays)):
            fall, rise, steep = splat(-1e9), splat(-1e9), splat(0)
            for offset in rays[way]:
                step = load(level, 0, at + offset) - centre
                fall, rise = maximum(fall, splat(0) - step), maximum(rise, step)
                steep = maximum(steep, load(slope, 0, at + offset))
            store(met, 0, way * LANES, fall)
            store(met, 1, way * LANES, rise)
            store(met, 2, way * LANES, steep)
        for kind in range(3):
            least, whole, most, both = splat(1e9), splat(0), splat(-1e9), splat(-1e9)
            for way in range(half):
                one, other = load(met, kind, way * LANES), load(met, kind, (way + half) * LANES)
                least, most = (
                    minimum(least, minimum(one, other)),
                    maximum(most, maximum(one, other)),
                )
                whole, both = whole + one + other, maximum(both, minimum(one, other))
            store(out, 2 * kind, at, least)
            store(out, 2 * kind + 1, at, whole * (0.5 / half))
            if kind < 2:  # a ridge or a valley falls or rises both ways along some line
                store(out, 6 + 2 * kind, at, most)
                store(out, 7 + 2 * kind, at, both)
