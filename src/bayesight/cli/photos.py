"""`bayesight photos`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayesight.cli import options, rows
from bayesight.cli.console import print_json, print_table, progress_bar
from bayesight.cli.help import SectionedGroup
from bayesight.io.outputs import check_outputs

if TYPE_CHECKING:
    from bayesight.photos import Changes
    from bayesight.photos.answers import PhotoAnswers

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_common = options.stacked(
    click.option(
        "--dinov2",
        is_flag=True,
        help="Add the DINOv2 cue: far more accurate, and slower. Needs the 'dinov2' extra, and "
        "downloads 88 MB once.",
    ),
    click.option("--dinov2-folder", type=_FOLDER, help="The same, with weights from this folder."),
    options.report,
    options.threads,
    options.overwrite,
    options.as_json,
)
_judging = options.stacked(
    click.argument(
        "sources", metavar="PHOTO|FOLDER...", nargs=-1, required=True, type=options.EXISTING
    ),
    click.option("--model", type=options.EXISTING_FILE, help="A saved model.  [default: built in]"),
    click.option("--explain", is_flag=True, help="Add how far each cue moved each answer."),
    click.option(
        "--cues",
        default="all",
        show_default=True,
        metavar="all|metadata|content|CUE,...",
        help="The evidence to use.",
    ),
    options.priors,
)


@click.group("photos", cls=SectionedGroup)
def command() -> None:
    """Tag photos by scene, and turn them upright.

    A photo that cannot be read is named and skipped, and the exit status is then 1.
    """


@command.command()
@click.argument("folder", type=_FOLDER)
@click.option("--orientation", is_flag=True, help="Learn which way is up, from upright photos.")
@options.output("The model file to write.", "model")
@options.priors
@_common
def train(
    folder: Path,
    orientation: bool,
    output: Path,
    report: Path | None,
    overwrite: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Learn classes from a subfolder of photos for each.

    \b
    bayesight photos train sorted/ -o mine.model --report mine.html
    bayesight photos train upright/ --orientation -o up.model
    """
    from bayesight import photos
    from bayesight.photos.overview import held_out_tables

    _check_outputs([output, report], [folder], None, overwrite)
    learn = photos.train_orientation if orientation else photos.train_scene
    with progress_bar() as progress:
        training = learn(folder, progress=progress, **_with_source(settings))
    model = training.model
    model.save(output, overwrite)
    if report:
        from bayesight.report.photos import training_report

        training_report(training).write(report, overwrite)
    if as_json:
        facts = {key: value for key, value in model.describe().items() if key != "nodes"}
        print_json(
            {
                "model": str(output),
                **facts,
                "pictures": len(training.files),
                "skipped": training.skipped,
            }
        )
    else:
        click.echo(f"Learned from {len(training.files):,} photos. Cues: {', '.join(model.cues)}.")
        for table in held_out_tables(model):
            print_table(*table)
        rows.print_written(output, report)
        job = "orient" if orientation else "classify"
        rows.print_next(f"photos {job} PHOTOS --model", output, "-o answers.csv")
    rows.fail_if_skipped(len(training.skipped), len(training.files))


