"""One raster, from a file or an array, read by windows."""

from __future__ import annotations

import contextlib
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from rasterio.crs import CRS
from rasterio.enums import ColorInterp

from bayesight.errors import InputError, LimitError
from bayesight.io.raster import quirks
from bayesight.io.raster.blocks import Blocks
from bayesight.io.raster.gdal import (
    GDAL_ERRORS,
    Handles,
    geotransform,
    open_dataset,
    reading,
    without_secrets,
)
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.plain import PlainTiles
from bayesight.io.raster.remote import is_remote, patiently
from bayesight.types import Array

MAX_BANDS = 2048
MAX_SIDE = 1_000_000
MAX_PIXELS = 50_000_000_000
RGB, ALPHA = ("red", "green", "blue"), "alpha"
_CF_TIME = re.compile(r"(days|hours|minutes|seconds) since (\d+)-(\d+)-(\d+)(?:[ T](\d+):(\d+))?")
_NUMBER = r"-?\d+\.?\d*(?:[eE][-+]?\d+)?"
_HUGE = 2.0**53
_VRT_BLOCK = 512, 512  # its own are nominal, and would split those of its sources


@dataclass(frozen=True)
class RasterBand:
    dtype: np.dtype[Any]
    description: str = ""
    nodata: float | None = None
    scale: float = 1.0
    offset: float = 0.0
    colour: str = ""
    """"red", "green" or "blue" in a colour picture, or "alpha"."""
    bad: bool = False
    """Whether the file lists it as holding nothing of use."""
    also_missing: tuple[float, ...] = ()
    """netCDF may state values besides its `_FillValue`."""
    valid: tuple[float, float] | None = None
    """The least and greatest stored values that are not missing, if CF's attributes say."""
    date: str = ""
    common: str = ""
    """What it measures, in STAC's words: "red", "nir08"."""
    scaled_by_product: bool = False
    """Whether the scale and offset are from a product's metadata, and not from the file."""


class Raster(ABC):
    name: str
    grid: Grid
    bands: Sequence[RasterBand]
    block: tuple[int, int] = (1, 1)
    """The rows and columns that the file decodes at once."""
    palette: Array | None = None
    """(entries, 4) RGBA, if the one band holds palette indices."""
    intensities: bool = False
    """Whether those indices are measurements, and the palette only displays them."""
    driver: str = ""
    lossy: bool = False
    """Whether its compression changes values."""
    tags: dict[str, str]
    files: Sequence[str] = ()
    """Every file that it is read from, such as the sources of a VRT."""

    @abstractmethod
    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, Array | None]:
        """Values (bands, rows, columns), and where the whole pixel is absent, if anywhere."""

    def opacity(self, window: Window) -> Array | None:
        """From 0 to 1 for each pixel, if the file has transparency."""
        return None

    def close(self) -> None:  # noqa: B027
        """Release any files. They reopen if the raster is read again."""


class View(Raster):
    """Another raster, with something changed."""

    def __init__(self, source: Raster) -> None:
        self.source, self.name, self.grid = source, source.name, source.grid
        self.bands, self.block, self.palette = source.bands, source.block, source.palette
        self.driver, self.lossy, self.tags = source.driver, source.lossy, source.tags
        self.files, self.intensities = source.files, source.intensities

    def close(self) -> None:
        self.source.close()


class ArrayRaster(Raster):
    """An array shaped (rows, columns) or (rows, columns, bands). Masked values count as NaN."""

    def __init__(self, array: Array, name: str = "the array") -> None:
        if array.ndim not in (2, 3) or array.size == 0 or array.dtype.kind not in "buif":
            raise InputError(
                f"{name} has shape {array.shape} and dtype {array.dtype}. "
                "An image is real numbers shaped (rows, columns) or (rows, columns, bands)."
            )
        nodata = None
        if np.ma.is_masked(array):
            nodata = np.nan
            array = np.ma.filled(array.astype(np.result_type(array.dtype, np.float32)), nodata)
        self._planes = np.moveaxis(np.atleast_3d(np.asarray(array)), -1, 0)
        dtype = np.promote_types(array.dtype, np.float32 if array.dtype.kind == "f" else np.uint8)
        self.bands = [RasterBand(dtype, nodata=nodata)] * len(self._planes)
        self.name, self.grid, self.tags = name, Grid(*array.shape[:2]), {}

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, None]:
        values = self._planes[:, *window.slices][list(bands)]
        return np.ascontiguousarray(values, self.bands[0].dtype), None


