"""One model from a folder of images."""

from __future__ import annotations

import contextlib
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from rasterio.crs import CRS

from bayesight.errors import InputError, MismatchError, kept_warnings, listing, warn, without_causes
from bayesight.evaluate.folds import NEVER_HELD_OUT, group_folds
from bayesight.io.bands import match
from bayesight.io.folders import Folder, Member, as_folder
from bayesight.io.grid import Grid, Window, crs_name
from bayesight.io.imagefiles import open_raster
from bayesight.io.labels import Labels, LabelSource, open_labels
from bayesight.io.labels.sheet import SheetLabels
from bayesight.io.masks import TABLE_SUFFIXES, is_vector
from bayesight.io.scene import Scene, is_folder
from bayesight.io.sheet import Sheet
from bayesight.pixels.examples import Examples
from bayesight.pixels.fill import find_fill
from bayesight.pixels.model import PixelModel
from bayesight.pixels.sampling import gather
from bayesight.pixels.validation import Suspect
from bayesight.progress import Progress, silent, tracked
from bayesight.threads import WORKERS
from bayesight.types import PathLike

T = TypeVar("T")
R = TypeVar("R")

# With fewer, each fold would learn from too little of the labels.
_LEAST_IMAGES_TO_HOLD_OUT = 3
_IMAGES_PER_TASK = 16
_ROWS_PER_READ = 128
# A swath's edge may cover a class in most of the images, so more than half is not enough.
_FILL_SHARE_OF_ITS_OWN_CLASS = 0.9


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
        progress: Progress = silent,
        threads: int | None = None,
    ) -> None:
        if not isinstance(labels, str | os.PathLike) or not Path(labels).exists():
            raise InputError(
                "The labels of a folder are a folder, with a file named after each image, or one "
                f"georeferenced file. There is no {labels}."
            )
        self._paired, self._images_held_out = is_folder(labels), 0
        if self._paired:
            folder, partners = as_folder(folder).paired(labels)
        else:
            folder = as_folder(folder).without([labels])
            partners = dict.fromkeys((member.name for member in folder.members), Path(labels))
        self.folder = folder
        members = [member for member in folder.members if member.name in partners]
        requests = [(folder.recipe(each), partners[each.name].absolute()) for each in members]
        opened = _open_all(partial(_open_pair, field, layer, self._paired), requests, progress)
        with _each_note_once():
            pairs = _usable(members, opened, strict=self._paired)
        if not pairs:
            raise MismatchError(f"Nothing in {labels} lies on any image in {folder.path}.")
        named = {str(member.path): pair for member, pair in pairs.items()}
        scenes = {name: image.without_fill for name, (image, _) in named.items()}
        self.sheet = _sheet(scenes if self._paired else _alike(scenes))
        self.scene = _scene_of(self.sheet)
        images, parts = zip(*(named[name] for name in self.sheet.names), strict=True)
        if not self._paired:
            _check_placed(Path(labels), layer, [image.scene.grid for image in images])
        self.labels = SheetLabels(self.sheet, parts, str(labels), one_file=not self._paired)
        self._settle_fill(images, threads)

    def _settle_fill(self, images: Sequence[_Image], threads: int | None) -> None:
        """Put the undeclared fill back if it was labelled as a class of its own."""
        named = zip(self.sheet.names, images, strict=True)
        filled = [f"{name} ({image.fill:g})" for name, image in named if image.fill is not None]
        if not filled or not len(self.labels.legend):
            return
        with kept_warnings():  # they have been given
            whole = Sheet([image.scene for image in images], self.sheet.names)
        before, after = (
            gather(scene, self.labels, threads, None, silent)
            for scene in (_scene_of(whole), self.scene)
        )
        least = 1 - _FILL_SHARE_OF_ITS_OWN_CLASS
        if before and after and (after.census.usable < least * before.census.usable).any():
            self.sheet, self.scene = whole, _scene_of(whole)
            return
        warn(
            f"These images are filled out with a value that is taken as nodata: "
            f"{listing(filled, 3)}. If it is a measurement, use --nodata nan."
        )

    def by_image(self, examples: Examples) -> Examples:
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
        self._images_held_out = count * whole
        return replace(examples, folds=folds, blocked=[]) if whole else examples

    def located(self, model: PixelModel) -> PixelModel:
        """The same model, with each suspect in its own image, and saying what was held out."""
        assert model.evidence
        suspects = [self._locate(suspect) for suspect in model.evidence.suspects]
        model = replace(model, evidence=replace(model.evidence, suspects=suspects))
        if not (self._images_held_out and model.validation):
            return model
        explanation = model.explanation.replace("held-out regions", "held-out images")
        validation = replace(model.validation, images=self._images_held_out)
        return replace(model, explanation=explanation, validation=validation)

    def _locate(self, suspect: Suspect) -> Suspect:
        place = np.array([suspect.row, suspect.column])
        (image,) = self.sheet.images_at(place[None])
        row, column = (place - self.sheet.slots[image, :2]).tolist()
        return replace(suspect, within=(self.sheet.names[image], row, column))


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
    from bayesight.io import pointfile, vectorfile  # slow to import

    if labels.suffix.lower() in TABLE_SUFFIXES:
        return pointfile.read_points(labels, grid, layer).crs
    return vectorfile.read_layer(labels, layer).crs


