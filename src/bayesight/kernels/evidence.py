"""Second thoughts about pixels that their own mixture cannot explain, and what they teach."""

from typing import Any

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.types import Array

CELL = 8  # unrest is kept for squares of this side
_BLACK, _NEUTRAL = 16.0, 128.0
_RING = (
    *((0.0, 1.0), (0.0, -1.0), (1.0, 0.0), (-1.0, 0.0)),
    *((0.7, 0.7), (-0.7, 0.7), (0.7, -0.7), (-0.7, -0.7)),
    *((0.0, 0.5), (0.0, -0.5), (0.5, 0.0), (-0.5, 0.0)),
)
_MOST_VOTES = 10
_PASSING = 2  # frames of background that part one visit of a shadow from the next


@inlined
def _seen_nearby(frame: Array, picture: Array, y: int, x: int, radius: float, slack: float) -> bool:
    """Whether the colour is within the range of the background around it, as if displaced."""
    _, height, width = frame.shape
    for plane in range(3):
        low = high = picture[plane, y, x]
        for down, across in _RING:
            row = min(max(int(y + down * radius + 0.5), 0), height - 1)
            column = min(max(int(x + across * radius + 0.5), 0), width - 1)
            value = picture[plane, np.uintp(row), np.uintp(column)]
            low, high = min(low, value), max(high, value)
        margin = slack if plane == 0 else slack / 2
        if not low - margin <= frame[plane, y, x] <= high + margin:
            return False
    return True


@inlined
def _dimming(frame: Array, picture: Array, y: int, x: int, rules: Any) -> float:
    """The share of the background's light that is left, or 0 if no shadow could look like this."""
    lit = picture[0, y, x] - _BLACK
    if lit < rules.least_light:
        return 0.0
    ratio = (frame[0, y, x] - _BLACK) / lit
    cb = frame[1, y, x] - _NEUTRAL - ratio * (picture[1, y, x] - _NEUTRAL)
    cr = frame[2, y, x] - _NEUTRAL - ratio * (picture[2, y, x] - _NEUTRAL)
    return ratio if rules.darkest < ratio < 1 and cb * cb + cr * cr < rules.tint**2 else 0.0


@inlined
def _keeps_texture(now: Array, before: Array, y: int, x: int, ratio: float, rules: Any) -> bool:
    height, width = now.shape
    error = 0.0
    for down, across in (0, 1), (0, -1), (1, 0), (-1, 0):
        row, column = min(max(y + down, 0), height - 1), min(max(x + across, 0), width - 1)
        error += abs(now[row, column] - _BLACK - ratio * (before[row, column] - _BLACK))
    return error < 4 * rules.roughness * (before[y, x] - _BLACK)


@inlined
def _recurs(shade: Array, y: int, x: int, ratio: float, rules: Any) -> bool:
    """Whether this dimming is the pixel's usual one, by a majority vote with one vote a visit."""
    usual, votes = shade[0, y, x] / 255, shade[1, y, x]
    same = abs(ratio - usual) < rules.same_shade
    if not shade[2, y, x]:
        if same:
            shade[1, y, x] = min(votes + 1, _MOST_VOTES)
            shade[0, y, x] = 255 * (usual + (ratio - usual) / shade[1, y, x]) + 0.5
        elif votes > 1:
            shade[1, y, x] = votes - 1
        else:
            shade[0, y, x], shade[1, y, x] = 255 * ratio + 0.5, 1
    shade[2, y, x] = _PASSING
    return same and votes >= rules.votes


