"""The first maps of a batch side by side, for its report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesight.errors import kept_warnings
from bayesight.io.maps.writing import Storage
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.mosaic import Mosaic
from bayesight.pixels.classification import MapSummary
from bayesight.pixels.folders.batch import FolderMaps
from bayesight.pixels.mapping.answering import PREVIEWED, MappedTile
from bayesight.pixels.mapping.layers import write_layers
from bayesight.pixels.mapping.map_setup import MapOptions, MapSetup
from bayesight.pixels.mapping.mapper import Mapper, mapper_in_batch
from bayesight.pixels.mapping.preview import Preview
from bayesight.pixels.model import PixelModel


def preview_batch(batch: FolderMaps, model: PixelModel, options: MapOptions) -> MapSummary:
    """Each image is mapped apart, as the batch mapped it: its fill and its light are its own."""
    members, setup = batch.first_members(), MapSetup(model, PREVIEWED, options)
    with kept_warnings():  # the batch has given them
        mappers = [mapper_in_batch(setup, batch.folder.open(each)) for each in members]
        for mapper in mappers:
            mapper.scene.bands = list(model.bands)  # which they have been matched to
            mapper.scene.close()
        sheet = Mosaic([mapper.scene for mapper in mappers], [each.name for each in members])
    whole = _SideBySide(sheet.scene(), setup.answering, sheet=sheet, mappers=mappers)
    preview = Preview(whole.scene)
    tally = write_layers(whole, {}, Storage(), preview=preview)
    return MapSummary(model.legend, whole.scene.grid, setup.priors, tally, preview)


@dataclass(frozen=True, eq=False, kw_only=True)
class _SideBySide(Mapper):
    sheet: Mosaic
    mappers: Sequence[Mapper]

    def __call__(self, window: Window) -> MappedTile:
        layers = self.answering.blank(window.shape)
        tally = np.zeros(len(self.answering.legend) + 2, np.int64)
        for index, own, where in self.sheet.overlaps(window):
            answers = self.mappers[index](own)
            tally += answers.tally
            for name, layer in layers.items():
                layer[where] = answers.layers[name]
        return MappedTile(self.scene.read(window), layers, tally)
