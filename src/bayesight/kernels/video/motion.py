"""Camera motion and light: measuring them at chosen places, and warping motion away."""

from typing import Any

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.types import Array

_SETTLED = 0.15  # pixels


@inlined
def _sample(image: Array, u: float, v: float) -> float:
    x, y = np.uintp(u), np.uintp(v)
    right, below = x + np.uintp(1), y + np.uintp(1)
    across, down = u - x, v - y
    top = image[y, x] * (1 - across) + image[y, right] * across
    bottom = image[below, x] * (1 - across) + image[below, right] * across
    return top + (bottom - top) * down


@inlined
def _steps_within(fraction: float, drift: Any, most: int) -> int:
    """How many steps of `drift` it takes a fraction to leave the range from 0 to 1."""
    return int(min((1 - fraction if drift >= 0 else fraction) / (abs(drift) + 1e-9) + 1, most))


@kernel
def warp(image: Array, motion: Array, out: Array) -> None:
    """`out[y, x] = image[motion @ (x, y, 1)]`, bilinear; untouched where that is out of view.

    Shake is slight, so long stretches of a row come from the same two rows, and vectorise.
    """
    height, width = image.shape
    du, dv = np.float32(motion[0, 0] - 1), np.float32(motion[1, 0])
    for y in range(height):
        x = 0
        while x < width:
            u = motion[0, 0] * x + motion[0, 1] * y + motion[0, 2]
            v = motion[1, 0] * x + motion[1, 1] * y + motion[1, 2]
            if not (-0.5 <= u <= width - 0.5 and -0.5 <= v <= height - 0.5):
                x += 1
                continue
            inside = 0 <= u < width - 1 and 0 <= v < height - 1
            u, v = min(max(u, 0), width - 1.001), min(max(v, 0), height - 1.001)
            j, i = int(u), int(v)
            count = _steps_within(u - j, du, min(width - x, width - 1 - j)) if inside else 1
            count = _steps_within(v - i, dv, count)
            upper, lower, target = image[i, j:], image[i + 1, j:], out[y, x:]
            first_across, first_down = np.float32(u - j), np.float32(v - i)
            for k in range(count):
                across, down = first_across + du * np.float32(k), first_down + dv * np.float32(k)
                top = upper[k] + across * (np.float32(upper[k + 1]) - upper[k])
                low = lower[k] + across * (np.float32(lower[k + 1]) - lower[k])
                target[k] = np.int32(top + down * (low - top) + np.float32(0.5))
            x += count


@kernel
def landmarks(picture: Array, cell: int, out: Array) -> int:
    """Write each cell's steepest pixel as a row of x, y, value, d/dx, d/dy; return the count."""
    height, width = picture.shape
    count = 0
    for top in range(2, height - 1 - cell, cell):
        for left in range(2, width - 1 - cell, cell):
            steepest = -1.0
            for y in range(top, top + cell):
                for x in range(left, left + cell):
                    across = (float(picture[y, x + 1]) - picture[y, x - 1]) / 2
                    down = (float(picture[y + 1, x]) - picture[y - 1, x]) / 2
                    if across * across + down * down > steepest:
                        steepest = across * across + down * down
                        out[count] = (float(x), float(y), float(picture[y, x]), across, down)
            count += 1
    return count


@inlined
def _residual(image: Array, mark: Array, motion: Array) -> float:
    """How much brighter the image is than a landmark, and 255 if that is out of view."""
    u = motion[0, 0] * mark[0] + motion[0, 1] * mark[1] + motion[0, 2]
    v = motion[1, 0] * mark[0] + motion[1, 1] * mark[1] + motion[1, 2]
    if 0 <= u < image.shape[1] - 1 and 0 <= v < image.shape[0] - 1:
        return _sample(image, u, v) - mark[2]
    return 255.0


@kernel
def misfit(image: Array, marks: Array, motion: Array, cap: float) -> float:
    """The mean absolute residual at the landmarks, each limited to `cap`."""
    total = 0.0
    for mark in marks:
        total += min(abs(_residual(image, mark, motion)), cap)
    return total / len(marks)


@kernel
def best_shift(image: Array, marks: Array, reach: int, step: int, cap: float) -> tuple[int, int]:
    """The whole-pixel shift with the least misfit."""
    height, width = image.shape
    least, best = np.inf, (0, 0)
    for down in range(-reach, reach + 1, step):
        for across in range(-reach, reach + 1, step):
            total = 0.0
            for i in range(len(marks)):
                x, y = int(marks[i, 0]) + across, int(marks[i, 1]) + down
                inside = 0 <= x < width and 0 <= y < height
                total += min(abs(image[y, x] - marks[i, 2]), cap) if inside else cap
            if total < least:
                least, best = total, (across, down)
    return best


@inlined
def _gather(image: Array, marks: Array, motion: Array, scale: float, out: Array) -> None:
    """The upper triangle of the normal equations, with residuals over `scale` discounted."""
    for index in range(len(marks)):
        mark = marks[index]
        residual = _residual(image, mark, motion)
        x, y, across, down = mark[0], mark[1], mark[3], mark[4]
        weight = 1 / (1 + (residual / scale) ** 2) ** 2
        row = (across * x, across * y, across, down * x, down * y, down, residual)
        for i in range(6):
            for j in range(i, 7):
                out[i, j] += weight * row[i] * row[j]


@inlined
def _solve(equations: Array) -> None:
    """Damped Gaussian elimination on that triangle; the last column becomes the solution."""
    for i in range(6):
        equations[i, i] = equations[i, i] * 1.001 + 1e-6
    for i in range(6):
        for below in range(i + 1, 6):
            factor = equations[i, below] / equations[i, i]
            for j in range(below, 7):
                equations[below, j] -= factor * equations[i, j]
    for i in range(5, -1, -1):
        for j in range(i + 1, 6):
            equations[i, 6] -= equations[i, j] * equations[j, 6]
        equations[i, 6] /= equations[i, i]


@kernel
def refine(image: Array, marks: Array, motion: Array) -> None:
    """Improve an affine motion by robust Lucas-Kanade steps."""
    height, width = image.shape
    for scale in 30.0, 20.0, 15.0, 10.0, 10.0, 10.0:
        equations, moved = np.zeros((6, 7)), 0.0
        _gather(image, marks, motion, scale, equations)
        _solve(equations)
        for axis in range(2):
            a, b, c = equations[3 * axis, 6], equations[3 * axis + 1, 6], equations[3 * axis + 2, 6]
            motion[axis, 0] -= a
            motion[axis, 1] -= b
            motion[axis, 2] -= c
            moved = max(moved, abs(c), abs(a * width + b * height + c))
        if moved < _SETTLED:
            return


@kernel
def shifted_share(before: Array, now: Array, places: Array, least: float) -> float:
    """The greatest share of places at which one plane has risen, or has fallen, by `least`."""
    most = 0
    for plane in range(3):
        risen = fallen = 0
        for place in places:
            change = float(now[plane, place]) - float(before[plane, place])
            risen += change >= least
            fallen += change <= -least
        most = max(most, risen, fallen)
    return most / len(places)