@kernel
def weigh(
    frame: Array,
    picture: Array,
    odds: Array,
    unrest: Array,
    shake: float,
    rules: Any,
    shade: Array,
    out: Array,
    marks: Array,
) -> None:
    """Turn log odds into bounded evidence, allowing for unrest, displacement and shadow.

    `shade` holds each pixel's usual dimming, its votes and whether it is being visited. The four
    planes of `marks` say: surely foreground, darker, in the body of a shadow, and restless.
    """
    height, width = odds.shape
    low, high, sure = np.int8(-rules.most_against), np.int8(rules.most_for), rules.sure
    now, before = frame[0], picture[0]
    marks[:] = 0
    for y in range(height):
        row, target, visits, highest = odds[y], out[y], shade[2, y], np.int8(0)
        for x in range(width):
            target[x] = min(max(row[x], low), high)
            visits[x] -= (row[x] < 0) & (visits[x] > 0)
            highest = max(highest, row[x])
        for x in range(width if highest > 0 else 0):
            if row[x] <= 0:
                continue
            restless = unrest[y // CELL, x // CELL]
            value = row[x] - rules.doubt * restless
            radius = min(shake + rules.sway * restless, rules.farthest)
            marks[3, y, x] = _seen_nearby(
                frame, picture, y, x, max(radius, rules.nearest), rules.slack
            )
            if radius >= 1 and marks[3, y, x]:
                value = min(value, -rules.explained)
            else:
                ratio = _dimming(frame, picture, y, x, rules)
                marks[1, y, x] = ratio > 0
                if ratio > 0 and _keeps_texture(now, before, y, x, ratio, rules):
                    marks[2, y, x] = _recurs(shade, y, x, ratio, rules) | (ratio > rules.soft)
            marks[0, y, x] = value > sure and not marks[3, y, x]
            target[x] = min(max(value, low), high)


@kernel
def discount_shadow(near_body: Array, explained: int, marks: Array, evidence: Array) -> None:
    """Take darker pixels near the body of a shadow for its rim; leave both in `marks[2]`."""
    for y in range(len(evidence)):
        sure, darker, shadow, near, row = (
            marks[0, y],
            marks[1, y],
            marks[2, y],
            near_body[y],
            evidence[y],
        )
        for x in range(len(row)):
            shadow[x] |= darker[x] & near[x]
        for x in range(len(row)):
            row[x] = np.int8(-explained) if shadow[x] else row[x]
            sure[x] &= 1 - shadow[x]


@kernel
def time_still(
    now: Array, before: Array, mask: Array, seconds: float, step: int, still: Array
) -> None:
    """Add to the time that masked pixels have kept their brightness, and take from the others."""
    gain = np.float32(seconds)
    for y in range(len(mask)):
        a, b, inside, row = now[y], before[y], mask[y], still[y]
        for x in range(len(row)):
            change = gain if abs(np.int32(a[x]) - np.int32(b[x])) < step else -4 * gain
            row[x] = max(row[x] + np.float32(change), np.float32(0)) * np.float32(inside[x])


@kernel
def set_pace(
    near: Array, shadow: Array, still: Array, slow: int, halted: float, out: Array
) -> None:
    """Learn fully in the open, slowly under shadows and objects, and not under halted ones."""
    limit = np.float32(halted)
    for y in range(len(out)):
        covered, dark, waited, row = near[y], shadow[y], still[y], out[y]
        for x in range(len(row)):
            pace = np.uint8(slow) if covered[x] | dark[x] else np.uint8(255)
            row[x] = np.uint8(0) if waited[x] > limit else pace


@kernel
def learn_unrest(restless: Array, near: Array, rate: float, cells: Array, out: Array) -> None:
    """Keep the rate of false alarms away from objects for each cell, and its local mean."""
    height, width = restless.shape
    alarms, covered = np.empty(width, np.uint8), np.empty(width, np.uint8)
    rows, columns = cells.shape
    for i in range(rows):
        alarms[:] = 0
        covered[:] = 0
        bottom = min((i + 1) * CELL, height)
        for y in range(i * CELL, bottom):
            alarm, cover = restless[y], near[y]
            for x in range(width):
                alarms[x] += alarm[x] & (1 - cover[x])
                covered[x] += cover[x]
        for j in range(columns):
            raised = watched = 0
            for x in range(j * CELL, min((j + 1) * CELL, width)):
                raised += alarms[x]
                watched += bottom - i * CELL - covered[x]
            cells[i, j] += rate * (raised + 1e-6 - watched * cells[i, j]) / CELL**2
    for i in range(rows):
        for j in range(columns):
            total = 0.0
            for down in range(-2, 3):
                for across in range(-2, 3):
                    total += cells[
                        min(max(i + down, 0), rows - 1), min(max(j + across, 0), columns - 1)
                    ]
            out[i, j] = total / 25
