"""A raster as its file says that it is to be seen: upright, cut out, or in a palette's colours."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.rasters import ALPHA, RGB, Raster, RasterBand, View, either
from bayesight.types import Array

_OPAQUE = (255, 32767, 65535)  # as gdalwarp writes alpha, by dtype
_ROWS_SEEN = 24
_GENTLE_STEP = 12  # levels: the usual look-up tables stay under 9, and a photo's palette leaps


class Turned(View):
    """By an EXIF orientation, which GDAL does not apply."""

    def __init__(self, source: Raster, tag: int) -> None:
        from bayesight.io.formats.decoding import ORIENTATIONS  # slow to import

        super().__init__(source)
        self._mirrored, self._turns = ORIENTATIONS[tag]
        if self._turns % 2:
            self.grid = replace(self.grid, height=self.grid.width, width=self.grid.height)
            self.block = source.block[::-1]

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, Array | None]:
        (height, width), (top, left, bottom, right) = self.grid.shape, window
        for _ in range(self._turns):
            top, left, bottom, right = width - right, top, width - left, bottom
            height, width = width, height
        if self._mirrored:
            left, right = width - right, width - left
        values, absent = self.source.read(bands, Window(top, left, bottom, right))
        return self._upright(values), None if absent is None else self._upright(absent)

    def _upright(self, stored: Array) -> Array:
        flipped = stored[..., ::-1] if self._mirrored else stored
        return np.ascontiguousarray(np.rot90(flipped, -self._turns, axes=(-2, -1)))


class CutOut(View):
    """Less its alpha band, wherever that lies. What is wholly transparent is absent."""

    def __init__(self, source: Raster) -> None:
        super().__init__(source)
        self.alpha = [band.colour for band in source.bands].index(ALPHA)
        self.kept = [index for index in range(len(source.bands)) if index != self.alpha]
        self.bands = [source.bands[index] for index in self.kept]

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, Array | None]:
        values, absent = self.source.read([*(self.kept[b] for b in bands), self.alpha], window)
        return values[:-1], either(absent, values[-1] == 0)

    def opacity(self, window: Window) -> Array:
        alpha = self.source.read([self.alpha], window)[0][0]
        top = next((top for top in (1, *_OPAQUE) if alpha.max() <= top), alpha.max())
        return (alpha / np.float32(255 if alpha.dtype == np.uint8 else top)).clip(0, 1)

    def is_transparency(self) -> bool | None:
        """Whether the alpha band can only be that, cannot be that, or (None) may be either.

        GDAL and tifffile call any fourth band alpha unless they are told otherwise, even near
        infrared. A band that is on or off measures nothing, and a cut-out is mostly opaque; but
        so is the near infrared of snow or of a field that is overexposed.
        """
        band, (height, width) = self.source.bands[self.alpha], self.grid.shape
        if self.driver in ("PNG", "WEBP") or band.description.casefold() == ALPHA:
            return True
        rows = np.unique(np.linspace(0, height - 1, _ROWS_SEEN).astype(int)).tolist()
        lines = [Window(row, 0, row + 1, width) for row in rows]
        values = np.array([self.source.read([self.alpha], line)[0] for line in lines])
        levels, counts = np.unique(values[values > 0], return_counts=True)
        opaque = np.isin(levels, (1, *_OPAQUE) if band.dtype.kind == "f" else _OPAQUE)
        if opaque.all():
            return True
        if not opaque[counts.argmax()]:
            return False
        return None if self.grid.georeferenced else True


class PaletteColours(View):
    """A palette picture as red, green and blue: the indices themselves measure nothing."""

    def __init__(self, source: Raster, palette: Array) -> None:
        super().__init__(source)
        self._colours, self.palette = palette.T, None
        grey = bool((palette[:, :3] == palette[:, :1]).all())
        self.bands = [RasterBand(np.dtype(np.uint8), colour=each) for each in ("",) * grey or RGB]

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, Array | None]:
        (indices,), absent = self.source.read([0], window)
        colours = self._colours.take(indices, axis=1, mode="clip")
        return colours[list(bands)], either(absent, colours[3] == 0)

    def opacity(self, window: Window) -> Array | None:
        if self._colours[3].min() == 255:
            return None
        indices = self.source.read([0], window)[0][0]
        return self._colours[3].take(indices, mode="clip") / np.float32(255)


def measured(raster: Raster) -> Raster:
    """A palette's colours, unless it is only a way of displaying intensities.

    It is that in a micrograph, in more than 8 bits, with a scale, and as a ramp of colours.
    """
    palette = raster.palette
    if palette is None or raster.intensities or len(palette) > 256 or raster.bands[0].scale != 1:
        return raster
    colours = palette[:, :3].astype(int)
    steps = np.sort(np.abs(np.diff(colours, axis=0)).max(axis=1))
    # The ends may be set apart, for nodata or saturation. Uneven greys are a picture's own.
    grey = (colours == colours[:, :1]).all()
    smooth = len(colours) == 256 and (steps[-1] <= 1 if grey else steps[-3] <= _GENTLE_STEP)
    ramp = smooth and np.median(steps) > 0 and np.ptp(colours, axis=0).max() > 127
    plain = (np.arange(len(colours)) == colours.T).all()
    return raster if ramp or plain else PaletteColours(raster, palette)


class Decoded(Raster):
    """A photo through Pillow, so that every job sees the same values. It is held while in use."""

    def __init__(self, path: str, shape: tuple[int, int], colour: bool, lossy: bool) -> None:
        self.name, self.grid, self.tags = path, Grid(*shape), {}
        self.files, self.lossy = [str(Path(path).absolute())], lossy
        self._held: tuple[Array, Array | None] | None = None
        self._lock = threading.Lock()
        self.bands = [RasterBand(np.dtype(np.uint8), colour=each) for each in RGB * colour or ("",)]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_held": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def _decoded(self) -> tuple[Array, Array | None]:
        from bayesight.io.formats.decoding import decode  # slow to import

        with self._lock:
            self._held = self._held or decode(self.files[0])
            return self._held

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, Array | None]:
        planes = np.moveaxis(np.atleast_3d(self._decoded()[0][window.slices]), 2, 0)
        opacity = self._decoded()[1]
        absent = None if opacity is None else opacity[window.slices] == 0
        return np.ascontiguousarray(planes[list(bands)]), absent

    def close(self) -> None:
        self._held = None
