import numpy as np
import pandas as pd
import pytest

from bayesight.errors import InputError
from bayesight.models.decision import ABSTAINED, Decision, resolve_costs

NAMES = ["sick", "well"]


def test_costs_move_the_posterior_threshold_to_the_textbook_ratio():
    sick = np.linspace(0.005, 0.995, 100)
    shares = np.column_stack([sick, 1 - sick])
    labels, confidence = Decision.stated(NAMES, "sick:well=9").decide(shares)
    assert np.array_equal(labels == 0, sick > 1 / (1 + 9))
    assert np.array_equal(confidence, np.where(labels == 0, sick, 1 - sick))


def test_the_decision_has_the_least_risk_along_any_axis():
    rng = np.random.default_rng(0)
    shares, costs = rng.dirichlet(np.ones(4), 200), rng.random((4, 4)) * (1 - np.eye(4))
    risks = [[sum(p[t] * costs[t, d] for t in range(4)) for d in range(4)] for p in shares]
    labels, _ = Decision(costs).decide(shares.T.reshape(4, 10, 20), axis=0)
    assert np.array_equal(labels.ravel(), np.argmin(risks, axis=1))


def test_a_frame_of_costs_is_read_by_its_labels():
    frame = pd.DataFrame([[0, 2], [9, 0]], ["well", "sick"], ["well", "sick"])
    assert resolve_costs(frame, NAMES).tolist() == [[0, 9], [2, 0]]


def test_abstaining_keeps_the_confidence():
    labels, confidence = Decision(abstain_below=0.8).decide(np.array([[0.7, 0.3], [0.2, 0.8]]))
    assert labels.tolist() == [ABSTAINED, 1]
    assert confidence.tolist() == [0.7, 0.8]


@pytest.mark.parametrize(
    "costs",
    ["sick:well=9", "SICK=9", "7:8=9", {"sick": {"well": 9}}, {"sick": 9}, [[0, 9], [1, 0]]],
)
def test_every_way_of_stating_costs(costs):
    assert resolve_costs(costs, NAMES, ids=[7, 8]).tolist() == [[0, 9], [1, 0]]


def test_a_pair_overrides_its_row_and_names_may_hold_colons():
    matrix = resolve_costs("a:1:c=2,a:1=5", ["a", "a:1", "c"])
    assert matrix[1].tolist() == [5, 0, 2]


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ("ill=3", "no class 'ill'"),
        ("costs.csv", "existing table"),
        ("sick=2,sick=3", "twice"),
        ("sick=nan", "finite"),
        ([[1, 0], [0, 1]], "less than being right"),
        ([[0, 0], [0, 0]], "no error matters"),
        ([[0, 1, 1]], "shaped"),
    ],
)
def test_bad_costs_are_refused(costs, message):
    with pytest.raises(InputError, match=message):
        resolve_costs(costs, NAMES)
