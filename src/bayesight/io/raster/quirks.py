"""Where GDAL would lose data without a word. Each guard names the fault, as of GDAL 3.10."""

import contextlib
import os
import struct
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import MaskFlags
from rasterio.errors import RasterioIOError

from bayesight.errors import UnreadableError
from bayesight.io.raster.gdal import GDAL_ERRORS, open_dataset

_RAW_DRIVERS = ("PNM", "EHdr", "ERS", "RRASTER", "ISCE", "ROI_PAC", "PAux", "GenBin", "LAN")
# Reading these fails by itself, and a mosaic may have thousands.
_SELF_CHECKING = (".tif", ".tiff", ".jp2", ".png", ".jpg", ".jpeg")


def mask_bands(dataset: Any) -> list[int]:
    """For each band, the number of the band whose mask to read with it, or 0.

    Rasterio reports no flag for a band's own mask, and drops a 64-bit nodata that no float holds.
    """
    numbers = []
    for number, (flags, nodata) in enumerate(
        zip(dataset.mask_flag_enums, dataset.nodatavals, strict=True), start=1
    ):
        shared = MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags
        own = not flags or (flags == [MaskFlags.nodata] and nodata is None)
        numbers.append(1 if shared else number if own else 0)
    return numbers


def check_header(as_before: bool) -> None:
    """/vsicurl passes over tags and masks that it cannot fetch, so two looks at them must agree."""
    if not as_before:
        raise RasterioIOError("its header came back different from one request to the next.")


def check_whole(dataset: Any, name: str) -> None:
    """Several drivers read the lost end of a file as zeros, or leave it out."""
    if dataset.driver == "VRT":
        _check_sources([Path(file) for file in dataset.files[1:]])
    elif dataset.driver == "GTiff" and os.path.isfile(dataset.name):  # noqa: PTH113 (long URLs)
        _check_directories(Path(dataset.name), name)
    elif dataset.driver in _RAW_DRIVERS:
        # The raw drivers notice a short file line by line, but not in one read.
        with rasterio.Env(GDAL_ONE_BIG_READ="NO"):
            dataset.read(window=((dataset.height - 1, dataset.height), (0, dataset.width)))
    elif dataset.driver == "netCDF" and dataset.files and Path(dataset.files[0]).is_file():
        _check_netcdf(Path(dataset.files[0]), name)
    elif dataset.driver == "ENVI" and Path(dataset.name).is_file():
        _check_envi(dataset, name)


def _check_sources(files: list[Path]) -> None:
    for file in files:
        if file.suffix.lower() in _SELF_CHECKING or not file.is_file():
            continue
        try:
            source = open_dataset(file)
        except GDAL_ERRORS:  # a side file, or bare values that only the VRT describes
            continue
        with contextlib.closing(source):
            if source.driver != "VRT":  # they may refer to each other
                check_whole(source, str(file))


def _check_directories(path: Path, name: str) -> None:
    """GTiff takes a directory that it cannot read for the last, and so loses a mask or pages."""
    with path.open("rb") as file:
        start = file.read(16)
        order, big = "<" if start[:2] == b"II" else ">", b"+" in start[2:4]
        counter, pointer = (struct.Struct(order + code) for code in ("QQ" if big else "HI"))
        (offset,), seen = pointer.unpack_from(start, pointer.size), set()
        while offset and offset not in seen:
            seen.add(offset)
            check_length(path, name, offset + counter.size)
            file.seek(offset)
            (entries,) = counter.unpack(file.read(counter.size))
            end = file.tell() + entries * (20 if big else 12)
            check_length(path, name, end)
            file.seek(end)
            (offset,) = pointer.unpack(file.read(pointer.size).ljust(pointer.size, b"\0"))


def _check_envi(dataset: Any, name: str) -> None:
    """The ENVI driver allows that the file was meant to be sparse."""
    header = dataset.tags(ns="ENVI")
    pixel_bytes = sum(np.dtype(dtype).itemsize for dtype in dataset.dtypes)
    promised = int(header.get("header_offset", 0)) + dataset.height * dataset.width * pixel_bytes
    if header.get("file_compression", "0") == "0":
        check_length(Path(dataset.name), name, promised)


def check_length(file: Path, name: str, promised: int) -> None:
    if file.stat().st_size < promised:
        raise UnreadableError(f"{name} is truncated: its header promises {promised:,} bytes.")


def _check_netcdf(path: Path, name: str) -> None:
    """The netCDF library reads past the end of a file in the classic format."""
    with path.open("rb") as file:
        if file.read(4) not in (b"CDF\x01", b"CDF\x02"):
            return
    from scipy.io import netcdf_file  # slow to import

    try:
        netcdf_file(path, mmap=True).close()
    except ValueError as error:
        raise UnreadableError(f"{name} is truncated: its header promises more data.") from error
