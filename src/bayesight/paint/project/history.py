"""A folder that keeps every edit as it is made, with its undo history.

An edit holds the new content of each named part that it changed, such as a block of painted
pixels, and not the gesture: so the work never depends on how a later release would redo it.
Edit 0 is the starting point.
"""

from __future__ import annotations

import contextlib
import errno
import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from bayesight.errors import InputError, MismatchError, OutputError
from bayesight.io.files import IGNORE_FILE
from bayesight.run import option
from bayesight.types import PathLike

T = TypeVar("T")
NamedParts = Mapping[str, bytes]

FORMAT_VERSION = 2
STROKES_FILE = "strokes.sqlite"
_PARTS = (
    "CREATE TABLE parts (edit INTEGER, name TEXT, content BLOB NOT NULL, PRIMARY KEY (name, edit))",
    "CREATE INDEX parts_by_edit ON parts (edit)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, json TEXT NOT NULL)",
    "CREATE TABLE edits (number INTEGER PRIMARY KEY, action TEXT NOT NULL)",
    *_PARTS,
)
_FROM_FORMAT_1 = (
    *_PARTS,
    "INSERT INTO parts SELECT number, 'classes', CAST(classes AS BLOB) FROM edits",
    "INSERT INTO parts SELECT edit, 'block ' || row || ' ' || col, codes FROM blocks",
    "DROP TABLE blocks",
    "ALTER TABLE edits DROP COLUMN classes",
    """INSERT INTO settings VALUES ('command', '"paint IMAGE"')""",
)
# In SQLite, the columns beside max() come from the row that has the maximum.
_LATEST = "SELECT name, content, max(edit) FROM parts WHERE edit <= ? GROUP BY name"


@dataclass(frozen=True)
class ProjectEdit:
    action: str
    """What undo and redo call it."""
    parts: NamedParts
    """The new content of each part that changes. Nothing removes the part."""
    dragged: bool = False
    """Whether it joins a like edit just before it, as the steps of one slider do."""


def as_part(value: Any) -> bytes:
    return json.dumps(value).encode()


def of_picture(name: str, picture: str) -> str:
    """The name of a part or setting that each picture has. A lone picture's own name is empty."""
    return f"{name}/{picture}" if picture else name


class Project(Generic[T]):
    """For one thread at a time. While it is open, no other program can open it.

    `read` makes the `present` of the parts, and raises ValueError if they are damaged. Nothing is
    written unless `check` accepts the project.
    """

    def __init__(
        self,
        folder: PathLike,
        command: str,
        read: Callable[[NamedParts], T],
        check: Callable[[Project[T]], None],
    ) -> None:
        self.folder, self._read = Path(folder).absolute(), read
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
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
            with self._db:
                self._db.execute("BEGIN EXCLUSIVE")
                self._open(command)
                check(self)
            on_failure.pop_all()

    def _open(self, command: str) -> None:
        if not self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
            self._run(_SCHEMA)
            self._write(0, ProjectEdit("Start", {}), {"command": command})
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise InputError(f"{self._file} is from a newer release. Upgrade bayesight to open it.")
        # A damaged index would otherwise hide strokes without any error.
        if self._db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("its tables are damaged")
        if version == 1:
            self._run(_FROM_FORMAT_1)
        self._head = int(self.setting("head"))
        self._db.execute("SELECT action FROM edits").fetchall()  # fail now, not at each request
        if (own := self.setting("command")) != command:
            raise self.mismatch(f"is a project of `bayesight {own}`")
        self.parts = self.parts_at(self._head)
        self.present = self._read(self.parts)

    def _run(self, statements: tuple[str, ...]) -> None:
        for statement in statements:
            self._db.execute(statement)

    def mismatch(self, problem: str, more: str = "") -> MismatchError:
        return MismatchError(
            f"{self.folder} {problem}. Name a new folder with {option('project')}.{more}"
        )

    def _unwritable(self, cause: object) -> OutputError:
        used = os.access(self._file, os.F_OK) and self._file.stat().st_size > 0
        copy = " To go on with what it holds, copy it there first." if used else ""
        return OutputError(
            f"Cannot keep the work in {self.folder}: {cause}. "
            f"Name a writable folder with {option('project')}.{copy}"
        )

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
                    f"{self.folder} is open in another bayesight. Use that one, or stop it."
                ) from error
            if name in ("SQLITE_FULL", "SQLITE_IOERR_WRITE"):
                raise self._unwritable(error) from error
            raise InputError(
                f"Cannot open {self._file}, which is damaged or no project ({error}). It was left "
                f"as it is. Restore a copy, or start afresh elsewhere with {option('project')}."
            ) from error

    def parts_at(self, number: int) -> NamedParts:
        rows = self._db.execute(_LATEST, [number])
        return {name: content for name, content, _ in rows if content}

    @property
    def edited(self) -> bool:
        return self._action(1) is not None

    def start_from(self, parts: NamedParts, settings: Mapping[str, Any]) -> None:
        """Replace the starting point, and all that follows it."""
        present = self._read(parts)
        with self._saving():
            self._write(0, ProjectEdit("Start", parts), settings)
        self._head, self.parts, self.present = 0, parts, present

    def apply(self, edit: ProjectEdit, settings: Mapping[str, Any]) -> None:
        """Save an edit, and these settings with it."""
        if all(self.parts.get(name, b"") == content for name, content in edit.parts.items()):
            return
        parts = {name: content for name, content in {**self.parts, **edit.parts}.items() if content}
        number = self._head + (not (edit.dragged and edit.action == self.undoable))
        present = self._read(parts)
        with self._saving():
            self._write(number, edit, settings)
        self._head, self.parts, self.present = number, parts, present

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

    def remember(self, settings: Mapping[str, Any]) -> None:
        with self._saving():
            self._set(settings)

    def close(self) -> None:
        """A project in which nothing was done leaves nothing behind."""
        unused = not self.edited and not self.parts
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

    def _set(self, settings: Mapping[str, Any]) -> None:
        rows = [(name, json.dumps(value)) for name, value in settings.items()]
        self._db.executemany("REPLACE INTO settings VALUES (?, ?)", rows)

    def _write(self, number: int, edit: ProjectEdit, settings: Mapping[str, Any]) -> None:
        self._db.execute("DELETE FROM edits WHERE number >= ?", [number])
        self._db.execute("DELETE FROM parts WHERE edit >= ?", [number])
        self._db.execute("INSERT INTO edits VALUES (?, ?)", [number, edit.action])
        rows = [(number, *part) for part in edit.parts.items()]
        self._db.executemany("INSERT INTO parts VALUES (?, ?, ?)", rows)
        self._set({**settings, "head": number})

    def _move_to(self, number: int) -> None:
        with self._reading():  # first, so that damaged history cannot become the present
            parts = self.parts_at(number)
            present = self._read(parts)
        self.remember({"head": number})
        self._head, self.parts, self.present = number, parts, present

    def _action(self, number: int) -> str | None:
        row = self._db.execute("SELECT action FROM edits WHERE number = ?", [number]).fetchone()
        return row[0] if row else None
