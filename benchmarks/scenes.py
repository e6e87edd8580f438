"""Large synthetic scenes: fields of correlated Gaussian classes, with square training plots.

Usage: python -m benchmarks.scenes FOLDER SIZE [--dense]
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

BANDS, CLASSES = 10, 8
FIELD, PLOT = 100, 30
BLOCK = 512


def scene_files(folder: Path, size: int, dense: bool = False) -> tuple[Path, Path]:
    """The image and its labels, made on first use by a process that takes its memory with it."""
    image, labels = _paths(folder, size, dense)
    if not (image.exists() and labels.exists()):
        command = [sys.executable, "-m", "benchmarks.scenes", str(folder), str(size)]
        subprocess.run(command + ["--dense"] * dense, check=True)
    return image, labels


def _paths(folder: Path, size: int, dense: bool) -> tuple[Path, Path]:
    return folder / f"scene-{size}.tif", folder / f"{'truth' if dense else 'plots'}-{size}.tif"


def _truth(size: int) -> np.ndarray:
    fields = np.random.default_rng(0).integers(CLASSES, size=(size // FIELD + 1,) * 2, dtype="u1")
    return fields.repeat(FIELD, axis=0).repeat(FIELD, axis=1)[:size, :size]


def _create(path: Path, size: int, **profile):
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 5_000_000)}
    blocks = {"tiled": True, "blockxsize": BLOCK, "blockysize": BLOCK}
    return rasterio.open(path, "w", "GTiff", size, size, **place, **blocks, **profile)


def write_image(path: Path, size: int) -> None:
    rng, truth = np.random.default_rng(1), _truth(size)
    means = 3000 + 150 * rng.normal(size=(CLASSES, BANDS))
    mixing = 40 * rng.normal(size=(CLASSES, BANDS, BANDS)) + 100 * np.eye(BANDS)
    # Drawing from a pool for each class is far quicker than fresh noise for every pixel.
    pool = (rng.normal(size=(CLASSES, 2**17, BANDS)) @ mixing + means[:, None]).astype("u2")
    with _create(path, size, count=BANDS, dtype="uint16") as image:
        for _, window in image.block_windows():
            classes = truth[window.toslices()]
            pixels = pool[classes, rng.integers(pool.shape[1], size=classes.shape)]
            image.write(pixels.transpose(2, 0, 1), window=window)


def write_labels(path: Path, size: int, dense: bool) -> None:
    """Every pixel, or a plot in the middle of every ninth field: 1% of the scene."""
    inside = np.abs(np.arange(size) % (3 * FIELD) - FIELD // 2 + 0.5) < PLOT / 2
    labels = (_truth(size) + 1) * (dense or np.outer(inside, inside))
    with _create(path, size, count=1, dtype="uint8", compress="deflate") as dataset:
        dataset.write(labels, 1, window=Window(0, 0, size, size))


if __name__ == "__main__":
    folder, size, dense = Path(sys.argv[1]), int(sys.argv[2]), "--dense" in sys.argv
    folder.mkdir(parents=True, exist_ok=True)
    image, labels = _paths(folder, size, dense)
    if not image.exists():
        write_image(image, size)
    write_labels(labels, size, dense)
