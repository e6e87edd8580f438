"""The report's sections on discriminant analysis: the spaces, the errors and the values."""

from dataclasses import replace

import numpy as np

from bayesight.evaluate.confusion import percent
from bayesight.evaluate.roc import roc_curve
from bayesight.legend import Legend
from bayesight.models import GaussianClasses
from bayesight.models.decision import Decision
from bayesight.models.discriminant import Discriminant
from bayesight.models.thresholds import find_thresholds
from bayesight.report.figures.decisions import errors_figure, roc_figure
from bayesight.report.figures.gaussians import (
    ClassView,
    draw_plane,
    histograms_figure,
    panels,
    scatter_figure,
)
from bayesight.report.page import Section
from bayesight.tables import TableModel
from bayesight.tables.cases import Cases
from bayesight.tables.overview import threshold_table
from bayesight.types import Array

_MOST_LISTED = 12


def class_view(model: TableModel, cases: Cases, labels: Array, priors: Array) -> ClassView:
    """The model's Gaussians, over the cases that have a label."""
    assert model.geometry is not None
    density = model.density
    classes = density if isinstance(density, GaussianClasses) else model.geometry.outline
    numbers = cases.rows[labels >= 0, : classes.n_features]
    return ClassView(
        classes, priors, model.legend, model.schema.numbers, numbers, labels[labels >= 0]
    )


def add_features(section: Section, view: ClassView) -> None:
    section.legend(view.legend)
    section.figure(
        histograms_figure(view, view.telling_features()),
        "The most telling features: each class's histogram under its Gaussian curve.",
    )
    if pairs := view.telling_pairs():
        section.figure(
            scatter_figure(view, pairs),
            "The most telling pairs of features. An ellipse holds 95% of a class's Gaussian. The "
            "boundaries are those that Gaussians would give from these two features alone.",
        )


def _unit_view(view: ClassView, means: Array, rows: Array, names: list[str]) -> ClassView:
    spheres = GaussianClasses.single(means, np.array([np.eye(len(names))] * len(means)))
    return replace(view, classes=spheres, features=names, rows=rows)


def add_spaces(section: Section, view: ClassView, lda: Discriminant) -> None:
    """One pair of features as measured and sphered, and all of them along Fisher's directions."""
    names = [f"Fisher {number}" for number in range(1, len(lda.directions) + 1)]
    fisher = _unit_view(view, lda.projected_means, lda.project(view.rows), names)
    section.legend(view.legend)
    if pairs := replace(view, classes=lda.classes).telling_pairs(1):
        flat = Discriminant(lda.classes.select(np.array(pairs[0])), lda.priors)
        rows = flat.sphere(view.rows[:, pairs[0]])
        planes = {
            "Two features, with the pooled covariance": (
                replace(view, classes=lda.classes),
                pairs[0],
            ),
            "The same two, sphered": (
                _unit_view(view, flat.sphered_means, rows, ["sphered 1", "sphered 2"]),
                (0, 1),
            ),
        }
        if len(names) > 1:
            planes["All features, on Fisher's first two"] = fisher, (0, 1)
        figure, axes = panels(len(planes), 3.8)
        for ax, (title, (plane, pair)) in zip(axes, planes.items(), strict=True):
            draw_plane(ax, plane if ax is axes[0] else _SquareView(**vars(plane)), pair)
            ax.set(title=title, aspect="auto" if ax is axes[0] else "equal")
        section.figure(
            figure,
            "Sphering, x* = D^(-1/2) Uᵀ x for the pooled covariance U D Uᵀ, turns the shared "
            "ellipse into a circle. LDA then picks the nearest mean, shifted by the log priors. "
            "Only the directions in which the means differ matter: those are Fisher's.",
        )
    if len(names) == 1:
        section.figure(
            histograms_figure(fisher, [0]), "All features, along Fisher's one direction."
        )
    shown, shares = names[:_MOST_LISTED], lda.separations / (lda.separations.sum() or 1)
    means = zip(view.legend.names, lda.projected_means[:, : len(shown)], strict=True)
    lines = [[name, *(f"{value:.3f}" for value in mean)] for name, mean in means]
    section.table(
        ["Class mean", *shown],
        [*lines, ["Share of separation", *map(percent, shares[: len(shown)])]],
    )


