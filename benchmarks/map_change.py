"""`map change` on Slovenia's clear scenes: what it flags of nothing, and finds of planted change.

python -m benchmarks.map_change DATA [PICTURE.png]

Each date has its own model. Squares of 5 x 5 pixels of forest and of grassland are swapped in the
later image, before it is classified.
"""

import contextlib
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import rasterio
from scipy import ndimage

from bayesight import maps, pixels

FOREST, GRASS, SQUARES = 2, 3, 20


def read(path):
    with rasterio.open(path) as source:
        return source.read().squeeze()


def plant(scene, truth):
    """Write the scene with squares swapped to planted.tif, and return where they are."""
    pure = {
        k: np.argwhere(ndimage.binary_erosion(truth == k, np.ones((5, 5)))) for k in (FOREST, GRASS)
    }
    rng, planted, image = np.random.default_rng(0), np.zeros(truth.shape, bool), read(scene)
    changed = image.copy()
    for _ in range(400):
        (y, x), (v, u) = (rng.choice(pure[k]) for k in rng.permutation([FOREST, GRASS]))
        near = planted[max(y - 7, 0) : y + 8, max(x - 7, 0) : x + 8]
        if planted.sum() < 25 * SQUARES and not near.any():
            planted[y - 2 : y + 3, x - 2 : x + 3] = True
            changed[:, y - 2 : y + 3, x - 2 : x + 3] = image[:, v - 2 : v + 3, u - 2 : u + 3]
    with rasterio.open(scene) as source, rasterio.open("planted.tif", "w", **source.profile) as out:
        out.write(changed)
        out.descriptions, out.scales, out.offsets = (
            source.descriptions,
            source.scales,
            source.offsets,
        )
    return planted


def draw(path):
    from matplotlib.colors import ListedColormap
    from matplotlib.figure import Figure

    maps.sieve("a.tif", "sieved.tif", min_pixels=25)
    cover = {"cmap": ListedColormap(["#1d6b35", "#a3cf62", "#8c8a3a", "#d1403f"]), "vmax": 3}
    panels = {
        "A map": (np.searchsorted([2, 3, 4, 8], read("a.tif")), cover),
        "Sieved to 25 pixels": (np.searchsorted([2, 3, 4, 8], read("sieved.tif")), cover),
        "Where two dates' maps differ": (read("a.tif") != read("c.tif"), {"cmap": "Greys"}),
        "Probability of change": (read("chance.tif"), {"cmap": "Greys"}),
    }
    figure = Figure((9.6, 2.75), 100, layout="constrained")
    for axes, (title, (values, style)) in zip(figure.subplots(1, 4), panels.items(), strict=True):
        axes.imshow(values, vmin=0, interpolation="nearest", **style)
        axes.set(xticks=[], yticks=[])
        axes.set_title(title, fontsize=10)
    figure.savefig(path)


def main(data, picture=None):
    folder = data / "scenes" / "slovenia-s2"
    truth = np.maximum(read(folder / "train.tif"), read(folder / "test.tif"))
    print("| Scenes | Method | Maps differ | Flagged | Planted: maps differ | Planted: found |")
    for method, pair in ((m, p) for m in ("qda", "auto") for p in ((2, 3), (3, 4))):
        scenes = [folder / f"scene{n}.tif" for n in pair]
        first, second = (pixels.train(s, folder / "train.tif", method=method) for s in scenes)
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            planted = plant(scenes[1], truth)
            for name, scene, model in zip(
                "abc", [*scenes, "planted.tif"], [first, second, second], strict=True
            ):
                pixels.classify(scene, model, f"{name}.tif", probabilities=f"p{name}.tif")
            flagged = maps.change("pa.tif", "pb.tif", "none.tif").changed_share
            maps.change("pa.tif", "pc.tif", "some.tif", probability="chance.tif")
            differ = [read("a.tif") != read(f"{name}.tif") for name in "bc"]
            found = read("chance.tif")[planted] > 0.5
            shares = differ[0].mean(), flagged, differ[1][planted].mean(), found.mean()
            print(f"| {pair[0]}, {pair[1]} | {method} |", *(f"{100 * s:.1f} |" for s in shares))
            if picture and (method, pair) == ("auto", (3, 4)):
                draw(picture)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*(Path(word).absolute() for word in sys.argv[1:]))
