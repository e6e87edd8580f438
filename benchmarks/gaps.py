"""What clouds cost: each method with and without gaps, and a long series beside LightGBM.

Usage: python -m benchmarks.gaps SCRATCH_FOLDER [BANDS_OF_A_DATE | --large]

Every date is a quarter cloudy. With --large the scene has 24 dates of 10 bands at 2000 x 2000, and
the peer interpolates its gaps in time.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import rasterio
from scipy import ndimage

from benchmarks.measure import BAYESIGHT, machine, usage

CLASSES, FIELD, BLOCK = 6, 16, 256
PLACE = {"crs": "EPSG:32633", "transform": rasterio.transform.from_origin(5e5, 5e6, 10, 10)}
TILES = {"tiled": True, "blockxsize": BLOCK, "blockysize": BLOCK}


def true_classes(side: int) -> np.ndarray:
    fields = np.random.default_rng(0).integers(CLASSES, size=(side // FIELD + 1,) * 2)
    return fields.repeat(FIELD, 0).repeat(FIELD, 1)[:side, :side]


def write_series(path: Path, side: int, dates: int, bands: int, cloud: float) -> None:
    """Classes differ by their seasons, and pixels by a few causes that all bands share."""
    rng, truth, size = np.random.default_rng(1), true_classes(side), dates * bands
    season = np.linspace(0, 2 * np.pi, dates).repeat(bands)
    phases = rng.uniform(0, 1, (CLASSES, 1)) + np.tile(rng.uniform(0, 6, bands), dates)
    means, causes = 2000 + 150 * np.sin(season + phases), rng.normal(0, 60, (8, size))
    skies = [ndimage.gaussian_filter(rng.normal(size=truth.shape), side / 80) for _ in range(dates)]
    clouds = np.array([sky > np.quantile(sky, 1 - cloud) for sky in skies])
    shape = {"height": side, "width": side, "count": size, "dtype": "uint16", "nodata": 0}
    with rasterio.open(path, "w", driver="GTiff", **shape, **PLACE, **TILES) as out:
        for _, window in out.block_windows(1):
            own = truth[window.toslices()]
            values = means[own] + rng.normal(size=(*own.shape, 8)) @ causes
            values += 250 * rng.standard_normal(values.shape, np.float32)
            hidden = clouds[:, *window.toslices()].repeat(bands, axis=0)
            out.write(np.where(hidden, 0, np.moveaxis(values, 2, 0)).astype("u2"), window=window)


def write_labels(path: Path, side: int) -> None:
    """The middles of about 300 fields."""
    rows, columns = np.indices((side, side))
    step = FIELD * max(side // FIELD // 17, 1)
    inside = (abs(rows % step - 8) < 3) & (abs(columns % step - 8) < 3)
    shape = {"height": side, "width": side, "count": 1, "dtype": "uint8"}
    with rasterio.open(path, "w", driver="GTiff", **shape, **PLACE) as out:
        out.write(((true_classes(side) + 1) * inside).astype("u1"), 1)


def made(path: Path, write, *arguments) -> Path:
    if not path.exists():
        with ProcessPoolExecutor(1) as pool:  # it takes its memory with it
            pool.submit(write, path, *arguments).result()
    return path


def interpolated(values: np.ndarray, dates: int) -> np.ndarray:
    """(pixels, features), linear in time between the nearest clear dates."""
    series = values.reshape(dates, len(values) // dates, -1).astype(np.float32)
    time, clear = np.arange(dates)[:, None], series[:, 0] > 0
    before = np.maximum.accumulate(np.where(clear, time, -1))
    after = np.minimum.accumulate(np.where(clear, time, dates)[::-1])[::-1]
    before, after = np.where(before < 0, after, before), np.where(after == dates, before, after)
    date, pixel = np.nonzero(~clear & clear.any(axis=0))
    low, high = before[date, pixel], after[date, pixel]
    share = ((date - low) / np.maximum(high - low, 1)).astype(np.float32)[:, None]
    series[date, :, pixel] = (1 - share) * series[low, :, pixel] + share * series[high, :, pixel]
    return series.reshape(len(values), -1).T


def peer(scene: str, labels: str, output: str, dates: str) -> None:
    from lightgbm import LGBMClassifier

    with rasterio.open(scene) as source, rasterio.open(labels) as marked:
        windows, marks, rows, classes = (
            [w for _, w in source.block_windows(1)],
            marked.read(1),
            [],
            [],
        )
        for window in windows:
            if (own := marks[window.toslices()]).any():
                rows.append(interpolated(source.read(window=window)[:, own > 0], int(dates)))
                classes.append(own[own > 0])
        model = LGBMClassifier(verbose=-1).fit(np.concatenate(rows), np.concatenate(classes))
        with rasterio.open(output, "w", **marked.profile | TILES) as out:
            for window in windows:
                found = model.predict(interpolated(source.read(window=window), int(dates)))
                out.write(found.reshape(window.height, window.width), 1, window=window)


def large(folder: Path) -> None:
    side, dates, output = 2000, 24, folder / "map.tif"
    scene = made(folder / "series.tif", write_series, side, dates, 10, 0.25)
    labels = made(folder / "series-labels.tif", write_labels, side)
    commands = {
        "bayesight": [
            *BAYESIGHT,
            "pixels",
            "classify",
            scene,
            "--labels",
            labels,
            "-o",
            output,
            "--overwrite",
        ],
        "interpolation and LightGBM": [
            sys.executable,
            "-m",
            __spec__.name,
            "--peer",
            scene,
            labels,
            output,
            dates,
        ],
    }
    for name, command in commands.items():
        used = usage(command)
        with rasterio.open(output) as mapped:
            right = np.mean(mapped.read(1) == true_classes(side) + 1)
        print(f"{name}: {used.seconds:.1f} s, {used.megabytes:.0f} MB, {right:.1%} right")


def methods(folder: Path, bands: int, side: int = 600) -> None:
    scenes = [
        made(folder / f"cloud-{bands}-{cloud}.tif", write_series, side, 20, bands, cloud)
        for cloud in (0, 0.25)
    ]
    labels = made(folder / "cloud-labels.tif", write_labels, side)
    print("| Work | Clear, CPU s | Cloudy, CPU s | Ratio |\n|---|---|---|---|")
    work = {}
    for method in "auto", "lda", "qda", "rda", "naive", "mixture", "histogram":
        model = folder / f"{method}.model"
        work[f"train {method}"] = "train", "--labels", labels, "--method", method, "-o", model
        work[f"classify {method}"] = "classify", "--model", model, "-o", folder / "map.tif"
    for how in ("--method", "mixture"), ("--covariance", "full"), ("--method", "kmeans"):
        work[f"cluster {how[1]}"] = "cluster", "-k", CLASSES, *how, "-o", folder / "map.tif"
    for name, (verb, *options) in work.items():
        commands = [[*BAYESIGHT, "pixels", verb, s, *options, "--overwrite"] for s in scenes]
        clear, cloudy = (min(usage(each).cpu_seconds for _ in range(2)) for each in commands)
        print(f"| {name} | {clear:.1f} | {cloudy:.1f} | {cloudy / clear:.1f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--peer":
        peer(*sys.argv[2:])
    elif "--large" in sys.argv:
        print(machine())
        large(Path(sys.argv[1]))
    else:
        print(machine())
        methods(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 3)
