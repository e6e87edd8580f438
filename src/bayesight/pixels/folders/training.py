"""One model from a folder of images."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bayesight.evaluate.folds import NEVER_HELD_OUT, group_folds
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Scene
from bayesight.io.scenes.tiling import plan_tiles
from bayesight.models.sampling import spaced
from bayesight.pixels.exposure import ExposureHistograms
from bayesight.pixels.folders.labelled import LabelledFolder
from bayesight.pixels.folders.normalising import NormalisedMosaic, lights_beside_first
from bayesight.pixels.model import PixelModel
from bayesight.pixels.origin import Origin
from bayesight.pixels.sampling.examples import LabelledPixels
from bayesight.pixels.sampling.survey import spots, spotted
from bayesight.pixels.sampling.validation import Suspect
from bayesight.types import Array

# With fewer, each fold would learn from too little of the labels.
_LEAST_IMAGES_TO_HOLD_OUT = 3
_MOST_HISTOGRAMS = 16
_SURVEYED_PIXELS = 2048


class TrainingFolder(LabelledFolder):
    """What training does differently because its scene is a sheet of images."""

    _surveys: Sequence[Array] = ()

    def even_out(self, examples: LabelledPixels) -> bool:
        """Bring the images to the exposure of the first. Returns whether any had another."""
        images = self.sheet.images_at(examples.places)
        labelled = np.unique(images).tolist()
        slots = [Window(*self.sheet.slots[image].tolist()) for image in labelled]
        with plan_tiles(examples.scene).map(
            partial(_survey_of, examples.scene), "Surveying", slots
        ) as results:
            surveys = dict(zip(labelled, results, strict=True))
        first = ExposureHistograms.of(self._first_with(examples), [surveys[labelled[0]]])
        lights = lights_beside_first(first, surveys, examples, images)
        evened = [lights[i].undo(rows) if i in lights else rows for i, rows in surveys.items()]
        self._surveys = spaced(evened, _MOST_HISTOGRAMS)
        if lights:
            sheet = NormalisedMosaic(self.sheet, lights, self._bands_of(examples))
            self.scene = self._first.standing_for(sheet).with_nodata(np.nan)
            logging.getLogger("bayesight").info(
                f"Brought {len(lights)} of the images to the exposure of "
                f"{self.sheet.names[labelled[0]]}."
            )
        return bool(lights)

    def origin(self, examples: LabelledPixels, model: PixelModel) -> Origin:
        first = self._first_with(examples)
        fill = self._fill.with_labels(first, examples.sample, examples.counts)
        assert model.evidence
        return Origin.of(first, fill, self._surveys or [model.evidence.prepared.rows])

    def _bands_of(self, examples: LabelledPixels) -> list[int]:
        return [self._first.bands.index(band) for band in examples.scene.bands]

    def _first_with(self, examples: LabelledPixels) -> Scene:
        return self._first.select(self._bands_of(examples))

    def by_image(self, examples: LabelledPixels) -> LabelledPixels:
        """Hold out whole images if every class allows: the model is meant for images to come.

        Images under one file of labels may show the same ground, so there it stays with regions.
        """
        images = self.sheet.images_at(examples.places)
        folds, count = group_folds(examples.sample.labels, images), len(np.unique(images))
        whole = self._paired and count >= _LEAST_IMAGES_TO_HOLD_OUT and NEVER_HELD_OUT not in folds
        logging.getLogger("bayesight").info(
            f"Learning from {count} of the {len(self.folder.members)} images, and holding out "
            f"{'whole images' if whole else 'regions'} to check."
        )
        return replace(examples, folds=folds, blocked=[], images=count) if whole else examples

    def located(self, model: PixelModel) -> PixelModel:
        """The same model, with each suspect in its own image."""
        assert model.evidence
        suspects = [self._locate(suspect) for suspect in model.evidence.suspects]
        return replace(model, evidence=replace(model.evidence, suspects=suspects))

    def _locate(self, suspect: Suspect) -> Suspect:
        place = np.array([suspect.row, suspect.column])
        (image,) = self.sheet.images_at(place[None])
        row, column = (place - self.sheet.slots[image, :2]).tolist()
        return replace(suspect, within=(self.sheet.names[image], row, column))


def _survey_of(sheet: Scene, slot: Window) -> Array:
    return spotted(sheet, spots(sheet, slot), _SURVEYED_PIXELS)
