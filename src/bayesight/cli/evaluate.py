"""`bayesight evaluate`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import click

from bayesight.cli import options, scenes
from bayesight.cli.console import area_unit, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from bayesight.pixels import Assessment


@click.command("evaluate")
@click.argument("class_map", metavar="MAP")
@scenes.labels("--truth", required=True)
@click.option(
    "--sample",
    type=click.Choice(["random", "stratified"], case_sensitive=False),
    help="How the reference pixels were drawn, if at random or at random within each map class. "
    "Adds error-adjusted areas with 95% intervals.",
)
@options.as_json
def command(class_map: str, labels: Any, as_json: bool, **settings: Any) -> None:
    """Score a map against reference labels.

    Use labels that the model was not trained on. Reference pixels that the map leaves out count
    as wrong. Recall is the producer's accuracy, and precision the user's.

    \b
    bayesight evaluate map.tif --truth points.gpkg --field class --sample stratified
    """
    from bayesight.pixels import assess

    with progress_bar() as progress:
        assessment = assess(class_map, labels, progress=progress, **settings)
    if as_json:
        print_json(assessment.describe())
        return
    _print_confusion(assessment)
    _print_classes(assessment)


def _print_confusion(assessment: Assessment) -> None:
    confusion, legend = assessment.confusion, assessment.legend
    click.echo(
        f"Accuracy {confusion.accuracy:.1%} ({confusion.matrix.trace():,} of "
        f"{confusion.counts.sum():,} reference pixels), kappa "
        + ("undefined" if math.isnan(confusion.kappa) else f"{confusion.kappa:.3f}")
    )
    if unmapped := confusion.unanswered.sum():
        click.echo(f"The map has no class at {unmapped:,} of them, which count as wrong.")
    click.echo(str(assessment.left_out))
    if adjusted := assessment.adjusted:
        accuracy, (low, high) = adjusted.accuracy.value, adjusted.accuracy.interval
        click.echo(
            f"Area-weighted accuracy {accuracy:.1%} (95% interval {low:.1%} to {high:.1%})"
            + (", over the mapped area only" if confusion.unanswered.any() else "")
        )
    click.echo()
    answers = [*legend.ids, "unmapped"] if confusion.unanswered.any() else legend.ids
    names = (
        n if n == str(i) else f"{i} {n}" for i, n in zip(legend.ids, legend.names, strict=True)
    )
    rows = ([name, *row[: len(answers)]] for name, row in zip(names, confusion.counts, strict=True))
    print_table(["Reference \\ map", *answers], rows)
    click.echo()


def _print_classes(assessment: Assessment) -> None:
    from bayesight.evaluate.confusion import percent

    confusion, adjusted = assessment.confusion, assessment.adjusted
    recall, precision = (
        (adjusted.recall.value if adjusted else confusion.recall),
        confusion.precision,
    )
    columns: dict[str, Any] = {
        "Class": confusion.names,
        "Area-weighted recall" if adjusted else "Recall": map(percent, recall),
        "Precision": map(percent, precision),
        "Mapped pixels": [f"{count:,}" for count in assessment.pixels],
    }
    unit, size = area_unit(assessment.areas)
    if assessment.areas is not None:
        columns[f"Mapped {unit}"] = [f"{area / size:,.2f}" for area in assessment.areas]
    if adjusted:
        area = adjusted.area
        columns[f"Adjusted {unit}"] = map("{:,.2f}".format, area.value / size)
        columns["+/- 1.96 s.e."] = map("{:,.2f}".format, area.margin / size)
        columns["95% interval"] = [f"{a:,.2f} to {b:,.2f}" for a, b in area.interval / size]
    print_table(list(columns), zip(*columns.values(), strict=True))
