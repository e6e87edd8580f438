"""A small two-class scene, and ways to put scenes and labels into files."""

import json

import numpy as np
import pyogrio.raw
import shapely
from rasterio import Affine

from bayesight.io.raster.gdal import open_dataset
from bayesight.io.scenes.scene import Scene

UTM = "EPSG:32633"
TRANSFORM = Affine(10, 0, 500_000, 0, -10, 5_000_000)
SHIFTED = {
    "crs": "+proj=tmerc +lon_0=15 +k=0.9996 +x_0=0 +datum=WGS84",
    "transform": Affine(10, 0, 0, 0, -10, 5_000_000),
}
MEANS = np.array([[60.0, 80, 100], [160, 140, 120]])
TRUTH = np.repeat([[1, 2]], 10, axis=1).repeat(20, axis=0).astype(np.uint8)
LABELS = np.where(np.arange(20)[:, None] < 10, TRUTH, 0).astype(np.uint8)


def base_scene(means=MEANS, seed=0):
    """(20, 20, bands): class 1 on the left and class 2 on the right, with noise of 5."""
    clean = np.asarray(means, float)[TRUTH - 1]
    return clean + np.random.default_rng(seed).normal(0, 5, clean.shape)


def write_raster(path, array, descriptions=None, colormap=None, scaling=None, **profile):
    """`array` is (rows, columns[, bands]). Pictures get no place unless one is given."""
    planes = np.moveaxis(np.atleast_3d(array), -1, 0)
    place = {} if path.suffix in (".png", ".jpg", ".bmp") else {"crs": UTM, "transform": TRANSFORM}
    shape = dict(zip(("count", "height", "width"), planes.shape, strict=True))
    with open_dataset(path, "w", dtype=planes.dtype, **shape, **place | profile) as dataset:
        dataset.write(planes)
        if descriptions:
            dataset.descriptions = descriptions
        if colormap:
            dataset.write_colormap(1, colormap)
        if scaling:
            dataset.scales, dataset.offsets = ([value] * len(planes) for value in scaling)
    return path


def read_raster(path):
    with open_dataset(path) as dataset:
        return np.moveaxis(dataset.read(), 0, -1).squeeze()


def pixels_of(image, **options):
    """(rows, columns, bands) as a scene has them, with NaN in the gaps."""
    scene = image if isinstance(image, Scene) else Scene(image, **options)
    tile = scene.read(scene.grid.window)
    return tile.rows(np.arange(tile.values[0].size)).reshape(*scene.grid.shape, -1)


def box(top, left, bottom, right):
    """A polygon over those pixels of the scene, ends excluded."""
    return shapely.box(500_000 + 10 * left, 5e6 - 10 * bottom, 500_000 + 10 * right, 5e6 - 10 * top)


TRAINING_BOXES = [box(0, 0, 10, 10), box(0, 10, 10, 20)]


def write_shapes(path, shapes, crs=UTM, layer=None, **fields):
    columns = [
        np.array(c, object if any(isinstance(v, str) for v in c) else None) for c in fields.values()
    ]
    geometry = {"geometry_type": "Unknown", "crs": crs, "layer": layer}
    pyogrio.raw.write(path, shapely.to_wkb(shapes), columns, list(fields), **geometry)
    return path


class Workspace:
    """Runs the pixel commands in a scratch folder. Arrays are written to files on the way."""

    def __init__(self, folder, run):
        self.folder, self._run = folder, run
        self.map, self.model = folder / "map.tif", folder / "scene.model"

    def _file(self, source, name):
        return (
            write_raster(self.folder / name, source) if isinstance(source, np.ndarray) else source
        )

    def _command(self, verb, image, labels, *options, fails=False):
        images = image if isinstance(image, list) else [self._file(image, "image.tif")]
        taught = (
            ["--model", self.model]
            if labels is None
            else ["--labels", self._file(labels, "labels.tif")]
        )
        self.result = self._run(
            "pixels", verb, *images, *taught, "--overwrite", "--json", *options, fails=fails
        )
        self.messages = self.result.stderr
        self.summary = None if fails else json.loads(self.result.stdout)

    def train(self, image, labels=LABELS, *options):
        """Returns what `inspect` says of the model."""
        self._command("train", image, labels, "-o", self.model, *options)
        return json.loads(self._run("inspect", self.model, "--json").stdout)

    def classify(self, image, labels=LABELS, *options):
        """Returns the map. With `labels=None`, uses the model that `train` saved."""
        outputs = ["-o", self.map]
        for layer in ("probabilities", "confidence", "typicality"):
            outputs += [f"--{layer}", self.folder / f"{layer}.tif"]
        self._command("classify", image, labels, *outputs, *options)
        return read_raster(self.map)

    def layer(self, name):
        return read_raster(self.folder / f"{name}.tif")

    def refusal(self, image, labels=LABELS, *options):
        """Returns the message, having checked that nothing was written."""
        output = self.folder / "refused.tif"
        self._command("classify", image, labels, "-o", output, *options, fails=True)
        assert not list(self.folder.glob("*refused*"))
        return self.messages
