"""From Gaussian log densities to the posteriors of Student-t classes."""

import numpy as np

from bayesight.kernels.compile import kernel
from bayesight.kernels.lanes import LANES, element, exp, load, log, maximum, splat, store
from bayesight.types import Array


@kernel
def student_posteriors(
    densities: Array, constants: Array, owners: Array, freedom: float, size: int, out: Array
) -> None:
    """`densities` is (components, samples), and the samples are a multiple of `LANES`.

    The two rows of `constants` hold each component's log density at its mean, and the log of
    that density times its prior.
    """
    joints = np.empty((len(owners), LANES), np.float32)
    widen, power = np.float32(2 / freedom), np.float32((freedom + size) / 2)
    for at in range(0, densities.shape[1], LANES):
        most, whole = splat(-np.inf), splat(0)
        for c in range(len(owners)):
            fall = maximum(element(constants, 0, c) - load(densities, c, at), 0)
            joint = element(constants, 1, c) - log(1 + fall * widen) * power
            store(joints, c, 0, joint)
            most = maximum(joint, most)
        for k in range(len(out)):
            store(out, k, at, splat(0))
        for c in range(len(owners)):
            # The floor keeps later sums clear of subnormal floats, which are very slow.
            share = exp(maximum(load(joints, c, 0) - most, -25))
            store(out, owners[c], at, load(out, owners[c], at) + share)
            whole += share
        for k in range(len(out)):
            store(out, k, at, load(out, k, at) / whole)
