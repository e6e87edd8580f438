"""The labelled images of a folder, side by side."""

from __future__ import annotations

import contextlib
import os
import statistics
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rasterio.crs import CRS

from bayesight.errors import InputError, MismatchError, kept_warnings, listing, warn
from bayesight.io.files import is_vector
from bayesight.io.folders import Folder, as_folder
from bayesight.io.labels import Labels, LabelSource, open_labels
from bayesight.io.labels.background import ask_about_background
from bayesight.io.labels.mosaic import MosaicLabels
from bayesight.io.labels.stated import LabelFile, as_label_file
from bayesight.io.raster.grid import Grid, crs_name
from bayesight.io.raster.opening import is_folder, open_raster
from bayesight.io.scenes.mosaic import Mosaic
from bayesight.io.scenes.scene import Scene
from bayesight.io.vector.annotations import annotated_images
from bayesight.io.vector.shapes import read_shapes
from bayesight.legend import name_key
from bayesight.pixels.fill import Fill, fill_cure
from bayesight.pixels.folders.images import (
    OpenImage,
    Unfit,
    open_all,
    scene_of,
    sheet_of,
    with_usual_bands,
)
from bayesight.pixels.sampling.labelled import gather
from bayesight.types import PathLike


class LabelledFolder:
    """The labelled images of a folder as one `scene`, with their `labels`.

    Parameters
    ----------
    folder
        A folder of images, or a `Folder`.
    labels
        A folder with a file named after each image, or one georeferenced file for all.
    field
        The class field of polygons or points.
    layer
        The layer, if a file of labels has several.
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
