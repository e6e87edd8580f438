"""Counting what crosses lines, and surveying where to draw them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence
from datetime import datetime, time
from typing import TYPE_CHECKING

from bayesight.errors import InputError, LimitError, warn
from bayesight.io.modelfile import file_of
from bayesight.io.outputs import check_outputs
from bayesight.io.video.frames import files_read
from bayesight.io.video.source import VideoSource
from bayesight.io.video.writing import FILM_SUFFIXES, check_suffix, crops_output, video_output
from bayesight.run import Progress, job, option, silent
from bayesight.types import PathLike
from bayesight.video.counting.annotate import Annotator
from bayesight.video.counting.counter import Counter, Wanted
from bayesight.video.counting.counts import Counts
from bayesight.video.counting.cues import DetectorCue, GivenBoxes
from bayesight.video.counting.daytime import start_time
from bayesight.video.counting.describing import MOST_THUMBNAILS, Describer
from bayesight.video.counting.judge import Cue
from bayesight.video.counting.slitscans import SlitScanner
from bayesight.video.detection.detector import Detector
from bayesight.video.detection.mot import MotFile
from bayesight.video.lines import Line, Zone, check_line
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
    detector: bool | PathLike = False,
    detections: PathLike | None = None,
    start: datetime | time | str | None = None,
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
    """Count the objects whose centres cross each line.

    Parameters
    ----------
    source
        A file, a folder of frames, a playlist, a stream's address or `camera:0`.
    lines
        Each as x1, y1, x2, y2, in pixels from the top left.
    zone
        Count only inside this rectangle (two corners) or polygon.
    frames
        The first and last to count, from 1. Earlier ones are still learned from.
    min_area
        Leave out objects of fewer pixels.
    model
        An objects model, to give each crossing a class.
    detector
        Whether to ask a pretrained detector where the mixture is in doubt, and have it name each
        crossing; or the folder that holds its weights.
    detections
        Another tool's boxes in the MOT format, in place of the detector.
    start
        The time of day of the first frame: "file" for the time that the file states, or "now".
    settings
        Those of the background model.
    annotated
        A video to write, with tracks and counts drawn on it.
    crops
        A folder for a picture and a mask of each crossing.
    survey
        Whether to keep what a report shows.
    pixel
        The x and y of the pixel whose Gaussians the survey keeps; by default a busy one.
    fps
        Frames a second, in place of the video's own timestamps.
    """
    drawn = tuple(line if isinstance(line, Line) else Line.of(line) for line in lines)
    zone = zone if zone is None or isinstance(zone, Zone) else Zone.of(zone)
    wanted = Wanted(1 if frames[0] is None else frames[0], frames[1], zone, min_area)
    check_suffix(annotated, FILM_SUFFIXES, "an annotated video")
    check_outputs([annotated], [*files_read(source), file_of(model), detections], overwrite)
    if detector and detections:
        raise InputError(f"Give {option('detector', True)} or {option('detections')}, not both.")
    namer = None
    if model:
        from bayesight.video.counting.classes import CrossingNamer  # slow to import

        namer = CrossingNamer(model, force)
    boxes = MotFile(detections) if detections else None
    network = Detector(None if detector is True else detector) if detector else None
    streamed = annotated and VideoSource(source).live
    pictures = bool(streamed or crops or model or detector or (survey and drawn))
    scan = Scan(source, settings, pictures=pictures, needed=wanted.last, fps=fps)
    with scan, contextlib.ExitStack() as outputs:
        grid = scan.grid
        _check_lines(drawn, zone, scan)
        began = None if start is None else start_time(start, scan.source)
        write_crop = outputs.enter_context(crops_output(crops or None, scan.source, overwrite))
        describer = Describer(grid, survey * MOST_THUMBNAILS, namer, network, write_crop)
        cue: Cue | None = DetectorCue(network, describer.album) if network else None
        if boxes:
            boxes.check_fits(grid.width, grid.height)
            cue = GivenBoxes(boxes.trails(grid.factor, scan.source.rate), force)
        counter = Counter(scan, drawn, wanted, describer, cue)
        surveyor = Surveyor(scan, pixel, drawn) if survey else None
        scanner = SlitScanner(counter.slits, grid)
        annotator = None
        if annotated:
            film = outputs.enter_context(video_output(annotated, scan.source, False, overwrite))
            annotator = Annotator(scan, drawn, zone, film)
        for step in counter.steps():
            if surveyor and wanted.has_frame(step.number):
                surveyor.watch(step, counter.tracks)
                scanner.watch(step, counter.candidates)
            if annotator:
                annotator.watch(step, counter.tracks, counter.candidates, counter.settled_to)
        coverage = scan.finish()
        if counter.span is None:
            raise InputError(
                f"{coverage.name} ended at frame {coverage.frames}, before frame {wanted.first}."
            )
        if namer:
            namer.finish()
        if annotator:
            annotator.catch_up(counter.candidates, coverage.frames)
        return Counts(
            drawn,
            zone,
            [],
            coverage,
            counter.span,
            describer.classes,
            surveyor.finish(coverage) if surveyor else None,
            slit_scans=scanner.finish(counter.candidates),
            start=began,
        ).revised(counter.candidates, counter.crowded())


@job
def paths(
    source: PathLike,
    lines: Iterable[Line | Sequence[float]] = (),
    *,
    zone: Zone | Sequence[float] | None = None,
    frames: tuple[int | None, int | None] = (None, None),
    settings: Settings | None = None,
    pixel: tuple[int, int] | None = None,
    fps: float | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Survey:
    """Where things move, to choose a line by.

    Parameters
    ----------
    source, lines, zone, frames, settings, pixel, fps
        As for `count`.
    """
    survey = count(
        source,
        lines,
        zone=zone,
        frames=frames,
        settings=settings,
        survey=True,
        pixel=pixel,
        fps=fps,
    ).survey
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
        check_line(line, zone, width, height)
