"""`bayesight inspect`."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from bayesight.cli import options
from bayesight.cli.console import print_json, print_table, printable
from bayesight.errors import ModelFileError, listing

# For each kind of model file, the class with `load(path)` and `describe()`.
KINDS = {
    "orientation": "bayesight.photos:OrientationModel",
    "scene": "bayesight.photos:SceneModel",
    "pixels": "bayesight.pixels:PixelModel",
    "table": "bayesight.tables:TableModel",
    "objects": "bayesight.objects:ObjectModel",
    "finder": "bayesight.objects:TaughtFinder",
}
_OF_USERS_NAMES = "relevance", "categories"
_MOST_COLUMNS = 16
_MOST_NESTED_NAMES = 4


@click.command("inspect")
@click.argument("model", type=options.EXISTING_FILE)
@options.as_json
def command(model: Path, as_json: bool) -> None:
    """Show what a model has learned.

    For Gaussian classes: priors, means, covariances, eigenvalues and eigenvectors.
    """
    from bayesight.io.modelfile import open_model

    with open_model(model) as stored:
        kind = stored.kind
    if kind not in KINDS:
        raise ModelFileError(f"{model} is a model of unknown kind {kind!r}. Upgrade bayesight.")
    module, _, name = KINDS[kind].partition(":")
    description = {"kind": kind, **getattr(import_module(module), name).load(model).describe()}
    if as_json:
        print_json(description)
    else:
        _print_mapping(description, "", description.get("features", []))


def _print_mapping(
    mapping: Mapping[str, Any], indent: str, features: list[str], users: bool = False
) -> None:
    """Print a description as an outline; arrays with a column per feature get their names."""
    features = mapping.get("features", features)
    for key, value in mapping.items():
        title = indent + printable(key if users or key in features else str(key).replace("_", " "))
        if isinstance(value, list | tuple) and not value:
            continue
        if key == "details":
            click.echo(f"{title}: see --json")
        elif getattr(value, "ndim", 0):
            _print_array(title, value, features, named_rows=key == "covariance")
        elif isinstance(value, Mapping):
            click.echo(f"{title}:")
            _print_mapping(value, f"{indent}  ", features, users or key in _OF_USERS_NAMES)
        elif isinstance(value, list | tuple) and isinstance(value[0], Mapping):
            for number, item in enumerate(value, start=1):
                click.secho(f"\n{title} ({number} of {len(value)}):", bold=True)
                _print_mapping(item, f"{indent}  ", features)
        elif isinstance(value, list | tuple):
            most = _MOST_NESTED_NAMES if indent and key == "features" else len(value)
            click.echo(f"{title}: {listing(map(_short, value), most)}")
        elif value is not None:
            click.echo(f"{title}: {_short(value)}")


def _print_array(title: str, array: Any, features: list[str], named_rows: bool) -> None:
    columns = array.shape[-1]
    if array.ndim == 1 and (columns > _MOST_COLUMNS or columns != len(features)):
        click.echo(f"{title}: {', '.join(map(_short, array))}")
    elif columns > _MOST_COLUMNS or array.size > _MOST_COLUMNS**3:
        click.echo(f"{title}: {' x '.join(map(str, array.shape))} values (see --json)")
    else:
        rows = array.reshape(-1, columns)
        numbered = "eigenvalues" in title or columns != len(features)
        header = range(1, columns + 1) if numbered else features
        names = features if named_rows else range(1, len(rows) + 1) if array.ndim > 1 else [""]
        indent = " " * (len(title) - len(title.lstrip()) + 2)
        print_table(
            [title, *header],
            ([f"{indent}{n}", *map(_short, row)] for n, row in zip(names, rows, strict=True)),
        )


def _short(value: Any) -> str:
    return f"{value:.5g}" if isinstance(value, float) else printable(value)
