import contextlib
import shutil
import sqlite3

import numpy as np
import pytest
from rasterio import Affine

from bayesight.errors import InputError, MismatchError, OutputError
from bayesight.paint import Session, Source
from bayesight.paint.workspaces.pixels import edits
from tests.paint.strokes import codes, paint_halves, rectangle
from tests.samples import FIXTURES
from tests.scenes import LABELS, TRAINING_BOXES, base_scene, write_raster, write_shapes

STORED = FIXTURES / "paint" / "v1"


def test_strokes_names_and_history_outlive_the_session(image):
    with Session(image) as session:
        paint_halves(session)
        session.edit(edits.rename, 2, "forêt")
        session.edit(edits.remove_class, 1)
        session.undo()
    with Session(image) as session:
        assert (codes(session) == LABELS).all()
        assert [each.name for each in session.sheet.classes] == ["Class 1", "forêt"]
        session.redo()
        assert session.sheet.counts == {2: 100}
        for _ in range(9):
            session.undo()
        assert not codes(session).any()


def test_a_first_release_project_opens_whole(image, tmp_path, open_session):
    session = open_session(image, shutil.copytree(STORED, tmp_path / "stored"))
    assert [tuple(vars(each).values()) for each in session.sheet.classes] == [
        (1, 1, "water", "#4477aa", 1.0),
        (2, 2, "forêt", "#00aa55", 4.0),
    ]
    assert (codes(session) == LABELS).all()
    assert session.display["bands"] == [2, 1, 0]
    session.redo()
    assert session.sheet.counts == {1: 50, 2: 50}


def test_an_edit_after_undo_replaces_what_was_undone(session):
    paint_halves(session)
    session.undo()
    session.edit(edits.add_class)
    assert session.state()["redo"] is None
    session.undo()
    session.redo()
    assert session.sheet.counts == {1: 100}


def test_dragging_a_slider_is_one_step_to_undo(session):
    paint_halves(session)
    for weight in (2, 5, 9):
        session.edit(edits.reweigh, 1, weight)
    session.undo()
    assert session.sheet.classes[0].weight == 1
    assert (codes(session) == LABELS).all()


def test_existing_labels_are_copied_once_and_never_changed(image, tmp_path):
    shapes = write_shapes(tmp_path / "fields.gpkg", TRAINING_BOXES, cover=["sea", "wood"])
    original = shapes.read_bytes()
    with Session(image, labels=shapes) as session:
        assert [each.name for each in session.sheet.classes] == ["sea", "wood"]
        assert (codes(session) == LABELS).all()
        session.edit(edits.polygon, 0, rectangle(0, 0, 5, 20))
    with Session(image, labels=shapes) as session:
        assert session.sheet.counts == {1: 50, 2: 50}
    assert shapes.read_bytes() == original


def test_other_labels_never_replace_strokes(image):
    with Session(image) as session:
        paint_halves(session)
    with pytest.raises(InputError, match="--project"):
        Session(image, labels=LABELS[::-1])
    with Session(image) as session:
        assert (codes(session) == LABELS).all()


def test_a_project_is_refused_for_another_image(image, tmp_path):
    with Session(image) as session:
        paint_halves(session)
    moved = write_raster(
        tmp_path / "b.tif", base_scene(), transform=Affine(10, 0, 4e5, 0, -10, 5e6)
    )
    with pytest.raises(MismatchError, match="another image"):
        Session(moved, session.folder)


def test_band_files_find_their_project_in_any_order(tmp_path):
    bands = [write_raster(tmp_path / f"B{n}.tif", base_scene()[..., n]) for n in range(3)]
    assert Source(bands).default_project() == Source(bands[::-1]).default_project()


def test_two_servers_cannot_share_a_project(image, session):
    with pytest.raises(InputError, match="open in another"):
        Session(image)
    paint_halves(session)
    assert (codes(session) == LABELS).all()


def test_only_looking_leaves_nothing_behind(image, tmp_path):
    Session(image).close()
    assert list(tmp_path.iterdir()) == [image]


def test_a_newer_or_damaged_project_is_refused_and_kept(image, tmp_path):
    file = shutil.copytree(STORED, tmp_path / "stored") / "strokes.sqlite"
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="newer release"):
        Session(image, file.parent)
    file.write_bytes(damaged := file.read_bytes()[:5000])
    with pytest.raises(InputError, match="Cannot open"):
        Session(image, file.parent)
    assert file.read_bytes() == damaged


def test_a_stroke_that_cannot_be_saved_is_not_shown(session):
    paint_halves(session)
    session._project._db.execute("PRAGMA query_only = ON")
    with pytest.raises(OutputError, match="Not saved"):
        session.edit(edits.polygon, 0, rectangle(0, 0, 20, 20))
    assert np.array_equal(codes(session), LABELS)


def test_an_unusable_folder_names_the_cure(image, tmp_path):
    with pytest.raises(OutputError, match="--project"):
        Session(image, tmp_path / "absent" / "project")
