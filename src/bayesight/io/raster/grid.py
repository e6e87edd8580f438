"""Where pixels lie: windows of an image, and the image's place on the ground."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import rasterio.warp
from rasterio import Affine
from rasterio.crs import CRS

from bayesight.errors import MismatchError
from bayesight.io.formats.header import PixelSize
from bayesight.types import Array

Bounds = tuple[float, float, float, float]
"""West, south, east and north."""
_LATTICE = 21


class Window(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def ranges(self) -> tuple[tuple[int, int], tuple[int, int]]:
        return (self.top, self.bottom), (self.left, self.right)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def within(self, outer: Window) -> tuple[slice, slice]:
        """This window's part of an array that covers `outer`."""
        top, left = self.top - outer.top, self.left - outer.left
        return slice(top, top + self.shape[0]), slice(left, left + self.shape[1])

    def moved(self, down: int, right: int) -> Window:
        return Window(self.top + down, self.left + right, self.bottom + down, self.right + right)

    def grown(self, margin: int, limits: Window) -> Window:
        return Window(
            max(self.top - margin, limits.top),
            max(self.left - margin, limits.left),
            min(self.bottom + margin, limits.bottom),
            min(self.right + margin, limits.right),
        )

    def split(self, height: int, width: int) -> list[Window]:
        """Tiles of at most this size, in reading order."""
        return [
            Window(top, left, min(top + height, self.bottom), min(left + width, self.right))
            for top in range(self.top, self.bottom, height)
            for left in range(self.left, self.right, width)
        ]


def apply(transform: Affine, x: Any, y: Any) -> tuple[Array, Array]:
    a, b, c, d, e, f = tuple(transform)[:6]
    x, y = np.asarray(x, float), np.asarray(y, float)
    return a * x + b * y + c, d * x + e * y + f


def reproject(source: CRS, target: CRS, x: Array, y: Array) -> tuple[Array, Array]:
    try:
        moved = rasterio.warp.transform(source, target, x.ravel(), y.ravel())
    except Exception as error:  # PROJ's failures have no public base class
        raise MismatchError(
            f"Cannot convert coordinates from {crs_name(source)} to {crs_name(target)}: {error}"
        ) from error
    new_x, new_y = np.reshape(moved[0], x.shape), np.reshape(moved[1], y.shape)
    # Longitudes past 180 stay there.
    return unwrapped(new_x, x, target) if source.is_geographic else new_x, new_y


def turns(crs: CRS | None) -> tuple[float, ...]:
    """What may be added to an x without moving it on the Earth, as 350 degrees is also -10."""
    turn = round(2 * np.pi / crs.units_factor[1], 6) if crs and crs.is_geographic else 0
    return (0, -turn, turn) if turn else (0,)


def unwrapped(x: Array, near: Any, crs: CRS | None) -> Array:
    """Longitudes within half a turn of `near`. Other coordinates stay as they are."""
    turn = turns(crs)[-1]
    with np.errstate(invalid="ignore"):
        return x - turn * np.round((x - near) / turn) if turn else x


def crs_name(crs: CRS | None) -> str:
    if not crs:
        return "no CRS"
    authority = crs.to_authority()
    return ":".join(authority) if authority else crs.to_proj4() or crs.to_wkt()[:80]


