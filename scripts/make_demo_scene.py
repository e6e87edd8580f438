"""Rebuild the scene in `bayesight.data`.

Usage: ./run --with tensorly python scripts/make_demo_scene.py
"""

import numpy as np
from tensorly.datasets import load_indian_pines

from bayesight.data import INDIAN_PINES, INDIAN_PINES_TEST, INDIAN_PINES_TRAINING
from bayesight.io.maps.legends import legend_tags
from bayesight.io.raster.gdal import open_dataset
from bayesight.legend import Legend

CLASSES = {
    "alfalfa": "#b07aa1",
    "corn, no till": "#e6a817",
    "corn, minimum till": "#f5d76e",
    "corn": "#b5651d",
    "pasture": "#9ccc65",
    "grass and trees": "#43a047",
    "mown pasture": "#d4e157",
    "hay": "#d7b899",
    "oats": "#ff6f91",
    "soybean, no till": "#3f6fb5",
    "soybean, minimum till": "#8fb8e0",
    "soybean, clean": "#26a69a",
    "wheat": "#8e44ad",
    "woods": "#1b5e20",
    "buildings and drives": "#c0392b",
    "towers": "#555555",
}
BANDS_AVERAGED = 8
SQUARE, GAP = 8, 2


def write(path, planes, descriptions=None, tags=None):
    count, height, width = planes.shape
    profile = {"count": count, "height": height, "width": width, "dtype": planes.dtype}
    storage = {"compress": "deflate", "zlevel": 9, "predictor": 2, "interleave": "band"}
    with open_dataset(path, "w", driver="GTiff", **profile, **storage) as dataset:
        dataset.write(planes)
        dataset.descriptions = descriptions or ["class"]
        dataset.update_tags(**tags or {})


source = load_indian_pines()
truth, wavelengths = (np.asarray(ticks) for ticks in source.ticks)
truth = truth.reshape(1, 145, 145).astype(np.uint8)
cube = np.asarray(source.tensor).transpose(2, 0, 1).reshape(-1, BANDS_AVERAGED, 145, 145)
names = [f"{nm:.0f} nm" for nm in wavelengths.reshape(-1, BANDS_AVERAGED).mean(axis=1)]
write(INDIAN_PINES, cube.mean(axis=1).round().astype(np.uint16), names)

rows, columns = np.indices((145, 145))
black = (rows // SQUARE + columns // SQUARE) % 2 == 0
inside = (rows % SQUARE >= GAP) & (columns % SQUARE >= GAP)
legend = Legend(tuple(range(1, 17)), tuple(CLASSES), tuple(CLASSES.values()))
write(INDIAN_PINES_TRAINING, truth * (black & inside), tags=legend_tags(legend))
write(INDIAN_PINES_TEST, truth * (~black & inside), tags=legend_tags(legend))
