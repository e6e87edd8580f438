"""From what a user names to the rasters in it, as the file's own header describes them."""

from __future__ import annotations

import contextlib
import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bayesight.errors import InputError, LimitError, UnreadableError, listing
from bayesight.io.products import is_product, read_products
from bayesight.io.raster.gdal import without_secrets
from bayesight.io.raster.products import describe_band_file, product_rasters
from bayesight.io.raster.rasters import (
    ALPHA,
    MAX_BANDS,
    ArrayRaster,
    FileRaster,
    Raster,
    RasterBand,
)
from bayesight.io.raster.views import CutOut, Decoded, Turned
from bayesight.io.unread import export_advice
from bayesight.types import Array, PathLike

if TYPE_CHECKING:
    from bayesight.io.formats.header import Header

ENVI_DATA_SUFFIXES = ("", ".img", ".dat", ".bsq", ".bil", ".bip", ".raw", ".bin", ".envi")
_PROBED_DRIVERS = ("GTiff", "JPEG", "PNG", "WEBP", "GIF")
_MOST_DECODED_PIXELS = 2**26  # a larger JPEG is read by lines, and never held whole


def is_cube(source: object) -> bool:
    """Whether this is an xarray object, without importing xarray."""
    return hasattr(source, "dims")


def is_folder(image: object) -> bool:
    """Whether this names a folder of images. A Zarr store or a product is one image."""
    path = os.fspath(image) if isinstance(image, str | os.PathLike) else ""
    folder = os.path.isdir(path)  # noqa: PTH112 (long URLs)
    return folder and Path(path).suffix.lower() != ".zarr" and not is_product(path)


def open_rasters(source: PathLike | Array | Raster, first_page: bool = False) -> list[Raster]:
    """The one raster of a file or array, or one for each page of a TIFF or band of a product.

    Images, labels and masks all come this way, so all are upright as a viewer shows them, unless
    they have a place on the ground.
    """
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
    if is_product(source):
        products = sorted(read_products(os.fspath(source)), key=lambda product: product.date)
        return [raster for product in products for raster in product_rasters(product, _by_gdal)]
    return [
        CutOut(raster) if any(band.colour == ALPHA for band in raster.bands) else raster
        for raster in _in_file(os.fspath(source), first_page)
    ]


def open_raster(source: PathLike | Array | Raster) -> Raster:
    first, *others = open_rasters(source)
    if others:
        parts = "bands" if is_product(source) else "pages"
        raise InputError(f"{source} has {len(others) + 1} {parts}, where one image is needed.")
    return first


def with_sources(path: PathLike) -> list[PathLike]:
    """A file, and if it is a VRT, the files that it is read from."""
    if not (os.fspath(path).lower().endswith(".vrt") and os.path.lexists(path)):
        return [path]
    with contextlib.closing(open_raster(path)) as raster:
        return [path, *raster.files]


def _in_file(location: str, first_page: bool) -> list[Raster]:
    if _is_heif(location):
        header = _probe(location, first_page)
        return [Decoded(location, header.shape, header.colour, lossy=True)]
    raster = _by_gdal(location)
    describe_band_file(raster)
    paged, placed = raster.driver == "GTiff" and bool(raster.parts), raster.grid.georeferenced
    if raster.driver not in _PROBED_DRIVERS or (placed and not paged):
        return [raster]
    if not os.path.isfile(raster.location):  # noqa: PTH113 (long URLs)
        if paged:
            raise InputError(f"{raster.name} has several pages. Give it as a file on this disk.")
        tag = raster.tags.get("EXIF_Orientation", "")
        return [Turned(raster, int(tag)) if tag in tuple("2345678") else raster]
    header = _probe(location, first_page)
    small = raster.grid.height * raster.grid.width <= _MOST_DECODED_PIXELS
    if header.shallow and raster.driver in ("JPEG", "GTiff") and small:
        raster.close()
        return [Decoded(location, header.shape, header.colour, raster.lossy)]
    pages = _pages(raster, header, first_page) if header.pages else [raster]
    turned = header.orientation != 1 and not placed
    return [Turned(page, header.orientation) if turned else page for page in pages]


def _is_heif(location: str) -> bool:
    """By its content, as phones export HEIC under the name of a JPEG."""
    with contextlib.suppress(OSError, ValueError), Path(location).open("rb") as file:
        return file.read(8)[4:] == b"ftyp"
    return False


def _probe(location: str, first_page: bool) -> Header:
    from bayesight.io.formats.probe import probe  # slow to import

    header = probe(location)
    if not first_page:
        header.check_one_image(location)
    return header


def _by_gdal(location: str) -> FileRaster:
    if location.lower().endswith(".hdr"):
        location = _envi_data_file(Path(location))
    try:
        raster = FileRaster(location)
    except UnreadableError:
        if os.path.isdir(location) and not Path(location).suffix:  # noqa: PTH112 (long URLs)
            raise InputError(f"{location} is a folder, where one image is needed.") from None
        if os.path.lexists(location) and (advice := export_advice(location)):
            raise UnreadableError(advice) from None
        raise
    if not raster.bands:
        raise InputError(
            export_advice(raster.name)
            or f"{raster.name} holds several datasets. In its place, name one, or several as the "
            f"bands of one scene: {listing(map(without_secrets, raster.parts), most=30)}."
        )
    return raster


def _envi_data_file(header: Path) -> str:
    stem = header.with_suffix("").name
    suffixes = [*ENVI_DATA_SUFFIXES, *map(str.upper, ENVI_DATA_SUFFIXES)]
    for candidate in (header.with_name(stem + suffix) for suffix in suffixes):
        if candidate.is_file():
            return str(candidate)
    raise InputError(f"{header} is an ENVI header, but its data file is not beside it.")


def _pages(whole: FileRaster, header: Header, first_only: bool) -> list[Raster]:
    """GDAL would read only the first directory of a TIFF, even if that is a preview."""
    listed = header.pages[:1] if first_only else header.pages
    if len(listed) > MAX_BANDS:
        raise LimitError(f"{whole.name} has {len(listed)} pages, and the limit is {MAX_BANDS}.")
    if len(listed) > 1 and (steps := header.stack.keys() & {"depths", "times"}):
        logging.getLogger("bayesight").info(
            f"The {len(listed)} {steps.pop()} of {whole.name} are the bands of one image. To map "
            "each on its own, save them as separate files and give their folder."
        )
    pages: list[Raster] = []
    for number, (offset, names) in enumerate(listed, start=1):
        page = whole  # which alone has the side files
        if number > 1 or sorted(whole.grid.shape) != sorted(header.shape):
            location = f"GTIFF_DIR:off:{offset}:{whole.location}"
            page = FileRaster(location, f"{whole.name}, page {number}")
            page.files = whole.files
        names = names if len(names) == len(page.bands) else ("",) * len(page.bands)
        # The tag is meant where colours were multiplied by it, and a viewer never doubts it.
        meant = header.premultiplied or first_only
        page.bands = [_named(*each, meant) for each in zip(page.bands, names, strict=True)]
        calibrated = replace(page.grid, pixel_size=header.pixel_size)
        page.grid = pages[0].grid if pages else calibrated
        page.intensities = header.intensities
        page.close()
        pages.append(page)
    return pages


def _named(band: RasterBand, name: str, alpha_is_meant: bool) -> RasterBand:
    if band.colour != ALPHA:
        return replace(band, description=name or band.description)
    if name and name.casefold() != ALPHA:
        return replace(band, description=name, colour="")
    return replace(band, description=ALPHA) if alpha_is_meant else band
