"""`bayesight map`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click

from bayesight.cli import options, paint, scenes
from bayesight.cli.console import area_unit, print_json, print_table, progress_bar
from bayesight.cli.rows import print_written

if TYPE_CHECKING:
    from bayesight.maps import Classes

_map = click.argument("class_map", metavar="MAP")
_finishing = options.stacked(options.overwrite, options.as_json)


@click.group("map")
def command() -> None:
    """Sieve, merge, vectorise, sample and compare finished maps."""


def _run(job: Callable[..., Any], as_json: bool, settings: dict[str, Any]) -> Any:
    """The job's result, unless it has been printed as JSON."""
    with progress_bar() as progress:
        result = job(progress=progress, **settings)
    if as_json:
        print_json({"output": str(settings["output"]), **result.describe()})
    return None if as_json else result


def _print_classes(found: Classes, more: dict[str, Iterable[str]] | None = None) -> None:
    columns: dict[str, Iterable[object]] = {
        "Class": found.legend.names,
        "Id": found.legend.ids,
        "Pixels": map("{:,}".format, found.pixels),
    }
    if found.areas is not None:
        unit, size = area_unit(found.areas)
        columns[f"Area, {unit}"] = map("{:,.2f}".format, found.areas / size)
    columns |= more or {}
    print_table(list(columns), zip(*columns.values(), strict=True))


@command.command()
@_map
@click.option("--min-pixels", type=click.IntRange(min=1), metavar="N", help="The smallest patch.")
@click.option("--min-area", type=float, metavar="M2", help="The same in square metres.")
@click.option(
    "--connectivity",
    type=click.Choice([4, 8]),
    default=4,
    show_default=True,
    help="With 8, pixels that share only a corner are one patch.",
)
@options.output("The map to write.")
@scenes.storage
@_finishing
def sieve(as_json: bool, **settings: Any) -> None:
    """Give small patches the class of their largest neighbour.

    \b
    bayesight map sieve map.tif --min-area 5000 -o sieved.tif
    """
    from bayesight import maps

    if (settings["min_pixels"] is None) == (settings["min_area"] is None):
        raise click.UsageError("Give either --min-pixels or --min-area.")
    if found := _run(maps.sieve, as_json, settings):
        share = found.changed_pixels / found.pixels.sum()
        click.echo(
            f"Patches under {found.min_pixels:,} pixels joined their neighbours: "
            f"{found.changed_pixels:,} pixels, {share:.1%} of the map."
        )
        _print_classes(found)
        print_written(settings["output"])


@command.command()
@_map
@click.argument("merges", nargs=-1, required=True, metavar="NEW=OLD,OLD...")
@options.output("The map to write.")
@scenes.layer_output("probabilities", "If MAP holds probabilities, also write their sums.")
@scenes.storage
@_finishing
def merge(as_json: bool, **settings: Any) -> None:
    """Merge or rename classes, given by name or id.

    MAP may be a file of probabilities. They are summed, and then the likeliest class is chosen.

    \b
    bayesight map merge map.tif wood=oak,pine open=grass,crop -o merged.tif
    """
    from bayesight import maps

    if found := _run(maps.merge, as_json, settings):
        _print_classes(found)
        print_written(settings["output"], settings["probabilities"])


@command.command()
@_map
@options.output("The GeoPackage, GeoJSON or FlatGeobuf to write.")
@_finishing
def polygons(as_json: bool, **settings: Any) -> None:
    """Write each patch as a polygon with its class, name and area.

    \b
    bayesight map polygons sieved.tif -o map.gpkg
    """
    from bayesight import maps

    if found := _run(maps.polygons, as_json, settings):
        _print_classes(found, {"Polygons": map("{:,}".format, found.counts)})
        print_written(settings["output"])


@command.command()
@_map
@click.option("-n", "n", type=int, required=True, metavar="N", help="How many points.")
@click.option(
    "--accuracy",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="X",
    default=0.8,
    show_default=True,
    help="How often you expect a class to be right, for the precision that is foretold.",
)
@click.option(
    "--seed", type=click.IntRange(min=0), metavar="N", default=0, help="Draw other points."
)
@options.output("The GeoPackage, GeoJSON, CSV or xlsx to write.")
@_finishing
def sample(as_json: bool, **settings: Any) -> None:
    """Draw a stratified random sample to check a map by.

    Fill in its `reference` column, and give it to `bayesight evaluate --sample stratified`.

    \b
    bayesight map sample map.tif -n 300 -o points.gpkg
    """
    from bayesight import maps
    from bayesight.evaluate.confusion import percent

    if found := _run(maps.sample, as_json, settings):
        expected, (unit, size) = found.expected, area_unit(found.areas)
        margins: dict[str, Iterable[str]] = {
            "Points": map("{:,}".format, found.points),
            "Precision +/-": map(percent, expected.precision.margin),
            f"Area +/-, {unit}": map("{:,.2f}".format, expected.area.margin / size),
            "95% interval": (f"{a:,.2f} to {b:,.2f}" for a, b in expected.area.interval / size),
        }
        _print_classes(found, margins)
        click.echo(
            f"If the map is {found.assumed_accuracy:.0%} right, {found.points.sum():,} points "
            f"will give its accuracy to +/- {expected.accuracy.margin:.1%} (95% interval)."
        )
        print_written(settings["output"])
        click.echo(
            "Fill in the column 'reference', then run: bayesight evaluate "
            f"{settings['class_map']} --truth {settings['output']} --sample stratified"
        )


command.add_command(paint.check)


@command.command()
@click.argument("before")
@click.argument("after")
@options.output("The map of from-to classes to write.")
@scenes.layer_output("probability", "Also write the probability of change.")
@options.new_file(
    "--areas",
    kind="table",
    metavar="F.csv",
    help="Also write the table of areas.",
)
@click.option(
    "--prior",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="X",
    default=0.1,
    show_default=True,
    help="The share of the ground that you expect to have changed.",
)
@click.option(
    "--patch", type=int, default=3, show_default=True, help="The side of the smallest change: odd."
)
@scenes.storage
@options.threads
@_finishing
def change(as_json: bool, **settings: Any) -> None:
    """Map what changed between two dates.

    BEFORE and AFTER are the files that `pixels classify --probabilities` writes.

    \b
    bayesight map change 2020.tif 2024.tif -o change.tif --probability sure.tif
    """
    from bayesight import maps

    if found := _run(maps.change, as_json, settings):
        click.echo(f"{found.changed_share:.2%} of the ground has changed.")
        _print_classes(found)
        print_written(settings["output"], settings["probability"], settings["areas"])
