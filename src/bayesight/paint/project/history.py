"""A folder that keeps every edit as it is made, with its undo history.

`strokes.sqlite` holds the new content of each block that an edit changed, not the stroke's path,
so the labels never depend on how a later release would draw it. Edit 0 is the starting point.
"""

from __future__ import annotations

import contextlib
import errno
import json
import os
import sqlite3
import zlib
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rasterio import Affine
from rasterio.crs import CRS

from bayesight.errors import InputError, MismatchError, OutputError
from bayesight.io.files import IGNORE_FILE
from bayesight.io.raster.grid import Grid
from bayesight.paint.project.likeness import Likeness
from bayesight.paint.workspaces.pixels.edits import Edit, starting_classes
from bayesight.paint.workspaces.pixels.sheet import Block, PaintClass, Place, Sheet
from bayesight.types import PathLike

FORMAT_VERSION = 1
STROKES_FILE = "strokes.sqlite"
_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, json TEXT NOT NULL)",
    "CREATE TABLE edits (number INTEGER PRIMARY KEY, action TEXT NOT NULL, classes TEXT NOT NULL)",
    "CREATE TABLE blocks (edit INTEGER, row INTEGER, col INTEGER, codes BLOB NOT NULL,"
    " PRIMARY KEY (row, col, edit))",
    "CREATE INDEX blocks_by_edit ON blocks (edit)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
# In SQLite, the columns beside max() come from the row that has the maximum.
_LATEST = "SELECT row, col, codes, max(edit) FROM blocks WHERE edit <= ? GROUP BY row, col"


