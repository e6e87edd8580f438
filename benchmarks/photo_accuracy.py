"""Accuracy of the photo models: python -m benchmarks.photo_accuracy DATA/photos

The folder holds sun/train, sun/test and open, each with upright photos in indoor/ and outdoor/.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from bayesight import photos
from bayesight.io.files import find_pictures
from bayesight.io.pictures import read_picture

COLUMNS = (
    *(
        "Model",
        "Scored on",
        "Indoor/outdoor",
        "Mean confidence",
        "With EXIF: metadata / content / both",
    ),
    *("Orientation", "Upright, turned", "Turned, put right"),
)


def scene(folder: Path, model: photos.SceneModel) -> list[str]:
    tags = photos.classify(folder, model)
    truth = np.array([tags.classes.index(file.parent.name) for file in tags.files])
    has_exif = np.isfinite(tags.findings.exif).any(axis=1)
    right = {
        cues: tags.findings.log_joint(model.cues_named(cues)).argmax(axis=1) == truth
        for cues in ("metadata", "content", "all")
    }
    with_exif = " / ".join(f"{100 * hits[has_exif].mean():.1f}" for hits in right.values())
    return [f"{100 * right['all'].mean():.1f}", f"{100 * tags.confidence.mean():.1f}", with_exif]


def turned_copies(folder: Path, into: Path, turns: list[int], square: bool) -> list[int]:
    """Copy the photos, turned anticlockwise by each of `turns` in turn; return the corrections."""
    into.mkdir()
    degrees = []
    for number, file in enumerate(find_pictures(folder)):
        pixels, turn = read_picture(file), turns[number % len(turns)]
        if square:
            side = min(pixels.shape[:2])
            top, left = ((length - side) // 2 for length in pixels.shape[:2])
            pixels = pixels[top : top + side, left : left + side]
        Image.fromarray(np.rot90(pixels, turn)).save(into / f"{number:06}.bmp")
        degrees.append(90 * turn)
    return degrees


def orientation(folder: Path, model: photos.OrientationModel) -> list[str]:
    def right(turns: list[int], square: bool, priors: str) -> float:
        with tempfile.TemporaryDirectory() as scratch:
            copies = Path(scratch, "copies")
            truth = turned_copies(folder, copies, turns, square)
            return float(np.mean(photos.orient(copies, model, priors=priors).degrees == truth))

    shares = (
        right([0, 1, 2, 3], True, "equal"),
        1 - right([0], False, "auto"),
        right([1, 2, 3], False, "auto"),
    )
    return [f"{100 * share:.1f}" for share in shares]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    models = ["built-in", "trained", "dinov2"]
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    arguments = parser.parse_args()
    train, test, other = (arguments.folder / name for name in ("sun/train", "sun/test", "open"))
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for name in arguments.models:
        if name == "trained":
            pair = photos.train_scene(train).model, photos.train_orientation(train).model
        else:
            dinov2 = name == "dinov2"
            pair = photos.SceneModel.built_in(dinov2), photos.OrientationModel.built_in(dinov2)
        for folder in (test, other) if name == "trained" else (test,):
            cells = [name, folder.name, *scene(folder, pair[0]), *orientation(folder, pair[1])]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
