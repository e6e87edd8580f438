"""Counting and translating small codes, which NumPy would first widen to 64 bits."""

import numpy as np

from bayesight.kernels.compile import kernel
from bayesight.types import Array


@kernel
def count_codes(codes: Array, counts: Array) -> None:
    """Add to `counts`, which has an entry for each code."""
    # Neighbours are mostly equal, and four tables keep each increment from waiting on the last.
    tables = np.zeros((4, len(counts)), np.int64)
    for at in range(len(codes)):
        tables[at & 3, codes[at]] += 1
    for table in tables:
        for code in range(len(counts)):
            counts[code] += table[code]


@kernel
def look_up(codes: Array, table: Array, out: Array) -> None:
    for at in range(len(codes)):
        out[at] = table[codes[at]]
