"""Maps and probabilities as bayesight writes them."""

import numpy as np
from rasterio.crs import CRS
from scipy import ndimage

from bayesight.io.maps.writing import Layout, Storage, create_raster
from bayesight.io.raster.gdal import open_dataset
from bayesight.io.raster.grid import Grid
from bayesight.legend import Legend
from tests.scenes import TRANSFORM, UTM

NAMES = {2: "oak", 5: "pine", 7: "grass, wet", 9: "water"}
LEGEND = Legend.of_ids(NAMES, NAMES, {2: "#102030", 9: "#0000ff"})
PIXEL = 100 / 0.9996**2  # true square metres


def scores(shape=(60, 70), seed=0, noise=0.3):
    """Smooth log likelihoods with speckle, the last class being rare."""
    rng = np.random.default_rng(seed)
    fields = ndimage.gaussian_filter(rng.normal(size=(4, *shape)), (0, 4, 4))
    fields = fields / fields.std() + rng.normal(0, noise, fields.shape)
    return fields - np.array([0, 0, 0, 1.6])[:, None, None]


def patchy(**options):
    """Class ids, with a hole of nodata."""
    ids = np.array(LEGEND.ids, np.uint8)[scores(**options).argmax(axis=0)]
    ids[20:30, 5:25] = 0
    return ids


def _save(path, values, layout, transform=TRANSFORM, crs=UTM):
    grid = Grid(*values.shape[-2:], transform, crs and CRS.from_user_input(crs))
    with create_raster(path, grid, layout, Storage(overwrite=True), (256, 256)) as writer:
        writer.write(grid.window, values.astype(layout.dtype))
    return path


def save_map(path, ids, **place):
    return _save(path, ids, Layout.of_classes(LEGEND), **place)


def save_shares(path, shares, legend=LEGEND, **place):
    return _save(path, shares, Layout.of_posteriors(legend), **place)


def read(path):
    """The values, the nodata value, and the name and colour of each class."""
    with open_dataset(path) as dataset:
        tags = dataset.tags()
        ids = (int(key.split("_")[1]) for key in tags if key.endswith("_NAME"))
        legend = {i: (tags[f"CLASS_{i}_NAME"], tags[f"CLASS_{i}_COLOUR"]) for i in ids}
        return dataset.read().squeeze(), dataset.nodata, legend