def contact_sheet(
    folder: Folder, members: Sequence[Member] | None = None, progress: Progress = silent
) -> Scene:
    """The images of a folder as one scene, far enough apart not to affect each other.

    Those that cannot be read, or lack the bands that most have, are named and left out.
    """
    members = folder.members if members is None else members
    opened = _open_all(_open_image, [folder.recipe(member) for member in members], progress)
    images = _usable(members, opened, strict=False)
    if not images:
        raise InputError(f"None of the images in {folder.path} can be read.")
    scenes = _alike({str(member.path): image.without_fill for member, image in images.items()})
    return _scene_of(_sheet(scenes))


def _sheet(scenes: dict[str, Scene]) -> Sheet:
    sheet = Sheet(list(scenes.values()), list(scenes))
    if richer := [name for name, scene in scenes.items() if len(scene.bands) > len(sheet.bands)]:
        warn(f"Only the bands of {sheet.names[0]} are used. These have more: {listing(richer, 3)}.")
    return sheet


def _scene_of(sheet: Sheet) -> Scene:
    """Each image has been searched for fill, or the user has forbidden it."""
    return sheet.scene().with_nodata(np.nan)


def _alike(scenes: dict[str, Scene]) -> dict[str, Scene]:
    """The first scene of the commonest kind, then the others that have its bands."""
    kinds = {
        name: frozenset(band.token or band.description or band.position for band in scene.bands)
        for name, scene in scenes.items()
    }
    uses = Counter(kinds.values())
    first = max(kinds, key=lambda name: uses[kinds[name]])
    alike, usual = {first: scenes[first]}, scenes[first]
    for name, scene in scenes.items():
        with contextlib.suppress(MismatchError):
            match(usual.bands, scene.bands, usual.source_count)
            alike[name] = scene
    if others := [name for name in scenes if name not in alike]:
        warn(f"Left out, not having the bands of {first}: {listing(others, 3)}.")
    return alike


def undamaged(folder: Folder, progress: Progress = silent) -> list[Member]:
    """The images that can be read to their ends. The others are named."""
    opened = _open_all(_read_through, [folder.recipe(each) for each in folder.members], progress)
    return list(_usable(folder.members, opened, strict=False))


def _read_through(recipe: dict[str, Any]) -> bool:
    with contextlib.closing(Scene(**recipe)) as scene:
        height, width = scene.grid.shape
        for top in range(0, height, _ROWS_PER_READ):
            scene.read(Window(top, 0, min(top + _ROWS_PER_READ, height), width))
    return True


@dataclass(frozen=True)
class _Image:
    scene: Scene
    fill: float | None
    """The value that it is filled out with but does not declare."""

    @classmethod
    def of(cls, scene: Scene) -> _Image:
        with contextlib.closing(scene):
            fill = find_fill(scene)
        return cls(scene, fill.stored if fill else None)

    @property
    def without_fill(self) -> Scene:
        return self.scene if self.fill is None else self.scene.with_nodata(self.fill)


def _open_image(recipe: dict[str, Any]) -> _Image:
    return _Image.of(Scene(**recipe))


def _open_pair(
    field: str | None, layer: str | None, paired: bool, request: tuple[dict[str, Any], Path]
) -> tuple[_Image, Labels] | None:
    """None for an image that the one file of labels does not reach."""
    scene = Scene(**request[0])
    scene.close()
    if not paired and not scene.grid.georeferenced:
        raise _Unfit(
            "One file can label a folder only if the images are georeferenced, and "
            f"{scene.files[0]} is not. Give a folder of labels, each named after its image."
        )
    try:
        labels = open_labels(request[1], scene.grid, field, layer)
    except MismatchError:
        if paired:
            raise
        return None
    except InputError as error:
        raise _Unfit(str(error)) from error
    labels.close()
    return _Image.of(scene), labels


class _Unfit(InputError):
    """A fault that leaving out one image would not cure."""


@dataclass(frozen=True)
class _Opened:
    found: Any
    error: BaseException | None
    warnings: list[str]


def _try_to_open(work: Callable[[T], Any], request: T) -> _Opened:
    with kept_warnings() as warnings:
        try:
            return _Opened(work(request), None, warnings)
        except InputError as error:
            return _Opened(None, without_causes(error), warnings)


def _open_all(
    work: Callable[[T], Any], requests: Sequence[T], progress: Progress
) -> Iterator[_Opened]:
    attempt, workers = partial(_try_to_open, work), WORKERS.get()
    opened = workers.map(attempt, requests, _IMAGES_PER_TASK) if workers else map(attempt, requests)
    return tracked(opened, "Opening images", len(requests), progress)


@contextlib.contextmanager
def _each_note_once() -> Iterator[None]:
    """One file of labels is opened for every image, and says the same each time."""
    told: Counter[str] = Counter()

    def is_new(record: logging.LogRecord) -> bool:
        told[record.getMessage()] += 1
        return told[record.getMessage()] == 1

    logging.getLogger("bayesight").addFilter(is_new)
    try:
        yield
    finally:
        logging.getLogger("bayesight").removeFilter(is_new)


def _usable(
    members: Sequence[Member], opened: Iterator[_Opened], strict: bool
) -> dict[Member, Any]:
    """With `strict`, someone labelled each image, so one that cannot be read stops the work."""
    usable, unreadable, warnings = {}, [], []
    for member, each in zip(members, opened, strict=True):
        warnings += each.warnings
        if each.error and (strict or isinstance(each.error, _Unfit)):
            raise each.error
        if each.error:
            unreadable.append(f"{member.path} ({each.error})")
        elif each.found:
            usable[member] = each.found
    for warning in dict.fromkeys(warnings):
        warn(warning)
    if unreadable:
        warn(f"Left out: {listing(unreadable, 3)}")
    return usable
