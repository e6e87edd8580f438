"""One model from a folder of images."""

from __future__ import annotations

import contextlib
import logging
import os
import statistics
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.crs import CRS

from bayesight.errors import InputError, MismatchError, kept_warnings, listing, warn
from bayesight.evaluate.folds import NEVER_HELD_OUT, group_folds
from bayesight.io.files import is_vector
from bayesight.io.folders import Folder, as_folder
from bayesight.io.labels import Labels, LabelSource, open_labels
from bayesight.io.labels.background import ask_about_background
from bayesight.io.labels.mosaic import MosaicLabels
from bayesight.io.labels.stated import LabelFile, as_label_file
from bayesight.io.raster.grid import Grid, Window, crs_name
from bayesight.io.raster.mosaic import Mosaic
from bayesight.io.raster.opening import is_folder, open_raster
from bayesight.io.raster.scene import Scene
from bayesight.io.raster.tiling import plan_tiles
from bayesight.io.vector.annotations import annotated_images
from bayesight.io.vector.shapes import read_shapes
from bayesight.legend import name_key
from bayesight.models.sampling import spaced
from bayesight.pixels.exposure import Exposure
from bayesight.pixels.fill import Fill, fill_cure
from bayesight.pixels.folders.evening import EvenedSheet, lights_beside_first
from bayesight.pixels.folders.images import (
    OpenImage,
    Unfit,
    open_all,
    scene_of,
    sheet_of,
    with_usual_bands,
)
from bayesight.pixels.model import PixelModel
from bayesight.pixels.origin import Origin
from bayesight.pixels.sampling.examples import LabelledPixels
from bayesight.pixels.sampling.labelled import gather
from bayesight.pixels.sampling.survey import spots, spotted
from bayesight.pixels.sampling.validation import Suspect
from bayesight.types import Array, PathLike

# With fewer, each fold would learn from too little of the labels.
_LEAST_IMAGES_TO_HOLD_OUT = 3
_MOST_HISTOGRAMS = 16
_SURVEYED_PIXELS = 2048


