"""The layers over the image, as PNG files of any area."""

from typing import Literal

import numpy as np

from bayesight.io.labels.base import MAX_CLASSES
from bayesight.io.scenes.scene import Tile
from bayesight.paint.project.classes import Classes
from bayesight.paint.viewing.views import ViewArea, indexed_png
from bayesight.paint.workspaces.pixels.full import confidence_levels
from bayesight.paint.workspaces.pixels.preview import PreviewModel
from bayesight.paint.workspaces.pixels.sheet import BLANK, Sheet
from bayesight.types import Array

MapLayer = Literal["map", "confidence", "misfit"]
_MISFIT_COLOURS, _OUTLINE_COLOUR = ("#ffc94d", "#ff2d95"), "#ffffff"


def strokes(sheet: Sheet, classes: Classes, area: ViewArea) -> bytes:
    """Outlined, to stand out from the map of the same colour."""
    colours = [_OUTLINE_COLOUR] * MAX_CLASSES
    for each in classes:
        colours[each.code - 1] = each.colour
    codes = area.enlarged(sheet.read(area.window, area.level))
    if spare := set(range(1, MAX_CLASSES + 1)) - {each.code for each in classes}:
        painted = np.pad(codes != BLANK, 1)
        beside = painted[:-2, 1:-1] | painted[2:, 1:-1] | painted[1:-1, :-2] | painted[1:-1, 2:]
        codes[beside & (codes == BLANK)] = min(spare)
    return indexed_png(codes, colours)


def previewed(layer: MapLayer, model: PreviewModel, area: ViewArea) -> bytes:
    def draw(tile: Tile) -> Array:
        if layer == "misfit":
            odd = model.has_odd_surroundings(tile).ravel()
            return np.where(model.fits_no_class(tile).ravel(), 2, odd)
        scores = model.score(tile, posteriors=layer == "confidence")
        if scores.posteriors is None:
            return scores.labels + 1
        return confidence_levels(scores.posteriors.max(axis=0))

    pyramid = model.planes.pyramid(area.picture)
    return _png(layer, pyramid.render(area.window, area.level, draw, area.blank()), model.classes)


def settled(
    layer: MapLayer, planes: Array, classes: Classes, preview: PreviewModel, area: ViewArea
) -> bytes:
    """From the planes of a `FullMap`, whose model has these classes."""
    mapped, confidence, lost = planes
    if layer != "misfit":
        return _png(layer, mapped if layer == "map" else confidence, classes)
    pyramid = preview.planes.pyramid(area.picture)
    odd = pyramid.render(area.window, area.level, preview.has_odd_surroundings, area.blank())
    return _png(layer, np.maximum(2 * lost, odd), classes)


def _png(layer: MapLayer, indices: Array, classes: Classes) -> bytes:
    if layer == "confidence":
        from bayesight.report.figures.maps import share_picture  # slow to import

        return indexed_png(indices, share_picture(np.linspace(0, 1, 255))[:, :3])
    return indexed_png(indices, [c.colour for c in classes] if layer == "map" else _MISFIT_COLOURS)
