"""Reports on training, classifying, projecting and clustering rows."""

from dataclasses import replace
from functools import reduce

import numpy as np

from bayesight.errors import InputError
from bayesight.evaluate.confusion import percent
from bayesight.io.tables.tablefile import TableSource, table_batches
from bayesight.learning.auto import title as method_title
from bayesight.learning.overview import validation_text
from bayesight.legend import Legend
from bayesight.models.decision import Decision
from bayesight.models.sampling import Reservoir, subsample, tickets_of
from bayesight.report import discriminants
from bayesight.report.cases import Subjects, add_cases
from bayesight.report.figures.gaussians import ClassView
from bayesight.report.figures.matrices import confusion_figure
from bayesight.report.page import Page, Section, plot_style
from bayesight.run import serial_blas
from bayesight.tables import Clustering, Prediction, TableModel, Tally, overview
from bayesight.tables.cases import Cases
from bayesight.tables.classification import DOUBTFUL
from bayesight.tables.comparison import compare_methods
from bayesight.tables.schema import Schema
from bayesight.types import Array

_ROWS = Subjects()
_MOST_DRAWN = 4000
_MOST_LEVELS_SHOWN = 30


def training_report(model: TableModel, subjects: Subjects = _ROWS) -> Page:
    """The page for a model that was just trained."""
    if model.training is None:
        raise InputError("A training report needs the model that train returned, not a loaded one.")
    cases, noun = model.training.cases, subjects.noun
    page = Page(
        f"Classes learned from {noun}", f"{model.explanation} {overview.columns_text(model)}"
    )
    with plot_style(), serial_blas():
        section = page.section("Result")
        accuracy = {"held-out accuracy": percent(model.held_out.accuracy)} if model.held_out else {}
        section.facts({noun: f"{len(cases):,}", "classes": len(model.legend), **accuracy})
        for note in model.notes:
            section.warning(note)
        section.table(*overview.class_table(model, noun))
        _accuracy(page.section("Accuracy"), model, cases, noun)
        drawn = cases.take(subsample(np.arange(len(cases)), 5 * _MOST_DRAWN))
        _explain(page, model, drawn, drawn.truth, model.priors, Decision())
        # The finished model's own answers, so that the evidence shown adds up to them.
        found = Prediction.of(model, drawn.rows, model.priors, Decision())
        answered = replace(drawn, probabilities=found.probabilities, labels=found.labels)
        doubtful = answered.least_certain(DOUBTFUL)
        section = page.section("Least certain")
        section.text(
            f"The {len(doubtful)} of {len(drawn):,} training {noun} that the finished model is "
            "least sure of, although it has learned from them."
        )
        add_cases(section, model, doubtful, model.priors, subjects)
    return page


def _accuracy(section: Section, model: TableModel, cases: Cases, noun: str) -> None:
    section.text(validation_text(model, noun))
    if not model.held_out:
        return
    scores = compare_methods(model)
    section.table(
        ["Method, cross-validated", "Accuracy", "Mean confidence", "Brier score"],
        (
            [
                f"{name}: {method_title(name)}{' (this model)' * (name == model.method)}",
                f"{percent(score.accuracy)} ± {100 * score.standard_error:.1f}",
                percent(score.confidence),
                f"{score.brier:.3f}",
            ]
            for name, score in scores.items()
        ),
    )
    section.text(
        f"All were tried on the same {max((s.count for s in scores.values()), default=0):,} "
        f"{noun}, and ± is one standard error. Honest confidence matches accuracy, and a lower "
        "Brier score means better probabilities."
    )
    section.figure(confusion_figure(model.held_out), f"Held-out {noun} by class and answer.")
    discriminants.add_roc(section, model, cases, Decision(), f"the held-out {noun}")


def _explain(
    page: Page, model: TableModel, cases: Cases, labels: Array, priors: Array, decision: Decision
) -> None:
    if model.geometry:
        view = discriminants.class_view(model, cases, labels, priors)
        discriminants.add_features(page.section("Features"), view)
        section = page.section("Sphered and Fisher views")
        discriminants.add_spaces(section, view, model.discriminant)
        discriminants.add_coefficients(section.details("The linear discriminant functions"), model)
        discriminants.add_errors(page.section("Two kinds of error"), model, view, decision)
    if blend := model.likelihood.describe(model.schema.features).get("blend"):
        _blend(page.section("The blend"), blend)
    if model.schema.categories:
        _categories(page.section("Categories"), model, cases, labels)


