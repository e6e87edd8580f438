import numpy as np
from sklearn.linear_model import LogisticRegression

from bayesight.learning.pool import fit_product


def test_a_product_of_two_classes_is_logistic_regression_on_the_log_odds():
    rng, labels = np.random.default_rng(0), np.arange(400) % 3 // 2
    odds = rng.normal(labels[:, None] * [1.5, 0.5], size=(400, 2))
    scores = np.stack([np.zeros_like(odds.T), odds.T], axis=2)
    pool = fit_product(scores, np.eye(2)[labels], np.ones(2), np.zeros(2), 2.0, offsets=True)
    peer = LogisticRegression(C=1 / 4, tol=1e-9).fit(odds, labels)
    np.testing.assert_allclose(pool.weights, peer.coef_[0], atol=1e-4)
    np.testing.assert_allclose(np.diff(pool.log_odds), peer.intercept_, atol=1e-4)
