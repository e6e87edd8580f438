"""Decoding once for several tiles, where a scene has so many bands that tiles must be small."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from bayesight.io.raster.grid import Grid, Window

Read = Callable[[Window], tuple[Any, ...]]
"""Gives arrays, or None, whose last two axes are the window's."""


class Region:
    """A window of a scene around some tiles. What is read of it is kept for them all."""

    def __init__(self, grid: Grid, window: Window) -> None:
        self._grid, self._window = grid, window
        self._held: dict[object, tuple[Any, ...]] = {}
        self._locks: dict[object, threading.Lock] = {}

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        token = _SERVING.set(self)
        try:
            yield
        finally:
            _SERVING.reset(token)

    def _load(self, key: object, read: Read, wait: bool) -> None:
        lock = self._locks.setdefault(key, threading.Lock())
        if key not in self._held and lock.acquire(blocking=wait):
            try:
                self._held[key] = self._held.get(key) or read(self._window)
            finally:
                lock.release()


_SERVING: ContextVar[Region | None] = ContextVar("region", default=None)


def read_each(
    reads: Mapping[object, Read], grid: Grid, window: Window
) -> Iterator[tuple[Any, ...]]:
    """What each gives for a window, in arrays that the caller may change."""
    region = _SERVING.get()
    if region is None or region._grid is not grid or window.grown(0, region._window) != window:
        yield from (read(window) for read in reads.values())
        return
    for key, read in reads.items():  # threads that come together share out the files
        region._load(key, read, wait=False)
    for key, read in reads.items():
        region._load(key, read, wait=True)
        where = (..., *window.within(region._window))
        yield tuple(None if part is None else part[where].copy() for part in region._held[key])
