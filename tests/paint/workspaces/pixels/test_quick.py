import numpy as np
import pytest
from scipy import ndimage, stats

from bayesight.io.raster.grid import Window
from bayesight.io.raster.scene import Scene
from bayesight.paint.viewing.pyramid import Pyramid
from bayesight.paint.workspaces.pixels import edits, explain
from bayesight.paint.workspaces.pixels.heldout import held_out
from bayesight.paint.workspaces.pixels.quick import NotReadyError
from bayesight.paint.workspaces.pixels.suggest import misfit_share, suggest
from tests.paint.strokes import codes, paint_halves, rectangle
from tests.scenes import TRUTH, base_scene, write_raster


@pytest.fixture
def session_of(tmp_path, open_session):
    return lambda array: open_session(write_raster(tmp_path / "own.tif", array.astype("f4")))


def live_map(session):
    model, whole = session.model(), session.sheet.window
    blank = np.zeros(whole.shape, np.uint8)
    return model.pyramid.render(whole, 0, lambda tile: model.score(tile).labels + 1, blank)


@pytest.mark.parametrize("whole_bytes", [10**9, 10**6, 10**3])
@pytest.mark.parametrize("level", [0, 1, 2, 5])
def test_every_level_holds_the_images_own_pixels(whole_bytes, level):
    array = np.random.default_rng(0).random((601, 1100), np.float32)
    array[array < 0.1] = np.nan
    pyramid = Pyramid(Scene(array), whole_bytes)
    pyramid.build()
    window = Window(3, 5, 2000, 2000)
    found = pyramid.render(window, level, lambda t: t.values[0], np.full(window.shape, np.nan))
    expected = array[:: 2**level, :: 2**level][3:, 5:]
    np.testing.assert_array_equal(found[: len(expected), : expected.shape[1]], expected)
    assert np.isfinite(found).sum() == np.isfinite(expected).sum()


def test_strokes_erasures_and_undo_leave_the_moments_of_what_is_painted(session_of):
    rng = np.random.default_rng(0)
    array = rng.normal(1000, 5, (300, 600, 3)).astype("f4")
    session = session_of(array)
    session.edit(edits.polygon, 1, rectangle(0, 0, 290, 30))
    session.edit(edits.polygon, 2, rectangle(0, 500, 290, 530))
    for step in range(12):
        session.edit(edits.brush, step % 3, [tuple(p) for p in rng.random((2, 2)) * (600, 300)], 20)
        session.model()
        if step % 4 == 3:
            session.undo()
    for code, moments in enumerate(session.model().moments, start=1):
        pixels = array[codes(session) == code].astype(float)
        assert moments.count == len(pixels)
        np.testing.assert_allclose(moments.mean[:3], pixels.mean(axis=0), rtol=1e-7)
        np.testing.assert_allclose(moments.covariance[:3, :3], np.cov(pixels.T), atol=1e-4)


def test_the_map_needs_two_classes_on_data(session_of):
    array = base_scene()
    array[15:] = np.nan
    session = session_of(array)
    session.edit(edits.polygon, 1, rectangle(0, 0, 10, 10))
    session.edit(edits.polygon, 2, rectangle(16, 10, 20, 20))
    with pytest.raises(NotReadyError, match="nodata"):
        session.model()
    paint_halves(session)
    assert (live_map(session)[:15] == TRUTH[:15]).all()
    assert not live_map(session)[15:].any()


@pytest.mark.parametrize("surroundings", [True, False])
def test_a_class_that_lacks_a_band_is_still_learned(session_of, monkeypatch, surroundings):
    monkeypatch.setattr(
        "bayesight.paint.workspaces.pixels.surroundings.affordable", lambda _: surroundings
    )
    array = base_scene()
    array[:10, :10, 2] = np.nan
    session = session_of(array)
    paint_halves(session)
    assert (live_map(session) == TRUTH).mean() > 0.95


def test_textures_of_one_brightness_are_told_apart(session_of):
    noise = np.random.default_rng(0).normal(size=(80, 80))
    smooth = ndimage.gaussian_filter(noise, 1.5)
    session = session_of(np.hstack([noise, smooth / smooth.std()]))
    session.edit(edits.brush, 1, [(20, 10), (20, 70)], 5)
    session.edit(edits.brush, 2, [(130, 10), (130, 70)], 5)
    assert (live_map(session) == np.repeat([1, 2], 80)).mean() > 0.9


