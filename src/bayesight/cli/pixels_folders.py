"""What `bayesight pixels` does and prints when its image is a folder."""

from __future__ import annotations

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayesight.cli.console import print_json, progress_bar
from bayesight.cli.rows import print_written
from bayesight.io.outputs import check_outputs

if TYPE_CHECKING:
    from bayesight.io.folders import Folder
    from bayesight.pixels import PixelModel
    from bayesight.pixels.folders.batch import FolderMaps

_LAYERS = ("confidence", "probabilities", "typicality")


def check_folders(folder: Folder, layers: list[Path | None], labels: Any) -> None:
    from bayesight.pixels.folders.batch import check_roots

    check_roots(folder, filter(None, layers), [labels] if isinstance(labels, str) else [])


def images_alone(folder: Folder, labels: str) -> Folder:
    """Labels that lie among the images are not to be mapped."""
    return folder.paired(labels)[0] if Path(labels).is_dir() else folder.without([labels])


def report_classes(
    batch: FolderMaps, model: PixelModel, path: Path, settings: dict[str, Any]
) -> None:
    from bayesight.pixels.mapping.map_setup import MapOptions
    from bayesight.report.batches import batch_report
    from bayesight.run import running

    if any(not outcome.error for outcome in batch.outcomes):
        options = MapOptions(*(settings[field.name] for field in fields(MapOptions)))
        with running(threads=settings["threads"]):
            batch_report(batch, model, options).write(path, settings["overwrite"])


def cluster(
    folder: Folder, output: Path, report: Path | None, as_json: bool, settings: dict[str, Any]
) -> None:
    from bayesight import pixels

    check_outputs([report], folder.files, settings["overwrite"])
    with progress_bar() as progress:
        found, batch = pixels.cluster_folder(folder, output, progress=progress, **settings)
        if report:
            from bayesight.io.maps.writing import Storage
            from bayesight.report.batches import with_images
            from bayesight.report.pixel_clusters import cluster_report

            summary = found.write({}, Storage(), preview=True, progress=progress)
            with_images(cluster_report(summary), batch).write(report, settings["overwrite"])
    mixture = found.mixture
    facts = mixture.describe_fit() | {"clusters": mixture.describe_clusters()}
    if not as_json:
        click.echo(found.explanation)
    outputs = [output, *map(settings.get, _LAYERS), report]
    cure = " Mending one changes the clusters, so then use --overwrite."
    finish(batch, facts if as_json else None, outputs, cure)


def finish(batch: FolderMaps, facts: dict[str, Any] | None, outputs: list[Any], cure: str) -> None:
    """Print JSON if there are `facts`. Fails if any image did, once all is said."""
    if facts is not None:
        print_json({"maps": str(outputs[0]), **facts, **batch.describe()})
    else:
        click.echo(batch.summary())
        if len(batch.having("failed")) < len(batch.outcomes):
            print_written(*outputs)
    if failed := batch.having("failed"):
        from bayesight.errors import listing

        names = listing(outcome.member.path for outcome in failed)
        raise click.ClickException(f"No map for {names}.{cure}")
