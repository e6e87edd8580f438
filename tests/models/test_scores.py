import numpy as np
import pytest
from sklearn.metrics import brier_score_loss

from bayesight.models.scores import brier_scores, calibration_error


def test_brier_scores_of_two_classes_are_twice_scikit_learns():
    rng = np.random.default_rng(0)
    shares, labels = rng.dirichlet([1, 1], 50), rng.integers(2, size=50)
    expected = 2 * brier_score_loss(labels, shares[:, 1])
    assert brier_scores(shares, labels).mean() == pytest.approx(expected)


def test_calibration_error_weighs_each_bin_by_its_samples():
    confidence = np.array([0.55, 0.55, 1.0, 0.9, 0.95, 0.95])
    correct = np.array([True, True, True, False, True, True])
    assert calibration_error(confidence, correct) == pytest.approx((2 * 0.45 + 4 * 0.2) / 6)
