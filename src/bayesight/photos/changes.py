"""Putting photos upright on disk, and taking that back."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from bayesight.errors import InputError, OutputError, warn
from bayesight.io.formats.header import PictureError
from bayesight.io.tables.tablefile import TableFile
from bayesight.photos.answers import write_columns
from bayesight.photos.loading import Photo
from bayesight.photos.orientation import Rotations
from bayesight.photos.turning.turn import Change, digest, make_change, plan_turn
from bayesight.run import Progress, job, silent, tracked
from bayesight.types import PathLike

_UNDO = "undo"
# It starts each record, which also keeps spreadsheets from reading one as a number or formula.
_RECORD_VERSION = "v1"


@dataclass
class Changes:
    changed: list[Path] = field(default_factory=list)
    refused: dict[Path, str] = field(default_factory=dict)
    """Why each of the files that should have changed was left as it was."""

    @contextmanager
    def attempt(self, file: Path) -> Iterator[None]:
        try:
            yield
        except PictureError as error:
            self.refused[file] = str(error)
            warn(f"Left as it was: {error}")


@job
def apply_rotations(
    rotations: Rotations,
    csv: PathLike,
    *,
    explain: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Changes:
    """Turn the files by their orientation tags, and write `csv` with a column for `undo`.

    The table is written before any photo changes, so an interrupted run can be undone too.
    """
    check_not_undo_table(csv)
    due = {
        file: int(turn)
        for file, turn in zip(rotations.files, rotations.degrees, strict=True)
        if turn
    }
    outcome, plans, records = Changes(), {}, {}
    looks = dict(zip(rotations.files, rotations.findings.looks, strict=True))
    for file, degrees in tracked(due.items(), "Planning", len(due)):
        with outcome.attempt(file):
            change, back = plan_turn(file, degrees)
            if Photo.load(file).look != looks[file]:
                raise PictureError(f"{file} has been turned or changed since it was judged.")
            plans[file] = change
            records[file] = f"{_RECORD_VERSION} {_route(file, csv)} {back}"
    undo_column = [records.get(file) for file in rotations.files]
    write_columns(csv, rotations.columns(explain) | {_UNDO: undo_column}, overwrite)
    for file, change in tracked(plans.items(), "Turning", len(plans)):
        with outcome.attempt(file):
            make_change(file, change, due[file])
            outcome.changed.append(file)
    return outcome


@job
def undo_rotations(
    csv: PathLike, *, encoding: str = "utf-8-sig", progress: Progress = silent
) -> Changes:
    """Restore, byte for byte, the files in the rows of `csv` that `apply_rotations` turned.

    A file that has been edited since is named and left alone.
    """
    outcome, records = Changes(), _read_records(csv, encoding)
    for places, change in tracked(records, "Restoring", len(records)):
        found = dict(_digests(places))
        file = next((f for f in found if found[f] in (change.before, change.after)), None)
        file = file or next(iter(found), places[0])
        with outcome.attempt(file):
            if not found:
                raise PictureError(
                    f"Cannot find {file}. Put the table back where it was written or, if the "
                    "photo has moved, give its new path in the 'file' column."
                )
            if found[file] != change.after:  # or it is restored already
                make_change(file, change)
                outcome.changed.append(file)
    return outcome


def check_not_undo_table(path: PathLike) -> None:
    """Refuse, even when asked to overwrite, the only way back for photos that are still turned."""
    try:
        records = _read_records(path, "utf-8-sig") if Path(path).is_file() else []
    except InputError:  # some other file
        return
    if any(found == back.before for places, back in records for _, found in _digests(places)):
        raise OutputError(
            f"{path} is needed to undo an earlier --apply. Choose another name, or delete it "
            "if those turns are to stay."
        )


def _route(file: Path, csv: PathLike) -> str:
    """The way from the table to the file, in letters that no spreadsheet or encoding alters."""
    try:
        route = os.path.relpath(file.resolve(), Path(csv).resolve().parent)
    except ValueError:  # another drive
        route = str(file.resolve())
    return quote(os.fsencode(route))


def _read_records(csv: PathLike, encoding: str) -> list[tuple[list[Path], Change]]:
    """For each turned file, where it may be and how to restore it."""
    table, records = TableFile(csv, encoding=encoding).read(), []
    if table.find(_UNDO) is None:
        raise InputError(f"{csv} has no '{_UNDO}' column. Name a table written with --apply.")
    for line, name, text in zip(table.lines, table.texts("file"), table.texts(_UNDO), strict=True):
        if not text:
            continue
        try:
            version, route, change = text.split(maxsplit=2)
            if version != _RECORD_VERSION:
                raise ValueError(version)
            beside = Path(csv).resolve().parent / os.fsdecode(unquote_to_bytes(route))
            records.append(([Path(os.path.normpath(beside)), Path(name)], Change.parse(change)))
        except ValueError:
            raise InputError(
                f"{csv}, row {line}: the '{_UNDO}' cell is not as it was written. "
                "Restore it, or delete the row. No photo was changed."
            ) from None
    return records


def _digests(files: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    readable = (file for file in files if file.is_file() and os.access(file, os.R_OK))
    return ((file, digest(file.read_bytes())) for file in readable)
