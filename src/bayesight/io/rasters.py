"""One raster, from a file or an array, read by windows."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import RasterioIOError
from rasterio.vrt import WarpedVRT

from bayesight.errors import InputError, LimitError
from bayesight.io.gdal import Handles, open_dataset, reading
from bayesight.io.grid import Grid, Window
from bayesight.io.remote import is_remote, patiently
from bayesight.types import Array

MAX_SIDE = 1_000_000
MAX_PIXELS = 50_000_000_000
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
    """A file that GDAL reads, optionally warped (by nearest neighbour) to another grid."""

    def __init__(self, location: str, name: str = "", warp_to: Grid | None = None) -> None:
        # A worker starts in another folder, where a relative path would name another file.
        self.location = str(Path(location).absolute()) if os.path.lexists(location) else location
        self.name = name or location
        self._handles = Handles(partial(_open, self.location, warp_to))
        if is_remote(location):
            patiently(self._describe_twice, location)
        else:
            self._describe()
        self._remote = any(map(is_remote, (location, *self.files)))

    def _describe(self) -> None:
        with reading(self.name), self._handles.borrow() as dataset:
            self.driver, self.parts = dataset.driver, dataset.subdatasets
            self.grid, self.tags = _grid(dataset), dataset.tags()
            self.files = dataset.files
            _check_size(dataset, self.name)
            self._describe_bands(dataset)

    def _describe_twice(self) -> None:
        """GDAL passes over tags and masks that it cannot fetch, so two fresh looks must agree."""
        seen = set()
        for _ in range(2):
            self._describe()
            self._handles.close()
            seen.add(
                repr((self.grid.transform, self.grid.crs, self.bands, self.tags, self._masked))
            )
        with reading(self.name):
            _check_header(len(seen) == 1)

    def _describe_bands(self, dataset: Any) -> None:
        if any("complex" in dtype for dtype in dataset.dtypes):
            raise InputError(f"{self.name} holds complex numbers. Convert it to amplitude first.")
        self._alpha = dataset.count if _has_true_alpha(dataset) else None
        self._masked = _has_mask(dataset)
        # A picture's "nodata" is one transparent colour: all three bands at once, as its mask has.
        one_colour = self._masked and dataset.driver == "PNG"
        columns = dataset.dtypes, dataset.descriptions, dataset.nodatavals, dataset.colorinterp
        self.bands = [
            RasterBand(
                np.dtype(dtype),
                (text or "").strip(),
                None if one_colour else nodata,
                scale,
                offset,
                role.name if role in _COLOURS else "",
            )
            for dtype, text, nodata, role, scale, offset in zip(
                *columns, dataset.scales, dataset.offsets, strict=True
            )
        ][: dataset.count - bool(self._alpha)]
        if self.bands:
            self.block = dataset.block_shapes[0]
        if len(self.bands) == 1 and dataset.colorinterp[0] == ColorInterp.palette:
            self.palette = np.array(list(dataset.colormap(1).values()), np.uint8)

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, Array | None]:
        if self._remote:
            return patiently(partial(self._read, bands, window), self.location)
        return self._read(bands, window)

    def _read(self, bands: Sequence[int], window: Window) -> tuple[Array, Array | None]:
        indexes, ranges = [band + 1 for band in bands], window.ranges
        part_of_strips = self.block[1] >= self.grid.width > window.shape[1]
        with reading(self.name), self._handles.borrow(in_turn=part_of_strips) as dataset:
            if self._remote:
                _check_header(_has_mask(dataset) == self._masked)
            if len({self.bands[band].dtype for band in bands}) == 1:
                values = dataset.read(indexes, window=ranges)
            else:
                values = np.stack([dataset.read(index, window=ranges) for index in indexes])
            if self._alpha:
                return values, dataset.read(self._alpha, window=ranges) == 0
            return values, dataset.read_masks(1, window=ranges) == 0 if self._masked else None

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
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return values == dtype.type(nodata)
    return values == int(nodata) if float(nodata).is_integer() else None


def _open(location: str, warp_to: Grid | None) -> Any:
    dataset = open_dataset(location)
    if warp_to is None:
        return dataset
    size = {"height": warp_to.height, "width": warp_to.width}
    return WarpedVRT(dataset, crs=warp_to.crs, transform=warp_to.transform, **size)


def _check_size(dataset: Any, name: str) -> None:
    height, width = dataset.shape
    if max(height, width) > MAX_SIDE or height * width > MAX_PIXELS:
        raise LimitError(
            f"{name} is {width:,} x {height:,} pixels. The limit is {MAX_SIDE:,} a side and "
            f"{MAX_PIXELS:,} in all: cut it into tiles and give their folder."
        )
    # GDAL reads zeros past the end of an ENVI file, in case it was meant to be sparse.
    header = dataset.tags(ns="ENVI") if dataset.driver == "ENVI" else {}
    if header and header.get("file_compression", "0") == "0" and Path(dataset.name).is_file():
        pixel_bytes = sum(np.dtype(dtype).itemsize for dtype in dataset.dtypes)
        promised = int(header.get("header_offset", 0)) + height * width * pixel_bytes
        if Path(dataset.name).stat().st_size < promised:
            raise InputError(f"{name} is truncated: its header promises {promised:,} bytes.")


def _grid(dataset: Any) -> Grid:
    control = {"rpcs": dataset.rpcs} if dataset.rpcs else {}
    points, crs = dataset.gcps
    if points and dataset.transform.is_identity:
        control |= {"gcps": points, "crs": crs}
    return Grid(dataset.height, dataset.width, dataset.transform, dataset.crs or None, control)


def _has_mask(dataset: Any) -> bool:
    return any(
        MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags
        for flags in dataset.mask_flag_enums
    )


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
    opaque = np.sum((values == 255) | (values == np.uint16(65535)))
    return bool(opaque > 0.9 * np.count_nonzero(values))
