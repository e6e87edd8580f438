"""A scene: the bands of one or more files on one grid, with their gaps marked."""

from __future__ import annotations

import copy
import itertools
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesight.errors import InputError, LimitError
from bayesight.io.files import without_side_files
from bayesight.io.raster.align import align
from bayesight.io.raster.bands import Band, BandChoice, choose, identify
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.masks import Mask, open_mask
from bayesight.io.raster.opening import open_rasters, with_sources
from bayesight.io.raster.rasters import MAX_BANDS, RGB, Raster, RasterBand, either, equals_nodata
from bayesight.io.raster.views import CutOut, measured
from bayesight.run import option
from bayesight.types import Array, PathLike

MISSING_POLICIES = ("marginalise", "nodata")


@dataclass(frozen=True, eq=False)
class Tile:
    window: Window
    values: Array
    """(bands, rows, columns) in the files' own dtype, or floats after scale and offset tags."""
    missing: Array | None
    """Shaped like `values`, whose entries are arbitrary where it is true; None without gaps."""
    valid: Array | None
    """(rows, columns): the pixels that get an answer; None if all do."""

    @property
    def empty(self) -> bool:
        return self.valid is not None and not self.valid.any()

    def valid_pixels(self) -> Array:
        """The flat indices of the pixels that get an answer."""
        return np.arange(self.values[0].size) if self.valid is None else np.flatnonzero(self.valid)

    def rows(self, pixels: Array) -> Array:
        """The pixels at these flat indices as float64 rows, with NaN in the gaps."""
        planes = self.values.reshape(len(self.values), -1).take(pixels, axis=1).astype(np.float64)
        if self.missing is not None:
            planes[self.missing.reshape(len(planes), -1).take(pixels, axis=1)] = np.nan
        return np.ascontiguousarray(planes.T)

    def crop(self, window: Window) -> Tile:
        if window == self.window:
            return self
        where = (..., *window.within(self.window))
        missing, valid = (
            part if part is None else part[where] for part in (self.missing, self.valid)
        )
        return Tile(window, self.values[where], missing, valid)


@dataclass(frozen=True)
class _Source:
    raster: Raster
    index: int
    cut_out: CutOut | None = None
    """The other reading of a raster whose alpha band may be a measurement."""

    @property
    def stored(self) -> RasterBand:
        return self.raster.bands[self.index]


