"""The loop that takes a scan's regions to a list of crossings."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bayesight.errors import InputError
from bayesight.io.video.writing import WriteCrop
from bayesight.video.counting.annotate import thumbnail
from bayesight.video.counting.crossings import Crossing, Crossings
from bayesight.video.lines import Line, Zone
from bayesight.video.scan import Scan, Step, timecode
from bayesight.video.tracking.track import Track
from bayesight.video.tracking.tracker import Tracker

if TYPE_CHECKING:
    from bayesight.video.counting.classes import CrossingNamer

MOST_THUMBNAILS = 2000
_SETTLING_SECONDS = 3.0  # watched after the last frame asked for, to see who turns back


@dataclass(frozen=True)
class FrameRange:
    first: int
    last: int | None

    def __post_init__(self) -> None:
        if self.first < 1 or (self.last is not None and self.last < self.first):
            raise InputError(
                f"{self.first}:{'' if self.last is None else self.last} is no range of frames. "
                "They count from 1, and the first cannot come after the last."
            )

    def __contains__(self, frame: int) -> bool:
        return self.first <= frame and (self.last is None or frame <= self.last)


@dataclass(frozen=True)
class Extras:
    """What to take from the full-size frame of each crossing."""

    thumbnails: bool
    classifier: CrossingNamer | None
    write_crop: WriteCrop | None


class Counter:
    """Tracks a scan's regions, and keeps the crossings that fall in a range of frames."""

    def __init__(
        self,
        scan: Scan,
        lines: Sequence[Line],
        zone: Zone | None,
        frames: FrameRange,
        min_area: float,
        extras: Extras,
    ) -> None:
        self._scan, self._frames, self._extras = scan, frames, extras
        self._min_area = min_area
        self._tracker = Tracker()
        self._watch = Crossings(lines, zone, scan.grid.factor, scan.settings.hold, self._describe)
        self._crossings: list[Crossing] = []
        self.span: tuple[float, float] | None = None

    @property
    def tracks(self) -> list[Track]:
        return self._tracker.tracks

    def steps(self) -> Iterator[tuple[Step, list[Crossing]]]:
        """Each frame, with the crossings that it settles."""
        for step in self._scan:
            self._step = step
            if step.number in self._frames:
                self.span = self.span[0] if self.span else step.seconds, step.seconds
            ended = self._tracker.step(step.found, step.interval)
            settled = self._watch.step(self.tracks, step.number, step.seconds)
            yield step, self._keep(settled + self._watch.finish(ended))
            if self.span and step.seconds > self.span[1] + _SETTLING_SECONDS:
                return

    def finish(self) -> list[Crossing]:
        self._keep(self._watch.finish(self.tracks))
        if self._extras.classifier:
            self._extras.classifier.finish()
        return sorted(self._crossings, key=lambda c: (c.frame, c.line, c.track))

    def _keep(self, settled: list[Crossing]) -> list[Crossing]:
        kept = [c for c in settled if c.frame in self._frames and c.area >= self._min_area]
        classifier, write_crop = self._extras.classifier, self._extras.write_crop
        for crossing in kept:
            if crossing.cutout and write_crop:
                write_crop(f"track{crossing.track}", crossing.frame, *crossing.cutout)
            if crossing.cutout and classifier:
                label, confidence = classifier.classify(crossing.cutout, crossing.line)
                crossing = replace(crossing, label=label, confidence=confidence)
            self._crossings.append(replace(crossing, cutout=None))
            if self._scan.source.live:
                when = timecode(crossing.seconds)
                logging.getLogger("bayesight").info(
                    "%s line %d %s", when, crossing.line, crossing.direction
                )
        return kept

    def _describe(self, crossing: Crossing, track: Track) -> Crossing:
        """Add what only the frame of the crossing can tell."""
        frame, found, grid = self._step.frame, self._step.found, self._scan.grid
        if frame is None or crossing.frame not in self._frames:
            return crossing
        rgb = frame.rgb()
        if self._extras.thumbnails and len(self._crossings) < MOST_THUMBNAILS:
            box = grid.full_boxes(track.box[None], found.motion)[0]
            crossing = replace(crossing, thumbnail=thumbnail(rgb, box))
        if self._extras.classifier or self._extras.write_crop:
            from bayesight.video.counting.cutout import cut_out

            background = grid.full_picture(self._scan.model.mixtures.picture())
            crossing = replace(crossing, cutout=cut_out(rgb, background, found, track.box, grid))
        return crossing
