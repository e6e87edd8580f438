from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from bayesight.models.perceptron import Perceptron, PerceptronClasses, Schedule


def rings(count, seed=0):
    """Two classes with the same mean, which no line parts."""
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(count, 3))
    return rows * [1, 1e4, 1e-3] + [0, 1e5, 0], (np.hypot(*rows.T[:2]) > 1.2).astype(int)


def test_it_learns_a_curved_boundary_in_any_units():
    model = PerceptronClasses.fit(*rings(2000), 2)
    rows, labels = rings(1000, seed=1)
    assert np.mean(model.log_likelihood(rows).argmax(axis=1) == labels) > 0.92


def test_the_likelihood_does_not_depend_on_how_many_of_each_class_were_labelled():
    labels = (np.arange(20_000) < 1000).astype(int)
    rows = np.random.default_rng(0).normal(size=(len(labels), 1)) + labels[:, None]
    model = PerceptronClasses.fit(rows, labels, 2, Schedule(noise=0))
    found = np.diff(model.log_likelihood(np.array([[-0.5], [0.5], [1.5]])))[:, 0]
    assert_allclose(found, [-1, 0, 1], atol=0.2)  # the log ratio of two unit Gaussians 1 apart


def test_without_a_hidden_layer_it_is_logistic_regression_on_soft_targets():
    rng = np.random.default_rng(0)
    rows = rng.uniform(size=(4000, 2))
    chances = expit((rows - 0.5) @ [[4, 0], [-2, 3]])
    network = Perceptron.fit(rows, chances, Schedule(hidden=(), noise=0), exclusive=False)
    for k, found in enumerate(expit(network.scores(rows)).T):
        peer = LogisticRegression().fit(rows, rng.random(len(rows)) < chances[:, k])
        assert np.abs(found - peer.predict_proba(rows)[:, 1]).mean() < 0.02


def test_ranked_inputs_part_classes_that_a_long_tail_crowds_together():
    labels = np.arange(3000) % 4
    rows = np.exp(3 * labels + np.random.default_rng(0).normal(0, 0.5, len(labels)))[:, None]
    plain, ranked = (
        PerceptronClasses.fit(rows, labels, 4, Schedule(ranked=each)).log_likelihood(rows).argmax(1)
        for each in (False, True)
    )
    assert np.mean(plain == labels) < 0.8 < 0.95 < np.mean(ranked == labels)


@pytest.mark.parametrize("ranked", [False, True])
@pytest.mark.parametrize("hidden", [(), (7,), (10, 5)])
def test_the_kernel_agrees_with_float64(hidden, ranked):
    rng, priors = np.random.default_rng(0), np.array([0.5, 0.2, 0.3, 0, 0])
    rows, labels = rng.normal(size=(201, 6)), np.arange(201) % 5
    schedule = Schedule(hidden, steps=30, ranked=ranked)
    model = PerceptronClasses.fit(rows + labels[:, None], labels, 5, schedule)
    rows[0] = 1e30
    expected = softmax(model.log_likelihood(rows)[:, :3] + np.log(priors[:3]), axis=1)
    found = model.posterior_function(priors)(rows.T)
    assert_allclose(found[:3].T, expected, atol=1e-5)
    assert not found[3:].any()


def test_gaps_and_constant_features_are_no_evidence():
    rows, labels = rings(500)
    rows[:, 2], rows[::7, 0] = 0.1, np.nan
    model = PerceptronClasses.fit(rows, labels, 2)
    asked = np.array([[np.nan, 1e5, 0.1], [np.nanmean(rows[:, 0]), 1e5, 99]])
    assert_allclose(*model.log_likelihood(asked))


def test_layers_that_do_not_join_are_refused():
    network = PerceptronClasses.fit(*rings(50), 2, Schedule(steps=1)).network
    network.check()
    with pytest.raises(ValueError, match="malformed"):
        replace(network, layers=network.layers[::-1]).check()


def test_the_slopes_show_which_features_tell():
    labels = np.arange(2000) % 2
    rows = np.random.default_rng(0).normal(size=(2000, 2)) * [1, 50] + np.outer(labels, [2, 0])
    telling, idle = PerceptronClasses.fit(rows, labels, 2).describe_class(1)["slopes"]
    assert telling > 5 * abs(idle)
