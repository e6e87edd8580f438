import numpy as np
import pytest
from scipy.special import softmax

from bayesight.learning.calibrator import Calibrator

LEAN = np.array([1.0, 0, -1])
EVERYONE = np.ones(6000, bool)


def timid_answers(tilt=0.0):
    """Posteriors whose true sharpness is 3, and the labels that they speak of."""
    rng = np.random.default_rng(0)
    scores = 2 * rng.normal(size=(3, len(EVERYONE)))
    labels = (scores + tilt * LEAN[:, None] + rng.gumbel(size=scores.shape)).argmax(axis=0)
    return softmax(scores / 3, axis=0), labels


def test_many_groups_find_the_temperature_and_the_tilt():
    found = Calibrator(*timid_answers(tilt=0.6), LEAN).fit(EVERYONE, 5000)
    assert found.sharpness == pytest.approx(3, rel=0.1)
    assert found.tilt == pytest.approx(0.6, abs=0.1)


def test_few_groups_leave_both_near_their_priors():
    found = Calibrator(*timid_answers(tilt=0.6), LEAN).fit(EVERYONE, 3)
    assert found.sharpness == pytest.approx(1.8, rel=0.1)
    assert found.tilt == pytest.approx(0, abs=0.05)
