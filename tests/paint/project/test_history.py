import contextlib
import shutil
import sqlite3

import numpy as np
import pytest
from rasterio import Affine

from bayesight.errors import InputError, MismatchError, OutputError
from bayesight.paint import Session, Source
from bayesight.paint.project import classes
from tests.paint.strokes import (
    add_class,
    codes,
    fill,
    paint_halves,
)
from tests.samples import FIXTURES
from tests.scenes import LABELS, TRAINING_BOXES, base_scene, write_raster, write_shapes

STORED = FIXTURES / "paint" / "v1"


def test_strokes_names_and_history_outlive_the_session(image):
    with Session(image) as session:
        paint_halves(session)
        session.edit_classes(classes.rename, 2, "forêt")
        session.remove_class(1)
        session.undo()
    with Session(image) as session:
        assert (codes(session) == LABELS).all()
        assert [each.name for each in session.classes] == ["Class 1", "forêt"]
        session.redo()
        assert session.painting.counts == {2: 100}
        for _ in range(9):
            session.undo()
        assert not codes(session).any()


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_stored_project_opens_whole(image, tmp_path, open_session, version):
    session = open_session(image, shutil.copytree(STORED.with_name(version), tmp_path / "stored"))
    assert [tuple(vars(each).values()) for each in session.classes] == [
        (1, 1, "water", "#4477aa", 1.0),
        (2, 2, "forêt", "#00aa55", 4.0),
    ]
    assert (codes(session) == LABELS).all()
    assert session.display().bands == [2, 1, 0]
    session.redo()
    assert session.painting.counts == {1: 50, 2: 50}


def test_an_edit_after_undo_replaces_what_was_undone(session):
    paint_halves(session)
    session.undo()
    add_class(session)
    assert session.state().redo is None
    session.undo()
    session.redo()
    assert session.painting.counts == {1: 100}


def test_dragging_a_slider_is_one_step_to_undo(session):
    paint_halves(session)
    for weight in (2, 5, 9):
        session.edit_classes(classes.reweigh, 1, weight)
    session.undo()
    assert session.classes[0].weight == 1
    assert (codes(session) == LABELS).all()


def test_existing_labels_are_copied_once_and_never_changed(image, tmp_path):
    shapes = write_shapes(tmp_path / "fields.gpkg", TRAINING_BOXES, cover=["sea", "wood"])
    original = shapes.read_bytes()
    with Session(image, labels=shapes) as session:
        assert [each.name for each in session.classes] == ["sea", "wood"]
        assert (codes(session) == LABELS).all()
        fill(session, 0, 0, 0, 5, 20)
    with Session(image, labels=shapes) as session:
        assert session.painting.counts == {1: 50, 2: 50}
    assert shapes.read_bytes() == original


def test_names_that_were_corrected_in_the_labels_are_taken_once(image, tmp_path):
    shapes = write_shapes(tmp_path / "fields.gpkg", TRAINING_BOXES, cover=["see", "wood"])
    with Session(image, labels=shapes) as session:
        session.edit_classes(classes.rename, 2, "woodland")
    shapes.unlink()
    write_shapes(shapes, TRAINING_BOXES, cover=["sea", "wood"])
    with Session(image, labels=shapes) as session:
        assert [each.name for each in session.classes] == ["sea", "woodland"]
        session.edit_classes(classes.rename, 1, "lake")
    with Session(image, labels=shapes) as session:
        assert [each.name for each in session.classes] == ["lake", "woodland"]


def test_a_refused_project_of_the_first_format_is_left_in_it(tmp_path):
    file = shutil.copytree(STORED, tmp_path / "stored") / "strokes.sqlite"
    with pytest.raises(MismatchError):
        Session(write_raster(tmp_path / "other.tif", np.ones((5, 5), "u1")), file.parent)
    assert file.read_bytes() == (STORED / file.name).read_bytes()


def test_other_labels_never_replace_strokes(image):
    with Session(image) as session:
        paint_halves(session)
    with pytest.raises(InputError, match="project="):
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
        database.execute("PRAGMA user_version = 3")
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
        fill(session, 0, 0, 0, 20, 20)
    assert np.array_equal(codes(session), LABELS)


def test_an_unusable_folder_names_the_cure(image, tmp_path):
    with pytest.raises(OutputError, match="project="):
        Session(image, tmp_path / "absent" / "project")
