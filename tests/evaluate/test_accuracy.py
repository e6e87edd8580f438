import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import metrics

from bayesight.errors import BayesightWarning
from bayesight.evaluate.areas import adjust_areas
from bayesight.evaluate.confusion import UNANSWERED, Confusion
from bayesight.evaluate.folds import NEVER_HELD_OUT, group_folds, splits

seeds = st.integers(0, 2**32 - 1)
BY_MAP_CLASS = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
HECTARES = 0.09 * np.array([200_000, 150_000, 3_200_000, 6_450_000])


def adjusted(by_map_class, mapped):
    counts = np.pad(np.transpose(by_map_class), ((0, 0), (0, 1)))
    return adjust_areas(Confusion("abcd"[: len(mapped)], counts), np.array(mapped))


@given(seeds)
def test_scores_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=200)
    answers = np.where(rng.random(200) < 0.6, truth, rng.integers(UNANSWERED, 3, size=200))
    confusion, each = Confusion.of("abc", truth, answers), {"labels": [0, 1, 2], "average": None}
    assert_array_equal(confusion.matrix, metrics.confusion_matrix(truth, answers, labels=[0, 1, 2]))
    assert confusion.accuracy == pytest.approx(metrics.accuracy_score(truth, answers))
    assert confusion.kappa == pytest.approx(metrics.cohen_kappa_score(truth, answers))
    assert_allclose(confusion.recall, metrics.recall_score(truth, answers, **each))
    assert_allclose(confusion.precision, metrics.precision_score(truth, answers, **each))


def test_the_worked_example_of_olofsson_and_others():
    result = adjusted(BY_MAP_CLASS, HECTARES)
    assert_allclose(result.area.value, [21_158, 11_686, 285_770, 581_386], atol=1)
    assert_allclose(result.area.margin, [6_158, 3_756, 15_510, 16_282], atol=1)
    assert_allclose([result.accuracy.value, result.accuracy.margin], [0.95, 0.02], atol=0.005)
    assert_allclose(result.precision.value, [0.88, 0.73, 0.93, 0.96], atol=0.005)
    assert_allclose(result.precision.margin, [0.07, 0.10, 0.04, 0.02], atol=0.005)
    assert_allclose(result.recall.value, [0.75, 0.85, 0.93, 0.96], atol=0.005)
    assert result.recall.margin[0] == pytest.approx(0.21, abs=0.005)


def test_a_sample_with_no_errors_gives_no_certainty():
    result = adjusted([[50, 0], [0, 20]], [900, 100])
    jeffreys = stats.beta.isf(0.025, 0.5, np.array([50.5, 20.5]))
    assert_allclose(result.precision.margin, jeffreys, rtol=0.03)
    lost, gained = jeffreys * [900, 100]
    assert_allclose(result.area.interval[0] - 900, [-lost, gained], rtol=0.03)
    assert result.accuracy.interval[1] == 1
    assert result.accuracy.margin == pytest.approx(np.hypot(lost, gained) / 1000, rel=0.03)
    assert result.recall.margin.all()


@pytest.mark.parametrize("points", [25, 125])
def test_intervals_hold_where_a_rare_class_hides_in_a_large_one(points):
    rng, shares = np.random.default_rng(0), BY_MAP_CLASS / BY_MAP_CLASS.sum(axis=1, keepdims=True)
    area, right = HECTARES @ shares, HECTARES * np.diag(shares)
    truths = area, right.sum() / area.sum(), np.diag(shares), right / area
    results = [adjusted(each, HECTARES) for each in rng.multinomial(points, shares, (1000, 4))]
    for name, truth in zip(("area", "accuracy", "precision", "recall"), truths, strict=True):
        low, high = np.moveaxis([getattr(each, name).interval for each in results], -1, 0)
        assert np.mean((low <= truth) & (truth <= high), axis=0).min() > 0.91, name


def test_a_large_sample_has_the_usual_interval():
    area = adjusted(1000 * (BY_MAP_CLASS + 1), HECTARES).area
    assert_allclose(area.interval.T - area.value, [-area.margin, area.margin], rtol=0.02)


def test_a_mapped_class_with_no_samples_widens_the_intervals():
    with pytest.warns(BayesightWarning, match="fall in b on the map"):
        area = adjusted([[5, 0], [0, 0]], [90, 10]).area
    assert_allclose([area.value, area.margin], [[90, 10], [9.8, 9.8]])
    assert (area.interval[0, 1], area.interval[1, 0]) == (100, 0)


@given(seeds, st.booleans())
def test_folds_hold_out_whole_groups_and_never_a_whole_class(seed, pure):
    rng = np.random.default_rng(seed)
    groups = rng.integers(12, size=60)
    labels = rng.integers(4, size=12)[groups] if pure else rng.integers(4, size=60)
    folds = group_folds(labels, groups)
    assert (folds != NEVER_HELD_OUT).any()
    for training, held_out in splits(folds):
        assert not set(groups[training]) & set(groups[held_out])
        assert set(labels[training]) == set(labels)
