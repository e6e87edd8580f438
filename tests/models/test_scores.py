import numpy as np
import pytest
from sklearn.metrics import brier_score_loss

from bayesight.models.scores import brier_scores
from benchmarks.calibration import calibration_error


def test_brier_scores_of_several_models_are_scikit_learns():
    rng = np.random.default_rng(0)
    shares, labels = rng.dirichlet([1, 1, 1], (2, 50)), rng.integers(3, size=50)
    expected = [brier_score_loss(labels, each, scale_by_half=False) for each in shares]
    assert brier_scores(shares, labels).mean(axis=1) == pytest.approx(expected)


def test_calibration_error_weighs_each_bin_by_its_samples():
    confidence = np.array([0.55, 0.55, 1.0, 0.9, 0.95, 0.95])
    correct = np.array([True, True, True, False, True, True])
    assert calibration_error(confidence, correct) == pytest.approx((2 * 0.45 + 4 * 0.2) / 6)
