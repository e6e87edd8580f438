import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.metrics import brier_score_loss

from bayesight.learning.averaging import Calibrator, evidence, headroom, squared_errors, weigh

LEAN = np.array([1.0, 0, -1])
EVERYONE = np.ones(6000, bool)


def timid_answers(tilt=0.0):
    """Posteriors whose true sharpness is 3, and the labels that they speak of."""
    rng = np.random.default_rng(0)
    scores = 2 * rng.normal(size=(3, len(EVERYONE)))
    labels = (scores + tilt * LEAN[:, None] + rng.gumbel(size=scores.shape)).argmax(axis=0)
    return softmax(scores / 3, axis=0), labels


def test_the_errors_are_brier_scores():
    shares, labels = timid_answers()
    expected = brier_score_loss(labels, shares.T, scale_by_half=False)
    assert squared_errors(shares[None], labels).mean() == pytest.approx(expected)


def test_many_groups_find_the_temperature_and_the_tilt():
    found = Calibrator(*timid_answers(tilt=0.6), LEAN).fit(EVERYONE, 5000)
    assert found.sharpness == pytest.approx(3, rel=0.1)
    assert found.tilt == pytest.approx(0.6, abs=0.1)


def test_few_groups_leave_both_near_their_priors():
    found = Calibrator(*timid_answers(tilt=0.6), LEAN).fit(EVERYONE, 3)
    assert found.sharpness == pytest.approx(1.8, rel=0.1)
    assert found.tilt == pytest.approx(0, abs=0.05)


def test_weights_follow_the_errors_as_far_as_the_evidence_goes():
    errors = np.array([0.15, 0.35, 0.75])
    assert_allclose(weigh(errors, 0), 1 / 3)
    assert_allclose(weigh(errors, 10), np.array([4, 2, 1]) / 7)
    assert weigh(errors, 300).tolist() == [1, 0, 0]


def test_one_large_group_is_worth_about_one_sample():
    assert evidence(np.repeat([0, 1, 2], 50)) == 3
    assert evidence(np.repeat([0, 1, 2], [1000, 1, 1])) == pytest.approx(1, abs=0.01)


def test_a_flawless_model_leaves_room_for_others_only_over_few_groups():
    never = np.zeros(1000, bool)
    few, many = (headroom(never, np.arange(1000) % count) for count in (4, 1000))
    assert many < 0.02 < 0.3 < few < headroom(~never, np.arange(1000))
    assert weigh(np.zeros(3), 10, room=many).tolist() == [1, 0, 0]
