"""The options that the commands of `bayesight objects` share."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayesight.cli import options
from bayesight.io.outputs import check_outputs

if TYPE_CHECKING:
    from bayesight.objects import Batch, Finder
    from bayesight.tables import Prediction

images = click.argument(
    "images", nargs=-1, required=True, type=options.EXISTING, metavar="IMAGE|FOLDER..."
)
_outlines = click.option(
    "--outlines",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Also write each picture with its objects outlined and named.",
)
pixel_size = click.option(
    "--pixel-size",
    type=click.FloatRange(0, min_open=True),
    metavar="LENGTH",
    help="The side of a pixel, in the unit that sizes should have.  [default: the file's]",
)
bands = click.option(
    "--bands", metavar="LIST", help="One or three channels to find objects in, by name or number."
)
dinov2 = click.option(
    "--dinov2",
    is_flag=True,
    help="Also learn from DINOv2's features. Slower; needs the 'dinov2' extra: an 88 MB download.",
)
dinov2_folder = click.option(
    "--dinov2-folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Read DINOv2's weights from this folder.",
)
for_each_picture = options.stacked(
    options.new_file(
        "--counts", kind="table", metavar="F.csv", help="Also write each picture's counts."
    ),
    _outlines,
    click.option(
        "--instances",
        type=click.Path(file_okay=False, path_type=Path),
        metavar="FOLDER",
        help="Also write each picture's objects as a label image.",
    ),
    click.option(
        "--rois",
        multiple=True,
        type=click.Choice(["imagej", "qupath"], case_sensitive=False),
        help="Write the instances as outlines for this program too.",
    ),
)
force = click.option("--force", is_flag=True, help="Count although the result is implausible.")
_finding = options.stacked(
    click.option(
        "--finder", "taught", type=options.EXISTING_FILE, help="A finder that `teach` wrote."
    ),
    click.option(
        "--ground",
        type=click.Choice(["auto", "light", "dark"], case_sensitive=False),
        help="Which side is the background, where objects crowd it out.",
    ),
    click.option(
        "--split/--no-split", default=None, help="Part objects that touch.  [default: split]"
    ),
    click.option(
        "--min-area", type=click.IntRange(min=1), metavar="PIXELS", help="Drop anything smaller."
    ),
    click.option(
        "--max-area", type=click.IntRange(min=1), metavar="PIXELS", help="Drop anything larger."
    ),
    click.option(
        "--region",
        metavar="PLACE",
        help="Search only LEFT,TOP,RIGHT,BOTTOM, a circle X,Y,RADIUS, or a mask or polygons.",
    ),
    click.option(
        "--single/--no-single", default=None, help="Each picture shows one specimen, in any pieces."
    ),
    bands,
    click.option("--mask", type=options.EXISTING, help="Objects are this mask's regions."),
    click.option("--label-image", type=options.EXISTING, help="Objects are this image's values."),
    click.option(
        "--class-map",
        type=options.EXISTING,
        help="Objects are the patches of this map, or its probabilities.",
    ),
    click.option(
        "--class", "classes", multiple=True, metavar="NAME", help="Only these of the map."
    ),
)


def finding(command: Callable[..., None]) -> Callable[..., None]:
    """The options for finding objects, passed to the command as `finder`."""

    @_finding
    @functools.wraps(command)
    def with_finder(**arguments: Any) -> None:
        from bayesight.objects import Finder, TaughtFinder

        settings = {each.name: arguments.pop(each.name, None) for each in fields(Finder)}
        if file := settings["taught"]:
            written = [arguments.get(name) for name in ("output", "counts", "report")]
            check_outputs(written, [file], arguments["overwrite"])
            settings["taught"] = TaughtFinder.load(file).with_dinov2(arguments["dinov2_folder"])
        command(finder=Finder(**settings), **arguments)

    return with_finder


@dataclass(frozen=True)
class Folders:
    """The outputs that have a file for each picture."""

    outlines: Path | None = None
    instances: Path | None = None
    rois: Sequence[str] = ()

    def check(self, pictures: Sequence[Path], finder: Finder, overwrite: bool) -> None:
        from bayesight.objects.instances import instance_suffixes
        from bayesight.objects.outputs import planned_files

        if self.rois and not self.instances:
            raise click.UsageError("--rois needs --instances, the folder that they go in.")
        for folder, suffixes in (
            (self.outlines, [".png"]),
            (self.instances, instance_suffixes(self.rois)),
        ):
            if folder:
                planned_files(pictures, folder, suffixes, finder.files, overwrite)

    def write(self, batch: Batch, prediction: Prediction | None, **settings: Any) -> None:
        from bayesight import objects

        if self.outlines:
            objects.write_outlines(batch, self.outlines, prediction, **settings)
        if self.instances:
            objects.write_instances(batch, self.instances, prediction, rois=self.rois, **settings)
