"""`bayesight paint`."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from bayesight.cli import scenes


@click.command("paint")
@scenes.scene
@scenes.labels()
@click.option(
    "--project",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder for the strokes and exports.  [default: IMAGE.paint]",
)
@click.option("--force", is_flag=True, help="Go on although the strokes are of another picture.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port to serve on, for this machine only.  [default: any free one]",
)
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
def command(scene: Any, port: int, no_browser: bool, **opening: Any) -> None:
    """Label an image in the browser, and watch the map appear.

    Every stroke is saved as it is made, and the same command carries on where you stopped.
    Existing --labels are copied, never changed.

    \b
    bayesight paint scene.tif
    bayesight paint B*.tif --labels fields.gpkg --field crop
    """
    from bayesight import paint

    scene.close()
    given = click.get_current_context().params
    source = paint.Source(**{field.name: given[field.name] for field in fields(paint.Source)})
    with paint.Session(source, **opening) as session:

        def announce(address: str) -> None:
            click.echo(f"Paint at {address}")
            painted = session.sheet.counts.total()
            so_far = f"which has {painted:,} painted pixels" if painted else "which is empty so far"
            click.echo(f"Strokes are saved in {session.folder}, {so_far}. Press Ctrl-C to stop.")

        paint.serve(session, port, not no_browser, announce)
