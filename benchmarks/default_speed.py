"""The default model from file to file, training included, beside scikit-learn's plain QDA.

Usage: python -m benchmarks.default_speed SCRATCH_FOLDER [--large]

With --large it measures the default alone at 10980 x 10980, with three kinds of labels.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.measure import BAYESIGHT, PEER, machine, usage
from benchmarks.scenes import scene_files


def _thin(source: Path, target: Path, kind: str) -> None:
    import numpy as np
    import rasterio

    with rasterio.open(source) as dataset:
        labels, profile = dataset.read(1), dataset.profile
    kept = np.zeros_like(labels)
    if kind == "points":
        where = tuple(np.random.default_rng(0).integers(len(labels), size=(2, 2000)))
    else:
        where = np.s_[:1800, :1800]
    kept[where] = labels[where]
    with rasterio.open(target, "w", **profile) as dataset:
        dataset.write(kept, 1)


def thinned(source: Path, kind: str) -> Path:
    """Fewer labels, made by a process that takes its memory with it."""
    target = source.with_name(f"{kind}-of-{source.name}")
    if not target.exists():
        with ProcessPoolExecutor(1) as pool:
            pool.submit(_thin, source, target, kind).result()
    return target


def default(image: Path, labels: Path, *options: str) -> list[object]:
    output = ["--overwrite", "-o", image.with_name("default.tif")]
    return [*BAYESIGHT, "pixels", "classify", image, "--labels", labels, *output, *options]


def runs(folder: Path, large: bool) -> dict[str, list[object]]:
    if large:
        image, plots = scene_files(folder, 10980)
        truth = scene_files(folder, 10980, dense=True)[1]
        return {
            "bayesight, 1369 plots": default(image, plots),
            "bayesight, every pixel labelled": default(image, truth),
            "bayesight, 2000 points": default(image, thinned(truth, "points")),
        }
    image, plots = scene_files(folder, 6000)
    peer = [*PEER, "qda"]
    return {
        "scikit-learn QDA, 400 plots": [*peer, image, plots, folder / "scikit-learn.tif"],
        "bayesight, 400 plots": default(image, plots),
        "bayesight, 36 plots": default(image, thinned(plots, "corner")),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    usage(default(*scene_files(folder, 1200)))  # compiles
    print(machine())
    print("| Side | Run | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|---|")
    large = "--large" in sys.argv
    for name, command in runs(folder, large).items():
        used = usage(command)
        cells = f"{used.seconds:.1f} | {used.cpu_seconds:.1f} | {used.megabytes:.0f}"
        print(f"| {10980 if large else 6000} | {name} | {cells} |", flush=True)
