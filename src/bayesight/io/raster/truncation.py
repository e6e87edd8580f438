"""Files that are cut short, in the formats whose lost part GDAL would pass over."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np
import rasterio

from bayesight.errors import InputError
from bayesight.io.raster.gdal import GDAL_ERRORS, open_dataset

_RAW_DRIVERS = ("PNM", "EHdr", "ERS", "RRASTER", "ISCE", "ROI_PAC", "PAux", "GenBin", "LAN")
# Reading these fails by itself, and a mosaic may have thousands.
_SELF_CHECKING = (".tif", ".tiff", ".jp2", ".png", ".jpg", ".jpeg")


def check_whole(dataset: Any, name: str) -> None:
    if dataset.driver == "VRT":
        _check_sources([Path(file) for file in dataset.files[1:]])
    elif dataset.driver in _RAW_DRIVERS:
        # Line by line GDAL notices a short file, but not in one read.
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


def _check_envi(dataset: Any, name: str) -> None:
    """GDAL allows that the file was meant to be sparse."""
    header = dataset.tags(ns="ENVI")
    pixel_bytes = sum(np.dtype(dtype).itemsize for dtype in dataset.dtypes)
    promised = int(header.get("header_offset", 0)) + dataset.height * dataset.width * pixel_bytes
    if header.get("file_compression", "0") == "0":
        check_length(Path(dataset.name), name, promised)


def check_length(file: Path, name: str, promised: int) -> None:
    if file.stat().st_size < promised:
        raise InputError(f"{name} is truncated: its header promises {promised:,} bytes.")


def _check_netcdf(path: Path, name: str) -> None:
    """Only the classic format needs it."""
    with path.open("rb") as file:
        if file.read(4) not in (b"CDF\x01", b"CDF\x02"):
            return
    from scipy.io import netcdf_file  # slow to import

    try:
        netcdf_file(path, mmap=True).close()
    except ValueError as error:
        raise InputError(f"{name} is truncated: its header promises more data.") from error
