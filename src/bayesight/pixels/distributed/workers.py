"""Dask workers in place of threads.

The scheduler unpickles what is defined here, so this file imports nothing heavy.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import logging
import os
import pickle
import secrets
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from bayesight import __version__
from bayesight.errors import (
    BayesightError,
    ClusterError,
    MissingExtraError,
    UnreadableError,
    without_causes,
)
from bayesight.run import Run, current, option, running, serial_blas, stop_if_withdrawn

try:
    import cloudpickle
    import distributed
except ImportError as error:
    raise MissingExtraError("Working on a Dask scheduler", "dask") from error

T = TypeVar("T")
R = TypeVar("R")

_CONNECT_SECONDS = 10
_PATIENCE_SECONDS = 5
_WIND_DOWN_SECONDS = 10
_TASKS_PER_THREAD = 4
_LEAST_TASKS_AHEAD = 128
_MOST_SENDINGS = 12  # of half a minute each, where Dask gives up on a silent worker after five
_PYTHON = "{}.{}".format(*sys.version_info)


@contextlib.contextmanager
def on_scheduler(scheduler: Any) -> Iterator[None]:
    """Inside the block, pixels are read, scored and written by the workers of a Dask scheduler.

    Every worker needs this release of bayesight, and must see the inputs and the output folder
    under the same paths.

    Parameters
    ----------
    scheduler
        An address, a scheduler file, a Dask cluster or a `distributed.Client`.
    """
    with contextlib.ExitStack() as stack:
        if not isinstance(scheduler, distributed.Client):
            scheduler = stack.enter_context(_connect(scheduler))
        stack.enter_context(running(workers=DaskWorkers(scheduler)))
        yield


def _connect(scheduler: Any) -> Any:
    # Given no address, Dask would start a cluster of its own.
    if not scheduler:
        raise ClusterError("The scheduler's address is empty. It looks like tcp://HOST:8786.")
    try:
        address = scheduler
        if isinstance(scheduler, str | os.PathLike):
            address = os.fspath(scheduler)
            if Path(address).is_file():
                address = json.loads(Path(address).read_bytes())["address"]
            distributed.comm.addressing.get_address_host_port(address)  # a Client would hang on it
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, OverflowError, LookupError, TypeError) as error:
        raise ClusterError(
            f"Cannot reach a Dask scheduler at {scheduler}: {error}. Give the address that "
            "`dask scheduler` prints, such as tcp://HOST:8786, or its --scheduler-file."
        ) from error


class DaskWorkers:
    def __init__(self, client: Any) -> None:
        self._client = client

    @property
    def threads(self) -> int:
        with _plain_errors():
            return max(sum(self._client.nthreads().values()), 1)

    def map(
        self,
        work: Callable[[T], R],
        items: Sequence[T],
        most_per_task: int = 1,
        shrink: Callable[[list[R]], list[R]] | None = None,
    ) -> Generator[R, None, None]:
        size = min(max(len(items) // (_TASKS_PER_THREAD * self.threads), 1), most_per_task)
        job, pending = _SentJob(cloudpickle.dumps((work, shrink)), self._client.id), deque[Any]()
        with _plain_errors():
            try:
                self._send(job)
                for start in range(0, len(items), size):
                    batch = job.name, pickle.dumps(items[start : start + size])
                    pending.append(self._client.submit(_run, *batch, key=f"{job.name}-{start}"))
                    if self._is_far_ahead(len(pending)):
                        yield from self._results(pending.popleft())
                while pending:
                    yield from self._results(pending.popleft())
            finally:
                self._withdraw(job, list(pending))

    def _send(self, job: _SentJob) -> None:
        """Dask fails the whole sending if one worker is lost during it."""
        self._client.register_plugin(_Janitor())
        for _ in range(_MOST_SENDINGS - 1):
            with contextlib.suppress(OSError):
                self._client.register_plugin(job)
                return
            self._client.nthreads()  # raises if it is the scheduler that is lost
        self._client.register_plugin(job)

    def _is_far_ahead(self, tasks: int) -> bool:
        """The threads are counted anew, as workers may have joined."""
        return tasks > _LEAST_TASKS_AHEAD and tasks > _TASKS_PER_THREAD * self.threads

    def _results(self, future: Any) -> list[Any]:
        told = False
        while True:
            try:
                return pickle.loads(future.result(_PATIENCE_SECONDS))
            except TimeoutError:
                if future.status == "error":
                    raise
                if not told and (told := not self._client.nthreads()):
                    logging.getLogger("bayesight").info("Waiting for the scheduler to get workers.")

    def _withdraw(self, job: _SentJob, pending: list[Any]) -> None:
        if self._client.status == "running":
            with contextlib.suppress(OSError, ValueError):  # whatever went wrong first says more
                self._client.cancel(pending)
                self._client.unregister_worker_plugin(job.name)


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    lost = distributed.comm.core.CommClosedError, distributed.client.FutureCancelledError
    try:
        yield
    except distributed.KilledWorker as error:
        raise ClusterError(
            "Several workers died on the same part of the job. Give them more memory or fewer "
            f"threads, or use a smaller {option('tile_size')}."
        ) from error
    except (*lost, distributed.client.ClosedClientError) as error:
        raise ClusterError(f"The scheduler went away, or cancelled the job: {error}") from error
    except ModuleNotFoundError as error:
        raise ClusterError(
            f"The cluster lacks {error.name}. Install bayesight[dask] on all its machines."
        ) from error


class _SentJob(distributed.WorkerPlugin):
    """Work that is sent once to each worker, even one that joins late, and not with each task.

    Scattered data would be lost with its worker, and would draw every task to that worker.
    """

    def __init__(self, pickled: bytes, client: str) -> None:
        self.name = f"bayesight-{secrets.token_hex(8)}-{client}"
        self._pickled, self._version, self._python = pickled, __version__, _PYTHON
        self._run = Run(threads=1, command_line=current().command_line)

    def setup(self, worker: Any) -> None:
        self._opened: Any = None
        self._cleanup = contextlib.ExitStack()
        self._lock, self._running, self._withdrawn = threading.Lock(), 0, threading.Event()

    def run(self, items: Sequence[Any]) -> list[Any]:
        if self._version != __version__:
            raise ClusterError(
                f"A worker has bayesight {__version__}, and this is {self._version}. "
                "Install the same release on every machine."
            )
        if self._python != _PYTHON and b"CodeType" in self._pickled:  # bytecode would crash it
            raise ClusterError(
                f"A worker has Python {_PYTHON}, and this is {self._python}. "
                "This job needs the same on every machine."
            )
        with self._lock:
            if self._opened is None:
                self._opened = pickle.loads(self._pickled)
                self._cleanup.enter_context(serial_blas())  # as under threads
            work, shrink = self._opened
            self._running += 1
        results = []
        try:
            with running(self._run, withdrawn=self._withdrawn):
                for item in items:
                    stop_if_withdrawn()
                    results.append(work(item))
            return shrink(results) if shrink else results
        finally:
            with self._lock:
                self._running -= 1

    async def teardown(self, worker: Any) -> None:
        """Let tasks end first: after a failure, the folder that they write to is removed next."""
        self._withdrawn.set()
        deadline = time.monotonic() + _WIND_DOWN_SECONDS
        while self._running and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        self._cleanup.close()


class _Janitor(distributed.SchedulerPlugin):
    """Withdraws the jobs of a client that was killed, which workers would otherwise keep."""

    name, idempotent = "janitor-of-bayesight", True

    def remove_client(self, scheduler: Any, client: str) -> None:
        for name in scheduler.worker_plugins:
            if name.startswith("bayesight-") and name.endswith(client):
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, name)


def _run(job: str, items: bytes) -> bytes:
    worker = distributed.get_worker()
    plugin: Any = worker.plugins[job]
    try:
        return pickle.dumps(plugin.run(pickle.loads(items)))
    except UnreadableError as error:
        failure: BaseException = UnreadableError(
            f"{error}\nThat was on the worker {worker.address}. Each needs the file under the same "
            "path, and its own credentials and GDAL settings."
        )
    except BayesightError as error:
        failure = without_causes(error)
    raise failure
