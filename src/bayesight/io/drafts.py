"""The hidden names of unfinished outputs, and clearing away those of runs that were killed."""

import contextlib
import functools
import os
import platform
import re
import secrets
import shutil
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from bayesight.types import PathLike

# A writer may add to the name, for its side files.
_DRAFT = re.compile(r"\..*\.([0-9a-f]{8})-([0-9a-f]{8})-([0-9]{1,9})-[0-9a-f]{8}\.part.*", re.S)
_STEM_SHOWN = 40  # letters of up to 4 bytes, where a name may have 255


class _Draft(NamedTuple):
    path: Path
    machine: str
    process: int

    def is_abandoned(self) -> bool:
        if os.name != "posix" or self.machine != _tag(platform.node()):
            return False  # there is no telling
        try:
            os.kill(self.process, 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
        return False

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            (shutil.rmtree if self.path.is_dir() else os.unlink)(self.path)


def draft_name(path: PathLike) -> Path:
    """A new hidden name beside `path`, with the same extension, for a file or a folder.

    What killed runs on this machine left of the same output is removed first.
    """
    target = Path(path).resolve()
    output = _tag(target.name)
    for earlier in _first_seen(target.parent).pop(output, []):
        if earlier.is_abandoned():
            earlier.remove()
    token = f"{output}-{_tag(platform.node())}-{os.getpid()}-{secrets.token_hex(4)}"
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
    """Remove every draft of these outputs, whichever machine began it."""
    listed = functools.cache(_drafts_in)
    for target in (Path(output).resolve() for output in outputs):
        for draft in listed(target.parent).get(_tag(target.name), []):
            draft.remove()


def _tag(name: str) -> str:
    return f"{zlib.crc32(os.fsencode(name)):08x}"


def _drafts_in(folder: Path) -> dict[str, list[_Draft]]:
    drafts = defaultdict(list)
    for path in folder.glob(".*.part*"):
        if match := _DRAFT.fullmatch(path.name):
            drafts[match[1]].append(_Draft(path, match[2], int(match[3])))
    return drafts


# Listing a folder for each of its outputs would make a batch quadratic.
_first_seen = functools.lru_cache(maxsize=256)(_drafts_in)
