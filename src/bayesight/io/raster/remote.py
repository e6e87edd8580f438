"""Reading over a network, where a request may fail and succeed when it is made again."""

import logging
import os
import re
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import TypeVar

import rasterio
from rasterio import _err

from bayesight.errors import InputError, UnreadableError

R = TypeVar("R")

PAUSES = (0.1, 0.2, 0.5, 1.0, 2.0, 4.0, 8.0, 15.0)
"""Seconds before each further try."""
_REMOTE = re.compile(r"\b(https?|ftp|s3|gs|az)://|/vsi(curl|s3|gs|az|adls|oss|swift)")
_WEB = re.compile(r"(https?://)(?:[^/]*@)?(.*)")  # less any password
_QUICK_RETRIES = 3
_ASKING_SECONDS = 10
_BUSY = HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS
_FOR_WANT_OF_CREDENTIALS = HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN  # which only GDAL has
_STORE_REFUSALS = (
    _err.CPLE_OpenFailedError,
    _err.CPLE_AWSAccessDeniedError,
    _err.CPLE_AWSBucketNotFoundError,
    _err.CPLE_AWSInvalidCredentialsError,
    _err.CPLE_AWSObjectNotFoundError,
    _err.CPLE_AWSSignatureDoesNotMatchError,
)
_SETTINGS = {
    # GDAL would otherwise remember half a response, or a failure, for as long as the process lives.
    "CPL_VSIL_CURL_NON_CACHED": "/vsi",
    "GDAL_HTTP_CONNECTTIMEOUT": "30",
    "GDAL_HTTP_LOW_SPEED_TIME": "30",
    "GDAL_HTTP_LOW_SPEED_LIMIT": "1",
}
_SELF_CONTAINED = re.compile(r"\.tiff?($|\?)", re.IGNORECASE)


def is_remote(location: str) -> bool:
    return bool(_REMOTE.search(location))


def patiently(read: Callable[[], R], location: str) -> R:
    """GDAL's own retries do not cover a connection that drops. The user's settings come first."""
    settings = dict(_SETTINGS)
    if _SELF_CONTAINED.search(location):  # no listing of its folder, and no requests for side files
        settings["GDAL_DISABLE_READDIR_ON_OPEN"] = "EMPTY_DIR"
    tries = 0
    while True:
        try:
            with rasterio.Env(**{key: os.environ.get(key, text) for key, text in settings.items()}):
                return read()
        except UnreadableError as error:
            if (tries := tries + 1) > len(PAUSES):
                raise InputError(f"{error} (after {tries} tries)") from error
            if tries > _retries_worth_making(location, error):
                raise
            if (pause := PAUSES[tries - 1]) >= 2:
                logging.getLogger("bayesight").info(f"{error} Trying again in {pause:g} s.")
            time.sleep(pause)


def _retries_worth_making(location: str, error: BaseException) -> int:
    """Waiting helps only while the server is down, and GDAL gives a web server's status only in
    words. So it is asked for one byte."""
    from http.client import HTTPException  # slow to import
    from urllib.error import HTTPError
    from urllib.request import Request, urlopen

    if not (address := _WEB.search(location)):
        refused = isinstance(error.__cause__ and error.__cause__.__context__, _STORE_REFUSALS)
        return 0 if refused else len(PAUSES)
    request = Request(address[1] + address[2], headers={"Range": "bytes=0-0"})
    try:
        with urlopen(request, timeout=_ASKING_SECONDS) as answer:
            if answer.status != HTTPStatus.PARTIAL_CONTENT:
                return 0
            return _QUICK_RETRIES if answer.read(1) else len(PAUSES)
    except HTTPError as refusal:
        refusal.close()
        if refusal.code in _FOR_WANT_OF_CREDENTIALS:
            return _QUICK_RETRIES
        return len(PAUSES) if refusal.code >= 500 or refusal.code in _BUSY else 0
    except (OSError, HTTPException, UnicodeError):
        return len(PAUSES)
