"""Synthetic inputs for every job. Each maker fills the current folder, at the size it is given."""

import shutil
from pathlib import Path

import av
import numpy as np
import pandas as pd
import rasterio
from PIL import Image
from scipy import ndimage, special
from skimage import data, draw

from bayesight import objects, pixels, tables
from bayesight.io.maps.writing import Layout, Storage, create_raster
from bayesight.io.raster.grid import Grid
from bayesight.legend import Legend
from benchmarks.scenes import write_image, write_labels

CHIP, DATES = 64, 6


def scene(side: int) -> None:
    write_image(Path("scene.tif"), side)
    write_labels(Path("labels.tif"), side, dense=False)


def chips(count: int) -> None:
    """A scene, the same cut into small images, and two models."""
    across = round(count**0.5)
    scene(CHIP * max(across, 20))
    for method in ("auto", "qda"):
        pixels.train("scene.tif", "labels.tif", method=method).save(f"{method}.model")
    scene(CHIP * across)
    Path("chips").mkdir()
    with rasterio.open("scene.tif") as whole:
        form = "GTiff", CHIP, CHIP, whole.count, whole.crs
        for number in range(count):
            window = tuple((CHIP * at, CHIP * (at + 1)) for at in divmod(number, across))
            place = whole.window_transform(window)
            with rasterio.open(f"chips/{number}.tif", "w", *form, place, "uint16") as chip:
                chip.write(whole.read(window=window))