@dataclass(frozen=True)
class Grid:
    height: int
    width: int
    transform: Affine = field(default_factory=Affine.identity)
    crs: CRS | None = None
    control: dict[str, Any] = field(default_factory=dict, compare=False)
    """Ground control points or rational polynomials, passed on to outputs untouched."""
    pixel_size: PixelSize | None = field(default=None, compare=False)
    """As a micrograph states it, so that tools measure in microns. It is passed on to outputs."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def window(self) -> Window:
        return Window(0, 0, self.height, self.width)

    @property
    def georeferenced(self) -> bool:
        return bool(self.crs) or not self.transform.is_identity

    def part(self, window: Window) -> Grid:
        """The grid of a window, without any ground control."""
        if not self.georeferenced:
            return Grid(*window.shape)
        (a, b, _, d, e, _), corner = tuple(self.transform)[:6], (window.left, window.top)
        x, y = map(float, apply(self.transform, *corner))
        return Grid(*window.shape, Affine(a, b, x, d, e, y), self.crs)

    def corners(self) -> tuple[Array, Array]:
        columns, rows = [0, self.width, self.width, 0], [0, 0, self.height, self.height]
        return apply(self.transform, columns, rows)

    def to_pixels(self, x: Any, y: Any, crs: CRS | None) -> tuple[Array, Array]:
        """Fractional columns and rows of coordinates; with no CRS on either side, as they are."""
        if crs and self.crs and crs != self.crs:
            x, y = reproject(crs, self.crs, x, y)
            x = x if crs.is_geographic else self.own_longitudes(x)
        return apply(~self.transform, x, y)

    def own_longitudes(self, x: Array) -> Array:
        """As this grid writes them, which may be from 0 to 360 or across the date line."""
        return unwrapped(x, self.corners()[0].mean(), self.crs)

    def bounds_in(self, crs: CRS | None) -> Bounds | None:
        """The box around the image in another CRS; None if that cannot show all of it."""
        if not crs or not self.crs or crs == self.crs:
            return _bounds(*self.corners())
        steps = np.linspace(0, 1, _LATTICE)
        pixels = np.array(np.meshgrid(steps * self.width, steps * self.height))
        try:
            x, y = reproject(self.crs, crs, *apply(self.transform, *pixels))
            if not np.abs(self.to_pixels(x, y, crs) - pixels).max() < 0.01 * max(self.shape) + 1:
                return None
        except MismatchError:
            return None
        if crs.is_geographic and not self.crs.is_geographic:
            x, turn = unwrapped(x, x.flat[x.size // 2], crs), turns(crs)[-1]
            if np.ptp(x) > turn / 2:  # it may hold a pole
                south, north = (y.min(), turn / 4) if y.min() > 0 else (-turn / 4, y.max())
                return -turn / 2, south, turn / 2, turn / 4 if y.max() > 0 else north
        return _bounds(x, y)

    def coincides_with(self, other: Grid) -> bool:
        """The same pixels, to a tenth of one. An image with no place takes that of the other."""
        if self.shape != other.shape or not (self.georeferenced and other.georeferenced):
            return self.shape == other.shape
        if other is self:
            return True
        theirs = self.to_pixels(*other.corners(), other.crs)
        own = replace(self, transform=Affine.identity()).corners()
        return bool(np.abs(np.subtract(theirs, own)).max() < 0.1)

    def share_covered_by(self, other: Grid) -> float:
        bounds = self.bounds_in(other.crs)
        if bounds is None:  # the image is most of the world, so the other's corners lie in it
            columns, rows = self.to_pixels(*other.corners(), other.crs)
            overlap = np.ptp(columns.clip(0, self.width)) * np.ptp(rows.clip(0, self.height))
            return float(overlap / (self.height * self.width))
        (west, south, east, north), (x, y) = bounds, other.corners()
        width = sum(np.ptp((x + turn).clip(west, east)) for turn in turns(other.crs))
        return float(width * np.ptp(y.clip(south, north)) / ((east - west) * (north - south)))

    def __str__(self) -> str:
        size = f"{self.width} x {self.height} pixels"
        if not self.georeferenced:
            return f"{size}, not georeferenced"
        return f"{size}, {extent_text(*self.corners(), self.crs)}"


def _bounds(x: Array, y: Array) -> Bounds:
    return x.min(), y.min(), x.max(), y.max()


def extent_text(x: Array, y: Array, crs: CRS | None) -> str:
    return f"x {x.min():.9g} to {x.max():.9g}, y {y.min():.9g} to {y.max():.9g}, {crs_name(crs)}"
