"""Each runs in a process of its own, which has no other threads."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from bayesight import pixels
from tests.pixels.fields import fields
from tests.scenes import read_raster, write_raster

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks")

START = """
import logging, os, signal, threading, time
from bayesight.forks import forked_map, may_fork
from bayesight.run import running
logging.basicConfig(level="INFO", format="%(message)s")
with running(command_line=True, threads=2):
"""


def script(body):
    return [sys.executable, "-c", START + body]


def test_results_and_notes_come_back_in_order_from_other_processes():
    body = """
    work = lambda n: logging.getLogger("bayesight").info(n) or (n * n, os.getpid())
    squares, owners = zip(*forked_map(work, range(200)))
    assert may_fork() and squares == tuple(n * n for n in range(200)) and os.getpid() not in owners
    threading.Thread(target=time.sleep, args=[9], daemon=True).start()
    assert not may_fork()
    """
    done = subprocess.run(script(body), capture_output=True, text=True, check=True)
    assert done.stderr.split() == [str(n) for n in range(200)]


@pytest.mark.parametrize(
    ("work", "error"), [("1 / n", "ZeroDivisionError"), ("os.kill(os.getpid(), 9)", "was killed")]
)
def test_a_failure_ends_the_job(work, error):
    body = f"    list(forked_map(lambda n: {work}, range(9)))"
    assert error in subprocess.run(script(body), capture_output=True, text=True).stderr


@pytest.mark.parametrize(("kill", "how"), [(os.kill, "SIGKILL"), (os.killpg, "SIGINT")])
def test_forks_finish_what_is_in_hand_and_end_with_the_command(kill, how):
    body = """
    work = lambda n: (os.write(1, b"("), time.sleep(0.1), os.write(1, b")"))
    list(forked_map(work, range(9999)))
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(script(body), bufsize=0, start_new_session=True, **pipes) as command:
        said = command.stdout.read(1)
        time.sleep(0.25)
        kill(command.pid, getattr(signal, how))
        said += command.communicate(timeout=60)[0]  # once no process holds the pipe
    assert said.count(b"(") == said.count(b")")


def test_a_large_folder_gets_the_maps_that_threads_make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("images").mkdir()
    image, _, labels = fields((60, 60))
    pixels.train(image, labels, method="qda").save("m.model")
    for number in range(40):
        rolled = np.roll(image, number, axis=0)
        write_raster(Path(f"images/{number}.tif"), rolled, compress="deflate", blockysize=8)
    Path("images/7.tif").write_bytes(b"damaged")
    words = ["pixels", "classify", "images", "--model", "m.model", "-o", "forks", "--threads", "2"]
    done = subprocess.run(
        [sys.executable, "-m", "bayesight", *words],
        env=os.environ | {"GDAL_NUM_THREADS": "2"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert "Mapped 39 of 40" in done.stdout
    assert "No map for images/7.tif" in done.stderr
    Path("images/7.tif").unlink()
    for outcome in pixels.classify_folder("images", "m.model", "threads").outcomes:
        forked = read_raster(Path("forks", outcome.map.name))
        np.testing.assert_array_equal(forked, read_raster(outcome.map))
