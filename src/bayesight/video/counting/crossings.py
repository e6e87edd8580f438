"""From tracks to crossings, each counted once."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bayesight.types import Array
from bayesight.video.counting.events import Crossing
from bayesight.video.lines import Line
from bayesight.video.tracking.track import Track
from bayesight.video.tracking.waiting import Halt

_CLEARANCE = 0.3  # of its own depth: how far past the line an object's centre settles a crossing
_LEAST_TRAVEL = 0.5  # of its own size; what stays in place is flicker
_BRIEF_FRAMES = 4
_COMPANION_SECONDS = 10.0  # how long after a crossing its object may still turn out to be two
_APART_SECONDS = 1.0
_COMPANION_SHARE = 0.4
_MERGE_GROWTH = 1.4
_MOST_ABSORBED = 100
_LONGEST_STEP = 1.0  # seconds


@dataclass(eq=False)
class _History:
    """What one track has done. Sides are True along a line's normal."""

    origin: Array
    centre: Array
    area: float
    settled: list[bool]
    sides: list[bool]
    halt: Halt
    pending: dict[int, Crossing | None] = field(default_factory=dict)  # None: past the line's end
    unproven: list[Crossing] = field(default_factory=list)
    recent: list[Crossing] = field(default_factory=list)
    owed: list[Crossing] = field(default_factory=list)  # made while it was part of `parent`
    parent: Track | None = None
    travelled: bool = False
    may_resume: bool = False  # it began by itself, so it may be an absorbed object driving on
    was_absorbed: bool = False