class Scene:
    """An image, read by windows from any thread.

    `image` is a path, an array shaped (rows, columns[, bands]), an xarray object, or a list of
    these. `bands` picks and orders bands.
    `nodata` is a value to treat as missing, besides any that the files declare.
    Only pixels where `mask` (a raster, array or polygons) is not zero are used, or with
    `invert_mask` only the others. A pixel needs half of its bands, or with `missing="nodata"` all.
    """

    def __init__(
        self,
        image: PathLike | Array | Raster | Sequence[PathLike | Array | Raster],
        *,
        bands: BandChoice | None = None,
        nodata: float | None = None,
        mask: PathLike | Array | None = None,
        invert_mask: bool = False,
        missing: str = "marginalise",
    ) -> None:
        if missing not in MISSING_POLICIES:
            raise InputError(f"missing must be 'marginalise' or 'nodata', not {missing!r}.")
        several = isinstance(image, Sequence) and not isinstance(image, str)
        parts: list[Any] = without_side_files(image) if several else [image]  # type: ignore[arg-type]
        self.files = [part for part in (*parts, mask) if isinstance(part, str | os.PathLike)]
        self.files += with_sources(mask)[1:] if isinstance(mask, str | os.PathLike) else []
        sources, self.bands = _sources(parts)
        self.files += {file for source in sources for file in source.raster.files}
        self.source_count = len(sources)
        if bands is not None:
            chosen = choose(self.bands, bands)
            sources, self.bands = [sources[i] for i in chosen], [self.bands[i] for i in chosen]
        sources = _with_alpha_settled(sources, picked=bands is not None)
        if len(sources) > MAX_BANDS:
            raise LimitError(
                f"The image has {len(sources)} bands, and the limit is {MAX_BANDS}. "
                f"Pick some with {option('bands')}; an array must have its bands last."
            )
        rasters = list(dict.fromkeys(source.raster for source in sources))
        self.grid = _finest_grid(rasters)
        # A band that misses most of the scene is more likely a file from another scene.
        aligned = {raster: align(raster, self.grid, least_cover=0.5) for raster in rasters}
        self._sources = [_Source(aligned[source.raster], source.index) for source in sources]
        self._mask: Mask | None = None if mask is None else open_mask(mask, self.grid)
        self._nodata, self._invert_mask, self._strict = nodata, invert_mask, missing == "nodata"
        self._empty: frozenset[int] = frozenset()

    @property
    def band_names(self) -> list[str]:
        return [band.name for band in self.bands]

    @property
    def colours(self) -> list[str]:
        """For each band "red", "green", "blue" or, if the file does not say, ""."""
        return [s.stored.colour if s.stored.colour in RGB else "" for s in self._sources]

    @property
    def block(self) -> tuple[int, int]:
        return max(source.raster.block for source in self._sources)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The narrowest dtype that holds every band without loss."""
        stored = [source.stored for source in self._sources]
        dtype = np.result_type(*{band.dtype for band in stored})
        dtype = np.dtype(np.float32) if dtype == np.float16 else dtype  # the kernels have no halves
        if all((band.scale, band.offset) == (1, 0) for band in stored):
            return dtype
        fine = dtype.itemsize <= 2 and all(abs(b.offset) < 1e5 * abs(b.scale) for b in stored)
        return np.dtype(np.float32 if fine else np.float64)

    def select(self, indices: Sequence[int]) -> Scene:
        """The same scene with these bands, counted from 0."""
        narrowed = copy.copy(self)
        narrowed._sources = [self._sources[index] for index in indices]
        narrowed.bands = [self.bands[index] for index in indices]
        narrowed._empty = frozenset(new for new, old in enumerate(indices) if old in self._empty)
        return narrowed

    def excusing(self, empty: Sequence[int]) -> Scene:
        """The same scene, in which pixels are not expected to have these bands."""
        excused = copy.copy(self)
        excused._empty = frozenset(empty)
        return excused

    @property
    def has_nodata(self) -> bool:
        """Whether the user, or the files for every band, state a nodata value."""
        declared = (source.stored.nodata for source in self._sources)
        return self._nodata is not None or all(v is not None and np.isfinite(v) for v in declared)

    @property
    def nodata(self) -> float | None:
        """The value that the user stated."""
        return self._nodata

    def as_measured(self, stored: float) -> Array:
        """A stored value after each band's scale and offset."""
        return np.array([stored * s.stored.scale + s.stored.offset for s in self._sources])

    def opacity(self, window: Window) -> Array | None:
        """From 0 to 1 for each pixel, if the first file has transparency."""
        return self._sources[0].raster.opacity(window)

    def with_nodata(self, value: float) -> Scene:
        declared = copy.copy(self)
        declared._nodata = value
        return declared

    def stored(self, window: Window) -> Array:
        """(bands, rows, columns) as the files hold them, before tags, nodata and masks."""
        groups = itertools.groupby(self._sources, lambda source: source.raster)
        return np.concatenate([r.read([s.index for s in group], window)[0] for r, group in groups])

    def is_transparent(self, window: Window) -> bool:
        """Whether the first file's own alpha or mask hides all of a window."""
        first = self._sources[0]
        absent = first.raster.read([first.index], window)[1]
        return absent is not None and bool(absent.all())

    @property
    def excused(self) -> list[int]:
        return sorted(self._empty)

    def standing_for(self, raster: Raster) -> Scene:
        """A scene of another raster, which has these very bands and their gaps already as NaN."""
        scene = Scene(raster, missing="nodata" if self._strict else "marginalise")
        scene.bands, scene.source_count = self.bands, self.source_count
        return scene

    def read(self, window: Window) -> Tile:
        values, gaps = self._read_bands(window)
        if self._mask is not None:
            excluded = self._mask.read(window) == self._invert_mask
            gaps = [either(gap, excluded if excluded.any() else None) for gap in gaps]
        if all(gap is None for gap in gaps):
            return Tile(window, values, None, None)
        missing = np.zeros(values.shape, bool)
        for plane, gap in zip(missing, gaps, strict=True):
            if gap is not None:
                plane[:] = gap
        expected = len(values) - len(self._empty)
        needed = expected if self._strict else (expected + 1) // 2
        valid = missing.sum(axis=0, dtype=np.uint16) <= len(values) - max(needed, 1)
        return Tile(window, values, missing, None if valid.all() else valid)

    def _read_bands(self, window: Window) -> tuple[Array, list[Array | None]]:
        parts, gaps = [], []
        for raster, group in itertools.groupby(self._sources, lambda source: source.raster):
            indices = [source.index for source in group]
            planes, absent = raster.read(indices, window)
            parts.append(planes)
            for plane, index in zip(planes, indices, strict=True):
                gap = either(absent, self._gaps(plane, raster.bands[index]))
                gaps.append(gap if gap is not None and gap.any() else None)
        dtype = self.dtype
        whole = len(parts) == 1 and parts[0].dtype == dtype
        values = parts[0] if whole else np.concatenate(parts, dtype=dtype)
        for plane, band in zip(values, (source.stored for source in self._sources), strict=True):
            if (band.scale, band.offset) != (1, 0):
                with np.errstate(over="ignore", invalid="ignore"):  # in the gaps
                    plane *= band.scale
                    plane += band.offset
        return values, gaps

    def _gaps(self, plane: Array, band: RasterBand) -> Array | None:
        gaps = ~np.isfinite(plane) if band.dtype.kind == "f" else None
        for nodata in {band.nodata, self._nodata}:
            if nodata is not None and np.isfinite(nodata):
                gaps = either(gaps, equals_nodata(plane, nodata, band.dtype))
        return gaps

    def close(self) -> None:
        """Release the files. They reopen if the scene is read again."""
        for reader in (*(source.raster for source in self._sources), self._mask):
            if reader is not None:
                reader.close()