def products(side: int) -> None:
    """Landsat 8 products of several dates, each with a cloud over another tenth of it."""
    scene(side)
    with rasterio.open("scene.tif") as source:
        bands = 3 * source.read()
        profile = source.profile | {"count": 1, "compress": "deflate", "zlevel": 1}
    for date in range(DATES):
        name = f"LC08_L2SP_190027_2020{date + 4:02}15_20201101_02_T1"
        (folder := Path("dates", name)).mkdir(parents=True)
        quality = np.full((side, side), 21824, np.uint16)
        quality[:, date * side // 10 : (date + 1) * side // 10] = 22280
        layers = {f"SR_B{n + 1}": np.roll(bands[(n + date) % 10], date) for n in range(7)}
        for kind, values in (layers | {"QA_PIXEL": quality}).items():
            with rasterio.open(folder / f"{name}_{kind}.TIF", "w", **profile) as out:
                out.write(values, 1)
    shutil.copytree(folder, "product")


def maps(side: int) -> None:
    """A speckled map of five classes, its truth, and the probabilities of two dates."""
    rng = np.random.default_rng(0)
    legend = Legend.of_names(["forest", "grass", "crops", "urban", "water"])
    place = rasterio.Affine(10, 0, 5e5, 0, -10, 5e6), rasterio.CRS.from_epsg(32633)
    grid = Grid(side, side, *place)
    ground = ndimage.gaussian_filter(rng.normal(size=(5, 1024, 1024)), (0, 8, 8), mode="wrap")
    ground = 4 * ground / ground.std() + np.array([2, 1, 1, 0, -2])[:, None, None]
    dates = [special.softmax(ground + rng.normal(0, 0.3, ground.shape), axis=0) for _ in range(2)]
    layers = {
        "map": (Layout.of_classes(legend), "deflate", dates[0].argmax(axis=0)[None] + 1),
        "truth": (Layout.of_classes(legend), "deflate", ground.argmax(axis=0)[None] + 1),
        "before": (Layout.of_posteriors(legend), "zstd", dates[0].round(2)),
        "after": (Layout.of_posteriors(legend), "zstd", dates[1].round(2)),
    }
    for name, (layout, codec, tile) in layers.items():
        with create_raster(f"{name}.tif", grid, layout, Storage(codec), (256, 256)) as writer:
            for window in grid.window.split(1024, 1024):
                height, width = window.shape
                writer.write(window, tile[:, :height, :width].astype(layout.dtype))


def _rows(count: int, columns: int, classes: int, apart: float) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    kinds = rng.integers(classes, size=count)
    values = rng.normal(size=(count, columns)) + apart * rng.normal(size=(classes, columns))[kinds]
    return pd.DataFrame(values.round(6)).add_prefix("x").assign(kind=[f"k{k}" for k in kinds])


def known_rows(count: int) -> None:
    _rows(count, 16, 7, 0.6).to_csv("known.csv", index=False)


def wide_rows(columns: int) -> None:
    _rows(600, columns, 3, 0.3).to_csv("known.csv", index=False)


def new_rows(count: int) -> None:
    """Rows to classify, and two models of 5,000 others."""
    rows = _rows(5000 + count, 16, 7, 0.6)
    rows[:5000].to_csv("known.csv", index=False)
    new = rows[5000:].drop(columns="kind")
    new.to_csv("new.csv", index=False)
    new.to_parquet("new.parquet", index=False)
    for method in ("auto", "lda"):
        tables.train("known.csv", "kind", method=method).save(f"{method}.model")


def ellipses(count: int) -> tuple[np.ndarray, np.ndarray]:
    """A picture and its label image. The odd objects are redder."""
    rng, across = np.random.default_rng(0), round(count**0.5)
    labels = np.zeros((30 * across,) * 2, np.int32)
    for n in range(count):
        centre, radii = 15 + 30 * np.array(divmod(n, across)), rng.uniform(5, 12, 2)
        labels[draw.ellipse(*centre, *radii, rotation=rng.uniform(0, 3))] = n + 1
    picture = rng.integers(20, 50, (*labels.shape, 3), np.uint8)
    picture[labels > 0] += 150
    picture[labels % 2 == 1, 0] += 30
    return picture, labels


def lesson(count: int) -> None:
    """A picture with every object outlined, and with every object named at a point."""
    picture, labels = ellipses(count)
    for folder, image in {"pictures": picture, "outlined": labels.astype(np.uint16)}.items():
        Path(folder).mkdir()
        Image.fromarray(image).save(f"{folder}/tray.png")
    y, x = 15 + 30 * np.array(np.divmod(np.arange(count), len(labels) // 30))
    points = {"x": x, "y": y, "class": np.where(labels[y, x] % 2, "red", "grey")}
    pd.DataFrame(points).to_csv("points.csv", index=False)


def tray(count: int) -> None:
    """A picture, and a finder and a model that were taught on a small one."""
    lesson(100)
    objects.teach("pictures", "outlined").save("finder.model")
    objects.train("pictures/tray.png", "points.csv").save("kinds.model")
    Image.fromarray(ellipses(count)[0]).save("tray.png", compress_level=1)


def clip(height: int, frames: int = 300) -> None:
    """A box that crosses a still picture again and again."""
    width, unit = height * 16 // 9, height // 360
    ground = np.array(Image.fromarray(data.coffee()).resize((width, height)))
    with av.open("clip.mp4", "w") as out:
        stream = out.add_stream("libx264", 25, {"preset": "ultrafast"}, width=width, height=height)
        for index in range(frames):
            frame = ground.copy()
            frame[150 * unit : 200 * unit, 8 * index % 800 * unit :][:, : 60 * unit] = 20, 40, 220
            out.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        out.mux(stream.encode())


def long_clip(frames: int) -> None:
    clip(360, frames)


def photos(count: int) -> None:
    """Of 12 megapixels, with the grain that gives a camera's file size."""
    smooth = np.array(Image.fromarray(data.coffee()).resize((4000, 3000))).clip(max=239)
    grain = np.random.default_rng(0).integers(17, size=(3000, 4000, 1), dtype=np.uint8)
    Image.fromarray(smooth + grain).save("photo.jpg", quality=92)
    Path("photos").mkdir()
    for number in range(count):
        Path(f"photos/{number}.jpg").hardlink_to("photo.jpg")
