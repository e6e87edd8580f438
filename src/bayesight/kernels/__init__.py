"""Numba loops: arrays in, `out` filled. No I/O, no validation, no threads."""
