"""Reading many dates, and mapping another year's.

Usage: python -m benchmarks.dates [DATA_FOLDER]

Reading: 24 dates of 10 band files, 1024 x 1024 in deflated blocks of 512, through a scene's tiles,
against rasterio reading each file once, whole. Another year: the Slovenian NDVI series of the
evaluation data, trained on one year and mapped on the other, against LightGBM on both years
interpolated to the same days.
"""

import os
import resource
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import rasterio

from bayesight import pixels
from bayesight.io.raster.tiling import plan_tiles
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


def another_year(folder: Path) -> None:
    from lightgbm import LGBMClassifier

    series = pixels.Scene(folder / "ndvi_masked.tif")
    with rasterio.open(folder / "train.tif") as a, rasterio.open(folder / "test.tif") as b:
        train, test = a.read(1), b.read(1)
    years = {
        year: series.select([i for i, band in enumerate(series.bands) if band.date[:4] == year])
        for year in ("2016", "2017")
    }
    for first, second in (years, reversed(years)):
        peer = LGBMClassifier(verbose=-1).fit(_filled(years[first], train > 0), train[train > 0])
        found = {"LightGBM": peer.predict(_filled(years[second], test > 0))}
        for method in ("auto", "lda"):
            model = pixels.train(years[first], folder / "train.tif", method=method)
            found[method] = pixels.predict(years[second], model).classes[test > 0]
        scores = (f"{name} {np.mean(own == test[test > 0]):.1%}" for name, own in found.items())
        print(f"{first} to {second}:", ", ".join(scores))


def _filled(scene: pixels.Scene, where: np.ndarray) -> np.ndarray:
    """Each pixel on every tenth day of the year."""
    dates = np.array([band.date[:10] for band in scene.bands], "datetime64[D]")
    days = (dates - dates.astype("datetime64[Y]")).astype(float)
    rows = scene.read(scene.grid.window).rows(np.flatnonzero(where))
    wanted = np.arange(0, 365, 10)
    return np.array([np.interp(wanted, days[~np.isnan(r)], r[~np.isnan(r)]) for r in rows])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        reading(Path(scratch))
    if sys.argv[1:]:
        another_year(Path(sys.argv[1]) / "scenes/slovenia-s2")
