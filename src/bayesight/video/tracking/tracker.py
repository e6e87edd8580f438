"""Following regions from frame to frame, through merges, splits and short occlusions."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayesight.kernels.image.runs import band_colours
from bayesight.types import Array
from bayesight.video.background.regions import Segmentation, bodies
from bayesight.video.tracking.boxes import box_areas, overlaps, union
from bayesight.video.tracking.track import Track

MOST_REGIONS = 200  # the largest in a frame are followed
_NO_MATCH = 1e6
_COLOUR_SCALE = np.array([40.0, 10.0, 10.0])
_MERGED_COVER = 0.4  # of a track's box, inside a region that it has merged with
_GROUP_SLACK = 0.2  # of its size: how far from its region's edge the outermost track may be
_PIECE_COVER = 0.6  # of a new region's box, inside that of the track that it came from
_PIECE_REACH = 0.3  # of that track's size: how far ahead of it a piece may come into view
_CRUMB_SHARE = 0.2  # a new region this much smaller than another is ignored,
_CRUMB_REACH = 0.15  # if within this share of its size
_NESTED = 0.6  # of a box, inside a larger one, which makes the two one object


class Tracker:
    def __init__(self, last_id: int = 0) -> None:
        self.tracks: list[Track] = []
        self._last_id = last_id
        self._usual_seconds = 0.0

    def step(self, found: Segmentation, seconds: float) -> list[Track]:
        """Follow `tracks` into a frame `seconds` later, and return those that have ended."""
        seconds = self._believable(seconds)
        boxes, areas = _objects_in(found)
        looks = np.empty((len(boxes), 3, 3))
        band_colours(found.planes, found.mask, boxes, looks)
        for track in self.tracks:
            track.predict(seconds)
        predicted = np.array([track.search_box() for track in self.tracks]).reshape(-1, 4)
        overlap = overlaps(predicted, boxes)
        members = self._assign(predicted, boxes, looks, overlap)
        born = self._place_newcomers(members, boxes, areas, looks, seconds)
        placed = {track for tracks in members for track in tracks}
        for region, tracks in enumerate(members):
            if len(tracks) == 1:
                tracks[0].see_alone(boxes[region], areas[region], looks[region], seconds)
            elif tracks:
                _share(tracks, boxes[region], areas[region], seconds)
        for track in self.tracks:
            if track not in placed:
                track.lose(seconds)
        ended = [track for track in self.tracks if track.has_ended(found.mask.shape)]
        self.tracks = [track for track in self.tracks if track not in ended] + born
        return ended

    def _new_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def _believable(self, seconds: float) -> float:
        """Timestamps come in bursts, from streams above all, and velocities must not jump."""
        usual = self._usual_seconds or seconds
        self._usual_seconds = max(usual + 0.1 * (min(seconds, 20 * usual) - usual), 1e-4)
        return min(max(seconds, usual / 2, 1e-4), 4 * self._usual_seconds)

    def _assign(
        self, predicted: Array, boxes: Array, looks: Array, overlap: Array
    ) -> list[list[Track]]:
        """The tracks in each region: its best match, and those that have merged with it."""
        members: list[list[Track]] = [[] for _ in boxes]
        if not overlap.size:
            return members
        costs = self._costs(boxes, looks, overlap)
        waiting = set(range(len(self.tracks)))
        for track, region in zip(*linear_sum_assignment(costs), strict=True):
            if costs[track, region] < _NO_MATCH:
                members[region].append(self.tracks[track])
                waiting.remove(track)
        for index in sorted(waiting):
            region, track = overlap[index].argmax(), self.tracks[index]
            if track.proven and overlap[index, region] > _MERGED_COVER * box_areas(
                predicted[index]
            ):
                members[region] = [other for other in members[region] if other.proven] + [track]
        return members

    def _costs(self, boxes: Array, looks: Array, overlap: Array) -> Array:
        def stacked(name: str) -> Array:
            return np.array([getattr(track, name) for track in self.tracks])[:, None]

        size, sizes = stacked("size"), boxes[:, 2:] - boxes[:, :2]
        offset = np.abs(stacked("centre") - (boxes[:, :2] + boxes[:, 2:]) / 2)
        distance = np.hypot(*(offset / (size + sizes) * 2).transpose(2, 0, 1))
        resize = np.abs(np.log(size / sizes)).sum(axis=2)
        colour = np.abs((stacked("look") - looks) / _COLOUR_SCALE).mean(axis=(2, 3))
        # A track seen once has no velocity yet, and one that was hidden may have strayed.
        reach = np.where(stacked("frames_alone") == 1, 3.0, np.where(stacked("alone"), 0.0, 1.5))
        possible = (overlap > 0) | ((distance < reach) & (resize < 1))
        costs = distance + 0.5 * resize + 2 * colour - 1.0 * stacked("proven")
        return np.where(possible, costs, _NO_MATCH)

    def _place_newcomers(
        self, members: list[list[Track]], boxes: Array, areas: Array, looks: Array, seconds: float
    ) -> list[Track]:
        """Join unclaimed regions to those that they are pieces of; return tracks for the rest."""
        if all(members):
            return []
        reaches = np.array([track.search_box(_PIECE_REACH) for track in self.tracks]).reshape(-1, 4)
        born, covers = [], overlaps(boxes, reaches) / box_areas(boxes)[:, None]
        for region in [region for region, tracks in enumerate(members) if not tracks]:
            box, parent = boxes[region], None
            if _is_crumb(region, boxes, areas):
                continue
            home = self._home(covers[region], members)
            if home is not None:
                parent = members[home][0]
                if len(members[home]) == 1 and parent.takes_piece(boxes[home], box, seconds):
                    boxes[home], areas[home] = (
                        union(boxes[[home, region]]),
                        areas[home] + areas[region],
                    )
                    continue
            born.append(self._born(box, areas[region], looks[region], parent))
        return born

    def _home(self, cover: Array, members: list[list[Track]]) -> int | None:
        """The region of the track whose box covers most of a new region."""
        if not cover.size or cover.max() < _PIECE_COVER:
            return None
        track = self.tracks[cover.argmax()]
        return next((region for region, tracks in enumerate(members) if track in tracks), None)

    def _born(self, box: Array, area: float, look: Array, parent: Track | None) -> Track:
        velocity = np.zeros(2) if parent is None else parent.velocity
        centre, size = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
        return Track(self._new_id(), centre, size, area, look, velocity, parent, box)


def _objects_in(found: Segmentation) -> tuple[Array, Array]:
    """Boxes and areas, largest first. Camouflage cuts an object into pieces whose boxes nest."""
    boxes, areas = bodies(found.mask)
    chosen = np.argsort(-areas, kind="stable")[: 0 if found.upset else MOST_REGIONS]
    boxes, areas = boxes[chosen], areas[chosen]
    overlap = overlaps(boxes, boxes)
    nested = np.triu(
        overlap > _NESTED * np.minimum.outer(overlap.diagonal(), overlap.diagonal()), 1
    )
    inner = nested.any(axis=0)
    for piece in np.flatnonzero(inner)[::-1]:
        whole = nested[:, piece].argmax()
        boxes[whole], areas[whole] = union(boxes[[whole, piece]]), areas[whole] + areas[piece]
    return boxes[~inner], areas[~inner]


def _is_crumb(region: int, boxes: Array, areas: Array) -> bool:
    larger, box = boxes[areas[region] < _CRUMB_SHARE * areas], boxes[region]
    gaps = np.maximum(larger[:, :2] - box[2:], box[:2] - larger[:, 2:])
    return bool((gaps < _CRUMB_REACH * (larger[:, 2:] - larger[:, :2])).all(axis=1).any())


def _share(tracks: list[Track], box: Array, area: float, seconds: float) -> None:
    """Merged objects keep their course, as far as they stay inside their region and fill it."""
    for track in tracks:
        track.size = np.minimum(track.size, box[2:] - box[:2])
    predicted = np.array([track.box for track in tracks])
    shifts = np.maximum(box[:2] - predicted[:, :2], 0) + np.minimum(box[2:] - predicted[:, 2:], 0)
    for edge, sign in enumerate((-1, -1, 1, 1)):
        axis, outermost = edge % 2, (sign * predicted[:, edge]).argmax()
        gap = sign * (box[edge] - predicted[outermost, edge])
        shifts[outermost, axis] += (
            sign * max(gap - _GROUP_SLACK * tracks[outermost].size[axis], 0) / 2
        )
    for track, shift in zip(tracks, shifts, strict=True):
        track.move(shift, seconds, trust=0.5)
        track.region, track.alone, track.seconds_lost = box, False, 0.0
    largest = max(tracks, key=lambda track: track.full_area)
    for track in tracks:
        spare = track is not largest and (
            area < 1.2 * largest.full_area or track.full_area < 0.2 * area
        )
        track.seconds_covered = track.seconds_covered + seconds if spare else 0.0
