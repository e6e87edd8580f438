"""Timing and memory measurement shared by the benchmarks."""

import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

BAYESIGHT = [sys.executable, "-m", "bayesight"]
PEER = [sys.executable, "-P", str(Path(__file__).with_name("peers.py"))]


def fastest(work: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU seconds over several runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


@dataclass(frozen=True, order=True)
class Usage:
    seconds: float
    cpu_seconds: float
    megabytes: float


def usage(command: Sequence[object]) -> Usage:
    """Run a command to its end. Its peak memory includes this process's at the time, on Linux."""
    start = time.perf_counter()
    process = subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, process.args)
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Usage(time.perf_counter() - start, used.ru_utime + used.ru_stime, peak / 1e6)


def machine() -> str:
    cpu_info = Path("/proc/cpuinfo")
    flags = cpu_info.read_text().split() if cpu_info.exists() else []
    vectors = next((name for name in ("avx512f", "avx2", "asimd") if name in flags), "")
    python = platform.python_version()
    return f"{platform.machine()} {vectors}, {os.cpu_count()} cores, Python {python}"
