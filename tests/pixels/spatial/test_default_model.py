"""What the default model adds to a plain Gaussian rule, and what it must not lose."""

import json
import warnings
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from bayesight import BayesightWarning, pixels
from bayesight.errors import InputError, ModelFileError
from bayesight.features.planes import recipe
from bayesight.features.planes.basis import Basis
from bayesight.features.planes.request import parse
from bayesight.pixels.spatial import excerpt
from benchmarks.calibration import calibration_error
from tests.samples import FIXTURES
from tests.scenes import LABELS, TRUTH, base_scene

STORED = FIXTURES / "models" / "v1"


def fields(seed=0, apart=1.6, size=120, classes=3):
    """Fields 15 pixels wide whose classes overlap, labels inside every other one, and the truth."""
    rng = np.random.default_rng(seed)
    count = size // 15
    truth = np.kron(rng.integers(classes, size=(count, count)) + 1, np.ones((15, 15), np.uint8))
    image = apart * np.eye(classes, 5)[truth - 1] + rng.normal(size=(size, size, 5))
    rows, columns = np.indices(truth.shape)
    inside = (np.minimum(rows % 15, columns % 15) > 0) & ((rows // 15 + columns // 15) % 2 == 0)
    return 100 + 10 * image, (truth * inside).astype(np.uint8), truth


def weaves(seed):
    """Two textures with the same grey levels, one running across and one down."""
    noise = np.random.default_rng(seed).normal(size=(2, 128, 128))
    across, down = (ndimage.gaussian_filter1d(noise[axis], 2, axis) for axis in (1, 0))
    truth = np.kron(1 + np.indices((2, 2)).sum(axis=0) % 2, np.ones((64, 64), np.uint8))
    return 128 + 60 * np.where(truth == 1, across, down), truth.astype(np.uint8)


def accuracy(image, model, truth, **options):
    return np.mean(pixels.predict(image, model, **options).classes == truth)


@pytest.fixture(scope="module")
def model():
    return pixels.train(*fields()[:2])


def test_it_beats_the_plain_rule_and_its_claims_hold_on_another_scene(model):
    image, _, truth = fields(seed=1)
    answer = pixels.predict(image, model)
    correct = answer.classes == truth
    assert accuracy(image, pixels.train(*fields()[:2], method="qda"), truth) < 0.82
    assert correct.mean() > 0.95
    assert model.validation.confusion.accuracy == pytest.approx(correct.mean(), abs=0.03)
    assert calibration_error(answer.confidence.ravel(), correct.ravel()) < 0.03
    assert_allclose(answer.probabilities.sum(axis=-1), 1, atol=1e-5)


def test_confidence_stays_true_when_context_is_turned_off_later():
    model = pixels.train(*fields()[:2], features="none")
    image, _, truth = fields(seed=1)
    answer = pixels.predict(image, model, context="none")
    correct = (answer.classes == truth).ravel()
    assert correct.mean() < accuracy(image, model, truth) - 0.03
    assert calibration_error(answer.confidence.ravel(), correct) < 0.05
    assert model.with_context("none").explanation.endswith("Context is off.")


def test_other_priors_change_the_odds_by_their_ratio(model):
    image, priors = fields()[0][:30, :30], np.array([0.7, 0.3, 0])
    usual = pixels.predict(image, model).probabilities.astype(float) * priors / model.priors
    found = pixels.predict(image, model, priors=priors).probabilities
    assert_allclose(found, usual / usual.sum(axis=-1, keepdims=True), atol=1e-4)


@pytest.mark.filterwarnings("ignore:This image is brighter")
def test_textures_are_told_apart_in_other_light():
    model = pixels.train(*weaves(0))
    image, truth = weaves(1)
    assert "texture" in model.explanation.partition("Tried")[0]
    assert accuracy(1.2 * image - 10, model, truth) > 0.95


def test_lines_one_pixel_wide_survive_though_none_was_labelled():
    truth = np.ones((100, 100), np.uint8)
    truth[:40] = 1 + np.arange(100) // 20
    labels = truth * (np.arange(100) < 38)[:, None]
    line = np.zeros(truth.shape, bool)
    line[50], line[np.arange(55, 100), np.arange(45)] = True, True
    truth[line] = 2
    image = 4.2 * np.eye(5)[truth - 1] + np.random.default_rng(0).normal(size=(100, 100, 5))
    model = pixels.train(image, labels)
    found = pixels.predict(image, model).classes
    assert model.ensemble.context >= 2
    assert np.mean(found[line] == 2) > 0.95
    assert np.mean(found == truth) > 0.997


def test_classes_that_many_regions_show_to_be_easy_get_one_classifier_and_little_context():
    easy, hard = (pixels.train(*fields(apart=apart, size=210)[:2]).ensemble for apart in (6, 1.6))
    assert [member.name for member in easy.members] == ["bands"]
    assert easy.context <= 1
    assert len(hard.members) > 2


def test_regions_with_no_signal_are_held_out_near_chance():
    rng, square = np.random.default_rng(0), np.ones((10, 10, 1))
    image = np.kron(rng.normal(0, 10, (5, 8, 40)), square) + rng.normal(size=(50, 80, 40))
    labels = np.kron(1 + np.arange(40).reshape(5, 8) % 2, square[..., 0]).astype(np.uint8)
    model = pixels.train(image, labels)
    assert accuracy(image, model, labels) > 0.9
    assert model.validation.confusion.accuracy < 0.65


@pytest.mark.parametrize("features", ["auto", "auto,ridge:8,variance,gradient,ratio:1/2"])
def test_tiles_and_threads_leave_no_trace_even_among_gaps(features):
    image, labels, _ = fields(size=90)
    image[20:50, 30:40, 1], image[60:70, 10:80] = np.nan, np.nan
    model = pixels.train(image, labels, features=features, context=4, threads=1)
    again = pixels.train(image, labels, features=features, context=4, threads=2, tile_size=16)
    whole = pixels.predict(image, model, threads=1).probabilities
    assert_array_equal(pixels.predict(image, model, threads=2, tile_size=32).probabilities, whole)
    assert_allclose(pixels.predict(image, again).probabilities, whole, atol=1e-3)
    assert_array_equal(np.isnan(whole[..., 0]), np.isnan(image).all(axis=-1))


def test_units_and_offsets_do_not_matter(model):
    image, labels, _ = fields()
    other = image * [1e-4, 1, 300, 7, 1e6] + [0, 1e9, -40, 0, 5]
    found = pixels.predict(other, pixels.train(other, labels)).probabilities
    assert_allclose(found, pixels.predict(image, model).probabilities, atol=0.01)


def test_a_band_missing_over_half_the_scene_costs_little(model):
    image, _, truth = fields(seed=1)
    image[:, 60:, 0] = np.nan
    assert np.mean((pixels.predict(image, model).classes == truth)[:, 60:]) > 0.9


def test_a_hot_pixel_leaves_its_neighbours_alone():
    image = base_scene()
    image[15, 8] = 1e30
    found = pixels.predict(image, pixels.train(image, LABELS)).classes
    found[15, 8] = 1
    assert_array_equal(found, TRUTH)


@pytest.mark.parametrize("value", [65535, -3.4e38])
def test_a_hot_pixel_among_the_labels_is_not_learned_from(value):
    image = base_scene().astype(np.float32)
    image[2, 2] = value
    with pytest.warns(BayesightWarning, match="far beyond all the others"):
        model = pixels.train(image, LABELS)
    assert_array_equal(pixels.predict(base_scene(seed=1), model).classes, TRUTH)
    assert model.classes.covariances.max() < 40


@pytest.mark.parametrize("count", [1, 2, 4])
def test_too_few_labels_give_a_sound_model_that_says_so(count):
    labels = np.zeros_like(LABELS)
    labels[2 : 2 + 3 * count : 3, [3, 15]] = [1, 2]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", BayesightWarning)
        model = pixels.train(base_scene(), labels)
    assert "too few labels" in model.explanation
    assert len(model.ensemble.members) == 1
    assert_array_equal(pixels.predict(base_scene(), model).classes, TRUTH)


def test_a_constant_image_is_refused():
    with pytest.raises(InputError, match="same values"):
        pixels.train(np.ones((20, 20, 3)), LABELS)


@pytest.mark.parametrize("kind", ["plots", "dense", "points"])
def test_a_scene_past_the_budget_is_learned_from_squares_of_it(kind, monkeypatch):
    monkeypatch.setattr(excerpt, "_MOST_PIXELS", 60_000)
    image, labels, truth = fields(size=300)
    image[100:130, :, 2] = np.nan
    scattered = np.random.default_rng(0).random(truth.shape) < 0.003
    labels = {"plots": labels, "dense": truth, "points": truth * scattered}[kind]
    model = pixels.train(image, labels.astype(np.uint8))
    found = accuracy(image, model, truth)
    assert found > 0.93
    assert model.validation.confusion.accuracy == pytest.approx(found, abs=0.05)


def test_a_named_rule_takes_features_and_context_only_when_asked():
    image, labels, truth = fields()
    plain = pixels.train(image, labels, method="lda")
    smoothed = pixels.train(image, labels, method="lda", context=2)
    assert plain.ensemble is None
    assert accuracy(image, smoothed, truth) > accuracy(image, plain, truth) + 0.1
    assert accuracy(image, plain, truth, context="auto") > accuracy(image, plain, truth) + 0.1
    image, truth = weaves(1)
    assert accuracy(image, pixels.train(*weaves(0), method="qda", features="texture"), truth) > 0.93


def test_the_command_line_passes_both_options_and_shows_the_members(work):
    shown = work.train(base_scene(), LABELS, "--features", "smooth:2,ndvi:3/1", "--context", "1")
    (member,) = shown["averaged"]["members"]
    assert member["features"][-2:] == ["band 3 smoothed at 2 px", "NDVI"]
    assert member["details"][0]["mean"][-1] == pytest.approx(0.25, abs=0.02)
    assert shown["averaged"]["context_level"] == 1
    assert_array_equal(work.classify(base_scene(), None, "--context", "none"), TRUTH)
    assert "already trained" in work.refusal(base_scene(), None, "--features", "none")
    assert "no feature 'smoth'" in work.refusal(base_scene(), LABELS, "--features", "smoth")


def test_the_stored_model_gives_the_answers_it_always_gave():
    image = fields(seed=2, size=30)[0]
    found = pixels.predict(image, STORED / "pixels-auto.model").probabilities
    assert_allclose(found[::3, ::3], np.load(STORED / "pixels-auto.npy"), atol=1e-3)


@pytest.mark.parametrize("name", ["v1/pixels-auto-gaps", "v3/pixels-auto", "v3/pixels-factors"])
def test_stored_models_fill_gaps_as_they_always_did(name, block_means):
    image, stored = fields(seed=2, size=30)[0], FIXTURES / "models"
    image[:9, :, :2] = np.nan
    found = pixels.predict(image, stored / f"{name.removesuffix('-gaps')}.model").probabilities
    assert_allclose(found[::3, ::3], np.load(stored / f"{name}.npy"), atol=1e-3)


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored: stored.update(context=40),
        lambda stored: stored["members"][0]["features"][0].update(count=3),
        lambda stored: stored["members"][0]["features"][0].update(kind="smooth", scale=1e6),
        lambda stored: stored["members"][0].update(weight=-1),
    ],
)
def test_a_damaged_recipe_is_refused(damage, tmp_path):
    path = tmp_path / "damaged.model"
    with zipfile.ZipFile(STORED / "pixels-auto.model") as old, zipfile.ZipFile(path, "w") as new:
        manifest = json.loads(old.read("manifest.json"))
        damage(manifest["ensemble"])
        for name in old.namelist():
            new.writestr(name, json.dumps(manifest) if name == "manifest.json" else old.read(name))
    with pytest.raises(ModelFileError, match="damaged"):
        pixels.PixelModel.load(path)


def test_a_ratio_keeps_its_bands_when_an_empty_one_is_left_out():
    image = base_scene([[60, 80, 100, 300], [160, 140, 120, 90]]) * [np.nan, 1, 1, 1]
    with pytest.warns(BayesightWarning, match="Left out"):
        model = pixels.train(image, LABELS, features="ratio:3/2")
    (member,) = model.describe()["averaged"]["members"]
    assert member["features"][-1] == "(band 3 - band 2) / (band 3 + band 2)"


def test_the_bands_of_a_spectrometer_are_not_taken_for_sentinel_2():
    names = [f"B{number}" for number in range(1, 37)]
    with pytest.raises(InputError, match="Cannot tell"):
        recipe.resolve(parse("ndvi"), Basis(np.arange(36), np.zeros(36), np.ones(36)), names)