def _blend(section: Section, blend: dict[str, dict[str, float]]) -> None:
    section.text(
        "The answers come from several models of the classes, whose log likelihoods are added with "
        "the weights that did best on held-out data. The Gaussians drawn above are a summary."
    )
    section.table(["Model", "Weight"], ([name, f"{w:.2f}"] for name, w in blend["weights"].items()))
    ranked = sorted(blend["relevance"].items(), key=lambda pair: -pair[1])
    section.details("How much each feature has to do with the classes").table(
        ["Feature", "Share of the relevance"], ([name, percent(share)] for name, share in ranked)
    )


def _categories(section: Section, model: TableModel, cases: Cases, labels: Array) -> None:
    section.text("The share of each class that has each level.")
    columns = cases.rows.T[len(model.schema.numbers) :]
    for (name, levels), codes in zip(model.schema.categories.items(), columns, strict=True):
        known = (labels >= 0) & ~np.isnan(codes)
        counts = np.zeros((len(levels), len(model.legend)))
        np.add.at(counts, (codes[known].astype(int), labels[known]), 1)
        shares = counts / np.maximum(counts.sum(axis=0), 1)
        common = np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_LEVELS_SHOWN]
        section.details(name).table(
            [name, *model.legend.names], ([levels[n], *map(percent, shares[n])] for n in common)
        )


def classification_report(tally: Tally, subjects: Subjects = _ROWS) -> Page:
    model, sample, noun = tally.model, tally.sample, subjects.noun
    page = Page(f"Classified {noun}", f"{model.explanation} Colours show the answers.")
    with plot_style(), serial_blas():
        section = page.section("Result")
        facts = {noun: f"{tally.counts.sum():,}"}
        if len(sample):
            facts["mean confidence"] = percent(float(sample.probabilities.max(axis=1).mean()))
        section.facts(facts)
        for note in tally.notes:
            section.warning(note)
        section.table(*overview.count_table(tally))
        section.text(f"In training: {validation_text(model, noun)}")
        if text := overview.agreement_text(tally):
            section = page.section("Against the table's labels")
            section.text(text)
            section.figure(confusion_figure(tally.confusion))
            discriminants.add_roc(section, model, sample, tally.decision, f"{len(sample):,} {noun}")
        for title, cases in (("As asked", tally.asked), ("Least certain", tally.doubtful)):
            if len(cases):
                section = page.section(title)
                section.text(f"{len(cases)} of the {tally.counts.sum():,} {noun}.")
                add_cases(section, model, cases, tally.priors, subjects)
        _explain(page, model, sample, sample.labels, tally.priors, tally.decision)
    return page


def projection_report(table: TableSource, model: TableModel) -> Page:
    """The sphered and Fisher views of a sample of the table, coloured by LDA's answers."""
    lda, schema = model.discriminant, Schema(model.schema.numbers)
    parts = (
        Reservoir.of(_MOST_DRAWN, tickets_of(batch.lines), schema.encode(batch))
        for batch in table_batches(table)
    )
    (rows,) = reduce(Reservoir.merged, parts).columns
    answers = lda.values(rows).argmax(axis=1)
    view = ClassView(lda.classes, lda.priors, model.legend, schema.numbers, rows, answers)
    page = Page("Projected rows", "Colours show the class that LDA gives each row.")
    with plot_style(), serial_blas():
        discriminants.add_spaces(page.section("Sphered and Fisher views"), view, lda)
        discriminants.add_coefficients(page.section("The linear discriminant functions"), model)
    return page


def cluster_report(found: Clustering) -> Page:
    from bayesight.learning.clusters import cluster_table
    from bayesight.report.clusters import add_cluster_sections  # loads the compiler

    page = Page("Clusters of rows", found.explanation)
    section = page.section("Result")
    for note in found.notes:
        section.warning(note)
    section.table(*cluster_table(found.mixture, found.counts, found.features, "rows"))
    legend = Legend.of_ids(range(1, len(found.mixture) + 1))
    add_cluster_sections(page, found.rows, found.mixture, found.features, legend)
    return page
