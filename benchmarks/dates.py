"""Reading many dates, and mapping another year's.

Usage: python -m benchmarks.dates [DATA_FOLDER]

With no folder: 24 dates of 10 band files, 1024 x 1024 in deflated blocks of 512, read through a
scene's tiles, against rasterio reading each file once, whole. With the evaluation data: two NDVI
series, trained on each year and mapped on every other, against LightGBM on years that are
interpolated to the same days.
"""

import os
import resource
import sys
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import rasterio

from bayesight import pixels
from bayesight.io.scenes.tiling import plan_tiles
from benchmarks.measure import fastest, machine

SIDE = 1024
PROFILE = {
    **{"driver": "GTiff", "height": SIDE, "width": SIDE, "count": 1, "dtype": "uint16"},
    **{"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 5e6), "nodata": 0},
    **{"tiled": True, "blockxsize": 512, "blockysize": 512, "compress": "deflate"},
}


def reading(folder: Path) -> None:
    with rasterio.open(first := folder / "first.bin", "w", **PROFILE) as out:
        out.write(np.random.default_rng(0).integers(0, 300, (SIDE, SIDE), np.uint16), 1)
    for date in np.datetime64("2020-01-01") + 15 * np.arange(24):
        for band in range(1, 11):
            os.link(first, folder / f"{date}_B{band}.tif")

    def whole() -> None:
        for file in folder.glob("*.tif"):
            with rasterio.open(file) as source:
                source.read()

    def by_tiles(halo: int) -> None:
        scene = pixels.Scene(folder, stack=True)

        def read(window) -> bool:
            return scene.read(window.grown(halo, scene.grid.window)).empty

        with plan_tiles(scene, 1000, halo).map(read, "Reading") as tiles:
            list(tiles)

    least = fastest(whole, 1)
    for halo in (0, 24):
        seconds = fastest(lambda halo=halo: by_tiles(halo), 1)
        print(f"halo {halo:2}: {seconds:.1f} CPU s, {seconds / least:.1f} times rasterio's")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB")


def another_year(folder: Path, image: str, years: tuple[str, ...]) -> None:
    """Prints the accuracy, and after it the mean confidence."""
    from lightgbm import LGBMClassifier

    series = pixels.Scene(folder / image)
    with rasterio.open(folder / "train.tif") as a, rasterio.open(folder / "test.tif") as b:
        train, test = a.read(1), b.read(1)
    scenes = {
        year: series.select([i for i, band in enumerate(series.bands) if band.date[:4] == year])
        for year in years
    }
    scores = defaultdict(list)
    for first in years:
        peer = LGBMClassifier(verbose=-1, n_jobs=1)
        peer.fit(_filled(scenes[first], train > 0), train[train > 0])
        model = pixels.train(scenes[first], folder / "train.tif")
        for second in (year for year in years if year != first):
            shares = peer.predict_proba(_filled(scenes[second], test > 0))
            found = {"LightGBM": (peer.classes_[shares.argmax(axis=1)], shares.max(axis=1))}
            for name, adapt in {"default": True, "--no-adapt": False}.items():
                own = pixels.predict(scenes[second], model, adapt=adapt, force=True)
                found[name] = own.classes[test > 0], np.nan_to_num(own.confidence[test > 0])
            for name, (classes, confidence) in found.items():
                scores[name].append((np.mean(classes == test[test > 0]), confidence.mean()))
    for name, pairs in scores.items():
        print(folder.name, name, "{:.1%} ({:.1%})".format(*np.mean(pairs, axis=0)))


def _filled(scene: pixels.Scene, where: np.ndarray) -> np.ndarray:
    """Each pixel on every tenth day of the year."""
    dates = np.array([band.date[:10] for band in scene.bands], "datetime64[D]")
    days = (dates - dates.astype("datetime64[Y]")).astype(float)
    rows = scene.read(scene.grid.window).rows(np.flatnonzero(where))
    wanted = np.arange(0, 365, 10)
    rows[np.isnan(rows).all(axis=1)] = np.nanmean(rows)
    return np.array([np.interp(wanted, days[~np.isnan(r)], r[~np.isnan(r)]) for r in rows])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(machine())
    if sys.argv[1:]:
        scenes = Path(sys.argv[1]) / "scenes"
        another_year(scenes / "slovenia-s2", "ndvi_masked.tif", ("2016", "2017"))
        another_year(scenes / "tura-ndvi-cloudy", "ndvi.tif", ("2010", "2011", "2012"))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            reading(Path(scratch))
