"""The one thread pool that serial, GIL-free kernels run under."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from threading import Event
from typing import Protocol, TypeVar

from bayesight.errors import ClusterError, InputError

T = TypeVar("T")
R = TypeVar("R")


class Workers(Protocol):
    """Other processes, which take the place of the threads."""

    @property
    def threads(self) -> int: ...

    def map(
        self,
        work: Callable[[T], R],
        items: Sequence[T],
        most_per_task: int = 1,
        shrink: Callable[[list[R]], list[R]] | None = None,
    ) -> Generator[R, None, None]:
        """Yields in order. `shrink` drops from a task's results what need not be sent back."""


WORKERS: ContextVar[Workers | None] = ContextVar("workers", default=None)
WITHDRAWN: ContextVar[Event | None] = ContextVar("withdrawn", default=None)


def stop_if_withdrawn(*_: object) -> None:
    """For long tasks to call now and then, or to use as progress: nothing interrupts a worker."""
    if (withdrawn := WITHDRAWN.get()) and withdrawn.is_set():
        raise ClusterError("The job was withdrawn.")


def thread_count(threads: int | None) -> int:
    """The number asked for, or every core that this process may use."""
    if threads is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if threads < 1:
        raise InputError(f"threads must be at least 1, not {threads}.")
    return threads


def ordered_map(
    work: Callable[[T], R], items: Iterable[T], threads: int | None = None
) -> Generator[R, None, None]:
    """Map on threads, yielding in order.

    Unlike `Executor.map`, it runs only a few items ahead of the consumer, so memory stays flat.
    """
    count = thread_count(threads)
    if count == 1:
        yield from map(work, items)
        return
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(count)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > count + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
