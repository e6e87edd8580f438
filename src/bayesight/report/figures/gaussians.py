"""Figures that show Gaussian classes over the samples that they were learned from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, StepPatch

from bayesight.legend import Legend
from bayesight.models import GaussianClasses
from bayesight.models.covariance import principal_axes, spreads
from bayesight.models.priors import log_priors
from bayesight.report.figures.axes import bin_edges, most_telling
from bayesight.report.page import INK, new_figure
from bayesight.types import Array

# A two-dimensional Gaussian holds 95% of its mass within this Mahalanobis distance.
_RADIUS_95 = float(np.sqrt(-2 * np.log(0.05)))
_MOST_POINTS = 4000
_MOST_OVERLAID = 5
_MOST_NAMED = 40
_GRID = 260


@dataclass(frozen=True, eq=False)
class ClassView:
    """Classes to draw. `rows` may be empty, as for a model loaded from its file."""

    classes: GaussianClasses
    priors: Array
    legend: Legend
    features: Sequence[str]
    rows: Array
    labels: Array

    def _between_and_within(self) -> tuple[Array, Array]:
        gaussians = [self.classes.class_gaussian(k) for k in range(self.classes.n_classes)]
        means, covariances = map(np.array, zip(*gaussians, strict=True))
        offsets = means - means.mean(axis=0)
        return offsets.T @ offsets / len(means), covariances.mean(axis=0)

    def telling_features(self, most: int = 6) -> list[int]:
        between, within = self._between_and_within()
        return most_telling(between + within, within, self.classes.used, most)

    def telling_pairs(self, most: int = 3) -> list[tuple[int, int]]:
        """The pairs of features with the largest Fisher criterion."""
        between, within = self._between_and_within()

        def criterion(pair: tuple[int, int]) -> float:
            block = np.ix_(pair, pair)
            scale = np.outer(*[spreads(within[block])] * 2)
            return float(np.trace(np.linalg.pinv(within[block] / scale) @ (between[block] / scale)))

        features = self.telling_features()
        pairs = [(a, b) for a in features for b in features if a < b]
        return sorted(pairs, key=criterion, reverse=True)[:most]

    def limits(self, feature: int) -> tuple[float, float]:
        """A range that holds the bulk of every class."""
        means = self.classes.means[:, feature]
        reach = 2.8 * spreads(self.classes.covariances)[:, feature]
        low, high = (means - reach).min(), (means + reach).max()
        values = self.rows[np.isfinite(self.rows[:, feature]), feature]
        if len(values):
            margin = 0.08 * np.ptp(values)
            low, high = max(low, values.min() - margin), min(high, values.max() + margin)
        return float(low), float(high)


def panels(count: int, height: float) -> tuple[Figure, list[Axes]]:
    """`count` axes, three to a row of the page."""
    columns = min(count, 3)
    rows = -(-count // columns)
    figure = new_figure(min(5.0 * columns, 11), height * rows)
    return figure, [figure.add_subplot(rows, columns, n + 1) for n in range(count)]


def histograms_figure(view: ClassView, features: Sequence[int]) -> Figure:
    """Each class's histogram of some features, under its fitted curve.

    Many classes would hide one another, so then each gets a line of its own.
    """
    n_classes = len(view.legend)
    stacked = n_classes > _MOST_OVERLAID
    figure, axes = panels(len(features), min(0.7 + 0.2 * n_classes, 8) if stacked else 2.5)
    for number, (ax, feature) in enumerate(zip(axes, features, strict=True)):
        low, high = view.limits(feature)
        edges, x = bin_edges(view.rows[:, feature], low, high), np.linspace(low, high, 400)
        curves = np.exp(view.classes.select(np.array([feature])).log_likelihood(x[:, None])).T
        peaks = curves.max(axis=1).clip(min=np.finfo(float).tiny)
        top = min(1.25 * peaks.max(), 4 * np.median(peaks))  # a narrow class may run off the top
        for k, colour in enumerate(view.legend.colours):
            base, unit = (-k, 1.3 * peaks[k]) if stacked else (0, top)
            values = view.rows[view.labels == k, feature]
            values = values[np.isfinite(values)]
            if len(values):
                density = np.histogram(values, edges)[0] / len(values) / np.diff(edges)
                heights = base + (density / unit).clip(max=1)
                bars = StepPatch(heights, edges, baseline=base, color=colour, alpha=0.35, lw=0)
                ax.add_artist(bars)  # `stairs` would search each step for limits that are set below
            ax.plot(x, base + curves[k] / unit, color=colour, linewidth=1.2)
        ax.set(xlabel=view.features[feature], xlim=(low, high), yticks=[])
        ax.set_ylim(0.9 - n_classes if stacked else 0, 1)
        if stacked and number % 3 == 0 and n_classes <= _MOST_NAMED:
            ax.set_yticks(0.3 - np.arange(n_classes), [name[:24] for name in view.legend.names])
        ax.tick_params(axis="y", length=0, labelsize=8)
        ax.spines["left"].set_visible(False)
    return figure


def scatter_figure(view: ClassView, pairs: Sequence[tuple[int, int]]) -> Figure:
    """Samples, 95% ellipses and the decision regions that each pair of features gives alone."""
    figure, axes = panels(len(pairs), 3.6)
    for ax, pair in zip(axes, pairs, strict=True):
        draw_plane(ax, view, pair)
    return figure


def draw_plane(ax: Axes, view: ClassView, pair: tuple[int, int]) -> None:
    plane, colours = view.classes.select(np.array(pair)), np.array(view.legend.colours)
    x_limits, y_limits = map(view.limits, pair)
    x, y = np.meshgrid(np.linspace(*x_limits, _GRID), np.linspace(*y_limits, _GRID))
    joint = plane.log_likelihood(np.column_stack([x.ravel(), y.ravel()])) + log_priors(view.priors)
    draw_regions(ax, x, y, joint, view.legend)

    shown = np.random.default_rng(0).permutation(len(view.rows))[:_MOST_POINTS]
    points, size = view.rows[shown][:, pair].T, float(np.clip(5000 / max(len(shown), 1), 3, 22))
    ax.scatter(
        points[0], points[1], s=size, c=colours[view.labels[shown]], alpha=0.55, linewidths=0
    )
    for mean, covariance, owner in zip(plane.means, plane.covariances, plane.owners, strict=True):
        draw_ellipse(ax, mean, covariance, colours[owner])
    ax.set(
        xlabel=view.features[pair[0]], ylabel=view.features[pair[1]], xlim=x_limits, ylim=y_limits
    )


def draw_regions(ax: Axes, x: Array, y: Array, scores: Array, legend: Legend) -> None:
    """Tint a grid by the class that scores most, (points, classes), and draw the boundaries."""
    winners = scores.argmax(axis=1).reshape(x.shape)
    extent = x.min(), x.max(), y.min(), y.max()
    tints = ListedColormap(list(legend.colours))
    ax.imshow(
        winners,
        tints,
        vmin=-0.5,
        vmax=len(legend) - 0.5,
        extent=extent,
        origin="lower",
        aspect="auto",
        alpha=0.13,
        interpolation="nearest",
    )
    ranked = np.sort(scores, axis=1).T
    for k in np.unique(winners)[1:]:
        rival = np.where(winners.ravel() == k, ranked[-2], ranked[-1])
        lead = (scores[:, k] - rival).reshape(x.shape)
        ax.contour(x, y, lead.clip(-1e6, 1e6), [0], colors=INK, linewidths=0.5, linestyles="solid")


def draw_ellipse(ax: Axes, mean: Array, covariance: Array, colour: str) -> None:
    """The 95% ellipse, whose axes are the eigenvectors and whose radii follow the eigenvalues."""
    values, vectors = principal_axes(covariance)
    width, height = 2 * _RADIUS_95 * np.sqrt(values.clip(min=0))
    angle = float(np.degrees(np.arctan2(vectors[0, 1], vectors[0, 0])))
    centre = float(mean[0]), float(mean[1])
    ax.add_patch(Ellipse(centre, width, height, angle=angle, fill=False, color=colour, lw=1.4))
    ax.plot(*centre, "+", color=INK, markersize=5)
