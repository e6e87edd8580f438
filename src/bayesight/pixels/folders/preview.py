"""The first maps of a batch side by side, for its report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from bayesight.errors import kept_warnings
from bayesight.io.maps.writing import Storage
from bayesight.io.raster.grid import Window
from bayesight.io.raster.mosaic import Mosaic
from bayesight.io.raster.scene import Scene
from bayesight.io.raster.tiling import plan_tiles
from bayesight.pixels.classification import Deciding, MapSummary
from bayesight.pixels.folders.batch import FolderMaps
from bayesight.pixels.mapping.layers import write_layers
from bayesight.pixels.mapping.mapper import MappedTile, Mapper
from bayesight.pixels.mapping.preview import Preview
from bayesight.pixels.model import PixelModel

_SHOWN = ("classes", "confidence", "atypical")


def preview_batch(batch: FolderMaps, model: PixelModel, **deciding: Unpack[Deciding]) -> MapSummary:
    """Each image is mapped apart, as the batch mapped it: its fill and its light are its own."""
    members = batch.first_members()
    with kept_warnings():  # the batch has given them
        mappers = [Mapper(batch.folder.open(each), model, _SHOWN, **deciding) for each in members]
        for mapper in mappers:
            mapper.scene.bands = list(model.bands)  # which they have been matched to
            mapper.scene.close()
        sheet = Mosaic([mapper.scene for mapper in mappers], [each.name for each in members])
    scene, first = sheet.scene(), mappers[0]
    tiling, preview = plan_tiles(scene, first.working_bytes, first.halo), Preview(scene)
    tally = write_layers(tiling, _SideBySide(sheet, scene, mappers), {}, Storage(), preview)
    return MapSummary(model.legend, scene.grid, first.priors, tally, preview)


@dataclass(frozen=True)
class _SideBySide:
    sheet: Mosaic
    scene: Scene
    mappers: Sequence[Mapper]

    def __call__(self, window: Window) -> MappedTile:
        first = self.mappers[0]
        layers = {name: layout.blank(window.shape).copy() for name, layout in first.layouts.items()}
        tally = np.zeros(len(first.model.legend) + 2, np.int64)
        for index, own, where in self.sheet.overlaps(window):
            answers = self.mappers[index](own)
            tally += answers.tally
            for name, layer in layers.items():
                layer[where] = answers.layers[name]
        return MappedTile(self.scene.read(window), layers, tally)
