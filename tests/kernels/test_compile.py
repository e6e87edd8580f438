import importlib.util
import logging
import sys

import numba
import numpy as np
import pytest

from bayesight.kernels import compile as compiling
from tests.disks import room_for

SOURCE = """
from bayesight.kernels.compile import kernel

@kernel
def last(values):
    return values[-1] * {}
"""


@pytest.fixture
def new_run(tmp_path, monkeypatch):
    """The kernel as a new process would find it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "loop.py").write_text(SOURCE.format(2))

    def load():
        spec = importlib.util.spec_from_file_location("loop", tmp_path / "loop.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "loop", module)
        spec.loader.exec_module(module)
        return module.last

    return load


def test_a_second_run_does_not_compile(new_run):
    assert new_run()(np.arange(4)) == 6
    last = new_run()
    assert last(np.arange(4)) == 6
    assert last.stats.cache_hits


def test_code_that_another_run_filed_under_the_same_number_is_not_used(new_run, tmp_path):
    last, values = new_run(), np.array([1, 2, 300], np.uint16)
    last(values), last(values.astype(np.uint8))
    ours, theirs = sorted(tmp_path.rglob("*.nbc"))
    ours.write_bytes(theirs.read_bytes())
    assert new_run()(values) == 600


def test_code_of_an_earlier_release_is_not_used_after_a_kill(new_run, tmp_path):
    new_run()(np.arange(4))
    (code,) = tmp_path.rglob("*.nbc")
    earlier = code.read_bytes()
    (tmp_path / "loop.py").write_text(SOURCE.format(10))
    new_run()(np.arange(4))
    code.write_bytes(earlier)  # the index was written, and the code not yet
    assert new_run()(np.arange(4)) == 30


def test_a_full_disk_does_not_stop_a_first_run(new_run):
    last = new_run()
    with room_for(20):
        assert last(np.arange(4)) == 6


def test_a_read_only_install_works_and_says_how_to_start_faster(
    new_run, tmp_path, monkeypatch, caplog
):
    # A file in a folder's place stops even root.
    (tmp_path / "__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "__pycache__"))
    compiling._announce_compilation.cache_clear()
    with caplog.at_level(logging.INFO, "bayesight"):
        assert new_run()(np.arange(4)) == 6
    assert "NUMBA_CACHE_DIR" in caplog.text


@pytest.mark.parametrize("suffix", ["nbc", "nbi"])
@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:99], lambda b: b[:-900] + bytes(600) + b[-300:]]
)
def test_a_damaged_cache_is_compiled_again(new_run, tmp_path, suffix, damage):
    new_run()(np.arange(4))
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert new_run()(np.arange(4)) == 6
    mended = new_run()
    assert mended(np.arange(4)) == 6
    assert mended.stats.cache_hits
