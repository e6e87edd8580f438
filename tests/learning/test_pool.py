import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from bayesight.learning.pool import effective_groups, fit_average, fit_product, headroom


def test_a_product_of_two_classes_is_logistic_regression_on_the_log_odds():
    rng, labels = np.random.default_rng(0), np.arange(400) % 3 // 2
    odds = rng.normal(labels[:, None] * [1.5, 0.5], size=(400, 2))
    scores = np.stack([np.zeros_like(odds.T), odds.T], axis=2)
    pool = fit_product(scores, np.eye(2)[labels], np.ones(2), np.zeros(2), 2.0, offsets=True)
    peer = LogisticRegression(C=1 / 4, tol=1e-9).fit(odds, labels)
    np.testing.assert_allclose(pool.weights, peer.coef_[0], atol=1e-4)
    np.testing.assert_allclose(np.diff(pool.log_odds), peer.intercept_, atol=1e-4)


def test_weights_follow_the_errors_as_far_as_the_evidence_goes():
    errors = np.array([0.15, 0.35, 0.75])
    assert_allclose(fit_average(errors, 0).weights, 1 / 3)
    assert_allclose(fit_average(errors, 10).weights, np.array([4, 2, 1]) / 7)
    assert fit_average(errors, 300).weights.tolist() == [1, 0, 0]


def test_one_large_group_is_worth_about_one_sample():
    assert effective_groups(np.repeat([0, 1, 2], 50)) == 3
    assert effective_groups(np.repeat([0, 1, 2], [1000, 1, 1])) == pytest.approx(1, abs=0.01)


def test_a_flawless_model_leaves_room_for_others_only_over_few_groups():
    never = np.zeros(1000, bool)
    few, many = (headroom(never, np.arange(1000) % count) for count in (4, 1000))
    assert many < 0.02 < 0.3 < few < headroom(~never, np.arange(1000))
