"""The default on labelled scenes, beside LightGBM and a smoothed forest.

Usage: python -m benchmarks.accuracy DATA_FOLDER [--dinov2] [TASK ...]

The folder's suite.json lists the scenes, their training and test labels, and the peers' figures.
With --dinov2 it takes the tasks of one or three bands.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np

from bayesight import pixels
from bayesight.io.labels import open_labels
from benchmarks.calibration import calibration_error
from benchmarks.measure import machine

HEADER = (
    "Task | Accuracy | LightGBM | Forest | IoU | LightGBM | ECE | LightGBM | Held out | Training, s"
)


def pictures(paths: list[Path]) -> list[list[Path]]:
    """The files of each scene: those of a folder apart, and any others together."""
    if not paths[0].is_dir():
        return [paths]
    return [[path] for path in sorted(paths[0].iterdir()) if path.suffix in (".png", ".tif")]


def tested(model: pixels.PixelModel, image: list[Path], labels: Path) -> tuple[np.ndarray, ...]:
    """The mapped class, the confidence and the true class of each test pixel."""
    scene = pixels.Scene(image)
    answer, marks = pixels.predict(scene, model), open_labels(labels, scene.grid)
    classes = marks.read(scene.grid.window).classes
    truth = np.array(marks.legend.ids)[classes[classes >= 0]]
    return answer.classes[classes >= 0], np.nan_to_num(answer.confidence[classes >= 0]), truth


def measure(task: dict, folder: Path, dinov2: bool) -> tuple[list[float], tuple[float, float]]:
    """The figures under `HEADER`, and the interval that training gave."""
    train, test = ([folder / name for name in task[f"{part}_image"]] for part in ("train", "test"))
    image, start = train[0] if train[0].is_dir() else train, time.process_time()
    labels, field = folder / task["train_labels"], task["label_field"]
    model = pixels.train(image, labels, field=field, dinov2=dinov2)
    seconds = time.process_time() - start
    pairs = zip(pictures(test), pictures([folder / task["test_labels"]]), strict=True)
    parts = [tested(model, image, labels) for image, (labels,) in pairs]
    mapped, confidence, truth = map(np.concatenate, zip(*parts, strict=True))
    right, boosted = mapped == truth, task["peers"]["lightgbm"]
    overlaps = [right[(mapped == k) | (truth == k)].mean() for k in np.unique(truth)]
    figures = [
        *(100 * right.mean(), boosted["accuracy"], task["peers"]["forest"]["accuracy"]),
        *(100 * np.mean(overlaps), boosted["iou"]),
        *(100 * calibration_error(confidence, right), boosted["calibration"]),
        *(100 * model.held_out.accuracy, seconds),
    ]
    return figures, model.validation.interval


def _print_row(name: str, figures: list[float], interval: str = "") -> None:
    cells = [f"{figure:.1f}" for figure in figures]
    cells[-2] += interval
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    dinov2 = "--dinov2" in sys.argv
    folder, *names = (word for word in sys.argv[1:] if word != "--dinov2")
    print(f"{machine()}\n| {HEADER} |\n|{'---|' * (HEADER.count('|') + 1)}")
    rows, held = [], []
    for task in json.loads(Path(folder, "suite.json").read_text()):
        wanted = task["kind"] == "pixels" and task["name"] in (names or [task["name"]])
        if wanted and (task["bands"] in (1, 3) or not dinov2):
            figures, (low, high) = measure(task, Path(folder), dinov2)
            _print_row(task["name"], figures, f" ({100 * low:.0f}-{100 * high:.0f})")
            rows.append(figures)
            if task["train_image"] == task["test_image"]:
                held.append(low <= figures[0] / 100 <= high + 1e-9)
    _print_row("Mean", np.mean(rows, axis=0))
    print(f"The interval holds the test figure on {sum(held)} of {len(held)} tasks of one scene.")
