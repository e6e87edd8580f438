"""Reading a picture to be measured, and refusing one of which only a part would be."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bayesight.errors import InputError, warn
from bayesight.io.pictures.reading import (
    TIFF_STARTS,
    PictureError,
    check_not_raw,
    naming_damage,
    open_picture,
    read_with_opacity,
)
from bayesight.types import Array

_PICK = "Pick one or three with --bands."
# A JPEG stores a block's mean in steps of an eighth of this table entry, and its waves in steps
# of about a quarter.
_JPEG_STEP_SHARE = 1 / 4


@dataclass(frozen=True, eq=False)
class Reading:
    picture: Array
    opaque: Array | None = None
    step: float = 0.0
    """The levels that compression may have added to a plain ground."""


def read_whole(path: Path) -> Reading:
    """The one grey or RGB picture in a file."""
    check_not_raw(path)
    if _is_tiff(path):
        return _read_tiff(path)
    with open_picture(path) as image:
        # The other pictures of these two are previews and depth maps.
        frames = 1 if image.format in ("MPO", "HEIF") else getattr(image, "n_frames", 1)
        tables = getattr(image, "quantization", {})
    if frames > 1:
        raise PictureError(f"{path} has {frames} frames. Save each as a picture.")
    picture, opacity = read_with_opacity(path)
    step = _JPEG_STEP_SHARE * max((table[0] for table in tables.values()), default=0)
    return Reading(picture, None if opacity is None else opacity >= 0.5, step)


def _is_tiff(path: Path) -> bool:
    with naming_damage(path), path.open("rb") as file:
        return file.read(4) in TIFF_STARTS


def _read_tiff(path: Path) -> Reading:
    import tifffile  # slow to import

    with naming_damage(path), tifffile.TiffFile(path) as tiff:
        first = tiff.pages.first
        frames = (page.keyframe or first for page in tiff.pages)
        sizes = [(each.imagelength, each.imagewidth) for each in frames if not each.is_mask]
        across, down = first.resolution
    if (pages := sizes.count((first.imagelength, first.imagewidth))) > 1:  # others are previews
        raise PictureError(
            f"{path} has {pages} pages. Save each as a picture, or pick with --bands."
        )
    is_grey = first.photometric <= tifffile.PHOTOMETRIC.MINISBLACK
    if is_grey and first.samplesperpixel > 1 + any(first.extrasamples[:1]):
        raise PictureError(f"{path} has {first.samplesperpixel} bands. {_PICK}")
    if not np.isclose(across, down, rtol=0.02):
        warn(f"The pixels of {path} are not square, so its shapes and sizes are distorted.")
    if first.samplesperpixel == 3 and first.bitspersample > 8 and "GDAL_NODATA" in first.tags:
        return Reading(read_bands(path, "1,2,3"))  # its gaps lie far outside its levels
    picture, opacity = read_with_opacity(path)
    if opacity is None:
        return Reading(picture)
    # Many programs call any fourth band alpha, even near infrared. Real alpha is mostly on or off.
    if np.ptp(opacity) and np.sum(opacity == 1) < np.count_nonzero(opacity) / 3:
        raise PictureError(f"The last band of {path} is not transparency, as it claims. {_PICK}")
    return Reading(picture, opacity >= 0.5)


def read_bands(path: Path, bands: str) -> Array:
    from bayesight.io.raster.scene import Scene  # GDAL is slow to import

    scene = Scene(path, bands=bands)
    if len(scene.bands) not in (1, 3):
        raise InputError(f"--bands must pick one band or three, not {len(scene.bands)}.")
    tile = scene.read(scene.grid.window)
    scene.close()
    planes = np.array(tile.values)
    for plane, gaps in zip(planes, () if tile.missing is None else tile.missing, strict=False):
        plane[gaps] = 0 if gaps.all() else np.median(plane[~gaps])
    return np.moveaxis(planes, 0, 2)
