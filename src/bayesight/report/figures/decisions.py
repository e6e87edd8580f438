"""Figures for a choice between two classes: the errors that a threshold makes, and the ROC."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from bayesight.evaluate.roc import Roc
from bayesight.legend import Legend
from bayesight.models import GaussianClasses
from bayesight.models.histogram import HistogramClasses
from bayesight.models.thresholds import Thresholds
from bayesight.report.page import INK, new_figure
from bayesight.types import Array


def errors_figure(
    classes: GaussianClasses | HistogramClasses,
    found: Thresholds,
    legend: Legend,
    feature: str,
    limits: tuple[float, float],
    samples: Sequence[Array] = (),
) -> Figure:
    """Each class's curve times its prior, shaded where it is taken for the other."""
    cuts = found.cuts[(found.cuts > limits[0]) & (found.cuts < limits[1])]
    x = np.union1d(np.linspace(*limits, 1200), cuts)
    curves = np.exp(classes.log_likelihood(x[:, None])) * found.priors
    figure = new_figure(8, 3.2)
    ax = figure.add_subplot()
    for k, (name, colour) in enumerate(zip(legend.names, legend.colours, strict=True)):
        ax.plot(x, curves[:, k], color=colour, linewidth=1.6)
        wrong = np.where(found.decide(x) != k, curves[:, k], 0)
        label = f"{name} taken for {legend.names[1 - k]}: {found.errors[k]:.2%}"
        ax.fill_between(x, wrong, color=colour, alpha=0.5, linewidth=0, label=f" {label}")
    top = 1.3 * curves.max()
    for k, values in enumerate(samples):
        level = np.full(len(values[:500]), -top * 0.035 * (k + 1))
        ax.plot(values[:500], level, "|", color=legend.colours[k], alpha=0.5, markersize=5)
    for cut in cuts:
        ax.axvline(cut, ymax=0.8, color=INK, linewidth=0.9, linestyle="--")
        ax.annotate(f" {cut if abs(cut) > 1e-9 * np.ptp(limits) else 0:.4g}", (cut, 0.72 * top))
    ax.set(
        xlabel=feature, ylabel="prior x likelihood", xlim=limits, ylim=(-0.1 * top, top), yticks=[]
    )
    ax.legend(loc="upper center", ncols=2)
    return figure


def roc_figure(roc: Roc, names: Sequence[str], marks: Mapping[str, float]) -> Figure:
    """The curve for finding `names[1]`, with a point for each named threshold."""
    figure = new_figure(4.4, 4.2)
    ax = figure.add_subplot()
    ax.plot([0, 1], [0, 1], color="#9aa5ad", linewidth=0.7, linestyle=":")
    curve = roc.false_positive_rates, roc.true_positive_rates
    ax.plot(*curve, color=INK, linewidth=1.4, label=f"area {roc.area:.3f}")
    for label, threshold in marks.items():
        ax.plot(*roc.at(threshold), "o", markersize=6, label=label)
    ax.set(xlabel=f"{names[0]} taken for {names[1]}", ylabel=f"{names[1]} found", aspect="equal")
    ax.legend(loc="lower right")
    return figure
