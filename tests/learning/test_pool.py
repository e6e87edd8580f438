import numpy as np
import pytest
from scipy.optimize import check_grad
from scipy.special import softmax

from bayesight.learning.pool import Beliefs, _Objective, evidence, fit_average
from bayesight.models.scores import calibration_error


def answers_and_labels(count=3000, seed=0):
    """A useless model and one that is right but timid: its true sharpness is 3."""
    rng = np.random.default_rng(seed)
    scores = 2 * rng.normal(size=(3, count))
    labels = (scores + rng.gumbel(size=scores.shape)).argmax(axis=0)
    return softmax([rng.normal(size=scores.shape), scores / 3], axis=1), labels


def test_many_groups_find_the_good_model_and_its_temperature():
    answers, labels = answers_and_labels()
    pool = fit_average(
        answers, labels, np.arange(3000), Beliefs(np.zeros(2), np.zeros(2), np.zeros(3))
    )
    assert pool.weights.tolist() == [0, 1]
    assert pool.sharpness == pytest.approx(3, rel=0.15)
    answers, labels = answers_and_labels(seed=1)
    shares = pool.average(answers)
    assert calibration_error(shares.max(axis=0), shares.argmax(axis=0) == labels) < 0.03


def test_few_groups_cannot_pay_for_a_costly_model():
    answers, labels = answers_and_labels()
    beliefs = Beliefs(np.array([1.0, 0]), np.array([0, 6.0]), np.zeros(3))
    assert fit_average(answers, labels, np.arange(3000) % 3, beliefs).weights[1] == 0
    assert fit_average(answers, labels, np.arange(3000), beliefs).weights[1] > 0.8


def test_one_large_group_is_worth_about_one_sample():
    assert evidence(np.repeat([0, 1, 2], 50)) == 3
    assert evidence(np.repeat([0, 1, 2], [1000, 1, 1])) == pytest.approx(1, abs=0.01)


def test_the_gradient_is_that_of_the_loss():
    beliefs = Beliefs(np.array([1.0, 0]), np.array([0, 2.0]), np.array([1, -0.3, -0.7]))
    objective, point = _Objective(*answers_and_labels(200), 40, beliefs), [0.2, -0.1, 0.5, 0.1]
    assert (
        check_grad(lambda x: objective(x)[0], lambda x: objective(x)[1], point, epsilon=1e-3) < 0.02
    )
