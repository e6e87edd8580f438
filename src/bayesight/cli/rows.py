"""Options and printing shared by the commands for tables, objects and photos."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayesight.cli import options
from bayesight.cli.console import print_table

if TYPE_CHECKING:
    from bayesight.tables import TableModel, Tally

model = click.option("--model", required=True, type=options.EXISTING_FILE, help="A saved model.")
force = click.option(
    "--force", is_flag=True, help="Go on although most of the input fits no class."
)
deciding = options.stacked(
    options.priors,
    options.decision,
    click.option(
        "--discriminants", is_flag=True, help="Also write each class's discriminant, d_<class>."
    ),
    force,
)
finishing = options.stacked(options.report, options.overwrite, options.as_json)


def check_explain(explain: Sequence[object], report: Path | None) -> None:
    if explain and not report:
        raise click.UsageError("--explain needs --report, which is where the evidence is shown.")


def training_facts(model: TableModel) -> dict[str, Any]:
    names = model.legend.names
    return {
        "method": model.method,
        "explanation": model.explanation,
        "numbers": model.schema.numbers,
        "categories": model.schema.categories,
        "identifiers": model.identifiers,
        "classes": model.legend.to_json(),
        "examples": dict(zip(names, model.counts.tolist(), strict=True)),
        "held_out": model.held_out and model.held_out.describe(),
        "decision": model.thresholds().describe(names) if model.has_thresholds else None,
        "warnings": model.notes,
    }


def print_training(model: TableModel, samples: str) -> None:
    from bayesight.learning.overview import validation_text
    from bayesight.tables import overview

    click.echo(validation_text(model, samples))
    print_table(*overview.class_table(model, samples))
    click.echo(f"{model.explanation} {overview.columns_text(model)}".strip())
    if model.has_thresholds:
        print_table(*overview.threshold_table(model, model.thresholds()))


def print_counts(tally: Tally) -> None:
    from bayesight.tables.overview import count_table

    print_table(*count_table(tally))


def print_written(*files: Path | None) -> None:
    if any(files):
        click.echo(f"Wrote {', '.join(str(file) for file in files if file)}")


def print_next(before: str, file: Path, after: str) -> None:
    click.echo(f"Next: bayesight {before} {shlex.quote(str(file))} {after}")


def fail_if_skipped(skipped: int, done: int) -> None:
    """End a batch, whose outputs are written, with status 1 if it had to leave pictures out."""
    if skipped:
        raise click.ClickException(f"{skipped:,} of the {skipped + done:,} pictures were skipped.")
