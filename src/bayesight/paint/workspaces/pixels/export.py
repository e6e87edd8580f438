"""From the strokes to files: labels, model, map and report, made as the command line would."""

from __future__ import annotations

import ctypes
import logging
import os
import re
import shlex
import shutil
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bayesight import pixels
from bayesight.errors import BayesightError, InputError, MismatchError, kept_warnings, warn
from bayesight.io.maps.writing import Layout, Storage, create_raster
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.opening import open_raster
from bayesight.io.raster.scene import Scene, Tile
from bayesight.legend import Legend
from bayesight.paint.project.likeness import Likeness
from bayesight.paint.viewing.pyramid import Pyramid
from bayesight.paint.viewing.source import Source
from bayesight.paint.workspaces.pixels.sheet import BLOCK, PaintClass, Sheet, legend_of
from bayesight.run import running, tracked
from bayesight.types import PathLike

LABELS, MODEL, MAP = "labels.tif", "pixels.model", "map.tif"
CONFIDENCE, REPORT, COMMAND = "confidence.tif", "report.html", "command.txt"
FILES = (MAP, CONFIDENCE, REPORT, LABELS, MODEL, COMMAND)
_DRAFT = ".export.part"
_WHOLE_MAP_BYTES = 2**24


def write_labels(sheet: Sheet, grid: Grid, path: PathLike) -> None:
    """A raster of class ids that carries the names and colours."""
    classes = sheet.painted_classes
    if not classes:
        raise InputError("Nothing is painted yet.")
    layout = Layout.of_classes(legend_of(classes))
    if layout.nodata and sheet.counts.total() == grid.height * grid.width:
        raise InputError(
            "A label raster with no unlabelled pixel cannot hold a class with the id 0, which "
            "would be read as unlabelled. Erase one pixel."
        )
    ids = np.full(256, layout.nodata, layout.dtype)
    ids[[each.code for each in classes]] = [each.id for each in classes]
    windows = grid.window.split(BLOCK, 8 * BLOCK)
    with create_raster(path, grid, layout, Storage(), (BLOCK, BLOCK)) as writer:
        for window in tracked(windows, "Writing labels", len(windows)):
            writer.write(window, ids[sheet.read(window)])


def stated_priors(classes: Sequence[PaintClass]) -> str:
    """The sliders as `--priors` takes them, which looks for a name before an id."""
    if len({each.weight for each in classes}) == 1:
        return "equal"
    names = {each.name for each in classes}
    keys = (each.name if str(each.id) in names else each.id for each in classes)
    return ",".join(f"{key}={each.weight:.6g}" for key, each in zip(keys, classes, strict=True))


def quoted(words: Sequence[str], powershell: bool = os.name == "nt") -> str:
    """A command in which no word means anything to the shell."""
    if not powershell:
        return shlex.join(words)
    literal = ("'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'" for word in words[1:])
    return " ".join([words[0], *literal])


def _release_memory() -> None:
    """The GNU C library keeps what one thread has freed from the others, unless asked."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _next_folder(parent: Path) -> Path:
    """Numbered after all the others, even if some were deleted."""
    taken = (re.fullmatch("export-([0-9]+)", each.name) for each in parent.iterdir())
    return parent / f"export-{max((int(each[1]) for each in taken if each), default=0) + 1}"


class _StoredMap:
    """A map's class ids, where a scene would give the colours of its palette."""

    def __init__(self, path: Path) -> None:
        self._raster = open_raster(path)
        self.grid, self.band_names = self._raster.grid, ["class"]
        self.dtype = self._raster.bands[0].dtype

    def read(self, window: Window) -> Tile:
        ids, _ = self._raster.read([0], window)
        return Tile(window, ids, None, ids[0] != self._raster.bands[0].nodata)


class _CancelledError(Exception):
    pass


