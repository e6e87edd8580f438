"""Bringing the training images of a folder to one exposure, as mapping them will."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from bayesight.io.raster.grid import Window
from bayesight.io.raster.rasters import Raster
from bayesight.io.scenes.mosaic import Mosaic
from bayesight.pixels.exposure import ExposureHistograms, Light
from bayesight.pixels.sampling.examples import LabelledPixels
from bayesight.types import Array


class NormalisedMosaic(Raster):
    """A sheet of images, some with their light undone."""

    def __init__(self, sheet: Mosaic, lights: Mapping[int, Light], bands: Sequence[int]) -> None:
        """The lights are of these `bands`."""
        self._sheet, self._lights, self._lit = sheet, lights, list(bands)
        self.name, self.grid, self.bands = sheet.name, sheet.grid, sheet.bands
        self.block, self.tags = sheet.block, sheet.tags

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, None]:
        values = self._sheet.read(bands, window)[0]
        for index, _, where in self._sheet.overlaps(window):
            if light := self._lights.get(index):
                for plane, band in zip(values, bands, strict=True):
                    if band in self._lit:
                        plane[where] -= light.offset[self._lit.index(band)]
                        plane[where] /= light.gain[self._lit.index(band)]
        return values, None

    def close(self) -> None:
        self._sheet.close()


def lights_beside_first(
    first: ExposureHistograms, surveys: Mapping[int, Array], examples: LabelledPixels, images: Array
) -> dict[int, Light]:
    """The light of each image that has another than the first, if its labels bear that out.

    `images` has the image of each example. An image may be darker for showing a darker class.
    """
    rows, labels, lights = examples.sample.rows, examples.sample.labels, {}
    anchor, *others = surveys
    theirs = images == anchor
    means = {k: _mean(rows[theirs & (labels == k)]) for k in np.unique(labels[theirs])}
    for image in others:
        own = np.flatnonzero((images == image) & np.isin(labels, list(means)))
        if len(own) and (light := first.light_of(surveys[image], examples.scene.bands)):
            usual = np.array([means[k] for k in labels[own]])
            given, undone = (np.abs(each - usual) for each in (rows[own], light.undo(rows[own])))
            if np.nansum(undone) < np.nansum(given):
                lights[image] = light
    return lights


def _mean(rows: Array) -> Array:
    return np.nansum(rows, axis=0) / np.isfinite(rows).sum(axis=0).clip(min=1)
