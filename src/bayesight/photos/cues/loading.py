"""Reading photos at reduced size, one or a batch."""

from __future__ import annotations

import contextlib
import functools
import io
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image, ImageCms

from bayesight.io.formats.decoding import (
    BeyondPillowError,
    displayed,
    is_beyond_pillow,
    open_picture,
    white_level,
    without_decoder_warnings,
)
from bayesight.io.pictures import read_picture
from bayesight.photos.cues.exif import CUES, exif_values
from bayesight.run import Outcomes, each_file
from bayesight.types import Array, PathLike

T = TypeVar("T")
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels."""

THUMBNAIL_SIDE = 128
_DECODED_SIDE = 2 * THUMBNAIL_SIDE
_LONGEST_STRETCH = 4


@dataclass(frozen=True)
class Photo:
    """A photo as the cues see it."""

    image: Image.Image
    """RGB, as displayed, and perhaps much smaller than the file's."""
    exif: Array
    """A value for each of `exif.CUES`."""
    profile: bytes = b""
    """The ICC profile of `image`. Thumbnails are in sRGB."""

    @classmethod
    def load(cls, path: PathLike) -> Photo:
        exif, profile, shown = np.full(len(CUES), np.nan), b"", None
        with contextlib.suppress(BeyondPillowError), open_picture(path) as image:
            shown = None if is_beyond_pillow(image) else displayed(path, image, _DECODED_SIDE)
            exif, profile = exif_values(image), image.info.get("icc_profile") or b""
        if shown is None or shown.mode not in ("RGB", "L"):
            shown = _eight_bit(read_picture(path) if shown is None else np.asarray(shown))
        rgb = shown if shown.mode == "RGB" else shown.convert("RGB")
        return cls(rgb, exif, profile if isinstance(profile, bytes) else b"")

    @property
    def look(self) -> int:
        """A checksum of some pixels, to tell later whether the file still shows the same."""
        return zlib.crc32(self.image.resize((32, 32), Image.Resampling.NEAREST).tobytes())

    def thumbnail(self, box: Box | None = None, side: float = THUMBNAIL_SIDE) -> Array:
        """The photo, or a part of it, in its own shape and with the area of a square of `side`."""
        left, top, right, bottom = box or (0, 0, *self.image.size)
        stretch = ((right - left) / (bottom - top)) ** 0.5
        stretch = min(max(stretch, 1 / _LONGEST_STRETCH), _LONGEST_STRETCH)
        return self._resized((round(side * stretch), round(side / stretch)), box)

    def central_square(self, side: int) -> Array:
        width, height = self.image.size
        left, top = max(width - height, 0) / 2, max(height - width, 0) / 2
        return self._resized((side, side), (left, top, width - left, height - top))

    def _resized(self, size: tuple[int, int], box: Box | None) -> Array:
        small = self.image.resize(size, Image.Resampling.BICUBIC, box, reducing_gap=1.1)
        to_srgb = _to_srgb(self.profile) if self.profile else None
        return np.asarray(to_srgb.apply(small) if to_srgb else small)


@functools.lru_cache(maxsize=16)
def _to_srgb(profile: bytes) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself, and for a profile that is damaged or not of RGB."""
    try:
        source, target = io.BytesIO(profile), ImageCms.createProfile("sRGB")
        # Without its cache of one pixel, threads can share a transform.
        change = ImageCms.buildTransform(source, target, "RGB", "RGB", flags=ImageCms.Flags.NOCACHE)
    except ImageCms.PyCMSError:
        return None
    colours = 51 * np.indices((6, 6, 6)).reshape(3, 6, -1).T
    changed = np.asarray(change.apply(Image.fromarray(colours.astype(np.uint8))))
    return change if np.abs(changed - colours).max() > 1 else None


def _eight_bit(pixels: Array) -> Image.Image:
    step = max(min(pixels.shape[:2]) // (4 * _DECODED_SIDE), 1)
    values = np.nan_to_num(pixels[::step, ::step], posinf=0)
    scaled = np.rint(values * (255 / white_level(values)))
    return Image.fromarray(scaled.clip(0, 255).astype(np.uint8))


def map_photos(
    work: Callable[[Photo], T], files: Sequence[Path], task: str, quiet: bool = False
) -> Outcomes[T]:
    """Load each photo and apply `work`, as `each_file` does."""
    # glibc hands freed memory back to the system unless it has seen a larger block freed. Without
    # this, each photo's working arrays are paged in afresh, which costs half as much as its cues.
    np.empty(2**24, np.uint8)
    with without_decoder_warnings():
        return each_file(lambda file: work(Photo.load(file)), files, task, quiet)
