"""A folder that keeps every edit as it is made, with its undo history.

`strokes.sqlite` holds the new content of each block that an edit changed, not the stroke's path,
so the labels never depend on how a later release would draw it. Edit 0 is the starting point.
"""

from __future__ import annotations

import contextlib
import json
import sqlite3
import zlib
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rasterio import Affine
from rasterio.crs import CRS

from bayesight.errors import InputError, MismatchError, OutputError
from bayesight.io.grid import Grid
from bayesight.io.pictures import STROKES_FILE
from bayesight.paint.edits import Edit, starting_classes
from bayesight.paint.sheet import Block, PaintClass, Place, Sheet
from bayesight.types import PathLike

FORMAT_VERSION = 1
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

    def __init__(self, folder: PathLike, grid: Grid) -> None:
        self.folder, self._grid = Path(folder).absolute(), grid
        self._file, self._made_folder = self.folder / STROKES_FILE, not self.folder.exists()
        try:
            self.folder.mkdir(exist_ok=True)
            self._db = sqlite3.connect(
                self._file, timeout=0, isolation_level=None, check_same_thread=False
            )
        except (OSError, sqlite3.Error) as error:
            raise OutputError(
                f"Cannot keep the strokes in {self.folder} ({error}). "
                "Name a writable folder with --project."
            ) from error
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self._db.close)
            self._open()
            on_failure.pop_all()

    def _open(self) -> None:
        try:
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
            with self._db:
                self._db.execute("BEGIN EXCLUSIVE")
                if not self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
                    self._create()
            self._check()
            self._head: int = self.setting("head")
            self.sheet = Sheet(self._grid.window, ())
            self._load()
        except (sqlite3.Error, zlib.error, json.JSONDecodeError, TypeError, KeyError) as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
                raise InputError(
                    f"{self.folder} is open in another bayesight paint. Use that one, or stop it."
                ) from error
            raise InputError(
                f"Cannot open {self._file}: {error}. It was left as it is. "
                "To start afresh, name another folder with --project."
            ) from error

    def _create(self) -> None:
        for statement in _SCHEMA:
            self._db.execute(statement)
        grid = self._grid
        place = {"transform": grid.transform[:6], "crs": grid.crs and grid.crs.to_wkt()}
        self._set("grid", {"shape": grid.shape, **place})
        self._write(0, Edit("Start", starting_classes()))

    def _check(self) -> None:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise InputError(f"{self._file} is from a newer release. Upgrade bayesight to open it.")
        stored = self.setting("grid")
        height, width = stored["shape"]
        crs = CRS.from_wkt(stored["crs"]) if stored["crs"] else None
        painted_on = Grid(height, width, Affine(*stored["transform"]), crs)
        if not self._grid.coincides_with(painted_on):
            raise MismatchError(
                f"{self.folder} was painted on another image. Name a new folder with --project.\n"
                f"  painted on: {painted_on}\n  this image: {self._grid}"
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
        self._load()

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

    def _move_to(self, number: int) -> None:
        self.remember("head", number)
        self._head = number
        self._load()

    def _load(self) -> None:
        blocks: dict[Place, Block] = {}
        for row, column, codes, _ in self._db.execute(_LATEST, [self._head]):
            known = self.sheet.blocks.get((row, column))  # it has been counted already
            blocks[row, column] = known if known and known.packed == codes else Block(codes)
        self.sheet = Sheet(self._grid.window, self._classes(self._head)).overlaid(blocks)

    def _action(self, number: int) -> str | None:
        row = self._db.execute("SELECT action FROM edits WHERE number = ?", [number]).fetchone()
        return row[0] if row else None

    def _classes(self, number: int) -> tuple[PaintClass, ...]:
        row = self._db.execute("SELECT classes FROM edits WHERE number = ?", [number]).fetchone()
        return tuple(PaintClass(**entry) for entry in json.loads(row[0]))