class Project:
    """For one thread at a time. While it is open, no other program can open it."""

    def __init__(self, folder: PathLike, image: Likeness, force: bool = False) -> None:
        self.folder, self._image = Path(folder).absolute(), image
        self._file, self._made_folder = self.folder / STROKES_FILE, not self.folder.exists()
        try:
            self.folder.mkdir(exist_ok=True)
            if not all(os.access(p, os.W_OK) for p in (self.folder, self._file) if p.exists()):
                raise PermissionError(errno.EACCES, "it is read-only")
            (self.folder / IGNORE_FILE).touch()  # its exports are not images to be mapped
            self._db = sqlite3.connect(
                self._file, timeout=0, isolation_level=None, check_same_thread=False
            )
        except (OSError, sqlite3.Error) as error:
            raise self._unwritable(getattr(error, "strerror", error)) from error
        with contextlib.ExitStack() as on_failure, self._reading():
            on_failure.callback(self._db.close)
            self._open(force)
            on_failure.pop_all()

    def _open(self, force: bool) -> None:
        self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
        with self._db:
            self._db.execute("BEGIN EXCLUSIVE")
            if not self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
                self._create()
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise InputError(f"{self._file} is from a newer release. Upgrade bayesight to open it.")
        # A damaged index would otherwise hide strokes without any error.
        if self._db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("its tables are damaged")
        self._head: int = self.setting("head")
        self._db.execute("SELECT action FROM edits").fetchall()  # fail now, not at each request
        self.sheet = Sheet(self._image.grid.window, ())
        self.sheet = self._sheet_at(self._head)
        self._check_image(force)

    def _unwritable(self, cause: object) -> OutputError:
        copy = " To go on with its strokes, copy it there first." if self._holds_data() else ""
        return OutputError(
            f"Cannot keep the strokes in {self.folder}: {cause}. "
            f"Name a writable folder with --project.{copy}"
        )

    def _holds_data(self) -> bool:
        return os.access(self._file, os.F_OK) and self._file.stat().st_size > 0

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (sqlite3.Error, zlib.error, ValueError, TypeError, KeyError) as error:
            name = getattr(error, "sqlite_errorname", "")
            if name == "SQLITE_BUSY":
                raise InputError(
                    f"{self.folder} is open in another bayesight paint. Use that one, or stop it."
                ) from error
            if name in ("SQLITE_FULL", "SQLITE_IOERR_WRITE"):
                raise self._unwritable(error) from error
            raise InputError(
                f"Cannot open {self._file}, which is damaged or no project ({error}). It was left "
                "as it is. Restore a copy, or start afresh in another folder with --project."
            ) from error

    def _create(self) -> None:
        for statement in _SCHEMA:
            self._db.execute(statement)
        grid = self._image.grid
        place = {"transform": grid.transform[:6], "crs": grid.crs and grid.crs.to_wkt()}
        self._set("grid", {"shape": grid.shape, **place})
        self._write(0, Edit("Start", starting_classes()))

    def _check_image(self, force: bool) -> None:
        stored, grid = self.setting("grid"), self._image.grid
        height, width = stored["shape"]
        crs = CRS.from_wkt(stored["crs"]) if stored["crs"] else None
        painted_on = Grid(height, width, Affine(*stored["transform"]), crs)
        if not grid.coincides_with(painted_on):
            raise MismatchError(
                f"{self.folder} was painted on another image. Name a new folder with --project.\n"
                f"  painted on: {painted_on}\n  this image: {grid}"
            )
        before = Likeness(painted_on, self.setting("pixels") or {})
        if self.sheet.blocks and not force and before.shows_another_picture(self._image):
            raise MismatchError(
                f"{self.folder} was painted on another picture of the same size. Name a new folder "
                "with --project, or use --force if its strokes fit this one too."
            )

    def start_from(self, labels: Edit, name: str) -> None:
        """Begin with a copy of existing labels, or go on if the project began with these."""
        rows = self._db.execute("SELECT row, col, codes FROM blocks WHERE edit = 0")
        stored = {(row, column): Block(codes) for row, column, codes in rows}
        if (
            [each.id for each in self._classes(0)] == [each.id for each in labels.classes]
            and stored.keys() == labels.blocks.keys()
            and all((stored[at].codes() == own.codes()).all() for at, own in labels.blocks.items())
        ):
            return
        if self._action(1):
            raise InputError(
                f"{self.folder} holds strokes that did not start from {name} as it is now. Leave "
                "out --labels to go on with those, or name a new folder with --project."
            )
        with self._saving():
            self._write(0, labels)
        self.sheet = self._sheet_at(0)

    def apply(self, edit: Edit, amend: bool = False) -> None:
        """With `amend`, it joins a like edit just before it, as the steps of one slider do."""
        if not edit.blocks and edit.classes == self.sheet.classes:
            return
        number = self._head + (not (amend and edit.action == self.undoable))
        with self._saving():
            self._write(number, edit)
        self._head = number
        self.sheet = replace(self.sheet.overlaid(edit.blocks), classes=edit.classes)

    @property
    def undoable(self) -> str | None:
        return self._action(self._head) if self._head else None

    @property
    def redoable(self) -> str | None:
        return self._action(self._head + 1)

    def undo(self) -> None:
        if self.undoable:
            self._move_to(self._head - 1)

    def redo(self) -> None:
        if self.redoable:
            self._move_to(self._head + 1)

    def setting(self, name: str) -> Any:
        with self._reading():
            row = self._db.execute("SELECT json FROM settings WHERE name = ?", [name]).fetchone()
            return row and json.loads(row[0])

    def remember(self, name: str, value: Any) -> None:
        with self._saving():
            self._set(name, value)

    def close(self) -> None:
        """A project in which nothing was done leaves nothing behind."""
        unused = not self._action(1) and not self.sheet.blocks
        self._db.close()
        if unused:
            self._file.unlink(missing_ok=True)
            (self.folder / IGNORE_FILE).unlink(missing_ok=True)
            if self._made_folder:
                with contextlib.suppress(OSError):
                    self.folder.rmdir()

    @contextlib.contextmanager
    def _saving(self) -> Iterator[None]:
        """One transaction, which is on the disk when the block ends."""
        try:
            with self._db:
                self._db.execute("BEGIN")
                yield
        except sqlite3.Error as error:
            raise OutputError(f"Not saved: cannot write {self._file} ({error}).") from error

    def _set(self, name: str, value: Any) -> None:
        self._db.execute("REPLACE INTO settings VALUES (?, ?)", [name, json.dumps(value)])

    def _write(self, number: int, edit: Edit) -> None:
        self._db.execute("DELETE FROM edits WHERE number >= ?", [number])
        self._db.execute("DELETE FROM blocks WHERE edit >= ?", [number])
        classes = json.dumps([asdict(each) for each in edit.classes])
        self._db.execute("INSERT INTO edits VALUES (?, ?, ?)", [number, edit.action, classes])
        blocks = [(number, *place, block.packed) for place, block in edit.blocks.items()]
        self._db.executemany("INSERT INTO blocks VALUES (?, ?, ?, ?)", blocks)
        self._set("head", number)
        if self._image.pixels:
            self._set("pixels", self._image.pixels)

    def _move_to(self, number: int) -> None:
        with self._reading():  # first, so that damaged history cannot become the present
            sheet = self._sheet_at(number)
        self.remember("head", number)
        self._head, self.sheet = number, sheet

    def _sheet_at(self, number: int) -> Sheet:
        blocks: dict[Place, Block] = {}
        for row, column, codes, _ in self._db.execute(_LATEST, [number]):
            known = self.sheet.blocks.get((row, column))  # it has been counted already
            blocks[row, column] = known if known and known.packed == codes else Block(codes)
        sheet = Sheet(self.sheet.window, self._classes(number)).overlaid(blocks)
        if not sheet.counts.keys() <= {each.code for each in sheet.classes}:
            raise ValueError("some strokes have no class")
        return sheet

    def _action(self, number: int) -> str | None:
        row = self._db.execute("SELECT action FROM edits WHERE number = ?", [number]).fetchone()
        return row[0] if row else None

    def _classes(self, number: int) -> tuple[PaintClass, ...]:
        row = self._db.execute("SELECT classes FROM edits WHERE number = ?", [number]).fetchone()
        return tuple(PaintClass(**entry) for entry in json.loads(row[0]))
