import numpy as np
import pytest
from scipy.special import softmax

from bayesight.learning.calibrator import Calibrator

EVERYONE = np.ones(6000, bool)


def timid_answers():
    """Posteriors whose true sharpness is 3, and the labels that they speak of."""
    rng = np.random.default_rng(0)
    scores = 2 * rng.normal(size=(3, len(EVERYONE)))
    labels = (scores + rng.gumbel(size=scores.shape)).argmax(axis=0)
    return softmax(scores / 3, axis=0), labels


def test_many_groups_find_the_temperature():
    found = Calibrator(*timid_answers()).fit(EVERYONE, 5000)
    assert found.sharpness == pytest.approx(3, rel=0.1)


def test_few_groups_leave_it_near_its_prior():
    found = Calibrator(*timid_answers()).fit(EVERYONE, 3)
    assert found.sharpness == pytest.approx(1.35, rel=0.1)
