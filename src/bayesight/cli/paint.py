"""The commands that work in the browser: `paint`, and one each for maps, objects and video."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from bayesight.cli import options, scenes
from bayesight.cli.allocator import keep_freed_memory
from bayesight.cli.help import SectionedCommand


def _in_browser(default: str, forced: str) -> Callable[[options.F], options.F]:
    return options.stacked(
        click.option(
            "--project",
            type=click.Path(file_okay=False, path_type=Path),
            metavar="DIR",
            help=f"The folder for the work and its exports.  [default: {default}]",
        ),
        click.option("--force", is_flag=True, help=f"Go on although {forced}."),
        click.option(
            "--port",
            type=click.IntRange(0, 65535),
            default=0,
            metavar="N",
            help="The port to serve on, for this machine only.  [default: any free one]",
        ),
        click.option("--no-browser", is_flag=True, help="Only print the page's address."),
    )


def _serve(verb: str, workspace: Any, port: int, no_browser: bool) -> None:
    from bayesight import paint

    def announce(address: str) -> None:
        click.echo(f"{verb} at {address}")
        last = workspace.state().undo
        so_far = f" The last change was: {last}." if last else ""
        click.echo(f"All is saved in {workspace.folder}.{so_far} Press Ctrl-C to stop.")

    with workspace:
        paint.serve(workspace, port, not no_browser, announce)


def _source(scene: Any) -> Any:
    """What `scenes.scene` was given, in the form that a command can repeat."""
    from bayesight import paint, pixels

    if isinstance(scene, pixels.Scene):
        scene.close()
    given = click.get_current_context().params
    return paint.Source(**{f.name: given.get(f.name, f.default) for f in fields(paint.Source)})


@click.command("paint", cls=SectionedCommand)
@scenes.scene_or_folder
@scenes.labels()
@scenes.dinov2
@_in_browser("IMAGE.paint", "the strokes are of another picture")
def command(scene: Any, port: int, no_browser: bool, **opening: Any) -> None:
    """Label images in the browser, and watch the map appear.

    IMAGE may be a folder of pictures. Every stroke is saved as it is made, and the same command
    carries on where you stopped. Existing --labels are copied, never changed.

    \b
    bayesight paint scene.tif
    bayesight paint B*.tif --labels fields.gpkg --field crop
    bayesight paint micrographs/
    """
    from bayesight import paint

    keep_freed_memory()
    opening["dinov2"] = opening.pop("dinov2_folder") or opening["dinov2"]
    _serve("Paint", paint.Session(_source(scene), **opening), port, no_browser)


@click.command("paint")
@click.argument("pictures", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--bands", metavar="LIST", help="One or three channels to find objects in.")
@_in_browser("PICTURES.objects", "the clicks are of other pictures")
def objects(port: int, no_browser: bool, **opening: Any) -> None:
    """Click a few objects in the browser, and the rest are found.

    \b
    bayesight objects paint dishes/
    """
    from bayesight import paint

    _serve("Click objects", paint.ObjectSession(**opening), port, no_browser)


@click.command(cls=SectionedCommand)
@click.argument("class_map", type=options.EXISTING_FILE, metavar="MAP")
@scenes.scene
@click.option("--sample", required=True, type=options.EXISTING_FILE, help="From `map sample`.")
@_in_browser("SAMPLE.check", "the sample was drawn from another map")
def check(scene: Any, port: int, no_browser: bool, **opening: Any) -> None:
    """Label a sample in the browser, for the map's true accuracy.

    \b
    bayesight map check map.tif scene.tif --sample points.gpkg
    """
    from bayesight import paint

    _serve("Check", paint.MapCheck(source=_source(scene), **opening), port, no_browser)


@click.command()
@click.argument("source", metavar="VIDEO")
@click.option("--fps", type=float, help="Frames a second, in place of the video's own timestamps.")
@click.option("--start", metavar="TIME", help="The time of the first frame, as for count.")
@click.option("--detector", is_flag=True, help="Count with a pretrained detector, as for count.")
@_in_browser("VIDEO.review", "the project is of another video")
def review(port: int, no_browser: bool, **opening: Any) -> None:
    """Count in the browser, and check doubtful crossings by eye.

    \b
    bayesight video review road.mp4
    """
    from bayesight import paint

    _serve("Review", paint.VideoReview(**opening), port, no_browser)
