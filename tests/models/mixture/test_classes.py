import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from bayesight.io.codec import decode, encode
from bayesight.models import GaussianClasses, class_moments, fit_rule
from bayesight.models.mixture.classes import fit_class_mixtures
from bayesight.models.mixture.em import COVARIANCES
from bayesight.models.scoring import Scorer


def chequers(count=2000, seed=0):
    """Two classes with the same mean, each in two opposite corners."""
    rng = np.random.default_rng(seed)
    corners = rng.integers(2, size=(count, 2))
    rows = np.column_stack([corners * 10, np.zeros(count)]) + rng.normal(size=(count, 3))
    return rows, corners[:, 0] ^ corners[:, 1]


def predict(classes, rows):
    priors = np.full(classes.n_classes, 1 / classes.n_classes)
    return Scorer(classes, priors).score(rows.T, np.isnan(rows.T)).labels


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_each_class_gets_its_modes(covariance):
    classes = fit_class_mixtures(*chequers(), 2, covariance=covariance).classes
    assert classes.owners.tolist() == [0, 0, 1, 1]
    rows, truth = chequers(seed=1)
    assert (predict(decode(GaussianClasses, *encode(classes)), rows) == truth).all()


def test_likelihood_is_close_to_scikit_learn():
    rows, labels = chequers(20_000)
    ours = fit_class_mixtures(rows, labels, 2).classes.log_likelihood(rows[labels == 0])[:, 0]
    peer = GaussianMixture(2, random_state=0).fit(rows[labels == 0])
    assert ours.mean() == pytest.approx(peer.score(rows[labels == 0]), abs=0.005)


def test_one_component_is_quadratic_discriminant_analysis():
    rows, labels = chequers()
    expected = fit_rule(class_moments(rows, labels, 2), "qda").classes
    found = fit_class_mixtures(rows, labels, 2, components=1).classes
    assert np.array_equal(found.covariances, expected.covariances)


@pytest.mark.parametrize("components", [None, 4])
def test_small_flat_and_saturated_classes_survive(components):
    rows, labels = chequers()
    rows = (rows * 3 + 50).round()
    rows[labels == 1, 2] = 255
    rows = np.vstack([rows, [[200, 0, 0]], np.tile([0, 200, 0], (100, 1))])
    labels = np.concatenate([labels, [2], np.full(100, 3)])
    rows = np.column_stack([rows, rows[:, 0]])
    fit = fit_class_mixtures(rows, labels, 4, components)
    assert "feature 3 duplicates feature 0" in fit.repairs[0]
    rows[labels == 1, 2] = 254
    assert (predict(fit.classes, rows) == labels).all()


def test_gaps_and_a_feature_that_one_class_never_has():
    rows, labels = chequers()
    rows[::2, 2] = np.nan
    assert fit_class_mixtures(rows, labels, 2).classes.owners.tolist() == [0, 0, 1, 1]
    rows[labels == 1, 2] = np.nan
    classes = fit_class_mixtures(rows, labels, 2).classes
    assert np.mean(predict(classes, rows) == labels) > 0.99
