"""Work that goes on behind the page, which can watch it and call it off."""

import ctypes
import logging
import sys
import threading
from collections.abc import Callable
from contextvars import copy_context
from typing import Generic, Literal, TypeVar

from bayesight.errors import BayesightError, kept_warnings
from bayesight.run import running

T = TypeVar("T")
Status = Literal["running", "done", "failed", "cancelled"]


class _CalledOff(BaseException):
    """Not an Exception, which a batch would take for the fault of one file."""


class BackgroundTask(Generic[T]):
    """Runs on its own thread. Once cancelled, it stops at its next report of progress."""

    def __init__(self, work: Callable[[], T]) -> None:
        self.status: Status = "running"
        self.result: T | None = None
        self.error, self.warnings = "", list[str]()
        self.step: tuple[str, float | None] = ("Starting", None)
        """What it is doing, and the share of that which is done."""
        self._cancelled = threading.Event()
        self._thread = threading.Thread(target=copy_context().run, args=[self._run, work])
        self._thread.start()

    def cancel(self) -> None:
        self._cancelled.set()

    def wait(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)

    def _progress(self, task: str, done: int, total: int | None) -> None:
        if self._cancelled.is_set():
            raise _CalledOff
        if task != self.step[0]:
            _release_memory()
        self.step = task, done / total if total and done < total else None

    def _run(self, work: Callable[[], T]) -> None:
        try:
            with running(progress=self._progress), kept_warnings() as self.warnings:
                self.result = work()
            self.status = "done"
        except _CalledOff:
            self.status = "cancelled"
        except Exception as error:  # the page must hear of it, whatever it is
            if not isinstance(error, BayesightError | OSError):
                logging.getLogger("bayesight").exception("Work for the page failed.")
            self.error, self.status = str(error) or type(error).__name__, "failed"
        finally:
            _release_memory()


class LatestTask(Generic[T]):
    """The task for whatever was last asked about. Asking about something else calls it off."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._subject: object = None
        self.task: BackgroundTask[T] | None = None

    def of(self, subject: object, work: Callable[[], T]) -> BackgroundTask[T]:
        with self._lock:
            before = self.task
            if before and subject == self._subject and before.status != "cancelled":
                return before

            def in_turn() -> T:
                nonlocal before
                if before:
                    before.cancel()
                    before.wait()
                before = None  # or each task would keep all the results before it
                return work()

            self._subject, self.task = subject, BackgroundTask(in_turn)
            return self.task

    def result_for(self, subject: object) -> T | None:
        """Starts nothing."""
        with self._lock:
            return self.task.result if self.task and subject == self._subject else None

    def cancel(self) -> None:
        if self.task:
            self.task.cancel()

    def close(self) -> None:
        if self.task:
            self.task.cancel()
            self.task.wait()


def _release_memory() -> None:
    """The GNU C library keeps what one thread has freed from the others, unless asked."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
