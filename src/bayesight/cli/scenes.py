"""Options of the commands that read scenes and labels and write rasters."""

from __future__ import annotations

import functools
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from bayesight.cli import options

_FILE_OR_FOLDER = click.Path(path_type=Path)
_narrowing = options.stacked(
    click.argument("images", nargs=-1, required=True, metavar="IMAGE..."),
    click.option("--bands", metavar="LIST", help="Use these bands: 1,2,5-7 or B04,B08."),
    click.option("--nodata", type=float, help="A value that means no data, in every band."),
    click.option(
        "--mask",
        metavar="FILE",
        help="Use only the pixels where this raster is not 0, or inside these polygons. It may "
        "have a band for each date, or be a product's SCL or QA_PIXEL.",
    ),
    click.option("--invert-mask", is_flag=True, help="Leave those pixels out instead: clouds."),
    click.option(
        "--missing",
        type=click.Choice(["marginalise", "nodata"], case_sensitive=False),
        default="marginalise",
        show_default=True,
        help="Classify a pixel that has half its bands or one clear date, or require every band.",
    ),
    click.option("--stack", is_flag=True, help="The folder's dates are one scene, not a batch."),
    click.option(
        "--keep-clouds", is_flag=True, help="Keep what a product marks as cloud or shadow."
    ),
)


def scene(command: Callable[..., None]) -> Callable[..., None]:
    """IMAGE... and the options that narrow it, passed to the command as `scene`."""

    @_narrowing
    @functools.wraps(command)
    def with_scene(images: tuple[str, ...], **arguments: Any) -> None:
        from bayesight.io.files import without_side_files
        from bayesight.io.raster.opening import is_folder
        from bayesight.io.scenes.scene import Scene

        images = tuple(without_side_files(images))
        names = ("bands", "nodata", "mask", "invert_mask", "missing", "keep_clouds")
        narrowing = {name: arguments.pop(name) for name in names}
        if narrowing["invert_mask"] and not narrowing["mask"]:
            raise click.UsageError("--invert-mask needs --mask.")
        by_folder, stack = arguments.pop("by_folder", None), arguments.pop("stack")
        if by_folder and (stack or not any(map(os.path.isdir, images))):
            raise click.UsageError("--by-folder needs a folder, and does not go with --stack.")
        if stack or not (by_folder or any(map(is_folder, images))):
            return command(scene=Scene(images, stack=stack, **narrowing), **arguments)
        if by_folder is None:
            raise click.UsageError(
                "This command takes the files of one scene, not a folder. For dates, use --stack."
            )
        if len(images) > 1:
            raise click.UsageError(
                "Give one folder, or the files of one scene. For folders of dates, use --stack."
            )
        from bayesight.io.folders import Folder

        return command(scene=Folder(images[0], by_folder=by_folder, **narrowing), **arguments)

    return with_scene


scene_or_folder = options.stacked(
    click.option(
        "--by-folder",
        is_flag=True,
        help="In a folder of scenes, each subfolder is one scene and its files are the bands.",
    ),
    scene,
)


def scheduler(command: Callable[..., None]) -> Callable[..., None]:
    """Runs the command on a Dask scheduler, if one is named."""

    @click.option(
        "--scheduler",
        metavar="ADDRESS",
        help="Work on this Dask scheduler, whose workers see the same files: tcp://HOST:8786.",
    )
    @functools.wraps(command)
    def on_workers(scheduler: str | None, **arguments: Any) -> None:
        if scheduler is None:
            return command(**arguments)
        from bayesight.pixels.distributed.workers import on_scheduler

        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # it logs tracebacks
        with on_scheduler(scheduler):
            return command(**arguments)

    return on_workers


def output(help: str) -> Callable[[options.F], options.F]:
    return click.option("-o", "--output", required=True, type=_FILE_OR_FOLDER, help=help)


def labels(flag: str = "--labels", required: bool = False) -> Callable[[options.F], options.F]:
    """Passes `labels` (None if there are none), `field` and `layer`."""
    return options.stacked(
        click.option(
            flag,
            "labels",
            multiple=True,
            required=required,
            callback=_label_source,
            metavar="PATH",
            help="A raster of ids or painted colours, polygons or points, or a table of points. "
            "For a mask per class, give their folder or repeat the option as NAME=FILE.",
        ),
        click.option("--field", metavar="NAME", help="The class field of polygons or points."),
        click.option("--layer", metavar="NAME", help="The layer, if the file has several."),
        *options.class_reading(expose_value=False, is_eager=True, callback=_note),
    )


def _note(context: click.Context, parameter: click.Parameter, value: Any) -> None:
    if value:
        context.meta.setdefault("stated", {})[parameter.name] = value


def _label_source(context: click.Context, _: click.Parameter, given: list[str]) -> Any:
    source = given[0] if len(given) == 1 else list(given) or None
    if source and (stated := context.meta.get("stated")):
        from bayesight.io.labels import LabelFile

        return LabelFile(source, **stated)
    return source


def label_files(source: Any) -> list[Any]:
    """The files that outputs must not replace."""
    from bayesight.io.raster.opening import with_sources

    source = getattr(source, "source", source)
    items = [source] if isinstance(source, str) else source or []
    inside = [str(file) for item in items if Path(item).is_dir() for file in Path(item).iterdir()]
    named = [*items, *inside, *(item.partition("=")[2] for item in items if "=" in item)]
    return [file for item in named for file in with_sources(item)]


def layer_output(name: str, help: str) -> Callable[[options.F], options.F]:
    return click.option(f"--{name}", type=_FILE_OR_FOLDER, metavar="F.tif", help=help)


dinov2 = options.stacked(
    click.option(
        "--dinov2",
        is_flag=True,
        help="Add a classifier on DINOv2's patch features, for pictures in which shape tells the "
        "classes apart. Slower; needs the 'dinov2' extra, and downloads 88 MB once.",
    ),
    click.option(
        "--dinov2-folder",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="The same, with weights from this folder. Give it with the saved model too.",
    ),
)
storage = options.stacked(
    click.option(
        "--compress",
        type=click.Choice(["deflate", "zstd", "lzw", "none"], case_sensitive=False),
        default="deflate",
        show_default=True,
        help="The compression of GeoTIFF outputs.",
    ),
    click.option("--cog", is_flag=True, help="Write cloud-optimised GeoTIFFs, with overviews."),
)
tiles = options.stacked(
    options.threads,
    click.option(
        "--tile-size",
        type=click.IntRange(min=16),
        metavar="N",
        help="The side of the tiles worked on, a multiple of 16. It never changes the result.",
    ),
)
