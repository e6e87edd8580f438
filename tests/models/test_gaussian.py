import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats

from bayesight.models import GaussianClasses, Moments, class_moments, fill_gaps, jeffries_matusita
from bayesight.models.covariance import principal_axes
from tests.samples import random_classes

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(0, 50), st.sampled_from([0, 1e9]))
def test_moments_merge_to_those_of_the_whole(seed, cut, offset):
    rows = np.random.default_rng(seed).normal(offset, 1, (50, 3))
    whole = Moments.of(rows[:cut]) + Moments.of(rows[cut:])
    assert whole.count == 50
    assert_allclose(whole.mean, rows.mean(axis=0), atol=1e-12)
    assert_allclose(whole.covariance, np.cov(rows.T - offset), atol=1e-12 + offset * 1e-15)


def test_a_constant_feature_has_exactly_no_scatter():
    rows = np.full((1001, 1), 0.1)
    assert (Moments.of(rows) + Moments.of(rows[:7])).scatter.item() == 0


@given(seeds, st.integers(1, 12), st.sampled_from([0, 0.3]))
def test_likelihood_and_typicality_are_scipys_on_the_known_features(seed, size, gaps):
    rng = np.random.default_rng(seed)
    classes, rows = random_classes(rng, 3, size), rng.normal(size=(12, size))
    rows[:, 1:][rng.random((12, size - 1)) < gaps] = np.nan
    results = zip(rows, classes.log_likelihood(rows), classes.typicality(rows), strict=True)
    for row, log_likelihood, typicality in results:
        known = ~np.isnan(row)
        peers = [
            stats.multivariate_normal(mean[known], covariance[np.ix_(known, known)])
            for mean, covariance in zip(classes.means, classes.covariances, strict=True)
        ]
        assert_allclose(log_likelihood, [peer.logpdf(row[known]) for peer in peers], rtol=1e-9)
        nearest = min(2 * (peer.logpdf(peer.mean) - peer.logpdf(row[known])) for peer in peers)
        assert typicality == pytest.approx(stats.chi2.sf(nearest, known.sum()), rel=1e-6)


def test_a_row_with_nothing_known_is_no_evidence():
    classes = random_classes(np.random.default_rng(0), 3, 4)
    assert_allclose(classes.log_likelihood(np.full((1, 4), np.nan)), 0, atol=1e-12)


def test_gaps_are_filled_with_the_regression():
    filled = fill_gaps(np.array([[3, np.nan]]), np.array([1.0, 10]), np.array([[4.0, 3], [3, 9]]))
    assert_allclose(filled, [[3, 10 + 3 / 4 * 2]])


def test_moments_are_right_when_gaps_depend_on_the_known_values():
    covariance = np.array([[1, 0.8], [0.8, 1]])
    rows = np.random.default_rng(0).multivariate_normal([0, 0], covariance, 20_000)
    rows[rows[:, 0] > 0, 1] = np.nan
    (moments,) = class_moments(rows, np.zeros(len(rows), int), 1)
    assert_allclose(moments.mean, 0, atol=0.04)
    assert_allclose(moments.covariance, covariance, atol=0.05)


def test_a_feature_that_a_class_never_has_follows_the_other_classes():
    rng = np.random.default_rng(0)
    labels = np.arange(3).repeat(500)
    first = rng.normal(10 * labels, 3)
    rows = np.column_stack([first, np.where(labels == 2, np.nan, rng.normal(2 * first, 1))])
    assert_allclose(class_moments(rows, labels, 3)[2].mean, [20, 40], atol=1)


def test_principal_axes_rebuild_the_covariance():
    covariance = random_classes(np.random.default_rng(0), 1, 5).covariances[0]
    values, vectors = principal_axes(covariance)
    assert_allclose(values, np.linalg.svd(covariance)[1])
    assert_allclose(vectors.T @ np.diag(values) @ vectors, covariance)


def test_jeffries_matusita_is_the_integral_that_defines_it():
    a, b = stats.norm(0, 1), stats.norm(2, 3)
    expected = integrate.quad(lambda x: (a.pdf(x) ** 0.5 - b.pdf(x) ** 0.5) ** 2, -40, 40)[0]
    classes = GaussianClasses.single(np.array([[0.0], [2]]), np.array([[[1.0]], [[9]]]))
    assert_allclose(jeffries_matusita(classes), [[0, expected], [expected, 0]])
