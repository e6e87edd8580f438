import numpy as np
import pytest

from bayesight.legend import Legend
from bayesight.models.mixture.clusters import fit_kmeans, fit_mixture
from bayesight.report import clusters
from bayesight.report.page import Page

COLOURS = ["#ff0000", "#0000ff"]


@pytest.fixture(scope="module")
def rows():
    """Two clusters that differ in the first and last of three features."""
    rng = np.random.default_rng(0)
    return (rng.normal(0, 3, (4000, 3)) + rng.integers(2, size=(4000, 1)) * [20, 0, 20]).round()


def test_the_sum_of_the_components_follows_the_histogram(rows):
    axes = clusters.histogram_figure(rows, fit_mixture(rows), "abc", COLOURS).axes[0]
    heights, edges, _ = axes.patches[0].get_data()
    grid, total = axes.lines[-1].get_data()
    np.testing.assert_allclose(total, axes.lines[0].get_ydata() + axes.lines[1].get_ydata())
    np.testing.assert_allclose(np.interp(edges[1:] - 0.5, grid, total), heights, atol=0.012)


def test_the_scatter_shows_the_features_that_separate(rows):
    figure = clusters.scatter_figure(rows, fit_mixture(rows), "abc", COLOURS, fit_kmeans(rows, 2))
    assert [(axes.get_xlabel(), axes.get_ylabel()) for axes in figure.axes] == [("a", "c")] * 2
    ours, theirs = (axes.collections[0].get_facecolors() for axes in figure.axes)
    assert (ours == theirs).all(axis=1).mean() > 0.99


@pytest.mark.parametrize(
    ("fit", "size", "figures"), [(fit_mixture, 3, 3), (fit_mixture, 1, 2), (fit_kmeans, 3, 2)]
)
def test_sections_survive_gaps_and_keep_names_as_text(rows, fit, size, figures):
    rows = rows[:, :size].copy()
    rows[::5, 0] = np.nan
    page, names = Page("Clusters"), ["<b>$x^$", "b", "c"][:size]
    clusters.add_cluster_sections(page, rows, fit(rows, 2), names, Legend.of_ids([1, 2]))
    html = page.html()
    assert html.count("<img") == figures
    assert "&lt;b&gt;$x^$" in html
