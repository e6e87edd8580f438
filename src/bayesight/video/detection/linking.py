"""From the boxes of single frames to trails."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayesight.types import Array
from bayesight.video.tracking.boxes import ious
from bayesight.video.tracking.trail import Trail

_LEAST_IOU = 0.2
_MEMORY = 4  # boxes that a velocity is taken from


@dataclass(frozen=True)
class Look:
    """What a detector found in one frame. Boxes are in working pixels."""

    frame: int
    boxes: Array
    chances: Array  # a row for each box and a column for each class; the sum is its score
    ids: Array | None = None  # if another tool has tracked them
    window: Array | None = None  # the box that was searched, if not the whole frame


def linked(
    looks: Iterable[Look], usual_velocity: Callable[[int, Array], Array], patience: float
) -> dict[int, tuple[Trail, Array]]:
    """Each object's trail, with its chances in each frame.

    `usual_velocity(frame, box)` moves what has been seen only once. An object that has not been
    seen for `patience` frames is gone.
    """
    rows: dict[int, list[tuple[int, Array, Array]]] = defaultdict(list)
    alive: list[int] = []
    for look in looks:
        if look.ids is not None:
            ids = look.ids.tolist()
        else:
            alive = [id_ for id_ in alive if look.frame - rows[id_][-1][0] <= patience]
            expected = [_expected(rows[id_], look.frame, usual_velocity) for id_ in alive]
            fits = ious(look.boxes, np.reshape(expected, (-1, 4)))
            fits[fits < _LEAST_IOU] = 0
            pairs = zip(*linear_sum_assignment(fits, maximize=True), strict=True)
            known = {box: alive[track] for box, track in pairs if fits[box, track]}
            fresh = iter(range(len(rows), len(rows) + len(fits)))
            ids = [known[box] if box in known else next(fresh) for box in range(len(fits))]
            alive = list(dict.fromkeys(alive + ids))
        for id_, box, chances in zip(ids, look.boxes, look.chances, strict=True):
            rows[id_].append((look.frame, box, chances))
    trails = {}
    for id_, own in rows.items():
        frames, boxes, chances = map(np.array, zip(*own, strict=True))
        trails[id_] = Trail(frames, boxes, chances.sum(axis=1)), chances
    return trails


def _expected(
    rows: list[tuple[int, Array, Array]], frame: int, usual: Callable[[int, Array], Array]
) -> Array:
    (then, earlier, _), (last, box, _) = rows[-_MEMORY:][0], rows[-1]
    if last == then:
        velocity = usual(last, box)
    else:
        velocity = (box - earlier).reshape(2, 2).mean(axis=0) / (last - then)
    return box + np.tile(velocity, 2) * (frame - last)
