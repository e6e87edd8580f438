"""The image files and the options that narrow them, kept so that a command can repeat them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from bayesight import pixels
from bayesight.errors import InputError
from bayesight.io.files import without_side_files
from bayesight.io.folders import FolderImage
from bayesight.io.raster.opening import is_folder
from bayesight.io.scenes.scene import Scene
from bayesight.paint.viewing.album import Album
from bayesight.run import each_file, option
from bayesight.types import PathLike


@dataclass(frozen=True)
class Source:
    """The files of one scene, or one folder of pictures.

    Parameters
    ----------
    images
        The files, or a list that holds the folder.
    bands, nodata, mask, invert_mask, missing, stack, keep_clouds
        As for `pixels.Scene`.
    by_folder
        As for `pixels.Folder`.
    """

    images: Sequence[PathLike]
    bands: str | None = None
    nodata: float | None = None
    mask: PathLike | None = None
    invert_mask: bool = False
    missing: str = "marginalise"
    stack: bool = False
    keep_clouds: bool = False
    by_folder: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "images", without_side_files(self.images))

    @property
    def _narrowing(self) -> dict[str, Any]:
        """Those that are not at their defaults."""
        given = {each: getattr(self, each.name) for each in fields(self)[1:]}
        return {each.name: value for each, value in given.items() if value != each.default}

    @cached_property
    def folder(self) -> pixels.Folder | None:
        if self.by_folder or (
            not self.stack and len(self.images) == 1 and is_folder(self.images[0])
        ):
            return pixels.Folder(self.images[0], **self._narrowing)
        return None

    @cached_property
    def members(self) -> list[FolderImage]:
        """The pictures of a folder, less those that cannot be opened, which are warned of."""
        if (folder := self.folder) is None:
            return []
        by_path = {member.path: member for member in folder.members}
        opened = each_file(
            lambda path: folder.open(by_path[path]).close(), list(by_path), "Opening"
        )
        return [by_path[path] for path in opened.files]

    @property
    def title(self) -> str:
        others = len(self.images) - 1
        return Path(absolute(self.images[0])).name + (f" and {others} more" if others else "")

    def open(self) -> Scene:
        return Scene(self.images, **self._narrowing)

    def album(self) -> Album:
        if folder := self.folder:
            return Album(self.title, {m.name: partial(folder.open, m) for m in self.members})
        return Album(self.title, {"": self.open})

    def default_project(self) -> Path:
        """The same whatever the order of the band files."""
        return beside(min(map(absolute, self.images)), "paint")

    def arguments(self) -> list[str]:
        """The same on the command line."""
        given = self._narrowing | ({"mask": absolute(self.mask)} if self.mask else {})
        flags = {f"--{name.replace('_', '-')}": value for name, value in given.items()}
        options = (flag if value is True else f"{flag}={value}" for flag, value in flags.items())
        return [*map(absolute, self.images), *options]


def beside(location: PathLike, suffix: str) -> Path:
    """Where a project goes unless its user says."""
    if not Path(location).exists():
        raise InputError(f"{location} is not a plain file. Name a folder with {option('project')}.")
    return Path(f"{absolute(location)}.{suffix}")


def absolute(location: PathLike) -> str:
    """Without "." or "..". GDAL's names for datasets within a file are left as they are."""
    return os.path.abspath(location) if Path(location).exists() else os.fspath(location)  # noqa: PTH100