def test_a_pixels_posterior_is_bayes_rule_with_the_sliders(session_of):
    session = session_of(base_scene([[60, 80, 100], [61, 81, 100]]))
    paint_halves(session)
    session.edit(edits.reweigh, 2, 3)
    model = session.model()
    found, used = explain.evidence(model, 4, 9), model.gaussians.used
    gaussians = model.gaussians.select(np.flatnonzero(used))
    pairs = zip(gaussians.means, gaussians.covariances, strict=True)
    joint = [stats.multivariate_normal.pdf(np.array(found["values"])[used], *p) for p in pairs]
    expected = np.multiply(joint, [1, 3]) / np.dot(joint, [1, 3])
    assert {c["code"]: c["posterior"] for c in found["classes"]} == pytest.approx(
        {1: expected[0], 2: expected[1]}
    )


def test_accuracy_is_near_chance_when_only_the_regions_differ(session_of):
    rng = np.random.default_rng(0)
    fields = rng.normal(0, 10, (4, 10, 20)).repeat(30, axis=0).repeat(30, axis=1)
    session = session_of(fields + rng.normal(size=fields.shape))
    for row, column in np.ndindex(4, 10):  # one column of these crosses from block to block
        top, left = 30 * row + 10, 30 * column + 10
        session.edit(edits.polygon, 1 + (row + column) % 2, rectangle(top, left, top + 9, left + 9))
    found, painted = held_out(session.model()), codes(session)
    assert (live_map(session) == painted)[painted > 0].mean() > 0.95
    assert found["regions"] == 40
    assert found["accuracy"] < 0.75


def test_the_suggestion_goes_to_what_nobody_has_painted(session_of):
    array = np.random.default_rng(0).normal(0, 1, (90, 700, 3))
    array[:, 350:] += 10
    array[40:80, 500:600] = array[40:80, 500:600] - 5 + (8, -8, 0)
    session = session_of(array)
    session.edit(edits.brush, 1, [(10, 15), (335, 15)], 9)
    session.edit(edits.brush, 2, [(365, 15), (690, 15)], 9)
    place = suggest(session.model())
    assert 40 <= place["row"] < 80
    assert 500 <= place["column"] < 600
    assert suggest(session.model(), [(place["row"], place["column"])]) != place
    assert 0.06 < misfit_share(session.model()) < 0.2


def test_pixels_beside_a_boundary_still_fit_their_class(session_of):
    stripes = np.repeat([40, 170, 210, 100], 30) + np.random.default_rng(0).normal(0, 3, (80, 120))
    session = session_of(stripes)
    session.edit(edits.add_class)
    for code in (1, 2, 3):
        session.edit(edits.brush, code, [(30 * code - 15, 20), (30 * code - 15, 40)], 4)
    model = session.model()
    lost = model.pyramid.render(session.sheet.window, 0, model.fits_no_class, np.zeros((80, 120)))
    assert lost[:, :90].mean() < 0.01
    assert lost[:, 90:].all()
    assert misfit_share(model) == pytest.approx(0.27, abs=0.05)
    assert not explain.evidence(model, 60, 29)["fitsNoClass"]


def test_a_missing_class_that_differs_faintly_shows_in_its_surroundings(session_of):
    stripes = np.repeat([40, 170, 175], 60) + np.random.default_rng(0).normal(0, 3, (80, 180))
    session = session_of(stripes)
    for code in (1, 2):
        session.edit(edits.brush, code, [(60 * code - 30, 10), (60 * code - 30, 70)], 10)
    model = session.model()
    shown = model.pyramid.render(session.sheet.window, 0, model.misfit, np.zeros((80, 180)))
    assert (shown[:, 125:] > 0).mean() > 0.95
    assert (shown[:, 125:] == 2).mean() < 0.2
    assert (shown[:, np.r_[:45, 75:115]] > 0).mean() < 0.05
    assert (shown[:, :120] == 2).mean() < 0.01


def test_a_far_view_follows_the_overview_as_it_is_built():
    array = np.random.default_rng(0).random((64, 64), np.float32)
    pyramid = Pyramid(Scene(array), 10**3)
    assert next(pyramid.pieces(pyramid.window(3), 3)).empty
    pyramid.build()
    assert (next(pyramid.pieces(pyramid.window(3), 3)).values[0] == array[::8, ::8]).all()
