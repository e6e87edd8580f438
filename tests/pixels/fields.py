"""Scenes of fields so noisy that features and context change the map."""

import numpy as np

from tests.scenes import write_raster

MEANS = np.array([[1000, 1200, 900], [1100, 1150, 1000], [1000, 1100, 1100]])
SPATIAL = {"method": "qda", "features": "smooth,texture", "context": 2}
SPATIAL_OPTIONS = [text for name, value in SPATIAL.items() for text in (f"--{name}", value)]


def fields(shape=(150, 170), seed=0, side=20):
    """An image of uint16, its true classes from 1, and labels in the middle of each field."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices(shape)
    truth = ((rows // side + columns // side + seed) % 3 + 1).astype(np.uint8)
    image = MEANS[truth - 1] + rng.normal(0, 70, (*shape, 3))
    inside = (abs(rows % side - side // 2) < 6) & (abs(columns % side - side // 2) < 6)
    return image.astype(np.uint16), truth, truth * inside


def write_fields(folder, shape=(150, 170)):
    """With a corner of nodata and a stripe that lacks one band."""
    image, _, labels = fields(shape)
    image[:40, :40] = image[70:75, :, 1] = 0
    blocks = {"tiled": True, "blockxsize": 32, "blockysize": 32}
    names = ("B02", "B03", "B04")
    scene = write_raster(folder / "scene.tif", image, names, nodata=0, **blocks)
    return scene, write_raster(folder / "labels.tif", labels)


def hidden(folder):
    return sorted(folder.rglob(".*part*"))
