"""How an image is shown: its bands and their stretch."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from PIL import Image
from pydantic import Field, model_validator

from bayesight import pixels
from bayesight.errors import InputError
from bayesight.io.raster.geodesy import pixel_areas
from bayesight.io.raster.grid import crs_name
from bayesight.io.scenes.scene import Tile
from bayesight.paint.messages import Index, Message, PageRequest, Pair
from bayesight.paint.viewing.album import ShownImage
from bayesight.paint.viewing.views import ViewArea, png
from bayesight.types import Array

_CLIPPED_PERCENT = 1.0
_PIXELS_PER_PIECE = 4096

_Bands = Annotated[list[Index], Field(min_length=1, max_length=3)]
_Clip = Annotated[float, Field(ge=0, le=25)]
_Gamma = Annotated[float, Field(ge=0.1, le=10)]


class Display(PageRequest):
    bands: _Bands
    """One for grey, or red, green and blue."""
    limits: list[Pair] = Field(min_length=1, max_length=3)
    clip: _Clip
    gamma: _Gamma


class StretchRequest(PageRequest):
    picture: Index = 0
    bands: _Bands
    clip: _Clip
    area: ViewArea | None = None


class ImageArea(ViewArea):
    band: _Bands
    low: list[float]
    high: list[float]
    gamma: _Gamma = 1

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not len(self.band) == len(self.low) == len(self.high) != 2:
            raise ValueError("give one band or three, each with a low and a high value")
        return self


class ImageFacts(Message):
    number: int
    width: int
    height: int
    bands: list[str]
    overview_level: int
    crs: str | None
    transform: tuple[float, float, float, float, float, float] | None
    metres_per_pixel: float | None
    display: Display
    first_display: Display


def describe(image: ShownImage, display: Display | None) -> ImageFacts:
    grid, first = image.scene.grid, _first_display(image)
    middle = grid.window._replace(top=grid.height // 2, left=grid.width // 2)
    areas = pixel_areas(grid, middle._replace(bottom=middle.top + 1, right=middle.left + 1))
    return ImageFacts(
        number=image.number,
        width=grid.width,
        height=grid.height,
        bands=image.scene.band_names,
        overview_level=image.pyramid.overview_level,
        crs=crs_name(grid.crs) if grid.georeferenced else None,
        transform=grid.transform[:6] if grid.georeferenced else None,
        metres_per_pixel=None if areas is None else float(np.sqrt(areas[0, 0])),
        display=display or first,
        first_display=first,
    )


def _first_display(image: ShownImage) -> Display:
    """A colour picture as it is, and anything else stretched."""
    bands, clip = pixels.display_bands(image.scene), 0.0 if image.is_photo else _CLIPPED_PERCENT
    return Display(bands=bands, limits=stretch_limits(image, bands, clip), clip=clip, gamma=1)


def check_bands(bands: Sequence[int], names: Sequence[str]) -> None:
    if max(bands) >= len(names):
        raise InputError(f"There is no band {max(bands) + 1}.")


def stretch_limits(
    image: ShownImage, bands: Sequence[int], clip: float, area: ViewArea | None = None
) -> list[Pair]:
    """For each band, the values that leave `clip` percent of the image or area black, and white.

    The bands of a photo share theirs, so that its colours stay true.
    """
    check_bands(bands, image.scene.band_names)
    if image.is_photo and not clip and area is None:
        return [(0, 255)] * len(bands)
    planes = (image.surveyed if area is None else _rows_in(image, area))[:, list(bands)].T
    if image.is_photo:
        planes = np.tile(planes.ravel(), (len(bands), 1))
    return [(low, high) for low, high in pixels.stretch_limits(planes, clip).T.tolist()]


def _rows_in(image: ShownImage, area: ViewArea) -> Array:
    parts, rng = [], np.random.default_rng(0)
    for tile in image.pyramid.pieces(area.window, area.level):
        if not tile.empty:
            parts.append(tile.rows(rng.choice(tile.valid_pixels(), _PIXELS_PER_PIECE)))
    return np.vstack(parts) if parts else image.surveyed


def draw(image: ShownImage, area: ImageArea) -> bytes:
    check_bands(area.band, image.scene.band_names)

    def stretched(tile: Tile) -> Array:
        planes = tile.values[area.band].astype(np.float64)
        if tile.missing is not None:
            planes[tile.missing[area.band]] = np.nan
        return pixels.stretch(planes, np.array([area.low, area.high]))

    blank = np.zeros((*area.window.shape, 4), np.uint8)
    picture = Image.fromarray(image.pyramid.render(area.window, area.level, stretched, blank))
    if area.gamma != 1:
        curve = (255 * np.linspace(0, 1, 256) ** (1 / area.gamma)).round().astype(int)
        picture = picture.point(curve.tolist() * 4)
    return png(picture, compress_level=0)  # it would hardly shrink
