"""Dask workers beside local threads on the same cores: time, and bytes through the scheduler.

Usage: python -m benchmarks.scale SCRATCH_FOLDER [SIZE [REPEATS [JOB_WORD ...]]]
"""

import contextlib
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import psutil

from bayesight import pixels
from bayesight.run import current
from benchmarks.loopback import Cluster
from benchmarks.measure import BAYESIGHT, machine, usage
from benchmarks.scenes import scene_files


def count_bytes(dask_scheduler) -> None:
    """Run on the scheduler, all of whose connections pass through these two methods."""
    from tornado.iostream import IOStream

    def counted(method):
        def wrapper(*arguments):
            count = method(*arguments)
            dask_scheduler.traffic += count or 0
            return count

        return wrapper

    dask_scheduler.traffic = 0
    IOStream.read_from_fd = counted(IOStream.read_from_fd)
    IOStream.write_to_fd = counted(IOStream.write_to_fd)


def jobs(folder: Path, size: int) -> dict:
    """Each takes the output's extension."""
    image, plots = scene_files(folder, size)
    truth = scene_files(folder, size, dense=True)[1]

    def classify(model, suffix, scene=image):
        pixels.classify(scene, model, folder / f"map{suffix}", overwrite=True)

    def cluster(suffix):
        pixels.cluster(image, folder / f"map{suffix}", 8, overwrite=True)

    qda, default = pixels.train(image, plots, method="qda"), pixels.train(image, plots)
    quarter, its_plots = scene_files(folder, size // 2)
    spatial = pixels.train(quarter, its_plots, features="smooth,texture", context=2)
    (folder / "batch").mkdir(exist_ok=True)
    for link in (folder / "batch" / f"{number}.tif" for number in range(4)):
        link.unlink(missing_ok=True)
        link.symlink_to(image)

    def batch(_):
        pixels.classify_folder(folder / "batch", qda, folder / "maps", overwrite=True)

    qda.save(folder / "qda.model", overwrite=True)
    print(f"The default model: {default.explanation}\n")
    return {
        "train QDA, every pixel labelled": (lambda _: pixels.train(image, truth, method="qda"), ""),
        "train the default, 1% labelled": (lambda _: pixels.train(image, plots), ""),
        "cluster, k = 8, to VRT": (cluster, ".vrt"),
        "classify QDA to VRT": (partial(classify, qda), ".vrt"),
        "classify QDA to Zarr": (partial(classify, qda), ".zarr"),
        "classify QDA to one GeoTIFF": (partial(classify, qda), ".tif"),
        "classify QDA, a folder of four such scenes": (batch, ""),
        "classify the default to VRT": (partial(classify, default), ".vrt"),
        "classify a quarter with features, to VRT": (
            partial(classify, spatial, scene=quarter),
            ".vrt",
        ),
    }


def timed(work, cluster: Cluster) -> tuple[float, float, int]:
    """Seconds, CPU seconds in every process, and the scheduler's bytes."""
    processes = [psutil.Process(), *psutil.Process().children()]

    def now():
        traffic = cluster.client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.traffic)
        return time.perf_counter(), sum(sum(p.cpu_times()[:2]) for p in processes), traffic

    before = now()
    work()
    return tuple(after - start for after, start in zip(now(), before, strict=True))


def row(name: str, local: tuple, remote: tuple) -> str:
    return (
        f"| {name} | {local[0]:.2f} | {remote[0]:.2f} | {remote[0] / local[0]:.2f} "
        f"| {local[1]:.1f} | {remote[1]:.1f} | {remote[2] / 1e6:.2f} |"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, words = Path(sys.argv[1]).resolve(), sys.argv[4:]
    size, repeats = (int(text) for text in [*sys.argv[2:4], *["6000", "3"][len(sys.argv[2:4]) :]])
    work = {n: j for n, j in jobs(folder, size).items() if all(word in n for word in words)}
    with contextlib.ExitStack() as stack:
        cluster = Cluster(folder, stack, current().thread_count)
        cluster.client.run_on_scheduler(count_bytes)

        def on_workers(job, suffix):
            with pixels.on_scheduler(cluster.client):
                job(suffix)

        print(f"{machine()}; {size} x {size} x 10 bands; the fastest of {repeats}")
        print(
            "| Job | Threads, s | Dask, s | Ratio | Threads, CPU s | Dask, CPU s | Scheduler MB |"
        )
        print("|---|---|---|---|---|---|---|")
        for name, (job, suffix) in work.items():
            runs = partial(job, ".tif"), partial(on_workers, job, suffix)
            times = [[timed(run, cluster) for run in runs] for _ in range(repeats)]
            print(row(name, *map(min, zip(*times, strict=True))), flush=True)

        image = scene_files(folder, size)[0]
        command = [*BAYESIGHT, "pixels", "classify", image, "--model", folder / "qda.model"]
        ends = (
            ["-o", folder / "map.tif"],
            ["-o", folder / "map.vrt", "--scheduler", cluster.address],
        )
        local, remote = (
            min(usage([*command, "--overwrite", *end]).seconds for _ in range(repeats))
            for end in ends
        )
        times = f"{local:.2f} | {remote:.2f} | {remote / local:.2f}"
        print(f"| the whole command, QDA to VRT | {times} | | | |")