@command.command()
@_judging
@options.new_file("-o", "--output", kind="table", help="The table to write. Optional with --xmp.")
@options.decision
@click.option("--xmp", is_flag=True, help="Add each class as a keyword to the photo's XMP sidecar.")
@_common
def classify(
    sources: tuple[Path, ...],
    model: Path | None,
    output: Path | None,
    explain: bool,
    xmp: bool,
    report: Path | None,
    overwrite: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Tag photos as indoor or outdoor, or by your own model.

    \b
    bayesight photos classify Pictures/ -o tags.csv --explain
    bayesight photos classify Pictures/ --model mine.model -o tags.csv --report tags.html
    """
    from bayesight import photos

    if not output and (explain or not xmp):
        raise click.UsageError("Name a table with -o" + ", or use --xmp" * (not explain) + ".")
    files = _check_outputs([output, report], sources, model, overwrite)
    trained = photos.SceneModel.load(model) if model else None
    with progress_bar() as progress:
        tags = photos.classify(files, trained, progress=progress, **_with_source(settings))
    if output:
        tags.write(output, explain, overwrite)
    if report:
        _write_report(tags, report, overwrite)
    with progress_bar() as progress:
        changes = photos.write_keywords(tags, progress=progress) if xmp else None
    _print_answers(tags, changes, output, report, as_json)
    _fail_if_refused(changes, "tagged")
    rows.fail_if_skipped(len(tags.findings.skipped), len(tags.files))


@command.command()
@_judging
@options.output("The table to write.", "table")
@click.option(
    "--abstain",
    "abstain_below",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Leave a photo alone unless a turn is this probable.  "
    "[default: the model's own, 0.7 if built in; 0 with equal priors]",
)
@click.option("--apply", is_flag=True, help="Turn the files, losslessly, by their tags.")
@_common
def orient(
    sources: tuple[Path, ...],
    model: Path | None,
    output: Path,
    explain: bool,
    apply: bool,
    report: Path | None,
    overwrite: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Find the turn that makes each photo upright. No file changes without --apply.

    \b
    bayesight photos orient Scans/ -o turns.csv --report turns.html
    bayesight photos orient Scans/ -o turns.csv --apply
    """
    from bayesight import photos

    files = _check_outputs([output, report], sources, model, overwrite)
    trained = photos.OrientationModel.load(model) if model else None
    changes = None
    with progress_bar() as progress:
        turns = photos.orient(files, trained, progress=progress, **_with_source(settings))
        if report:  # while the photos still look as they were judged
            _write_report(turns, report, overwrite)
        if apply:
            changes = photos.apply_rotations(
                turns, output, explain=explain, overwrite=overwrite, progress=progress
            )
        else:
            turns.write(output, explain, overwrite)
    _print_answers(turns, changes, output, report, as_json)
    _fail_if_refused(changes, "turned")
    rows.fail_if_skipped(len(turns.findings.skipped), len(turns.files))


@command.command()
@click.argument("table", type=options.EXISTING_FILE)
@click.option(
    "--encoding",
    default="utf-8-sig",
    metavar="NAME",
    help="Such as cp1252 or utf-16.  [default: utf-8]",
)
@options.as_json
def undo(table: Path, encoding: str, as_json: bool) -> None:
    """Restore the photos that `orient --apply` turned.

    TABLE is the one that it wrote. To restore only some, delete the other rows in a copy.
    """
    from bayesight import photos

    with progress_bar() as progress:
        changes = photos.undo_rotations(table, encoding=encoding, progress=progress)
    if as_json:
        print_json({"restored": list(map(str, changes.changed)), "refused": changes.refused})
    else:
        click.echo(f"Photos restored: {len(changes.changed):,}.")
    _fail_if_refused(changes, "restored")


def _with_source(settings: dict[str, Any]) -> dict[str, Any]:
    settings["dinov2"] = settings.pop("dinov2_folder") or settings["dinov2"]
    return settings


def _check_outputs(
    outputs: list[Path | None], sources: Any, model: Path | None, overwrite: bool
) -> list[Path]:
    """The photos to read, none of which may be an output."""
    from bayesight.io.files import find_pictures
    from bayesight.photos.changes import check_not_undo_table

    files = find_pictures(sources)
    check_outputs(outputs, [*files, model], overwrite)
    for output in filter(None, outputs):
        check_not_undo_table(output)
    return files


def _write_report(answers: PhotoAnswers, path: Path, overwrite: bool) -> None:
    from bayesight.report.photos import answers_report

    answers_report(answers).write(path, overwrite)


def _print_answers(
    answers: PhotoAnswers,
    changes: Changes | None,
    output: Path | None,
    report: Path | None,
    as_json: bool,
) -> None:
    from bayesight.photos import Tags
    from bayesight.photos.overview import UNSURE, totals

    counts, done = totals(answers), "tagged" if isinstance(answers, Tags) else "turned"
    if as_json:
        facts: dict[str, Any] = {
            "output": output and str(output),
            "pictures": len(answers.files),
            "skipped": answers.findings.skipped,
            "counts": counts,
            "abstained": counts.get(UNSURE, 0),
        }
        if changes:
            facts |= {done: list(map(str, changes.changed)), "refused": changes.refused}
        print_json(facts)
        return
    print_table(["Answer", "Photos"], counts.items())
    rows.print_written(output, report)
    if changes and done == "tagged":
        click.echo(f"Photos with the keyword in their sidecar: {len(changes.changed):,}.")
    elif changes:
        way_back = f" To take that back: bayesight photos undo {shlex.quote(str(output))}"
        click.echo(f"Photos turned: {len(changes.changed):,}.{way_back * bool(changes.changed)}")


def _fail_if_refused(changes: Changes | None, done: str) -> None:
    if changes and changes.refused:
        raise click.ClickException(f"Photos that could not be {done}: {len(changes.refused):,}.")
