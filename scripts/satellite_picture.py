"""Rebuild docs/images/satellite.png from the Slovenian series in the evaluation data.

Usage: python scripts/satellite_picture.py DATA_FOLDER
"""

import sys
from pathlib import Path

import numpy as np

from bayesight import pixels
from bayesight.report.figures.maps import class_picture, share_picture
from bayesight.report.page import new_figure, plot_style

folder = Path(sys.argv[1]) / "scenes/slovenia-s2"
scene = pixels.Scene(folder / "ndvi_cloudy.tif", mask=folder / "clouds.tif", invert_mask=True)
model = pixels.train(scene, folder / "train.tif")
found, tile = pixels.predict(scene, model), scene.read(scene.grid.window)
shown = np.sort(np.argsort(np.abs(tile.missing.mean(axis=(1, 2)) - 0.35))[:3])
panels = {
    f"NDVI, {scene.bands[band].date[:10]}": np.ma.array(tile.values[band], mask=tile.missing[band])
    for band in shown
}
panels["The map, from all dates"] = class_picture(found.classes, model.legend)
panels["How sure (yellow: sure)"] = share_picture(found.confidence)
with plot_style():
    figure = new_figure(10, 2.3)
    for ax, (title, picture) in zip(figure.subplots(1, 5), panels.items(), strict=True):
        ax.imshow(picture, interpolation="nearest", cmap="summer_r")
        ax.set_title(title, size=10)
        ax.set_axis_off()
    path = Path(__file__).parents[1] / "docs/images/satellite.png"
    figure.savefig(path, metadata={"Software": None})
