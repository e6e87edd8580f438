"""Decoding each block of a file once, however many windows, halos and passes want a part of it.

A row of blocks of a long series is more than memory may hold, so decoded blocks wait in one
temporary file, which has no name and is written round and round.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bayesight.io.raster.grid import Window
from bayesight.types import Array

MOST_KEPT_BYTES = 2**32
_OF_FREE_SPACE = 0.25
_LEAST_SIDE = 128
_SIDE, _CELL_BYTES = 512, 2**23  # smaller blocks, and strips, are decoded together up to these
_SLAB = 256  # columns that lie together on the disk: a window reads whole rows of them


def _scratch_folder() -> str:
    """Many systems hold /tmp in memory, and keep /var/tmp for what is large."""
    usual = tempfile.gettempdir()
    unchosen = usual == "/tmp" and "TMPDIR" not in os.environ
    return "/var/tmp" if unchosen and os.access("/var/tmp", os.W_OK) else usual


class _Ring:
    """The latest bytes that were written, each known by how many came before it."""

    def __init__(self) -> None:
        self._folder, self.process = _scratch_folder(), os.getpid()
        self._file = tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
        self._lock, self._written, self._size = threading.Lock(), 0, MOST_KEPT_BYTES
        weakref.finalize(self, self._file.close)

    def put(self, values: Array) -> int:
        with self._lock:
            if self._written < self._size:  # asked as it grows, since others fill the disk too
                room = int(_OF_FREE_SPACE * (shutil.disk_usage(self._folder).free + self._written))
                self._size = min(self._size, max(room, self._written, 1))
            if (left := -self._written % self._size) < values.nbytes:
                self._written += left
            start, self._written = self._written, self._written + values.nbytes
            self._file.seek(start % self._size)
            if values.nbytes > self._size or self._file.write(values.data) < values.nbytes:
                raise OSError("There is no room.")
        return start

    def get(self, start: int, out: Array) -> bool:
        """False if they have been written over."""
        with self._lock:
            self._file.seek(start % self._size)
            return (
                self._written - start <= self._size and self._file.readinto(out.data) == out.nbytes
            )


_RINGS: weakref.WeakValueDictionary[int, _Ring] = weakref.WeakValueDictionary()


def _ring() -> _Ring:
    """One for the process, while any file has blocks in it. A fork must not share its parent's."""
    return _RINGS.get(os.getpid()) or _RINGS.setdefault(os.getpid(), _Ring())


class _Kept(NamedTuple):
    ring: _Ring
    slabs: list[int]
    """Where each starts. It is shaped (rows, planes, columns)."""


class Blocks:
    """Some planes of a file, read through the blocks that have been decoded."""

    def __init__(
        self, whole: Window, block: tuple[int, int], count: int, dtype: np.dtype[Any]
    ) -> None:
        self._whole, self._block, self._count, self._dtype = whole, block, count, dtype
        rows, columns = block
        columns *= _SIDE // columns if columns < _LEAST_SIDE else 1
        most = min(_CELL_BYTES // (min(columns, whole.right) * count * dtype.itemsize), _SIDE)
        self._cell = rows * max(most // rows if rows < _LEAST_SIDE else 1, 1), columns
        self._kept: dict[Window, _Kept] = {}
        self._locks: dict[Window, threading.Lock] = {}

    def read(self, window: Window, decode: Callable[[Window], Array]) -> Array:
        """What is read in whole blocks is not kept, so one pass over a scene writes nothing."""
        cells = self._around(window, self._cell).split(*self._cell)
        if self._around(window, self._block) == window and not all(map(self._kept.get, cells)):
            return decode(window)
        out = np.empty((self._count, *window.shape), self._dtype)
        for wait in (False, True):  # threads that come together share out the work
            cells = [cell for cell in cells if not self._fill(out, window, cell, decode, wait)]
        return out

    def _around(self, window: Window, shape: tuple[int, int]) -> Window:
        (top, left, bottom, right), (rows, columns) = window, shape
        return Window(
            top - top % rows,
            left - left % columns,
            min(bottom + -bottom % rows, self._whole.bottom),
            min(right + -right % columns, self._whole.right),
        )

    def _fill(
        self,
        out: Array,
        window: Window,
        cell: Window,
        decode: Callable[[Window], Array],
        wait: bool,
    ) -> bool:
        if not (lock := self._locks.setdefault(cell, threading.Lock())).acquire(wait):
            return False
        try:
            if not self._recall(out, window, cell):
                values, part = decode(cell), cell.grown(0, window)
                out[:, *part.within(window)] = values[:, *part.within(cell)]
                self._keep(cell, values.swapaxes(0, 1))
        finally:
            lock.release()
        return True

    def _keep(self, cell: Window, rows: Array) -> None:
        with contextlib.suppress(OSError):  # a full disk only means decoding again
            ring, lefts = _ring(), range(0, rows.shape[2], _SLAB)
            slabs = (np.ascontiguousarray(rows[..., left : left + _SLAB]) for left in lefts)
            self._kept[cell] = _Kept(ring, list(map(ring.put, slabs)))

    def _recall(self, out: Array, window: Window, cell: Window) -> bool:
        if not (kept := self._kept.get(cell)) or kept.ring.process != os.getpid():
            return False
        top, left, bottom, right = cell.grown(0, window)
        for start in range(left - (left - cell.left) % _SLAB, right, _SLAB):
            slab = Window(top, start, bottom, min(start + _SLAB, cell.right))
            rows = np.empty((bottom - top, self._count, slab.right - start), self._dtype)
            place = kept.slabs[(start - cell.left) // _SLAB] + (top - cell.top) * rows[0].nbytes
            if not kept.ring.get(place, rows):
                return False
            part = slab.grown(0, window)
            out[:, *part.within(window)] = rows.swapaxes(0, 1)[:, *part.within(slab)]
        return True
