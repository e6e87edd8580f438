"""The part of a picture that the page asks for, and the PNG files that it gets."""

import io
import zlib
from collections.abc import Sequence
from typing import Self

import numpy as np
from PIL import Image
from pydantic import Field, model_validator

from bayesight.io.raster.grid import Window
from bayesight.legend import rgb_colour
from bayesight.paint.messages import Index, PageRequest
from bayesight.types import Array

MAX_VIEW_PIXELS = 4096 * 4096


class ViewArea(PageRequest):
    """A window in the pixels of a level, which has every 2 ** level-th pixel of the picture."""

    picture: Index = 0
    level: int = Field(ge=0, le=24)
    top: Index
    left: Index
    height: Index = Field(gt=0)
    width: Index = Field(gt=0)
    scale: int = Field(default=1, ge=1, le=64)
    """How many times to enlarge a layer that has outlines, to keep them thin."""

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.height * self.width * self.scale**2 > MAX_VIEW_PIXELS:
            raise ValueError(f"a view may have at most {MAX_VIEW_PIXELS:,} pixels")
        return self

    @property
    def window(self) -> Window:
        return Window(self.top, self.left, self.top + self.height, self.left + self.width)

    def blank(self) -> Array:
        return np.zeros(self.window.shape, np.uint8)

    def enlarged(self, plane: Array) -> Array:
        if self.scale == 1:
            return plane
        return plane.repeat(self.scale, axis=1).repeat(self.scale, axis=0)


def indexed_png(indices: Array, colours: Sequence[str] | Array) -> bytes:
    """Index 0 is transparent, and the colours start at 1."""
    rgb = colours if isinstance(colours, np.ndarray) else [rgb_colour(each) for each in colours]
    picture = Image.fromarray(indices)
    picture.putpalette(bytes(3) + np.array(rgb, np.uint8).tobytes())
    return png(picture, transparency=0, bits=8, compress_level=1, compress_type=zlib.Z_RLE)


def png(picture: Image.Image, **options: int) -> bytes:
    file = io.BytesIO()
    picture.save(file, "PNG", **options)
    return file.getvalue()
