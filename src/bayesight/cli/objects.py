"""`bayesight objects`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayesight.cli import options, rows, scenes
from bayesight.cli.console import print_json, progress_bar
from bayesight.io.outputs import check_outputs

if TYPE_CHECKING:
    from bayesight.objects import Batch, Finder

_GROUPS = "Names, or the groups position, size, shape, colour, intensity and texture."
_images = click.argument(
    "images", nargs=-1, required=True, type=options.EXISTING, metavar="IMAGE|FOLDER..."
)
_outlines = click.option(
    "--outlines",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Also write each picture with its objects outlined and named.",
)
_pixel_size = click.option(
    "--pixel-size",
    type=click.FloatRange(0, min_open=True),
    metavar="LENGTH",
    help="The side of a pixel, in the unit that sizes should have.",
)
_finding = options.stacked(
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
    click.option("--bands", metavar="LIST", help="One or three bands of a multi-band raster."),
    click.option("--mask", type=options.EXISTING, help="Objects are this mask's regions."),
    click.option("--label-image", type=options.EXISTING, help="Objects are this image's values."),
    click.option("--class-map", type=options.EXISTING, help="Objects are this map's patches."),
    click.option(
        "--class", "classes", multiple=True, metavar="NAME", help="Only these of the map."
    ),
)


def _finder(command: Callable[..., None]) -> Callable[..., None]:
    """The options for finding objects, passed to the command as `finder`."""

    @_finding
    @functools.wraps(command)
    def with_finder(**arguments: Any) -> None:
        from dataclasses import fields

        from bayesight.objects import Finder

        settings = {field.name: arguments.pop(field.name) for field in fields(Finder)}
        command(finder=Finder(**settings), **arguments)

    return with_finder


def _check(
    images: Sequence[Path],
    finder: Finder,
    outputs: Sequence[Path | None],
    overwrite: bool,
    outlines: Path | None = None,
    inputs: Sequence[Path | str] = (),
) -> None:
    from bayesight.objects.batch import pictures_for
    from bayesight.objects.outlines import check_outlines

    pictures = pictures_for(images, finder)
    check_outputs(outputs, [*pictures, *finder.files, *inputs], overwrite)
    if outlines:
        check_outlines(pictures, outlines, finder.files, overwrite)


def _batch_facts(batch: Batch) -> dict[str, Any]:
    return {"pictures": len(batch.pictures), "objects": len(batch), "skipped": batch.skipped}


def _finish(batch: Batch) -> None:
    rows.fail_if_skipped(len(batch.skipped), len(batch.pictures))


@click.group("objects")
def command() -> None:
    """Find, measure, classify and count objects in pictures.

    A picture that cannot be read is named and skipped, and the exit status is then 1.
    """


@command.command()
@_images
@options.output("The table to write, with a row for each object.", "table")
@click.option("--features", default="all", metavar="LIST", help=f"{_GROUPS}  [default: all]")
@_pixel_size
@_outlines
@_finder
@options.threads
@rows.finishing
def measure(
    images: Sequence[Path],
    finder: Finder,
    output: Path,
    features: str,
    pixel_size: float | None,
    outlines: Path | None,
    threads: int | None,
    report: Path | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Write each object's position, size, shape, colour and texture.

    \b
    bayesight objects measure tray.jpg -o objects.csv --pixel-size 0.05 --outlines checked
    """
    from bayesight import objects
    from bayesight.features.regions import chosen_features

    wanted = chosen_features(features)
    _check(images, finder, [output, report], overwrite, outlines)
    with progress_bar() as progress:
        batch = objects.measure(
            images, finder, pixel_size=pixel_size or 1, threads=threads, progress=progress
        )
    batch.write(output, wanted, overwrite)
    if outlines:
        objects.write_outlines(batch, outlines, overwrite=overwrite, threads=threads)
    if report:
        from bayesight.report.objects import measurement_report

        measurement_report(batch, wanted).write(report, overwrite)
    touching = int(batch.columns(())["on_border"].sum())
    if as_json:
        print_json({"output": str(output), **_batch_facts(batch), "on_border": touching})
    else:
        click.echo(f"Objects: {len(batch):,}. Touching a border: {touching:,}.")
        rows.print_written(output, outlines, report)
    _finish(batch)


