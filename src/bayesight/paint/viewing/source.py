"""The image files and the options that narrow them, kept so that a command can repeat them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bayesight.errors import InputError
from bayesight.io.files import without_side_files
from bayesight.io.raster.scene import Scene
from bayesight.types import PathLike


@dataclass(frozen=True)
class Source:
    """The arguments of `Scene`, for files."""

    images: Sequence[PathLike]
    bands: str | None = None
    nodata: float | None = None
    mask: PathLike | None = None
    invert_mask: bool = False
    missing: str = "marginalise"
    stack: bool = False
    keep_clouds: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "images", without_side_files(self.images))

    def open(self) -> Scene:
        return Scene(self.images, **{k: v for k, v in vars(self).items() if k != "images"})

    @property
    def title(self) -> str:
        others = len(self.images) - 1
        return Path(self.images[0]).name + (f" and {others} more" if others else "")

    def default_project(self) -> Path:
        """Beside the image, whatever the working folder and the order of the band files."""
        first = min(map(_absolute, self.images))
        if not os.path.lexists(first):
            raise InputError(f"{first} is not a plain file. Name a folder with --project.")
        return Path(f"{first}.paint")

    def arguments(self) -> list[str]:
        """The same scene on the command line."""
        options = {
            "bands": self.bands,
            "nodata": self.nodata,
            "mask": self.mask and _absolute(self.mask),
            "missing": None if self.missing == "marginalise" else self.missing,
        }
        given = [f"--{name}={value}" for name, value in options.items() if value is not None]
        flags = ("invert_mask", "stack", "keep_clouds")
        given += [f"--{name.replace('_', '-')}" for name in flags if getattr(self, name)]
        return [*map(_absolute, self.images), *given]


def _absolute(location: PathLike) -> str:
    """GDAL's names for datasets within a file are left as they are."""
    return str(Path(location).absolute()) if Path(location).exists() else os.fspath(location)
