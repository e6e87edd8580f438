import numpy as np
import pytest

from bayesight.report.figures.axes import bin_edges, most_telling


@pytest.mark.parametrize("step", [1, 16, 1e-4])
def test_evenly_quantised_values_fill_their_bins_evenly(step):
    values = np.repeat(np.arange(100, 1100), 3) * step
    edges = bin_edges(values, 203.3 * step, 990 * step)
    assert edges[0] <= 203.3 * step < 990 * step <= edges[-1]
    assert len(set(np.histogram(values, edges)[0])) == 1


def test_a_near_copy_is_passed_over_for_a_weaker_feature():
    within = np.array([[1, 0.99, 0], [0.99, 1, 0], [0, 0, 1]])
    means = np.array([[3.1, 3, 0], [-3.1, -3, 0], [0, 0, 2]])
    whole = within + np.cov(means.T)
    assert most_telling(whole, within, np.ones(3, bool), 2) == [0, 2]
