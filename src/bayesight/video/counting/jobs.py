"""Counting what crosses lines, and surveying where to draw them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from bayesight.errors import InputError, LimitError, warn
from bayesight.io.modelfile import file_of
from bayesight.io.outputs import check_outputs
from bayesight.io.video.frames import files_read
from bayesight.io.video.writing import FILM_SUFFIXES, check_suffix, crops_output, video_output
from bayesight.run import Progress, job, silent
from bayesight.types import PathLike
from bayesight.video.counting.annotate import Annotator
from bayesight.video.counting.counter import Counter, Extras, FrameRange
from bayesight.video.counting.counts import Counts
from bayesight.video.counting.lines import Line, Zone
from bayesight.video.scan import Scan
from bayesight.video.settings import Settings
from bayesight.video.survey import Survey, Surveyor

if TYPE_CHECKING:
    from bayesight.objects import ObjectModel

MOST_LINES = 32
_SQUARE_ENOUGH = 0.01


@job
def count(
    source: PathLike,
    lines: Iterable[Line | Sequence[float]],
    *,
    zone: Zone | Sequence[float] | None = None,
    frames: tuple[int | None, int | None] = (None, None),
    min_area: float = 0,
    model: ObjectModel | PathLike | None = None,
    force: bool = False,
    settings: Settings | None = None,
    annotated: PathLike | None = None,
    crops: PathLike | None = None,
    survey: bool = False,
    pixel: tuple[int, int] | None = None,
    fps: float | None = None,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Counts:
    """Count the objects whose centres cross each line, given as x1, y1, x2, y2.

    Only crossings inside `zone`, in `frames` (first and last, counted from 1) and of `min_area`
    pixels or more are counted, and an objects `model` gives each a class. `annotated` names a
    video to write, and `crops` a folder for a picture and a mask of each crossing. `survey` keeps
    what a report shows. A model trained on objects of another scale is refused unless `force`.
    """
    drawn = tuple(line if isinstance(line, Line) else Line.of(line) for line in lines)
    zone = zone if zone is None or isinstance(zone, Zone) else Zone.of(zone)
    counted = FrameRange(1 if frames[0] is None else frames[0], frames[1])
    check_suffix(annotated, FILM_SUFFIXES, "an annotated video")
    check_outputs([annotated], [*files_read(source), file_of(model)], overwrite)
    classifier = None
    if model:
        from bayesight.video.counting.classes import CrossingNamer  # slow to import

        classifier = CrossingNamer(model, force)
    pictures = bool(annotated or crops or model or (survey and drawn))
    scan = Scan(source, settings, pictures=pictures, needed=counted.last, fps=fps)
    with scan, contextlib.ExitStack() as outputs:
        _check_lines(drawn, zone, scan)
        write_crop = outputs.enter_context(crops_output(crops or None, scan.source, overwrite))
        extras = Extras(survey, classifier, write_crop)
        counter = Counter(scan, drawn, zone, counted, min_area, extras)
        surveyor = Surveyor(scan, pixel, drawn) if survey else None
        if annotated:
            annotator = Annotator(scan.grid, drawn, zone)
            film = outputs.enter_context(video_output(annotated, scan.source, False, overwrite))
        for step, settled in counter.steps():
            if surveyor and step.number in counted:
                surveyor.watch(step, counter.tracks)
            if annotated:
                film(annotator.draw(step, counter.tracks, settled), step.seconds)
        coverage = scan.finish()
        if counter.span is None:
            raise InputError(
                f"{coverage.name} ended at frame {coverage.frames}, before frame {counted.first}."
            )
        classes = classifier.names if classifier else ()
        seen = surveyor.finish(coverage) if surveyor else None
        return Counts(drawn, zone, counter.finish(), coverage, counter.span, classes, seen)


def paths(source: PathLike, lines: Iterable[Line] = (), **options: Any) -> Survey:
    """Where things move, to choose a line by. The options are those of `count`."""
    survey = count(source, lines, survey=True, **options).survey
    assert survey is not None
    return survey


def _check_lines(lines: Sequence[Line], zone: Zone | None, scan: Scan) -> None:
    if len(lines) > MOST_LINES:
        raise LimitError(f"{len(lines)} lines are more than the limit of {MOST_LINES}.")
    (width, height), stretch = scan.source.size, scan.source.pixel_aspect
    if lines and abs(stretch - 1) > _SQUARE_ENOUGH:
        warn(
            f"The pixels of {scan.source.name} are not square: a player stretches {width} x "
            f"{height} to the shape of {round(width * stretch)} x {height}. Lines are in the "
            "unstretched frame, so read them off `bayesight video paths` and not off a player."
        )
    for line in lines:
        line.check_inside(width, height)
        if zone:
            zone.check_meets(line)
