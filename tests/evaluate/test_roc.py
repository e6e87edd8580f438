import numpy as np
import pytest
from sklearn import metrics

from bayesight.errors import InputError
from bayesight.evaluate.roc import roc_curve


def test_the_curve_is_scikit_learns_with_ties():
    rng = np.random.default_rng(0)
    positive = rng.random(300) < 0.3
    scores = np.round(rng.normal(positive), 1)
    roc = roc_curve(np.append(scores, np.nan), np.append(positive, True))
    expected = metrics.roc_curve(positive, scores, drop_intermediate=False)
    actual = roc.false_positive_rates, roc.true_positive_rates, roc.thresholds
    np.testing.assert_allclose(actual, expected)
    assert roc.area == pytest.approx(metrics.roc_auc_score(positive, scores))
    assert roc.at(0.45) == (np.mean(scores[~positive] > 0.45), np.mean(scores[positive] > 0.45))


def test_one_class_is_refused():
    with pytest.raises(InputError, match="both classes"):
        roc_curve(np.arange(3.0), np.ones(3, bool))
