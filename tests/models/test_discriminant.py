import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from bayesight.errors import InputError
from bayesight.models import class_moments, fit_rule
from bayesight.models.discriminant import Discriminant


def classes(seed=0, n_classes=4, size=6):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(n_classes), 20 + 15 * np.arange(n_classes))
    rows = rng.normal(size=(len(labels), size)) + rng.normal(size=(n_classes, size))[labels]
    return rows @ rng.normal(size=(size, size)) + 5, labels


def pooled(rows, labels):
    deviations = (
        rows - np.array([rows[labels == k].mean(axis=0) for k in range(labels.max() + 1)])[labels]
    )
    return deviations.T @ deviations / (len(rows) - labels.max() - 1)


def nearest_mean_scores(points, means, priors):
    return np.log(priors) - np.sum((points[:, None] - means) ** 2, axis=2) / 2


def test_sphering_is_the_textbook_matrix():
    rows, labels = classes()
    values, vectors = np.linalg.eigh(pooled(rows, labels))
    expected = (vectors / np.sqrt(values)).T[::-1]
    np.testing.assert_allclose(np.abs(Discriminant.fit(rows, labels).sphering), np.abs(expected))


def test_sphering_survives_scales_that_differ_hugely():
    rows, labels = classes()
    rows = rows * np.logspace(-7, 7, 6)
    sphered = Discriminant.fit(rows, labels).sphere(rows)
    np.testing.assert_allclose(pooled(sphered, labels), np.eye(6), atol=1e-8)


@given(st.integers(0, 99), st.integers(2, 5), st.integers(1, 7))
def test_nearest_mean_plus_log_prior_is_lda_and_dropped_directions_change_nothing(
    seed, count, size
):
    rows, labels = classes(seed, count, size)
    lda = Discriminant.fit(rows, labels)
    assert lda.directions.shape == (min(count - 1, size), size)
    expected = np.diff(lda.values(rows))
    for points, means in (
        (lda.sphere(rows), lda.sphered_means),
        (lda.project(rows), lda.projected_means),
    ):
        scores = nearest_mean_scores(points, means, lda.priors)
        np.testing.assert_allclose(np.diff(scores), expected, atol=1e-5)


def test_discriminant_values_follow_the_formula():
    rows, labels = classes()
    lda, inverse = Discriminant.fit(rows, labels), np.linalg.inv(pooled(rows, labels))
    means, priors = lda.classes.means, np.bincount(labels) / len(labels)
    expected = rows @ inverse @ means.T - np.diag(means @ inverse @ means.T) / 2 + np.log(priors)
    np.testing.assert_allclose(lda.values(rows), expected, rtol=1e-8)


def test_fisher_directions_are_scikit_learns():
    rows, labels = classes()
    lda, peer = Discriminant.fit(rows, labels), LinearDiscriminantAnalysis().fit(rows, labels)
    agreement = np.corrcoef(lda.project(rows).T, peer.transform(rows).T)[:3, 3:]
    np.testing.assert_allclose(np.abs(np.diag(agreement)), 1)
    np.testing.assert_allclose(
        lda.separations / lda.separations.sum(), peer.explained_variance_ratio_
    )


def test_a_copied_feature_is_left_out_and_a_gap_is_filled_by_regression():
    rows, labels = classes()
    lda = Discriminant.fit(np.column_stack([rows, rows[:, 0]]), labels)
    assert lda.sphering.shape == (6, 7)
    gappy = np.column_stack([np.full(len(rows), np.nan), rows[:, 1:], rows[:, 0]])
    known = np.column_stack([np.ones(len(rows)), rows[:, 1:]])
    filled = np.column_stack([known @ np.linalg.lstsq(known, rows[:, 0])[0], gappy[:, 1:]])
    np.testing.assert_allclose(lda.project(gappy), lda.project(filled), atol=0.1)


def test_classes_with_their_own_covariances_are_refused():
    with pytest.raises(InputError, match="share one covariance"):
        Discriminant(fit_rule(class_moments(*classes(), 4), "qda").classes, np.ones(4) / 4)
