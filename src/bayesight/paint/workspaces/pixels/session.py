"""One image being painted: its project, its live model and its exports."""

from __future__ import annotations

import contextlib
import importlib
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any, Concatenate, ParamSpec, Self

from bayesight.errors import InputError
from bayesight.io.labels import LabelSource, open_labels
from bayesight.io.raster.gdal import bounded_cache
from bayesight.io.raster.scene import Scene
from bayesight.io.raster.tiling import plan_tiles
from bayesight.paint.project.history import Project
from bayesight.paint.project.likeness import Likeness
from bayesight.paint.viewing.pyramid import Pyramid
from bayesight.paint.viewing.source import Source
from bayesight.paint.workspaces.pixels import edits, surroundings
from bayesight.paint.workspaces.pixels.export import Export, stated_priors
from bayesight.paint.workspaces.pixels.quick import Learner, QuickModel, warm_up
from bayesight.paint.workspaces.pixels.sheet import Sheet, block_window
from bayesight.pixels.fill import Fill, find_fill
from bayesight.pixels.sampling.survey import survey
from bayesight.run import running
from bayesight.types import PathLike

P = ParamSpec("P")
# These come in runs, as a slider or a colour picker is dragged, and each run is one step to undo.
_DRAGGED = (edits.reweigh, edits.recolour)
_CACHE_WHILE_EXPORTING = 1 / 3
State = dict[str, Any]


def _is_a_class(fill: float, scene: Scene, sheet: Sheet) -> bool:
    """Whether most of a class was painted on the fill value, so that training will keep it."""
    filled: Counter[int] = Counter()
    for place in sheet.blocks:
        window = block_window(place).grown(0, sheet.window)
        filled.update(sheet.read(window)[(scene.stored(window) == fill).all(axis=0)].tolist())
    return any(2 * filled[code] > count for code, count in sheet.counts.items())


class Session:
    """Opens the image and its project, for use from any thread. Close it when done.

    `labels` are copied into a new project and never written to. With `force`, a project opens
    although it was painted on another picture of the same size.
    """

    def __init__(
        self,
        source: Source | PathLike,
        project: PathLike | None = None,
        labels: LabelSource | None = None,
        field: str | None = None,
        layer: str | None = None,
        force: bool = False,
    ) -> None:
        if labels is None and (field or layer):
            raise InputError("--field and --layer need --labels.")
        self.source = source if isinstance(source, Source) else Source([source])
        scene = self.source.open()
        self.export: Export | None = None
        self._revision = 0
        self._lock, self._closing = threading.RLock(), threading.Event()
        with contextlib.ExitStack() as resources:
            resources.enter_context(bounded_cache(plan_tiles(scene, halo=1).cache_bytes))
            resources.callback(scene.close)
            self._image = Likeness.of(scene)
            self._project = Project(project or self.source.default_project(), self._image, force)
            resources.callback(self._project.close)
            if labels is not None:
                marks = open_labels(labels, scene.grid, field, layer, *scene.files[:1])
                self._project.start_from(edits.copy_of(marks, scene.grid.window), marks.name)
            scene = Fill(
                measured=(fill,)
                if (fill := find_fill(scene)) is not None and _is_a_class(fill, scene, self.sheet)
                else ()
            ).applied(scene)
            seen = survey(scene)
            self.scene, self.surveyed = scene.excusing(seen.empty_bands), seen.rows
            self.folder, self.pyramid = self._project.folder, Pyramid(self.scene)
            if self.pyramid.overview_level == 0:
                self.pyramid.build()
            background = resources.enter_context(ThreadPoolExecutor(1, "paint"))
            self._learner = background.submit(self._prepare_learner)
            self._overview = background.submit(self._finish_overview)
            self._resources = resources.pop_all()

    def _prepare_learner(self) -> Learner:
        """What the first strokes will need, and the first view does not."""
        features = self.pyramid
        if surroundings.affordable(self.scene):
            features = Pyramid(surroundings.Surroundings(self.scene), surroundings.MAX_BYTES)
            with running(progress=self._stop_if_closing):
                features.build()
        warm_up(features)
        importlib.import_module("bayesight.report.pixels")
        return Learner(features)

    def _finish_overview(self) -> None:
        if not self.pyramid.built:
            with running(progress=self._stop_if_closing):
                self.pyramid.build(plan_tiles(self.scene).windows)

    def _stop_if_closing(self, *_: object) -> None:
        if self._closing.is_set():
            raise InputError("The session is closing.")

    @property
    def sheet(self) -> Sheet:
        return self._project.sheet

    @property
    def learner(self) -> Learner:
        """Waits until it is ready."""
        return self._learner.result()

    def model(self) -> QuickModel:
        """The quick model of the strokes so far. Raises InputError if there can be none."""
        return self.learner.model(self.sheet)

    def edit(
        self, change: Callable[Concatenate[Sheet, P], edits.Edit], *args: P.args, **kwargs: P.kwargs
    ) -> State:
        """Make one of `edits`. It is on the disk when this returns."""
        amend = change in _DRAGGED
        return self._after(lambda: self._project.apply(change(self.sheet, *args, **kwargs), amend))

    def undo(self) -> State:
        return self._after(self._project.undo)

    def redo(self) -> State:
        return self._after(self._project.redo)

    def _after(self, change: Callable[[], None]) -> State:
        with self._lock:
            change()
            self._revision += 1
            return self.state()

    @property
    def display(self) -> Any:
        """How the page last showed the image, unless that was with other bands."""
        with self._lock:
            stored = self._project.setting("display")
        return stored["look"] if stored and stored["bands"] == self.scene.band_names else None

    @display.setter
    def display(self, look: Any) -> None:
        with self._lock:
            self._project.remember("display", {"bands": self.scene.band_names, "look": look})

    def start_export(self, labels_only: bool = False) -> Export:
        model = None if labels_only else self.model()
        priors = stated_priors(model.classes) if model else None
        with self._lock:
            if self.export and self.export.status == "running":
                raise InputError("An export is running already.")
            sheet = model.sheet if model else self.sheet
            self.pyramid.reset_caches(_CACHE_WHILE_EXPORTING)
            self.export = Export(
                self.source, self._image, sheet, self.folder, priors, self.pyramid.reset_caches
            )
            return self.export

    def state(self) -> State:
        with self._lock:
            sheet, export = self.sheet, self.export
            return {
                "revision": self._revision,
                "classes": [asdict(c) | {"pixels": sheet.counts[c.code]} for c in sheet.classes],
                "undo": self._project.undoable,
                "redo": self._project.redoable,
                "overview": self.pyramid.built,
                "preparing": not self._learner.done(),
                "trouble": str((self._overview.done() and self._overview.exception()) or ""),
                "export": export and export.describe() | {"current": export.sheet is sheet},
            }

    def close(self) -> None:
        self._closing.set()
        if self.export:
            self.export.cancel()
            self.export.wait()
        with self._lock:
            self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
