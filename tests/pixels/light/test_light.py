"""A saved model on a scene in other light, and on scenes that only look that way."""

import contextlib
import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayesight import pixels
from bayesight.errors import BayesightWarning, MismatchError
from tests.samples import FIXTURES

pytestmark = pytest.mark.filterwarnings("error")

MEANS = np.array([[500, 700, 900, 1500], [530, 740, 950, 1580], [900, 800, 700, 600]])
TRUTH = np.arange(60)[:, None] // 20 + np.ones((60, 60), int)
LABELS = (TRUTH * (np.arange(60) % 15 < 8)).astype(np.uint8)


def scene(seed, truth=TRUTH, means=MEANS, noise=10):
    """The second class is nearly the first in 5% more light."""
    pure = means[truth - 1]
    return pure + np.random.default_rng(seed).normal(0, noise, pure.shape)


def corrected(image, model, **options):
    with pytest.warns(BayesightWarning, match="brighter or darker"):
        return pixels.predict(image, model, **options)


@pytest.fixture(scope="module")
def model():
    return pixels.train(scene(0), LABELS, method="qda")


@pytest.mark.parametrize("method", ["auto", "qda", "mixture", "mindist"])
def test_a_few_percent_more_light_moves_no_class(method, tmp_path):
    pixels.train(scene(0), LABELS, method=method).save(file := tmp_path / "model")
    found = corrected(1.05 * scene(1), file)
    assert np.mean(found.classes == TRUTH) > 0.99
    assert_allclose(found.light.gain, 1.05, atol=0.002)
    as_given = pixels.predict(1.05 * scene(1), file, adapt=False, force=True)
    assert np.mean(as_given.classes == TRUTH) < 0.7


def test_a_stored_model_keeps_its_surfaces():
    stored = FIXTURES / "models" / "v2" / "pixels-auto.model"
    assert pixels.PixelModel.load(stored).familiar.surfaces.learned
    found = pixels.predict(scene(1, noise=40), stored, adapt=False, force=True).probabilities
    assert_allclose(found[::6, ::6], np.load(stored.with_suffix(".npy")), atol=1e-3)
    assert_allclose(corrected(1.05 * scene(1), stored).light.gain, 1.05, atol=0.002)


def test_each_band_has_its_own_gain_and_offset(model):
    gain, offset = np.array([1.2, 0.9, 1, 0.8]), np.array([200, 120, -60, 0])
    found = corrected(scene(1) * gain + offset, model)
    assert_allclose(found.light.gain, gain, atol=0.01)
    assert_allclose(found.light.offset, offset, atol=8)
    assert np.mean(found.typicality < 0.01) < 0.02


def test_bands_beyond_those_that_are_fitted_are_corrected_too():
    means = np.array([np.interp(np.linspace(0, 3, 30), range(4), each) for each in MEANS])
    model = pixels.train(scene(0, means=means), LABELS, method="lda")
    gain = np.random.default_rng(0).uniform(0.9, 1.1, 30)
    found = corrected(scene(1, means=means) * gain, model)
    pure = (means * gain - found.light.offset) / found.light.gain
    assert_allclose(pure, means, atol=5)


@pytest.mark.parametrize("gain", [0.5, 2])
def test_one_band_at_half_or_double_gain(gain):
    truth, means = np.minimum(TRUTH, 2), np.array([[70], [150]])
    model = pixels.train(scene(0, truth, means, 25), np.minimum(LABELS, 2), method="qda")
    image = scene(1, truth, means, 25)
    wanted = pixels.predict(image, model).classes
    assert np.mean(corrected(gain * image, model).classes == wanted) > 0.98
    with pytest.raises(MismatchError, match="one value"):
        pixels.predict(0 * image, model)
    with pytest.raises(MismatchError, match="too much for a change of light"):
        pixels.predict(0.35 * image, model)


@pytest.mark.parametrize("shares", [(1, 0, 0), (0, 1, 0), (0.02, 0.96, 0.02), (0, 0.3, 0.7)])
def test_another_mix_of_classes_is_no_change_of_light(model, shares):
    truth = np.random.default_rng(0).choice([1, 2, 3], TRUTH.shape, p=shares)
    assert pixels.predict(scene(1, truth), model).light is None


@pytest.mark.parametrize("bands", [1, 3])
@pytest.mark.parametrize("level", [22, 30, 40])
def test_an_empty_field_of_view_is_not_a_dim_one(bands, level):
    cells = np.where(TRUTH == 3, 2, 1)
    image = scene(
        0, cells, np.array([[30], [140]]).repeat(bands, 1), np.array([0, 8, 35])[cells, None]
    )
    model = pixels.train(image, cells * (LABELS > 0), method="qda")
    empty = np.random.default_rng(1).normal(level, 2, image.shape)
    assert (pixels.predict(empty, model).classes == 1).all()