class FileRaster(Raster):
    """A file that GDAL reads, as it is stored."""

    def __init__(self, location: str, name: str = "") -> None:
        # A worker starts in another folder, where a relative path would name another file.
        self.location = str(Path(location).absolute()) if os.path.lexists(location) else location
        self.name = name or (without_secrets(location) if is_remote(location) else location)
        self._handles = Handles(partial(open_dataset, self.location))
        self._decoded: dict[tuple[Any, ...], Blocks] = {}
        self._version: int | None = None
        if is_remote(location):
            patiently(self._describe_twice, location)
        else:
            self._describe()
        self._remote = next(filter(is_remote, (location, *self.files)), "")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_decoded": {}}

    def _describe(self) -> None:
        with reading(self.name), self._handles.borrow() as dataset:
            self.driver, self.parts = dataset.driver, dataset.subdatasets
            self.grid, self.tags = _grid(dataset), dataset.tags()
            self.files, self.lossy = dataset.files, _is_lossy(dataset)
            _check_size(dataset, self.name)
            quirks.check_whole(dataset, self.name)
            self._describe_bands(dataset)
            self._plain = PlainTiles.of(dataset)

    def _describe_twice(self) -> None:
        seen = set()
        for _ in range(2):
            self._describe()
            self._handles.close()
            seen.add(repr((self.grid.transform, self.grid.crs, self.bands, self.tags, self._masks)))
        with reading(self.name):
            quirks.check_header(len(seen) == 1)

    def _describe_bands(self, dataset: Any) -> None:
        if any("complex" in dtype for dtype in dataset.dtypes):
            raise InputError(f"{self.name} holds complex numbers. Convert it to amplitude first.")
        self._masks = quirks.mask_bands(dataset)
        # A picture's "nodata" is one transparent colour: all three bands at once, as its mask has.
        one_colour = any(self._masks) and dataset.driver == "PNG"
        columns = dataset.dtypes, _descriptions(dataset), dataset.nodatavals, dataset.colorinterp
        self.bands = [
            RasterBand(
                np.dtype(dtype),
                text,
                None if one_colour else nodata,
                scale,
                offset,
                _colour(role, text, dataset.count),
                bad,
            )
            for dtype, text, nodata, role, scale, offset, bad in zip(
                *columns, dataset.scales, dataset.offsets, _listed_as_bad(dataset), strict=True
            )
        ]
        if dataset.driver == "netCDF":
            self.bands = [_as_in_cf(band, dataset, n) for n, band in enumerate(self.bands, start=1)]
        if self.bands:
            self.block = _VRT_BLOCK if dataset.driver == "VRT" else dataset.block_shapes[0]
        if len(self.bands) == 1 and dataset.colorinterp[0] == ColorInterp.palette:
            self.palette = np.array(list(dataset.colormap(1).values()), np.uint8)

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, Array | None]:
        masks = sorted({self._masks[band] for band in bands} - {0})
        in_parts = self.block[1] >= self.grid.width > window.shape[1]
        # A PNG or JPEG can only be decoded from its top.
        decode = partial(self._decode, bands, masks, in_parts and self.driver != "GTiff")
        if self._plain:
            planes = decode(window)
        else:
            if self._version is None:
                self._version = hash(tuple(map(_version_of, self.files)))
            if not (blocks := self._decoded.get(key := (self._version, *bands))):
                dtype = np.result_type(*{self.bands[band].dtype for band in bands})
                fresh = Blocks(self.grid.window, self.block, len(bands) + len(masks), dtype)
                blocks = self._decoded.setdefault(key, fresh)
            planes = blocks.read(window, decode)
        values, present = planes[: len(bands)], planes[len(bands) :]
        return values, ~np.asarray(present.all(axis=0)) if masks else None

    def _decode(
        self, bands: Sequence[int], masks: Sequence[int], in_turn: bool, window: Window
    ) -> Array:
        """The bands, and after them the masks."""

        def read() -> Array:
            indexes, ranges = [band + 1 for band in bands], window.ranges
            with reading(self.name), self._handles.borrow(in_turn) as dataset:
                if self._remote:
                    quirks.check_header(quirks.mask_bands(dataset) == self._masks)
                alike = len({self.bands[band].dtype for band in bands}) == 1
                groups = [indexes] if alike else [[index] for index in indexes]
                if self._plain and (own := self._plain.read(dataset, bands, window)) is not None:
                    parts = [own]
                else:
                    parts = [dataset.read(group, window=ranges) for group in groups]
                parts += [dataset.read_masks([index], window=ranges) > 0 for index in masks]
            return np.concatenate(parts) if parts[1:] else parts[0]

        return patiently(read, self._remote) if self._remote else read()

    def close(self) -> None:
        self._handles.close()
        self._version = None  # it may be written again before it is read again


def _version_of(file: str) -> tuple[int, ...]:
    with contextlib.suppress(OSError):
        return (found := Path(file).stat()).st_mtime_ns, found.st_size, found.st_ino
    return ()


def either(a: Array | None, b: Array | None) -> Array | None:
    """The union of two masks, where None stands for an empty one."""
    return b if a is None else a if b is None else a | b


def equals_nodata(values: Array, nodata: float, dtype: np.dtype[Any]) -> Array | None:
    """Where `values`, first stored as `dtype`, hold `nodata`; None if they cannot."""
    if np.isnan(nodata):
        return np.isnan(values) if dtype.kind == "f" else None
    if _HUGE <= abs(nodata) < np.inf and dtype.itemsize > 2:
        # Writers round such a value: -3.40282e38 and -3.4e38 both stand for the lowest float32.
        nearly = np.float64(0.99 * nodata)
        return values >= nearly if nodata > 0 else values <= nearly
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return values == dtype.type(nodata)
    return values == int(nodata) if float(nodata).is_integer() else None


