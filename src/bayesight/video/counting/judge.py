"""Weighing all that was seen at one line into passages, each with its odds of being one object."""

from collections.abc import Callable, Container, Mapping, Sequence
from typing import Protocol

import numpy as np

from bayesight.types import Array
from bayesight.video.counting import sightings
from bayesight.video.counting.events import Crossing
from bayesight.video.counting.passage import Passage
from bayesight.video.counting.peeling import CREEP, Peeler
from bayesight.video.counting.prior import GUESSED_SIDE, ObjectPrior, first_guess
from bayesight.video.counting.slit import Evidence, Slit
from bayesight.video.tracking.trail import Trail

_LEAST_EXAMPLE, _LEAST_CANDIDATE = 0.35, 0.2  # scores
_TRACK_TRUST = 0.9
_VISIT_TRUST = 0.3, 0.65  # the steadiness from which it counts at all, and in full
# A logistic regression, on real traffic, of being a true crossing.
_INTERCEPT, _PER_SCORE, _PER_PRIOR = -4.6, 13.0, 7.0
MOST_ODDS = 5.5
_CLEAR_SCORE = 0.62  # below this, an object was hemmed in, in glare or in pieces,
_UNSEEN = 0.08  # and so many others like it leave no trace
_PAIRED = 0.2  # of what is as wide as two, the share that is two abreast
# A box leaves out its object's shadow and ragged rim, which are up to this share of it.
_FRINGE, _GROWN = 0.5, 1.3
_LORRY = 3.0  # usual objects: a box explains no more, since it may be a crowd
_OVERLAP_SECONDS = 10.0  # of what is settled stays in view
_MOST_FRAMES = 4500  # stay in view for an object that waits on the line


class Cue(Protocol):
    """A further witness, which changes the odds of passages and may add others."""

    last_id: int  # of its own tracks

    def __call__(self, judge: "LineJudge", found: list[Passage]) -> list[Passage]: ...


