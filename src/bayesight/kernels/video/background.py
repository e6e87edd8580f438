"""A Gaussian mixture for every pixel, scored and updated in one pass.

Pixels are grouped in blocks of `LANES`. A component is `FIELDS` runs of `LANES` floats. The
heaviest one is kept in `lead`, and the others in `rest` with their weight as a share of what the
lead leaves. A block that matches its leads therefore never touches `rest`, and that is most
blocks of most frames: the update is bound by memory.
"""

from typing import Any

from bayesight.kernels.compile import inlined, kernel
from bayesight.kernels.lanes import (
    LANES,
    all_less,
    load,
    maximum,
    minimum,
    rough_log,
    splat,
    store,
    where_less,
)
from bayesight.types import Array

FIELDS = 6  # weight, mean Y, mean Cb, mean Cr, luma variance, chroma variance
STEPS_PER_NAT = 8  # log odds are stored as int8
_STRIP_BLOCKS = 2048 // LANES  # a strip of the model stays in cache while a batch passes over it
_TINY = 1e-6  # keeps weights clear of denormal floats, which are slow


@inlined
def _read(state: Array, block: int, k: int) -> Any:
    at = k * FIELDS * LANES
    return (
        load(state, block, at),
        load(state, block, at + LANES),
        load(state, block, at + 2 * LANES),
        load(state, block, at + 3 * LANES),
        load(state, block, at + 4 * LANES),
        load(state, block, at + 5 * LANES),
    )


@inlined
def _write(state: Array, block: int, k: int, component: Any) -> None:
    at = k * FIELDS * LANES
    store(state, block, at, component[0])
    store(state, block, at + LANES, component[1])
    store(state, block, at + 2 * LANES, component[2])
    store(state, block, at + 3 * LANES, component[3])
    store(state, block, at + 4 * LANES, component[4])
    store(state, block, at + 5 * LANES, component[5])