class Crossings:
    """Watches tracks at a working size `factor` times smaller than the lines' picture.

    An object that stands for `hold` seconds becomes background, and its side of each line is kept.
    """

    def __init__(self, lines: Sequence[Line], factor: int, hold: float) -> None:
        self._lines, self._factor = lines, factor
        self.halted: set[int] = set()  # tracks that became background, or drove on from there
        self.crossed_in = 0  # the last frame in which a centre passed a line
        self._normals = np.array([line.normal for line in lines]).reshape(-1, 2)
        starts = np.array([(line.x1, line.y1) for line in lines]).reshape(-1, 2)
        # A pixel's coordinates are those of its centre.
        self._offsets = (self._normals * (starts + 0.5)).sum(axis=1) / factor
        self._histories: dict[Track, _History] = {}
        self._long_wait = hold / 2
        self._seconds = self._watched = 0.0  # the second leaves out pauses in the recording
        self._absorbed: deque[_History] = deque(maxlen=_MOST_ABSORBED)

    def _distances(self, point: Array) -> list[float]:
        return (self._normals @ point - self._offsets).tolist()

    def _sides(self, point: Array) -> list[bool]:
        return [distance > 0 for distance in self._distances(point)]

    def step(self, tracks: Sequence[Track], frame: int, seconds: float) -> list[Crossing]:
        """The crossings that this frame settles, which happened in it or earlier."""
        self._watched += min(seconds - self._seconds, _LONGEST_STEP)
        settled, self._seconds = [], seconds
        for track in tracks:
            history = self._histories.get(track)
            if history and self._has_waited(history) and not history.halt.is_filled_by(track):
                settled += self.finish([track])  # it is fading
            if track not in self._histories:
                self._histories[track] = self._begin(track)
            if track.region is None:
                continue
            history = self._histories[track]
            if history.may_resume and not self._resume(track, history):
                continue
            self._follow(track, history, frame, seconds)
            if history.owed and self._stands_apart(track, history):
                history.unproven += [replace(each, track=track.id) for each in history.owed]
                history.owed = []
            if history.unproven and track.proven and history.travelled:
                settled += history.unproven
                history.recent += history.unproven
                history.unproven = []
            history.recent = [c for c in history.recent if seconds - c.seconds < _COMPANION_SECONDS]
        return settled

    def finish(self, tracks: Sequence[Track]) -> list[Crossing]:
        """What these tracks, which have ended, left unsettled."""
        settled = []
        for track in tracks:
            history = self._histories.pop(track, None)
            if history is None or not history.travelled or track.spare:
                continue
            if track.proven or (track.frames_alone >= _BRIEF_FRAMES and history.parent is None):
                settled += history.unproven + [c for c in history.pending.values() if c]
                if self._has_waited(history):
                    self._absorbed.append(history)
                    self.halted.add(track.id)
        return settled

    def _has_waited(self, history: _History) -> bool:
        return history.travelled and self._watched - history.halt.since > self._long_wait

    def _resume(self, track: Track, history: _History) -> bool:
        """Go on from where an absorbed object stood; False until it is clear whether this is it."""
        near = [past for past in self._absorbed if past.halt.touches(track)]
        if near:
            history.was_absorbed = True
            self.halted.add(track.id)
            past = min(near, key=lambda past: np.hypot(*(past.centre - track.centre)))
            sides = enumerate(zip(self._sides(track.centre), past.sides, strict=True))
            # It comes back into view piece by piece, so only its motion says that it has crossed.
            if not past.halt.is_filled_by(track) or any(
                now != then and not (track.frames_alone > 2 and self._heads_for(track, index, now))
                for index, (now, then) in sides
            ):
                return False
            self._absorbed.remove(past)
            history.settled, history.sides = past.sides.copy(), past.sides
            history.origin = history.centre = past.centre
            history.area = track.area
        history.may_resume = False
        return True

    def _begin(self, track: Track) -> _History:
        sides = self._sides(track.centre)
        halt = Halt.of(track, self._watched)
        history = _History(track.centre, track.centre, track.area, sides.copy(), sides, halt)
        past = self._histories.get(track.parent) if track.parent else None
        # Objects that wait side by side come back into view as one, and only then part.
        if not (track.parent and past) or (past.was_absorbed and not track.parent.proven):
            history.may_resume = True
        else:
            history.parent = track.parent
            for index, side in enumerate(sides):
                if self._heads_for(track, index, side):  # it may have crossed as part of the parent
                    history.settled[index], history.sides[index] = (
                        past.settled[index],
                        past.sides[index],
                    )
                    if index in past.pending:
                        crossing = past.pending[index]
                        history.pending[index] = crossing and replace(crossing, track=track.id)
                    history.owed += [
                        c
                        for c in past.recent
                        if c.line == index + 1
                        and c.direction == self._lines[index].directions[side]
                        and track.parent.alone
                    ]
            history.centre = past.centre
        return history

    def _heads_for(self, track: Track, index: int, side: bool) -> bool:
        return bool(self._normals[index] @ track.velocity > 0) == side

    def _stands_apart(self, track: Track, history: _History) -> bool:
        parent = history.parent
        if parent is None or parent not in self._histories or track.seconds_alone < _APART_SECONDS:
            return False
        alike = _COMPANION_SHARE < track.area / parent.area < 1 / _COMPANION_SHARE
        return alike and track.alone and parent.alone

    def _follow(self, track: Track, history: _History, frame: int, seconds: float) -> None:
        if track.area > _MERGE_GROWTH * history.area:  # whatever joined it had no part in its past
            history.recent = []
        if history.halt.is_left_by(track):
            history.halt = Halt.of(track, self._watched)
        if not history.travelled:
            history.travelled = (
                np.abs(track.centre - history.origin) > _LEAST_TRAVEL * track.size
            ).any()
        for index, distance in enumerate(self._distances(track.centre)):
            side = distance > 0
            if side != history.sides[index]:
                history.sides[index] = side
                if side == history.settled[index]:
                    del history.pending[index]
                elif track.area < history.area / _MERGE_GROWTH and not self._heads_for(
                    track, index, side
                ):
                    history.pending[index] = None  # it has lost its front, and not turned back
                else:
                    history.pending[index] = self._crossing(track, history, index, frame, seconds)
            if index in history.pending and self._is_clear(track, index, side):
                history.settled[index] = side
                if crossing := history.pending.pop(index):
                    history.unproven.append(crossing)
        history.centre, history.area = track.centre, track.area

    def _is_clear(self, track: Track, index: int, side: bool) -> bool:
        """In a group, an object's own place is a guess, so the whole group must be clear."""
        assert track.region is not None
        low, high = track.region[:2], track.region[2:]
        depth = np.abs(self._normals[index]) @ (high - low)
        past = self._distances((low + high) / 2)[index] * (1 if side else -1)
        return past > depth * (_CLEARANCE if track.alone else 0.5) and not track.spare

    def _crossing(
        self, track: Track, history: _History, index: int, frame: int, seconds: float
    ) -> Crossing | None:
        before, after = self._distances(history.centre)[index], self._distances(track.centre)[index]
        point = history.centre + (track.centre - history.centre) * before / (before - after)
        x, y = (point * self._factor - 0.5).tolist()
        line = self._lines[index]
        if not line.spans(x, y):
            return None
        width, height = (track.size * self._factor).tolist()
        place = x, y, width, height, float(track.area) * self._factor**2
        direction = line.directions[after > 0]
        self.crossed_in = frame
        return Crossing(frame, seconds, index + 1, direction, track.id, *place)
