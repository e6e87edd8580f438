"""What every workspace has: pictures, a project with its history, and exports."""

from __future__ import annotations

import contextlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Concatenate, Generic, Literal, ParamSpec, Self, TypeVar

from bayesight.errors import InputError
from bayesight.io.raster.gdal import bounded_cache
from bayesight.paint.messages import Message
from bayesight.paint.project.classes import Classes
from bayesight.paint.project.exports import Export, ExportPlan, ExportProgress
from bayesight.paint.project.history import NamedParts, Project, ProjectEdit
from bayesight.paint.project.likeness import Likeness
from bayesight.paint.viewing.album import Album
from bayesight.paint.viewing.looks import Display, check_bands
from bayesight.run import option
from bayesight.types import PathLike

P = ParamSpec("P")
T = TypeVar("T")
Kind = Literal["pixels", "objects", "review", "check"]


class ProjectState(Message):
    revision: int
    """Rises with each change."""
    undo: str | None
    redo: str | None
    overview: float
    """How much of the picture in view has been read for zooming out."""
    trouble: str
    export: ExportProgress | None


class Workspace(ABC, Generic[T]):
    """For use from any thread. Close it when done. `T` is the work as it stands at one moment."""

    kind: ClassVar[Kind]
    """Its folder among the workspaces, here and in the page's source."""

    @contextlib.contextmanager
    def _opening(self, album: Album, folder: PathLike, command: str, force: bool) -> Iterator[None]:
        """Opens the project, and closes all again if the block fails."""
        self.album, self._revision, self._lock = album, 0, threading.RLock()
        self.export: Export | None = None
        self._exported: NamedParts = {}
        with contextlib.ExitStack() as self._resources:
            self._resources.callback(album.close)
            self._project = Project(folder, command, self._read, lambda p: self._check(p, force))
            self._resources.callback(self._project.close)
            self.folder = self._project.folder
            yield
            self._resources.enter_context(bounded_cache())
            self._resources = self._resources.pop_all()

    @abstractmethod
    def _read(self, parts: NamedParts) -> T:
        """Raises ValueError if the parts are damaged."""

    def _check(self, project: Project[T], force: bool) -> None:
        """Refuses a project whose marks were made on something else."""
        for number, name in enumerate(self.album.names):
            if (before := Likeness.stored(project, name)) is None:
                continue
            now, other = self.album.likeness(number), f"another {name or 'image'}"
            if not now.grid.coincides_with(before.grid):
                sizes = f"\n  made on: {before.grid}\n  this one: {now.grid}"
                raise project.mismatch(f"was made on {other}", sizes)
            if not force and before.shows_another_picture(now):
                cure = f" If its marks fit this one too, use {option('force', True)}."
                raise project.mismatch(f"was made on {other} of the same size", cure)

    @property
    def _present(self) -> T:
        return self._project.present

    @abstractmethod
    def state(self) -> ProjectState:
        """All that the page shows of the work."""

    def _project_state(self) -> dict[str, Any]:
        with self._lock:
            project, image = self._project, self.album.latest
            return {
                "revision": self._revision,
                "undo": project.undoable,
                "redo": project.redoable,
                "overview": image.pyramid.built if image else 1,
                "trouble": image.overview.error if image else "",
                "export": self.export and self.export.describe(self._exported == project.parts),
            }

    def _apply(self, make: Callable[[], ProjectEdit], picture: int | None = None) -> None:
        """Make an edit, to the marks on a `picture` or to none. It is on the disk on return."""
        settings = {} if picture is None else self._picture_settings(picture)
        self._change(lambda: self._project.apply(make(), settings))

    def _picture_settings(self, picture: int) -> Mapping[str, Any]:
        return self.album.likeness(picture).as_settings(self.album.names[picture])

    def undo(self) -> None:
        self._change(self._project.undo)

    def redo(self) -> None:
        self._change(self._project.redo)

    def _change(self, change: Callable[[], None]) -> None:
        with self._lock:
            change()
            self._revision += 1

    def display(self, picture: int = 0) -> Display | None:
        """How the page last showed a picture with these bands."""
        bands = self.album[picture].scene.band_names
        with self._lock:
            stored = self._project.setting("display")
        return Display(**stored["look"]) if stored and stored["bands"] == bands else None

    def keep_display(self, picture: int, look: Display | None) -> None:
        bands = self.album[picture].scene.band_names
        check_bands(look.bands if look else [0], bands)
        with self._lock:
            self._project.remember(
                {"display": look and {"bands": bands, "look": look.model_dump()}}
            )

    @abstractmethod
    def _plan_export(self, present: T, labels_only: bool) -> ExportPlan:
        """Raises InputError if there is nothing to export."""

    def start_export(self, labels_only: bool = False) -> Export:
        """Begin to write a new folder of results in the project.

        Parameters
        ----------
        labels_only
            Write only what was marked by hand, and train nothing.
        """
        with self._lock:
            if self.export and self.export.status == "running":
                raise InputError("An export is running already.")
            self.export = Export(self.folder, self._plan_export(self._present, labels_only))
            self._exported = self._project.parts
            return self.export

    def close(self) -> None:
        if self.export:
            self.export.cancel()
            self.export.wait()
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class ClassState(Message):
    code: int
    id: int
    name: str
    colour: str
    weight: float
    marks: int
    """Its painted pixels, or its named objects."""


class ClassWorkspace(Workspace[T]):
    """One in which the user makes the classes."""

    @property
    @abstractmethod
    def classes(self) -> Classes: ...

    @abstractmethod
    def remove_class(self, code: int) -> None:
        """With its marks."""

    def edit_classes(
        self,
        change: Callable[Concatenate[Classes, P], ProjectEdit],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> None:
        self._apply(lambda: change(self.classes, *args, **kwargs))

    def _class_states(self, marks: Mapping[int, int]) -> list[ClassState]:
        return [ClassState(**vars(each), marks=marks.get(each.code, 0)) for each in self.classes]
