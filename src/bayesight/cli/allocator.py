"""Keeping freed memory for the next tile. Only a command may: it holds for the whole process."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # as in glibc's malloc.h


def keep_freed_memory() -> None:
    """glibc would return each tile's planes to the system, and fault them in again page by page."""
    if platform.libc_ver()[0] == "glibc":
        # With one arena, what training has freed serves the mapping threads.
        for setting in (_TRIM_THRESHOLD, 2**28), (_MMAP_THRESHOLD, 2**25), (_ARENA_MAX, 1):
            ctypes.CDLL(None).mallopt(*setting)
