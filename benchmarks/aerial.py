"""The default beside LightGBM on a real aerial picture, from file to file with training.

Usage: python -m benchmarks.aerial DATA_FOLDER SCRATCH_FOLDER

The Vaihingen picture is mirrored to 3072 x 3072, with its labels in one corner. The peer is the
pipeline of the data's peers.py, which works on one thread. It maps a ninth of the picture, and
that time is multiplied by nine; its start-up and its files are not counted.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from benchmarks.default_speed import default
from benchmarks.measure import machine, usage

SIDE, PEER_SIDE = 3072, 1024


def mirrored(source: Path, target: Path, side: int, mode: str = "symmetric") -> Path:
    picture = np.asarray(Image.open(source))
    more = [(0, side - length) for length in picture.shape[:2]] + [(0, 0)] * (picture.ndim - 2)
    Image.fromarray(np.pad(picture, more, mode)).save(target)
    return target


def lightgbm_seconds(image: Path, labels: Path) -> float:
    from peers import boosted, multiscale, read_scene

    scene, marks = read_scene([image]), np.asarray(Image.open(labels))
    start = time.process_time()
    planes = multiscale(scene, scene)
    learning = time.process_time()
    model = boosted(np.count_nonzero(marks)).fit(planes[marks > 0], marks[marks > 0])
    learning = time.process_time() - learning
    shares = model.predict_proba(planes.reshape(marks.size, -1)).reshape(*marks.shape, -1)
    gaussian_filter(shares, 1, axes=(0, 1)).argmax(axis=-1)
    return learning + (time.process_time() - start - learning) * (SIDE / PEER_SIDE) ** 2


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    data, folder = (Path(name).resolve() for name in sys.argv[1:3])
    sys.path.insert(0, str(data))
    source = data / "scenes/vaihingen-aerial"
    small, large = (
        (
            mirrored(source / "image.png", folder / f"aerial-{side}.tif", side),
            mirrored(source / "train.png", folder / f"marks-{side}.tif", side, "constant"),
        )
        for side in (PEER_SIDE, SIDE)
    )
    usage(default(*small))  # compiles
    ours, theirs = usage(default(*large)), lightgbm_seconds(*small)
    print(f"{machine()}\n| Run | Seconds | Ratio | CPU seconds | Ratio | Peak MB |\n|{'---|' * 6}")
    wall, cpu = ours.seconds, ours.cpu_seconds
    print(f"| bayesight | {wall:.1f} | 1.0 | {cpu:.1f} | 1.0 | {ours.megabytes:.0f} |")
    cells = " | ".join(f"{theirs:.0f} | {theirs / each:.1f}" for each in (wall, cpu))
    print(f"| LightGBM | {cells} | - |")
