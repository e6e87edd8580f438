"""Compiling on a second core, when the first map is made on a machine.

Numba compiles one kernel at a time in a process. So another process starts on those that training
needs last, and goes on to those of mapping. The job finds them in the cache when it comes to them.
"""

import contextlib
import gc
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from numba import types
from numba.core import event

from bayesight.run import current


def usual_kernels() -> list[tuple[Any, tuple[Any, ...]]]:
    """What the default model calls on a scene of 16 bits, with the arguments' types."""
    from bayesight.kernels import perceptron, tally
    from bayesight.kernels.gaussian import novelty, posteriors, scoring
    from bayesight.kernels.image import filters

    whole, real = types.int64, types.float64
    planes, codes, indices, reals = types.float32[:, ::1], types.uint8[::1], whole[::1], real[::1]
    classes = indices, reals, reals, planes, types.float32[::1], indices, types.uint8[:, ::1]
    return [
        (posteriors.sharpened, (planes, real, real, planes, planes)),
        (posteriors.softmax, (planes, planes)),
        (perceptron.forward, (planes, planes, planes, indices, planes)),
        (filters.derivatives, (planes, planes, whole, whole, whole, whole, planes)),
        (scoring.score_linear, (planes, *classes, planes)),
        (filters.blur, (planes, planes, planes, whole, whole, whole, planes, planes)),
        (filters.squared_steps, (planes, planes, indices, whole, whole, planes)),
        (filters.diffuse, (planes, planes, whole, whole, whole, planes, planes)),
        (scoring.score_quadratic, (types.uint16[:, ::1], *classes, planes, planes)),
        (novelty.least_products, (planes, planes, planes, reals)),
        (tally.count_codes, (codes, indices)),
        (tally.look_up, (codes, codes, codes)),
    ]


class _Compiler(event.Listener):
    """Starts at the first kernel that is not in the cache."""

    process: subprocess.Popen[bytes] | None = None

    def on_start(self, _: event.Event) -> None:
        if self.process is None:
            command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
            with contextlib.suppress(OSError):  # the job then compiles them all itself
                self.process = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)

    def on_end(self, _: event.Event) -> None:
        pass


@contextlib.contextmanager
def compiling_ahead() -> Iterator[None]:
    """Only for a command: inside another program, `sys.executable` may be that program."""
    if not current().command_line or current().thread_count == 1:
        yield
        return
    compiler = _Compiler()
    try:
        with event.install_listener("numba:compile", compiler):
            yield
    finally:
        if compiler.process:
            compiler.process.kill()
            compiler.process.wait()


if __name__ == "__main__":
    gc.disable()  # it would take a fifth of the time
    for kernel, arguments in usual_kernels():
        kernel.compile(arguments)
