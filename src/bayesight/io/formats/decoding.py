"""Decoding ordinary picture files with Pillow, the way a viewer displays them."""

import contextlib
import functools
import os
import struct
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, JpegImagePlugin, PngImagePlugin, UnidentifiedImageError
from PIL.ExifTags import Base

from bayesight.errors import BayesightError, MissingExtraError
from bayesight.io.formats.header import PictureError
from bayesight.io.unread import RAW_SUFFIXES, export_advice
from bayesight.types import Array, PathLike

# A JPEG can be decoded at a reduced size, and phones take 200 megapixels.
_JPEG_ALLOWANCE = 1.4
# Pillow knows many more, some of which it opens by running other programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "PPM")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# What Pillow and its decoders raise on damaged bytes.
DAMAGE = (
    *(OSError, ValueError, SyntaxError, EOFError, struct.error, RuntimeError),
    *(LookupError, TypeError, ArithmeticError),
)
# For each value of the EXIF Orientation tag, what a viewer does to the stored pixels: whether it
# mirrors them left to right, and how many times it then turns them clockwise.
ORIENTATIONS = {
    **{tag: (False, turns) for turns, tag in enumerate((1, 6, 3, 8))},
    **{tag: (True, turns) for turns, tag in enumerate((2, 7, 4, 5))},
}


class BeyondPillowError(PictureError):
    """A TIFF that Pillow cannot open, though `read_picture` may read it."""


@functools.cache
def _load_heic_decoder() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def _formats_for(path: PathLike, start: bytes) -> tuple[str, ...]:
    if start[4:8] != b"ftyp":
        return _FORMATS
    brands = {start[place : place + 4] for place in range(8, int.from_bytes(start[:4]), 4)[:12]}
    if brands.isdisjoint(_HEIC_BRANDS) or brands & {b"avif", b"avis"}:
        return ("AVIF",)
    try:
        _load_heic_decoder()
    except ImportError as error:
        raise PictureError(str(MissingExtraError(f"Reading {path}", "heic"))) from error
    return ("HEIF",)


def check_size(path: PathLike, width: int, height: int, allowance: float = 1) -> None:
    """Pillow's limit, for what does not pass through `Image.open`."""
    most = 2 * (Image.MAX_IMAGE_PIXELS or np.inf) * allowance
    if width * height > most:
        raise _too_large(path, most)


def _too_large(path: PathLike, most: float) -> PictureError:
    return PictureError(f"{path} is over the limit of {most // 1e6:.0f} megapixels. Shrink it.")


def check_not_raw(path: PathLike) -> None:
    """Many raw files are TIFFs whose first page is a small preview, which Pillow would read."""
    if Path(path).suffix.lower() in RAW_SUFFIXES:
        raise PictureError(export_advice(path))


@contextlib.contextmanager
def without_decoder_warnings() -> Iterator[None]:
    """Of odd tags and large pictures. Enter it around the threads: the filters are global."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")
        yield


@contextlib.contextmanager
def naming_damage(path: PathLike) -> Iterator[None]:
    """Turn whatever a decoder raises into a PictureError."""
    try:
        yield
    except BayesightError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(path, 2 * (Image.MAX_IMAGE_PIXELS or 0)) from error
    except DAMAGE as error:
        if isinstance(error, OSError) and error.filename:
            raise PictureError(f"Cannot read {path}: {error.strerror}.") from error
        raise PictureError(
            export_advice(path) or f"{path} is damaged ({str(error).strip()})."
        ) from error


@contextlib.contextmanager
def open_picture(path: PathLike) -> Iterator[Image.Image]:
    """Open a picture without decoding it. Damage met inside the block raises PictureError."""
    # Given a name, Pillow maps an uncompressed TIFF into memory with its sides swapped
    # if it has an Orientation tag. Given a stream it does not.
    with naming_damage(path), Path(path).open("rb") as stream, _opened(path, stream) as image:
        yield image


def _opened(path: PathLike, stream: BinaryIO) -> Image.Image:
    start = stream.read(64)
    stream.seek(0)
    # `Image.open` has one limit of size, for the whole process, and a header is cheap at any size.
    if start.startswith(b"\xff\xd8\xff"):
        return JpegImagePlugin.jpeg_factory(stream)
    if start.startswith(b"\x89PNG"):
        return _png(stream)
    try:
        return Image.open(stream, formats=_formats_for(path, start))
    except UnidentifiedImageError as error:
        if advice := export_advice(path):
            raise PictureError(advice) from error
        if start.startswith(TIFF_STARTS):
            raise BeyondPillowError(f"{path} is a TIFF of an unusual type, or damaged.") from error
        raise PictureError(f"{path} is damaged or is not a picture of a known format.") from error


def _png(stream: BinaryIO) -> Image.Image:
    """Its EXIF may follow the pixels, which Pillow would decode to get there."""
    image = PngImagePlugin.PngImageFile(stream)
    stream.seek(8)
    while len(chunk := stream.read(8)) == 8 and chunk[4:] not in (b"eXIf", b"IEND"):
        stream.seek(int.from_bytes(chunk[:4]) + 4, os.SEEK_CUR)
    if chunk[4:] == b"eXIf":
        image.info["exif"] = b"Exif\0\0" + stream.read(int.from_bytes(chunk[:4]))
    return image


def orientation_tag(image: Image.Image) -> int:
    """The EXIF Orientation, or else XMP's; 1 if it is absent or unusable, as viewers take it."""
    try:
        exif = Image.Image.getexif(image) if image.format == "PNG" else image.getexif()
        tag = exif.get(Base.Orientation)
    except DAMAGE:
        return 1
    return tag if isinstance(tag, int) and tag in ORIENTATIONS else 1


