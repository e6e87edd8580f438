"""`bayesight objects`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayesight.cli import objects_options as shared
from bayesight.cli import options, paint, rows, scenes
from bayesight.cli.console import print_json, progress_bar
from bayesight.cli.help import SectionedGroup
from bayesight.io.outputs import check_outputs

if TYPE_CHECKING:
    from bayesight.objects import Batch, Finder

_GROUPS = "Names, or the groups position, size, shape, colour, intensity, texture and channels."


def _check(
    images: Sequence[Path],
    finder: Finder,
    outputs: Sequence[Path | None],
    overwrite: bool,
    inputs: Sequence[Path | str] = (),
) -> list[Path]:
    from bayesight.objects.batch import pictures_for

    pictures = pictures_for(images, finder)
    check_outputs(outputs, [*pictures, *finder.files, *inputs], overwrite)
    return pictures


def _batch_facts(batch: Batch) -> dict[str, Any]:
    totals = batch.totals()
    each = [dict(zip(totals, row, strict=True)) for row in zip(*totals.values(), strict=True)]
    facts = {"pictures": len(batch.pictures), "objects": len(batch), "skipped": batch.skipped}
    return facts | {"unit": batch.unit, "interval": batch.interval, "by_picture": each}


def _print_count(batch: Batch) -> None:
    low, high = batch.interval or (0, 0)
    interval = f" (90% interval: {low:,} to {high:,})" * bool(batch.interval)
    touching = (batch.in_pixels["border"] > 0).sum()
    unit = f" Sizes are in {batch.unit}." * bool(batch.unit)
    click.echo(f"Objects: {len(batch):,}{interval}. Touching a border: {touching:,}.{unit}")


def _finish(batch: Batch) -> None:
    rows.fail_if_skipped(len(batch.skipped), len(batch.pictures))


@click.group("objects", cls=SectionedGroup)
def command() -> None:
    """Find, measure, classify and count objects in pictures.

    A picture that cannot be read is named and skipped, and the exit status is then 1.
    """


command.add_command(paint.objects)


@command.command()
@shared.images
@click.option(
    "--examples",
    required=True,
    type=options.EXISTING,
    metavar="FOLDER|FILE",
    help="Label images, polygons, or one point on each object, named like the pictures.",
)
@options.output("The finder to write.", "model")
@click.option("--partial", is_flag=True, help="The examples mark only some of the objects.")
@shared.bands
@shared.dinov2
@shared.dinov2_folder
@options.threads
@rows.finishing
def teach(
    images: Sequence[Path],
    examples: Path,
    output: Path,
    partial: bool,
    report: Path | None,
    overwrite: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Learn to find objects, from outlines or clicks on a picture.

    \b
    bayesight objects teach plates/ --examples clicks/ -o colonies.model --report check.html
    bayesight objects measure plates/ --finder colonies.model -o colonies.csv --counts counts.csv
    """
    from bayesight import objects
    from bayesight.objects.teaching import paired_examples

    settings["dinov2"] = settings.pop("dinov2_folder") or settings["dinov2"]
    paired = paired_examples(images, examples)
    _check(images, objects.Finder(), [output, report], overwrite, list(paired.values()))
    with progress_bar() as progress:
        finder = objects.teach(
            images, examples, complete=not partial, progress=progress, **settings
        )
        finder.save(output, overwrite)
        if report:
            from bayesight.report.objects import teaching_report

            batch = objects.measure(paired, objects.Finder(taught=finder), progress=progress)
            teaching_report(finder, batch).write(report, overwrite)
    facts = finder.describe()
    if as_json:
        print_json({"finder": str(output), "pictures": len(paired), **facts})
    else:
        click.echo(
            f"Learned from {finder.examples:,} objects, typically {facts['diameter']:.0f} pixels "
            f"wide. Pictures: {len(paired):,}."
        )
        rows.print_written(output, report)
        rows.print_next(
            "objects measure PICTURES --finder", output, "-o objects.csv --outlines checked"
        )


