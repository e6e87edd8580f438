"""Pictures whose objects are being taught: the clicks, and what is found from them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from bayesight import objects
from bayesight.errors import InputError
from bayesight.io.files import find_pictures, without_side_files
from bayesight.io.scenes.scene import Scene
from bayesight.paint.messages import Message
from bayesight.paint.project import classes
from bayesight.paint.project.classes import Classes
from bayesight.paint.project.exports import ExportPlan
from bayesight.paint.project.history import NamedParts, ProjectEdit
from bayesight.paint.project.tasks import LatestTask
from bayesight.paint.viewing.album import Album
from bayesight.paint.viewing.source import absolute, beside
from bayesight.paint.viewing.views import ViewArea, indexed_png
from bayesight.paint.workspace import ClassState, ClassWorkspace, ProjectState
from bayesight.paint.workspaces.objects.census import ObjectJob
from bayesight.paint.workspaces.objects.clicks import Clicks, ObjectClick, as_part, with_click
from bayesight.types import Array, PathLike

_TURN_SECONDS = 0.5
_FIRST_SIZE = 12  # pixels, until a finder knows better
_SURE = 0.75
_PLAIN, _DOUBTFUL = "#5ee6ff", "#ffc857"
_VERBS = {"add": "Add", "remove": "Remove", "name": "Name"}


class ObjectsState(ProjectState):
    classes: list[ClassState]
    clicks: dict[int, list[ObjectClick]]
    """By the picture's number."""


class PictureCount(Message):
    version: int
    """Changes with the outlines."""
    count: int
    interval: tuple[int, int] | None
    doubtful: int
    classes: dict[int, int]
    """By code."""
    notes: list[str]


class Outlining(Message):
    done: bool
    """Whether the outlines are those of a finder that knows every click, as an export's are."""
    task: str
    problem: str
    found: PictureCount | None


@dataclass(frozen=True, eq=False)
class _Outlines:
    picture: int
    labels: Array
    codes: Array
    doubtful: Array


