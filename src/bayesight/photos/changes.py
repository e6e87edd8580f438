"""Changing users' files: putting photos upright, taking that back, and writing keywords."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from bayesight.errors import InputError, OutputError, warn
from bayesight.io.formats.header import PictureError
from bayesight.io.tables.tablefile import TableFile
from bayesight.io.tables.writing import write_columns
from bayesight.photos.cues.loading import Photo
from bayesight.photos.orientation import Rotations
from bayesight.photos.scene import Tags
from bayesight.photos.sidecars import check_orientation, set_keyword, set_orientation
from bayesight.photos.turning.turn import Rewrite, digest, make_change, plan_turn, turned_tags
from bayesight.run import Progress, job, silent, tracked
from bayesight.types import PathLike

_UNDO = "undo"
# It starts each record, which also keeps spreadsheets from reading one as a number or formula.
_RECORD_VERSION = "v1"
# It may end a record, followed by the sidecar's orientation before and after.
_SIDECAR = " xmp:"

_Record = tuple[list[Path], Rewrite, list[int]]


@dataclass
class Changes:
    """Which photos, or their sidecars, were changed."""

    changed: list[Path] = field(default_factory=list)
    refused: dict[Path, str] = field(default_factory=dict)
    """Why each of the files that should have changed was left as it was."""

    @contextmanager
    def _attempt(self, file: Path) -> Iterator[None]:
        try:
            yield
        except (PictureError, OSError) as error:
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

    The table is written before any photo changes, so an interrupted run can be undone too. An
    XMP sidecar that holds the orientation is kept in step.

    Parameters
    ----------
    rotations
        What `orient` returned.
    csv
        The table to write.
    explain
        Add each rotation's probability and the reasons to the table.
    """
    check_not_undo_table(csv)
    due = {
        file: int(turn)
        for file, turn in zip(rotations.files, rotations.degrees, strict=True)
        if turn
    }
    outcome, plans, records, retagged = Changes(), {}, {}, {}
    looks = dict(zip(rotations.files, rotations.findings.looks, strict=True))
    for file, degrees in tracked(due.items(), "Planning", len(due)):
        with outcome._attempt(file):
            change, back = plan_turn(file, degrees)
            if Photo.load(file).look != looks[file]:
                raise PictureError(f"{file} has been turned or changed since it was judged.")
            old, new = turned_tags(file, degrees)
            if (stated := check_orientation(file, old, new)) is not None:
                retagged[file] = stated, new
            plans[file] = change
            records[file] = f"{_RECORD_VERSION} {_route(file, csv)} {back}"
            records[file] += f"{_SIDECAR}{stated}:{new}" * (file in retagged)
    undo_column = [records.get(file) for file in rotations.files]
    write_columns(csv, rotations.columns(explain) | {_UNDO: undo_column}, overwrite)
    for file, change in tracked(plans.items(), "Turning", len(plans)):
        with outcome._attempt(file):
            make_change(file, change, due[file])
            outcome.changed.append(file)
            if file in retagged:
                set_orientation(file, *retagged[file])
    return outcome


@job
def undo_rotations(
    csv: PathLike, *, encoding: str = "utf-8-sig", progress: Progress = silent
) -> Changes:
    """Restore, byte for byte, the files in the rows of `csv` that `apply_rotations` turned.

    A file that has been edited since is named and left alone.

    Parameters
    ----------
    csv
        The table that `apply_rotations` wrote, or some of its rows.
    encoding
        The table's, if a spreadsheet has saved it in another.
    """
    outcome, records = Changes(), _read_records(csv, encoding)
    for places, change, tags in tracked(records, "Restoring", len(records)):
        found = dict(_digests(places))
        file = next((f for f in found if found[f] in (change.before, change.after)), None)
        file = file or next(iter(found), places[0])
        with outcome._attempt(file):
            if not found:
                raise PictureError(
                    f"Cannot find {file}. Put the table back where it was written or, if the "
                    "photo has moved, give its new path in the 'file' column."
                )
            if found[file] != change.after:  # or it is restored already
                make_change(file, change)
                outcome.changed.append(file)
            if tags:
                set_orientation(file, old=tags[1], new=tags[0])
    return outcome


@job
def write_keywords(tags: Tags, *, progress: Progress = silent) -> Changes:
    """Add each photo's class as a keyword to its XMP sidecar, in place of an earlier answer.

    All else there is kept. No photo is touched. One that got no class gets no keyword, nor does
    one that its owner has given another of the classes.

    Parameters
    ----------
    tags
        What `classify` returned.
    """
    outcome, named = Changes(), zip(tags.files, tags.predicted, strict=True)
    for file, name in tracked(named, "Writing sidecars", len(tags.files)):
        with outcome._attempt(file):
            if set_keyword(file, name, tags.classes):
                outcome.changed.append(file)
    return outcome


def check_not_undo_table(path: PathLike) -> None:
    """Refuse, even when asked to overwrite, the only way back for photos that are still turned."""
    try:
        records = _read_records(path, "utf-8-sig") if Path(path).is_file() else []
    except InputError:  # some other file
        return
    if any(found == back.before for places, back, _ in records for _, found in _digests(places)):
        raise OutputError(
            f"{path} is needed to undo earlier turns. Choose another name, or delete it "
            "if those turns are to stay."
        )


def _route(file: Path, csv: PathLike) -> str:
    """The way from the table to the file, in letters that no spreadsheet or encoding alters."""
    try:
        route = os.path.relpath(file.resolve(), Path(csv).resolve().parent)
    except ValueError:  # another drive
        route = str(file.resolve())
    return quote(os.fsencode(route))


def _read_records(csv: PathLike, encoding: str) -> list[_Record]:
    """For each turned file, where it may be, how to restore it, and its sidecar's two tags."""
    table, records = TableFile(csv, encoding=encoding).read(), []
    if table.find(_UNDO) is None:
        raise InputError(f"{csv} has no '{_UNDO}' column. Name the table that turned the photos.")
    for line, name, text in zip(table.lines, table.texts("file"), table.texts(_UNDO), strict=True):
        if not text:
            continue
        try:
            record, _, sidecar = text.partition(_SIDECAR)
            version, route, change = record.split(maxsplit=2)
            tags = [int(tag) for tag in sidecar.split(":") if sidecar]
            if version != _RECORD_VERSION or len(tags) not in (0, 2):
                raise ValueError(version)
            beside = Path(csv).resolve().parent / os.fsdecode(unquote_to_bytes(route))
            places = [Path(os.path.normpath(beside)), Path(name)]
            records.append((places, Rewrite.parse(change), tags))
        except ValueError:
            raise InputError(
                f"{csv}, row {line}: the '{_UNDO}' cell is not as it was written. "
                "Restore it, or delete the row. No photo was changed."
            ) from None
    return records


def _digests(files: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    readable = (file for file in files if file.is_file() and os.access(file, os.R_OK))
    return ((file, digest(file.read_bytes())) for file in readable)
