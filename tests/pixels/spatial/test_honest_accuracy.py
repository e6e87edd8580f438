"""The held-out figures, and confidence where bands are few."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest

from bayesight import pixels
from bayesight.pixels.overview import accuracy_text
from bayesight.pixels.sampling.regions import validation_groups
from tests.pixels.spatial.test_default_model import fields
from tests.scenes import LABELS, base_scene


@pytest.mark.parametrize("options", [{"method": "lda"}, {"features": "none", "context": "none"}])
def test_the_figures_follow_other_priors_even_in_a_saved_model(options, tmp_path):
    (image, labels, _), priors = fields(), [0.9, 0.05, 0.05]
    pixels.train(image, labels, **options).save(tmp_path / "m.model")
    usual = pixels.PixelModel.load(tmp_path / "m.model")
    image, _, truth = fields(seed=1)
    mapped = pixels.predict(image, usual, priors=priors).classes
    true_recall = [np.mean(mapped[truth == k] == k) for k in (1, 2, 3)]
    assert_allclose(usual.with_priors(priors).held_out.recall, true_recall, atol=0.05)
    assert usual.held_out.recall[1] > true_recall[1] + 0.2


def test_the_command_prints_the_figures_of_the_priors_in_use(work):
    def recall(*options):
        work.classify(fields()[0], None, *options)
        return work.summary["held_out"]["recall"]["2"]

    work.train(*fields()[:2], "--method", "lda")
    assert recall("--priors", "1=0.9") < recall() - 0.2


def test_the_figures_follow_the_context_or_are_withdrawn():
    model, plain = (pixels.train(*fields()[:2], method=m, features="none") for m in ("auto", "qda"))
    without = model.with_context("none").held_out.accuracy
    assert without == pytest.approx(plain.held_out.accuracy, abs=0.02)
    assert without < model.held_out.accuracy - 0.1
    assert "not measured" in accuracy_text(plain.with_context(2))


def test_equal_regions_give_the_interval_of_so_many_trials():
    square = np.kron(1 + np.arange(40).reshape(5, 8) % 2, np.pad(np.ones((4, 4)), 1))
    image = np.random.default_rng(0).normal(size=(*square.shape, 2)) + square[..., None]
    found = pixels.train(image, square.astype(np.uint8), method="lda").validation
    expected = binomtest(round(40 * found.confusion.accuracy), 40).proportion_ci(method="wilson")
    assert found.n_groups == 40
    assert_allclose(found.interval, expected, atol=0.015)


def test_the_blocks_of_one_region_are_not_counted_as_regions():
    found = pixels.train(base_scene(), LABELS, method="qda").validation
    assert (found.n_groups, found.blocked) == (2, ("1", "2"))
    assert found.interval[0] < 0.5
    assert "or in blocks if large (2 in all)" in found.summary()


@pytest.mark.parametrize(("side", "blocks"), [(10, 1), (100, 4)])
def test_a_region_that_is_much_of_its_class_is_cut_if_it_is_wide(side, blocks):
    large = np.argwhere(np.ones((side, side)))
    places = np.concatenate([large, large[: side**2 // 5] + 500, large[: side**2 // 5] + 900])
    regions = places[:, 0] // 400
    groups, lone = validation_groups(0 * regions, regions, places)
    assert [len(np.unique(groups[regions == k])) for k in range(3)] == [blocks, 1, 1]
    assert not lone


def test_fishers_axes_never_see_the_regions_that_they_are_judged_on():
    rng, square = np.random.default_rng(0), np.ones((6, 6, 1))
    image = np.kron(rng.normal(0, 10, (6, 6, 24)), square) + rng.normal(size=(36, 36, 24))
    labels = np.kron(1 + np.indices((6, 6)).sum(axis=0) % 2, np.pad(np.ones((4, 4)), 1))
    model = pixels.train(image, labels.astype(np.uint8), features="fisher", context="none")
    assert model.held_out.accuracy < 0.7  # the axes of all the regions would give over 0.9


def test_confidence_shows_how_few_bands_a_pixel_has():
    rng = np.random.default_rng(0)
    _, labels, truth = fields()
    image = 0.9 * rng.normal(size=(3, 30))[truth - 1] + rng.normal(size=(120, 120, 30))
    model = pixels.train(image, labels)
    scene = pixels.Scene(np.where(np.arange(30) < 2, image, np.nan))
    with pytest.warns(match="no data anywhere"):
        answer = pixels.predict(scene, model)
    right = np.mean(answer.classes == truth)
    assert 0.45 < right < 0.9
    # It is nearly that of the two bands alone, while neighbours put a few more pixels right.
    assert right - 0.1 < answer.confidence.mean() < right + 0.03
