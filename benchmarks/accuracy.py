"""Accuracy, calibration and training time of the default on labelled scenes, beside other tools.

Usage: python -m benchmarks.accuracy DATA_FOLDER [--grass]

The folder's tasks.json lists the scenes, their training and test labels, and the accuracies of
QDA and four random forest pipelines. With --grass, GRASS's i.smap is run on each as well.
"""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import rasterio

from bayesight import pixels
from bayesight.io.labels import open_labels
from bayesight.models.scores import calibration_error
from benchmarks.measure import machine

FORESTS = ("rf", "rf_smoothed", "rf_features_smoothed", "rf_local_smoothed")
SMAP_SECONDS = 60
SMAP = """
    set -e
    r.external -o input=image.tif output=band
    r.external -o input=labels.tif output=marks
    g.region raster=marks
    r.mapcalc 'labels = if(marks > 0, marks, null())'
    i.group group=g subgroup=g input=$(g.list raster pattern='band*' separator=comma)
    timeout "$1" i.gensigset trainingmap=labels group=g subgroup=g signaturefile=s
    i.smap group=g subgroup=g signaturefile=s output=map
    r.out.gdal -c -f input=map output=map.tif type=Byte
"""


def label_ids(path: Path, scene: pixels.Scene, field: str | None = None) -> np.ndarray:
    labels = open_labels(path, scene.grid, field)
    return np.array([*labels.legend.ids, 0, 0])[labels.read(scene.grid.window).classes]


def _write(path: Path, planes: np.ndarray, **profile) -> None:
    count, height, width = planes.shape
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(1, 0, 0, 0, -1, height)}
    with rasterio.open(
        path, "w", "GTiff", width, height, count, dtype=planes.dtype, **place, **profile
    ) as dataset:
        dataset.write(planes)


def smap(train: pixels.Scene, labels: np.ndarray, test: pixels.Scene) -> np.ndarray | None:
    """GRASS's map with default settings, or None if it fails. The two scenes share one raster."""
    scenes = [train] if train.files == test.files else [train, test]
    height, width = np.max([scene.grid.shape for scene in scenes], axis=0)
    image = np.full((len(train.bands), height, width * len(scenes)), np.nan, np.float32)
    marks = np.zeros((1, *image.shape[1:]), np.uint8)
    marks[0, : labels.shape[0], : labels.shape[1]] = labels
    for number, scene in enumerate(scenes):
        tile = scene.read(scene.grid.window)
        where = np.s_[: scene.grid.height, number * width : number * width + scene.grid.width]
        image[:, *where] = np.where(
            False if tile.missing is None else tile.missing, np.nan, tile.values
        )
    marks[:, np.isnan(image).any(axis=0)] = 0
    with tempfile.TemporaryDirectory() as name:
        _write(Path(name, "image.tif"), image, nodata=np.nan)
        _write(Path(name, "labels.tif"), marks)
        shell = ["sh", "-c", SMAP, "sh", str(SMAP_SECONDS)]
        command = ["grass", "--tmp-location", "labels.tif", "--exec", *shell]
        if subprocess.run(command, cwd=name, capture_output=True).returncode:
            return None
        with rasterio.open(Path(name, "map.tif")) as result:
            return result.read(1)[where]


def measure(task: dict, folder: Path, with_grass: bool) -> dict[str, float | None]:
    train, test = (
        pixels.Scene([folder / name for name in task[part]])
        for part in ("train_image", "test_image")
    )
    labels, field = folder / task["train_labels"], task["label_field"]
    start = time.perf_counter()
    model = pixels.train(train, labels, field=field)
    seconds = time.perf_counter() - start
    answer, truth = pixels.predict(test, model), label_ids(folder / task["test_labels"], test)
    tested, known = truth > 0, task["baselines"]
    correct = answer.classes[tested] == truth[tested]
    row = {
        "bayesight": 100 * correct.mean(),
        "QDA": known["qda"],
        "Forest": known["rf"],
        "Smoothed forest": known["rf_smoothed"],
        "Best forest": max(known[name] for name in FORESTS),
    }
    if with_grass:
        theirs = smap(train, label_ids(labels, train, field), test)
        row["i.smap"] = None if theirs is None else 100 * np.mean((theirs == truth)[tested])
    row["Held out"] = 100 * model.validation.confusion.accuracy
    row["ECE"] = calibration_error(np.nan_to_num(answer.confidence[tested]), correct)
    return {**row, "Training, s": seconds}


def _print_row(name: str, row: dict[str, float | None]) -> None:
    cells = ["-" if v is None else f"{v:.{3 if key == 'ECE' else 1}f}" for key, v in row.items()]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    tasks = [t for t in json.loads((folder / "tasks.json").read_text()) if t["kind"] == "pixels"]
    measure(tasks[0], folder, False)  # compiles
    print(machine())
    rows = []
    for task in tasks:
        rows.append(measure(task, folder, "--grass" in sys.argv))
        if len(rows) == 1:
            print(f"| Task | {' | '.join(rows[0])} |\n|{'---|' * (len(rows[0]) + 1)}")
        _print_row(task["name"], rows[-1])
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    _print_row("Mean", {key: None if None in c else np.mean(c) for key, c in columns.items()})