@command.command()
@click.argument("source", type=options.EXISTING, metavar="FOLDER|IMAGE")
@scenes.labels()
@options.output("The model file to write.", "model")
@click.option("--features", metavar="LIST", help=f"{_GROUPS}  [default: all but position]")
@_pixel_size
@options.method
@options.components
@options.priors
@_finder
@options.threads
@rows.finishing
def train(
    source: Path,
    labels: Any,
    finder: Finder,
    output: Path,
    report: Path | None,
    overwrite: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Learn from a subfolder per class, or from marks on one picture.

    Marks may also be a table with the columns x, y and class.

    \b
    bayesight objects train grains/ -o grains.model --report grains.html
    bayesight objects train tray.jpg --labels points.csv -o parts.model
    """
    from bayesight import objects
    from bayesight.features.regions import chosen_features
    from bayesight.objects.training import DEFAULT_FEATURES

    settings["features"] = chosen_features(settings["features"] or DEFAULT_FEATURES)
    gathering = {name: settings.pop(name) for name in ("field", "layer", "threads")}
    _check([source], finder, [output, report], overwrite, inputs=scenes.label_files(labels))
    with progress_bar() as progress:
        examples = objects.gather_examples(source, labels, finder, progress=progress, **gathering)
        model = objects.train(examples, progress=progress, **settings)
    model.save(output, overwrite)
    if report:
        from bayesight.report.objects import training_report

        training_report(model, examples).write(report, overwrite)
    if as_json:
        facts = {**rows.training_facts(model.table), **_batch_facts(examples.batch)}
        print_json({"model": str(output), **facts})
    else:
        rows.print_training(model.table, "objects")
        rows.print_written(output, report)
    _finish(examples.batch)


@command.command()
@_images
@rows.model
@options.output(
    "The table to write: file, object, area, predicted, confidence and p_<class>.", "table"
)
@options.new_file(
    "--counts", kind="table", metavar="F.csv", help="Also write each picture's counts."
)
@_outlines
@_pixel_size
@rows.deciding
@click.option(
    "--explain",
    multiple=True,
    metavar="FILE:OBJECT",
    help="Show this object's evidence by feature in the report.",
)
@_finder
@options.threads
@rows.finishing
def classify(
    images: Sequence[Path],
    model: Path,
    finder: Finder,
    output: Path,
    counts: Path | None,
    outlines: Path | None,
    discriminants: bool,
    report: Path | None,
    overwrite: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Give each object a class, and count them.

    Objects are found with the settings that the model was trained with, unless others are given.

    \b
    bayesight objects classify trays/ --model grains.model -o objects.csv --outlines checked
    """
    from bayesight import objects

    rows.check_explain(settings["explain"], report)
    _check(images, finder, [output, counts, report], overwrite, outlines, [model])
    with progress_bar() as progress:
        trained = objects.ObjectModel.load(model)
        found = objects.classify(images, trained, finder, progress=progress, **settings)
    found.write(output, discriminants, overwrite)
    if counts:
        found.write_counts(counts, overwrite)
    if outlines:
        drawing = {"overwrite": overwrite, "threads": settings["threads"]}
        objects.write_outlines(found.batch, outlines, found.prediction, **drawing)
    if report:
        from bayesight.report.objects import classification_report

        classification_report(found).write(report, overwrite)
    if as_json:
        print_json({"output": str(output), **_batch_facts(found.batch), **found.tally.describe()})
    else:
        rows.print_counts(found.tally)
        rows.print_written(output, counts, outlines, report)
    _finish(found.batch)
