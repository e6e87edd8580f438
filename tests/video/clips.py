"""Synthetic clips: a red square on a noisy grey ground, which crosses x = 80 in frame 136."""

from fractions import Fraction

import av
import numpy as np
from scipy import ndimage

LINE = (80, 0, 80, 119)
RED = (220, 40, 40)


def ground(frames=220, seed=0, picture=120.0):
    noise = np.random.default_rng(seed).standard_normal((16, 120, 160, 3), np.float32)
    pool = np.rint(picture + 2 * noise).clip(0, 255).astype(np.uint8)
    return pool[np.random.default_rng(seed).integers(16, size=frames)]


def textured(seed=0):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(120, 160)), 2)
    return (120 + 25 * field / field.std())[..., None]


def draw(frame, x, y=60, colour=RED, half=(8, 8)):
    frame[max(y - half[1], 0) : max(y + half[1], 0), max(x - half[0], 0) : max(x + half[0], 0)] = (
        colour
    )


def with_square(places, frames=220, start=100, **options):
    clip = ground(frames, **options)
    for frame, x in zip(clip[start:], places, strict=False):
        draw(frame, x)
    return clip


def base_clip(**options):
    return with_square(range(11, 151, 2), **options)


def write(path, clip, times=None, codec="rawvideo", layout="yuv420p", rotation=0, **options):
    times = np.arange(len(clip)) / 25 if times is None else times
    with av.open(str(path), "w", container_options=options) as container:
        fast = {"preset": "ultrafast", "crf": "18", "bf": "2"} if codec == "libx264" else {}
        stream = container.add_stream(codec, 25, fast)
        stream.codec_context.height, stream.codec_context.width, stream.codec_context.pix_fmt = (
            *clip[0].shape[:2],
            layout,
        )
        tick = Fraction(1, 25)
        stream.codec_context.time_base = tick
        if rotation:
            stream.set_display_rotation(rotation)
        for pixels, seconds in zip(clip, times, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = round(seconds / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def read(path, layout="gray"):
    with av.open(str(path)) as container:
        return np.array([frame.to_ndarray(format=layout) for frame in container.decode(video=0)])
