"""One model from a folder of images."""

from __future__ import annotations

import contextlib
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bayesight.errors import InputError, MismatchError, kept_warnings, listing, warn, without_causes
from bayesight.evaluate.folds import NEVER_HELD_OUT, group_folds
from bayesight.io.folders import Folder, Member, as_folder
from bayesight.io.grid import Window
from bayesight.io.labels import Labels, LabelSource, open_labels
from bayesight.io.labels.sheet import SheetLabels
from bayesight.io.scene import Scene, is_folder
from bayesight.io.sheet import Sheet
from bayesight.pixels.examples import Examples
from bayesight.pixels.model import PixelModel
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
    ) -> None:
        if not isinstance(labels, str | os.PathLike) or not Path(labels).exists():
            raise InputError(
                "The labels of a folder are a folder, with a file named after each image, or one "
                f"georeferenced file. There is no {labels}."
            )
        self._paired = is_folder(labels)
        if self._paired:
            folder, partners = as_folder(folder).paired(labels)
        else:
            folder = as_folder(folder).without([labels])
            partners = dict.fromkeys((member.name for member in folder.members), Path(labels))
        self.folder = folder
        members = [member for member in folder.members if member.name in partners]
        requests = [(folder.recipe(each), partners[each.name].absolute()) for each in members]
        opened = _open_all(partial(_open_pair, field, layer, self._paired), requests, progress)
        pairs = _usable(members, opened, strict=self._paired)
        if not pairs:
            raise MismatchError(f"Nothing in {labels} lies on any image in {folder.path}.")
        scenes, parts = zip(*pairs.values(), strict=True)
        self.sheet = Sheet(scenes, [str(member.path) for member in pairs])
        self.scene = self.sheet.scene()
        self.labels = SheetLabels(self.sheet, parts, str(labels), one_file=not self._paired)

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
        return replace(examples, folds=folds, blocked=[]) if whole else examples

    def located(self, model: PixelModel) -> PixelModel:
        """The same model, with each suspect region placed in its own image."""
        assert model.evidence
        suspects = [self._locate(suspect) for suspect in model.evidence.suspects]
        return replace(model, evidence=replace(model.evidence, suspects=suspects))

    def _locate(self, suspect: Suspect) -> Suspect:
        place = np.array([suspect.row, suspect.column])
        (image,) = self.sheet.images_at(place[None])
        row, column = (place - self.sheet.slots[image, :2]).tolist()
        return replace(suspect, within=(self.sheet.names[image], row, column))


def contact_sheet(
    folder: Folder, members: Sequence[Member] | None = None, progress: Progress = silent
) -> Scene:
    """The readable images of a folder as one scene, far enough apart not to affect each other."""
    members = folder.members if members is None else members
    opened = _open_all(_open_scene, [folder.recipe(member) for member in members], progress)
    scenes = _usable(members, opened, strict=False)
    if not scenes:
        raise InputError(f"None of the images in {folder.path} can be read.")
    return Sheet(list(scenes.values()), [str(member.path) for member in scenes]).scene()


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


def _open_scene(recipe: dict[str, Any]) -> Scene:
    with contextlib.closing(Scene(**recipe)) as scene:
        return scene


def _open_pair(
    field: str | None, layer: str | None, paired: bool, request: tuple[dict[str, Any], Path]
) -> tuple[Scene, Labels] | None:
    """None for an image that the one file of labels does not reach."""
    scene = _open_scene(request[0])
    if not paired and not scene.grid.georeferenced:
        raise _Unfit(
            "One file can label a folder only if the images are georeferenced, and "
            f"{scene.files[0]} is not. Give a folder of labels, each named after its image."
        )
    try:
        with contextlib.closing(open_labels(request[1], scene.grid, field, layer)) as labels:
            return scene, labels
    except MismatchError:
        if paired:
            raise
        return None
    except InputError as error:
        raise _Unfit(str(error)) from error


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
