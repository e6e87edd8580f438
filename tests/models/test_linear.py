import numpy as np
from scipy.special import softmax
from scipy.stats import multivariate_normal

from bayesight.models.linear import LinearClasses


def test_any_number_of_gaps_gives_the_marginal_and_the_regression():
    rng = np.random.default_rng(0)
    root, means, rows = rng.normal(size=(7, 12)), rng.normal(size=(3, 7)), rng.normal(size=(40, 7))
    covariance = root @ root.T / 12
    rows[rng.random(rows.shape).argsort(axis=1) <= np.arange(40)[:, None] % 6] = np.nan
    for row, filled, scores in zip(
        rows, *LinearClasses(means, covariance).filled(rows), strict=True
    ):
        had = ~np.isnan(row)
        block = covariance[np.ix_(had, had)]
        logs = [multivariate_normal(mean[had], block).logpdf(row[had]) for mean in means]
        np.testing.assert_allclose(softmax(scores), softmax(logs))
        regressed = means + (row - means)[:, had] @ np.linalg.solve(block, covariance[had])
        np.testing.assert_allclose(filled, regressed)


def test_a_wide_covariance_is_inverted_as_numpy_does():
    rng = np.random.default_rng(0)
    covariance, means = np.cov(rng.normal(size=(203, 600))), rng.normal(size=(2, 203))
    scores = LinearClasses(means, covariance).log_likelihood(np.vstack([np.eye(203), 0 * means[0]]))
    np.testing.assert_allclose(scores[:-1] - scores[-1], np.linalg.solve(covariance, means.T))
