"""Keeping freed memory for the next tile. Only a command may: it holds for the whole process."""

import ctypes
import platform

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # as in glibc's malloc.h


def keep_freed_memory() -> None:
    """glibc would return each tile's planes to the system, and fault them in again page by page."""
    if platform.libc_ver()[0] == "glibc":
        # A thread's heap, of 64 MB, is kept only if the pad is as large.
        for setting in (_TRIM_THRESHOLD, 2**28), (_TOP_PAD, 2**26), (_MMAP_THRESHOLD, 2**25):
            ctypes.CDLL(None).mallopt(*setting)
