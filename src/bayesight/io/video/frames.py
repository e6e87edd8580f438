"""Which pictures of a folder are the frames of a video, and in what order."""

import re
from decimal import Decimal
from itertools import pairwise, zip_longest
from pathlib import Path

from bayesight.errors import InputError, listing, warn
from bayesight.io.files import SUFFIXES
from bayesight.io.video.address import local_path
from bayesight.io.video.playlist import parts_of
from bayesight.types import PathLike

_WHOLE = re.compile(r"(\d+)")
_DECIMAL = re.compile(r"((?<![\d.])\d+\.\d+(?![\d.])|\d+)")
_PADDED_FRACTION = re.compile(r"\d\.\d+0(?!\d)")


def files_read(source: PathLike) -> list[PathLike]:
    """What no output may replace: a video, a folder's frames or a playlist's parts."""
    if (path := local_path(source)) is None:
        return []
    if path.is_file():
        return [path, *(part.path for part in parts_of(path) if part.path)]
    return [path, *(_frames_and_others(path)[0] if path.is_dir() else ())]


def ordered_frames(folder: Path) -> list[Path]:
    """Puts frame9 before frame10, and t0.12 before t0.2."""
    files, others = _frames_and_others(folder)
    if not files:
        raise InputError(
            f"No pictures in {folder}. Name a video, the folder of its frames, or a playlist: "
            "a .txt file with a line such as `file 0700.mp4` for each part of a recording."
        )
    if others:
        warn(f"Left out, having no frame number: {listing(others)}.")
    # Beside a clip1.10, the 9 of clip1.9 is a counter and no fraction.
    numbers = _WHOLE if any(_PADDED_FRACTION.search(file.stem) for file in files) else _DECIMAL
    keyed = sorted((_parts(file.stem, numbers), file) for file in files)
    for (key, file), (next_key, next_file) in pairwise(keyed):
        differing = (a for a, b in zip_longest(key, next_key) if a != b)
        if not isinstance(next(differing, None), Decimal):
            raise InputError(
                f"No number tells whether {file.name} comes before {next_file.name}. "
                f"Keep one numbered series of frames in {folder}."
            )
    return [file for _, file in keyed]


def _frames_and_others(folder: Path) -> tuple[list[Path], list[Path]]:
    files = sorted(f for f in folder.iterdir() if f.suffix.lower() in SUFFIXES and f.name[0] != ".")
    numbered = [file for file in files if _WHOLE.search(file.stem)]
    return (numbered, sorted({*files} - {*numbered})) if numbered else (files, [])


def _parts(name: str, numbers: re.Pattern[str]) -> list[Decimal | str]:
    parts = numbers.split(name.casefold())
    return [Decimal(part) if index % 2 else part for index, part in enumerate(parts)]