class ObjectSession(ClassWorkspace[Clicks]):
    """Pictures, open for clicking their objects. Close it when done.

    Parameters
    ----------
    pictures
        A picture, a folder of them, or several of either.
    project
        The folder for the clicks and exports. The default is beside the first.
    bands
        One or three channels to find objects in.
    force
        Open the project although it was made on other pictures of the same size.
    """

    kind = "objects"

    def __init__(
        self,
        pictures: PathLike | Sequence[PathLike],
        project: PathLike | None = None,
        bands: str | None = None,
        force: bool = False,
    ) -> None:
        given = [pictures] if isinstance(pictures, str | os.PathLike) else list(pictures)
        self._given, self._bands = without_side_files(given), bands
        first = min(map(absolute, self._given))
        root = first if Path(first).is_dir() else Path(first).parent
        found = find_pictures(self._given)
        self._paths = {Path(os.path.relpath(path, root)).as_posix(): path for path in found}
        read = objects.Finder(bands=bands).read
        openers = {n: partial(lambda path: Scene(read(path)), p) for n, p in self._paths.items()}
        album = Album(Path(first).name, openers, photos=True)
        self._taught: objects.TaughtFinder | None = None
        self._shown: _Outlines | None = None
        self._versions = 0
        self._teaching = LatestTask[objects.TaughtFinder]()
        self._finding = LatestTask[tuple[_Outlines, PictureCount]]()
        with self._opening(album, project or beside(first, "objects"), "objects paint", force):
            for task in (self._teaching, self._finding):
                self._resources.callback(task.close)

    def _read(self, parts: NamedParts) -> Clicks:
        return Clicks.stored(parts, classes.stored(parts, classes.numbered(2)))

    @property
    def classes(self) -> Classes:
        return self._present.classes

    def _job(self, clicks: Clicks) -> ObjectJob:
        return ObjectJob(self._given, self._paths, self._bands, clicks)

    def click(self, picture: int, click: ObjectClick) -> None:
        name, (height, width) = self.album.name(picture), self.album.likeness(picture).grid.shape
        if click.row >= height or click.column >= width:
            raise InputError("That is outside the picture.")

        def edit() -> ProjectEdit:
            own = click.model_copy(update={"code": click.code * (click.kind == "name")})
            if own.kind == "name":
                classes.find(self.classes, own.code)
            labels = shown.labels if (shown := self._shown) and shown.picture == picture else None
            size = self._taught.describe()["diameter"] if self._taught else _FIRST_SIZE
            clicks = with_click(self._present.by_picture.get(name, ()), own, labels, size)
            where = f" on {name}" if len(self.album.names) > 1 else ""
            return ProjectEdit(f"{_VERBS[click.kind]} an object{where}", as_part(name, clicks))

        self._apply(edit, picture)

    def remove_class(self, code: int) -> None:
        def edit() -> ProjectEdit:
            parts: dict[str, bytes] = {}
            for picture, clicks in self._present.by_picture.items():
                parts |= as_part(picture, [each for each in clicks if each.code != code])
            return classes.remove(self.classes, code, parts)

        self._apply(edit)

    def outline(self, picture: int) -> Outlining:
        """Go on for a moment. While a new finder is taught, the last one obeys the new clicks."""
        job, path = self._job(self._present), self._paths[self.album.name(picture)]
        if not any(added for added, _ in job.lesson.values()):
            self._taught = self._shown = None
            return Outlining(done=True, task="", problem="", found=None)
        teaching = self._teaching.of(job.lesson, job.teach)
        taught = self._taught = teaching.result or self._taught
        if taught is None:
            teaching.wait(_TURN_SECONDS)
            return Outlining(done=False, task=teaching.step[0], problem=teaching.error, found=None)
        subject = taught, picture, job.clicks.by_picture
        finding = self._finding.of(subject, lambda: self._find(job, taught, picture, path))
        (finding if finding.status == "running" else teaching).wait(_TURN_SECONDS)
        self._shown, found = finding.result or (self._shown, None)
        if found:
            found.notes = list(dict.fromkeys(finding.warnings))
        done = found is not None and taught is teaching.result
        problem = teaching.error or finding.error
        return Outlining(done=done, task=teaching.step[0], problem=problem, found=found)

    def _find(
        self, job: ObjectJob, taught: objects.TaughtFinder, picture: int, path: Path
    ) -> tuple[_Outlines, PictureCount]:
        found = job.name(taught, [path])
        (own,), codes = found.batch.pictures, found.codes
        doubtful = own.columns["p_object"] < _SURE
        self._versions += 1
        count = PictureCount(
            version=self._versions,
            count=len(own),
            interval=own.interval,
            doubtful=int(doubtful.sum()),
            classes={code: int(np.sum(codes == code)) for code in set(codes.tolist()) - {0}},
            notes=[],
        )
        return _Outlines(picture, own.labels, codes, doubtful), count

    def draw(self, area: ViewArea) -> bytes:
        """The outlines, in the colours of their classes."""
        labels, shown = np.zeros(area.window.shape, np.int32), self._shown
        if shown is None or shown.picture != area.picture:
            return indexed_png(area.blank(), [])
        part = shown.labels[:: 1 << area.level, :: 1 << area.level][area.window.slices]
        labels[: part.shape[0], : part.shape[1]] = part
        around = np.pad(labels := area.enlarged(labels), 1, "edge")
        sides = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
        edge = np.any([side != labels for side in sides], axis=0)
        colours = {each.code: each.colour for each in self.classes}
        pairs = zip(shown.codes.tolist(), shown.doubtful.tolist(), strict=True)
        own = [colours.get(code, _DOUBTFUL if doubtful else _PLAIN) for code, doubtful in pairs]
        palette, indices = np.unique(own, return_inverse=True)
        drawn = np.append(0, indices + 1).astype(np.uint8)[np.max([labels, *sides], axis=0) * edge]
        return indexed_png(drawn, palette.tolist())

    def _plan_export(self, present: Clicks, labels_only: bool) -> ExportPlan:
        return self._job(present).plan(labels_only)

    def state(self) -> ObjectsState:
        with self._lock:
            clicks, names = self._present, enumerate(self.album.names)
            return ObjectsState(
                **self._project_state(),
                classes=self._class_states(clicks.named),
                clicks={n: list(own) for n, name in names if (own := clicks.by_picture.get(name))},
            )
