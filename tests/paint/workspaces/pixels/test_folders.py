import shlex

import numpy as np
import pytest
from PIL import Image

from bayesight.errors import BayesightWarning, MismatchError
from bayesight.paint import Session
from tests.paint.strokes import client_of, codes, fill, finished, layer, settle, whole
from tests.scenes import LABELS, TRUTH, base_scene, read_raster


def save(path, array):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(array.astype(np.uint8)).save(path)


@pytest.fixture
def folder(tmp_path):
    for name, repeats in (("a", 1), ("b", 2), ("more/c", 3)):
        save(tmp_path / "cells" / f"{name}.png", np.tile(base_scene(), (repeats, 1, 1)))
    return tmp_path / "cells"


def test_one_model_learns_from_all_the_pictures_and_maps_each(
    folder, open_session, run, monkeypatch
):
    session = open_session(folder)
    fill(session, 1, 0, 0, 10, 10, picture=0)
    fill(session, 2, 20, 10, 30, 20, picture=1)
    client, unpainted = client_of(session), whole(session, picture=2)
    assert (layer(client, "map", unpainted)[0] == np.tile(TRUTH, (3, 1))).mean() > 0.95
    settle(session, unpainted)
    shown, model = layer(client, "map", unpainted)
    wanted = {"spot": {"picture": 2, "row": 5, "column": 3}, "settled": True}
    assert client.post("api/pixel", json=wanted).json()["reasons"]

    export = finished(session.start_export())
    monkeypatch.chdir(export.folder)
    run(*shlex.split(export.command)[1:])
    assert model == "full"
    for maps in ("map", "map-again"):
        assert (read_raster(export.folder / maps / "more" / "c.tif") == shown).all()
    assert (shown == np.tile(TRUTH, (3, 1))).mean() > 0.95


def test_strokes_stay_with_their_picture_as_others_come_and_go(folder):
    with Session(folder) as session:
        fill(session, 1, 0, 0, 10, 10, picture=1)
    (folder / "b.png").rename(away := folder.with_name("b.png"))
    with pytest.warns(BayesightWarning, match="strokes kept: b"), Session(folder) as session:
        assert not session.painting.counts
    away.rename(folder / "b.png")
    save(folder / "0.png", base_scene())
    (folder / "1.png").write_text("no picture")
    with pytest.warns(BayesightWarning, match="1.png"), Session(folder) as session:
        assert [codes(session, picture).sum() for picture in range(4)] == [0, 0, 100, 0]
    save(folder / "b.png", base_scene())
    with pytest.warns(BayesightWarning), pytest.raises(MismatchError, match="another b"):
        Session(folder)


def test_a_folder_of_masks_is_copied_onto_its_pictures(folder, open_session):
    save(folder.with_name("masks") / "b_mask.png", np.vstack([0 * LABELS, LABELS]))
    session = open_session(folder, labels=folder.with_name("masks"))
    assert session.state().painted == [1]
    assert (codes(session, 1)[20:] == LABELS).all()


def test_the_project_of_one_image_is_not_opened_on_a_folder(folder):
    with Session(folder / "a.png") as session:
        fill(session, 1, 0, 0, 10, 10)
    with pytest.raises(MismatchError, match="paint IMAGE"):
        Session(folder, session.folder)
