"""Opening a file, stream or camera with FFmpeg."""

from __future__ import annotations

import errno
import ssl
import sys
import urllib.request
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from bayesight.errors import InputError, MissingExtraError

try:
    import av as av
except ImportError:
    av = None  # type: ignore[assignment]

SEGMENTED = ("hls", "dash")
_SECONDS_TO_ANSWER = 10.0
_CAMERA_RATE = 30  # AVFoundation's cameras refuse FFmpeg's own default, 29.97


def require_av() -> None:
    if av is None:
        raise MissingExtraError("Video", "video")


def open_container(address: str, path: Path | None, name: str, fps: float | None = None) -> Any:
    layout, live = None, not (path and path.is_file())
    # FFmpeg would take a clock that is set back for one that wraps round, 26 hours on.
    options = {"correct_ts_overflow": "0"}
    if path and path.is_char_device():
        layout, address = "v4l2", str(path)
    elif path:
        # A colon in its name is not a protocol, and what a file refers to can only be a file.
        address = f"file:{path}"
    elif address.lower().startswith("camera:"):
        layout, address = _camera(address.partition(":")[2])
        if layout == "avfoundation":
            options["framerate"] = f"{fps or _CAMERA_RATE:g}"
    else:  # whatever its scheme, since an address may redirect to a secure one
        options |= {"rtsp_flags": "prefer_tcp", "tls_verify": "1"}
        if trusted := ssl.get_default_verify_paths().cafile:
            options["ca_file"] = trusted  # PyAV's wheels look only where Red Hat keeps it
    # Before version 19, which Python 3.11 lacks, PyAV refuses a title that is not UTF-8.
    more: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
    more["timeout"] = _SECONDS_TO_ANSWER if live else None
    try:
        if address.lower().startswith(("http:", "https:")):
            return _open_on_the_web(address, options, more)
        return av.open(address, format=layout, container_options=options, **more)
    except (av.FFmpegError, ValueError, OSError) as error:
        cure = "Check the address." if live else "It is damaged, unfinished or not a video."
        if isinstance(error, OSError) and error.errno == errno.EACCES:
            cure = "Ask for permission to read it."
        elif address.lower().startswith(("https:", "rtsps:", "rtmps:")):
            cure = "Check the address, and that this system trusts its certificate."
        raise InputError(f"Cannot open {name} ({reason(error)}). {cure}") from None


def _open_on_the_web(address: str, options: dict[str, str], more: dict[str, Any]) -> Any:
    """FFmpeg drops its TLS options for the segments of a stream, so Python fetches those."""
    whole = ",".join(av.formats_available - {*SEGMENTED})
    try:
        return av.open(address, container_options=options | {"format_whitelist": whole}, **more)
    except av.error.ArgumentError:  # not on that list
        fetch = _Fetcher(address)
        return av.open(
            address, container_options=options | {"http_persistent": "0"}, io_open=fetch, **more
        )


class _Fetcher:
    """Opens what FFmpeg asks for, with the password of `address` if that host wants it."""

    def __init__(self, address: str) -> None:
        parts, passwords = urlsplit(address), urllib.request.HTTPPasswordMgrWithDefaultRealm()
        if parts.username:
            user, password = unquote(parts.username), unquote(parts.password or "")
            passwords.add_password(None, parts.netloc.rpartition("@")[2], user, password)
        self._opener = urllib.request.build_opener(urllib.request.HTTPBasicAuthHandler(passwords))

    def __call__(self, url: str, flags: int, options: dict[str, str]) -> Any:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https"):
            raise InputError("it is encrypted, or names a part that is not on the web")
        bare = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        request = urllib.request.Request(bare)
        if "end_offset" in options:
            first, end = options.get("offset", 0), int(options["end_offset"])
            request.add_header("Range", f"bytes={first}-{end - 1}")
        return self._opener.open(request, timeout=_SECONDS_TO_ANSWER)


def _camera(which: str) -> tuple[str, str]:
    """FFmpeg's format and address for a camera's number or, on Windows, its name."""
    systems = {"darwin": ("avfoundation", which), "win32": ("dshow", f"video={which}")}
    return systems.get(sys.platform, ("v4l2", f"/dev/video{which}"))


def reason(error: Exception) -> str:
    if isinstance(error, av.ExitError):
        return f"no answer in {_SECONDS_TO_ANSWER:g} s"
    return str(getattr(error, "strerror", None) or error)
