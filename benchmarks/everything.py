"""Every feature through the command line and Python, beside what a user would write instead.

Usage: python -m benchmarks.everything SCRATCH_FOLDER [WORD ...] [--sizes small,large,huge] [--cpu]

With words, only the features whose names hold one of them. Inputs are kept for the next run.
"""

import argparse
import contextlib
import importlib
import os
import shutil
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.features import FEATURES, Feature, Input
from benchmarks.measure import BAYESIGHT, PEER, Usage, machine, usage

SIZES = ("small", "large", "huge")
HEADER = "Feature", "Input", "Command, s", "MB", "Python, s", "Instead", "s", "MB", "Speed-up"


def apart(function, *arguments):
    """In a process that takes its memory with it, since a child's peak starts from its parent's."""
    with ProcessPoolExecutor(1, initializer=warnings.simplefilter, initargs=["ignore"]) as pool:
        return pool.submit(function, *arguments).result()


def _make(maker: str, size: int) -> None:
    getattr(importlib.import_module("benchmarks.inputs"), maker)(size)


def folder_of(input: Input, size: int, scratch: Path) -> Path:
    folder = scratch / f"{input.maker}-{size}"
    if not folder.exists():
        draft = tempfile.mkdtemp(dir=scratch)
        with contextlib.chdir(draft):
            apart(_make, input.maker, size)
        Path(draft).rename(folder)
    return folder


@contextlib.contextmanager
def inside(folder: Path):
    """With an empty folder for outputs."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "out").mkdir()
    with contextlib.chdir(folder):
        yield


def calls(code: str, folders: list[Path]) -> list[Usage]:
    """One after the other in one process, as in a notebook."""
    import bayesight

    packages = {name: getattr(bayesight, name) for name in bayesight.__all__ if f"{name}." in code}
    used = []
    for folder in folders:
        with inside(folder):
            wall, cpu = time.perf_counter(), time.process_time()
            exec(code, packages)
            used.append(Usage(time.perf_counter() - wall, time.process_time() - cpu, 0))
    return used


def run(command: list[str], folder: Path) -> Usage:
    with inside(folder):
        return usage(command)


def rows(feature: Feature, sizes: list[int], scratch: Path, clock: str):
    smallest = folder_of(feature.input, feature.input.sizes[0], scratch)
    folders = [folder_of(feature.input, size, scratch) for size in sizes]
    # The first call imports and compiles, and is left out.
    _, *called = apart(calls, feature.python, [smallest, *folders])
    program, *words = feature.peer.split()
    peer = [*BAYESIGHT, *words] if program == "bayesight" else [*PEER, program, *words]
    for size, folder, call in zip(sizes, folders, called, strict=True):
        ours, theirs = run([*BAYESIGHT, *feature.command.split()], folder), run(peer, folder)
        own, python, other = (getattr(used, clock) for used in (ours, call, theirs))
        yield (
            *(feature.name, feature.input.text.format(size)),
            *(f"{own:.2f}", f"{ours.megabytes:.0f}", f"{python:.2f}"),
            *(feature.instead, f"{other:.2f}", f"{theirs.megabytes:.0f}", f"{other / own:.2f}"),
        )


def demo_rows(scratch: Path, clock: str):
    with tempfile.TemporaryDirectory() as empty:
        for name in ("demo, the first on a machine", "demo"):
            used = run(["env", f"NUMBA_CACHE_DIR={empty}", *BAYESIGHT, "demo", "out"], scratch)
            yield name, "145 x 145 x 25", f"{getattr(used, clock):.2f}", f"{used.megabytes:.0f}"


def show(table) -> None:
    for cells in table:
        print("|", " | ".join([*cells, *[""] * (len(HEADER) - len(cells))]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--sizes", default="small,large")
    parser.add_argument("--cpu", action="store_true", help="CPU seconds, for a busy machine")
    given = parser.parse_args()
    scratch, clock = given.scratch.resolve(), "cpu_seconds" if given.cpu else "seconds"
    if given.cpu:  # threads that spin while they wait would count against the peers
        os.environ["OMP_WAIT_POLICY"] = "passive"
    scratch.mkdir(parents=True, exist_ok=True)
    print(machine(), file=sys.stderr)
    show([HEADER, ["---"] * len(HEADER)])
    if any(word in "demo" for word in given.words):
        show(demo_rows(scratch, clock))
    for feature in FEATURES:
        if any(word in feature.name for word in given.words):
            sizes = [feature.input.sizes[SIZES.index(size)] for size in given.sizes.split(",")]
            show(rows(feature, sizes, scratch, clock))


if __name__ == "__main__":
    main()
