"""Changing the size and colour space of uint8 frames."""

from typing import Any

import numpy as np

from bayesight.kernels.compile import inlined, kernel
from bayesight.types import Array


@inlined
def _box_means(columns: Array, box: int, gain: Any, offset: Any, out: Array) -> None:
    for x in range(len(out)):
        total = np.int32(0)
        for across in range(box):
            total = np.int32(total + columns[x * box + across])
        out[x] = np.int32(np.float32(total) * gain + offset)


@kernel
def shrink(
    rows: Array, width: int, channels: int, factor: int, halved: int, levels: Array, out: Array
) -> None:
    """Box means of a plane with interleaved channels, times `levels[0]` plus `levels[1]`.

    `factor` is counted in full-size pixels, and `halved` is 1 for a plane stored at half size.
    `rows` may be longer than `width` pixels.
    """
    box = (factor + halved) >> halved
    length = width * channels
    reach = length - (box - 1) * channels
    columns, boxes = np.empty(length, np.uint16), np.empty(length, np.uint16)
    means = np.empty(length, np.uint8)
    gain, offset = np.float32(levels[0] / box**2), np.float32(levels[1] + 0.5)
    for y in range(out.shape[1]):
        columns[:] = 0
        for down in range(box):
            row = rows[((y * factor) >> halved) + down]
            for x in range(length):
                columns[x] += row[x]
        # The usual cases get loops with a constant stride, which vectorise.
        if channels == 1 and box << halved == factor and box in (1, 2, 4):
            if box == 1:
                _box_means(columns, 1, gain, offset, out[0, y])
            elif box == 2:
                _box_means(columns, 2, gain, offset, out[0, y])
            else:
                _box_means(columns, 4, gain, offset, out[0, y])
            continue
        boxes[:] = 0
        for across in range(box):
            shifted = columns[across * channels :]
            for x in range(reach):
                boxes[x] += shifted[x]
        for x in range(reach):
            means[x] = np.int32(np.float32(boxes[x]) * gain + offset)
        for channel in range(channels):
            target = out[channel, y]
            for x in range(len(target)):
                target[x] = means[np.uintp(((x * factor) >> halved) * channels + channel)]


@kernel
def mix_interleaved(pixels: Array, matrix: Array, out: Array) -> None:
    """`out[:, i] = matrix @ (*pixels[3i : 3i + 3], 1)`, for results that fit a byte."""
    first, second, third = out[0], out[1], out[2]
    (a, b, c, d), (e, f, g, h), (p, q, r, s) = matrix[0], matrix[1], matrix[2]
    for i in range(len(first)):
        u = np.float32(pixels[3 * i])
        v = np.float32(pixels[3 * i + 1])
        w = np.float32(pixels[3 * i + 2])
        first[i] = np.int32(a * u + b * v + c * w + d)
        second[i] = np.int32(e * u + f * v + g * w + h)
        third[i] = np.int32(p * u + q * v + r * w + s)


@kernel
def enlarge_mask(mask: Array, factor: int, value: int, out: Array) -> None:
    """Set `out` to `value` where a 0/1 mask, enlarged bilinearly, is over a half."""
    height, width = mask.shape
    blend = np.empty(width + 2, np.float32)
    for y in range(out.shape[0]):
        v = min(max((y + 0.5) / factor - 0.5, 0.0), height - 1.0)
        upper, lower, down = mask[int(v)], mask[min(int(v) + 1, height - 1)], np.float32(v % 1)
        occupied = 0
        for x in range(width):
            blend[x + 1] = upper[x] + down * (np.float32(lower[x]) - upper[x])
            occupied |= upper[x] | lower[x]
        if not occupied:
            continue
        blend[0], blend[width + 1] = blend[1], blend[width]
        row = out[y]
        for cell in range(width + 1):  # from the centre of pixel `cell - 1` to that of `cell`
            left, right = blend[cell], blend[cell + 1]
            if left > 0.5 or right > 0.5:
                start = cell * factor - (factor + 1) // 2
                for x in range(max(start, 0), len(row) if cell == width else start + factor):
                    if left + (right - left) * ((x + 0.5) / factor + 0.5 - cell) > 0.5:
                        row[x] = value
