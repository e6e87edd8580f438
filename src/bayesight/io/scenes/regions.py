"""Decoding once for several tiles: those that split a block, or whose halos reach into it."""

import contextlib
import itertools
import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from bayesight.io.raster.grid import Grid, Window

Read = Callable[[Window], tuple[Any, ...]]
"""Gives arrays, or None, whose last two axes are the window's."""


class Region:
    """A window of a scene around some tiles. What is read of it is kept for them all."""

    def __init__(self, grid: Grid, window: Window) -> None:
        self._grid, self._window = grid, window
        self._held: dict[object, tuple[Any, ...]] = {}
        self._locks: dict[object, threading.Lock] = {}

    def _load(self, key: object, read: Read, wait: bool) -> None:
        lock = self._locks.setdefault(key, threading.Lock())
        if key not in self._held and lock.acquire(blocking=wait):
            try:
                self._held[key] = self._held.get(key) or read(self._window)
            finally:
                lock.release()


_SERVING: ContextVar[Sequence[Region]] = ContextVar("regions", default=())


@contextlib.contextmanager
def serving(regions: Sequence[Region]) -> Iterator[None]:
    """Reads inside the block come from these, which must not overlap."""
    token = _SERVING.set(regions)
    try:
        yield
    finally:
        _SERVING.reset(token)


def read_each(
    reads: Mapping[object, Read], grid: Grid, window: Window
) -> Iterator[tuple[Any, ...]]:
    """What each gives for a window, in arrays that the caller may change."""
    regions = [each for each in _SERVING.get() if each._grid is grid]
    shared = {each: window.grown(0, each._window) for each in regions}
    shared = {each: part for each, part in shared.items() if min(part.shape) > 0}
    if not shared or sum(math.prod(part.shape) for part in shared.values()) < math.prod(
        window.shape
    ):
        yield from (read(window) for read in reads.values())
        return
    for region, (key, read) in itertools.product(shared, reads.items()):
        region._load(key, read, wait=False)  # threads that come together share out the work
    for key, read in reads.items():
        for region in shared:
            region._load(key, read, wait=True)
        columns = zip(*(region._held[key] for region in shared), strict=True)
        yield tuple(_joined(arrays, shared, window) for arrays in columns)


def _joined(arrays: Sequence[Any], shared: Mapping[Region, Window], window: Window) -> Any:
    """Beside arrays, None stands for zeros."""
    whole = None
    for array, (region, part) in zip(arrays, shared.items(), strict=True):
        if array is not None:
            if whole is None:
                whole = np.zeros((*array.shape[:-2], *window.shape), array.dtype)
            whole[..., *part.within(window)] = array[..., *part.within(region._window)]
    return whole
