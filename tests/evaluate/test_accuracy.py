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
    by_map_class = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    sample = Confusion("abcd", np.pad(by_map_class.T, ((0, 0), (0, 1))))
    hectares = 0.09 * np.array([200_000, 150_000, 3_200_000, 6_450_000])
    result = adjust_areas(sample, hectares)
    assert_allclose(result.area.value, [21_158, 11_686, 285_770, 581_386], atol=1)
    assert_allclose(result.area.margin, [6_158, 3_756, 15_510, 16_282], atol=1)
    assert_allclose([result.accuracy.value, result.accuracy.margin], [0.95, 0.02], atol=0.005)
    assert_allclose(result.precision.value, [0.88, 0.73, 0.93, 0.96], atol=0.005)
    assert_allclose(result.precision.margin, [0.07, 0.10, 0.04, 0.02], atol=0.005)
    assert_allclose(result.recall.value, [0.75, 0.85, 0.93, 0.96], atol=0.005)
    assert result.recall.margin[0] == pytest.approx(0.21, abs=0.005)


def test_a_sample_with_no_errors_gives_no_certainty():
    sample = Confusion("ab", np.array([[50, 0, 0], [0, 20, 0]]))
    result = adjust_areas(sample, np.array([900, 100]))
    limits = np.array([stats.binomtest(0, n).proportion_ci(method="wilson").high for n in (50, 20)])
    assert_allclose(result.precision.margin, limits, rtol=1e-4)
    assert_allclose(result.area.margin, np.hypot(*limits * [900, 100]), rtol=1e-4)
    assert result.accuracy.margin == pytest.approx(np.hypot(*limits * [0.9, 0.1]), rel=1e-4)
    assert result.recall.margin.all()


def test_intervals_hold_where_the_largest_class_often_shows_no_error():
    rng, mapped, wrong = np.random.default_rng(0), np.array([900, 100]), np.array([0.04, 0.3])
    truth, held = mapped @ [1 - wrong[0], wrong[1]], []
    for first, second in rng.binomial(30, wrong, (400, 2)):
        sample = Confusion("ab", np.array([[30 - first, second, 0], [first, 30 - second, 0]]))
        area = adjust_areas(sample, mapped).area
        held.append(abs(area.value[0] - truth) <= area.margin[0])
    assert np.mean(held) > 0.95


def test_a_mapped_class_with_no_samples_widens_the_intervals():
    with pytest.warns(BayesightWarning, match="fall in b on the map"):
        result = adjust_areas(Confusion("ab", np.array([[5, 0, 0], [0, 0, 0]])), np.array([90, 10]))
    margin = np.hypot(9.8, 90 * stats.binomtest(0, 5).proportion_ci(method="wilson").high)
    assert_allclose([result.area.value, result.area.margin], [[90, 10], [margin] * 2], rtol=1e-4)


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
