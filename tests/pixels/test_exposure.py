"""A saved model on a picture in other light, and on scenes that only look that way."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.stats import multivariate_normal

from bayesight import pixels
from bayesight.errors import BayesightWarning, MismatchError
from tests.samples import FIXTURES
from tests.scenes import write_raster

pytestmark = pytest.mark.filterwarnings("error")

MEANS = np.array([[500, 700, 900, 1500], [530, 740, 950, 1580], [900, 800, 700, 600]])
TRUTH = np.arange(60)[:, None] // 20 + np.ones((60, 60), int)
LABELS = (TRUTH * (np.arange(60) % 15 < 8)).astype(np.uint8)
GREYS = np.array([[90], [110], [130]])


def scene(seed, truth=TRUTH, means=MEANS, noise=10):
    """The second class is nearly the first in 5% more light."""
    pure = means[truth - 1]
    return pure + np.random.default_rng(seed).normal(0, noise, pure.shape)


def picture(seed, truth=TRUTH, shift=0):
    return (scene(seed, truth, GREYS, 5) + shift).astype(np.uint8)


def corrected(image, model, **options):
    with pytest.warns(BayesightWarning, match="brighter or darker"):
        return pixels.predict(image, model, **options)


def uncorrected(image, model):
    with pytest.warns(BayesightWarning, match="fits none"):
        found = pixels.predict(image, model)
    assert found.light is None
    return found


@pytest.fixture(scope="module")
def model():
    return pixels.train(scene(0).astype(np.uint16), LABELS)


@pytest.mark.parametrize(
    ("gain", "offset"), [(1.05, 0), (0.5, 0), ([1.2, 0.9, 1, 0.8], 0), (1, [200, 120, -60, 0])]
)
def test_a_gain_or_offset_of_each_band_moves_no_class(model, gain, offset):
    found = corrected(scene(1) * gain + offset, model)
    assert np.mean(found.classes == TRUTH) > 0.99
    assert_allclose(found.light.gain, gain, atol=0.005)
    assert_allclose(found.light.offset, offset, atol=2)
    assert found.confidence.mean() > 0.9


def test_brightness_and_contrast_together_move_no_class():
    found = corrected(0.6 * picture(1) + 90, pixels.train(picture(0), LABELS))
    assert np.mean(found.classes == TRUTH) > 0.97


def test_a_named_method_is_the_textbook_rule_on_any_scene():
    known, brighter = scene(0), 1.02 * scene(1)
    named = pixels.train(known, TRUTH, method="qda")
    rows = [known[k == TRUTH] for k in (1, 2, 3)]
    logs = [multivariate_normal(r.mean(axis=0), np.cov(r.T)).logpdf(brighter) for r in rows]
    assert_array_equal(pixels.predict(brighter, named).classes, np.argmax(logs, axis=0) + 1)
    with pytest.raises(MismatchError, match="a gain of 2"):
        pixels.predict(2 * scene(1), named)


def test_an_older_default_model_answers_as_before_and_allows_for_one_gain():
    stored = FIXTURES / "models" / "v2" / "pixels-auto.model"
    found = uncorrected(scene(1, noise=40), stored).probabilities
    assert_allclose(found[::6, ::6], np.load(stored.with_suffix(".npy")), atol=1e-3)
    assert_allclose(corrected(1.3 * scene(1), stored).light.gain, 1.3, atol=0.02)


@pytest.mark.parametrize("shares", [(1, 0, 0), (0, 1, 0), (0.02, 0.96, 0.02), (0, 0.3, 0.7)])
def test_another_mix_of_classes_is_no_change_of_light(model, shares):
    truth = np.random.default_rng(0).choice([1, 2, 3], TRUTH.shape, p=shares)
    assert pixels.predict(scene(1, truth), model).light is None


def test_a_change_on_the_ground_is_no_change_of_light(model):
    cloudy, greener = scene(1), scene(1)
    cloudy[:, :15] += 2000
    greener[TRUTH == 3] *= 1.04
    assert pixels.predict(cloudy, model).light is None
    assert pixels.predict(greener, model).light is None


def test_a_picture_that_is_all_of_the_rarer_class_stays_so():
    truth = np.where(np.arange(60)[:, None] < np.full(60, 54), 1, 3)
    rare = pixels.predict(picture(1, 0 * truth + 3), pixels.train(picture(0, truth), truth))
    assert rare.light is None
    assert (rare.classes == 3).all()


@pytest.mark.parametrize("bands", [1, 4])
def test_temperatures_and_heights_are_never_corrected(bands):
    model = pixels.train(scene(0)[..., :bands], LABELS)
    uncorrected(scene(1)[..., :bands] + 800, model)


def test_an_index_is_never_corrected():
    uncorrected(scene(1) / 2500, pixels.train(scene(0) / 2000, LABELS))


def test_only_the_bands_of_light_in_a_stack_are_corrected(tmp_path):
    names = ("B02", "B03", "B04", "elevation")
    known = write_raster(tmp_path / "a.tif", scene(0).astype(np.uint16), names)
    other = write_raster(tmp_path / "b.tif", scene(1) * [1.2, 1.1, 1.3, 1.01], names)
    found = corrected(other, pixels.train(known, LABELS))
    assert_allclose(found.light.gain, [1.2, 1.1, 1.3, 1], atol=0.005)


def test_a_dead_band_is_asked_about(model):
    dead = scene(1) * [1, 0, 1, 1]
    with pytest.raises(MismatchError, match=r"all 0.* band 2.*nodata=0"):
        pixels.predict(dead, model)
    with pytest.warns(BayesightWarning, match="no data anywhere"):
        found = pixels.predict(pixels.Scene(dead, nodata=0), model)
    assert np.mean(found.classes == TRUTH) > 0.99


def test_tiles_and_threads_change_nothing(model):
    image = 1.05 * scene(1)
    whole, tiled = corrected(image, model), corrected(image, model, tile_size=16, threads=2)
    assert_allclose(tiled.confidence, whole.confidence, atol=1e-6)


def folder_of(root, images, labels):
    for name, arrays in {"images": images, "labels": labels}.items():
        (root / name).mkdir()
        for number, array in enumerate(arrays):
            Image.fromarray(array.squeeze().astype(np.uint8)).save(root / name / f"{number}.png")
    return pixels.train(root / "images", root / "labels", context="none", features="none")


def test_training_pictures_of_other_exposures_are_evened_out(tmp_path):
    model = folder_of(tmp_path, [picture(n, shift=20 * n) for n in range(3)], [LABELS] * 3)
    assert_allclose(model.classes.means, GREYS, atol=1.5)
    assert np.mean(corrected(picture(5, shift=-30), model).classes == TRUTH) > 0.95


def test_a_training_picture_of_another_class_is_not(tmp_path):
    truths = [0 * TRUTH + k for k in (1, 3)]
    model = folder_of(tmp_path, [picture(0, each) for each in truths], truths)
    assert_allclose(model.classes.means, GREYS[::2], atol=1.5)
    assert (pixels.predict(picture(1, truths[1]), model).classes == 3).all()


@pytest.mark.filterwarnings("default")
def test_the_command_and_its_report_say_what_was_done(work):
    work.train(scene(0), LABELS)
    work.classify(1.05 * scene(1), None, "--report", report := Path(work.folder, "report.html"))
    assert_allclose(json.loads(work.result.stdout)["light"]["gain"], 1.05, atol=0.002)
    assert "a gain of 1.05" in work.messages
    assert "a gain of 1.05" in report.read_text()
