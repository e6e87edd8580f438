"""Figures that explain a clustering of any rows. Draw them inside `with plot_style():`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayesight.legend import Legend
from bayesight.models.covariance import spreads
from bayesight.models.mixture.clusters import KMEANS, Mixture, fit_kmeans
from bayesight.models.sampling import subsample
from bayesight.report.figures.axes import bin_edges, most_telling
from bayesight.report.figures.gaussians import draw_ellipse, panels
from bayesight.report.page import INK, Page, new_figure, plot_style
from bayesight.types import Array

_PLOTTED_POINTS = 5000
_HISTOGRAMS = 6


def add_cluster_sections(
    page: Page,
    rows: Array,
    mixture: Mixture,
    features: Sequence[str],
    legend: Legend,
    kmeans: Mixture | None = None,
) -> None:
    """Explain `mixture`, fitted to `rows`. `kmeans` is shown beside it, and fitted if not given."""
    soft = mixture.covariance != KMEANS
    if soft and kmeans is None:
        kmeans = fit_kmeans(rows, len(mixture))
    with plot_style():
        section = page.section("How the clusters were found")
        section.figure(fit_figure(mixture), _fit_caption(mixture))
        if soft:
            page.section("The mixture against the data").figure(
                histogram_figure(rows, mixture, features, legend.colours),
                "Grey: the histogram. Colours: each component, scaled by its weight. "
                "Black: their sum, which follows the histogram where the mixture fits.",
            )
        if mixture.clusters.used.sum() > 1:
            page.section("Mixture and k-means" if soft else "The clusters").figure(
                scatter_figure(rows, mixture, features, legend.colours, kmeans),
                "Each ellipse holds 95% of a component, and grey contours follow the whole "
                "density. k-means knows only centres (crosses), so it cuts straight between them."
                if soft
                else "Each sample belongs to the nearest centre (crosses) in standardised units.",
            )
        page.section("Cluster centres").table(
            ["Mean ± standard deviation" if soft else "Centre", *legend.names],
            _centre_rows(mixture, features),
        )


def _centre_rows(mixture: Mixture, features: Sequence[str]) -> list[list[str]]:
    spread = "" if mixture.covariance == KMEANS else " ± {:.4g}"
    columns = zip(features, mixture.means.T, spreads(mixture.covariances).T, strict=True)
    return [
        [name, *(f"{m:.5g}{spread.format(s)}" for m, s in zip(means, deviations, strict=True))]
        for (name, means, deviations), used in zip(columns, mixture.clusters.used, strict=True)
        if used
    ]


def _fit_caption(mixture: Mixture) -> str:
    steps = f"{'Settled' if mixture.converged else 'Stopped'} at iteration {len(mixture.history)}."
    if len(mixture.bic) < 2:
        return f"The number of clusters was given. {steps}"
    return f"BIC weighs fit against the number of parameters; the least wins. {steps}"


def fit_figure(mixture: Mixture) -> Figure:
    """The BIC curve, if there was a search, and the convergence of the chosen fit."""
    searched = len(mixture.bic) > 1
    figure = new_figure(9 if searched else 4.5, 2.8)
    plots = figure.subplots(1, 1 + searched, squeeze=False)[0]
    if searched:
        best = min(mixture.bic, key=mixture.bic.__getitem__)
        plots[0].plot(list(mixture.bic), list(mixture.bic.values()), "o-", color=INK, ms=3)
        plots[0].plot(best, mixture.bic[best], "o", ms=11, mfc="none", color="#ee6677")
        plots[0].set(xlabel="Clusters", ylabel="BIC")
    measure = "squared distance" if mixture.covariance == KMEANS else "log likelihood"
    plots[-1].plot(range(1, len(mixture.history) + 1), mixture.history, "o-", color=INK, ms=2)
    plots[-1].set(xlabel="Iteration", ylabel=f"Mean {measure}")
    for axes in plots:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.ticklabel_format(axis="y", useOffset=False)
    return figure


def telling_features(mixture: Mixture, count: int) -> list[int]:
    within = np.tensordot(mixture.weights, mixture.covariances, axes=1)
    whole = mixture.density.class_gaussian(0)[1]
    return most_telling(whole, within, mixture.clusters.used, count)


def _span(values: Array) -> tuple[float, float]:
    """A range that a few outliers do not stretch."""
    low, high = np.nanquantile(values, [0.001, 0.999])
    if low == high:
        low, high = np.nanmin(values), np.nanmax(values)
    margin = (high - low) * 0.05 or 1
    return float(low - margin), float(high + margin)


def histogram_figure(
    rows: Array, mixture: Mixture, features: Sequence[str], colours: Sequence[str]
) -> Figure:
    """The most telling features' histograms under the weighted components and their sum."""
    shown = telling_features(mixture, _HISTOGRAMS)
    figure, plots = panels(len(shown), 2.7)
    for axes, feature in zip(plots, shown, strict=True):
        values = rows[np.isfinite(rows[:, feature]), feature].astype(np.float64)
        counts, edges = np.histogram(values, bin_edges(values, *_span(values)))
        heights = counts / len(values) / np.diff(edges)
        axes.stairs(heights, edges, fill=True, color="#d5dadd")
        grid = np.linspace(edges[0], edges[-1], 600)
        marginal = mixture.clusters.select(np.array([feature]))
        curves = np.exp(marginal.log_likelihood(grid[:, None])) * mixture.weights
        for curve, colour in zip(curves.T, colours, strict=True):
            axes.plot(grid, curve, color=colour, lw=1.2)
        axes.plot(grid, curves.sum(axis=1), color="black", lw=1)
        top = np.clip(curves.sum(axis=1).max(), heights.max(), 2 * heights.max())
        axes.set(xlabel=features[feature], yticks=[], ylim=(0, 1.05 * top))
        axes.spines["left"].set_visible(False)
    return figure


