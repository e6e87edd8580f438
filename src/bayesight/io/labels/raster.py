"""Labels as a raster of class ids, palette indices or painted colours."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from bayesight.errors import InputError
from bayesight.io.labels import painted
from bayesight.io.labels.base import UNLABELLED, Labels, LabelTile, check_class_count, runs
from bayesight.io.labels.stated import cure
from bayesight.io.maps.legends import stored_legend
from bayesight.io.raster.gdal import bounded_cache
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.opening import open_raster
from bayesight.io.raster.rasters import equals_nodata
from bayesight.io.raster.views import PaletteColours
from bayesight.io.scenes.masks import open_exact, read_codes
from bayesight.io.tables.classes import ClassReading
from bayesight.legend import Legend, folded, hex_colour
from bayesight.types import Array, PathLike

_SCAN_PIXELS = 2**21
_CELL = 64  # the side of the squares that are remembered as blank or not
_GREY = 0x010101
_MOST_CODES = 2**15
_SMALL_IDS = 32
# What segmentation tools, scikit-learn and GIS write for "ignore".
_VOIDS = (255, 65535, -1, -99, -100, -128, -999, -9999, -32768)
_NO_CLASS = re.compile(r"unlabell?ed|nodata|ignored?")
PERHAPS_NO_CLASS = re.compile(rf"{_NO_CLASS.pattern}|unclassified|unknown|void|none|background")
_PASCAL_VOID = (224, 224, 192)


class RasterLabels(Labels):
    """Nodata is unlabelled. So is 0, unless the file or the user marks another value so."""

    def __init__(self, source: PathLike | Array, grid: Grid, reading: ClassReading) -> None:
        with contextlib.closing(open_raster(source)) as stored:
            self.own_grid = stored.grid
        self._raster = open_exact(source, grid)
        self.name = "the label array" if isinstance(source, np.ndarray) else self._raster.name
        bands = self._raster.bands
        if len(bands) != 1 and (len(bands) != 3 or bands[0].dtype != np.uint8):
            raise InputError(
                f"{self.name} has {len(bands)} bands of {bands[0].dtype}. "
                "Labels are one band of class ids, or an 8-bit colour picture."
            )
        self._scan()
        self._names, self._tints = stored_legend(self._raster)
        palette = self._raster.palette
        # Only a picture editor renumbers a palette, and it leaves no names, nodata or CRS.
        stated = self._gaps or self._names or reading.unlabelled is not None
        plain = not (stated or self._raster.grid.crs)
        if palette is not None and plain and painted.is_reordered(self._counts, palette):
            self._raster = PaletteColours(self._raster, palette)
            self._scan()
        self.numbered = len(self._raster.bands) == 1 or painted.is_grey(self._counts)
        if reading.unlabelled is None:
            voids = self._voids()
            self.zero_in_doubt = voids == [0] and 0 in self._counts and bands[0].nodata != 0
        else:
            voids = list(map(self._code, reading.unlabelled))
        self.zero_is_blank = bands[0].nodata == 0 or (0 in voids and 0 in self._counts)
        self._codes, self.legend = self._ids(voids) if self.numbered else self._colours(voids)
        self._raster.close()

    def _code(self, value: str) -> int:
        """An id or a colour that the user names."""
        coloured = len(self._raster.bands) == 3
        if re.fullmatch("-?[0-9]+", value):
            return int(value) * (_GREY if coloured else 1)
        with contextlib.suppress(ValueError):
            if coloured:
                from PIL import ImageColor  # slow to import

                return int(painted.pack(np.array(ImageColor.getrgb(value)[:3])))
        kind = "a colour, such as white or #ff0000" if coloured else "a whole number"
        raise InputError(f"What is unlabelled in {self.name} is {kind}, not {value!r}.")

    def _voids(self) -> list[int]:
        """The codes that are unlabelled besides nodata, as far as the file shows."""
        palette, coloured = self._raster.palette, len(self._raster.bands) == 3
        if self._gaps and not (coloured and self.numbered):
            return []
        if not self.numbered:
            void = int(painted.pack(np.array(_PASCAL_VOID)))
            # The channels of Pascal VOC's classes are multiples of 64.
            if void in self._counts and not any(c & 0x3F3F3F for c in set(self._counts) - {void}):
                return [void]
            return [painted.canvas_of(self._counts, self.name)]
        if palette is not None and len(palette) > 255 and tuple(palette[255, :3]) == _PASCAL_VOID:
            return [255]
        names = {i: folded(name) for i, name in self._names.items()}
        ids = {code & 0xFF if coloured else code for code in self._counts}
        if named := [i for i in ids if _NO_CLASS.fullmatch(names.get(i, ""))]:
            return [self._code(str(i)) for i in named]
        classes = {i for i, name in names.items() if not PERHAPS_NO_CLASS.fullmatch(name)}
        for void in (ids - classes).intersection(_VOIDS):
            others = ids - {void}
            # Beside 0 and 128, 255 is only the next shade of grey.
            aloof = len(others) > 1 and max(others) < min(max(_SMALL_IDS, 2 * len(others)), 200)
            if self._raster.bands[0].nodata is None and (void < 0 or aloof):
                raise InputError(
                    f"{self.name} holds {void}, which may be a class or may mean unlabelled. Say "
                    f"which values are unlabelled: {cure('unlabelled', void)} makes every "
                    f"other value a class, 0 too; {cure('unlabelled', 0)} makes {void} one."
                )
        if self._nans and 0 in ids - classes and self._raster.bands[0].nodata is None:
            raise InputError(
                f"{self.name} holds both NaN and 0, so 0 may be a class or may mean unlabelled. "
                f"Use {cure('unlabelled', 'none')} if it is a class, or {cure('unlabelled', 0)}."
            )
        return [] if 0 in classes else [0]

    def _read_codes(self, window: Window) -> tuple[Array, Array | None]:
        values, absent = read_codes(self._raster, window)
        return values[0] if len(values) == 1 else painted.pack(values), absent

    def _strips(self) -> Iterator[tuple[Array, Array | None]]:
        grid = self._raster.grid
        height = _CELL * max(_SCAN_PIXELS // (_CELL * grid.width), 1)
        with bounded_cache():
            for window in grid.window.split(height, grid.width):
                yield self._read_codes(window)

    def _scan(self) -> None:
        """Count each code, and note where there is anything but zeros and gaps."""
        self._counts: Counter[int] = Counter()
        self._solid: set[int] = set()
        self._gaps, self._nans, lone = False, False, Counter[int]()
        occupied = []
        for codes, absent in self._strips():
            marked, present = codes != 0, codes.size
            if absent is not None:
                marked &= ~absent
                present -= int(np.count_nonzero(absent))
                self._gaps |= self._declares(codes[absent])
                self._nans |= bool(np.isnan(codes[absent]).any())
            rows = [marked[top : top + _CELL].any(axis=0) for top in range(0, len(marked), _CELL)]
            occupied.append(np.logical_or.reduceat(rows, np.arange(0, len(rows[0]), _CELL), axis=1))
            found = codes[marked]
            self._count(found)
            self._counts += Counter({0: int(present - len(found))})
            if len(self._raster.bands) == 3:
                self._solid |= painted.solid_colours(codes, marked)
                lone += painted.lone_colours(codes, marked)
        self._solid |= {code for code, count in lone.items() if 2 * count > self._counts[code]}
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
        starts, lengths = runs(codes)
        values = np.unique(found := codes[starts])
        counts = np.bincount(np.searchsorted(values, found), lengths).astype(np.int64)
        if (odd := values[(values != np.round(values)) | (np.abs(values) >= 2**31)]).size:
            raise InputError(
                f"{self.name} holds {odd[0]:g}, but class ids are whole numbers below 2**31. "
                "If it was resampled, do so again with nearest neighbour; if that value means "
                "unlabelled, declare it as nodata."
            )
        self._counts.update(dict(zip(values.astype(int).tolist(), counts.tolist(), strict=True)))
        if len(self._counts) > _MOST_CODES:
            check_class_count(len(self._counts), self.name, "Is it an image rather than labels?")

    def _ids(self, voids: list[int]) -> tuple[Array, Legend]:
        grey, codes = len(self._raster.bands) == 3, sorted(set(self._counts) - set(voids))
        check_class_count(len(codes), self.name, "Is it an image rather than labels?")
        ids = [code & 0xFF for code in codes] if grey else codes
        palette, colours = self._raster.palette, self._tints
        if palette is not None and not painted.is_grey(painted.pack(palette.T[:3])):
            colours = {i: hex_colour(palette[i, :3]) for i in ids if i < len(palette)} | colours
        return np.array(codes, np.int64), Legend.of_ids(ids, self._names, colours)

    def _colours(self, canvas: list[int]) -> tuple[Array, Legend]:
        codes = painted.paints(self._counts, self._solid, canvas, self.name)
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
