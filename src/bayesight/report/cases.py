"""Single rows or objects in a report: their discriminants, and their evidence by feature."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from bayesight.evaluate.confusion import percent
from bayesight.legend import UNDECIDED
from bayesight.report.page import INK, Illustration, Section, new_figure
from bayesight.tables import TableModel
from bayesight.tables.cases import Cases
from bayesight.types import Array

_MOST_BARS = 12


@dataclass(frozen=True)
class Subjects:
    """How a job names and shows the case with a given number."""

    noun: str = "rows"
    title: Callable[[int], str] = "Row {}".format
    portrait: Callable[[int, str], Array] | None = None
    """Drawn in the colour of its answer."""


def add_cases(
    section: Section, model: TableModel, cases: Cases, priors: Array, subjects: Subjects
) -> None:
    names, titles = (*model.legend.names, "no answer"), [*map(subjects.title, cases.lines)]
    order = np.argsort(-cases.probabilities, axis=1, kind="stable")[:, :2]
    odds = [
        ", ".join(f"{names[k]} {percent(shares[k])}" for k in top)
        for shares, top in zip(cases.probabilities, order, strict=True)
    ]
    if subjects.portrait:
        colours = [(*model.legend.colours, UNDECIDED)[k] for k in cases.labels]
        shown = zip(map(subjects.portrait, cases.lines, colours), titles, odds, strict=True)
        section.pictures(Illustration(pixels, f"{title}: {text}") for pixels, title, text in shown)
    values = model.discriminant_values(
        cases.rows, model.likelihood.log_likelihood(cases.rows), priors
    )
    columns = {"": titles, "Answer": [names[k] for k in cases.labels]}
    if (cases.truth >= 0).any():
        columns["Labelled"] = [(*model.legend.names, "")[k] for k in cases.truth]
    columns["Likeliest"] = odds
    section.text(
        "The discriminant table: each class's value, of which the largest is the likeliest."
    )
    section.table(
        [*columns, *model.legend.names],
        (
            [*texts, *(f"{v:.2f}" for v in own)]
            for *texts, own in zip(*columns.values(), values, strict=True)
        ),
    )
    for title, row, (favoured, rival) in zip(titles, cases.rows, order, strict=True):
        section.details(
            f"{title}: the evidence for {names[favoured]} against {names[rival]}"
        ).figure(
            evidence_figure(model, row, priors, favoured, rival),
            "The bars add up to the log of the odds: 2.3 is ten to one. Features that say the "
            "same thing share the credit.",
        )


def evidence_figure(
    model: TableModel, row: Array, priors: Array, favoured: int, rival: int
) -> Figure:
    evidence, features = model.evidence(row, favoured, rival), model.schema.features
    order = np.argsort(-np.abs(evidence), kind="stable")
    bars = {
        f"{features[j][:40]} = {model.schema.text(j, row[j])[:20]}": evidence[j]
        for j in order[:_MOST_BARS]
    }
    if len(rest := order[_MOST_BARS:]):
        bars[f"{len(rest)} others"] = evidence[rest].sum()
    if priors[rival]:
        bars["the priors"] = np.log(priors[favoured] / priors[rival])
    lengths, names, colours = np.array([*bars.values()]), model.legend.names, model.legend.colours
    figure = new_figure(7.5, 0.9 + 0.22 * len(bars))
    ax = figure.add_subplot()
    ax.barh(
        range(len(bars)), lengths, color=np.where(lengths > 0, colours[favoured], colours[rival])
    )
    ax.axvline(0, color=INK, linewidth=0.7)
    reach = 1.1 * np.abs(lengths).max() or 1
    ax.set(
        xlim=(-reach, reach),
        xlabel=f"← {names[rival]}     total {lengths.sum():+.2f}     {names[favoured]} →",
    )
    ax.set_yticks(range(len(bars)), list(bars))
    ax.invert_yaxis()
    return figure
