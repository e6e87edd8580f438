import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal

from bayesight.features.planes.gaps import GapFiller
from bayesight.models.missing import expectation, imputed, overall_moments
from bayesight.models.mixture import fit_mixture
from bayesight.models.scoring import Scorer
from tests.samples import draw, random_classes

SIZE = 30


def cloudy(classes, count, seed=0):
    """Rows of ten dates of three bands, each date missing a third of the time."""
    rng = np.random.default_rng(seed)
    rows = draw(rng, classes, rng.integers(len(classes.means), size=count))
    hidden = rng.random((count, SIZE // 3)) < 1 / 3
    hidden[:, 0] &= ~hidden.all(axis=1)
    return np.where(hidden.repeat(3, axis=1), np.nan, rows)


def conditional(row, mean, covariance):
    """The textbook conditional deviation and covariance."""
    known = ~np.isnan(row)
    slopes = np.linalg.solve(covariance[np.ix_(known, known)], covariance[known])
    return (row - mean)[known] @ slopes, covariance - covariance[:, known] @ slopes


def marginal_densities(row, classes):
    known = ~np.isnan(row)
    pairs = zip(classes.means[:, known], classes.covariances[:, known][:, :, known], strict=True)
    return np.array([multivariate_normal(*pair).logpdf(row[known]) for pair in pairs])


@pytest.mark.parametrize(("shared", "modes"), [(True, 1), (False, 1), (False, 2)])
def test_posteriors_are_those_of_the_marginal_gaussians(shared, modes):
    classes = random_classes(np.random.default_rng(1), 3, SIZE, 0.2, modes, shared)
    rows, priors = cloudy(classes, 150), np.array([0.5, 0.3, 0.2])
    scorer, planes = Scorer(classes, priors), rows.T.copy()
    found = scorer.score(planes, np.isnan(planes), posteriors=True).posteriors
    weights = np.log(classes.weights * priors[classes.owners])
    shares = softmax([marginal_densities(row, classes) + weights for row in rows], axis=1)
    np.testing.assert_allclose(found.T, shares.reshape(-1, 3, modes).sum(axis=2), atol=1e-4)
    some = planes[:, 70:90]
    alone = scorer.score(some, np.isnan(some), posteriors=True).posteriors
    np.testing.assert_array_equal(alone, found[:, 70:90])


@pytest.mark.parametrize("shared", [True, False])
def test_gaps_are_filled_by_the_likeliest_class(shared):
    classes = random_classes(np.random.default_rng(2), 3, SIZE, shared=shared)
    rows = cloudy(classes, 100)
    image = rows.T.reshape(SIZE, 10, 10)
    filled = GapFiller(classes).fill(image, np.isnan(image), np.ones((10, 10), bool))
    for row, found in zip(rows, filled.reshape(SIZE, -1).T, strict=True):
        k = marginal_densities(row, classes).argmax()
        deviation = conditional(row, classes.means[k], classes.covariances[k])[0]
        np.testing.assert_allclose(found, classes.means[k] + deviation, atol=1e-4)


@pytest.mark.parametrize("count", [20, 3000])
def test_the_expectation_step_of_few_rows_and_of_many(count):
    classes = random_classes(np.random.default_rng(3), 1, SIZE)
    rows, weights = cloudy(classes, count), np.random.default_rng(4).random(count)
    gaussian = classes.means[0], classes.covariances[0]
    deviations, left = zip(*(conditional(row, *gaussian) for row in rows), strict=True)
    filled, uncertainty = expectation(rows, *gaussian, weights)
    np.testing.assert_allclose(filled, deviations, atol=1e-4)
    np.testing.assert_allclose(uncertainty, np.tensordot(weights, left, 1), atol=1e-5 * count)


@pytest.mark.parametrize("shared", [True, False])
def test_samples_under_the_same_clouds_are_answered_as_if_each_were_alone(shared):
    rng = np.random.default_rng(8)
    classes = random_classes(rng, 3, SIZE, 0.2, shared=shared)
    skies = np.isnan(cloudy(classes, 400))[rng.geometric(0.02, 9000) % 400]
    rows = np.where(skies, np.nan, draw(rng, classes, rng.integers(3, size=len(skies))))
    scorer, planes = Scorer(classes, np.ones(3)), rows.T.copy()
    found = scorer.score(planes, skies.T, posteriors=True).posteriors[:, ::90]
    shares = softmax([marginal_densities(row, classes) for row in rows[::90]], axis=1)
    np.testing.assert_allclose(found.T, shares, atol=1e-4)
    alone = scorer.score(planes[:, ::90], skies.T[:, ::90], posteriors=True).posteriors
    np.testing.assert_array_equal(alone, found)
    gaussian, weights = (classes.means[0], classes.covariances[0]), rng.random(len(rows))
    left = [conditional(row, *gaussian)[1] for row in rows]
    uncertainty = expectation(rows, *gaussian, weights)[1]
    np.testing.assert_allclose(uncertainty, np.tensordot(weights, left, 1), atol=0.05)


def test_rounds_that_skip_rows_end_at_the_moments_of_them_all():
    classes = random_classes(np.random.default_rng(9), 1, SIZE)
    found = overall_moments(cloudy(classes, 30_000))
    ratios = np.linalg.eigvals(np.linalg.solve(classes.covariances[0], found.covariance)).real
    assert found.count == 30_000
    np.testing.assert_allclose(ratios, 1, atol=0.12)


def test_imputed_rows_keep_the_covariance():
    classes = random_classes(np.random.default_rng(5), 1, SIZE)
    rows = cloudy(classes, 20_000, seed=7)
    drawn = imputed(rows)
    np.testing.assert_array_equal(drawn[~np.isnan(rows)], rows[~np.isnan(rows)])
    np.testing.assert_allclose(np.cov(drawn.T), classes.covariances[0], atol=0.1)


@pytest.mark.parametrize("covariance", ["full", "tied", "diagonal"])
def test_clusters_are_found_under_cloud(covariance):
    truth = random_classes(np.random.default_rng(6), 3, SIZE, shared=True)
    found = fit_mixture(cloudy(truth, 6000), 3, covariance)
    apart = np.abs(found.means[:, None] - truth.means).max(axis=2)
    assert apart.min(axis=0).max() < 0.15
