"""What trails say about a line: which of them crossed it, and which only came onto it."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from bayesight.types import Array
from bayesight.video.counting.events import Crossing
from bayesight.video.counting.passage import Passage
from bayesight.video.counting.slit import Slit
from bayesight.video.tracking.trail import Trail

_STARTING_FRAMES = 25
_CLEAR = 0.3  # of its length: how far past the line an object's centre settles a crossing


def tracked(slit: Slit, crossing: Crossing, trail: Trail | None) -> Passage:
    """A crossing by one of the mixture's tracks."""
    way = 1 if crossing.direction == slit.line.directions[1] else -1
    _, place = slit.located((np.array([crossing.x, crossing.y]) + 0.5) / slit.factor)
    width, length = slit.extents(np.array([crossing.width, crossing.height]) / slit.factor)
    passage = Passage(way, crossing.frame, float(place), 0, 0, float(width), float(length))
    passage.crossing, passage.track = crossing, crossing.track
    if trail is not None:
        velocity, at = trail.velocity(crossing.frame), trail.index(crossing.frame)
        passage.speed, passage.drift = abs(velocity @ slit.across), velocity @ slit.along
        passage.support = trail.credit(crossing.frame, slit.shape)
        passage.box = trail.boxes[at] if trail.frames[at] == crossing.frame else None
        distances, places = slit.located(trail.centres)
        for steps in _spells(distances, slit.extents(trail.sizes)[1]):
            if steps[0] - 1 <= at <= steps[-1] + 1:
                passage.frames, passage.places = trail.frames[steps], places[steps]
    return passage


def visits(slit: Slit, trails: Mapping[int, Trail], halted: Container[int]) -> Iterator[Passage]:
    """Tracks that came onto the line, and left it on the side that they came from.

    Those `halted` stood until they became background, or drove on from there.
    """
    for id_, trail in trails.items():
        distances, places = slit.located(trail.centres)
        widths, lengths = slit.extents(trail.sizes)
        if id_ in halted:  # its box shows only a part of it
            widths, lengths = np.full_like(widths, widths.max()), 2 * lengths.max()
        for steps in _spells(distances, lengths):
            a, b = max(steps[0] - 1, 0), min(steps[-1] + 1, len(distances) - 1)
            came = a < steps[0] or trail.frames[a] <= max(slit.first, 2)
            went = b > steps[-1] or trail.frames[b] == slit.last
            stood = id_ in halted and (steps[0] <= 2 or b == steps[-1])
            if stood or (came and went and distances[a] * distances[b] > 0):
                frame = int(trail.frames[steps[len(steps) // 2]])
                width = float(np.median(widths[steps]))
                visit = Passage(0, frame, 0, 0, 0, width, 0, trail.frames[steps], places[steps])
                if stood:  # it had begun to move before its track did
                    visit.frames = np.arange(visit.start - _STARTING_FRAMES, visit.end + 1)
                    visit.places = np.interp(visit.frames, trail.frames, places)
                visit.support = 1 if stood else trail.steadiness(frame, slit.shape)
                yield visit


def backings(slit: Slit, passage: Passage, trail: Trail) -> Passage:
    """The moments in a track's crossing at which it drew back."""
    back = [passage.way * trail.velocity(frame) @ slit.across < 0 for frame in passage.frames]
    chosen = np.array(back, np.bool_)
    return replace(passage, frames=passage.frames[chosen], places=passage.places[chosen])


def _spells(distances: Array, lengths: Array) -> list[Array]:
    """The runs of a trail's steps in which its box is on the line."""
    on = np.flatnonzero(np.abs(distances) <= lengths / 2 + 1)
    return np.split(on, np.flatnonzero(np.diff(on) > 1) + 1) if len(on) else []


def detected(slit: Slit, trail: Trail, chances: Array) -> Iterator[Passage]:
    """The crossings of a detector's trail, which is taken to go on for one more step each way."""
    if len(trail.frames) < 2:
        return
    frames, centres = trail.frames, trail.centres
    step = np.median(np.diff(frames))
    ends = np.array([max(frames[0] - step, 1), max(min(frames[-1] + step, slit.last), frames[-1])])
    before, after = (
        centres[k] + trail.velocity(frames[k]) * (ends[k] - frames[k]) for k in (0, -1)
    )
    frames = np.concatenate([ends[:1], frames, ends[1:]])
    distances, places = slit.located(np.vstack([before, centres, after]))
    widths, lengths = slit.extents(np.pad(trail.sizes, ((1, 1), (0, 0)), "edge"))
    clear = np.abs(distances) > _CLEAR * lengths
    clear[[0, -1]] = True
    for a, b in pairwise(np.flatnonzero(clear)):
        if (distances[a] > 0) == (distances[b] > 0) or frames[a] == frames[b]:
            continue
        way = 1 if distances[b] > 0 else -1
        k = a + np.flatnonzero((distances[a:b] > 0) != (way > 0))[-1]
        frame = np.interp(0, way * distances[k : k + 2], frames[k : k + 2])
        near = slice(max(k - 1, 0), k + 3)
        width, length = float(np.median(widths[near])), float(np.median(lengths[near]))
        gone = abs(distances[b] - distances[a])
        speed, drift = np.array([gone, places[b] - places[a]]) / (frames[b] - frames[a])
        place = float(np.interp(frame, frames, places))
        passage = Passage(way, int(np.ceil(frame)), place, speed, drift, width, length)
        on = np.arange(int(frames[a]), int(frames[b]) + 1)
        passage.frames = on[np.abs(np.interp(on, frames, distances)) <= length / 2]
        passage.places = np.interp(passage.frames, frames, places)
        # Its boxes near the line, and of those the best, speak for it, if it really moved.
        close = np.abs(distances[1:-1]) < 1.5 * length
        best = np.sort(trail.apart[close])[-3:]
        moved = min(np.ptp(distances[1:-1]) / (0.5 * length), 1)
        passage.support = float(moved * (best**2).sum() / 3)
        passage.chances = chances[close].sum(axis=0)
        yield passage
