"""One raster, from a file or an array, read by windows."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import RasterioIOError
from rasterio.vrt import WarpedVRT

from bayesight.errors import InputError, LimitError
from bayesight.io.raster.gdal import Handles, geotransform, open_dataset, reading, without_secrets
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.remote import is_remote, patiently
from bayesight.io.raster.truncation import check_whole
from bayesight.types import Array

MAX_SIDE = 1_000_000
MAX_PIXELS = 50_000_000_000
_OPAQUE = (255, 32767, 65535)  # as gdalwarp writes alpha, by dtype
_HUGE = 2.0**53
_CALIBRATION = re.compile(r"^unit=(?!pixel)|PhysicalSizeX=", re.MULTILINE)  # ImageJ's, and OME's
_COLOURS = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)


@dataclass(frozen=True)
class RasterBand:
    dtype: np.dtype[Any]
    description: str = ""
    nodata: float | None = None
    scale: float = 1.0
    offset: float = 0.0
    colour: str = ""
    """"red", "green" or "blue" in a colour picture."""


class Raster(ABC):
    name: str
    grid: Grid
    bands: Sequence[RasterBand]
    block: tuple[int, int] = (1, 1)
    """The rows and columns that the file decodes at once."""
    palette: Array | None = None
    """(entries, 4) RGBA, if the one band holds palette indices."""
    driver: str = ""
    lossy: bool = False
    """Whether its compression changes values."""
    tags: dict[str, str]
    files: Sequence[str] = ()
    """Every file that it is read from, such as the sources of a VRT."""

    @abstractmethod
    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, Array | None]:
        """Values (bands, rows, columns), and where the whole pixel is absent, if anywhere."""

    def close(self) -> None:  # noqa: B027
        """Release any files. They reopen if the raster is read again."""


class ArrayRaster(Raster):
    """An array shaped (rows, columns) or (rows, columns, bands). Masked values count as NaN."""

    def __init__(self, array: Array, name: str = "the array", colour: bool = False) -> None:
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
        colours = [each.name for each in _COLOURS] if colour else [""] * len(self._planes)
        self.bands = [RasterBand(dtype, nodata=nodata, colour=each) for each in colours]
        self.name, self.grid, self.tags = name, Grid(*array.shape[:2]), {}

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, None]:
        values = self._planes[:, *window.slices][list(bands)]
        return np.ascontiguousarray(values, self.bands[0].dtype), None


class FileRaster(Raster):
    """A file that GDAL reads, optionally warped (by nearest neighbour) to another grid.

    Warped, its alpha band marks what the file masks or does not reach.
    """

    def __init__(self, location: str, name: str = "", warp_to: Grid | None = None) -> None:
        # A worker starts in another folder, where a relative path would name another file.
        self.location = str(Path(location).absolute()) if os.path.lexists(location) else location
        self.name = name or (without_secrets(location) if is_remote(location) else location)
        self._handles = Handles(partial(_open, self.location, warp_to))
        if is_remote(location):
            patiently(self._describe_twice, location)
        else:
            self._describe()
        self._remote = next(filter(is_remote, (location, *self.files)), "")

    def _describe(self) -> None:
        with reading(self.name), self._handles.borrow() as dataset:
            self.driver, self.parts = dataset.driver, dataset.subdatasets
            self.grid, self.tags = _grid(dataset), dataset.tags()
            self.files, self.lossy = dataset.files, _is_lossy(dataset)
            _check_size(dataset, self.name)
            check_whole(dataset, self.name)
            self._describe_bands(dataset)

    def _describe_twice(self) -> None:
        """GDAL passes over tags and masks that it cannot fetch, so two fresh looks must agree."""
        seen = set()
        for _ in range(2):
            self._describe()
            self._handles.close()
            seen.add(repr((self.grid.transform, self.grid.crs, self.bands, self.tags, self._masks)))
        with reading(self.name):
            _check_header(len(seen) == 1)

    def _describe_bands(self, dataset: Any) -> None:
        if any("complex" in dtype for dtype in dataset.dtypes):
            raise InputError(f"{self.name} holds complex numbers. Convert it to amplitude first.")
        transparent = not isinstance(dataset, WarpedVRT) and _has_true_alpha(dataset)
        self._alpha = dataset.count if transparent else None
        if isinstance(dataset, WarpedVRT):
            self._alpha = dataset.colorinterp.index(ColorInterp.alpha) + 1
        self._masks = _mask_bands(dataset)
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
                role.name if role in _COLOURS else "",
            )
            for dtype, text, nodata, role, scale, offset in zip(
                *columns, dataset.scales, dataset.offsets, strict=True
            )
        ][: dataset.count - transparent]
        if self.bands:
            self.block = dataset.block_shapes[0]
        if len(self.bands) == 1 and dataset.colorinterp[0] == ColorInterp.palette:
            self.palette = np.array(list(dataset.colormap(1).values()), np.uint8)

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, Array | None]:
        if self._remote:
            return patiently(partial(self._read, bands, window), self._remote)
        return self._read(bands, window)

    def _read(self, bands: Sequence[int], window: Window) -> tuple[Array, Array | None]:
        indexes, ranges = [band + 1 for band in bands], window.ranges
        part_of_strips = self.block[1] >= self.grid.width > window.shape[1]
        with reading(self.name), self._handles.borrow(in_turn=part_of_strips) as dataset:
            if self._remote:
                _check_header(_mask_bands(dataset) == self._masks)
            if len({self.bands[band].dtype for band in bands}) == 1:
                values = dataset.read(indexes, window=ranges)
            else:
                values = np.stack([dataset.read(index, window=ranges) for index in indexes])
            absent = dataset.read(self._alpha, window=ranges) == 0 if self._alpha else None
            for index in {self._masks[band] for band in bands} - {0}:
                absent = either(absent, dataset.read_masks(index, window=ranges) == 0)
            return values, absent

    def close(self) -> None:
        self._handles.close()


class PaletteColours(Raster):
    """A palette picture as red, green and blue: the indices themselves measure nothing."""

    def __init__(self, indexed: Raster, palette: Array) -> None:
        self._indexed, self._palette = indexed, palette.T
        self.name, self.grid, self.block = indexed.name, indexed.grid, indexed.block
        self.tags, self.files = indexed.tags, indexed.files
        grey = (palette[:, :3] == palette[:, :1]).all()
        colours = [""] if grey else [each.name for each in _COLOURS]
        self.bands = [RasterBand(np.dtype(np.uint8), colour=each) for each in colours]

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, Array | None]:
        (indices,), absent = self._indexed.read([0], window)
        colours = self._palette.take(indices, axis=1, mode="clip")
        return colours[list(bands)], either(absent, colours[3] == 0)

    def close(self) -> None:
        self._indexed.close()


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


def _open(location: str, warp_to: Grid | None) -> Any:
    dataset = open_dataset(location)
    if warp_to is None:
        return dataset
    size = {"height": warp_to.height, "width": warp_to.width}
    # Nodata is copied as any other value, so that it cannot be confused with what lies outside.
    options: dict[str, Any] = {"src_nodata": None, "nodata": None}
    west, _, east, _ = dataset.bounds
    if dataset.crs.is_geographic and max(-west, east) > 180:  # PROJ would give -10 for 350
        options["src_crs"] = f"{dataset.crs.to_proj4()} +lon_wrap={(west + east) / 2}"
    alpha = ColorInterp.alpha not in dataset.colorinterp
    return WarpedVRT(
        dataset, crs=warp_to.crs, transform=warp_to.transform, add_alpha=alpha, **size, **options
    )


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
    calibrated = bool(_CALIBRATION.search(dataset.tags().get("TIFFTAG_IMAGEDESCRIPTION", "")))
    return Grid(dataset.height, dataset.width, transform, dataset.crs or None, control, calibrated)


def _descriptions(dataset: Any) -> list[str]:
    variable = dataset.driver == "netCDF" and dataset.count == 1
    name = dataset.tags(1).get("NETCDF_VARNAME", "") if variable else ""
    return [(text or name).strip() for text in dataset.descriptions]


def _is_lossy(dataset: Any) -> bool:
    structure = dataset.tags(ns="IMAGE_STRUCTURE")
    jpeg = dataset.driver == "JPEG" or structure.get("COMPRESSION") in ("JPEG", "YCbCr JPEG")
    return jpeg or (
        dataset.driver == "WEBP" and structure.get("COMPRESSION_REVERSIBILITY") == "LOSSY"
    )


def _mask_bands(dataset: Any) -> list[int]:
    """For each band, the number of the band whose mask to read with it, or 0."""
    numbers = []
    for number, (flags, nodata) in enumerate(
        zip(dataset.mask_flag_enums, dataset.nodatavals, strict=True), start=1
    ):
        shared = MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags
        # No flags means a mask of its own. Rasterio drops a 64-bit nodata that no float holds.
        own = not flags or (flags == [MaskFlags.nodata] and nodata is None)
        numbers.append(1 if shared else number if own else 0)
    return numbers


def _check_header(as_before: bool) -> None:
    if not as_before:
        raise RasterioIOError("its header came back different from one request to the next.")


def _has_true_alpha(dataset: Any) -> bool:
    """GDAL calls any fourth byte band alpha, even near infrared. Real alpha is on or off."""
    if dataset.count < 2 or dataset.colorinterp[-1] != ColorInterp.alpha:
        return False
    if dataset.driver in ("PNG", "WEBP") or (dataset.descriptions[-1] or "").lower() == "alpha":
        return True
    if dataset.descriptions[-1]:
        return False
    rows = np.linspace(0, dataset.height - 1, min(dataset.height, 24)).astype(int).tolist()
    lines = [((row, row + 1), (0, dataset.width)) for row in rows]
    values = np.array([dataset.read(dataset.count, window=line) for line in lines])
    return bool(np.isin(values, _OPAQUE).sum() > 0.9 * np.count_nonzero(values))
