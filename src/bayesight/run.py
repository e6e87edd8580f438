"""How a job is carried out: on which threads or workers, and how it speaks to its user.

A public function states this once, with `@job`. All that it calls finds it in `current()`, so
nothing in between passes it on, or can lose it.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import shlex
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import Any, Generic, ParamSpec, Protocol, TypeVar

from threadpoolctl import ThreadpoolController

from bayesight.errors import ClusterError, InputError, SkipReason, kept_warnings, warn

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")

Progress = Callable[[str, int, int | None], None]
"""Called as `progress(task, done, total)`; `total` is None when unknown. Raise to cancel."""


def silent(task: str, done: int, total: int | None) -> None:
    """Report nothing."""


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


@dataclass(frozen=True)
class Run:
    threads: int | None = None
    """None for every core."""
    progress: Progress = silent
    workers: Workers | None = None
    withdrawn: Event | None = None
    """On a worker: set once the job's owner no longer wants it."""
    command_line: bool = False
    """Whether messages name flags or keywords."""

    def __post_init__(self) -> None:
        if self.threads is not None and self.threads < 1:
            raise InputError(f"threads must be at least 1, not {self.threads}.")

    @property
    def thread_count(self) -> int:
        if self.threads:
            return self.threads
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1


_USUAL = Run()
_CURRENT: ContextVar[Run] = ContextVar("run", default=_USUAL)


def current() -> Run:
    return _CURRENT.get()


@contextlib.contextmanager
def running(run: Run | None = None, **changes: Any) -> Iterator[None]:
    """Inside the block this thread works under `run`, or the current one, with these changes."""
    token = _CURRENT.set(replace(run or current(), **changes))
    try:
        yield
    finally:
        _CURRENT.reset(token)


def job(function: Callable[P, R]) -> Callable[P, R]:
    """Run a public function under its own `threads` and `progress` arguments.

    One that the caller does not give stays as the enclosing job has it.
    """
    signature = inspect.signature(function)

    @functools.wraps(function)
    def started(*args: P.args, **kwargs: P.kwargs) -> R:
        given = signature.bind_partial(*args, **kwargs).arguments
        stated = {key: given[key] for key in ("threads", "progress") if given.get(key) is not None}
        with running(**stated):
            return function(*args, **kwargs)

    return started


def option(keyword: str, value: object = ..., flag: str = "") -> str:
    """An option as this run's user would write it: `--method qda`, or `method='qda'`.

    `flag` is the whole of the command line's spelling, where it does not follow from the keyword.
    """
    if not current().command_line:
        return f"{keyword}=" + ("" if value is ... else repr(value))
    name = keyword.replace("_", "-")
    if isinstance(value, bool):
        return flag or f"--{'' if value else 'no-'}{name}"
    return flag or f"--{name}" + ("" if value is ... else f" {shlex.quote(str(value))}")


def report(task: str, done: int = 0, total: int | None = None) -> None:
    """Tell of progress. A cancelled job stops here, since nothing else interrupts a thread."""
    stop_if_withdrawn()
    current().progress(task, done, total)


def stop_if_withdrawn() -> None:
    if (withdrawn := current().withdrawn) and withdrawn.is_set():
        raise ClusterError("The job was withdrawn.")


def tracked(items: Iterable[T], task: str, total: int | None) -> Iterator[T]:
    """Yield `items`, reporting each once the caller has dealt with it."""
    report(task, 0, total)
    for done, item in enumerate(items, start=1):
        yield item
        report(task, done, total)


@contextlib.contextmanager
def serial_blas() -> Iterator[None]:
    """For small matrices, or cores that are busy already: idle BLAS threads spin."""
    with _libraries(len(sys.modules)).limit(limits=1, user_api="blas"):
        yield


@functools.lru_cache(maxsize=1)
def _libraries(imported: int) -> ThreadpoolController:
    """Finding them takes as long as mapping a small image, and only an import loads another."""
    return ThreadpoolController()


def alone(work: Callable[[T], R], item: T) -> R:
    """One item of many that are worked on side by side gets one thread, and is silent."""
    with running(threads=1, progress=silent, workers=None):
        return work(item)


def ordered_map(
    work: Callable[[T], R], items: Iterable[T], threads: int | None = None
) -> Generator[R, None, None]:
    """Map on the run's threads, or on so many, yielding in order.

    Unlike `Executor.map`, it runs only a few items ahead of the consumer, so memory stays flat.
    """
    count = threads or current().thread_count
    if count == 1:
        yield from (alone(work, item) for item in items)
        return
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(count)
    try:
        for item in items:
            pending.append(pool.submit(copy_context().run, alone, work, item))
            if len(pending) > count + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass
class Outcomes(Generic[R]):
    """What became of the files of a batch."""

    files: list[Path] = field(default_factory=list)
    results: list[R] = field(default_factory=list)
    skipped: dict[Path, SkipReason] = field(default_factory=dict)
    """Why each of the other files could not be used."""


@dataclass(frozen=True)
class Attempt(Generic[R]):
    """What became of one item: its result, or why it could not be used."""

    found: R | InputError
    warnings: list[str]


def attempt(work: Callable[[T], R], item: T) -> Attempt[R]:
    with kept_warnings() as warnings:
        try:
            return Attempt(work(item), warnings)
        except InputError as error:  # a new one, since its traceback would keep the file's pixels
            return Attempt(type(error)(str(error)), warnings)


def attempts(
    work: Callable[[T], R],
    items: Sequence[T],
    task: str,
    most_per_task: int = 1,
    locally: Callable[..., Generator[Attempt[R], None, None]] = ordered_map,
) -> Generator[Attempt[R], None, None]:
    """The one batch loop: an item to each thread or worker, in order, and past any bad one."""
    each, workers = functools.partial(attempt, work), current().workers
    mapped = workers.map(each, items, most_per_task) if workers else locally(each, items)
    with serial_blas(), contextlib.closing(mapped):
        yield from tracked(mapped, task, len(items))


def each_file(
    work: Callable[[Path], R], files: Sequence[Path], task: str, quiet: bool = False
) -> Outcomes[R]:
    """Work on each file. Every message names its file, and a bad file is left out.

    A batch in which no file is good is an error. `quiet` is for files that will be read again.
    """
    outcomes: Outcomes[R] = Outcomes()
    notes: list[str] = []
    with running(workers=None):
        tried = list(attempts(work, files, task))
    for file, each in zip(files, tried, strict=True):
        notes += [_naming(file, warning) for warning in each.warnings]
        if not isinstance(each.found, InputError):
            outcomes.files.append(file)
            outcomes.results.append(each.found)
            continue
        outcomes.skipped[file] = reason = SkipReason(
            _naming(file, str(each.found)), each.found.gist
        )
        if len(files) == 1:
            raise type(each.found)(reason)
        notes.append(f"Skipped: {reason}")
    if not outcomes.files:
        reasons = " ".join(list(outcomes.skipped.values())[:5])
        raise InputError(f"None of the {len(files)} pictures could be used. {reasons}")
    for note in () if quiet else notes:
        warn(note)
    return outcomes


def _naming(file: Path, message: str) -> str:
    return message if str(file) in message else f"{file}: {message}"
