"""A folder of images, and the labels or masks that go with each by name."""

from __future__ import annotations

import copy
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayesight.errors import InputError, listing, warn
from bayesight.io.files import (
    IMAGE_SUFFIXES,
    VECTOR_SUFFIXES,
    files_below,
    images_below,
    is_vector,
    without_headers,
)
from bayesight.io.pairing import LABEL_WORD, pair_by_name, without_suffix
from bayesight.io.products import products_below
from bayesight.io.raster.opening import is_folder
from bayesight.io.scenes.bands import BandChoice, sensor_token
from bayesight.io.scenes.scene import Scene
from bayesight.io.stamps import stamp_of
from bayesight.run import option
from bayesight.types import Array, PathLike

_PRODUCT_SUFFIX = re.compile(r"(_MTL)?(\.SAFE)?(\.(zip|tar|tar\.gz|tgz|txt|xml|(geo)?json))?$")


@dataclass(frozen=True)
class FolderImage:
    """One scene of a folder."""

    name: str
    """Its path below the folder, without the extension unless that alone tells it apart."""
    path: Path
    """As reached from the folder's own path, for messages."""
    files: tuple[Path, ...]


class Folder:
    """The images and products in and below a folder, each a scene, less the maps of batches.

    Parameters
    ----------
    path
        The folder.
    by_folder
        The images that share a folder are the bands of one scene.
    bands, nodata, mask, invert_mask, missing, keep_clouds
        As for `Scene`. `mask` may also be a folder, with a file named after each image.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        by_folder: bool = False,
        bands: BandChoice | None = None,
        nodata: float | None = None,
        mask: PathLike | Array | None = None,
        invert_mask: bool = False,
        missing: str = "marginalise",
        keep_clouds: bool = False,
    ) -> None:
        self.path, self._by_folder = Path(path), by_folder
        self._narrowing: dict[str, Any] = {"bands": bands, "nodata": nodata, "missing": missing}
        self._narrowing |= {"mask": mask, "invert_mask": invert_mask, "keep_clouds": keep_clouds}
        if not self.path.is_dir():
            raise InputError(f"{path} is not a folder.")
        products, theirs = products_below(self.path)
        self._products = set(products)
        found = [*products, *(file for file in images_below(self.path) if file not in theirs)]
        made = _made_by_batches(found)
        self._left_out = {file.resolve() for file in made} if len(made) < len(found) else set()
        self._files = self._remaining(found) if self._left_out else found
        self.members = self._members()
        self._masks: dict[str, Path] | None = None
        if isinstance(mask, str | os.PathLike) and is_folder(mask):
            apart, masks = self.paired(mask)
            vars(self).update(vars(apart), _masks=masks)
        elif isinstance(mask, str | os.PathLike) and Path(mask).exists():
            self._narrowing["mask"] = Path(mask).absolute()
            vars(self).update(vars(self.without([mask])))
        tokens = {sensor_token(file.stem) for file in self._files}
        if not by_folder and {"B2", "B3", "B4"} <= tokens:
            warn(
                f"Each file in {path} is taken as an image. If they are bands, use "
                f"{option('by_folder', True)}; if they are dates, {option('stack', True)}."
            )

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    @property
    def files(self) -> list[Path]:
        """What outputs must not replace."""
        return [file for member in self.members for file in self.files_of(member)]

    def _members(self) -> list[FolderImage]:
        if not self._files:
            raise InputError(f"No images in {self.path}. Looked for TIFF, PNG, JPEG, JP2 and ENVI.")
        groups = defaultdict(list)
        for file in self._files:
            shared = self._by_folder and file not in self._products
            groups[file.parent if shared else file].append(file.absolute())
        names = [
            path.relative_to(self.path).as_posix() if path != self.path else path.resolve().name
            for path in groups
        ]
        short = [self._short(*each) for each in zip(groups, names, strict=True)]
        uses = Counter(name.casefold() for name in (*short, *set(names) - set(short)))
        return [
            FolderImage(stem if uses[stem.casefold()] == 1 else name, path, tuple(files))
            for stem, name, (path, files) in zip(short, names, groups.items(), strict=True)
        ]

    def _short(self, path: Path, name: str) -> str:
        if path in self._products:
            return _PRODUCT_SUFFIX.sub("", name, count=1)
        return name if self._by_folder else without_suffix(name)

    def without(self, paths: Iterable[PathLike]) -> Folder:
        """The same, less these files and what is in these folders, unless it is all of it."""
        inner = {Path(path).resolve() for path in paths} - _lineage(self.path.resolve())
        narrowed = copy.copy(self)
        narrowed._left_out = self._left_out | inner
        narrowed._files = narrowed._remaining(self._files)
        narrowed.members = narrowed._members()
        return narrowed

    def _remaining(self, files: Iterable[Path]) -> list[Path]:
        return [file for file in files if self._left_out.isdisjoint(_lineage(file.resolve()))]

    def paired(self, folder: PathLike) -> tuple[Folder, dict[str, Path]]:
        """The images that are not themselves in `folder`, and the partner there of each by name.

        Among the images, only files with a word such as "mask" in their path are partners or, if
        there are none, files of shapes, which is how labelme saves them.
        """
        root = Path(folder)
        files = without_headers(files_below(root, {*IMAGE_SUFFIXES, *VECTOR_SUFFIXES}))
        files = self._remaining(files)
        if root.resolve() in _lineage(self.path.resolve()):
            named = [f for f in files if LABEL_WORD.search(f.relative_to(root).as_posix().lower())]
            files = named or list(filter(is_vector, files))
        images = self.without(files)
        names = {member.path: member.name for member in images.members}
        partners = {names[path]: file for path, file in pair_by_name(names, root, files).items()}
        if not partners:
            raise InputError(
                f"Nothing in {root} is named after an image in {self.path}. For a.tif, name it "
                f"a.png or a_mask.png, say.\n  the images: {listing(self._names(), 5)}\n"
                f"  {root}: {listing((f.relative_to(root) for f in files), 5) or 'nothing'}"
            )
        taken = set(partners.values())
        if spare := [file for file in files if taken.isdisjoint((file, file.parent))]:
            warn(f"Left out, being named after no image: {listing(spare)}.")
        return images, partners

    def _names(self) -> list[str]:
        return [member.name for member in self.members]

    def files_of(self, member: FolderImage) -> list[Path]:
        mask = self._narrowing.get("mask") if self._masks is None else self._masks.get(member.name)
        return [*member.files, *([mask] if isinstance(mask, Path) else [])]

    def recipe(self, member: FolderImage) -> dict[str, Any]:
        """The arguments of the member's `Scene`: small, and good in any working folder."""
        recipe = {"image": member.files, **self._narrowing}
        if self._masks is not None:
            mask = self._masks.get(member.name) or Path(recipe["mask"], f"{member.name}.tif")
            recipe["mask"] = mask.absolute()
        return recipe

    def open(self, member: FolderImage) -> Scene:
        return Scene(**self.recipe(member))


def as_folder(folder: Folder | PathLike) -> Folder:
    return folder if isinstance(folder, Folder) else Folder(folder)


def _made_by_batches(files: Iterable[Path]) -> list[Path]:
    """Outputs have folders to themselves, so one file tells whether the rest are worth opening."""
    groups = defaultdict(list)
    for file in files:
        if file.suffix == ".tif":
            groups[file.parent].append(file)
    return [f for group in groups.values() if stamp_of(group[0]) for f in group if stamp_of(f)]


def _lineage(path: Path) -> set[Path]:
    return {path, *path.parents}
