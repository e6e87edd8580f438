"""Opening a picture to be searched and measured, by windows if it is large."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bayesight.errors import InputError, listing, warn
from bayesight.features.regions import Measurements, as_channels, measure_channels
from bayesight.io.pictures.picture import Picture
from bayesight.io.products import is_product
from bayesight.io.raster.gdal import bounded_cache
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.opening import open_rasters
from bayesight.objects.finding.field import FieldOfView
from bayesight.run import option
from bayesight.types import Array

_WHOLE_PIXELS = 2**22


class OpenPicture:
    """The grey or RGB picture in a file, or the one or three channels that `bands` picks."""

    def __init__(self, path: Path, bands: str | None) -> None:
        self._picked, self._every = Picture(path, bands), None
        picture, count = self._picked, len(self._picked.channels)
        if count != 1 and not (picture.colour or (bands and count == 3)):
            picture.close()
            raise InputError(
                f"{path} has the channels {listing(picture.channels)}. Pick one or three to find "
                f"the objects in, with {option('bands')}."
            )
        self.path, self.pixel_size = path, picture.pixel_size
        self.field = FieldOfView(picture.shape, _reader(picture), picture.step)
        if bands and picture.header.stack.keys() <= {"channels"}:
            every = Picture(path)
            self._every = (every, _reader(every)) if len(every.channels) > 1 else None

    def warn_of_distortion(self) -> None:
        if not np.isclose(self._picked.header.aspect, 1, rtol=0.02):
            warn(f"The pixels of {self.path} are not square, so shapes and sizes are distorted.")

    def whole(self) -> Array:
        return self.field.read(self.field.window)[0]

    def measure_channels(self, window: Window, labels: Array) -> Measurements:
        """Of every channel of the file, if only some were picked."""
        if self._every is None:
            return {}
        picture, read = self._every
        return measure_channels(read(window)[0], labels, picture.channels)

    def __enter__(self) -> OpenPicture:
        return self

    def __exit__(self, *_: object) -> None:
        self._picked.close()
        if self._every:
            self._every[0].close()


def _reader(picture: Picture) -> Callable[[Window], tuple[Array, Array | None]]:
    in_parts = picture.windowed and math.prod(picture.shape) > _WHOLE_PIXELS
    whole = None if in_parts else picture.read()

    def read(window: Window) -> tuple[Array, Array | None]:
        if whole is None:
            with bounded_cache():
                values, present = picture.read(window)
        else:
            values, present = whole[0][window.slices], whole[1]
            present = None if present is None else present[window.slices]
        values = np.atleast_3d(values)
        return as_channels(values) if values.shape[2] in (1, 3) else values, present

    return read


def grid_of(path: Path, shape: tuple[int, int]) -> Grid:
    """A TIFF's own, so that shapes in map coordinates find their place and outputs keep theirs."""
    if path.suffix.lower() in (".tif", ".tiff") or is_product(path):
        for raster in open_rasters(path, True):
            raster.close()
            if raster.grid.shape == shape:
                return raster.grid
    return Grid(*shape)
