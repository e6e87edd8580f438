"""What the camera recorded about the light and the subject. No other tag is ever read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base

from bayesight.io.formats.decoding import DAMAGE
from bayesight.types import Array

FLASH = "flash"


@dataclass(frozen=True)
class ExifCue:
    """A measurement in stops (powers of two), binned to the nearest whole one."""

    name: str
    lowest: int
    highest: int
    unit: str

    @property
    def centres(self) -> Array:
        return np.arange(self.lowest, self.highest + 1.0)

    def bins(self, values: Array) -> Array:
        """The bin of each value; -1 where it is NaN."""
        nearest = np.rint(values).clip(self.lowest, self.highest) - self.lowest
        return np.nan_to_num(nearest, nan=-1).astype(np.intp)

    def spell(self, value: float) -> str:
        """A value as a photographer would write it."""
        if self.name == FLASH:
            return "fired" if value else "not fired"
        if self.unit == "s" and value < -1:
            return f"1/{2**-value:.0f} s"
        if self.unit in ("s", "m"):
            return f"{2**value:.3g} {self.unit}"
        return f"{self.unit} {round(value, 1) + 0:g}"


CUES = (
    ExifCue(FLASH, 0, 1, ""),
    ExifCue("light value", 0, 17, "LV"),
    ExifCue("exposure time", -12, 1, "s"),
    ExifCue("brightness", -4, 12, "BV"),
    ExifCue("subject distance", -3, 7, "m"),
)


def exif_values(image: Image.Image) -> Array:
    """One value for each of `CUES`, NaN where the camera recorded nothing usable."""
    try:
        exif = image.getexif()
        # TIFF/EP, and some editors, keep these tags in the main directory.
        tags = {tag: exif[tag] for tag in exif if tag >= Base.ExposureTime}
        tags |= exif.get_ifd(IFD.Exif)
    except DAMAGE:
        tags = {}
    seconds = _stops(tags, Base.ExposureTime, 1e-6, 1e4)
    if math.isnan(seconds):
        seconds = -_apex(tags, Base.ShutterSpeedValue, -13, 20)
    aperture = 2 * _stops(tags, Base.FNumber, 0.5, 256)
    if math.isnan(aperture):
        aperture = _apex(tags, Base.ApertureValue, 0, 16)
    speed = _stops(tags, Base.ISOSpeedRatings, 1, 65535) - math.log2(100)
    return np.array(
        [
            _number(tags, Base.Flash, -1, 128) % 2,  # a bit field: only the lowest means "fired"
            aperture - seconds - speed,
            seconds,
            _apex(tags, Base.BrightnessValue, -15, 20),
            _stops(tags, Base.SubjectDistance, 0, math.inf),
        ]
    )


def _number(tags: Mapping[int, Any], tag: int, above: float, below: float) -> float:
    """NaN unless the tag is a number within bounds: cameras write 0 and 0/0 for "unknown"."""
    value = tags.get(tag)
    try:
        number = float(value[0] if isinstance(value, tuple) else value)  # type: ignore[arg-type]
    except DAMAGE:
        return math.nan
    return number if above < number < below else math.nan


def _stops(tags: Mapping[int, Any], tag: int, above: float, below: float) -> float:
    return math.log2(_number(tags, tag, above, below))


def _apex(tags: Mapping[int, Any], tag: int, above: float, below: float) -> float:
    """A value that is in stops already. Exactly 0 is more often a placeholder than a reading."""
    return _number(tags, tag, above, below) or math.nan