def matched_colours(rows: Array, mixture: Mixture, other: Mixture) -> Array:
    """For each cluster of `other`, the cluster of `mixture` whose colour it should take."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    overlap = np.zeros((len(other), len(mixture)))
    np.add.at(overlap, (other.labels(rows), mixture.labels(rows)), 1)
    return linear_sum_assignment(overlap, maximize=True)[1]


def scatter_figure(
    rows: Array,
    mixture: Mixture,
    features: Sequence[str],
    colours: Sequence[str],
    kmeans: Mixture | None = None,
) -> Figure:
    """Samples in the two most telling features, with the contours, and k-means beside them."""
    pair = np.array(telling_features(mixture, 2))
    limits = [_span(np.where(np.isfinite(rows[:, j]), rows[:, j], np.nan)) for j in pair]
    rows = subsample(rows, _PLOTTED_POINTS)
    shown = [(mixture, np.array(colours))]
    if kmeans is not None:
        shown.append((kmeans, np.array(colours)[matched_colours(rows, mixture, kmeans)]))
    figure = new_figure(5.5 * len(shown), 4.6)
    plots = figure.subplots(1, len(shown), squeeze=False)[0]
    for axes, (model, palette) in zip(plots, shown, strict=True):
        size = np.clip(8000 / len(rows), 4, 20)
        axes.scatter(*rows[:, pair].T, s=size, c=palette[model.labels(rows)], alpha=0.6, lw=0)
        axes.set(xlim=limits[0], ylim=limits[1], xlabel=features[pair[0]], ylabel=features[pair[1]])
        if model.covariance == KMEANS:
            axes.scatter(*model.means[:, pair].T, s=70, c=palette, marker="X", edgecolors=INK)
            axes.set_title("k-means")
        else:
            _draw_contours(axes, model, pair, palette)
            axes.set_title("Gaussian mixture")
    return figure


def _draw_contours(axes: Axes, mixture: Mixture, pair: Array, colours: Array) -> None:
    plane = mixture.density.select(pair)
    x, y = np.meshgrid(np.linspace(*axes.get_xlim(), 200), np.linspace(*axes.get_ylim(), 200))
    heights = plane.log_likelihood(np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)
    levels = heights.max() - np.array([8, 6, 4, 2])
    axes.contour(x, y, heights, levels, colors="#9aa5ad", linewidths=0.5, linestyles="solid")
    for mean, covariance, colour in zip(plane.means, plane.covariances, colours, strict=True):
        draw_ellipse(axes, mean, covariance, colour)
