import subprocess

import numba
import pytest

from bayesight import pixels
from bayesight.data import INDIAN_PINES, INDIAN_PINES_TRAINING
from bayesight.kernels.ahead import compiling_ahead, usual_kernels
from bayesight.run import running


def test_what_is_compiled_ahead_is_what_a_default_map_calls(tmp_path):
    model = pixels.train(INDIAN_PINES, INDIAN_PINES_TRAINING)
    pixels.classify(INDIAN_PINES, model, tmp_path / "map.tif", preview=True)
    assert [kernel for kernel, types in usual_kernels() if types not in kernel.signatures] == []


@pytest.mark.parametrize(
    ("command_line", "threads", "compiles", "processes"),
    [(True, 2, 2, 1), (True, 2, 0, 0), (True, 1, 1, 0), (False, 2, 1, 0)],
)
def test_only_a_command_that_compiles_starts_a_process_and_it_ends_it(
    monkeypatch, command_line, threads, compiles, processes
):
    started = []

    class Recorded(subprocess.Popen):
        def __init__(self, *args, **keywords):
            super().__init__(*args, **keywords)
            started.append(self)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    with running(command_line=command_line, threads=threads), compiling_ahead():
        for _ in range(compiles):
            numba.njit(lambda: 1)()
    assert [each.returncode is not None for each in started] == [True] * processes
