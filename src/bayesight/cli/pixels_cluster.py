"""`bayesight pixels cluster`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from bayesight.cli import clusters, options, pixels_folders, scenes
from bayesight.cli.console import print_json, print_table, progress_bar
from bayesight.cli.help import SectionedCommand
from bayesight.cli.rows import print_written


@click.command("cluster", cls=SectionedCommand)
@scenes.scene_or_folder
@scenes.output("The cluster map: .tif, .png, .vrt (over tiles) or .zarr.")
@scenes.layer_output("probabilities", "Also write each cluster's responsibility, a band each.")
@scenes.layer_output("confidence", "Also write the responsibility of the mapped cluster.")
@clusters.searching
@click.option(
    "--sample",
    type=click.IntRange(min=2),
    metavar="N",
    help="Pixels to fit to.  [default: 100,000; fewer above 20 bands]",
)
@scenes.storage
@options.stacked(options.report, scenes.tiles, scenes.scheduler, options.overwrite, options.as_json)
def command(scene: Any, output: Path, report: Path | None, as_json: bool, **settings: Any) -> None:
    """Group the pixels of an image, with no labels.

    \b
    bayesight pixels cluster scene.tif -o clusters.tif --report report.html
    bayesight pixels cluster B*.tif -k 6 -o clusters.tif --probabilities soft.tif
    """
    from bayesight import pixels
    from bayesight.io.maps.writing import check_maps

    if not isinstance(scene, pixels.Scene):
        pixels_folders.cluster(scene, output, report, as_json, settings)
        return
    files = [output, settings["probabilities"], settings["confidence"], report]
    check_maps(files, scene.files, settings["overwrite"])
    with progress_bar() as progress:
        summary = pixels.cluster(scene, output, preview=bool(report), progress=progress, **settings)
    if report:
        from bayesight.report.pixel_clusters import cluster_report

        cluster_report(summary).write(report, settings["overwrite"])
    if as_json:
        print_json({"map": str(output), **summary.describe()})
    else:
        click.echo(summary.clusters.explanation)
        print_table(*summary.table())
        print_written(*files)
