"""A finished map of classes, read by windows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from bayesight.errors import InputError
from bayesight.io.labels.base import UNLABELLED, runs
from bayesight.io.labels.raster import PERHAPS_NO_CLASS, RasterLabels
from bayesight.io.maps.legends import stored_legend
from bayesight.io.maps.writing import Layout
from bayesight.io.raster.gdal import bounded_cache
from bayesight.io.raster.geodesy import cell_areas
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.opening import open_raster
from bayesight.io.tables.classes import ClassReading
from bayesight.legend import Legend, folded
from bayesight.run import tracked
from bayesight.types import Array, PathLike

BLOCK = 256
_WINDOW_PIXELS = 2**22


@dataclass(frozen=True, eq=False)
class ClassAreas:
    """How much of a map each class takes."""

    pixels: Array
    areas: Array | None
    """In square metres; None if the map is not placed on the Earth."""

    @classmethod
    def of(cls, classes: Array, n_classes: int, grid: Grid, window: Window) -> ClassAreas:
        """Of one window, from indices that are -1 where there is no class."""
        width, cells = window.shape[1], cell_areas(grid, window)
        ground, step = cells or (np.ones((1, 1)), max(window.shape))
        starts, lengths = runs(classes, step)
        bins, rows = classes.take(starts) + np.intp(1), starts // width
        each = ground.take(rows // step * ground.shape[1] + (starts - rows * width) // step)
        pixels, areas = (np.bincount(bins, n, n_classes + 1)[1:] for n in (lengths, lengths * each))
        placed = cells is not None and np.isfinite(areas).all()
        return cls(pixels.astype(np.int64), areas if placed else None)

    @classmethod
    def total(cls, parts: list[ClassAreas]) -> ClassAreas:
        areas = [part.areas for part in parts if part.areas is not None]
        pixels = np.sum([part.pixels for part in parts], axis=0)
        return cls(pixels, np.sum(areas, axis=0) if len(areas) == len(parts) else None)

    @property
    def sizes(self) -> Array:
        """The areas, or the pixels where those are unknown."""
        return self.pixels.astype(float) if self.areas is None else self.areas


def windows_of(grid: Grid, bands: int = 1) -> list[Window]:
    """Whole blocks of an output, in reading order, few enough at once to keep memory flat."""
    return grid.window.split(BLOCK, BLOCK * max(_WINDOW_PIXELS // (bands * BLOCK**2), 1))


class ClassMap:
    """Every value but the file's nodata is a class, and so is each that the file names.

    With `zero_is_nodata`, 0 is no class of a map that declares no nodata.
    """

    def __init__(self, source: PathLike | Array, zero_is_nodata: bool = False) -> None:
        raster = open_raster(source)
        self.name, self.grid, self._band = raster.name, raster.grid, raster.bands[0]
        names, colours = stored_legend(raster)
        raster.close()
        if len(raster.bands) not in (1, 3) or len(raster.bands) * self._band.dtype.itemsize == 12:
            raise InputError(f"{self.name} has {len(raster.bands)} bands, so is no map of classes.")
        unstated = self._band.nodata is None and (
            zero_is_nodata or bool(colours and 0 not in colours)
        )
        reading = ClassReading(("0",) if unstated else ())
        self._labels = RasterLabels(source, self.grid, reading)
        found = self._labels.legend
        if not len(found):
            raise InputError(f"{self.name} holds nothing but nodata.")
        self.present = found.ids
        void = (colours and 0 not in colours) or PERHAPS_NO_CLASS.fullmatch(
            folded(names.get(0, ""))
        )
        self.zero_in_doubt = unstated and self._labels.zero_is_blank and not void
        colours = dict(zip(found.ids, found.colours, strict=True)) | colours
        names = names or dict(zip(found.ids, found.names, strict=True))
        self.legend = Legend.of_ids(
            [*colours, *names.keys() - {0, self._band.nodata}], names, colours
        )
        self._classes = np.append(np.searchsorted(self.legend.ids, found.ids), UNLABELLED).astype(
            np.int16
        )

    def read(self, window: Window) -> Array:
        """Indices into the legend, and -1 for nodata."""
        with bounded_cache():
            tile = self._labels.read(window)
        if tile is None:
            return np.full(window.shape, UNLABELLED, np.int16)
        all_present = len(self.present) == len(self.legend)
        return tile.classes if all_present else self._classes.take(tile.classes)

    def cover(self) -> ClassAreas:
        windows, count = windows_of(self.grid), len(self.legend)
        parts = tracked(windows, "Measuring the map", len(windows))
        return ClassAreas.total([ClassAreas.of(self.read(w), count, self.grid, w) for w in parts])

    def layout(self, legend: Legend) -> Layout:
        """For a map made from this one: its own dtype and nodata, if they suit these classes."""
        narrowest, dtype, nodata = Layout.of_classes(legend), self._band.dtype, self._band.nodata
        ids = np.array(legend.ids)
        if nodata is None or nodata in ids or (ids.astype(dtype) != ids).any():
            return narrowest
        return replace(narrowest, dtype=dtype, nodata=nodata)

    def close(self) -> None:
        self._labels.close()
