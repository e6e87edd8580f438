"""Labels as masks, or files of shapes, for each class."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.io.files import VECTOR_SUFFIXES, files_below
from bayesight.io.labels.base import CONTESTED, UNLABELLED, Labels, LabelTile, check_class_count
from bayesight.io.pairing import without_suffix
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.scenes.masks import open_mask
from bayesight.io.tables.classes import ClassReading
from bayesight.legend import Legend, in_order
from bayesight.types import Array, PathLike

_MASK_SUFFIXES = (".tif", ".tiff", ".png", ".bmp", ".gif", ".jpg", ".jpeg", *VECTOR_SUFFIXES)
# Label Studio saves each brushed region under its task, its annotator, its tag and its label.
_LABEL_STUDIO = re.compile(r"(?P<task>task-\d+)-annotation-\d+-by-.+?-[^-]+-(?P<label>.+)-\d+")

Masks = list[tuple[str, PathLike | Array]]
"""Each mask, after the name of its class."""


def masks_by_name(source: Any) -> Masks:
    """From a mapping, a list of "NAME=FILE" or of files named after their class, or a folder."""
    if isinstance(source, Mapping):
        lists = {k: own if isinstance(own, list | tuple) else [own] for k, own in source.items()}
        return [(str(name), mask) for name, own in lists.items() for mask in own]
    if isinstance(source, str | os.PathLike):
        return _in_folder(Path(source))
    if not isinstance(source, Sequence) or not all(
        isinstance(item, str | os.PathLike) for item in source
    ):
        raise InputError(
            "Labels are a path, a NumPy array or an xarray object; or masks, as a list of "
            f"paths or a dict by class name. This {type(source).__name__} is none of those."
        )
    masks: Masks = []
    for item in source:
        name, equals, file = os.fspath(item).partition("=")
        masks.append((name, file) if equals and not Path(item).exists() else (_class(item), item))
    return masks


def _in_folder(folder: Path) -> Masks:
    """Each file is named after its class or, if none lies at the top, is in its class's folder."""
    files = list(files_below(folder, _MASK_SUFFIXES))
    if not (top := [file for file in files if file.parent == folder]):
        return [(file.relative_to(folder).parts[0], file) for file in files]
    tasks = {found["task"] for file in top if (found := _LABEL_STUDIO.fullmatch(file.stem))}
    if len(tasks) > 1:
        raise InputError(
            f"{folder} holds the masks of several images ({listing(sorted(tasks), 4)}), and their "
            "names do not say which is which. Put each task in a folder named after its image."
        )
    return [(_class(file), file) for file in top]


def _class(file: PathLike) -> str:
    brushed = _LABEL_STUDIO.fullmatch(stem := without_suffix(Path(file).name))
    return brushed["label"] if brushed else stem


class PerClassLabels(Labels):
    def __init__(self, masks: Masks, grid: Grid, reading: ClassReading) -> None:
        self.name = "the class masks"
        masks = [(name, mask) for name, mask in masks if name not in (reading.unlabelled or ())]
        if not masks:
            raise InputError("There are no masks. Give a file for each class.")
        named = reading.names([name for name, _ in masks], "the names of the masks")
        names = in_order(named.values())
        check_class_count(len(names), "The set of masks", "Name each file after its class.")
        self.numbered = all(name.isdecimal() and name == str(int(name)) for name in names)
        self.legend = Legend.of_ids(map(int, names)) if self.numbered else Legend.of_names(names)
        self._masks = [(names.index(named[name]), open_mask(mask, grid)) for name, mask in masks]

    def read(self, window: Window) -> LabelTile:
        classes = np.full(window.shape, UNLABELLED, np.int16)
        for k, mask in self._masks:
            marked = mask.read(window)
            classes[marked] = np.where(np.isin(classes[marked], (UNLABELLED, k)), k, CONTESTED)
        return LabelTile(classes)

    def close(self) -> None:
        for _, mask in self._masks:
            mask.close()
