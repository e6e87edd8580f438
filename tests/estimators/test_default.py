import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import check_estimator

from bayesight import BayesClassifier, tables
from tests.rows import fruit


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learn_conventions():
    results = check_estimator(BayesClassifier(), on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_a_frame_with_text_and_gaps_gets_the_answers_of_the_command():
    known, new = (fruit(seed=seed).drop(columns="fruit_id") for seed in (0, 1))
    known.loc[::9, "skin"] = new.loc[::7, "mass"] = None
    new.loc[3, "skin"] = "blue"
    with pytest.warns(UserWarning, match="blue"):
        expected = tables.predict(new, tables.train(known, "kind")).probabilities
    y, new = known.pop("kind"), new.drop(columns="kind")
    model = pickle.loads(pickle.dumps(BayesClassifier().fit(known, y)))
    assert_allclose(model.predict_proba(new), expected)
    assert_allclose(
        BayesClassifier().fit(known.to_numpy(), y).predict_proba(new.to_numpy()), expected
    )


def test_weights_of_classes_are_priors():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = rng.normal(y[:, None], size=(200, 2))
    weighted = BayesClassifier("qda").fit(X, y, sample_weight=np.where(y, 0.03, 0.01))
    assert_allclose(
        weighted.predict_proba(X), BayesClassifier("qda", [1, 3]).fit(X, y).predict_proba(X)
    )


def test_fractional_weights_give_the_weighted_means():
    rng, y = np.random.default_rng(0), np.arange(2000) % 2
    X = pd.DataFrame(rng.normal(y[:, None], size=(2000, 2)))
    weights = np.exp(X[0]) / 100
    means = BayesClassifier("qda").fit(X, y, sample_weight=weights).likelihood_.means
    assert_allclose(means, [np.average(X[y == k], 0, weights[y == k]) for k in (0, 1)], atol=0.03)
