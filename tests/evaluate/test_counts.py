import numpy as np
from scipy import stats

from bayesight.evaluate import counts


def test_with_no_shared_doubt_the_interval_is_scipys(monkeypatch):
    monkeypatch.setattr(counts, "_SHARED_DOUBT", 0)
    totals = np.arange(300)
    exact = np.convolve(stats.binom.pmf(totals, 120, 0.9), stats.binom.pmf(totals, 50, 0.3))
    exact = np.convolve(exact, stats.poisson.pmf(totals, 15)).cumsum()
    found = counts.count_interval([0.9] * 120 + [0.3] * 50, 138, 15)
    np.testing.assert_allclose(found, exact.searchsorted([0.05, 0.95]), atol=1)


def test_shared_doubt_does_not_average_out():
    low, high = counts.count_interval([0.8] * 2000 + [0.2] * 500, 2000, 0)
    assert low < 1400 and high >= 2000  # noqa: PT018


def test_what_is_certain_has_no_doubt():
    assert counts.count_interval([1.0] * 7 + [0.0], 7, 0) == (7, 7)
    assert counts.count_interval([], 0, 0) == (0, 0)
