"""The loop that takes a scan's frames to crossings and crowded times."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesight.errors import InputError
from bayesight.video.counting.crossings import Crossings
from bayesight.video.counting.describing import Describer
from bayesight.video.counting.events import Crossing, Crowding
from bayesight.video.counting.judge import Cue, LineJudge
from bayesight.video.counting.passage import Passage
from bayesight.video.counting.slit import Slit
from bayesight.video.coverage import timecode
from bayesight.video.lines import Line, Zone
from bayesight.video.scan import Scan, Step
from bayesight.video.tracking.track import Track
from bayesight.video.tracking.tracker import Tracker
from bayesight.video.tracking.trail import Trails

_SETTLING_SECONDS = 3.0  # watched after a crossing, to see who turns back
_ROUND_SECONDS, _LIVE_ROUND_SECONDS = 30.0, 3.0  # between judgements; the first is always long
_MOST_ROUND_FRAMES = 1800
_FRAMES_PER_GROUND = 8
_FILL = 0.8  # the share of its box that an object covers
_CROWDING_GAP = 1.0  # seconds; crowded times that are closer are one
_LONGEST_CROWDING = 15.0
_FLUX_SECONDS, _LEAST_FLUX = 4.0, 0.1  # in so long, less of an object than this is noise


@dataclass(frozen=True)
class Wanted:
    """Which crossings count."""

    first: int  # frames
    last: int | None
    zone: Zone | None
    min_area: float

    def __post_init__(self) -> None:
        if self.first < 1 or (self.last is not None and self.last < self.first):
            raise InputError(
                f"{self.first}:{'' if self.last is None else self.last} is no range of frames. "
                "They count from 1, and the first cannot come after the last."
            )

    def has_frame(self, frame: int) -> bool:
        return self.first <= frame and (self.last is None or frame <= self.last)

    def __contains__(self, crossing: Crossing) -> bool:
        inside = self.zone is None or self.zone.contains(crossing.x, crossing.y)
        return inside and self.has_frame(crossing.frame) and crossing.area >= self.min_area


class Counter:
    """Tracks a scan's regions, records each line's slit-scan, and has the two judged together."""

    def __init__(
        self,
        scan: Scan,
        lines: Sequence[Line],
        wanted: Wanted,
        describer: Describer,
        cue: Cue | None,
    ) -> None:
        self._scan, self._wanted, self._describer, self._cue = scan, wanted, describer, cue
        self._tracker, self._trails = Tracker(cue.last_id if cue else 0), Trails()
        self._watch = Crossings(lines, scan.grid.factor, scan.settings.hold)
        self.slits = [Slit(line, scan.grid.factor, scan.grid.shape) for line in lines]
        self._judges = [LineJudge(slit, self._watch.halted) for slit in self.slits]
        # Apart from the tracker's ids, which are then the same whatever lines are counted.
        self._untracked = itertools.count(-1, -1)
        self.candidates: list[Crossing] = []
        self._crowded: list[Crowding] = []
        self.span: tuple[float, float] | None = None
        self.settled_to = 0  # the frame up to which crossings are known, but for those that wait

    @property
    def tracks(self) -> list[Track]:
        return self._tracker.tracks

    def steps(self) -> Iterator[Step]:
        scan, due, judged = self._scan, _ROUND_SECONDS, 0
        for step in scan:
            if step.resumed:
                self._end_tracks()
            if self._wanted.has_frame(step.number):
                self.span = self.span[0] if self.span else step.seconds, step.seconds
            if step.number % _FRAMES_PER_GROUND == 1:
                self._ground = scan.model.mixtures.picture()
            self._record(step)
            if self.slits and (step.seconds > due or step.number > judged + _MOST_ROUND_FRAMES):
                self._settle(self.slits[0].frame_at(step.seconds - _SETTLING_SECONDS))
                due = step.seconds + (_LIVE_ROUND_SECONDS if scan.source.live else _ROUND_SECONDS)
                judged = step.number
            yield step
            if self.span and step.seconds > self.span[1] + _SETTLING_SECONDS:
                break
        self._end_tracks()

    def _record(self, step: Step) -> None:
        ended = self._tracker.step(step.found, step.interval)
        if not self.slits:
            return
        self._hand_in(self._watch.step(self.tracks, step.number, step.seconds))
        self._hand_in(self._watch.finish(ended))
        self._trails.record(step.number, self.tracks)
        for slit in self.slits:
            slit.record(step.found, self._ground[0], step.seconds)
        crossed = self._watch.crossed_in == step.number
        if step.frame and (crossed or any(slit.stirred for slit in self.slits)):
            self._describer.album.keep(step, self._ground, crossed)

    def _hand_in(self, crossings: list[Crossing]) -> None:
        for crossing in crossings:
            self._judges[crossing.line - 1].crossings.append(crossing)

    def _end_tracks(self) -> None:
        """Settle everything, as the frames end or break off."""
        self._hand_in(self._watch.finish(self.tracks))
        self._tracker.tracks = []
        if self.slits:
            self._settle(self.slits[0].last)
        for slit in self.slits:
            slit.forget(slit.last + 1)

    def _settle(self, horizon: int) -> None:
        oldest = min(slit.first for slit in self.slits)
        trails = self._trails.since(oldest)
        for number, judge in enumerate(self._judges, start=1):
            slit = judge.slit
            counts = horizon >= self._wanted.first  # earlier frames only teach
            passages = judge.settle(trails, horizon, self._cue if counts else None)
            found = [(each, self._crossing(slit, number, each)) for each in passages]
            found = [(p, c) for p, c in found if slit.line.spans(c.x, c.y) and c in self._wanted]
            crossings = self._describer.described(
                slit, sorted(found, key=lambda pair: pair[0].frame)
            )
            self.candidates += crossings
            self._crowded += [_crowding(slit, number, each) for each, _ in found if each.unseen]
            self._crowded += self._unexplained(judge, number, horizon)
            judge.forget()
            for each in crossings if self._scan.source.live else ():
                if each.p_crossing >= 0.5:
                    logging.getLogger("bayesight").info(
                        "%s line %d %s", timecode(each.seconds), number, each.direction
                    )
        self._describer.album.forget(min(slit.first for slit in self.slits))
        self.settled_to = horizon

    def _unexplained(self, judge: LineJudge, line: int, horizon: int) -> Iterator[Crowding]:
        """The newly judged times at which more crossed than the passages account for."""
        slit, zone = judge.slit, self._wanted.zone
        fresh = range(max(self.settled_to + 1, slit.first), horizon + 1)
        if not (frames := [frame for frame in fresh if self._wanted.has_frame(frame)]):
            return
        proper = range(slit.places)[slit.proper]
        places = [p for p in proper if zone is None or zone.contains(*slit.point(p + 0.5))]
        flux = judge.unexplained[..., places].sum(axis=2)
        seconds = slit.seconds(frames[-1]) - slit.seconds(frames[0])
        for own in np.array_split(frames, min(max(int(seconds / _FLUX_SECONDS), 1), len(frames))):
            unseen = flux[:, own - slit.first].sum(axis=1)
            if (unseen := np.where(unseen > _LEAST_FLUX, unseen, 0)).any():
                start, end = (round(slit.seconds(frame), 3) for frame in own[[0, -1]])
                yield Crowding(line, start, end, tuple(unseen.tolist()))

    def _crossing(self, slit: Slit, line: int, passage: Passage) -> Crossing:
        track = next(self._untracked) if passage.track is None else passage.track
        if passage.crossing and passage.box is not None:
            return replace(passage.crossing, track=track, p_crossing=passage.chance)
        box = slit.box(passage, passage.frame) * slit.factor
        width, height = (box[2:] - box[:2]).tolist()
        return Crossing(
            passage.frame,
            slit.seconds(passage.frame),
            line,
            slit.line.directions[passage.way > 0],
            track,
            *slit.point(passage.place),
            width,
            height,
            _FILL * width * height,
            p_crossing=passage.chance,
        )

    def crowded(self) -> list[Crowding]:
        """With those that touch joined, in stretches short enough to check."""
        joined: list[Crowding] = []
        for each in sorted(self._crowded, key=lambda each: (each.line, each.start)):
            last = joined[-1] if joined and joined[-1].line == each.line else None
            if last and each.start < min(last.end + _CROWDING_GAP, last.start + _LONGEST_CROWDING):
                unseen = last.unseen[0] + each.unseen[0], last.unseen[1] + each.unseen[1]
                joined[-1] = replace(last, end=max(last.end, each.end), unseen=unseen)
            else:
                joined.append(each)
        return joined


def _crowding(slit: Slit, line: int, passage: Passage) -> Crowding:
    start, end = (round(slit.seconds(frame), 3) for frame in (passage.start, passage.end))
    return Crowding(
        line, start, end, (0, passage.unseen) if passage.way > 0 else (passage.unseen, 0)
    )
