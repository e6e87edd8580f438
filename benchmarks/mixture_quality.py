"""What mixtures give on labelled scenes: whole fits beside scikit-learn's, and a mixture per
class beside one Gaussian per class.

Usage: python -m benchmarks.mixture_quality DATA_FOLDER

The folder's tasks.json lists the scenes with their training and test labels.
"""

import json
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from bayesight import pixels
from bayesight.io.scenes.tiling import plan_tiles
from bayesight.models.mixture.clusters import fit_mixture
from bayesight.pixels.sampling.uniform import random_pixels
from benchmarks.measure import machine

CLUSTERS, SAMPLE = 8, 50_000


def whole_fits(files: list[Path]) -> str | None:
    """Each side's defaults, on the same complete pixels."""
    scene = pixels.Scene(files, missing="nodata")
    if not 1 < len(scene.bands) <= 32:
        return None
    rows = random_pixels(plan_tiles(scene), SAMPLE, 0)
    start = time.process_time()
    ours = fit_mixture(rows, CLUSTERS)
    middle = time.process_time()
    peer = GaussianMixture(CLUSTERS, random_state=0).fit(rows)
    end = time.process_time()
    narrowest = (
        np.linalg.eigvalsh(ours.covariances).min(),
        np.linalg.eigvalsh(peer.covariances_).min(),
    )
    return (
        f"{rows.shape[1]} | {middle - start:.2f} | {end - middle:.2f} | {ours.history[-1]:.3f} "
        f"| {peer.score(rows):.3f} | {narrowest[0]:.2g} | {narrowest[1]:.2g}"
    )


def accuracies(folder: Path, task: dict) -> list[float]:
    training, test = (
        [folder / file for file in task[f"{part}_image"]] for part in ("train", "test")
    )
    scores = []
    for method in ("qda", "mixture"):
        labels = folder / task["train_labels"]
        model = pixels.train(training, labels, field=task["label_field"], method=method, threads=1)
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch) / "map.tif"
            pixels.classify(test, model, output, force=True, threads=1)
            confusion = pixels.assess(output, folder / task["test_labels"]).confusion
        scores.append(100 * confusion.accuracy)
    return scores


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    tasks = [t for t in json.loads((folder / "tasks.json").read_text()) if t["kind"] == "pixels"]
    print(machine())
    with threadpool_limits(1):
        fit_mixture(np.random.default_rng(0).normal(size=(100, 2)), 2)  # loads the kernel
        print(
            "| Scene | Bands | Seconds | scikit-learn's | Log likelihood | scikit-learn's "
            "| Least variance | scikit-learn's |\n|---|---|---|---|---|---|---|---|"
        )
        for files in dict.fromkeys(tuple(task["train_image"]) for task in tasks):
            if row := whole_fits([folder / file for file in files]):
                print(f"| {Path(files[0]).parent.name} | {row} |", flush=True)
        print("\n| Task | qda | mixture |\n|---|---|---|")
        scores = {task["name"]: accuracies(folder, task) for task in tasks}
        for name, (qda, mixture) in (scores | {"Mean": np.mean([*scores.values()], 0)}).items():
            print(f"| {name} | {qda:.1f} | {mixture:.1f} |")
