"""`bayesight video`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayesight.cli import options, paint, video_options
from bayesight.cli.console import print_json, print_table, progress_bar
from bayesight.cli.help import SectionedGroup
from bayesight.cli.rows import print_written
from bayesight.errors import listing, warn
from bayesight.io.outputs import check_outputs

if TYPE_CHECKING:
    from bayesight.video import Counts, Coverage

_INTERRUPTED_STATUS = 130
_INTERVAL = "90% interval"


def _end(coverage: Coverage) -> None:
    if coverage.lighting_changes:
        click.echo(
            f"Allowed for a change of light at frame {listing(coverage.lighting_changes, 5)}.",
            err=True,
        )
    if coverage.interrupted:
        raise SystemExit(_INTERRUPTED_STATUS)


@click.group("video", cls=SectionedGroup)
def command() -> None:
    """Find and count what moves in fixed-camera video.

    VIDEO is a file, a folder of frames, a stream address (rtsp://, http://) or camera:0.
    Ctrl-C stops early and keeps the results so far.
    """


command.add_command(paint.review)


@command.command()
@video_options.line(
    "A line to count at, in pixels from the top left. Repeat it for more.", required=True
)
@video_options.zone
@video_options.frames
@click.option(
    "--min-area",
    type=click.FloatRange(0),
    default=0,
    metavar="PIXELS",
    help="Leave out smaller objects.",
)
@click.option("--model", type=options.EXISTING_FILE, help="An objects model, to count per class.")
@click.option(
    "--force", is_flag=True, help="Use a model of another scale, or boxes that do not fit."
)
@click.option(
    "--detector",
    is_flag=True,
    help="Ask a pretrained detector where the count is in doubt, and name classes.",
)
@click.option(
    "--detector-folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The same, with weights from this folder.",
)
@click.option(
    "--detections",
    type=options.EXISTING_FILE,
    metavar="MOT.txt",
    help="Another tool's boxes, in place of the detector.",
)
@video_options.output_file("--events", "F.csv", "Write a row for each crossing.")
@video_options.output_file("--totals", "F.csv", "Write the counts for each interval.")
@video_options.output_file("--movements", "F.csv", "Write the counts from each line to each other.")
@click.option(
    "--start",
    metavar="TIME",
    help="The time of the first frame, such as 2024-05-14T07:30:00 or 07:30; or file, or now.",
)
@click.option(
    "--interval",
    type=click.FloatRange(0.1, 1e9),
    metavar="SECONDS",
    help="Also give counts per interval.  [--totals: 60, or 900 with --start]",
)
@video_options.output_file(
    "--annotated", "F.mp4", "Write the video with tracks and counts drawn on it."
)
@video_options.crops(
    "Write a picture and a mask of each crossing here, to train an objects model on."
)
@options.report
@video_options.pixel
@video_options.shared
def count(
    source: str,
    events: Path | None,
    totals: Path | None,
    movements: Path | None,
    interval: float | None,
    report: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Count what crosses a line, by direction.

    `bayesight video paths` shows the picture's coordinates, and suggests a line.

    \b
    bayesight video count road.mp4 --line 0,160,319,160 --events cars.csv
    """
    from bayesight import video
    from bayesight.io.video.frames import files_read

    overwrite = given["overwrite"]
    given["detector"] = given.pop("detector_folder") or given["detector"]
    check_outputs(
        [events, totals, movements, report, given["annotated"]],
        [*files_read(source), given["model"], given["detections"]],
        overwrite,
    )
    with progress_bar() as progress:
        counts = video.count(
            source,
            survey=report is not None,
            progress=progress,
            **video_options.with_settings(given),
        )
    if events:
        counts.write_events(events, overwrite)
    if totals:
        counts.write_totals(totals, interval, overwrite)
    if movements:
        counts.write_movements(movements, interval, overwrite)
        if counts.unpaired:
            warn(f"Tracks that crossed only one line are in no movement: {counts.unpaired:,}.")
    if report:
        from bayesight.report.video import counts_page

        counts_page(counts, interval).write(report, overwrite)
    if as_json:
        print_json(counts.to_json(interval))
    else:
        _print_counts(counts, None if totals else interval)
        print_written(events, totals, movements, given["annotated"], given["crops"], report)
    _end(counts.coverage)


def _print_counts(counts: Counts, interval: float | None) -> None:
    if interval:
        print_table(
            [
                "from",
                "line",
                "direction",
                *(["class"] if counts.classes else []),
                "count",
                _INTERVAL,
            ],
            (
                [
                    counts.clock(t.start),
                    *(cell for cell in t[2:6] if cell is not None),
                    f"{t.low} to {t.high}",
                ]
                for t in counts.totals(interval)
            ),
        )
        click.echo()
    print_table(
        ["line", "direction", *counts.classes, "count", _INTERVAL],
        (
            [
                f"{number}: {line}",
                way,
                *(counts.of_line(number, name)[way] for name in counts.classes),
                total,
                "{} to {}".format(*counts.interval(number)[way]),
            ]
            for number, line in enumerate(counts.lines, start=1)
            for way, total in counts.of_line(number).items()
        ),
    )


@command.command()
@options.output("The masks, as lossless .mkv: 255 for foreground.")
@video_options.output_file("--background", "F.png", "Write the background as it is at the end.")
@video_options.output_file("--boxes", "F.csv", "Write the box of each region in each frame.")
@video_options.crops("Write a picture of each region in each frame here.")
@click.option("--stop-after", type=click.IntRange(1), metavar="FRAME", help="End at this frame.")
@options.report
@video_options.pixel
@video_options.shared
def foreground(source: str, output: Path, report: Path | None, as_json: bool, **given: Any) -> None:
    """Write a mask of what moves in each frame.

    \b
    bayesight video foreground road.mp4 -o masks.mkv --background empty.png
    """
    from bayesight import video
    from bayesight.io.video.frames import files_read

    overwrite = given["overwrite"]
    check_outputs(
        [output, report, given["background"], given["boxes"]], files_read(source), overwrite
    )
    with progress_bar() as progress:
        result = video.foreground(
            source,
            output,
            survey=report is not None,
            progress=progress,
            **video_options.with_settings(given),
        )
    if report:
        from bayesight.report.video import foreground_page

        foreground_page(result).write(report, overwrite)
    if as_json:
        print_json(result.coverage.to_json())
    else:
        click.echo(f"Wrote {result.coverage.frames:,} masks to {output}.")
    _end(result.coverage)


@command.command()
@options.output("A picture of the scene with coordinates and paths.")
@video_options.line("A line to draw, in place of the suggested one.", required=False)
@video_options.zone
@video_options.frames
@video_options.shared
def paths(
    source: str, output: Path, lines: list[Any], zone: Any, as_json: bool, **given: Any
) -> None:
    """Draw the paths that traffic takes, and suggest a line.

    \b
    bayesight video paths road.mp4 -o paths.png --frames :3000
    """
    from bayesight import video
    from bayesight.io.video.frames import files_read
    from bayesight.io.video.writing import PICTURE_SUFFIXES, check_suffix
    from bayesight.report.figures.video import write_paths

    check_suffix(output, PICTURE_SUFFIXES, "a picture")
    overwrite = given.pop("overwrite")
    check_outputs([output], files_read(source), overwrite)
    drawn, area = [video.Line(*line) for line in lines], zone and video.Zone.of(zone)
    with progress_bar() as progress:
        survey = video.paths(
            source, lines=drawn, zone=area, progress=progress, **video_options.with_settings(given)
        )
    line = survey.suggested_line()
    write_paths(output, survey, drawn or ([line] if line else []), area, overwrite)
    if as_json:
        suggested = line and list(vars(line).values())
        print_json(
            {"paths": len(survey.paths), "suggested_line": suggested, **survey.coverage.to_json()}
        )
    else:
        advice = f"Try --line {line}" if line else "Nothing moved far enough to suggest a line."
        click.echo(f"Drew {len(survey.paths)} paths in {output}. {advice}")
    _end(survey.coverage)
