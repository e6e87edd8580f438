"""Accuracy of the photo models: python -m benchmarks.photo_accuracy DATA/photos

The folder holds sun/train, sun/test and open, each with upright photos in indoor/ and outdoor/.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from bayesight import photos
from bayesight.io.pictures import find_pictures, read_picture


def scene(title: str, folder: Path, model: photos.SceneModel) -> None:
    tags = photos.classify(folder, model)
    truth = np.array([tags.classes.index(file.parent.name) for file in tags.files])
    has_exif = np.isfinite(tags.findings.exif).any(axis=1)
    right = {
        cues: tags.findings.log_joint(model.cues_named(cues)).argmax(axis=1) == truth
        for cues in ("metadata", "content", "all")
    }
    print(
        f"{title}: indoor/outdoor {right['all'].mean():.1%} "
        f"at a mean confidence of {tags.confidence.mean():.1%}; "
        f"the {has_exif.sum()} with EXIF:",
        ", ".join(f"{cues} {hits[has_exif].mean():.1%}" for cues, hits in right.items()),
        flush=True,
    )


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


def orientation(title: str, folder: Path, model: photos.OrientationModel) -> None:
    def right(turns: list[int], square: bool, priors: str) -> float:
        with tempfile.TemporaryDirectory() as scratch:
            copies = Path(scratch, "copies")
            truth = turned_copies(folder, copies, turns, square)
            return float(np.mean(photos.orient(copies, model, priors=priors).degrees == truth))

    print(
        f"{title}: orientation {right([0, 1, 2, 3], True, 'equal'):.1%} of square crops; "
        f"by default {1 - right([0], False, 'auto'):.2%} of upright photos turned, "
        f"{right([1, 2, 3], False, 'auto'):.1%} of turned ones put right",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    models = ["built-in", "trained", "dinov2"]
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    arguments = parser.parse_args()
    train, test, other = (arguments.folder / name for name in ("sun/train", "sun/test", "open"))
    for name in arguments.models:
        if name == "trained":
            pair = photos.train_scene(train).model, photos.train_orientation(train).model
        else:
            dinov2 = name == "dinov2"
            pair = photos.SceneModel.built_in(dinov2), photos.OrientationModel.built_in(dinov2)
        for folder in (test, other) if name == "trained" else (test,):
            scene(f"{name}, on {folder.name}", folder, pair[0])
            orientation(f"{name}, on {folder.name}", folder, pair[1])


if __name__ == "__main__":
    main()