class LabelledFolder:
    """The labelled images of a folder as one `scene`, with their `labels`.

    `labels` is a folder with a file named after each image, or one georeferenced file for all.
    """

    def __init__(
        self,
        folder: Folder | PathLike,
        labels: LabelSource,
        field: str | None = None,
        layer: str | None = None,
    ) -> None:
        if not isinstance(labels, str | os.PathLike) or not Path(labels).exists():
            raise InputError(
                "The labels of a folder are a folder, with a file named after each image, or one "
                f"georeferenced file. There is no {labels}."
            )
        self._paired = is_folder(labels)
        stated, annotated = as_label_file(labels), annotated_images(labels)
        if self._paired:
            folder, partners = as_folder(folder).paired(labels)
        elif annotated:
            folder, self._paired = as_folder(folder), True
            listed = (m for m in folder.members if name_key(m.path.stem) in annotated)
            partners = {member.name: Path(labels) for member in listed}
        else:
            folder = as_folder(folder).without([labels])
            partners = dict.fromkeys((member.name for member in folder.members), Path(labels))
        self.folder = folder
        members = [member for member in folder.members if member.name in partners]
        requests = {each: (folder.recipe(each), partners[each.name].absolute()) for each in members}
        opening = partial(_open_pair, stated, field, layer, self._paired)
        pairs = open_all(opening, requests, strict=self._paired)
        if not pairs:
            raise MismatchError(f"Nothing in {labels} lies on any image in {folder.path}.")
        named = {str(member.path): pair for member, pair in pairs.items()}
        scenes = {name: image.scene for name, (image, _) in named.items()}
        self.sheet = sheet_of(scenes if self._paired else with_usual_bands(scenes))
        images, parts = zip(*(named[name] for name in self.sheet.names), strict=True)
        if not self._paired:
            _check_placed(Path(labels), layer, [image.scene.grid for image in images])
        self.labels = MosaicLabels(self.sheet, parts, stated, one_file=not self._paired)
        self._first, self._fill = images[0].scene, Fill.given(images[0].scene)
        self._surveys: list[Array] = []
        self._settle_fill(images)
        self.scene = scene_of(self.sheet)
        ask_about_background(self.labels, self.scene)

    def _settle_fill(self, images: Sequence[OpenImage]) -> None:
        """As for one image, by the labels of them all."""
        if all(image.fill is None for image in images) or not len(self.labels.legend):
            return
        if found := gather(scene_of(self.sheet), self.labels, None):
            self._fill = self._fill.with_labels(self._first, found.sample, found.census.usable)
        filled = {
            name: image.fill
            for name, image in zip(self.sheet.names, images, strict=True)
            if image.fill is not None and image.fill not in self._fill.measured
        }
        if not filled:
            return
        self._fill = replace(self._fill, value=statistics.mode(filled.values()))
        with kept_warnings():  # they have been given
            scenes = [self._fill.taking(image.scene, image.fill) for image in images]
            self.sheet = Mosaic(scenes, self.sheet.names)
        names = listing((f"{name} ({value:g})" for name, value in filled.items()), 3)
        warn(f"These images are filled out with a value taken as nodata: {names}. {fill_cure()}")

    def even_out(self, examples: LabelledPixels) -> bool:
        """Bring the images to the exposure of the first. Returns whether any had another."""
        images = self.sheet.images_at(examples.places)
        labelled = np.unique(images).tolist()
        slots = [Window(*self.sheet.slots[image].tolist()) for image in labelled]
        with plan_tiles(examples.scene).map(
            partial(_survey_of, examples.scene), "Surveying", slots
        ) as results:
            surveys = dict(zip(labelled, results, strict=True))
        first = Exposure.of(self._first_with(examples), [surveys[labelled[0]]])
        lights = lights_beside_first(first, surveys, examples, images)
        evened = [lights[i].undo(rows) if i in lights else rows for i, rows in surveys.items()]
        self._surveys = spaced(evened, _MOST_HISTOGRAMS)
        if lights:
            sheet = EvenedSheet(self.sheet, lights, self._bands_of(examples))
            self.scene = self._first.standing_for(sheet).with_nodata(np.nan)
            logging.getLogger("bayesight").info(
                f"Brought {len(lights)} of the images to the exposure of "
                f"{self.sheet.names[labelled[0]]}."
            )
        return bool(lights)

    def origin(self, examples: LabelledPixels) -> Origin:
        first = self._first_with(examples)
        fill = self._fill.with_labels(first, examples.sample, examples.counts)
        return Origin.of(first, fill, self._surveys)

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


def _check_placed(labels: Path, layer: str | None, grids: Sequence[Grid]) -> None:
    """Labels with no CRS take each image's, and the same numbers recur in every UTM zone."""
    first, *others = {grid.crs: grid for grid in grids}.values()
    for other in others:
        if first.share_covered_by(replace(first, crs=other.crs)) > 0.5:
            continue  # much the same system
        ours, theirs = (_crs_taken(labels, layer, grid) for grid in (first, other))
        if ours is None or ours != theirs:
            raise MismatchError(
                f"{labels} states no CRS, and lies on images both in {crs_name(first.crs)} and in "
                f"{crs_name(other.crs)}. Give it its CRS."
            )


def _crs_taken(labels: Path, layer: str | None, grid: Grid) -> CRS | None:
    if not is_vector(labels):
        with contextlib.closing(open_raster(labels)) as raster:
            return raster.grid.crs
    return read_shapes(labels, grid, layer).crs


def _open_pair(
    stated: LabelFile,
    field: str | None,
    layer: str | None,
    paired: bool,
    request: tuple[dict[str, Any], Path],
) -> tuple[OpenImage, Labels] | None:
    """None for an image that the one file of labels does not reach."""
    scene = Scene(**request[0])
    scene.close()
    if not paired and not scene.grid.georeferenced:
        raise Unfit(
            "One file can label a folder only if the images are georeferenced, and "
            f"{scene.files[0]} is not. Give a folder of labels, each named after its image."
        )
    try:
        labels = open_labels(
            replace(stated, source=request[1]), scene.grid, field, layer, scene.files[0]
        )
    except MismatchError:
        if paired:
            raise
        return None
    except InputError as error:
        raise Unfit(str(error)) from error
    labels.close()
    return OpenImage.of(scene), labels
