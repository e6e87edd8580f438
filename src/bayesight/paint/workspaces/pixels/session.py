"""An image or a folder being painted: its strokes, its two models and its exports."""

from __future__ import annotations

import importlib

from bayesight.errors import InputError, listing, warn
from bayesight.io.labels import LabelSource
from bayesight.paint.messages import Message
from bayesight.paint.project import classes
from bayesight.paint.project.classes import Classes
from bayesight.paint.project.exports import ExportPlan
from bayesight.paint.project.history import NamedParts, ProjectEdit
from bayesight.paint.project.tasks import BackgroundTask, LatestTask
from bayesight.paint.viewing.source import Source
from bayesight.paint.viewing.views import ViewArea
from bayesight.paint.workspace import ClassState, ClassWorkspace, ProjectState
from bayesight.paint.workspaces.pixels.export import PixelJob
from bayesight.paint.workspaces.pixels.full import FullModel
from bayesight.paint.workspaces.pixels.given import GivenLabels
from bayesight.paint.workspaces.pixels.planes import PreviewPlanes
from bayesight.paint.workspaces.pixels.preview import Previewer, PreviewModel
from bayesight.paint.workspaces.pixels.sheet import (
    BLANK,
    Block,
    Painting,
    Sheet,
    SheetLabels,
    block_part,
    stored_blocks,
)
from bayesight.paint.workspaces.pixels.strokes import Stroke, painted_blocks
from bayesight.run import option, running
from bayesight.types import PathLike

_TURN_SECONDS = 0.5


class PaintState(ProjectState):
    classes: list[ClassState]
    painted: list[int]
    """The pictures that have strokes."""
    preparing: bool


class Settling(Message):
    """How far the full model has got with an area."""

    done: bool = False
    task: str = ""
    share: float | None = None
    problem: str = ""


class Session(ClassWorkspace[Painting]):
    """An image or a folder of pictures, open for painting. Close it when done.

    Parameters
    ----------
    source
        The image or folder, or a `Source`.
    project
        The folder for the strokes and exports. The default is beside the source.
    labels
        Existing labels, which are copied into a new project and never written to.
    field, layer
        The class field and the layer of polygons or points.
    force
        Open the project although it was painted on another picture of the same size.
    dinov2
        Add DINOv2's patch features to the full model, as for `pixels.train`.
    """

    kind = "pixels"

    def __init__(
        self,
        source: Source | PathLike,
        project: PathLike | None = None,
        labels: LabelSource | None = None,
        field: str | None = None,
        layer: str | None = None,
        force: bool = False,
        dinov2: bool | PathLike = False,
    ) -> None:
        if labels is None and (field or layer):
            raise InputError(f"{option('field')} and {option('layer')} need {option('labels')}.")
        self.source = source if isinstance(source, Source) else Source([source])
        self._dinov2 = dinov2
        self._known: list[Block] = []
        command = "paint FOLDER" if self.source.folder else "paint IMAGE"
        album = self.source.album()
        album.labels = self._labels
        with self._opening(album, project or self.source.default_project(), command, force):
            if labels is not None:
                given = GivenLabels.open(self.source, album, labels, field, layer)
                pictures = (album.names.index(name) for name in given.windows)
                settings = {k: v for n in pictures for k, v in self._picture_settings(n).items()}
                given.start(self._project, settings)
            if gone := self.painting.blocks.keys() - set(album.names):
                warn(f"Gone from the folder, with their strokes kept: {listing(sorted(gone))}.")
            album[0]  # here, where its warnings and errors reach the caller
            self._previewer = BackgroundTask(self._prepare)
            self._training = LatestTask[FullModel]()
            for stop in (self._previewer.wait, self._previewer.cancel, self._training.close):
                self._resources.callback(stop)

    def _prepare(self) -> Previewer:
        """What the first strokes will need, and the first view does not."""
        with running(threads=1):
            previewer = Previewer(PreviewPlanes(self.album))
        importlib.import_module("bayesight.report.pixels")
        return previewer

    def _read(self, parts: NamedParts) -> Painting:
        blocks = stored_blocks(parts, self._known)
        self._known = [block for own in blocks.values() for block in own.values()]
        painting = Painting(classes.stored(parts, classes.numbered(2)), blocks, self.album.names)
        if not painting.counts.keys() <= {each.code for each in painting.classes}:
            raise ValueError("some strokes have no class")
        return painting

    @property
    def painting(self) -> Painting:
        return self._present

    @property
    def classes(self) -> Classes:
        return self.painting.classes

    def sheet(self, picture: int = 0) -> Sheet:
        name, window = self.album.name(picture), self.album.likeness(picture).grid.window
        return Sheet(name, window, self.painting.blocks.get(name, {}))

    def _labels(self, picture: int) -> SheetLabels | None:
        sheet = self.sheet(picture)
        return SheetLabels(sheet, self.classes) if sheet.blocks else None

    def paint(self, stroke: Stroke) -> None:
        def edit() -> ProjectEdit:
            erases = stroke.code == BLANK
            action = "Erase" if erases else f"Paint {classes.find(self.classes, stroke.code).name}"
            sheet = self.sheet(stroke.picture)
            action += f" on {sheet.picture}" if sheet.picture else ""
            return ProjectEdit(action, painted_blocks(sheet, stroke))

        self.pause_training()
        self._apply(edit, stroke.picture)

    def remove_class(self, code: int) -> None:
        def edit() -> ProjectEdit:
            parts: dict[str, bytes] = {}
            for picture, blocks in self.painting.blocks.items():
                for place, block in blocks.items():
                    if code in block.counts:
                        codes = block.codes()
                        parts |= block_part(picture, place, codes * (codes != code))
            return classes.remove(self.classes, code, parts)

        self._apply(edit)

    def preview(self) -> PreviewModel:
        """Of the strokes so far. Raises InputError if they give no model."""
        self._previewer.wait()
        if self._previewer.result is None:
            raise InputError(self._previewer.error)
        return self._previewer.result.model(self.painting)

    def full(self, painting: Painting) -> FullModel | None:
        """None until `settle` has trained it."""
        trained = self._training.result_for(painting.lesson)
        return trained and trained.under(painting.classes)

    def settle(self, area: ViewArea) -> Settling:
        """Go on for a moment with training the full model, and then with its map of an area."""
        job = PixelJob(self.source, self.album, self.painting, self._dinov2)
        training = self._training.of(
            job.painting.lesson, lambda: FullModel(job.train(), self.album)
        )
        training.wait(_TURN_SECONDS)
        if training.result is None:
            return Settling(task="Training", problem=training.error)
        try:
            share = training.result.under(job.painting.classes).fill(area, _TURN_SECONDS)
        except InputError as error:
            return Settling(problem=str(error))
        return Settling(done=share == 1, task="Mapping", share=share)

    def pause_training(self) -> None:
        """Leave the processor to a stroke that is on its way."""
        self._training.cancel()

    def _plan_export(self, present: Painting, labels_only: bool) -> ExportPlan:
        return PixelJob(self.source, self.album, present, self._dinov2).plan(labels_only)

    def state(self) -> PaintState:
        with self._lock:
            return PaintState(
                **self._project_state(),
                classes=self._class_states(self.painting.counts),
                painted=list(self.painting.painted),
                preparing=self._previewer.status == "running",
            )
