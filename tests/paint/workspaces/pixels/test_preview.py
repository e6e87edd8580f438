import numpy as np
import pytest
from scipy import ndimage

from bayesight.errors import InputError
from bayesight.paint.workspaces.pixels.suggest import suggest
from tests.paint.strokes import add_class, brush, client_of, codes, fill, layer, paint_halves, whole
from tests.scenes import TRUTH, base_scene


def previewed(session, name="map"):
    shown, model = layer(client_of(session), name, whole(session))
    assert model == "preview"
    return shown


def test_strokes_erasures_and_undo_leave_a_sample_of_what_is_painted(session_of):
    rng = np.random.default_rng(0)
    array = rng.normal(1000, 5, (300, 600, 3)).astype("f4")
    session = session_of(array)
    fill(session, 1, 0, 0, 290, 30)
    fill(session, 2, 0, 500, 290, 530)
    for step in range(12):
        brush(session, step % 3, (rng.random((2, 2)) * (600, 300)).tolist(), 20)
        session.preview()
        if step % 4 == 3:
            session.undo()
    model = session.preview()
    _, rows, columns = model.spots.T
    assert (codes(session)[rows, columns] == model.labels + 1).all()
    np.testing.assert_allclose(model.rows[:, :3], array[rows, columns], rtol=1e-6)


def test_the_map_needs_two_classes_on_data(session_of):
    array = base_scene()
    array[15:] = np.nan
    session = session_of(array)
    fill(session, 1, 0, 0, 10, 10)
    fill(session, 2, 16, 10, 20, 20)
    with pytest.raises(InputError, match="nodata"):
        session.preview()
    paint_halves(session)
    assert (previewed(session)[:15] == TRUTH[:15]).all()
    assert not previewed(session)[15:].any()


@pytest.mark.parametrize("surroundings", [True, False])
def test_a_class_that_lacks_a_band_is_still_learned(session_of, monkeypatch, surroundings):
    monkeypatch.setattr(
        "bayesight.paint.workspaces.pixels.planes.affordable", lambda _: surroundings
    )
    array = base_scene()
    array[:10, :10, 2] = np.nan
    session = session_of(array)
    paint_halves(session)
    assert (previewed(session) == TRUTH).mean() > 0.95


def test_textures_of_one_brightness_are_told_apart(session_of):
    noise = np.random.default_rng(0).normal(size=(80, 80))
    smooth = ndimage.gaussian_filter(noise, 1.5)
    session = session_of(np.hstack([noise, smooth / smooth.std()]))
    brush(session, 1, [(20, 10), (20, 70)], 5)
    brush(session, 2, [(130, 10), (130, 70)], 5)
    assert (previewed(session) == np.repeat([1, 2], 80)).mean() > 0.9


def test_the_suggestion_goes_to_what_nobody_has_painted(session_of):
    array = np.random.default_rng(0).normal(0, 1, (90, 700, 3))
    array[:, 350:] += 10
    array[40:80, 500:600] = array[40:80, 500:600] - 5 + (8, -8, 0)
    session = session_of(array)
    brush(session, 1, [(10, 15), (335, 15)], 9)
    brush(session, 2, [(365, 15), (690, 15)], 9)
    place = suggest(session.preview(), session.sheet(), 0)
    assert 40 <= place.row < 80
    assert 500 <= place.column < 600
    assert suggest(session.preview(), session.sheet(), 0, [(place.row, place.column)]) != place


def test_pixels_beside_a_boundary_still_fit_their_class(session_of):
    stripes = np.repeat([40, 170, 210, 100], 30) + np.random.default_rng(0).normal(0, 3, (80, 120))
    session = session_of(stripes)
    add_class(session)
    for code in (1, 2, 3):
        brush(session, code, [(30 * code - 15, 20), (30 * code - 15, 40)], 4)
    lost = previewed(session, "misfit") == 2
    assert lost[:, :90].mean() < 0.01
    assert lost[:, 90:].all()


def test_a_missing_class_that_differs_faintly_shows_in_its_surroundings(session_of):
    stripes = np.repeat([40, 170, 175], 60) + np.random.default_rng(0).normal(0, 3, (80, 180))
    session = session_of(stripes)
    for code in (1, 2):
        brush(session, code, [(60 * code - 30, 10), (60 * code - 30, 70)], 10)
    shown = previewed(session, "misfit")
    assert (shown[:, 125:] > 0).mean() > 0.95
    assert (shown[:, 125:] == 2).mean() < 0.2
    assert (shown[:, np.r_[:45, 75:115]] > 0).mean() < 0.05
    assert (shown[:, :120] == 2).mean() < 0.01
