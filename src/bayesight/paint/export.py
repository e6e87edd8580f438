"""From the strokes to files: labels, model, map and report, made as the command line would."""

from __future__ import annotations

import itertools
import logging
import os
import shlex
import shutil
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bayesight import pixels
from bayesight.errors import BayesightError, InputError
from bayesight.io.grid import Grid, Window
from bayesight.io.imagefiles import open_raster
from bayesight.io.maps import Layout, Storage, create_raster
from bayesight.io.scene import Tile
from bayesight.legend import Legend
from bayesight.paint.pyramid import Pyramid
from bayesight.paint.sheet import BLOCK, PaintClass, Sheet, legend_of
from bayesight.paint.source import Source
from bayesight.progress import Progress, silent, tracked
from bayesight.types import PathLike

LABELS, MODEL, MAP = "labels.tif", "pixels.model", "map.tif"
CONFIDENCE, REPORT, COMMAND = "confidence.tif", "report.html", "command.txt"
FILES = (MAP, CONFIDENCE, REPORT, LABELS, MODEL, COMMAND)
_DRAFT = ".export.part"
_WHOLE_MAP_BYTES = 2**24


def write_labels(sheet: Sheet, grid: Grid, path: PathLike, progress: Progress = silent) -> None:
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
        for window in tracked(windows, "Writing labels", len(windows), progress):
            writer.write(window, ids[sheet.read(window)])


def stated_priors(classes: Sequence[PaintClass]) -> str:
    """The sliders as `--priors` takes them, which looks for a name before an id."""
    if len({each.weight for each in classes}) == 1:
        return "equal"
    names = {each.name for each in classes}
    keys = (each.name if str(each.id) in names else each.id for each in classes)
    return ",".join(f"{key}={each.weight:.6g}" for key, each in zip(keys, classes, strict=True))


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

    def __init__(self, source: Source, sheet: Sheet, parent: Path, priors: str | None) -> None:
        self.sheet, self._source, self._priors = sheet, source, priors
        folders = (parent / f"export-{number}" for number in itertools.count(1))
        self.folder = next(folder for folder in folders if not folder.exists())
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
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)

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
            legend = self._write(draft)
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
            self.status = outcome

    def _write(self, folder: Path) -> Legend | None:
        from bayesight.pixels.overview import validation_text
        from bayesight.report.pixels import pixel_report  # slow to import

        scene, progress = self._source.open(), self._progress
        write_labels(self.sheet, scene.grid, folder / LABELS, progress)
        if self._priors is None:
            return None
        model = pixels.train(scene, folder / LABELS, priors=self._priors, progress=progress)
        model.save(folder / MODEL)
        summary = pixels.classify(
            scene,
            model,
            folder / MAP,
            confidence=folder / CONFIDENCE,
            priors=self._priors,
            preview=True,
            progress=progress,
        )
        progress("Drawing the report")
        pixel_report(model, summary).write(folder / REPORT)
        (folder / COMMAND).write_text(f"{self.command}\n", encoding="utf-8")
        notes = [validation_text(model), *model.notes]
        self._findings = {"explanation": model.explanation, "notes": notes}
        return model.legend
