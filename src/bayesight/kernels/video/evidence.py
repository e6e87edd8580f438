"""Second thoughts about pixels that their own mixture cannot explain, and what they teach."""

from typing import Any

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.types import Array

CELL = 8  # unrest is kept for squares of this side
_BLACK, _NEUTRAL = 16.0, 128.0
_RING = (  # 6 pixels out, and half way there
    *((0, 6), (0, -6), (6, 0), (-6, 0), (4, 4), (-4, 4), (4, -4), (-4, -4)),
    *((0, 3), (0, -3), (3, 0), (-3, 0)),
)
_SLACK = 6, 3, 3  # levels of Y, Cb and Cr
_MOST_VOTES = 10
_PASSING = 2  # frames of background that part one visit of a shadow from the next


@kernel
def envelope(picture: Array, lows: Array, highs: Array) -> None:
    """The range of colours that each pixel could show if the background were displaced."""
    _, height, width = picture.shape
    for plane in range(3):
        slack = np.uint8(_SLACK[plane])
        for y in range(height):
            own, low, high = picture[plane, y], lows[plane, y], highs[plane, y]
            for x in range(width):
                low[x] = high[x] = own[x]
            for down, across in _RING:
                source = picture[plane, min(max(y + down, 0), height - 1), max(across, 0) :]
                least, most = low[max(-across, 0) :], high[max(-across, 0) :]
                for x in range(width - abs(across)):
                    least[x], most[x] = min(least[x], source[x]), max(most[x], source[x])
            for x in range(width):
                low[x], high[x] = (
                    max(low[x], slack) - slack,
                    min(high[x], np.uint8(255 - slack)) + slack,
                )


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
    lows: Array,
    highs: Array,
    odds: Array,
    unrest: Array,
    shaken: bool,
    rules: Any,
    out: Array,
    marks: Array,
) -> None:
    """Turn log odds into bounded evidence, allowing for unrest and for displaced background.

    The planes of `marks` say: surely foreground, unexplained, and possibly displaced.
    """
    height, width = odds.shape
    low, high = np.int8(-rules.most_against), np.int8(rules.most_for)
    certain, explained = np.int8(rules.sure), np.int8(-rules.explained)
    doubts, sways = np.empty(width, np.int8), np.empty(width, np.uint8)
    for y in range(height):
        for x in range(width if y % CELL == 0 else 0):
            doubts[x] = rules.doubt * unrest[y // CELL, x // CELL]
            sways[x] = shaken or unrest[y // CELL, x // CELL] > rules.swaying
        row, target = odds[y], out[y]
        sure, unexplained, nearby = marks[0, y], marks[1, y], marks[2, y]
        for x in range(width):
            nearby[x] = row[x] > 0
        for plane in range(3):
            value, least, most = frame[plane, y], lows[plane, y], highs[plane, y]
            for x in range(width):
                nearby[x] &= (value[x] >= least[x]) & (value[x] <= most[x])
        for x in range(width):
            unexplained[x] = (row[x] > 0) & ~(nearby[x] & sways[x])
        for x in range(width):
            doubted = np.int8(row[x] - doubts[x] * (row[x] > 0))
            sure[x] = (doubted > certain) & ~nearby[x]
            target[x] = min(max(doubted, low), explained if nearby[x] & sways[x] else high)


@kernel
def find_shadow(
    frame: Array,
    picture: Array,
    unexplained: Array,
    rules: Any,
    shade: Array,
    darker: Array,
    body: Array,
) -> None:
    """Mark the pixels that are the background dimmed, and those of them that keep its texture.

    `shade` holds each pixel's usual dimming, its votes and whether it is being visited.
    """
    now, before = frame[0], picture[0]
    height, width = now.shape
    for y in range(height):
        row, visits, dimmed, left = unexplained[y], shade[2, y], darker[y], np.int32(0)
        luma, usual, solid = now[y], before[y], body[y]
        for x in range(width):
            visits[x] -= (visits[x] > 0) & ~row[x]
            solid[x] = 0
        for x in range(width):
            dimmed[x] = row[x] & (luma[x] < usual[x])
            left = np.int32(left + dimmed[x])
        x = -1
        while left:
            x += 1
            if dimmed[np.uintp(x)]:
                left -= 1
                ratio = _dimming(frame, picture, y, x, rules)
                dimmed[x] = ratio > 0
                if ratio > 0 and _keeps_texture(now, before, y, x, ratio, rules):
                    solid[x] = _recurs(shade, y, x, ratio, rules) | (ratio > rules.soft)


@kernel
def discount_shadow(shadow: Array, explained: int, evidence: Array) -> None:
    against = np.int8(-explained)
    for y in range(len(evidence)):
        dark, row = shadow[y], evidence[y]
        for x in range(len(row)):
            row[x] = min(row[x], against if dark[x] else np.int8(127))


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
