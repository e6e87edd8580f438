"""`bayesight demo`."""

from pathlib import Path

import click

from bayesight.cli import options
from bayesight.cli.console import progress_bar
from bayesight.io.outputs import check_outputs

_CREDIT = (
    "Indian Pines, AVIRIS, 12 June 1992. Image and ground truth: Baumgardner, Biehl and Landgrebe "
    "(2015), Purdue University Research Repository, doi:10.4231/R7RX991C, CC BY 3.0."
)


@click.command("demo")
@click.argument(
    "folder",
    metavar="[DIR]",
    type=click.Path(file_okay=False, path_type=Path),
    default="bayesight-demo",
)
@options.overwrite
def command(folder: Path, overwrite: bool) -> None:
    """Map a real scene that comes with bayesight.

    Writes map.tif and report.html to DIR (default: bayesight-demo). It needs no network.
    """
    from bayesight import pixels
    from bayesight.data import INDIAN_PINES, INDIAN_PINES_TEST, INDIAN_PINES_TRAINING
    from bayesight.report.pixels import pixel_report

    folder.mkdir(parents=True, exist_ok=True)
    class_map, report = folder / "map.tif", folder / "report.html"
    check_outputs([class_map, report], overwrite=overwrite)
    with progress_bar() as progress:
        model = pixels.train(INDIAN_PINES, INDIAN_PINES_TRAINING, progress=progress)
        summary = pixels.classify(
            INDIAN_PINES, model, class_map, overwrite=overwrite, preview=True, progress=progress
        )
    page = pixel_report(model, summary)
    page.section("Source").text(_CREDIT)
    page.write(report, overwrite)
    tested = pixels.assess(class_map, INDIAN_PINES_TEST).confusion
    click.echo(
        f"Mapped {len(model.legend)} kinds of land cover in a {len(model.bands)}-band image of "
        f"farmland, from {model.counts.sum():,} labelled pixels.\n"
        f"The map is right on {tested.accuracy:.1%} of {tested.counts.sum():,} other labelled "
        "pixels of the same fields.\n\n"
        f"Open {report} to see the map, how sure it is, and why. {class_map} opens in any GIS.\n\n"
        "On your own image:\n"
        "  bayesight pixels classify IMAGE --labels LABELS -o map.tif --report report.html\n"
        "With no labels yet:\n"
        f"  bayesight paint IMAGE\n\n{_CREDIT}"
    )