class Export:
    """One export, on its own thread, to a new folder that appears whole or not at all.

    With `priors` of None it writes only the labels.
    """

    def __init__(
        self,
        source: Source,
        image: Likeness,
        sheet: Sheet,
        parent: Path,
        priors: str | None,
        finished: Callable[[], None],
    ) -> None:
        self.sheet, self._source, self._image, self._priors = sheet, source, image, priors
        self.folder, self._finished = _next_folder(parent), finished
        self.status, self.error = "running", ""
        self.map: tuple[Pyramid, Legend] | None = None
        self._step: tuple[str, float | None] = ("Starting", None)
        self._findings: dict[str, Any] | None = None
        self._cancelled = threading.Event()
        self._thread = threading.Thread(target=self._run, name="export")
        self._thread.start()

    @property
    def command(self) -> str | None:
        """What makes the same map again."""
        if self._priors is None:
            return None
        words = ["bayesight", "pixels", "classify", *self._source.arguments()]
        words += ["--labels", str(self.folder / LABELS), f"--priors={self._priors}", "-o", MAP]
        return quoted(words)

    @property
    def files(self) -> list[str]:
        return [name for name in FILES if (self.folder / name).is_file()]

    def describe(self) -> dict[str, Any]:
        task, share = self._step
        return {
            "status": self.status,
            "task": task,
            "share": share,
            "error": self.error,
            "folder": str(self.folder),
            "files": self.files,
            "command": self.command,
            "findings": self._findings,
        }

    def cancel(self) -> None:
        self._cancelled.set()

    def wait(self) -> None:
        self._thread.join()

    def _progress(self, task: str, done: int = 0, total: int | None = None) -> None:
        if self._cancelled.is_set():
            raise _CancelledError
        self._step = task, done / total if total and done < total else None

    def _run(self) -> None:
        draft, outcome = self.folder.with_name(_DRAFT), "failed"
        try:
            shutil.rmtree(draft, ignore_errors=True)  # left by a server that was killed
            draft.mkdir()
            _release_memory()
            with running(progress=self._progress):
                write_labels(self.sheet, self._image.grid, draft / LABELS)
            legend = self._write_map(draft, self._priors) if self._priors else None
            self._progress("Finishing")
            draft.rename(self.folder)
            if legend:
                pyramid = Pyramid(_StoredMap(self.folder / MAP), _WHOLE_MAP_BYTES)
                pyramid.build()
                self.map = pyramid, legend
            outcome = "done"
        except _CancelledError:
            outcome = "cancelled"
        except Exception as error:  # the page must hear of it, whatever it is
            if not isinstance(error, BayesightError | OSError):
                logging.getLogger("bayesight").exception("The export failed.")
            self.error = str(error) or type(error).__name__
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            self._finished()
            _release_memory()
            self.status = outcome

    def _open_scene(self) -> Scene:
        scene = self._source.open()
        now = Likeness.of(scene)
        if not now.grid.coincides_with(self._image.grid) or now.shows_another_picture(self._image):
            raise MismatchError(
                f"{self._source.title} was replaced by another image after it was opened. "
                "Put the first one back, or export only the labels."
            )
        return scene

    def _write_map(self, folder: Path, priors: str) -> Legend:
        from bayesight.learning.overview import validation_text
        from bayesight.report.pixels import pixel_report  # slow to import

        scene, progress = self._open_scene(), self._progress

        def tidying(task: str, done: int, total: int | None) -> None:
            _release_memory()  # each candidate model leaves holes that the next cannot use
            progress(task, done, total)

        with kept_warnings() as warnings:
            model = pixels.train(scene, folder / LABELS, priors=priors, progress=tidying)
            model.save(folder / MODEL)
            _release_memory()
            summary = pixels.classify(
                scene,
                model,
                folder / MAP,
                confidence=folder / CONFIDENCE,
                priors=priors,
                preview=True,
                progress=progress,
            )
        for warning in warnings:
            warn(warning)
        progress("Drawing the report")
        _release_memory()
        pixel_report(model, summary).write(folder / REPORT)
        (folder / COMMAND).write_text(f"{self.command}\n", encoding="utf-8")
        notes = dict.fromkeys([validation_text(model, "pixels"), *model.notes, *warnings])
        self._findings = {"explanation": model.explanation, "notes": list(notes)}
        return model.legend
