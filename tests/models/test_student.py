import numpy as np
from scipy import stats

from bayesight.models import GaussianClasses, posteriors
from bayesight.models.student import StudentClasses


def test_posteriors_agree_with_scipy():
    rng = np.random.default_rng(0)
    roots = rng.normal(size=(4, 5, 8))
    means, scales = 2 * rng.normal(size=(4, 5)), roots @ roots.transpose(0, 2, 1)
    owners, weights = np.array([0, 0, 1, 2]), np.array([0.3, 0.7, 1, 1])
    priors, rows = np.array([0.5, 0.1, 0.4]), 6 * rng.normal(size=(101, 5))
    joints = [
        priors[k] * weight * stats.multivariate_t(mean, scale, df=8).pdf(rows)
        for k, weight, mean, scale in zip(owners, weights, means, scales, strict=True)
    ]
    expected = np.add.reduceat(joints, [0, 2, 3]) / np.sum(joints, axis=0)
    classes = GaussianClasses(means, scales, owners, weights, np.ones(5, bool))
    found = StudentClasses(classes, 8).posterior_function(priors)(rows.T)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    exact = posteriors(StudentClasses(classes, 8).log_likelihood(rows), priors)
    np.testing.assert_allclose(exact.T, expected, atol=1e-10)