class _SquareView(ClassView):
    """Both axes span the same length, so that circles fill their panel."""

    def limits(self, feature: int) -> tuple[float, float]:
        spans = [ClassView.limits(self, axis) for axis in (0, 1)]
        half, middle = np.ptp(spans, axis=1).max() / 2, np.mean(spans[feature])
        return float(middle - half), float(middle + half)


def add_errors(section: Section, model: TableModel, view: ClassView, decision: Decision) -> None:
    """The two error areas: of the model itself for one feature, else of its closest classes."""
    if model.has_thresholds and model.density:
        found = model.thresholds(view.priors, decision.costs)
        samples = [view.rows[view.labels == k, 0] for k in (0, 1)]
        section.figure(
            errors_figure(
                model.density, found, view.legend, view.features[0], view.limits(0), samples
            ),
            "The shaded areas are the two kinds of error; the percentages are of each true class.",
        )
        section.table(*threshold_table(model, found))
        return
    lda = model.discriminant
    apart = np.linalg.norm(lda.projected_means[:, None] - lda.projected_means, axis=2)
    pair = np.array(min(zip(*np.triu_indices(len(apart), 1), strict=True), key=apart.__getitem__))
    (first, second), distance = lda.projected_means[pair], float(apart[*pair])
    along = (lda.project(view.rows) - (first + second) / 2) @ (second - first) / (distance or 1)
    line = GaussianClasses.single(np.array([[-distance / 2], [distance / 2]]), np.ones((2, 1, 1)))
    priors = view.priors[pair] + 1e-12
    costs = None if decision.costs is None else decision.costs[np.ix_(pair, pair)]
    names, colours = ([own[k] for k in pair] for own in (view.legend.names, view.legend.colours))
    legend, reach = Legend((1, 2), tuple(names), tuple(colours)), distance / 2 + 3.5
    axis = "along the line between the means, in standard deviations"
    found, samples = (
        find_thresholds(line, priors / priors.sum(), costs),
        [along[view.labels == k] for k in pair],
    )
    section.figure(
        errors_figure(line, found, legend, axis, (-reach, reach), samples),
        f"{'The two closest classes' if len(apart) > 2 else 'The classes'} as LDA sees them, with "
        "the two kinds of error shaded. Priors and costs trade one for the other.",
    )


def add_roc(
    section: Section, model: TableModel, cases: Cases, decision: Decision, source: str
) -> None:
    """For two classes, where `cases` hold both."""
    known = cases.take((cases.truth >= 0) & ~np.isnan(cases.probabilities).any(axis=1))
    if len(model.legend) != 2 or len(np.unique(known.truth)) < 2:
        return
    marks = {"the likelier class": 0.5}
    if decision.costs is not None:
        stakes = np.diag(decision.costs[:, ::-1]) - np.diag(decision.costs)
        marks["least risk"] = stakes[0] / stakes.sum()
    section.figure(
        roc_figure(
            roc_curve(known.probabilities[:, 1], known.truth == 1), model.legend.names, marks
        ),
        f"ROC of {source}: every trade between the two errors that priors or costs can buy.",
    )


def add_coefficients(section: Section, model: TableModel) -> None:
    """LDA's linear function for each class."""
    lda = model.discriminant
    slopes = lda.sphered_means @ lda.sphering
    constants = lda.values(np.zeros((1, slopes.shape[1])))[0]
    section.text("A class's LDA discriminant is its constant plus each feature times its weight.")
    rows = zip(("(constant)", *model.schema.numbers), (constants, *slopes.T), strict=True)
    section.table(
        ["", *model.legend.names], ([name, *(f"{v:.5g}" for v in own)] for name, own in rows)
    )
