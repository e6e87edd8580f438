import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesight.errors import InputError
from bayesight.models import resolve_priors

NAMES, IDS, COUNTS = ["corn, no till", "Wood", "3"], [10, 20, 30], np.array([10, 30, 60])


@pytest.mark.parametrize(
    ("priors", "expected"),
    [
        ("auto", [0.1, 0.3, 0.6]),
        ("Training", [0.1, 0.3, 0.6]),
        ("equal", [1 / 3] * 3),
        ("corn, no till=0.2, wood=0.7", [0.2, 0.7, 0.1]),
        ("10=2,20=1,3=1", [0.5, 0.25, 0.25]),
        ({20: 0.5}, [0.25, 0.5, 0.25]),
        ([0, 1, 3], [0, 0.25, 0.75]),
        (pd.Series([0, 1, 3]), [0, 0.25, 0.75]),
        (pd.Series([30, 30, 30, 10, 20]).value_counts(), [0.2, 0.2, 0.6]),
    ],
)
def test_ways_to_state_priors(priors, expected):
    np.testing.assert_allclose(resolve_priors(priors, NAMES, COUNTS, ids=IDS), expected)


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ("uniform", "Cannot read"),
        ("Wood=0,5", "Cannot read"),
        ("oak=0.5", "no class 'oak'"),
        ("Wood=0.1,20=0.2", "twice"),
        ("Wood=1", "leave nothing"),
        ("Wood=-1", "not negative"),
        ("Wood=nan", "finite"),
        ([1, 2], "2 priors for 3"),
    ],
)
def test_bad_priors_are_explained(priors, message):
    with pytest.raises(InputError, match=message):
        resolve_priors(priors, NAMES, COUNTS, ids=IDS)


@given(st.lists(st.sampled_from(["Wood", "3", "10", "=", ",", "0.2", "1e308", "-", "inf", " "])))
def test_any_text_gives_probabilities_or_a_refusal(words):
    try:
        priors = resolve_priors("".join(words), NAMES, COUNTS, ids=IDS)
    except InputError:
        return
    assert priors.min() >= 0
    assert priors.sum() == pytest.approx(1)
