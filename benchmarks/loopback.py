"""A Dask scheduler and worker processes on the loopback interface."""

import os
import subprocess
import sys

import distributed


class Cluster:
    """Its processes start in a folder of their own, as they would on another machine."""

    def __init__(self, folder, stack, workers=2):
        self._folder, self._stack = folder, stack
        (folder / "scheduler.json").unlink(missing_ok=True)
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        self._options = [*loopback, "--scheduler-file", folder / "scheduler.json"]
        self._start("scheduler", "--port", "0")
        self.workers = [self.start_worker() for _ in range(workers)]
        self.client = stack.enter_context(
            distributed.Client(
                scheduler_file=str(folder / "scheduler.json"), set_as_default=False, timeout=120
            )
        )
        self.address = self.client.scheduler.address
        self.client.wait_for_workers(workers, timeout=120)

    def start_worker(self):
        return self._start("worker", "--no-nanny", "--nthreads", "1")

    def _start(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, *self._options]
        settings = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self._folder)}
        process = subprocess.Popen(
            command, cwd=self._folder, env=settings, stderr=subprocess.DEVNULL
        )
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process

    def tasks_done(self):
        """By each worker."""
        return self.client.run(lambda dask_worker: dask_worker.state.executed_count)
