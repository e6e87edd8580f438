import numpy as np
import pytest
from scipy.stats import norm, skew
from sklearn.datasets import make_moons
from sklearn.naive_bayes import CategoricalNB

from bayesight.io.codec import encode
from bayesight.learning import blend
from bayesight.learning.auto import learn
from bayesight.learning.samples import LabelledRows
from bayesight.models import posteriors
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


def test_more_rows_than_are_learned_from(monkeypatch):
    monkeypatch.setattr(blend, "_MOST_ROWS", 300)
    learned = learn(labelled(*noisy_moons(0, 500)), "auto")
    assert np.isnan(learned.held_out[:, 0]).sum() == 200
    assert accuracy(learned, *noisy_moons(1, 1000)) > 0.94


def test_a_rare_class_of_a_long_table_is_held_out_and_expected_at_its_own_share(monkeypatch):
    monkeypatch.setattr(blend, "_MOST_ROWS", 3000)
    rng, labels = np.random.default_rng(0), (np.arange(20_000) % 25 == 0).astype(int)
    data = labelled(rng.normal(size=(20_000, 2)) + labels[:, None], labels)
    learned = learn(data, "auto")
    checked = ~np.isnan(learned.held_out[:, 0])
    expected = posteriors(learned.likelihood.log_likelihood(data.rows), data.shares)[:, 1]
    np.testing.assert_allclose([labels[checked].mean(), expected.mean()], 0.04, rtol=0.15)


def test_the_order_of_the_rows_changes_nothing():
    (rows, labels), (new, _) = noisy_moons(0, 100), noisy_moons(1, 50)
    first, second = (learn(labelled(rows[::way], labels[::way]), "auto") for way in (1, -1))
    np.testing.assert_array_equal(first.held_out, second.held_out[::-1])
    np.testing.assert_array_equal(
        *(each.likelihood.log_likelihood(new) for each in (first, second))
    )


def test_a_dozen_rows_are_no_surer_than_they_are_right():
    rng, excess = np.random.default_rng(0), []
    for _ in range(20):
        labels = np.arange(512) % 2
        rows = rng.normal(size=(512, 5)) + 0.5 * labels[:, None]
        learned = learn(labelled(rows[:12], labels[:12]), "auto")
        shares = posteriors(learned.likelihood.log_likelihood(rows[12:]), EQUAL)
        excess.append(shares.max(axis=1).mean() - accuracy(learned, rows[12:], labels[12:]))
    assert abs(np.mean(excess)) < 0.05


def test_the_shares_of_levels_do_not_give_held_out_classes_away():
    rng, labels = np.random.default_rng(0), np.arange(300) % 2
    tables = (rng.integers(40, size=(300, 1)).astype(float) for _ in range(4))
    held_out = np.array([learn(labelled(t, labels, levels=(40,)), "auto").held_out for t in tables])
    assert np.mean(held_out.argmax(axis=2) == labels) < 0.56


def test_every_level_of_a_large_category_counts_and_an_idle_one_does_not():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(100, size=(1600, 2)), rng.integers(2, size=100)
    rows, labels = np.column_stack([rng.normal(size=1600), codes]), effects[codes[:, 1]]
    learned = learn(labelled(rows[:600], labels[:600], levels=(100, 100)), "auto")
    assert accuracy(learned, rows[600:], labels[600:]) > 0.97
    idle = learn(labelled(rows[:300, :2], labels[:300], levels=(100,)), "auto")
    shares = posteriors(idle.likelihood.log_likelihood(rows[600:, :2]), EQUAL)
    assert shares.max(axis=1).mean() < 0.62


def test_no_row_is_stored():
    rows, labels = noisy_moons(0, 211)
    arrays = encode(learn(labelled(rows, labels), "auto").likelihood)[1]
    assert not any(len(rows) in array.shape for array in arrays.values())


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
    scaled = Scales.fit(values[10:-10], np.zeros(480, int), ()).apply(values)[:, 0]
    assert (np.diff(scaled) > 0).all()
    assert skew(scaled[10:-10]) < 0.6 * skew(values[10:-10, 0])
