"""Labels as one mask, or one file of shapes, for each class."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from bayesight.errors import InputError
from bayesight.io.files import VECTOR_SUFFIXES
from bayesight.io.labels.base import CONTESTED, UNLABELLED, Labels, LabelTile, check_class_count
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.masks import open_mask
from bayesight.legend import Legend
from bayesight.types import Array, PathLike

_MASK_SUFFIXES = (".tif", ".tiff", ".png", ".bmp", ".gif", ".jpg", ".jpeg", *VECTOR_SUFFIXES)


def masks_by_name(source: PathLike | Sequence[PathLike]) -> dict[str, PathLike]:
    """Classes from a folder's files or a list of "NAME=FILE"; a bare file names its class."""
    if isinstance(source, str | os.PathLike):
        files = sorted(Path(source).glob("[!.]*"))
        source = [file for file in files if file.suffix.lower() in _MASK_SUFFIXES]
    masks: dict[str, PathLike] = {}
    for item in source:
        if not isinstance(item, str | os.PathLike):
            raise InputError(
                "Labels are a path, a NumPy array or an xarray object; or masks, as a list of "
                f"paths or a dict by class name. This {type(source).__name__} is none of those."
            )
        name, equals, file = os.fspath(item).partition("=")
        if not equals or Path(item).exists():
            name, file = Path(item).stem, os.fspath(item)
        if name in masks:
            raise InputError(f"{masks[name]} and {file} are both masks for the class {name!r}.")
        masks[name] = file
    return masks


class PerClassLabels(Labels):
    def __init__(self, masks: Mapping[str, PathLike | Array], grid: Grid) -> None:
        self.name = "the class masks"
        if not masks:
            raise InputError("There are no masks. Give one file for each class.")
        check_class_count(len(masks), "The set of masks", "Give one file for each class.")
        named = {str(name): mask for name, mask in masks.items()}
        self.numbered = all(name.isdecimal() and name == str(int(name)) for name in named)
        self.legend = (
            Legend.of_ids(map(int, named)) if self.numbered else Legend.of_names(sorted(named))
        )
        self._masks = [open_mask(named[name], grid) for name in self.legend.names]

    def read(self, window: Window) -> LabelTile:
        classes = np.full(window.shape, UNLABELLED, np.int16)
        for k, mask in enumerate(self._masks):
            marked = mask.read(window)
            classes[marked] = np.where(classes[marked] == UNLABELLED, k, CONTESTED)
        return LabelTile(classes)

    def close(self) -> None:
        for mask in self._masks:
            mask.close()
