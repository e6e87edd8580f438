"""What a satellite product's metadata says of its files."""

from __future__ import annotations

import os
import tarfile
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bayesight.errors import InputError

ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")
MOST_METADATA_BYTES = 2**25


@dataclass(frozen=True)
class Asset:
    """One spectral band."""

    location: str
    name: str
    common: str = ""
    """Its name in STAC's list, which is the same on every sensor: "red", "nir08", "swir16"."""
    scale: float = 1.0
    offset: float = 0.0
    nodata: float | None = None
    index: int | None = 0
    """Its place among the bands of its file, or None if it stands for them all."""


@dataclass(frozen=True)
class Product:
    name: str
    date: str
    """As 2022-04-13T15:07, in UTC, or without the time."""
    assets: tuple[Asset, ...]
    quality: tuple[str, str] | None = None
    """The kind and location of the band that marks clouds."""
    lacking: frozenset[str] = frozenset()
    """The locations that the metadata promises, and that are not there."""
    outlines: bytes = b""
    """The clouds as GML, which older products have in place of a quality band."""


class Delivery:
    """The files of a product, in a folder or an archive, by their paths within it."""

    def __init__(self, path: Path) -> None:
        self.path, self._folder = path, path.is_dir()
        self._zipped = path.suffix.lower() == ".zip"

    @cached_property
    def names(self) -> list[str]:
        """Of a folder, only what lies directly in it."""
        try:
            if self._folder:
                return sorted(os.listdir(self.path))  # noqa: PTH208
            if self._zipped:
                with zipfile.ZipFile(self.path) as zipped:
                    names = zipped.namelist()
            else:
                with tarfile.open(self.path) as archive:
                    names = archive.getnames()
        except (OSError, EOFError, zipfile.BadZipFile, tarfile.TarError, zlib.error) as error:
            raise self._unreadable(error) from error
        return sorted(name for name in names if "/._" not in f"/{name}")

    def has(self, name: str) -> bool:
        return (self.path / name).is_file() if self._folder else name in self.names

    def location(self, name: str) -> str:
        """As GDAL opens it. A zip's members are read in place."""
        if self._folder:
            return str(self.path / name)
        system = "vsizip" if self._zipped else "vsitar"
        return f"/{system}/{self.path.absolute().as_posix()}/{name.removeprefix('./')}"

    def read(self, name: str) -> bytes:
        try:
            if self._folder:
                return (self.path / name).read_bytes()
            if self._zipped:
                with zipfile.ZipFile(self.path) as zipped, zipped.open(name) as file:
                    return file.read(MOST_METADATA_BYTES)
            with tarfile.open(self.path) as archive:
                member = archive.extractfile(name)
                return member.read(MOST_METADATA_BYTES) if member else b""
        except (OSError, EOFError, zipfile.BadZipFile, tarfile.TarError, zlib.error) as error:
            raise self._unreadable(error) from error

    def _unreadable(self, error: Exception) -> InputError:
        cause = getattr(error, "strerror", None) or "it is damaged or cut short"
        return InputError(f"Cannot read {self.path}: {cause}.")
