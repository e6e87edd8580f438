"""Kills, full disks, damage and changed images: no saved stroke is lost, and none is misplaced."""

import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from bayesight.errors import InputError, MismatchError, OutputError
from bayesight.paint import Session, Source
from tests.paint.strokes import (
    codes,
    fill,
    paint_halves,
)
from tests.scenes import LABELS, base_scene, read_raster, write_raster

# With no page cache, SQLite writes to the file itself before the transaction ends.
KILLED_WHILE_SAVING = """
import os, signal, sys
from bayesight.paint import Session
from bayesight.paint.project import classes
session = Session(sys.argv[1])
database = session._project._db
database.execute("PRAGMA cache_size = 0")
database.set_trace_callback(lambda sql: sql == "COMMIT" and os.kill(os.getpid(), signal.SIGKILL))
session.remove_class(1)
"""


@pytest.fixture
def project(image):
    with Session(image) as session:
        paint_halves(session)
    return session.folder


def texture(seed):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(20, 20)), 1)
    return (128 + 100 * smooth).astype(np.uint8)


@pytest.fixture
def picture(tmp_path):
    Image.fromarray(texture(0)).save(path := tmp_path / "cells.png")
    return path


def test_a_kill_while_saving_keeps_all_that_was_saved(image, project, open_session):
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, image], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert (project / "strokes.sqlite-journal").stat().st_size
    assert (codes(open_session(image)) == LABELS).all()


def test_a_read_only_project_is_refused_with_its_cure(image, project, monkeypatch):
    access = os.access  # permissions do not bind root
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK and access(path, mode))
    with pytest.raises(OutputError, match=r"read-only.*project.*copy it there"):
        Session(image)


def damage(project, statement):
    with contextlib.closing(sqlite3.connect(project / "strokes.sqlite")) as database, database:
        database.executescript(statement)


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM settings",
        "ALTER TABLE edits RENAME COLUMN action TO other",
        "UPDATE parts SET content = x'789c63040000020002'",  # one byte, not a block
        "INSERT INTO parts VALUES (0, 'classes', '[]')",
        "UPDATE settings SET json = replace(json, 'PROJC', 'JUNK')",
        "PRAGMA writable_schema = ON;"
        "UPDATE sqlite_master SET sql = replace(sql, '(edit)', '(name)')",  # the index is now wrong
    ],
)
def test_a_damaged_project_is_refused_and_kept(image, project, statement):
    damage(project, statement)
    before = (project / "strokes.sqlite").read_bytes()
    with pytest.raises(InputError, match="damaged"):
        Session(image)
    assert (project / "strokes.sqlite").read_bytes() == before


def test_undoing_into_damaged_history_keeps_the_present(image, project, open_session):
    damage(project, "UPDATE parts SET content = x'00' WHERE edit = 1")
    with Session(image) as session, pytest.raises(InputError, match="damaged"):
        session.undo()
    assert (codes(open_session(image)) == LABELS).all()


def test_strokes_are_not_laid_on_another_picture_of_the_same_size(picture):
    with Session(picture) as session:
        paint_halves(session)
    retouched = 255 - texture(0) // 2 + np.random.default_rng(2).integers(-3, 1, (20, 20))
    Image.fromarray(retouched.astype(np.uint8)).save(picture)
    Session(picture).close()

    Image.fromarray(texture(1)).save(picture)
    with pytest.raises(MismatchError, match=r"another image.*force"):
        Session(picture)
    with Session(picture, force=True) as session:
        assert (codes(session) == LABELS).all()
        fill(session, 1, 15, 0, 20, 5)
    Session(picture).close()


def test_strokes_on_the_ground_hold_for_another_date(project, tmp_path, open_session):
    later = write_raster(tmp_path / "later.tif", np.random.default_rng(0).random((20, 20, 3)))
    assert (codes(open_session(later, project)) == LABELS).all()


def test_an_image_and_its_project_can_be_moved(image, project, tmp_path, open_session):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    shutil.move(project, elsewhere)
    assert (codes(open_session(shutil.move(image, elsewhere))) == LABELS).all()


@pytest.mark.parametrize("other", [texture(1), np.tile(texture(0), (2, 2)), None])
def test_an_image_replaced_meanwhile_is_not_mapped_but_the_labels_are_exported(
    picture, open_session, other
):
    session = open_session(picture)
    paint_halves(session)
    session.preview()
    picture.unlink()
    if other is not None:
        Image.fromarray(other).save(picture)
    (export := session.start_export()).wait()
    assert export.status == "failed"
    assert picture.name in export.error
    (export := session.start_export(labels_only=True)).wait()
    assert (read_raster(export.folder / "labels.tif") == LABELS).all()


def test_an_export_is_numbered_after_all_others_and_clears_a_killed_one(session):
    paint_halves(session)
    for name in ("export-2", ".export.part"):
        (session.folder / name).mkdir()
        (session.folder / name / "map.tif").write_text("earlier")
    (export := session.start_export(labels_only=True)).wait()
    assert (export.folder.name, export.files) == ("export-3", ["labels.tif"])
    assert (session.folder / "export-2" / "map.tif").read_text() == "earlier"
    assert not (session.folder / ".export.part").exists()


@pytest.mark.filterwarnings("ignore:The image is filled out")
def test_undeclared_fill_is_nodata_unless_it_was_painted_as_a_class(tmp_path, open_session):
    array = base_scene().astype(np.uint16)
    array[15:] = 0
    image = write_raster(tmp_path / "swath.tif", array)
    assert open_session(image, tmp_path / "plain").album[0].pyramid.pixel(17, 3) is None
    with Session(Source([image], nodata=np.nan)) as session:
        fill(session, 1, 14, 0, 20, 20)
    assert (open_session(image).album[0].pyramid.pixel(17, 3) == 0).all()
