"""Pictures whose samples Pillow would cut or misread: 16-bit colour, signed and floating point."""

from pathlib import Path

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from bayesight.errors import UnreadableError
from bayesight.io.pictures.reading import (
    PictureError,
    check_size,
    naming_damage,
    upright,
    white_level,
)
from bayesight.io.raster.gdal import open_dataset, reading
from bayesight.types import Array, PathLike

_CHANNELS: dict[int, int] = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,  # a microscope's look-up table, over 16-bit measurements
    PHOTOMETRIC.RGB: 3,
}


def read_deep(path: PathLike, tag: int) -> tuple[Array, Array | None]:
    """As `read_with_opacity`. `tag` is the orientation, unless a TIFF has its own."""
    try:
        with reading(str(path)), open_dataset(Path(path).absolute()) as dataset:
            check_size(path, dataset.width, dataset.height)
            channels, extra = 3 if dataset.count > 2 else 1, int(EXTRASAMPLE.UNASSALPHA)
            if dataset.driver == "GTiff":
                channels, extra, tag = _tiff_layout(path, tag)
            has_alpha = dataset.count > channels and extra != EXTRASAMPLE.UNSPECIFIED
            planes = dataset.read(list(range(1, channels + has_alpha + 1)))
            if dataset.driver == "PNM" and Path(path).stat().st_size <= planes.nbytes:
                raise PictureError(f"{path} is damaged (it is cut short).")  # GDAL reads zeros
    except UnreadableError as error:
        raise PictureError(str(error)) from error
    pixels, opacity = upright(np.moveaxis(planes, 0, 2), tag), None
    if has_alpha:
        pixels, alpha = pixels[..., :-1], pixels[..., -1:]
        share = (alpha / np.float32(white_level(alpha))).clip(0, 1)
        shown = pixels if extra == EXTRASAMPLE.ASSOCALPHA else pixels * share
        white = white_level(pixels)
        on_white = np.where(share < 1, np.minimum(shown + (1 - share) * white, white), pixels)
        pixels, opacity = on_white.astype(pixels.dtype), share[..., 0]
    return np.ascontiguousarray(pixels if channels == 3 else pixels[..., 0]), opacity


def _tiff_layout(path: PathLike, tag: int) -> tuple[int, int, int]:
    """How many channels hold the picture, what the next one is, and the orientation."""
    with naming_damage(path), tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        tag = page.tags.valueof("Orientation", tag)
    channels, extra = _CHANNELS.get(page.photometric), [*page.extrasamples, 0][0]
    if channels is None or page.dtype is None or page.dtype.kind == "c":
        raise PictureError(f"{path} is neither grey nor RGB. Convert it to one of those.")
    if page.samplesperpixel > channels + bool(extra) and channels == 1:
        raise PictureError(f"{path} has {page.samplesperpixel} bands, and is not RGB.")
    return channels, extra, tag
