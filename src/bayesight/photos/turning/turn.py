"""One lossless turn of one file: planned, checked, made atomically, and reversible."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bayesight.errors import warn
from bayesight.io.drafts import draft_name
from bayesight.io.formats.decoding import (
    DAMAGE,
    check_not_raw,
    displayed,
    is_beyond_pillow,
    open_picture,
    orientation_tag,
)
from bayesight.io.formats.header import PictureError
from bayesight.io.outputs import atomic_output
from bayesight.io.pictures import read_picture
from bayesight.photos.sidecars import check_writable
from bayesight.photos.turning import tagging
from bayesight.photos.turning.heic import heic_edits
from bayesight.photos.turning.tagging import Splice, edited, reversal, turned_tag
from bayesight.types import Array

_DIGEST_LENGTH = 16
# HEIC shares colour between pixels, so its two decodings can differ by a hair.
_TOLERANCE = 0.01


@dataclass(frozen=True)
class Rewrite:
    """Byte edits, with digests of the only file that they fit and of the file that they make."""

    before: str
    after: str
    edits: Sequence[Splice]

    def __str__(self) -> str:
        edits = (f"{start}:{length}:{content.hex()}" for start, length, content in self.edits)
        return " ".join([self.before, self.after, *edits])

    @classmethod
    def parse(cls, text: str) -> Rewrite:
        """The inverse of `str`. Raises ValueError on anything else."""
        before, after, *words = text.split()
        parts = (word.split(":") for word in words)
        return cls(before, after, [Splice(int(s), int(n), bytes.fromhex(c)) for s, n, c in parts])


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_DIGEST_LENGTH]


def turned_tags(path: Path, degrees: int) -> tuple[int, int]:
    """The file's orientation tag, and what it is after this turn."""
    with open_picture(path) as image:
        # pillow-heif hides the EXIF tag, which in HEIC is only a copy of the container's rotation.
        tag = image.info.get("original_orientation") or orientation_tag(image)
    tag = tag if tag in range(1, 9) else 1
    return tag, turned_tag(tag, degrees)


def plan_turn(path: Path, degrees: int) -> tuple[Rewrite, Rewrite]:
    """The change that turns the displayed picture clockwise, and the change that undoes it."""
    check_not_raw(path)
    tag = turned_tags(path, degrees)[1]
    with open_picture(path) as image:
        data, kind, size = path.read_bytes(), image.format, image.size
        alpha, frames = image.has_transparency_data, getattr(image, "n_frames", 1)
    editors: dict[str | None, Callable[[], list[Splice]]] = {
        "JPEG": lambda: tagging.jpeg_edits(data, tag),
        "PNG": lambda: tagging.png_edits(data, tag),
        "TIFF": lambda: tagging.tiff_edits(data, tag),
        "WEBP": lambda: tagging.webp_edits(data, tag, size, alpha),
        "HEIF": lambda: heic_edits(data, degrees, tag),
        "AVIF": lambda: heic_edits(data, degrees, tag),
    }
    if kind == "MPO":  # a JPEG followed by its preview or depth map
        kind, frames = "JPEG", 1
    try:
        if kind not in editors:
            raise ValueError(f"{kind} has no orientation tag")
        if frames > 1:
            raise ValueError(f"it holds {frames} pictures, and only the first was judged")
        edits = editors[kind]()
    except DAMAGE as error:
        raise PictureError(f"Cannot turn {path} without loss: {error}.") from error
    before, after = digest(data), digest(edited(data, edits))
    return Rewrite(before, after, edits), Rewrite(after, before, reversal(data, edits))


def make_change(path: Path, change: Rewrite, degrees: int | None = None) -> None:
    """Replace the file whole, keeping all that the file system knows of it.

    With `degrees`, the new file must first be seen to display as the old one turned that far.
    """
    try:
        data, status = path.read_bytes(), path.stat()
        if digest(data) != change.before:
            raise PictureError(f"{path} has been changed by something else.")
        if digest(data := edited(data, change.edits)) != change.after:
            raise PictureError(f"The record of the change to {path} is damaged.")
        check_writable(path)
        with _keeping_identity(path, data), atomic_output(path, overwrite=True) as draft:
            draft.touch(0o600)
            draft.write_bytes(data)
            if degrees is not None and not _shows_turned(draft, path, degrees):
                raise PictureError(f"Cannot turn {path}: a new tag would not display as intended.")
            # Apart, because a member of the group may give the group but not the owner.
            for owner in (-1, status.st_gid), (status.st_uid, -1):
                with contextlib.suppress(OSError, AttributeError):  # not ours to give; Windows
                    os.chown(draft, *owner)
            shutil.copystat(path, draft)
            if digest(path.read_bytes()) != change.before:  # the check above takes a while
                raise PictureError(f"{path} has been changed by something else.")
    except OSError as error:
        raise PictureError(f"Cannot change {path}: {error}") from error
    if status.st_nlink > 1:  # writing through it could be cut short, and would alter backups
        warn(f"{path} was a hard link, and is now a file of its own. The others are unchanged.")


@contextlib.contextmanager
def _keeping_identity(path: Path, data: bytes) -> Iterator[None]:
    """After the block has replaced the file by a copy, give the original `data` and put it back.

    Finder tags, creation dates and access lists stay with the original, and no call copies them on
    every system. Its name holds a whole file throughout. Where there are no hard links, or the
    original has other names, the copy stays.
    """
    status, original = path.stat(), draft_name(path)
    with contextlib.suppress(OSError):
        if status.st_nlink == 1:
            original.hardlink_to(path.resolve())
    try:
        yield
        with contextlib.suppress(OSError):
            with original.open("rb+") as file:
                file.write(data)
                file.truncate()
                os.fsync(file.fileno())
            os.utime(original, ns=(status.st_atime_ns, status.st_mtime_ns))
            original.replace(path.resolve())
    finally:
        original.unlink(missing_ok=True)


def _shows_turned(new: Path, old: Path, degrees: int) -> bool:
    expected = np.rot90(_glimpse(old), -degrees // 90)
    try:
        shown = _glimpse(new)
    except PictureError:
        return False
    return shown.shape == expected.shape and bool(
        np.abs(shown.astype(np.float32) - expected).mean() <= _TOLERANCE * expected.max()
    )


def _glimpse(path: Path) -> Array:
    with open_picture(path) as image:
        if not is_beyond_pillow(image):
            return np.asarray(displayed(path, image, least_side=256))
    return read_picture(path)
