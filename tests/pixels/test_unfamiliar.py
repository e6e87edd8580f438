"""Confidence and typicality where a pixel is of no class, or there are many bands."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from bayesight import pixels
from bayesight.learning.novelty import Novelty
from bayesight.models import GaussianClasses
from bayesight.models.tails import Tails
from bayesight.report.pixels import pixel_report
from tests.pixels.fields import fields
from tests.samples import FIXTURES

pytestmark = pytest.mark.filterwarnings("ignore::bayesight.BayesightWarning")


def test_the_default_is_unsure_of_cloud_and_sure_beside_it(tmp_path):
    image, _, labels = fields((80, 80))
    pixels.train(image, labels).save(model := tmp_path / "model")
    image[:20] += 3000
    found = pixels.predict(image, model)
    assert found.confidence[:20].max() < 0.05
    assert_allclose(found.confidence[30:], found.probabilities[30:].max(axis=2), atol=0.05)
    assert_allclose(found.probabilities.sum(axis=2), 1, atol=1e-5)
    assert_array_equal(
        pixels.predict(image, model, abstain_below=0.1).classes == 0, image[..., 0] > 3000
    )


def test_membership_follows_its_formula_with_gaps_and_in_any_units():
    rng = np.random.default_rng(0)
    means, rows = rng.normal(size=(3, 5)), rng.normal(0, 5, (700, 5))
    rows[rng.random(rows.shape) < 0.2] = np.nan
    rows[:, 0] = rng.normal(size=700)
    remoteness = np.expm1(np.nanmean(np.log1p((rows[:, None] - means) ** 2), axis=2)).min(axis=1)
    for unit, origin in (1, 0), (1e-6, 100):
        variances = np.tile(unit**2 * np.eye(5), (3, 1, 1))
        classes = GaussianClasses.single(origin + unit * means, variances)
        novelty = Novelty.of(classes, classes.means)
        found = novelty.membership(origin + unit * rows.T, np.isnan(rows.T))
        beyond = np.maximum(remoteness / novelty.reach - 2, 0) / 3
        assert_allclose(found, 1 / (1 + beyond**3), atol=1e-4)


def test_tails_are_those_of_a_student_t():
    rows = stats.multivariate_t(shape=2 * np.eye(10), df=8, seed=0).rvs(20_000)
    tails = Tails.fit(np.sum(rows**2, axis=1), np.full(len(rows), 10))
    assert (tails.scale, tails.freedom) == pytest.approx((2, 8), rel=0.15)
    assert tails.chance(tails.limit(0.001, np.array(10)), np.array(10)) == pytest.approx(0.001)


@pytest.mark.parametrize("method", ["auto", "lda", "qda"])
def test_typicality_is_true_with_more_bands_than_a_class_has_pixels(method):
    rng = np.random.default_rng(0)
    truth = 1 + (np.arange(40) >= 20) * np.ones((40, 1), int)
    image = rng.normal(size=(40, 40, 60)) + truth[..., None]
    labels = np.zeros_like(truth)
    labels[::4, ::4] = truth[::4, ::4]
    model = pixels.train(image, labels, method=method)
    assert np.mean(pixels.predict(image, model).typicality[labels == 0] < 0.01) < 0.05
    image[:4] += 5
    assert (pixels.predict(image, model).typicality[:4] < 0.001).all()


def test_a_report_does_not_call_noise_in_many_bands_separable():
    image = np.random.default_rng(0).normal(size=(20, 20, 80))
    labels = np.zeros((20, 20), int)
    labels[::2, ::2] = 1 + np.arange(10) % 2
    model = pixels.train(image, labels, method="qda")
    page = pixel_report(model, pixels.classify(image, model, None, preview=True)).html()
    assert "Hard to tell apart" in page
    assert "well separated" not in page


def test_a_rare_and_extreme_kind_of_one_class_is_learned_from():
    image, truth, labels = fields((80, 80))
    rng = np.random.default_rng(0)
    ships = np.zeros(truth.shape, bool)
    ships.flat[rng.choice(np.flatnonzero(labels == 2), 8, replace=False)] = True
    image[ships] = rng.normal(30_000, 3000, (ships.sum(), 3))
    model = pixels.train(image, labels)
    assert np.sum(model.evidence.rows[:, 0] > 10_000) == 8


def test_a_stored_model_keeps_its_tails_and_its_nodata():
    stored = FIXTURES / "models" / "v3" / "pixels-tails.model"
    probes = np.linspace(99, 103, 6)[None, :, None] + np.sin(np.arange(14))
    probes[0, 0] = -1
    found = pixels.predict(probes, stored, force=True)
    assert found.classes[0, 0] == 0
    assert_allclose(found.typicality, np.load(stored.with_suffix(".npy")), rtol=1e-3)
