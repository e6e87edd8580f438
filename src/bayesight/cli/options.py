"""Options that mean the same in every command."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from bayesight.io.outputs import check_extension, check_outputs

F = TypeVar("F", bound=Callable[..., Any])

EXISTING = click.Path(exists=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)


def stacked(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """Several options as one decorator."""

    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def new_file(*names: str, kind: str = "", **settings: Any) -> Callable[[F], F]:
    """An output. The extension of a "table", "model" or "report" is checked before any work."""

    def checked(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
        check_extension(path, kind)
        return path

    return click.option(*names, type=NEW_FILE, callback=checked, **settings)


def output(help: str, kind: str = "") -> Callable[[F], F]:
    return new_file("-o", "--output", kind=kind, required=True, help=help)


overwrite = click.option("--overwrite", is_flag=True, help="Replace outputs that already exist.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead.")
report = new_file(
    "--report", kind="report", metavar="FILE.html", help="Also write an offline HTML report."
)
threads = click.option(
    "--threads",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Threads to use.  [default: every core]",
)


def _known_method(context: click.Context, parameter: click.Parameter, name: str) -> str:
    from bayesight.learning.methods import AUTO, METHODS  # `--help` does not wait for NumPy

    choice = click.Choice([AUTO, *METHODS], case_sensitive=False)
    return str(choice.convert(name, parameter, context))


method = click.option(
    "--method",
    metavar="NAME",
    callback=_known_method,
    default="auto",
    show_default=True,
    help="auto for the best that bayesight can do, or a textbook rule such as mindist, naive, "
    "lda, qda, rda, mixture or histogram.",
)
components = click.option(
    "--components",
    type=click.IntRange(1, 64),
    metavar="N",
    help="Gaussians per class, for --method mixture.  [default: by BIC, up to 6]",
)
priors = click.option(
    "--priors",
    default="auto",
    show_default=True,
    metavar="auto|equal|training|NAME=P,...",
    help="How common each class is before the evidence is seen.",
)


def costs(command: Callable[..., Any]) -> Callable[..., Any]:
    """A file's costs arrive as a mapping; anything else is left for `Decision.stated` to read."""

    @click.option(
        "--costs",
        metavar="FILE|TRUE:DECIDED=COST,...",
        help="Decide for the least expected cost. Errors not named cost 1. A file has a row for "
        "each true class and a column for each decision.",
    )
    @functools.wraps(command)
    def with_costs(costs: str | None, **arguments: Any) -> Any:
        if costs is None or not os.path.isfile(costs):  # noqa: PTH113 (Path raises on long text)
            return command(costs=costs, **arguments)
        from bayesight.io.tables.costs import read_costs

        files = (each for each in arguments.values() if isinstance(each, Path) and each.is_file())
        check_outputs([file for file in files if file.samefile(costs)], [costs])
        return command(costs=read_costs(costs), **arguments)

    return with_costs


abstain = click.option(
    "--abstain",
    "abstain_below",
    type=click.FloatRange(0, 1),
    default=0.0,
    metavar="P",
    help="Give no class where the confidence is below P.",
)
decision = stacked(costs, abstain)


def class_reading(**settings: Any) -> list[Callable[[F], F]]:
    """The answers to what labels leave open."""
    return [
        click.option(
            "--unlabelled",
            multiple=True,
            metavar="VALUE|none",
            help="A value of the labels that means no class. With none, 0 is a class too.",
            **settings,
        ),
        click.option(
            "--spellings",
            type=click.Choice(["join", "keep"]),
            help="Whether names such as Oak and oak are one or two.",
            **settings,
        ),
    ]