def upright(stored: Array, tag: int) -> Array:
    """A view of (rows, columns, ...) as displayed."""
    mirrored, turns = ORIENTATIONS.get(tag, ORIENTATIONS[1])
    return np.rot90(stored[:, ::-1] if mirrored else stored, -turns)


def white_level(values: Array) -> float:
    """Scanners keep 8 or 12 bits in 16. Floating point runs to any of these, or to about 1."""
    finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    if values.dtype.kind == "f" and np.sum(finite > 1) <= finite.size / 4:
        return 1
    most = float(finite.max())
    return next((top for top in (1, 255, 4095, 65535) if most <= top), most)


def is_beyond_pillow(image: Image.Image) -> bool:
    """Whether it has more than unsigned bytes, or 16 bits of plain grey, before it is decoded."""
    if tags := getattr(image, "tag_v2", None):
        signed_or_float = max(tags.get(Base.SampleFormat, (1,))) > 1
        deep = max(tags.get(Base.BitsPerSample, (1,))) > 8
        return signed_or_float or (deep and not image.mode.startswith(("I;16", "CMYK")))
    if image.mode not in ("RGB", "RGBA"):
        return False
    arguments = [tile.args for tile in getattr(image, "tile", ())]
    if image.format == "PPM":  # the decoder is told the greatest value, unless that is 255
        return any(isinstance(each, tuple) and each[-1] > 255 for each in arguments)
    return image.format == "PNG" and any(";16" in each for each in arguments)


def displayed(path: PathLike, image: Image.Image, least_side: int | None = None) -> Image.Image:
    """Decode an open picture, turned by its EXIF tag, with transparent parts on white.

    The result is RGB, or grey of 8 or 16 bits, and carries no metadata. Given `least_side`, a
    JPEG is decoded at a reduced size, which is many times faster. Ask `is_beyond_pillow` first.
    """
    if least_side and image.format in ("JPEG", "MPO"):
        check_size(path, *image.size, _JPEG_ALLOWANCE)
        image.draft(None, (least_side, least_side))
    check_size(path, *image.size)
    image.load()  # TIFF and HEIC turn themselves here, and drop their tag
    mirrored, turns = ORIENTATIONS[orientation_tag(image)]
    plain = _grey_or_rgb(image)
    plain = (ImageOps.mirror(plain) if mirrored else plain).rotate(-90 * turns, expand=True)
    plain.info = {}
    return plain


def _with_alpha(image: Image.Image) -> Image.Image:
    return (image.convert("LA") if image.mode == "La" else image).convert("RGBA")


def _grey_or_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return image
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), _with_alpha(image))
    return image if image.mode == mode else image.convert(mode)


def decode(path: PathLike) -> tuple[Array, Array | None]:
    """A picture as `displayed`, and each pixel's opacity from 0 to 1, if it has transparency."""
    with open_picture(path) as image:
        pixels, opacity = np.array(displayed(path, image)), None
        if image.has_transparency_data and pixels.dtype == np.uint8:
            alpha = np.asarray(_with_alpha(image).getchannel("A"))
            opacity = upright(alpha, orientation_tag(image)) / np.float32(255)
        dtype = np.uint16 if image.mode.startswith("I") else pixels.dtype  # a PGM comes as int32
    return pixels.astype(dtype, copy=False), opacity
