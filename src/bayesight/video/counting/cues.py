"""A detector's boxes as one more cue: where to ask for them, and what they add to the odds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayesight.errors import warn
from bayesight.learning.domain import refuse
from bayesight.run import tracked
from bayesight.types import Array
from bayesight.video.counting import sightings
from bayesight.video.counting.album import RecentFrames
from bayesight.video.counting.judge import MOST_ODDS, LineJudge
from bayesight.video.counting.passage import Passage
from bayesight.video.detection.linking import Look, linked
from bayesight.video.tracking.boxes import box_areas, overlaps
from bayesight.video.tracking.trail import Trail

if TYPE_CHECKING:
    from bayesight.video.detection.detector import Detector

_SURE_ODDS = 3.0  # below these log odds the mixture is in doubt
_SAME = 0.75  # a distance between passages
_STRIDE = 0.45  # of its length: how far an object moves between two looks
_LONGEST_STRIDE = 1.0  # seconds
_REACH = 1.3  # of an object's size: how much around it the detector is shown
_INTERCEPT, _PER_SUPPORT = -2.5, 6.0  # the log odds of a detector's crossing, by itself
_AGREED = 3.0  # two witnesses share one prior, which their sum holds twice
# Log odds against what an able detector passes over, and against a part of something else.
_MISSED, _COVERED = 4.0, 6.0
# Of so many crossings by each witness, this share must be the same ones.
_TELLING, _LEAST_AGREEMENT = 5, 0.5


def fused(
    judge: LineJudge, found: list[Passage], seen: Sequence[Passage], watched: Iterable[Passage]
) -> list[Passage]:
    """Add what the detector has `seen` to the mixture's passages, of which it `watched` some."""
    seen = _distinct(each for each in seen if each.end > judge.settled_to)
    rivals = found + judge.settled
    gaps = np.array([[a.distance(b) for b in rivals] for a in seen]).reshape(len(seen), len(rivals))
    worth = np.where(gaps < 1, 1.5 - gaps, 0) * [0.3 + each.chance for each in rivals]
    worth *= np.array([0.1 + each.support for each in seen])[:, None]
    pairs = {
        i: rivals[j] for i, j in zip(*linear_sum_assignment(-worth), strict=True) if worth[i, j]
    }
    confirmed, watched = set(pairs.values()), set(watched)
    # It misses some views and some kinds altogether, so it is believed as far as it agrees.
    ability = (sum(each.chance for each in watched & confirmed) + 1) / (
        sum(each.chance for each in watched) + 1.5
    )
    added = []
    for index, each in enumerate(seen):
        each.odds = _INTERCEPT + _PER_SUPPORT * each.support
        if (same := pairs.get(index)) is None:
            against = replace(each, way=-each.way)  # boxes that were linked backwards
            each.odds -= _COVERED * any(p.odds > 0 and p.holds(against) for p in rivals)
            added.append(each)
        elif same in found:
            same.odds = min(max(same.odds, each.odds, same.odds + each.odds + _AGREED), MOST_ODDS)
            same.chances = each.chances
            same.track = same.track if each.track is None else each.track
            if same.score < each.support:
                same.move_to(each)
    sure = [each for each in seen if each.odds > 0]
    for each in found:
        if each not in confirmed:
            each.odds -= _COVERED * any(other.holds(each) for other in sure)
            each.odds -= _MISSED * ability**2 * (each in watched)
        each.unseen *= 1 - ability * (each in watched)
    return found + added


def _distinct(seen: Iterable[Passage]) -> list[Passage]:
    """A trail that breaks at the line crosses it twice. The ids of another tool are obeyed."""
    kept: list[Passage] = []
    for each in sorted(seen, key=lambda each: -each.support):
        if each.track is not None or all(each.distance(other) > _SAME for other in kept):
            kept.append(each)
    return kept


