"""Telling a stream's address from a path, and naming a stream without its secrets."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from bayesight.types import PathLike

_ADDRESS = re.compile(r"[a-z][a-z0-9+]+://|camera:", re.IGNORECASE)
_HOST = re.compile(r"(?:[^/?#]*@)?([\w.:\[\]-]*)(?:[/?#][^@]*)?")


def local_path(source: PathLike) -> Path | None:
    """None for a stream or a camera."""
    text = os.fspath(source)
    if text.lower().startswith("file://"):
        return Path(url2pathname(urlsplit(text).path))
    return None if _ADDRESS.match(text) else Path(text)


def public_name(address: str) -> str:
    """Only the host, because cameras take passwords and tokens in the path and the query too."""
    scheme, slashes, rest = address.partition("://")
    host = _HOST.fullmatch(rest)  # after a later @, what looks like the host may be a password
    return scheme + slashes + (host[1] if host else "...")
