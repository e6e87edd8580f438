"""`bayesight table`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayesight.cli import clusters, options, rows
from bayesight.cli.allocator import keep_freed_memory
from bayesight.cli.console import print_json, print_table, progress_bar
from bayesight.cli.help import SectionedGroup
from bayesight.io.outputs import check_outputs

if TYPE_CHECKING:
    from bayesight.tables import TableFile

_reading = options.stacked(
    click.argument("table", type=options.EXISTING_FILE),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet.  [default: the first table]"),
    click.option(
        "--decimal",
        type=click.Choice(["point", "comma"], case_sensitive=False),
        help="The decimal mark, for a table whose numbers do not show it.",
    ),
    click.option(
        "--dates",
        type=click.Choice(["day-first", "month-first"], case_sensitive=False),
        help="How to read 01/02/2024, in a column whose dates do not show it.",
    ),
    click.option("--encoding", metavar="NAME", help="Such as cp1252 or utf-16.  [default: utf-8]"),
)
_columns = options.stacked(
    click.option("--ignore", multiple=True, metavar="COLUMN", help="Do not learn from these."),
    click.option("--use", multiple=True, metavar="COLUMN", help="Learn from these only."),
)


def _table(command: Callable[..., None]) -> Callable[..., None]:
    """TABLE and the options for reading it, passed to the command as `table`."""

    @_reading
    @functools.wraps(command)
    def with_table(
        table: Path, sheet: str, decimal: str, encoding: str, dates: str, **others: Any
    ) -> None:
        from bayesight.io.tables.tablefile import TableFile

        mark = {"point": ".", "comma": ","}.get(decimal)
        command(table=TableFile(table, sheet, mark, encoding or "utf-8-sig", dates), **others)

    return with_table


@click.group("table", cls=SectionedGroup)
def command() -> None:
    """Classify, project and cluster rows of CSV, xlsx or Parquet."""
    keep_freed_memory()


@command.command()
@_table
@click.option("--label", required=True, metavar="COLUMN", help="The column of classes.")
@_columns
@click.option("--categorical", multiple=True, metavar="COLUMN", help="Numbers that are only codes.")
@click.option("--numeric", multiple=True, metavar="COLUMN", help="Measurements named like ids.")
@options.stacked(*options.class_reading())
@click.option(
    "--group",
    metavar="COLUMN|none",
    help="Rows that belong together, and are held out together.  [default: any repeats found]",
)
@options.method
@options.components
@options.priors
@options.output("The model file to write.", "model")
@rows.finishing
def train(
    table: TableFile,
    output: Path,
    report: Path | None,
    overwrite: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Learn classes from labelled rows, and save the model.

    \b
    bayesight table train beans.csv --label variety -o beans.model --report beans.html
    """
    from bayesight import tables

    check_outputs([output, report], [table.path], overwrite)
    with progress_bar() as progress:
        model = tables.train(table, progress=progress, **settings)
    model.save(output, overwrite)
    if report:
        from bayesight.report.tables import training_report

        training_report(model).write(report, overwrite)
    if as_json:
        print_json({"model": str(output), **rows.training_facts(model)})
    else:
        rows.print_written(output, report)
        rows.print_training(model, "rows")
        rows.print_next("table classify TABLE --model", output, "-o classified.csv")


@command.command()
@_table
@rows.model
@options.output("The table to write: the input, then predicted, confidence and p_<class>.", "table")
@rows.deciding
@click.option(
    "--explain",
    type=int,
    multiple=True,
    metavar="ROW",
    help="Show this row's evidence by feature in the report. Rows count as in a spreadsheet.",
)
@options.threads
@rows.finishing
def classify(
    table: TableFile, model: Path, output: Path, report: Path | None, as_json: bool, **settings: Any
) -> None:
    """Give each row a class and its probabilities.

    \b
    bayesight table classify new.xlsx --model beans.model -o classified.csv
    bayesight table classify parts.csv --model qc.model -o out.csv --costs faulty=20 --abstain 0.9
    """
    from bayesight import tables
    from bayesight.tables.overview import agreement_text

    rows.check_explain(settings["explain"], report)
    check_outputs([output, report], [table.path, model], settings["overwrite"])
    with progress_bar() as progress:
        trained = tables.TableModel.load(model)
        tally = tables.classify(table, trained, output, progress=progress, **settings)
    if report:
        from bayesight.report.tables import classification_report

        classification_report(tally).write(report, settings["overwrite"])
    if as_json:
        print_json({"output": str(output), **tally.describe()})
        return
    rows.print_counts(tally)
    if text := agreement_text(tally):
        click.echo(text)
    rows.print_written(output, report)