def _check_size(dataset: Any, name: str) -> None:
    height, width = dataset.shape
    if max(height, width) > MAX_SIDE or height * width > MAX_PIXELS:
        raise LimitError(
            f"{name} is {width:,} x {height:,} pixels. The limit is {MAX_SIDE:,} a side and "
            f"{MAX_PIXELS:,} in all: cut it into tiles and give their folder."
        )


def _grid(dataset: Any) -> Grid:
    control = {"rpcs": dataset.rpcs} if dataset.rpcs else {}
    (points, crs), transform = dataset.gcps, geotransform(dataset)
    if points and transform.is_identity:
        control |= {"gcps": points, "crs": crs or CRS()}
    return Grid(dataset.height, dataset.width, transform, dataset.crs or None, control)


def _colour(role: ColorInterp, description: str, count: int) -> str:
    """A band's own name counts for more than a role, which writers hand out unasked."""
    if role == ColorInterp.alpha and count > 1 and description.casefold() in ("", ALPHA):
        return ALPHA
    return role.name if role.name in RGB else ""


def bad_bands(flags: str) -> list[bool]:
    """From ENVI's bad band list, in which 0 is bad and 1 is good."""
    return [float(flag) == 0 for flag in re.findall(_NUMBER, flags)]


def _listed_as_bad(dataset: Any) -> list[bool]:
    """EnMAP-Box and QGIS also keep the list in a GeoTIFF, whole or band by band."""
    if dataset.driver == "VRT":
        return _bad_in_sources(dataset)
    header = {key.lower(): value for key, value in dataset.tags(ns="ENVI").items()}
    listed = bad_bands(header.get("bbl", ""))
    if len(listed) == dataset.count:
        return listed
    return [_tagged_bad(dataset, number) for number in dataset.indexes]


def _tagged_bad(dataset: Any, number: int) -> bool:
    return any(bad_bands(dataset.tags(number).get("bbl", "")))


def _bad_in_sources(vrt: Any) -> list[bool]:
    """GDAL does not carry the list over, so each band goes by its first source on this disk."""

    @cache
    def listed(file: Path) -> list[bool]:
        with contextlib.suppress(*GDAL_ERRORS), open_dataset(file) as source:
            return [] if source.driver == "VRT" else _listed_as_bad(source)  # they may form a ring
        return []

    def is_bad(number: int) -> bool:
        source = ElementTree.fromstring(vrt.tags(number, "vrt_sources").get("source_0", "<a/>"))
        name, band = (source.findtext(tag, "") for tag in ("SourceFilename", "SourceBand"))
        file = Path(vrt.name).parent / name
        return os.path.isfile(file) and band.isdecimal() and any(listed(file)[int(band) - 1 :][:1])  # noqa: PTH113

    return [_tagged_bad(vrt, number) or is_bad(number) for number in vrt.indexes]


def _descriptions(dataset: Any) -> list[str]:
    variable = dataset.driver == "netCDF" and dataset.count == 1
    name = dataset.tags(1).get("NETCDF_VARNAME", "") if variable else ""
    return [(text or name).strip() for text in dataset.descriptions]


def _as_in_cf(band: RasterBand, dataset: Any, number: int) -> RasterBand:
    """With its other missing values, and its date if the variable runs through time."""
    own, date = dataset.tags(number), ""
    missing = re.findall(_NUMBER, own.get("missing_value", ""))
    for key, steps in own.items():
        units = dataset.tags().get(f"{key.removeprefix('NETCDF_DIM_')}#units", "")
        if found := _CF_TIME.match(units):
            with contextlib.suppress(ValueError, OverflowError):  # another calendar, or epoch
                start = datetime(*(int(part) for part in found.groups("0")[1:]))  # type: ignore[arg-type]
                date = (start + timedelta(**{found[1]: float(steps)})).isoformat()[:16]
    valid = valid_range(own) if (band.scale, band.offset) == (1, 0) else None
    return replace(band, also_missing=tuple(map(float, missing)), valid=valid, date=date)


def valid_range(attributes: Mapping[Any, Any]) -> tuple[float, float] | None:
    """From CF's `valid_range`, or `valid_min` and `valid_max`, as numbers or as GDAL's text."""
    both, least, most = (
        [float(n) for n in re.findall(_NUMBER, str(np.asarray(attributes.get(key, "")).tolist()))]
        for key in ("valid_range", "valid_min", "valid_max")
    )
    low, high = both if len(both) == 2 else ([*least, -np.inf][0], [*most, np.inf][0])
    return (low, high) if (both or least or most) and low < high else None


def _is_lossy(dataset: Any) -> bool:
    structure = dataset.tags(ns="IMAGE_STRUCTURE")
    jpeg = dataset.driver == "JPEG" or structure.get("COMPRESSION") in ("JPEG", "YCbCr JPEG")
    return jpeg or (
        dataset.driver == "WEBP" and structure.get("COMPRESSION_REVERSIBILITY") == "LOSSY"
    )