class LineJudge:
    """Settles a line's passages some seconds at a time, and learns its prior as it goes."""

    def __init__(self, slit: Slit, halted: Container[int]) -> None:
        self._halted = halted
        self.slit, self.prior = slit, ObjectPrior(slit.places)
        self.crossings: list[Crossing] = []  # by tracks, and not yet weighed
        self.settled_to = 0  # the frame by which the settled passages had left the line
        self.settled: list[Passage] = []  # the latest
        self.unexplained = np.empty((2, 0, slit.places))
        """In objects: what crossed in no passage, by direction, frame of the slit and place."""
        self._needed = 0

    def settle(self, trails: Mapping[int, Trail], horizon: int, cue: Cue | None) -> list[Passage]:
        """The passages that have left the line by frame `horizon`, and were not settled before."""
        slit = self.slit
        if slit.last < slit.first:
            return []
        evidence = slit.evidence()
        tracked = self._tracked(trails, evidence)
        for each in self._peeled(evidence, tracked, lambda _: first_guess(), _LEAST_EXAMPLE):
            if each.end <= horizon:
                self.prior.learn(each)
        found = self._peeled(evidence, tracked, self.prior.table, _LEAST_CANDIDATE)
        for each in found:
            score = each.score + self.prior.of_motion(each)
            each.odds = min(_INTERCEPT + _PER_SCORE * score + _PER_PRIOR * each.prior, MOST_ODDS)
            each.unseen = _UNSEEN * (each.score < _CLEAR_SCORE)
            each.unseen += _PAIRED * self.prior.has_room_for_two(each)
        found = cue(self, found) if cue else found
        self.unexplained = np.stack([self._flux_left(evidence, w, found) for w in (-1, 1)])
        done = [each for each in found if each.end <= horizon]
        waiting = [each for each in found if each.end > horizon]
        spent, held = ([each.crossing for each in group] for group in (done, waiting))
        self.crossings = [
            each.crossing
            for each in tracked
            if each.crossing
            and each.crossing not in spent
            and (each.end > horizon or each.crossing in held)
        ]
        self._needed = min([horizon, *(each.start for each in waiting)])
        self.settled, self.settled_to = self.settled + done, horizon
        return done

    def _flux_left(self, evidence: dict[int, Evidence], way: int, found: list[Passage]) -> Array:
        """A far or crawling queue flows over the line with no outline for a box to fit."""
        cover, left = evidence[way].cover, np.ones_like(evidence[way].cover)
        side = self.prior.usual_side() or GUESSED_SIDE
        for each in found + self.settled:
            if each.way == way:
                single = each.chance * min(_LORRY * side**2 / max(each.side**2, 1), 1)
                left[each.cells(self.slit.first, cover.shape, _GROWN)] *= 1 - single
        flux = cover * np.maximum(way * evidence[way].flow[0] - CREEP, 0)
        return np.asarray(flux * (left - _FRINGE * (1 - left)) / side**2)

    def forget(self) -> None:
        """Let go of the frames that the next judgement will not need."""
        slit = self.slit
        if slit.last >= slit.first:
            kept = slit.frame_at(slit.seconds(self._needed) - _OVERLAP_SECONDS)
            slit.forget(max(kept, slit.last - _MOST_FRAMES))
        self.settled = [each for each in self.settled if each.end >= slit.first]

    def _tracked(self, trails: Mapping[int, Trail], evidence: dict[int, Evidence]) -> list[Passage]:
        """The tracks' crossings. A steady track takes away its pixels where it does not cross."""
        slit, tracked = self.slit, []
        shape = evidence[1].cover.shape
        for crossing in self.crossings:
            passage = sightings.tracked(slit, crossing, trails.get(crossing.track))
            if same := [each for each in self.settled if not each.crossing and each.holds(passage)]:
                same[0].crossing = crossing  # the slit-scan has counted it already
                continue
            own, trail = evidence[passage.way], trails.get(crossing.track)
            cells = passage.cells(slit.first, shape)
            # Behind a pole, or absorbed as it waited, an object leaves nothing in the slit-scan.
            hidden = not any(
                (e.glare[cells] | (e.cover[cells] > 0.5)).any() for e in evidence.values()
            )
            if trail and (hidden or crossing.track in self._halted):
                onward = passage.way * (trail.centres[-1] - trail.centres[0]) @ slit.across > 0
                passage.support = trail.credit(crossing.frame, slit.shape, onward)
            passage.support *= _TRACK_TRUST * _unlit(own, cells)
            tracked.append(passage)
            if trail:
                back = sightings.backings(slit, passage, trail).cells(slit.first, shape, 1.2)
                evidence[-passage.way].cover[back] *= np.interp(
                    passage.support, _VISIT_TRUST, [1, 0]
                )
        for visit in sightings.visits(slit, trails, self._halted):
            cells = visit.cells(slit.first, shape, 1.2)
            trust = visit.support * max(_unlit(own, cells) for own in evidence.values())
            for own in evidence.values():
                own.cover[cells] *= np.interp(trust, _VISIT_TRUST, [1, 0])
        return tracked

    def _peeled(
        self,
        evidence: dict[int, Evidence],
        tracked: Sequence[Passage],
        priors: Callable[[int], Array],
        least: float,
    ) -> list[Passage]:
        found = []
        for way, own in evidence.items():
            peeler = Peeler(own, self.slit.first, way, priors(way))
            for each in self.settled:
                if each.way == way:
                    peeler.take(each)
            found += peeler.peel([each for each in tracked if each.way == way], least)
        return [each for each in found if each.end > self.settled_to or each.crossing]


def _unlit(evidence: Evidence, cells: tuple[Array, Array]) -> float:
    """How far a track on these pixels follows an object, and not its glare."""
    glare = evidence.glare[cells]
    return (1 - glare.sum() / max((glare | (evidence.cover[cells] > 0.1)).sum(), 1)) ** 2
