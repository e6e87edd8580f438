"""Single rows or objects in a report: their discriminants, and their evidence by feature."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesight.evaluate.confusion import percent
from bayesight.legend import UNDECIDED
from bayesight.report.page import Illustration, Section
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
    section.text(
        "Each one's evidence adds up to the log of its odds: 2.3 is ten to one. Features that say "
        "the same thing share the credit."
    )
    for title, row, (favoured, rival) in zip(titles, cases.rows, order, strict=True):
        bars = evidence_bars(model, row, priors, favoured, rival)
        total = sum(length for _, length in bars)
        section.details(
            f"{title}: the evidence for {names[favoured]} against {names[rival]} is {total:+.2f}"
        ).bars(bars, [model.legend.colours[k] for k in (rival, favoured)])


def evidence_bars(
    model: TableModel, row: Array, priors: Array, favoured: int, rival: int
) -> list[tuple[str, float]]:
    evidence, features = model.evidence(row, favoured, rival), model.schema.features
    order = np.argsort(-np.abs(evidence), kind="stable")
    bars = [
        (f"{features[j][:40]} = {model.schema.text(j, row[j])[:20]}", evidence[j])
        for j in order[:_MOST_BARS]
    ]
    if len(rest := order[_MOST_BARS:]):
        bars.append((f"{len(rest)} others", evidence[rest].sum()))
    if priors[rival]:
        bars.append(("the priors", np.log(priors[favoured] / priors[rival])))
    return bars
