"""The expected factors of samples with gaps, `LANES` samples at a time.

A standardised sample is x = W z + noise, with z and the noise of unit variance. Given the features
k that it has, z has the mean (I + W[k]ᵀ W[k])⁻¹ W[k]ᵀ x[k]. That system is only as large as z,
however many features and gaps there are.
"""

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.kernels.lanes import (
    LANES,
    all_less,
    element,
    load,
    load_standardised,
    maximum,
    minimum,
    splat,
    store,
    where_less,
)
from bayesight.types import Array

_FARTHEST = 1e12


@inlined
def _solve(lower: Array, x: Array) -> None:
    """In place, by elimination, for a symmetric matrix whose triangle is stored row after row."""
    for i in range(len(x)):
        pivot = 1 / load(lower, i * (i + 3) // 2, 0)
        for k in range(i + 1, len(x)):
            row = k * (k + 1) // 2
            share = load(lower, row + i, 0) * pivot
            for j in range(i + 1, k + 1):
                above = load(lower, j * (j + 1) // 2 + i, 0)
                store(lower, row + j, 0, load(lower, row + j, 0) - share * above)
            store(x, k, 0, load(x, k, 0) - share * load(x, i, 0))
    for i in range(len(x) - 1, -1, -1):
        rest = load(x, i, 0)
        for k in range(i + 1, len(x)):
            rest -= load(lower, k * (k + 1) // 2 + i, 0) * load(x, k, 0)
        store(x, i, 0, rest / load(lower, i * (i + 3) // 2, 0))


@kernel
def expected_factors(
    planes: Array,
    missing: Array,
    centre: Array,
    scale: Array,
    loadings: Array,
    sums: Array,
    out: Array,
) -> None:
    """Row j of `sums` is the triangle of Wᵀ W over the features from j on.

    So a run of features that go missing together, as a date's bands do, costs as much as one.
    """
    lower = np.empty((sums.shape[1], LANES), np.float32)
    z = np.empty((len(out), LANES), np.float32)
    for at in range(0, planes.shape[1], LANES):
        lower[:] = z[:] = 0
        before = splat(0)
        for i in range(len(z)):
            store(lower, i * (i + 3) // 2, 0, splat(1))
        for j in range(len(planes)):
            known = 1 - load(missing, j, at)
            change, before = known - before, known
            if not all_less(change * change, 0.5):
                for i in range(len(lower)):
                    store(lower, i, 0, load(lower, i, 0) + change * element(sums, j, i))
            x = load_standardised(planes, j, at, centre[j], scale[j])
            x = where_less(0.5, known, minimum(maximum(x, -_FARTHEST), _FARTHEST), 0)
            for i in range(len(z)):
                store(z, i, 0, load(z, i, 0) + x * element(loadings, j, i))
        _solve(lower, z)
        for i in range(len(z)):
            store(out, i, at, load(z, i, 0))
