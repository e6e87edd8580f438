"""Rebuild docs/images/map.png from the packaged scene."""

from pathlib import Path

from bayesight import pixels
from bayesight.data import INDIAN_PINES, INDIAN_PINES_TRAINING
from bayesight.io.raster.gdal import open_dataset
from bayesight.report.figures.maps import class_picture, highlighted, share_picture
from bayesight.report.page import new_figure, plot_style

model = pixels.train(INDIAN_PINES, INDIAN_PINES_TRAINING)
preview = pixels.classify(INDIAN_PINES, model, None, preview=True).preview
with open_dataset(INDIAN_PINES_TRAINING) as dataset:
    labels = class_picture(dataset.read(1), model.legend)
panels = {
    "An image": preview.picture(),
    "Some labels": highlighted(preview.picture(), labels[..., 3] > 0, labels),
    "The map": class_picture(preview.layers["classes"], model.legend),
    "How sure it is (yellow: sure)": share_picture(preview.layers["confidence"]),
}
with plot_style():
    figure = new_figure(10, 2.75)
    for ax, (title, picture) in zip(figure.subplots(1, 4), panels.items(), strict=True):
        ax.imshow(picture, interpolation="nearest")
        ax.set_title(title, size=11)
        ax.set_axis_off()
    figure.savefig(Path(__file__).parents[1] / "docs/images/map.png", metadata={"Software": None})
