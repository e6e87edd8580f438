"""The preview's accuracy as a simulated user dabs where the page suggests, or at random.

The user knows the reference labels. Each dab is the part of a 7 x 7 square that has its centre's
class. Dabs, suggested or not, go only where there is a reference label.

Usage: python -m benchmarks.paint_advice DATA_FOLDER
"""

import sys
from pathlib import Path

import numpy as np

from bayesight.io.labels import open_labels
from bayesight.io.raster.grid import Window
from bayesight.paint import Source
from bayesight.paint.project.classes import numbered
from bayesight.paint.workspaces.pixels.planes import PreviewPlanes
from bayesight.paint.workspaces.pixels.preview import Previewer
from bayesight.paint.workspaces.pixels.sheet import (
    BLOCK,
    Block,
    Painting,
    Sheet,
    block_window,
    blocks_in,
)
from bayesight.paint.workspaces.pixels.suggest import suggest

SCENES = {
    "Indian Pines": ("indian-pines", "cube.tif", "ground_truth.tif"),
    "Oslo Landsat": ("oslo-landsat-tm", "tm?.png", "tm_t*.png"),
    "Amazon Sentinel-2": ("amazon-sentinel2", "sentinel2.tif", "polygons.gpkg"),
    "Texture mosaic": ("oslo-texture-mosaics", "mosaic1_train.png", "training_mask.png"),
    "Electron micrograph": ("isbi2012-em", "train_image.png", "train_labels.png"),
    "White blood cells": ("white-blood-cells", "train_image.png", "train_labels.png"),
}
REACH, DABS, REPEATS = 3, 20, 5


class User:
    """Starts with one dab of each class. `truth` counts classes from 1."""

    def __init__(self, learner: Previewer, truth: np.ndarray, seed: int) -> None:
        self.learner, self.truth, self.rng = learner, truth, np.random.default_rng(seed)
        self.whole, self.painted = Window(0, 0, *truth.shape), np.zeros_like(truth)
        self.classes = numbered(int(truth.max()))
        for each in self.classes:
            self.dab(*self.rng.choice(np.argwhere(truth == each.code)))

    def square(self, row: int, column: int) -> Window:
        return Window(row, column, row + 1, column + 1).grown(REACH, self.whole)

    def dab(self, row: int, column: int) -> None:
        near, code = self.square(row, column).slices, self.truth[row, column]
        self.painted[near][self.truth[near] == code] = code

    def dab_at_random(self) -> None:
        self.dab(*self.rng.choice(np.argwhere((self.truth > 0) & (self.painted == 0))))

    def dab_as_suggested(self) -> None:
        # Passing the pixels with no reference label off as painted keeps suggestions off them.
        taken = self.sheet(np.where(self.truth > 0, self.painted, 255))
        spot = suggest(self.model(), taken)
        self.dab(spot.row, spot.column)

    def sheet(self, codes: np.ndarray) -> Sheet:
        padded = np.pad(codes, (0, BLOCK))
        blocks = {at: Block.of(padded[block_window(at).slices]) for at in blocks_in(self.whole)}
        return Sheet("", self.whole, {at: block for at, block in blocks.items() if block.counts})

    def model(self):
        return self.learner.model(
            Painting(self.classes, {"": self.sheet(self.painted).blocks}, [""])
        )

    def accuracy(self) -> float:
        model = self.model()
        blank = np.zeros_like(self.truth)
        mapped = model.planes.pyramid(0).render(
            self.whole, 0, lambda t: model.score(t).labels + 1, blank
        )
        return float(np.mean((mapped == self.truth)[(self.truth > 0) & (self.painted == 0)]))


def after_dabs(learner: Previewer, truth: np.ndarray, dab, count: int = DABS) -> float:
    users = [User(learner, truth, seed) for seed in range(REPEATS)]
    for user in users * count:
        dab(user)
    return 100 * np.mean([user.accuracy() for user in users])


def reference(folder: Path, labels: str, grid) -> np.ndarray:
    files = [(f, "id" if f.suffix == ".gpkg" else None) for f in folder.glob(labels)]
    parts = [open_labels(f, grid, field).read(grid.window).classes for f, field in files]
    return (np.max(parts, axis=0).clip(-1) + 1).astype(np.uint8)


if __name__ == "__main__":
    print(f"| Scene | A dab per class | {DABS} more at random | Suggested |")
    print("|---|---|---|---|")
    for name, (subfolder, images, labels) in SCENES.items():
        folder = Path(sys.argv[1], "scenes", subfolder)
        album = Source(sorted(folder.glob(images))).album()
        learner, truth = (
            Previewer(PreviewPlanes(album)),
            reference(folder, labels, album[0].scene.grid),
        )
        figures = [
            after_dabs(learner, truth, None, 0),
            after_dabs(learner, truth, User.dab_at_random),
            after_dabs(learner, truth, User.dab_as_suggested),
        ]
        print(f"| {name} | {' | '.join(f'{figure:.1f}' for figure in figures)} |", flush=True)
