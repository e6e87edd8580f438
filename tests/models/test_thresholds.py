import numpy as np
import pytest
from scipy.stats import norm

from bayesight.models import GaussianClasses
from bayesight.models.evidence import evidence_by_feature
from bayesight.models.histogram import HistogramClasses
from bayesight.models.thresholds import find_thresholds

EQUAL = np.array([0.5, 0.5])


def two(means, deviations):
    return GaussianClasses.single(
        np.reshape(means, (2, 1)) * 1.0, np.reshape(deviations, (2, 1, 1)) ** 2.0
    )


@pytest.mark.parametrize(("prior", "cost"), [(0.5, 1), (0.9, 1), (0.5, 10), (0.2, 0.3)])
def test_priors_and_costs_move_the_threshold_as_in_the_textbook(prior, cost):
    priors, costs = np.array([prior, 1 - prior]), np.array([[0, cost], [1, 0]])
    found = find_thresholds(two([10, 16], [2, 2]), priors, costs)
    cut = 13 + 4 / 6 * np.log(prior * cost / (1 - prior))
    errors = norm.sf(cut, 10, 2), norm.cdf(cut, 16, 2)
    assert found.cuts == pytest.approx([cut])
    assert found.errors == pytest.approx(errors, abs=1e-6)
    assert found.risk == pytest.approx(prior * cost * errors[0] + (1 - prior) * errors[1], abs=1e-5)


def test_unequal_spreads_give_two_thresholds():
    found = find_thresholds(two([0, 0], [1, 3]), EQUAL)
    cut = np.sqrt(2 * np.log(3) * 9 / 8)
    assert found.cuts == pytest.approx([-cut, cut])
    assert found.decisions.tolist() == [1, 0, 1]
    assert found.errors == pytest.approx([2 * norm.sf(cut), 1 - 2 * norm.sf(cut / 3)], abs=1e-6)


def test_a_rare_enough_class_is_never_decided_on():
    found = find_thresholds(two([0, 0], [1, 3]), np.array([0.1, 0.9]))
    assert (len(found.cuts), found.decisions.tolist()) == (0, [1])
    assert found.error == pytest.approx(0.1, abs=1e-6)


def test_histograms_find_the_gaussian_answer():
    labels = np.arange(20000) % 2
    rows = np.random.default_rng(0).normal(2 * labels)[:, None]
    found = find_thresholds(HistogramClasses.fit(rows, labels, 2), EQUAL)
    assert found.cuts == pytest.approx([1], abs=0.1)
    assert found.error == pytest.approx(norm.sf(1), abs=0.01)


def test_independent_features_each_bring_their_own_likelihood_ratio():
    classes = GaussianClasses.single(np.array([[0.0, 0, 0], [1, 2, 3]]), np.array([np.eye(3)] * 2))
    row = np.array([0.2, 3, np.nan])
    expected = np.nan_to_num(norm.logpdf(row, [1, 2, 3]) - norm.logpdf(row))
    assert evidence_by_feature(classes.log_likelihood, row, 1, 0) == pytest.approx(expected)


def test_features_that_say_the_same_share_the_evidence():
    covariance = np.array([[1, 0.99], [0.99, 1]])
    classes = GaussianClasses.single(np.array([[0.0, 0], [2, 2]]), np.array([covariance] * 2))
    row = np.array([2.0, 2])
    total = np.diff(classes.log_likelihood(row[None]))[0, 0]
    assert evidence_by_feature(classes.log_likelihood, row, 1, 0) == pytest.approx([total / 2] * 2)
