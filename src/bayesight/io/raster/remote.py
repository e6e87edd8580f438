"""Reading over a network, where a request may fail and succeed when it is made again."""

import logging
import os
import re
import time
from collections.abc import Callable
from typing import TypeVar

import rasterio

from bayesight.errors import InputError

R = TypeVar("R")

PAUSES = (0.1, 0.2, 0.5, 1.0, 2.0, 4.0, 8.0, 15.0)
"""Seconds before each further try."""
_REMOTE = re.compile(r"\b(https?|ftp|s3|gs|az)://|/vsi(curl|s3|gs|az|adls|oss|swift)")
_HOPELESS = re.compile(r"response code: 40[0-5]|does not exist|AccessDenied|credentials|AWS_")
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
    pauses = iter(PAUSES)
    while True:
        try:
            with rasterio.Env(**{key: os.environ.get(key, text) for key, text in settings.items()}):
                return read()
        except InputError as error:
            if not error.__cause__ or _HOPELESS.search(str(error)):
                raise
            if (pause := next(pauses, None)) is None:
                raise InputError(f"{error} (after {len(PAUSES) + 1} tries)") from error
            if pause >= 2:
                logging.getLogger("bayesight").info(f"{error} Trying again in {pause:g} s.")
            time.sleep(pause)