class GivenBoxes:
    """Another tool's trails, over the whole video."""

    def __init__(self, trails: dict[int, tuple[Trail, Array]], force: bool) -> None:
        self._trails, self.last_id, self._force = trails, max(trails, default=0), force
        self._sure = np.zeros(3, np.intp)  # crossings by the boxes, by the mixture, and by both

    def __call__(self, judge: LineJudge, found: list[Passage]) -> list[Passage]:
        slit, seen = judge.slit, []
        for id_, (trail, chances) in self._trails.items():
            if trail.frames[0] <= slit.last and trail.frames[-1] >= slit.first:
                for each in sightings.detected(slit, trail, chances):
                    each.track, each.chances = id_, None
                    seen += [each] if slit.first <= each.frame <= slit.last else []
        self._check(
            found, [p for p in seen if p.end > judge.settled_to and slit.reaches(p.place, 0)]
        )
        return fused(judge, found, seen, found)

    def _check(self, found: list[Passage], seen: list[Passage]) -> None:
        """Boxes that are out of step with the video would count everything a second time."""
        sure = [each for each in found if each.odds >= _SURE_ODDS]
        agreed = sum(any(each.distance(other) < 1 for other in found) for each in seen)
        self._sure += len(seen), len(sure), agreed
        fewer = self._sure[:2].min()
        if fewer >= _TELLING and self._sure[2] < _LEAST_AGREEMENT * fewer:
            problem = "Few of the given boxes cross a line when and where the video's objects do."
            warn(refuse(problem, "Give boxes of this video, by its own frame numbers", self._force))


class DetectorCue:
    """Shows the detector the part of the line, and the moments, that the mixture is unsure of."""

    def __init__(self, detector: Detector, album: RecentFrames) -> None:
        self._detector, self._album, self.last_id = detector, album, 0
        self._looks: dict[LineJudge, dict[int, Look]] = {}

    def __call__(self, judge: LineJudge, found: list[Passage]) -> list[Passage]:
        slit, side = judge.slit, judge.prior.usual_side()
        doubted = [p for p in found if p.odds < _SURE_ODDS and slit.reaches(p.place, p.width / 2)]
        looks = {f: look for f, look in self._looks.get(judge, {}).items() if f >= slit.first}
        wanted = self._frames(judge, doubted, sorted(looks))
        for frame in tracked(wanted, "Detecting", len(wanted)):
            near = [p for p in doubted if abs(p.frame - frame) < 2 * len(p.frames) + 5] or doubted
            side = side or float(np.median([p.side for p in near]))
            reach = max(_REACH * side, *(0.7 * p.side for p in near))
            window = slit.window([p.place for p in near], reach)
            boxes, chances = self._detector.objects(
                self._album.rgb(frame), window * slit.factor, side * slit.factor
            )
            looks[frame] = Look(frame, boxes / slit.factor, chances, window=window)
        self._looks[judge] = looks
        if not (looks and found):
            return found

        def velocity(frame: int, box: Array) -> Array:
            distance, place = slit.located((box[:2] + box[2:]) / 2)
            near = min(
                found + judge.settled,
                key=lambda p: np.hypot(
                    p.place - place, distance - p.way * p.speed * (frame - p.frame)
                ),
            )
            return slit.velocity(near)

        def is_watched(passage: Passage) -> bool:
            box = slit.box(passage, passage.frame)
            near = [
                look
                for f, look in looks.items()
                if abs(f - passage.frame) * passage.speed < passage.length
            ]
            windows = np.reshape([look.window for look in near], (-1, 4))
            return int((overlaps(box[None], windows) > 0.9 * box_areas(box)).sum()) > 1

        frames = sorted(looks)
        trails = linked([looks[frame] for frame in frames], velocity, self._patience(judge))
        seen = [
            p
            for trail, chances in trails.values()
            for p in sightings.detected(slit, trail, chances)
        ]
        return fused(judge, found, seen, filter(is_watched, found))

    def _patience(self, judge: LineJudge) -> int:
        slit = judge.slit
        return slit.last - slit.frame_at(slit.seconds(slit.last) - 1.5 * _LONGEST_STRIDE)

    def _frames(self, judge: LineJudge, doubted: Sequence[Passage], done: list[int]) -> list[int]:
        """As few as show each doubted object at every stride, from before the line to beyond."""
        slit, chosen = judge.slit, list(done)
        longest = self._patience(judge) / 1.5
        side = judge.prior.usual_side()
        strides = {
            p: min(_STRIDE * max(p.length, side) / max(p.speed, 0.01), longest) for p in doubted
        }
        for each in sorted(doubted, key=strides.__getitem__):
            stride = strides[each]
            first, last = min(each.start, each.frame - stride), max(each.end, each.frame + stride)
            for wish in np.linspace(first, last, int(np.ceil((last - first) / max(stride, 1))) + 1):
                frame = self._album.nearest(wish)
                if (
                    frame
                    and frame >= slit.first
                    and all(abs(frame - f) > 0.6 * stride for f in chosen)
                ):
                    chosen.append(frame)
        return sorted(chosen[len(done) :])