@command.command()
@_table
@rows.model
@options.output("The table to write: the input, then fisher_1... and sphered_1...", "table")
@click.option(
    "--dimensions",
    type=click.IntRange(min=1),
    metavar="N",
    help="Write only so many Fisher dimensions.",
)
@options.new_file("--means", kind="table", metavar="F.csv", help="Also write the class means.")
@rows.force
@rows.finishing
def project(
    table: TableFile,
    model: Path,
    output: Path,
    means: Path | None,
    report: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Project rows onto the discriminant axes of LDA.

    Sphering turns the pooled covariance into the identity. Fisher's dimensions are the few
    directions there along which the class means differ.
    """
    from bayesight import tables
    from bayesight.io.tables.writing import precise, table_output

    overwrite = settings["overwrite"]
    check_outputs([output, means, report], [table.path, model], overwrite)
    trained = tables.TableModel.load(model)
    centres, names = tables.projected_means(trained, settings["dimensions"]), trained.legend.names
    notes = tables.write_projection(table, trained, output, **settings)
    if means:
        with table_output(means, ["class", "prior", *centres], overwrite) as writer:
            writer.columns([names, *map(precise, [trained.priors, *centres.values()])])
    if report:
        from bayesight.report.tables import projection_report

        projection_report(table, trained).write(report, overwrite)
    separations = trained.discriminant.separations
    if as_json:
        facts = {"classes": names, "priors": trained.priors, "means": centres, "warnings": notes}
        print_json({"output": str(output), **facts, "fisher_eigenvalues": separations})
        return
    shown = [name for name in centres if name.startswith("fisher")][:8]
    lines = [[name, *(f"{centres[c][k]:.3f}" for c in shown)] for k, name in enumerate(names)]
    shares = [f"{share:.1%}" for share in separations / (separations.sum() or 1)][: len(shown)]
    print_table(["Class mean", *shown], [*lines, ["Share of separation", *shares]])
    rows.print_written(output, means, report)


@command.command()
@_table
@clusters.searching
@_columns
@options.output("The table to write: the input, then cluster, confidence and p_<cluster>.", "table")
@rows.finishing
def cluster(
    table: TableFile,
    output: Path,
    report: Path | None,
    overwrite: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Group the rows of a table, with no labels.

    \b
    bayesight table cluster beans.csv -o clusters.csv --report report.html
    bayesight table cluster beans.csv -k 4 --method kmeans -o clusters.csv
    """
    from bayesight import tables
    from bayesight.learning.clusters import cluster_table

    check_outputs([output, report], [table.path], overwrite)
    with progress_bar() as progress:
        found = tables.cluster(table, progress=progress, **settings)
    found.write(output, overwrite)
    if report:
        from bayesight.report.tables import cluster_report

        cluster_report(found).write(report, overwrite)
    if as_json:
        print_json({"output": str(output), **found.describe()})
        return
    click.echo(found.explanation)
    print_table(*cluster_table(found.mixture, found.counts, found.features, "rows"))
    rows.print_written(output, report)


@command.command()
@rows.model
@options.priors
@options.costs
@options.as_json
def threshold(model: Path, as_json: bool, **settings: Any) -> None:
    """For one feature and two classes: the threshold and both errors.

    \b
    bayesight table train fish.csv --label species --use length -o length.model
    bayesight table threshold --model length.model --priors salmon=0.3 --costs salmon=5
    """
    from bayesight.tables import TableModel
    from bayesight.tables.overview import threshold_table

    trained = TableModel.load(model)
    found = trained.thresholds(**settings)
    if as_json:
        print_json(found.describe(trained.legend.names))
    else:
        print_table(*threshold_table(trained, found))
