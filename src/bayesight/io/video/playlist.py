"""The parts of a recording, as a list of files names them."""

import codecs
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from bayesight.errors import InputError
from bayesight.io.video.address import local_path

_FORM = "A playlist is text with a line such as `file 0700.mp4` for each video."
_LARGEST = 16 << 20  # bytes
_M3U = (".m3u", ".m3u8")
_TIMES = ("duration", "inpoint", "outpoint")
_UNITS = {"ms": "e-3", "us": "e-6", "s": ""}
# With these, the segments of an HLS playlist are not whole videos, and only FFmpeg can join them.
_JOINED_BY_FFMPEG = re.compile(r"^#EXT-X-(MAP|KEY|BYTERANGE|STREAM-INF)", re.MULTILINE)


@dataclass(frozen=True)
class Part:
    """The times are those of FFmpeg's concat lists, in seconds of the part's own clock."""

    path: Path | None  # None for a stream
    duration: float = 0.0
    inpoint: float = -float("inf")
    outpoint: float = float("inf")


def parts_of(path: Path) -> list[Part]:
    """The files that a playlist names, each of which is there; or else the file itself."""
    try:
        with path.open("rb") as file:
            head = file.read(16).removeprefix(codecs.BOM_UTF8)
            listed = path.suffix.lower() in (".ffconcat", ".txt") or head.startswith(b"ffconcat")
            if not (listed or path.suffix.lower() in _M3U or head.startswith(b"#EXTM3U")):
                return [Part(path)]
            data = head + file.read(_LARGEST)
    except OSError as error:
        raise InputError(f"Cannot open {path} ({error.strerror}).") from None
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell writes
    text = data.decode("utf-16", "replace") if wide else data.decode("utf-8", "surrogateescape")
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
    if listed:
        parts = _concat_parts(path, lines)
    elif not _JOINED_BY_FFMPEG.search(text):
        parts = [Part(_named(path, line)) for line in lines]
    elif re.search("[#?]", str(path.parent)):  # FFmpeg would look in the folder above
        raise InputError(f"Cannot read {path} in a folder with # or ? in its name. Rename that.")
    else:
        return [Part(path)]
    if not parts:
        raise InputError(f"{path} names no video. {_FORM}")
    return parts


def _concat_parts(playlist: Path, lines: list[str]) -> list[Part]:
    parts: list[Part] = []
    for line in lines:
        keyword, rest = re.fullmatch(r"(\S+)\s*(.*)", line).groups()  # type: ignore[union-attr]
        try:
            if keyword == "file":
                # A bare name may hold spaces, and on Windows backslashes.
                quoted = rest.startswith(("'", '"')) or re.search(r"\\[ ']", rest)
                name = shlex.split(rest)[0] if quoted else rest
            elif keyword in _TIMES and parts:
                fields = re.sub("[mu]?s$", lambda unit: _UNITS[unit[0]], rest).split(":")
                seconds = sum(float(x) * 60**k for k, x in enumerate(fields[::-1]))
                parts[-1] = replace(parts[-1], **{keyword: seconds})  # type: ignore[arg-type]
            elif keyword != "ffconcat":
                raise ValueError
        except ValueError:
            raise InputError(f"{playlist} has the line {line[:60]!r}. {_FORM}") from None
        if keyword == "file":
            parts.append(Part(_named(playlist, name)))
    return parts


def _named(playlist: Path, name: str) -> Path:
    if (path := local_path(re.sub("^file:(?!//)", "", name))) is None:
        raise InputError(f"{playlist} names an address. A playlist may name only files.")
    # VLC escapes names as in an address, and a list from Windows has backslashes.
    for spelled in path, unquote(str(path)).replace("\\", "/"):
        if (playlist.parent / spelled).is_file():
            return playlist.parent / spelled
    raise InputError(f"{playlist} names {playlist.parent / path}, and there is no such file.")
