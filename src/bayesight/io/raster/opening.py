"""From what a user names to the rasters in it, past the places where GDAL would mislead."""

import contextlib
import logging
import os
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.io.raster.gdal import without_secrets
from bayesight.io.raster.rasters import ArrayRaster, FileRaster, Raster
from bayesight.types import Array, PathLike

_AXES = {"C": "channels", "Z": "depths", "T": "times"}
_ENVI_DATA_SUFFIXES = ("", ".img", ".dat", ".bsq", ".bil", ".bip", ".raw", ".bin", ".envi")
# Fiji labels slices "c:1/3 - FILE", which names no channel and differs from file to file.
_SLICE_NUMBER = re.compile(r"[czt]:\d+/\d+")
_IMAGEJ_PLANES = re.compile(r"^ImageJ=.*\nimages=(\d+)")


def is_cube(source: object) -> bool:
    """Whether this is an xarray object, without importing xarray."""
    return hasattr(source, "dims")


def open_rasters(source: PathLike | Array | Raster) -> list[Raster]:
    """The one raster of a file or array, or one for each page of a multi-page TIFF."""
    if isinstance(source, np.ndarray):
        return [ArrayRaster(source)]
    if isinstance(source, Raster):
        return [source]
    if is_cube(source):
        from bayesight.io.raster.cubes import Cube  # slow to import, and an extra

        return [Cube.of(source).raster()]
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"Give a path, a NumPy array or an xarray object, not a {type(source).__name__}."
        )
    location = os.fspath(source)
    if location.lower().endswith(".hdr"):
        location = _envi_data_file(Path(location))
    try:
        raster = FileRaster(location)
    except InputError:
        if os.path.isdir(location) and not Path(location).suffix:  # noqa: PTH112 (long URLs)
            raise InputError(f"{location} is a folder, where one image is needed.") from None
        raise
    if raster.driver == "GTiff" and raster.parts:
        return _pages(raster)
    if not raster.bands:
        raise InputError(
            f"{raster.name} holds several datasets. In its place, name one, or several as the "
            f"bands of one scene: {listing(map(without_secrets, raster.parts), most=30)}."
        )
    promised = _IMAGEJ_PLANES.search(raster.tags.get("TIFFTAG_IMAGEDESCRIPTION", ""))
    if promised and int(promised[1]) > len(raster.bands):
        raise InputError(
            f"{raster.name} is an ImageJ stack of {promised[1]} planes, of which only the first "
            "can be read, as happens past 4 GB. Export it as OME-TIFF."
        )
    turned = raster.tags.get("EXIF_Orientation", "1") in tuple("2345678")
    return [_upright(raster) if turned and not raster.grid.georeferenced else raster]


def open_raster(source: PathLike | Array) -> Raster:
    first, *others = open_rasters(source)
    if others:
        raise InputError(f"{source} has {len(others) + 1} pages, where one image is needed.")
    return first


def with_sources(path: PathLike) -> list[PathLike]:
    """A file, and if it is a VRT, the files that it is read from."""
    if not (os.fspath(path).lower().endswith(".vrt") and os.path.lexists(path)):
        return [path]
    with contextlib.closing(open_raster(path)) as raster:
        return [path, *raster.files]


def _envi_data_file(header: Path) -> str:
    stem = header.with_suffix("").name
    suffixes = [*_ENVI_DATA_SUFFIXES, *map(str.upper, _ENVI_DATA_SUFFIXES)]
    for candidate in (header.with_name(stem + suffix) for suffix in suffixes):
        if candidate.is_file():
            return str(candidate)
    raise InputError(f"{header} is an ENVI header, but its data file is not beside it.")


def _upright(raster: FileRaster) -> Raster:
    """Labels are painted on a photo as it is displayed, and GDAL ignores the orientation tag."""
    from bayesight.io.pictures import reading  # slow to import

    stored = np.moveaxis(raster.read(range(len(raster.bands)), raster.grid.window)[0], 0, -1)
    shown = reading.upright(stored, int(raster.tags["EXIF_Orientation"]))
    upright = ArrayRaster(shown, raster.name, colour=len(raster.bands) == 3)
    upright.driver, upright.lossy = raster.driver, raster.lossy
    return upright


def _pages(first: FileRaster) -> list[Raster]:
    """GDAL would read only the first page of a microscope's stack."""
    import tifffile

    if not Path(first.location).is_file():
        raise InputError(f"{first.name} has several pages. Give it as a plain file on this disk.")
    with tifffile.TiffFile(first.location) as tiff:
        sizes = zip(tiff.series[0].axes, tiff.series[0].shape, strict=True)
        stacked = {_AXES.get(axis, "pages"): n for axis, n in sizes if axis not in "YXS" and n > 1}
        names = (tiff.imagej_metadata or {}).get("Labels") or _channel_names(tiff.ome_metadata)
        alike = sum(each.keyframe.shape == tiff.pages.first.shape for each in tiff.series)
        # Some exporters make an image of each channel, and then the names differ.
        if tiff.is_ome and alike > 1 and len(set(names) - {""}) < len(first.parts):
            raise InputError(
                f"{first.name} holds {alike} images, such as stage positions. Export each to a "
                "file of its own, and give their folder."
            )
    if len(stacked) > 1:
        raise InputError(
            f"{first.name} is a stack of {' x '.join(f'{n} {a}' for a, n in stacked.items())}. "
            "Export the channels of one plane, or a projection."
        )
    if slices := stacked.get("depths") or stacked.get("times"):
        logging.getLogger("bayesight").info(
            f"The {slices} {next(iter(stacked))} of {first.name} are the bands of one image. To "
            "map each on its own, save them as separate files and give their folder."
        )
    pages = [
        FileRaster(f"GTIFF_DIR:{number}:{first.location}", f"{first.name}, page {number}")
        for number in range(1, len(first.parts) + 1)
    ]
    pages = [page for page in pages if page.grid.shape == first.grid.shape]  # not thumbnails
    if isinstance(names, list) and len(names) == len(pages):
        for page, name in zip(pages, names, strict=True):
            if not _SLICE_NUMBER.match(name):
                page.bands = [replace(band, description=name) for band in page.bands]
    return list(pages)


def _channel_names(ome: str | None) -> list[str]:
    try:
        channels = ElementTree.fromstring(ome or "<OME/>").iterfind(".//{*}Channel")
    except ElementTree.ParseError:
        return []
    return [channel.get("Name", "").strip() for channel in channels]
