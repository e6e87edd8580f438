import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import norm, skew
from sklearn.datasets import make_moons
from sklearn.kernel_ridge import KernelRidge
from sklearn.naive_bayes import CategoricalNB

from bayesight.learning.auto import learn
from bayesight.learning.samples import LabelledRows
from bayesight.models import posteriors, similarity
from bayesight.models.scales import Scales

EQUAL = np.array([0.5, 0.5])


labelled = LabelledRows.of


def noisy_moons(seed, count=300):
    rows, labels = make_moons(count, noise=0.15, random_state=seed)
    return np.column_stack([rows, np.random.default_rng(seed).normal(size=(count, 5))]), labels


def accuracy(learned, rows, labels):
    return np.mean(learned.likelihood.log_likelihood(rows).argmax(axis=1) == labels)


def test_the_default_learns_curved_classes_among_useless_columns():
    data, new = labelled(*noisy_moons(0)), noisy_moons(1, 1000)
    assert accuracy(learn(data, "qda"), *new) < 0.9 < 0.96 < accuracy(learn(data, "auto"), *new)


def test_more_rows_than_one_kernel_system_takes(monkeypatch):
    monkeypatch.setattr(similarity, "_PART_ROWS", 120)
    assert accuracy(learn(labelled(*noisy_moons(0)), "auto"), *noisy_moons(1, 1000)) > 0.94


def test_units_change_nothing():
    (rows, labels), (new, _) = noisy_moons(0, 100), noisy_moons(1, 50)
    scale, shift = np.logspace(-6, 6, 7), np.logspace(-3, 9, 7)
    plain = learn(labelled(rows, labels), "auto").likelihood.log_likelihood(new)
    moved = learn(labelled(rows * scale + shift, labels), "auto").likelihood
    np.testing.assert_allclose(moved.log_likelihood(new * scale + shift), plain, atol=1e-3)


def test_posteriors_are_near_the_true_ones_with_and_without_gaps():
    rng = np.random.default_rng(0)
    labels, apart = np.arange(1500) % 2, np.array([2.0, 1, 0])
    rows = rng.normal(labels[:, None] * apart)
    classes = learn(labelled(rows[:1000], labels[:1000]), "auto").likelihood
    for hidden in ([], [0], [1, 2], [0, 1, 2]):
        new = rows[1000:].copy()
        new[:, hidden] = np.nan
        true = np.column_stack([np.nansum(norm.logpdf(new, k * apart), axis=1) for k in (0, 1)])
        error = posteriors(classes.log_likelihood(new), EQUAL) - posteriors(true, EQUAL)
        assert np.abs(error).mean() < 0.04


def test_groups_that_carry_no_signal_are_seen_through():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 8)
    rows, labels = rng.normal(0, 10, (40, 12))[groups] + rng.normal(size=(320, 12)), groups % 2
    flattered = posteriors(learn(labelled(rows, labels), "auto").held_out, EQUAL)
    honest = posteriors(learn(labelled(rows, labels, groups), "auto").held_out, EQUAL)
    assert np.mean(flattered.argmax(axis=1) == labels) > 0.95
    assert np.mean(honest.argmax(axis=1) == labels) < 0.7
    assert honest.max(axis=1).mean() < 0.7


def test_categories_are_naive_bayes_for_a_rule_and_interact_in_the_default():
    codes = np.random.default_rng(0).integers(3, size=(200, 2))
    labels = (codes[:, 0] == codes[:, 1]).astype(int)
    data = labelled(codes.astype(float), labels, levels=(3, 3))
    shares = posteriors(learn(data, "lda").likelihood.log_likelihood(data.rows), data.counts / 200)
    np.testing.assert_allclose(shares, CategoricalNB().fit(codes, labels).predict_proba(codes))
    assert accuracy(learn(data, "auto"), data.rows, labels) == 1


@pytest.mark.parametrize(("spread", "method"), [(1, "lda"), (4, "qda")])
def test_one_number_gets_the_simplest_density_that_will_do(spread, method):
    labels = np.arange(400) % 2
    rows = np.random.default_rng(0).normal(2 * labels, np.where(labels, spread, 1))[:, None]
    assert learn(labelled(rows, labels), "auto").method == method


def test_scales_tame_skew_and_keep_order():
    values = np.sort(np.random.default_rng(0).lognormal(size=500))[:, None]
    scaled = Scales.fit(values[10:-10], ()).apply(values)[:, 0]
    assert (np.diff(scaled) > 0).all()
    assert skew(scaled[10:-10]) < 0.6 * skew(values[10:-10, 0])


def test_kernel_residuals_are_those_of_refitting_without_each_group():
    rng = np.random.default_rng(0)
    rows, targets = rng.normal(size=(70, 3)).astype(np.float32), rng.normal(size=(70, 2))
    groups, kernel = np.minimum(np.arange(70), 60), np.exp(-cdist(rows, rows, "cityblock"))
    residuals = similarity._regress(rows, targets, groups, 0.1)[1]
    for own in (groups == 0, groups == 60):
        peer = KernelRidge(alpha=0.1, kernel="precomputed").fit(
            kernel[~own][:, ~own], targets[~own]
        )
        expected = targets[own] - peer.predict(kernel[own][:, ~own])
        np.testing.assert_allclose(residuals[own], expected, atol=1e-4)


def test_the_kernel_density_follows_its_formula():
    rng = np.random.default_rng(0)
    examples, owners, rows = rng.normal(size=(90, 3)), np.arange(90) % 3, rng.normal(size=(70, 3))
    model = similarity.KernelDensity(
        np.eye(3), examples.astype(np.float32), owners, np.array([4.0])
    )
    squares = cdist(rows, examples, "sqeuclidean")
    kernels = (1 + squares / (1 + squares.min(axis=1, keepdims=True))) ** -4
    expected = np.log(kernels @ np.eye(3)[owners] / 30)
    np.testing.assert_allclose(model.log_likelihood(rows), expected, atol=1e-4)
