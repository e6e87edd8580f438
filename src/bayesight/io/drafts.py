"""The hidden names of unfinished outputs, and clearing away those of runs that were killed."""

import contextlib
import functools
import os
import re
import secrets
import shutil
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from bayesight.types import PathLike

# A writer may add to the name, for its side files.
_DRAFT = re.compile(r"\..*\.([0-9a-f]{8})-[0-9a-f]{8}\.part.*", re.S)
_STEM_SHOWN = 40  # letters of up to 4 bytes, where a name may have 255
_ABANDONED_SECONDS = 24 * 3600


def draft_name(path: PathLike) -> Path:
    """A new hidden name beside `path`, with the same extension, for a file or a folder.

    Drafts of the same output that have not been touched for a day are removed first.
    """
    target = Path(path).resolve()
    for earlier in _first_seen(target.parent).pop(_tag(target), []):
        _remove(earlier, _ABANDONED_SECONDS)
    token = f"{_tag(target)}-{secrets.token_hex(4)}"
    return target.with_name(f".{target.stem[:_STEM_SHOWN]}.{token}.part{Path(path).suffix}")


@contextlib.contextmanager
def draft_folder(path: PathLike) -> Iterator[Path]:
    """A hidden folder beside `path`, which is removed unless it has been renamed."""
    folder = draft_name(path)
    try:
        folder.mkdir()
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_drafts(outputs: Iterable[PathLike]) -> None:
    """Remove every draft of these outputs, however new."""
    listed = functools.cache(_drafts_in)
    for target in (Path(output).resolve() for output in outputs):
        for draft in listed(target.parent).get(_tag(target), []):
            _remove(draft)


def _remove(draft: Path, least_age: float = -float("inf")) -> None:
    with contextlib.suppress(OSError):
        if time.time() - draft.stat().st_mtime > least_age:
            (shutil.rmtree if draft.is_dir() else os.unlink)(draft)


def _tag(output: Path) -> str:
    return f"{zlib.crc32(os.fsencode(output.name)):08x}"


def _drafts_in(folder: Path) -> dict[str, list[Path]]:
    drafts = defaultdict(list)
    for path in folder.glob(".*.part*"):
        if match := _DRAFT.fullmatch(path.name):
            drafts[match[1]].append(path)
    return drafts


# Listing a folder for each of its outputs would make a batch quadratic.
_first_seen = functools.lru_cache(maxsize=256)(_drafts_in)
