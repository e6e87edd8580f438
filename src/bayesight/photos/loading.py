"""Reading photos at reduced size, one or a batch."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from bayesight.errors import warn
from bayesight.io.pictures import PictureError, displayed, open_picture
from bayesight.photos.exif import exif_values
from bayesight.progress import Progress, tracked
from bayesight.threads import ordered_map
from bayesight.types import Array, PathLike

T = TypeVar("T")
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels."""

THUMBNAIL_SIDE = 128
_DECODED_SIDE = 2 * THUMBNAIL_SIDE
_LONGEST_STRETCH = 4


@dataclass(frozen=True)
class Photo:
    image: Image.Image
    """RGB, as displayed, and perhaps much smaller than the file's."""
    exif: Array
    """A value for each of `exif.CUES`."""

    @classmethod
    def load(cls, path: PathLike) -> Photo:
        with open_picture(path) as image:
            return cls(_eight_bit_rgb(displayed(image, _DECODED_SIDE)), exif_values(image))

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
        return np.asarray(self.image.resize(size, Image.Resampling.BICUBIC, box, reducing_gap=1.1))


def _eight_bit_rgb(image: Image.Image) -> Image.Image:
    if image.mode not in ("RGB", "L"):
        step = max(min(image.size) // (4 * _DECODED_SIDE), 1)
        values = np.nan_to_num(np.asarray(image)[::step, ::step], posinf=0).clip(0)
        # Scanners keep 8 or 12 bits in 16; floating point runs to 1 or to any of these.
        white = next((top for top in (1, 255, 4095, 65535) if values.max() <= top), values.max())
        image = Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))
    return image if image.mode == "RGB" else image.convert("RGB")


@dataclass
class Batch(Generic[T]):
    files: list[Path] = field(default_factory=list)
    results: list[T] = field(default_factory=list)
    skipped: dict[Path, str] = field(default_factory=dict)
    """Why each of the other files could not be read."""


def map_photos(
    work: Callable[[Photo], T],
    files: Sequence[Path],
    task: str,
    threads: int | None,
    progress: Progress,
    quiet: bool = False,
) -> Batch[T]:
    """Load each photo and apply `work`. A damaged file is named, unless `quiet`, and left out."""

    def attempt(file: Path) -> T | PictureError:
        try:
            photo = Photo.load(file)
        except PictureError as error:
            return PictureError(str(error))  # without the traceback, which holds the pixels
        return work(photo)

    # glibc hands freed memory back to the system unless it has seen a larger block freed. Without
    # this, each photo's working arrays are paged in afresh, which costs half as much as its cues.
    np.empty(2**24, np.uint8)
    batch: Batch[T] = Batch()
    with threadpool_limits(1, "blas"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # odd tags and large pictures
        outcomes = tracked(ordered_map(attempt, files, threads), task, len(files), progress)
        for file, outcome in zip(files, outcomes, strict=True):
            if not isinstance(outcome, PictureError):
                batch.files.append(file)
                batch.results.append(outcome)
            elif len(files) == 1:
                raise outcome
            else:
                batch.skipped[file] = str(outcome)
                if not quiet:
                    warn(f"Skipped: {outcome}")
    if not batch.files:
        first = next(iter(batch.skipped.values()))
        raise PictureError(f"None of the {len(files)} pictures could be read. {first}")
    return batch
