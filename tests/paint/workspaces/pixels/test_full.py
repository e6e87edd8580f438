"""The settled view is the export's map, and the panels speak of it."""

import shlex

import numpy as np
import pytest
from scipy import ndimage

from bayesight import pixels
from bayesight.paint.project import classes
from tests.paint.strokes import add_class, brush, client_of, fill, finished, layer, settle, whole
from tests.scenes import read_raster, write_raster


@pytest.fixture
def faint(session_of):
    """Three stripes that differ in the second band, by little more than the noise."""
    array = np.random.default_rng(0).normal(100, 4, (70, 600, 3))
    array[..., 1] += np.repeat([0, 5, 10], 200)
    array[60:, :30] = np.nan
    session = session_of(array)
    add_class(session)
    for code in (1, 2, 3):
        brush(session, code, [(200 * code - 150, 20), (200 * code - 50, 20)], 6)
    return session


def test_the_view_settles_into_the_exported_map_at_every_zoom(faint):
    client, area = client_of(faint), whole(faint)
    previewed, model = layer(client, "map", area)
    assert model == "preview"
    assert client.post("api/insight", json={"settled": True}).json()["heldOut"] is None

    settle(faint)
    equal = layer(client, "map", area)[0]
    faint.edit_classes(classes.reweigh, 2, 30)
    assert faint.full(faint.painting)  # with no training
    settle(faint)
    folder = finished(faint.start_export()).folder
    exported, confidence = (read_raster(folder / name) for name in ("map.tif", "confidence.tif"))
    assert (previewed != equal).any()
    assert np.sum(exported == 2) > np.sum(equal == 2)
    faint.edit_classes(classes.rename, 1, "needs no training")
    for level in (0, 1, 3):
        shown, model = layer(client, "map", whole(faint, level=level))
        assert model == "full"
        assert (shown == exported[:: 2**level, :: 2**level]).all()
    levels = layer(client, "confidence", area)[0][exported > 0]
    assert np.abs((levels - 1) / 254 - confidence[exported > 0]).max() < 0.003

    score = client.post("api/insight", json={"settled": True}).json()["heldOut"]
    assert score["accuracy"] == pixels.PixelModel.load(folder / "pixels.model").held_out.accuracy
    assert (score["groups"], score["lone"]) == (3, [1, 2, 3])
    brush(faint, 1, [(20, 50)], 3)
    assert layer(client, "map", area)[1] == "preview"


def reasons_at(client, row, column):
    wanted = {"spot": {"row": int(row), "column": int(column)}, "settled": True}
    facts = client.post("api/pixel", json=wanted).json()
    return facts["classes"], {each["name"]: each["logOdds"] for each in facts["reasons"]}


def test_a_pixels_reasons_add_up_to_the_odds_of_the_exported_model(faint):
    faint.edit_classes(classes.reweigh, 2, 3)
    settle(faint)
    model, client = finished(faint.start_export()).folder / "pixels.model", client_of(faint)
    truth = pixels.predict(faint.album.open(0), model).probabilities
    doubtful = np.argwhere(truth.max(axis=2) < 0.8)[::997][:3]
    assert len(doubtful)
    for row, column in [*doubtful, (0, 0)]:
        (winner, rival, _), reasons = reasons_at(client, row, column)
        ours, theirs = truth[row, column, [winner["code"] - 1, rival["code"] - 1]]
        assert ours == truth[row, column].max()
        assert sum(reasons.values()) == pytest.approx(np.log(ours / theirs), abs=1e-3)
        weights = [3 if each["code"] == 2 else 1 for each in (winner, rival)]
        assert reasons["Priors"] == pytest.approx(np.log(weights[0] / weights[1]))


@pytest.mark.parametrize("cause", ["band 2", "Texture and neighbours"])
def test_the_chief_reason_is_what_tells_the_classes_apart(session_of, cause):
    array = np.random.default_rng(0).normal(size=(90, 180, 3))
    if cause == "band 2":
        array[:, 90:, 1] += 6
    else:
        smooth = ndimage.gaussian_filter(array[:, 90:], (1.5, 1.5, 0))
        array[:, 90:] = smooth / smooth.std()
    session = session_of(array)
    for top in (10, 40, 70):
        fill(session, 1, top, 5, top + 8, 80)
        fill(session, 2, top, 100, top + 8, 175)
    settle(session)
    for column in (40, 140):
        _, reasons = reasons_at(client_of(session), 30, column)
        assert max(reasons, key=reasons.get) == cause


def test_dinov2_joins_the_view_the_export_and_its_command(tmp_path, open_session, block_means):
    array = np.random.default_rng(0).normal(100, 9, (60, 120, 3)) + np.repeat([0, 9], 60)[:, None]
    session = open_session(write_raster(tmp_path / "a.tif", array.astype("u1")), dinov2=True)
    for code in (1, 2):
        fill(session, code, 5, 60 * code - 55, 25, 60 * code - 5)
    settle(session)
    export, client = finished(session.start_export()), client_of(session)
    assert "--dinov2" in shlex.split(export.command)
    assert "DINOv2" in session.full(session.painting).model.explanation
    assert (layer(client, "map", whole(session))[0] == read_raster(export.folder / "map.tif")).all()
    assert sum(reasons_at(client, 40, 20)[1].values()) > 0