def test_a_cloud_or_one_changed_class_is_no_change_of_light(model):
    cloudy, greener = scene(1), scene(1)
    cloudy[:, :15] += 2000
    greener[TRUTH == 3] *= 1.04
    assert pixels.predict(cloudy, model).light is None
    assert pixels.predict(greener, model).light is None
    assert_allclose(corrected(1.05 * cloudy, model).light.gain, 1.05, atol=0.003)


def test_unlabelled_cover_does_not_squeeze_a_scene():
    """Half of the scene lies between the classes, as mixed pixels do."""

    def mixed(seed):
        share = np.random.default_rng(seed).uniform(0, 0.5, (60, 60, 1)) * (LABELS == 0)[..., None]
        return (1 - share) * scene(seed) + share * MEANS.mean(axis=0)

    model = pixels.train(mixed(0), LABELS, method="qda")
    assert pixels.predict(mixed(1)[:, 6:], model).light is None


def test_one_class_in_unknown_light_is_refused(model):
    with pytest.raises(MismatchError):
        pixels.predict(scene(1, 0 * TRUTH + 1) + np.array([300, 100, -200, -500]), model)


@pytest.mark.parametrize("offset", [-400, 1000])
@pytest.mark.parametrize("rows", [np.s_[:40], np.s_[40:]], ids=["two classes", "one class"])
def test_one_offset_is_undone_whatever_the_mix(model, offset, rows):
    with pytest.warns(BayesightWarning, match="by an offset of"):
        found = pixels.predict(scene(1)[rows] + offset, model)
    assert_allclose(found.light.offset, offset, atol=2)
    assert np.mean(found.classes == TRUTH[rows]) > 0.99


def test_the_tint_of_one_field_is_no_change_of_light(model):
    assert pixels.predict(scene(1)[40:] * 1.005, model).light is None


def test_a_dark_class_alone_is_not_brightened_into_both():
    """In twice the light, the dark class would have much the range of the whole scene."""
    truth = np.minimum(TRUTH, 2)
    image = scene(0, truth, np.array([[80], [150]]), 30)
    model = pixels.train(image, truth, method="qda")
    dark = image[pixels.predict(image, model).classes == 1][None]
    with contextlib.suppress(MismatchError):
        assert (pixels.predict(dark, model).classes == 1).all()


def test_a_bright_patch_in_one_band_is_not_more_light():
    truth, means = np.minimum(TRUTH, 2), np.array([[60], [150]])
    model = pixels.train(scene(0, truth, means, 35), truth, method="qda")
    image = scene(1, truth, means, 35)
    image[:, :20] = 0.3 * image[:, :20] + 200
    assert pixels.predict(image, model).light is None


def test_a_dead_band_is_left_out(model):
    dead = scene(1) * [1, 0, 1, 1]
    with pytest.warns(BayesightWarning, match=r"band 2 \(all 0\)"):
        found = pixels.predict(dead, model)
    with pytest.warns(BayesightWarning, match="no data anywhere"):
        wanted = pixels.predict(dead * [1, np.nan, 1, 1], model)
    assert_array_equal(found.probabilities, wanted.probabilities)


def test_a_band_that_is_zero_for_a_class_is_not_dead():
    image = scene(0)
    image[TRUTH == 1, 1] = 0
    with pytest.warns(BayesightWarning, match="Singular"):
        model = pixels.train(image, LABELS, method="qda")
    assert pixels.predict(image[:20], model).light is None


def test_tiles_threads_and_units_change_nothing():
    model, image = pixels.train(scene(0), LABELS), 1.05 * scene(1)
    whole, tiled = corrected(image, model), corrected(image, model, tile_size=16, threads=2)
    assert_allclose(tiled.probabilities, whole.probabilities, atol=1e-6)
    units = np.array([1e-4, 1, 1e3, 1])
    other = corrected(image * units, pixels.train(scene(0) * units, LABELS))
    assert_allclose(other.light.gain, whole.light.gain, rtol=1e-6)


def test_a_model_that_keeps_no_surfaces_uses_its_classes(model, tmp_path):
    dataclasses.replace(model, familiar=dataclasses.replace(model.familiar, surfaces=None)).save(
        tmp_path / "old"
    )
    assert not pixels.PixelModel.load(tmp_path / "old").familiar.surfaces
    assert np.mean(corrected(1.05 * scene(1), tmp_path / "old").classes == TRUTH) > 0.99


def test_the_command_and_its_report_say_what_was_done(work):
    work.train(scene(0), LABELS, "--method", "qda")
    work.classify(1.05 * scene(1), None, "--report", report := Path(work.folder, "report.html"))
    assert_allclose(json.loads(work.result.stdout)["light"]["gain"], 1.05, atol=0.002)
    assert "a gain of 1.05" in work.messages
    assert "a gain of 1.05" in report.read_text()
