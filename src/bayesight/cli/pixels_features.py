"""`bayesight pixels features`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayesight.cli import options, scenes
from bayesight.cli.console import print_json, print_table, progress_bar
from bayesight.cli.help import SectionedCommand
from bayesight.cli.rows import print_written
from bayesight.features.planes.request import USUAL_FEATURES
from bayesight.io.outputs import check_outputs

if TYPE_CHECKING:
    from bayesight.pixels import Scene


@click.command("features", cls=SectionedCommand)
@scenes.scene
@click.option(
    "--features",
    metavar="LIST",
    help=f"Words from the list above.  [default: {USUAL_FEATURES}; with many bands, mnf first]",
)
@scenes.labels()
@options.output("The GeoTIFF to write, with a named float32 band for each feature.")
@scenes.storage
@scenes.tiles
@options.overwrite
@options.as_json
def command(
    scene: Scene,
    output: Path,
    compress: str,
    cog: bool,
    overwrite: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Write features of an image as named bands.

    \b
    bands                 the bands themselves
    smooth[:S]            the local mean of each band, at a scale of S pixels
    gradient[:S]          the strength of edges in each band
    variance[:S]          the local variance of each band
    texture[:S]           contrast at a distance of S pixels, in four directions
    ridge[:S]             slope, curvature and anisotropy: lines and blobs
    pca[:N], mnf[:N]      N components, by variance or by signal to noise
    fisher[:N]            the N axes that best part the classes in --labels
    ndvi[:NIR/RED]        the vegetation index; bands by name or number
    ratio:A/B             (A - B) / (A + B) of any two bands

    Without S, a filter is made at 1, 2 and 4 pixels.

    \b
    bayesight pixels features scene.tif --features pca:3,smooth:2,ndvi:4/3 -o features.tif
    """
    from bayesight.pixels.feature_images import FeatureMaker

    check_outputs([output], [*scene.files, *scenes.label_files(settings["labels"])], overwrite)
    with progress_bar() as progress:
        maker = FeatureMaker(scene, progress=progress, **settings)
        maker.write(output, compress=compress, cog=cog, overwrite=overwrite)
    if as_json:
        print_json({"image": str(output), "features": maker.names})
    else:
        print_table(["Feature", "Band"], ([name, j] for j, name in enumerate(maker.names, start=1)))
        print_written(output)
