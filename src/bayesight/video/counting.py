"""Counting what crosses lines, and surveying where to draw them."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from bayesight.errors import InputError
from bayesight.io.atomic import check_outputs
from bayesight.io.video_output import FILM_SUFFIXES, check_suffix, video_output
from bayesight.progress import Progress, silent
from bayesight.types import PathLike
from bayesight.video.annotate import Annotator, thumbnail
from bayesight.video.counts import Counts
from bayesight.video.crossings import Crossing, Crossings
from bayesight.video.lines import Line, Zone
from bayesight.video.scan import Scan, Step, timecode
from bayesight.video.settings import Settings
from bayesight.video.survey import Survey, Surveyor
from bayesight.video.track import Track
from bayesight.video.tracking import Tracker

MOST_THUMBNAILS = 2000
_SETTLING_SECONDS = 3.0  # watched after the last frame asked for, to see who turns back

FrameRange = tuple[int | None, int | None]


def count(
    source: PathLike,
    lines: Iterable[Line | Sequence[float]],
    *,
    zone: Zone | Sequence[float] | None = None,
    frames: FrameRange = (None, None),
    settings: Settings | None = None,
    annotated: PathLike | None = None,
    survey: bool = False,
    pixel: tuple[int, int] | None = None,
    fps: float | None = None,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Counts:
    """Count the objects whose centres cross each line, given as x1, y1, x2, y2.

    Only crossings inside `zone` and in `frames` (first and last, counted from 1) are counted.
    `annotated` names a video to write. `survey` keeps what a report shows, thumbnails included.
    """
    drawn = tuple(line if isinstance(line, Line) else Line.of(line) for line in lines)
    zone = zone if zone is None or isinstance(zone, Zone) else Zone.of(zone)
    first, last = _checked_range(frames)
    check_suffix(annotated, FILM_SUFFIXES, "an annotated video")
    check_outputs([annotated], [source], overwrite)
    pictures = annotated is not None or (survey and bool(drawn))
    scan = Scan(
        source,
        settings,
        pictures=pictures,
        needed=last,
        fps=fps,
        threads=threads,
        progress=progress,
    )
    with scan, contextlib.ExitStack() as outputs:
        size = scan.grid.width, scan.grid.height
        for line in drawn:
            line.check_inside(*size)
            if zone:
                zone.check_meets(line)
        counter = _Counter(scan, drawn, zone, first, last, thumbnails=survey)
        surveyor = Surveyor(scan, pixel, drawn) if survey else None
        if annotated is not None:
            annotator = Annotator(scan.grid, drawn, zone)
            write = outputs.enter_context(
                video_output(annotated, size, scan.source.rate, False, overwrite)
            )
        for step, settled in counter.steps():
            if surveyor and counter.includes(step.number):
                surveyor.watch(step, counter.tracks)
            if annotated is not None:
                write(annotator.draw(step, counter.tracks, settled), step.seconds)
        coverage = scan.finish()
        if counter.span is None:
            raise InputError(
                f"{coverage.name} ended at frame {coverage.frames}, before frame {first}."
            )
        seen = surveyor.finish(coverage) if surveyor else None
        return Counts(drawn, zone, counter.finish(), coverage, counter.span, survey=seen)


def paths(source: PathLike, lines: Iterable[Line] = (), **options: Any) -> Survey:
    """Where things move, to choose a line by. The options are those of `count`."""
    survey = count(source, lines, survey=True, **options).survey
    assert survey is not None
    return survey


def _checked_range(frames: FrameRange) -> tuple[int, int | None]:
    first, last = 1 if frames[0] is None else frames[0], frames[1]
    if first < 1 or (last is not None and last < first):
        raise InputError(
            f"{first}:{'' if last is None else last} is no range of frames. "
            "They count from 1, and the first cannot come after the last."
        )
    return first, last


class _Counter:
    """Tracks a scan's regions, and keeps the crossings that fall in a range of frames."""

    def __init__(
        self,
        scan: Scan,
        lines: Sequence[Line],
        zone: Zone | None,
        first: int,
        last: int | None,
        thumbnails: bool,
    ) -> None:
        self._scan, self._first, self._last, self._thumbnails = scan, first, last, thumbnails
        self._tracker = Tracker()
        self._watch = Crossings(lines, zone, scan.grid.factor, self._describe)
        self._crossings: list[Crossing] = []
        self.span: tuple[float, float] | None = None

    @property
    def tracks(self) -> list[Track]:
        return self._tracker.tracks

    def includes(self, frame: int) -> bool:
        return self._first <= frame and (self._last is None or frame <= self._last)

    def steps(self) -> Iterator[tuple[Step, list[Crossing]]]:
        for step in self._scan:
            self._step = step
            if self.includes(step.number):
                self.span = self.span[0] if self.span else step.seconds, step.seconds
            ended = self._tracker.step(step.found, step.interval)
            settled = self._watch.step(self.tracks, step.number, step.seconds)
            yield step, self._keep(settled + self._watch.finish(ended))
            if self.span and step.seconds > self.span[1] + _SETTLING_SECONDS:
                return

    def finish(self) -> list[Crossing]:
        self._keep(self._watch.finish(self.tracks))
        return sorted(self._crossings, key=lambda c: (c.frame, c.line, c.track))

    def _keep(self, settled: list[Crossing]) -> list[Crossing]:
        kept = [crossing for crossing in settled if self.includes(crossing.frame)]
        self._crossings += kept
        for c in kept if self._scan.source.live else []:
            logging.getLogger("bayesight").info(
                "%s line %d %s", timecode(c.seconds), c.line, c.direction
            )
        return kept

    def _describe(self, crossing: Crossing, track: Track) -> Crossing:
        """Add what only the frame of the crossing can tell."""
        frame, motion = self._step.frame, self._step.found.motion
        if frame is None or not self.includes(crossing.frame):
            return crossing
        if self._thumbnails and len(self._crossings) < MOST_THUMBNAILS:
            box = self._scan.grid.full_boxes(track.box[None], motion)[0]
            crossing = replace(crossing, thumbnail=thumbnail(frame.rgb(), box))
        return crossing