@inlined
def _pick(a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """The component `then` where a < b."""
    return (
        where_less(a, b, then[0], otherwise[0]),
        where_less(a, b, then[1], otherwise[1]),
        where_less(a, b, then[2], otherwise[2]),
        where_less(a, b, then[3], otherwise[3]),
        where_less(a, b, then[4], otherwise[4]),
        where_less(a, b, then[5], otherwise[5]),
    )


@inlined
def _weighted(component: Any, weight: Any) -> Any:
    return (weight, component[1], component[2], component[3], component[4], component[5])


@inlined
def _distance(component: Any, colour: Any) -> Any:
    """The squared Mahalanobis distance."""
    y, cb, cr = colour[0] - component[1], colour[1] - component[2], colour[2] - component[3]
    return y * y / component[4] + (cb * cb + cr * cr) / component[5]


@inlined
def _cost(component: Any, distance: Any) -> Any:
    """-2 log(weight x density), less a constant."""
    spread = component[5] / component[0]
    return distance + rough_log(component[4] * spread * spread)


@inlined
def _learn(component: Any, colour: Any, rate: Any, tuning: Any) -> Any:
    """The component after it has taken `colour` in."""
    weight = component[0] + rate * (1 - component[0])
    step = minimum(rate * tuning.agility / weight, 0.25)
    y, cb, cr = colour[0] - component[1], colour[1] - component[2], colour[2] - component[3]
    luma = component[4] + step * (y * y - component[4])
    chroma = component[5] + step * ((cb * cb + cr * cr) * 0.5 - component[5])
    return (
        weight,
        component[1] + step * y,
        component[2] + step * cb,
        component[3] + step * cr,
        minimum(maximum(luma, tuning.least_luma), tuning.most_luma),
        minimum(maximum(chroma, tuning.least_chroma), tuning.most_chroma),
    )


@inlined
def _least_cost(lead: Array, rest: Array, block: int, colour: Any, tuning: Any) -> Any:
    """The cost of the lead where it matches, else of the likeliest background component."""
    first = _read(lead, block, 0)
    distance, left = _distance(first, colour), maximum(1 - first[0], _TINY)
    cost = lead_cost = _cost(first, distance)
    for k in range(rest.shape[1] // (FIELDS * LANES)):
        if all_less(load(rest, block, k * FIELDS * LANES) * left, tuning.least_weight):
            continue
        other = _read(rest, block, k)
        other = _weighted(other, maximum(other[0] * left, _TINY))
        lesser = minimum(cost, _cost(other, _distance(other, colour)))
        cost = where_less(other[0], tuning.least_weight, cost, lesser)
    return where_less(distance, tuning.gate, lead_cost, cost)


@inlined
def _update_all(lead: Array, rest: Array, block: int, colour: Any, rate: Any, tuning: Any) -> None:
    """Update a block in which some pixel misses its lead."""
    first = _read(lead, block, 0)
    others = rest.shape[1] // (FIELDS * LANES)
    left = maximum(1 - first[0], _TINY)
    lead_distance = _distance(first, colour)
    best, best_cost, best_k = first, splat(1e30), splat(-1)
    least_weight, weakest_k = splat(2), splat(0)
    for k in range(others):
        other = _read(rest, block, k)
        other = _weighted(other, maximum(other[0] * left, _TINY))
        distance = _distance(other, colour)
        other_cost = where_less(distance, tuning.gate, _cost(other, distance), 1e30)
        best = _pick(other_cost, best_cost, other, best)
        best_k = where_less(other_cost, best_cost, k, best_k)
        best_cost = minimum(other_cost, best_cost)
        weakest_k = where_less(other[0], least_weight, k, weakest_k)
        least_weight = minimum(other[0], least_weight)

    fresh = (rate, *colour, splat(tuning.new_luma), splat(tuning.new_chroma))
    best = _pick(best_k, 0, fresh, _learn(best, colour, rate, tuning))
    best_k = where_less(best_k, 0, where_less(0, rate, weakest_k, -1), best_k)
    best_k = where_less(lead_distance, tuning.gate, -1, best_k)
    faded = _weighted(first, first[0] * (1 - rate))
    first = _pick(lead_distance, tuning.gate, _learn(first, colour, rate, tuning), faded)
    challenge = where_less(best_k, 0, 0, best[0])
    _write(lead, block, 0, _pick(first[0], challenge, best, first))
    best = _pick(first[0], challenge, first, best)

    weights = splat(0)
    for k in range(others):
        other = _read(rest, block, k)
        other = _weighted(other, maximum(other[0] * left * (1 - rate), _TINY))
        other = _pick((best_k - k) * (best_k - k), 0.5, best, other)
        _write(rest, block, k, other)
        weights += other[0]
    for k in range(others):
        store(rest, block, k * FIELDS * LANES, load(rest, block, k * FIELDS * LANES) / weights)


@kernel
def update(
    frames: Array, pace: Array, rates: Array, tuning: Any, lead: Array, rest: Array, out: Array
) -> None:
    """Score frames against the mixtures, learning from each in turn.

    `frames` has three rows (Y, Cb, Cr) a frame and `out` one, of foreground log odds. A pixel
    learns at the frame's rate times `pace` / 255.
    """
    blocks = len(lead)
    for strip in range(0, blocks, _STRIP_BLOCKS):
        for t in range(len(rates)):
            for block in range(strip, min(strip + _STRIP_BLOCKS, blocks)):
                at = block * LANES
                colour = (
                    load(frames, 3 * t, at),
                    load(frames, 3 * t + 1, at),
                    load(frames, 3 * t + 2, at),
                )
                rate = load(pace, 0, at) * (rates[t] / 255)
                first = _read(lead, block, 0)
                distance = _distance(first, colour)
                if all_less(distance, tuning.gate):
                    cost = _cost(first, distance)
                    if rates[t]:
                        _write(lead, block, 0, _learn(first, colour, rate, tuning))
                else:
                    cost = _least_cost(lead, rest, block, colour, tuning)
                    if rates[t]:
                        _update_all(lead, rest, block, colour, rate, tuning)
                odds = (cost - tuning.foreground_cost) * (STEPS_PER_NAT / 2)
                store(out, t, at, minimum(maximum(odds, -127), 127))


@kernel
def lead_means(lead: Array, out: Array) -> None:
    """The picture that the heaviest components make, as three uint8 rows."""
    for block in range(len(lead)):
        for channel in range(3):
            mean = load(lead, block, (1 + channel) * LANES)
            store(out, channel, block * LANES, minimum(maximum(mean + 0.5, 0), 255))


@kernel
def relight(line: Array, frame: Array, brightest: float, state: Array) -> None:
    """Map every mean by its channel's gain and offset, the columns of `line`.

    A pixel that is burnt out in the frame does not follow the light, so it keeps to the frame.
    """
    for block in range(len(state)):
        luma = load(frame, 0, block * LANES)
        for k in range(state.shape[1] // (FIELDS * LANES)):
            weight, y, cb, cr, luma_variance, chroma_variance = _read(state, block, k)
            lit = y * line[0, 0] + line[0, 1]
            lit = where_less(minimum(luma, maximum(y, lit)), brightest, lit, luma)
            cb, cr = cb * line[1, 0] + line[1, 1], cr * line[2, 0] + line[2, 1]
            _write(state, block, k, (weight, lit, cb, cr, luma_variance, chroma_variance))