Image = Scene | PathLike | Array | Sequence[PathLike | Array]


def is_folder(image: object) -> bool:
    """Whether this names a folder of images. A Zarr store is one image."""
    path = os.fspath(image) if isinstance(image, str | os.PathLike) else ""
    return os.path.isdir(path) and Path(path).suffix.lower() != ".zarr"  # noqa: PTH112 (long URLs)


def as_scene(image: Image) -> Scene:
    if is_folder(image):
        raise InputError(
            "This takes one image. For a folder, see classify_folder or cluster_folder."
        )
    return image if isinstance(image, Scene) else Scene(image)


def _sources(parts: Sequence[PathLike | Array]) -> tuple[list[_Source], list[Band]]:
    if not parts:
        raise InputError("No image was given.")
    sources: list[_Source] = []
    bands: list[Band] = []
    for part in parts:
        own = [source for raster in open_rasters(part) for source in _measurements(raster)]
        one_band_file = len(own) == 1 and len(parts) > 1 and isinstance(part, str | os.PathLike)
        for source in own:
            file, stored = str(part) if one_band_file else "", source.stored
            # GDAL calls any three byte bands of a GeoTIFF red, green and blue, whatever they are.
            colour = stored.colour if len(own) == 3 and source.raster.grid.crs is None else ""
            bands.append(identify(len(bands) + 1, stored.description, file, colour))
        sources += own
    uses = Counter(band.name for band in bands)
    return sources, [
        band if uses[band.name] == 1 else replace(band, name=f"{band.name} ({band.position})")
        for band in bands
    ]


def _measurements(raster: Raster) -> list[_Source]:
    cut_out = None
    if isinstance(raster, CutOut) and not (transparency := raster.is_transparency()):
        cut_out = raster if transparency is None else None
        raster = raster.source
    raster = measured(raster)
    return [_Source(raster, index, cut_out) for index in range(len(raster.bands))]


def _with_alpha_settled(sources: list[_Source], picked: bool) -> list[_Source]:
    """An alpha band in doubt is a measurement if it was picked, and transparency if left out."""
    used = {s.cut_out for s in sources if s.cut_out and s.index == s.cut_out.alpha}
    if used and not picked:
        kept = [n for n, s in enumerate(sources, 1) if not s.cut_out or s.index != s.cut_out.alpha]
        choices = (",".join(map(str, kept)), f"1-{len(sources)}")
        raise InputError(
            f"The alpha band of {used.pop().name} is mostly opaque and partly not, so it may be "
            f"soft transparency or a bright measurement. Use {option('bands', choices[0])} for "
            f"the first, or {option('bands', choices[1])} for the second."
        )
    return [
        _Source(s.cut_out, s.cut_out.kept.index(s.index))
        if s.cut_out and s.cut_out not in used
        else s
        for s in sources
    ]


def _finest_grid(rasters: Sequence[Raster]) -> Grid:
    placed = [raster.grid for raster in rasters if raster.grid.georeferenced]
    alike = [grid for grid in placed if grid.crs == placed[0].crs]
    if not alike:
        return rasters[0].grid
    return min(alike, key=lambda grid: float(f"{abs(grid.transform.determinant):.4g}"))
