"""The images of a folder, opened side by side as one scene."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from bayesight.errors import InputError, MismatchError, listing, warn
from bayesight.io.folders import Folder, FolderImage
from bayesight.io.scenes.bands import match
from bayesight.io.scenes.mosaic import Mosaic
from bayesight.io.scenes.scene import Scene
from bayesight.pixels.fill import find_fill
from bayesight.run import attempts, running

T = TypeVar("T")
R = TypeVar("R")

_IMAGES_PER_TASK = 16
_ROWS_PER_READ = 128


def contact_sheet(folder: Folder, members: Sequence[FolderImage] | None = None) -> Scene:
    """The images of a folder as one scene, far enough apart not to affect each other.

    Those that cannot be read, or lack the bands that most have, are named and left out.
    """
    members = folder.members if members is None else members
    images = open_all(_open_image, {member: folder.recipe(member) for member in members})
    if not images:
        raise InputError(f"None of the images in {folder.path} can be read.")
    scenes = with_usual_bands(
        {str(member.path): image.without_fill for member, image in images.items()}
    )
    return scene_of(sheet_of(scenes))


def sheet_of(scenes: dict[str, Scene]) -> Mosaic:
    sheet = Mosaic(list(scenes.values()), list(scenes))
    if richer := [name for name, scene in scenes.items() if len(scene.bands) > len(sheet.bands)]:
        warn(f"Only the bands of {sheet.names[0]} are used. These have more: {listing(richer, 3)}.")
    return sheet


def scene_of(sheet: Mosaic) -> Scene:
    """Each image has been searched for fill, or the user has forbidden it."""
    return sheet.scene().with_nodata(np.nan)


def with_usual_bands(scenes: dict[str, Scene]) -> dict[str, Scene]:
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


def undamaged(folder: Folder) -> list[FolderImage]:
    """The images that can be read to their ends. The others are named."""
    return list(open_all(_read_through, {each: folder.recipe(each) for each in folder.members}))


def _read_through(recipe: dict[str, Any]) -> bool:
    with contextlib.closing(Scene(**recipe)) as scene:
        for strip in scene.grid.window.split(_ROWS_PER_READ, scene.grid.width):
            scene.read(strip)
    return True


@dataclass(frozen=True)
class OpenImage:
    scene: Scene
    fill: float | None
    """The value that it is filled out with but does not declare."""

    @classmethod
    def of(cls, scene: Scene) -> OpenImage:
        with contextlib.closing(scene):
            return cls(scene, find_fill(scene))

    @property
    def without_fill(self) -> Scene:
        return self.scene if self.fill is None else self.scene.with_nodata(self.fill)


def _open_image(recipe: dict[str, Any]) -> OpenImage:
    return OpenImage.of(Scene(**recipe))


class Unfit(InputError):
    """A fault that leaving out one image would not cure."""


def open_all(
    work: Callable[[T], R | None], requests: Mapping[FolderImage, T], strict: bool = False
) -> dict[FolderImage, R]:
    """With `strict`, someone labelled each image, so one that cannot be read stops the work."""
    usable, unreadable, warnings = {}, [], []
    opened = attempts(work, list(requests.values()), "Opening images", _IMAGES_PER_TASK)
    # Opening holds the GIL, and the readers of labels change warning filters, which threads share.
    with running(threads=1), contextlib.closing(opened):
        for member, each in zip(requests, opened, strict=True):
            warnings += each.warnings
            if isinstance(each.found, InputError):
                if strict or isinstance(each.found, Unfit):
                    raise each.found
                unreadable.append(f"{member.path} ({each.found})")
            elif each.found:
                usable[member] = each.found
    for warning in dict.fromkeys(warnings):
        warn(warning)
    if unreadable:
        warn(f"Left out: {listing(unreadable, 3)}")
    return usable
