import numpy as np
import pytest
from scipy import stats

from bayesight.io.codec import decode, encode
from bayesight.models.histogram import HistogramClasses


def two_blobs(size, count=3000):
    labels = np.arange(count) % 2
    return np.random.default_rng(0).normal(size=(count, size)) + 3 * labels[:, None], labels


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_it_approaches_the_true_density(size):
    model = HistogramClasses.fit(*two_blobs(size, 20000), 2)
    points = np.random.default_rng(1).uniform(-1, 1, (200, size))
    error = model.log_likelihood(points)[:, 0] - stats.norm.logpdf(points).sum(axis=1)
    assert np.abs(error).mean() < 0.2


def test_a_joint_histogram_learns_what_no_single_feature_shows():
    rows = np.random.default_rng(0).uniform(-1, 1, (4000, 2))
    labels = (rows.prod(axis=1) > 0).astype(int)
    model = HistogramClasses.fit(rows[:2000], labels[:2000], 2)
    assert np.mean(model.log_likelihood(rows[2000:]).argmax(axis=1) == labels[2000:]) > 0.95


def test_a_gap_is_the_integral_over_its_feature():
    model = HistogramClasses.fit(*two_blobs(2), 2)
    grid = model.lows[1] + (np.arange(128) + 0.5) * model.widths[1]
    line = np.exp(model.log_likelihood(np.column_stack([np.full(128, 0.7), grid])))
    gaps = np.exp(model.log_likelihood(np.array([[0.7, np.nan], [np.nan, np.nan]])))
    np.testing.assert_allclose(gaps, [line.sum(axis=0) * model.widths[1], [1, 1]], rtol=1e-5)


def test_units_constants_and_storage_change_nothing():
    rows, labels = two_blobs(2)
    other = np.column_stack([rows * [1e-6, 1e4] + [0, 1e7], np.ones(len(rows))])
    stored = decode(HistogramClasses, *encode(HistogramClasses.fit(other, labels, 2)))
    expected = HistogramClasses.fit(rows, labels, 2).log_likelihood(rows)
    np.testing.assert_allclose(np.diff(stored.log_likelihood(other)), np.diff(expected), atol=1e-4)


def test_far_values_go_to_the_nearer_class_and_tiny_classes_train():
    model = HistogramClasses.fit(np.array([[0.0], [1], [10], [11]]), np.array([0, 0, 1, 1]), 2)
    scores = model.log_likelihood(np.array([[-1e308], [4], [7], [1e308]]))
    assert scores.argmax(axis=1).tolist() == [0, 0, 1, 1]
    assert model.describe_class(1)["mean"] == pytest.approx([10.5], abs=0.1)