@command.command()
@shared.images
@options.output("The table to write, with a row for each object.", "table")
@click.option("--features", default="all", metavar="LIST", help=f"{_GROUPS}  [default: all]")
@shared.pixel_size
@shared.for_each_picture
@shared.dinov2_folder
@shared.finding
@shared.force
@options.threads
@rows.finishing
def measure(
    images: Sequence[Path],
    finder: Finder,
    output: Path,
    features: str,
    pixel_size: float | None,
    counts: Path | None,
    force: bool,
    dinov2_folder: Path | None,
    threads: int | None,
    report: Path | None,
    overwrite: bool,
    as_json: bool,
    **each: Any,
) -> None:
    """Write each object's position, size, shape, colour and texture.

    \b
    bayesight objects measure tray.jpg -o objects.csv --pixel-size 0.05 --outlines checked
    """
    from bayesight import objects
    from bayesight.features.regions import chosen_features

    wanted = chosen_features(features)
    folders = shared.Folders(**each)
    folders.check(_check(images, finder, [output, counts, report], overwrite), finder, overwrite)
    with progress_bar() as progress:
        batch = objects.measure(
            images, finder, pixel_size=pixel_size, force=force, threads=threads, progress=progress
        )
    batch.write(output, wanted, overwrite)
    if counts:
        batch.write_counts(counts, overwrite)
    folders.write(batch, None, overwrite=overwrite, threads=threads)
    if report:
        from bayesight.report.objects import measurement_report

        measurement_report(batch, wanted).write(report, overwrite)
    if as_json:
        touching = int((batch.in_pixels["border"] > 0).sum())
        print_json({"output": str(output), **_batch_facts(batch), "on_border": touching})
    else:
        _print_count(batch)
        rows.print_written(output, counts, folders.outlines, folders.instances, report)
    _finish(batch)


@command.command()
@click.argument("source", type=options.EXISTING, metavar="FOLDER|IMAGE")
@scenes.labels()
@options.output("The model file to write.", "model")
@click.option("--features", metavar="LIST", help=f"{_GROUPS}  [default: all but position]")
@shared.pixel_size
@options.method
@options.components
@options.priors
@shared.dinov2
@shared.dinov2_folder
@shared.finding
@shared.force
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
    gathering = {name: settings.pop(name) for name in ("field", "layer", "force", "threads")}
    settings["dinov2"] = settings.pop("dinov2_folder") or settings["dinov2"]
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
        rows.print_written(output, report)
        rows.print_training(model.table, "objects")
        rows.print_next("objects classify PICTURES --model", output, "-o objects.csv")
    _finish(examples.batch)


@command.command()
@shared.images
@rows.model
@options.output(
    "The table to write: file, object, area, predicted, confidence and p_<class>.", "table"
)
@shared.for_each_picture
@shared.pixel_size
@rows.deciding
@click.option(
    "--explain",
    multiple=True,
    metavar="FILE:OBJECT",
    help="Show this object's evidence by feature in the report.",
)
@shared.dinov2_folder
@shared.finding
@options.threads
@rows.finishing
def classify(
    images: Sequence[Path],
    model: Path,
    finder: Finder,
    output: Path,
    counts: Path | None,
    dinov2_folder: Path | None,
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
    folders = shared.Folders(*map(settings.pop, ("outlines", "instances", "rois")))
    pictures = _check(images, finder, [output, counts, report], overwrite, [model])
    folders.check(pictures, finder, overwrite)
    with progress_bar() as progress:
        trained = objects.ObjectModel.load(model).with_dinov2(dinov2_folder)
        found = objects.classify(images, trained, finder, progress=progress, **settings)
    found.write(output, discriminants, overwrite)
    if counts:
        found.write_counts(counts, overwrite)
    folders.write(found.batch, found.prediction, overwrite=overwrite, threads=settings["threads"])
    if report:
        from bayesight.report.objects import classification_report

        classification_report(found).write(report, overwrite)
    if as_json:
        print_json({"output": str(output), **_batch_facts(found.batch), **found.tally.describe()})
    else:
        rows.print_counts(found.tally)
        if found.batch.interval:
            _print_count(found.batch)
        rows.print_written(output, counts, folders.outlines, folders.instances, report)
    _finish(found.batch)
