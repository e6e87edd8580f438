import shlex

import numpy as np
import pytest

from bayesight import pixels
from bayesight.models.priors import resolve_priors
from bayesight.paint import Source
from bayesight.paint.project import classes
from bayesight.paint.project.classes import PaintClass
from bayesight.paint.workspaces.pixels.export import stated_priors
from tests.paint.strokes import (
    add_class,
    brush,
    finished,
    paint_halves,
)
from tests.scenes import LABELS, TRUTH, base_scene, box, read_raster, write_raster, write_shapes


@pytest.mark.filterwarnings("ignore::bayesight.errors.BayesightWarning")
def test_the_command_shown_gives_the_same_map(tmp_path, open_session, run, monkeypatch):
    overlapping = base_scene([[60, 80, 100], [62, 81, 100]]).astype(np.float32)
    overlapping[18] = -9
    image = write_raster(tmp_path / "it's a $cene.tif", overlapping)
    mask = write_raster(tmp_path / "cloud.tif", np.eye(20, dtype=np.uint8))
    session = open_session(Source([image], "1,2", -9, mask, invert_mask=True))
    paint_halves(session)
    session.edit_classes(classes.rename, 1, "a=1,b; $(c)")
    session.edit_classes(classes.reweigh, 2, 1.7)
    export = finished(session.start_export())

    monkeypatch.chdir(export.folder)
    run(*shlex.split((export.folder / "command.txt").read_text())[1:])
    exported = read_raster(export.folder / "map.tif")
    assert (read_raster(export.folder / "map-again.tif") == exported).all()
    assert not exported[18].any()
    assert not exported.diagonal().any()
    model = pixels.PixelModel.load(export.folder / "pixels.model")
    assert model.legend.names == ("a=1,b; $(c)", "Class 2")
    assert model.priors == pytest.approx(np.array([1, 1.7]) / 2.7)


def test_each_export_has_its_own_folder_and_the_users_own_ids(image, open_session):
    labels = np.array([0, 70000, 7], np.int32)[LABELS]
    session = open_session(image, labels=labels)
    add_class(session)
    first = finished(session.start_export(labels_only=True))
    second = finished(session.start_export())
    assert first.files == ["labels.tif"]
    assert (read_raster(first.folder / "labels.tif") == labels).all()
    assert (read_raster(second.folder / "map.tif") == np.where(TRUTH == 1, 70000, 7)).all()


def test_class_zero_is_never_lost(image, tmp_path, open_session):
    halves = write_shapes(tmp_path / "all.gpkg", [box(0, 0, 20, 10), box(0, 10, 20, 20)], id=[0, 1])
    session = open_session(image, labels=halves)
    export = session.start_export()
    export.wait()
    assert "Erase one pixel" in export.error
    brush(session, 0, [(0.5, 0.5)], 0.1)
    assert (read_raster(finished(session.start_export()).folder / "map.tif") == TRUTH - 1).all()


def test_a_cancelled_or_failed_export_leaves_nothing(session, image):
    paint_halves(session)
    export = session.start_export()
    export.cancel()
    export.wait()
    assert export.status == "cancelled"
    image.write_bytes(b"no longer an image")
    export = session.start_export()
    export.wait()
    assert export.status == "failed"
    assert image.name in export.error
    assert not list(session.folder.glob("*export*"))


def test_priors_reach_classes_that_are_named_like_other_ids():
    classes = [PaintClass(1, 1, "2", "", 1), PaintClass(2, 2, "x", "", 3)]
    priors = resolve_priors(stated_priors(classes), ["2", "x"], np.ones(2), ids=[1, 2])
    assert priors == pytest.approx([0.25, 0.75])


@pytest.mark.filterwarnings("ignore:The image is filled out")
def test_the_page_is_told_of_an_exports_warnings(tmp_path, open_session):
    array = base_scene().astype(np.uint16)
    array[15:] = 0
    session = open_session(write_raster(tmp_path / "swath.tif", array))
    paint_halves(session)
    notes = finished(session.start_export()).describe(True).findings
    assert sum("taken as nodata" in note for note in notes) == 1
