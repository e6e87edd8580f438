"""GDAL datasets, used safely: bounded cache, one thread per handle, plain errors."""

import contextlib
import os
import re
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import rasterio
from rasterio import Affine
from rasterio._err import CPLE_BaseError
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from bayesight.errors import UnreadableError

GDAL_ERRORS = (RasterioError, CPLE_BaseError)
_CACHE_BYTES = 2**25
# Each of these would otherwise return the lost part of a truncated file as if it were data.
_READING = {
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "YES",
    "GTIFF_DIRECT_IO": "NO",
}
_WARNING_FILTERS = threading.RLock()
# A process may hold few files (256 on macOS), a dataset may hold several, and a band may be a file.
_MOST_IDLE = (os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 8192) // 4
_IDLE: weakref.WeakSet[Any] = weakref.WeakSet()
_SECRETS = re.compile(r"""(?<=://)[^/\s]*@|\?[^\s'"]*=[^\s'"]*[^\s'",.:]""")


def bounded_cache(**others: str) -> Any:
    """GDAL would otherwise fill 5% of the machine's memory with blocks that are read only once."""
    bound = {} if "GDAL_CACHEMAX" in os.environ else {"GDAL_CACHEMAX": _CACHE_BYTES}
    return settings(**_READING, **bound, **others)


def settings(**options: Any) -> Any:
    """GDAL's, for a block. Setting them again takes longer than reading a small image."""
    held = rasterio.env.hasenv() and options.items() <= rasterio.env.getenv().items()
    return contextlib.nullcontext() if held else rasterio.Env(**options)


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """An image with no place on the ground is normal here. Warning filters are not thread-safe."""
    with _WARNING_FILTERS, warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        yield


def open_dataset(path: object, mode: str = "r", **profile: Any) -> Any:
    with quietly():
        return rasterio.open(path, mode, **profile)


def geotransform(dataset: Any) -> Affine:
    """Where a PGM has none, rasterio warns of the identity but returns uninitialised memory."""
    with _WARNING_FILTERS, warnings.catch_warnings():
        warnings.simplefilter("error", NotGeoreferencedWarning)
        try:
            transform = Affine.from_gdal(*dataset.read_transform())
        except NotGeoreferencedWarning:
            return Affine.identity()
    return Affine.identity() if transform.is_degenerate else transform


def without_secrets(text: str) -> str:
    """Less the password and the query of any URL, which may hold a key or a signature."""
    return _SECRETS.sub("", text)


def root_cause(error: BaseException) -> str:
    """Rasterio's outermost message only says to look at the previous exception."""
    while error.__cause__:
        error = error.__cause__
    return without_secrets(str(error))


@contextlib.contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        with settings(**_READING):
            yield
    except GDAL_ERRORS as error:
        raise UnreadableError(f"Cannot read {name} as an image: {root_cause(error)}") from error
    except UnicodeError as error:
        raise UnreadableError(
            f"Cannot read {name}: its path, or text in its header, is not UTF-8. Rename the file, "
            "or save it again with plain band names."
        ) from error


class Handles:
    """Open copies of one dataset, each lent to one thread at a time."""

    def __init__(self, opener: Callable[[], Any]) -> None:
        self._opener = opener
        self._idle: list[Any] = []
        self._turns = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Handles, (self._opener,)

    @contextlib.contextmanager
    def borrow(self, in_turn: bool = False) -> Iterator[Any]:
        """With `in_turn`, threads queue for one handle, and so share the blocks it has decoded."""
        with self._turns if in_turn else contextlib.nullcontext():
            try:
                _IDLE.discard(handle := self._idle.pop())
            except IndexError:
                handle = self._opener()
            try:
                yield handle
            except BaseException:
                handle.close()  # after a failed read, what it has cached is not to be trusted
                raise
            if len(_IDLE) < _MOST_IDLE:
                _IDLE.add(handle)
                self._idle.append(handle)
            else:
                handle.close()

    def close(self) -> None:
        """Release the files. They reopen if they are borrowed again."""
        with contextlib.suppress(IndexError):
            while True:
                _IDLE.discard(handle := self._idle.pop())
                handle.close()
