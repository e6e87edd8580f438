"""Copies of a command's process, for small pieces of work that hold the GIL.

A new interpreter would take longer to start than such work does.
"""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

from bayesight.errors import BayesightError
from bayesight.run import alone, current

T = TypeVar("T")
R = TypeVar("R")

_MOST_PER_TASK = 4
_TASKS_PER_FORK = 16
_LOGGER = logging.getLogger("bayesight")


def may_fork() -> bool:
    """Not another program's process, nor one in which a thread may hold a lock."""
    own = current().command_line and sys.platform == "linux" and threading.active_count() == 1
    # The pool's locks live there, and some containers lack it.
    return own and current().thread_count > 1 and os.access("/dev/shm", os.W_OK)


def forked_map(work: Callable[[T], R], items: Sequence[T]) -> Generator[R, None, None]:
    """As `ordered_map`, where `may_fork()`. Only results, errors and notes come back, pickled."""
    if len(items) < 2:
        yield from map(work, items)
        return
    # With one to spare, the cores stay busy while another waits for the disk.
    count = min(current().threads or current().thread_count + 1, len(items))
    per_task = min(1 + len(items) // (count * _TASKS_PER_FORK), _MOST_PER_TASK)
    fork = _Fork(lambda index: alone(work, items[index]))
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), fork.begin)
    try:
        for result, notes in pool.map(_Fork.answer, range(len(items)), chunksize=per_task):
            for note in notes:
                _LOGGER.info(note)
            yield result
    except BrokenExecutor as error:
        raise BayesightError("A process of this command was killed. Is memory short?") from error
    finally:
        pool.shutdown(cancel_futures=True)


class _Fork(logging.Handler):
    """The copy's side."""

    this: "_Fork"

    def __init__(self, work: Callable[[int], Any]) -> None:
        super().__init__()
        self._work, self._context, self._notes = work, copy_context(), list[str]()
        # GDAL keeps connections for each thread, and those of the main one are the parent's too.
        self._thread, self._busy = ThreadPoolExecutor(1), threading.RLock()

    def begin(self) -> None:
        _Fork.this, _LOGGER.handlers, _LOGGER.propagate = self, [self], False
        signal.signal(signal.SIGINT, self._leave)
        signal.signal(signal.SIGTERM, self._leave)
        threading.Thread(target=self._leave_with_parent, daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        self._notes.append(record.getMessage())

    @classmethod
    def answer(cls, index: int) -> tuple[Any, list[str]]:
        return cls.this._thread.submit(cls.this._answer, index).result()

    def _answer(self, index: int) -> tuple[Any, list[str]]:
        with self._busy:
            self._notes = []
            return self._context.run(self._work, index), self._notes

    def _leave_with_parent(self) -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            self._leave()

    def _leave(self, *_: object) -> None:
        with self._busy:  # the item in hand is finished, and so leaves no draft
            os._exit(1)
