"""Labels as a raster of class ids, palette indices or painted colours."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from bayesight.errors import InputError
from bayesight.io.labels import painted
from bayesight.io.labels.base import UNLABELLED, Labels, LabelTile, check_class_count
from bayesight.io.maps.legends import stored_legend
from bayesight.io.raster.gdal import bounded_cache
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.masks import open_exact, read_codes
from bayesight.io.raster.rasters import equals_nodata
from bayesight.io.raster.views import PaletteColours
from bayesight.legend import Legend, hex_colour
from bayesight.types import Array, PathLike

_SCAN_PIXELS = 2**21
_CELL = 64  # the side of the squares that are remembered as blank or not
_MOST_CODES = 2**15
_SMALL_IDS = 32


class RasterLabels(Labels):
    """Nodata is unlabelled. So is 0, unless another nodata value is declared and used.

    With `zero_is_class`, as in a finished map, only nodata is unlabelled.
    """

    def __init__(self, source: PathLike | Array, grid: Grid, zero_is_class: bool = False) -> None:
        self._raster = open_exact(source, grid)
        self.name = "the label array" if isinstance(source, np.ndarray) else self._raster.name
        bands = self._raster.bands
        if len(bands) != 1 and (len(bands) != 3 or bands[0].dtype != np.uint8):
            raise InputError(
                f"{self.name} has {len(bands)} bands of {bands[0].dtype}. "
                "Labels are one band of class ids, or an 8-bit colour picture."
            )
        self._scan()
        palette = self._raster.palette
        if palette is not None and not self._gaps and painted.is_reordered(self._counts, palette):
            self._raster = PaletteColours(self._raster, palette)
            self._scan()
        coloured = len(self._raster.bands) == 3
        self._gaps |= zero_is_class and not coloured
        self.numbered = not coloured or painted.is_grey(self._counts)
        self._codes, self.legend = self._ids() if self.numbered else self._colours()
        self._raster.close()

    def _read_codes(self, window: Window) -> tuple[Array, Array | None]:
        values, absent = read_codes(self._raster, window)
        return values[0] if len(values) == 1 else painted.pack(values), absent

    def _strips(self) -> Iterator[tuple[Window, Array, Array | None]]:
        grid = self._raster.grid
        height = _CELL * max(_SCAN_PIXELS // (_CELL * grid.width), 1)
        with bounded_cache():
            for window in grid.window.split(height, grid.width):
                yield window, *self._read_codes(window)

    def _scan(self) -> None:
        """Count each code, and note where there is anything but zeros and gaps."""
        self._counts: Counter[int] = Counter()
        self._solid: set[int] = set()
        self._gaps = False
        occupied = []
        for window, codes, absent in self._strips():
            marked, present = codes != 0, codes.size
            if absent is not None:
                marked &= ~absent
                present -= int(np.count_nonzero(absent))
                self._gaps |= self._declares(codes[absent])
            rows = np.logical_or.reduceat(marked, np.arange(0, window.shape[0], _CELL), axis=0)
            occupied.append(
                np.logical_or.reduceat(rows, np.arange(0, rows.shape[1], _CELL), axis=1)
            )
            found = codes[marked]
            self._count(found)
            self._counts += Counter({0: int(present - len(found))})
            if len(self._raster.bands) == 3:
                self._solid |= painted.solid_colours(codes, marked)
        self._occupied = np.concatenate(occupied)

    def _declares(self, absent: Array) -> bool:
        """Whether these absent pixels use a declared nodata value other than 0, or transparency."""
        band = self._raster.bands[0]
        if len(self._raster.bands) == 3:
            return len(absent) > 0
        if band.nodata is None or band.nodata == 0:
            return False
        found = equals_nodata(absent, band.nodata, band.dtype)
        return found is not None and bool(found.any())

    def _count(self, codes: Array) -> None:
        if codes.dtype in (np.uint8, np.uint16):
            counts = np.bincount(codes)
            values = np.flatnonzero(counts)
            counts = counts[values]
        else:
            values, counts = np.unique(codes, return_counts=True)
        if (odd := values[(values != np.round(values)) | (np.abs(values) >= 2**31)]).size:
            raise InputError(
                f"{self.name} holds {odd[0]:g}, but class ids are whole numbers below 2**31. "
                "If it was resampled, do so again with nearest neighbour; if that value means "
                "unlabelled, declare it as nodata."
            )
        self._counts.update(dict(zip(values.astype(int).tolist(), counts.tolist(), strict=True)))
        if len(self._counts) > _MOST_CODES:
            check_class_count(len(self._counts), self.name, "Is it an image rather than labels?")

    def _ids(self) -> tuple[Array, Legend]:
        grey = len(self._raster.bands) == 3
        codes = sorted(code for code in self._counts if code or (self._gaps and not grey))
        check_class_count(len(codes), self.name, "Is it an image rather than labels?")
        commonest = max(self._counts, key=self._counts.__getitem__, default=0)
        # Far above a few small ids, 255 is how segmentation tools say "ignore".
        aloof = commonest in (255, 65535) and len(codes) > 2 and codes[-2] < _SMALL_IDS
        aloof &= self._raster.bands[0].nodata is None and self._raster.palette is None
        # With -1 for unlabelled, as in scikit-learn, 0 is the first class and must not be lost.
        most = 2 * self._counts[commonest] > self._counts.total()
        unsure = (commonest < 0 and most) if 0 in self._counts else (commonest < 0 or aloof)
        if unsure and not self._gaps:
            raise InputError(
                f"{self.name} is mostly {commonest}, which may be a class or may mean unlabelled. "
                "Declare the unlabelled value as nodata, or use 0 for it and for no class."
            )
        ids = [code & 0xFF for code in codes] if grey else codes
        names, colours = stored_legend(self._raster)
        palette = self._raster.palette
        if palette is not None and not painted.is_grey(painted.pack(palette.T[:3])):
            colours = {i: hex_colour(palette[i, :3]) for i in ids if i < len(palette)} | colours
        return np.array(codes, np.int64), Legend.of_ids(ids, names, colours)

    def _colours(self) -> tuple[Array, Legend]:
        codes = painted.paints(self._counts, self._solid, self._gaps, self.name)
        colours = dict(enumerate((f"#{code:06x}" for code in codes), start=1))
        return np.array(codes, np.int64), Legend.of_ids(colours, colours, colours)

    def read(self, window: Window) -> LabelTile | None:
        cells = tuple(slice(start // _CELL, -(-stop // _CELL)) for start, stop in window.ranges)
        if not len(self._codes) or not (0 in self._codes or self._occupied[cells].any()):
            return None
        codes, absent = self._read_codes(window)
        if codes.dtype in (np.uint8, np.uint16):
            table = np.full(np.iinfo(codes.dtype).max + 1, UNLABELLED, np.int16)
            table[self._codes] = np.arange(len(self._codes))
            classes = table.take(codes)
        else:
            classes = np.searchsorted(self._codes[:-1], codes).astype(np.int16)
            classes[self._codes[classes] != codes] = UNLABELLED
        if absent is not None:
            classes[absent] = UNLABELLED
        return LabelTile(classes)

    def close(self) -> None:
        self._raster.close()
