"""Why a pixel got its class and not the next likeliest: reasons that add up to the odds.

They are Aumann-Shapley values, and ask nothing of the model but its answers. The start is a blend
of a painted example of each class, on which the evidence is even. From there each band, and then
the pattern of the neighbours, moves in turn by small steps to this pixel's, and is credited with
each change in the log odds.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesight import pixels
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Tile
from bayesight.paint.messages import Message
from bayesight.types import Array

_MOST_GROUPS = 8
# Halvings to find the start, and rounds of steps. Only a slow model, a network, looks very far.
_FINE, _COARSE, _FAR = (8, 4), (3, 1), 200
_LEAST_SHARE = 1e-30


class Reason(Message):
    name: str
    log_odds: float
    """For the pixel's class if positive, and for its rival if negative."""


def log_odds(shares: Array, winner: int, rival: int) -> float:
    ours, theirs = np.log(np.maximum(shares[[winner, rival]].astype(float), _LEAST_SHARE))
    return float(ours - theirs)


def _around(mapper: pixels.Mapper, row: int, column: int) -> tuple[Tile, Window]:
    pixel = Window(row, column, row + 1, column + 1)
    return mapper.scene.read(pixel.grown(mapper.halo, mapper.scene.grid.window)), pixel


def _split(tile: Tile, pixel: Window, halo: int) -> tuple[Array, Array]:
    """A pixel's bands, and how all within the halo differ from it: by nothing, where unknown."""
    values = tile.values.astype(float)
    if tile.missing is not None:
        values[tile.missing] = np.nan
    own = values[:, *pixel.within(tile.window)]
    square = Window(*np.add(pixel, [-halo, -halo, halo, halo]).tolist())
    pattern = np.zeros((len(values), *square.shape))
    pattern[:, *tile.window.within(square)] = np.nan_to_num(values - own)
    return own, pattern


def reasons(
    mapper: pixels.Mapper,
    place: tuple[int, int],
    between: tuple[int, int],
    priors: Array,
    examples: Sequence[tuple[pixels.Mapper, int, int]],
) -> list[Reason]:
    """`examples` are a painted pixel of each of the two classes, with its picture's mapper."""
    halo, (tile, pixel) = mapper.halo, _around(mapper, *place)
    inside = tile.window.moved(halo - pixel.top, halo - pixel.left).slices
    prior = log_odds(priors, *between)

    def evidence(own: Array, pattern: Array) -> float:
        values = np.nan_to_num(own + pattern[:, *inside]).astype(np.float32)
        shares = mapper.answer(replace(tile, values=values), pixel).layers["probabilities"]
        return log_odds(shares.ravel(), *between) - prior

    goal, goal_pattern = _split(tile, pixel, halo)
    ends, patterns = map(
        np.array, zip(*(_split(*_around(*e), halo) for e in examples), strict=True)
    )
    ends = np.where(np.isnan(ends), goal, ends)
    share, (halvings, rounds) = 0.5, _FINE if halo < _FAR else _COARSE
    for halving in range(2, halvings + 2):
        own, pattern = (np.tensordot([1 - share, share], each, 1) for each in (ends, patterns))
        now = evidence(own, pattern)
        share += np.sign(now) / 2**halving

    known = np.flatnonzero(~np.isnan(goal))
    groups = np.array_split(known, min(len(known), _MOST_GROUPS))
    step, pattern_step = (goal - own) / rounds, (goal_pattern - pattern) / rounds
    credits = np.zeros(len(groups) + 1)
    for turn in range(rounds):
        for mover in range(len(credits))[:: -1 if turn % 2 else 1]:
            if mover < len(groups):
                own[groups[mover]] += step[groups[mover]]
            else:
                pattern += pattern_step
            before, now = now, evidence(own, pattern)
            credits[mover] += now - before

    # The neighbours also take what little evidence the start had.
    whole = log_odds(mapper(pixel).layers["probabilities"].ravel(), *between)
    bands = mapper.scene.band_names
    names = [" to ".join(dict.fromkeys([bands[each[0]], bands[each[-1]]])) for each in groups]
    found = [*zip(names, credits[:-1], strict=True)]
    found.append(("Texture and neighbours", whole - prior - credits[:-1].sum()))
    found.sort(key=lambda each: -abs(each[1]))
    return [Reason(name=name, log_odds=credit) for name, credit in [("Priors", prior), *found]]
