"""How the default pixel model fares on other scenes, with exposure allowed for and without.

Usage: python -m benchmarks.new_scenes DATA_FOLDER [--picture FILE]

A model of one real image maps other real images, the same under a synthetic gain, and crops of its
own image, which need no correction. Figures are the mean IoU of the classes, in percent.
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bayesight import pixels
from bayesight.errors import MismatchError

GAINS = (0.7, 1.25)
CROPS = 8
CHANGED = 5  # points of IoU
Labelled = tuple[np.ndarray, np.ndarray]


def read(file: Path) -> np.ndarray:
    scene = pixels.Scene(file)
    return np.moveaxis(scene.read(scene.grid.window).values, 0, -1)


def labelled(image: Path, labels: Path) -> Labelled:
    return read(image), read(labels)[..., 0]


def sets(scenes: Path) -> Iterator[tuple[str, Path, Path, list[Labelled]]]:
    """A name, the training image, its labels, and the other images with theirs."""
    for name in ("superalloy-sem", "drive-vessels", "carrot-weeds"):
        place = scenes / name
        others = [
            labelled(file, place / "test_labels" / file.name)
            for file in sorted((place / "test_image").iterdir())
        ]
        yield name, place / "train_image/0.png", place / "train_labels/0.png", others
    place = scenes / "dubai-vhr"
    tiles = [(place / f"tile{n}.tif", place / f"tile{n}_labels.tif") for n in ("3_2", "3_3", "2_1")]
    yield "dubai-vhr", *tiles[0], [labelled(*each) for each in tiles[1:]]
    place = scenes / "slovenia-s2"
    for date in (2, 3, 4):
        others = [labelled(place / f"scene{n}.tif", place / "test.tif") for n in {2, 3, 4} - {date}]
        yield "slovenia-s2", place / f"scene{date}.tif", place / "train.tif", others


def crops(own: Labelled, rng: np.random.Generator) -> Iterator[Labelled]:
    for divisor in rng.choice([2, 3, 5], CROPS):
        sides = np.array(own[1].shape) // divisor
        top, left = rng.integers(own[1].shape - sides)
        where = np.s_[top : top + sides[0], left : left + sides[1]]
        if own[1][where].any():
            yield own[0][where], own[1][where]


def iou(mapped: np.ndarray, truth: np.ndarray) -> float:
    mapped, truth = mapped[truth > 0], truth[truth > 0]
    return 100 * np.mean(
        [np.mean((mapped == truth)[(mapped == k) | (truth == k)]) for k in np.unique(truth)]
    )


def outcome(model: pixels.PixelModel, image: np.ndarray, truth: np.ndarray) -> list[float]:
    """Whether it was refused, whether corrected, and its IoU as it is and as mapped."""
    given = iou(pixels.predict(image, model, adapt=False, force=True).classes, truth)
    try:
        found = pixels.predict(image, model)
    except MismatchError:
        return [1, 0, given, given]
    return [0, found.light is not None, given, iou(found.classes, truth)]


def draw(scenes: Path, file: Path) -> None:
    from matplotlib import pyplot

    _, image, labels, others = next(sets(scenes))
    model, shown = pixels.train(image, labels), [read(image), others[0][0], others[2][0]]
    figure, axes = pyplot.subplots(2, 3, figsize=(7.5, 5.3), layout="constrained")
    for column, title in enumerate(("The training picture", "A darker one", "A brighter one")):
        axes[0, column].imshow(shown[column], cmap="gray", vmin=70, vmax=220)
        axes[0, column].set_title(title, fontsize=11)
        axes[1, column].imshow(pixels.predict(shown[column], model).classes, interpolation="none")
    for each in axes.flat:
        each.set_axis_off()
    figure.savefig(file, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--picture", type=Path, help="draw the guide's picture instead")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    if given.picture:
        draw(given.folder / "scenes", given.picture)
        return
    found, rng = defaultdict(list), np.random.default_rng(1)
    for name, image, labels, others in sets(given.folder / "scenes"):
        model = pixels.train(image, labels)
        found[f"{name}, other images"] += [outcome(model, *each) for each in others]
        for gain in GAINS:
            for values, truth in others[:2]:
                lit = np.minimum(gain * values, np.iinfo(values.dtype).max)
                found["Other images, under a gain of 0.7 or 1.25"] += [outcome(model, lit, truth)]
        own = crops(labelled(image, labels), rng)
        found["Crops of the training image"] += [outcome(model, *each) for each in own]
    print(f"| Images | Count | Refused | Corrected | As they are | Mapped | Worse by {CHANGED} |")
    print("|---" * 7 + "|")
    for name in sorted(found, key=lambda name: name[0].isupper()):
        refused, corrected, before, after = np.transpose(found[name])
        print(
            f"| {name} | {len(before)} | {refused.sum():.0f} | {corrected.sum():.0f} "
            f"| {before.mean():.1f} | {after.mean():.1f} | {np.sum(after < before - CHANGED)} |"
        )


if __name__ == "__main__":
    main()
