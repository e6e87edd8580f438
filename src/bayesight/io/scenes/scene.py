"""A scene: the bands of one or more files on one grid, with their gaps marked."""

from __future__ import annotations

import copy
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesight.errors import InputError, LimitError, listing
from bayesight.io.files import without_side_files
from bayesight.io.raster.grid import Window
from bayesight.io.raster.opening import is_folder, with_sources
from bayesight.io.raster.products import check_present
from bayesight.io.raster.rasters import MAX_BANDS, RGB, Raster, RasterBand
from bayesight.io.scenes import dates
from bayesight.io.scenes.bands import Band, BandChoice, choose
from bayesight.io.scenes.clouds import as_used, under_clouds
from bayesight.io.scenes.covers import mask_layers
from bayesight.io.scenes.matching import matched
from bayesight.io.scenes.placing import finest_grid, on_grid
from bayesight.io.scenes.sources import (
    BandSource,
    common_dtype,
    gather,
    read_bands,
    read_stored,
    with_alpha_settled,
)
from bayesight.io.scenes.stacks import unstacked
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

    def flat(self) -> tuple[Array, Array | None]:
        """`values` and `missing` as (bands, pixels), which is how models score them."""
        planes = self.values.reshape(len(self.values), -1)
        return planes, None if self.missing is None else self.missing.reshape(planes.shape)

    def rows(self, pixels: Array) -> Array:
        """The pixels at these flat indices as float64 rows, with NaN in the gaps."""
        values, missing = self.flat()
        planes = values.take(pixels, axis=1).astype(np.float64)
        if missing is not None:
            planes[missing.take(pixels, axis=1)] = np.nan
        return np.ascontiguousarray(planes.T)

    def crop(self, window: Window) -> Tile:
        if window == self.window:
            return self
        where = (..., *window.within(self.window))
        missing, valid = (
            part if part is None else part[where] for part in (self.missing, self.valid)
        )
        return Tile(window, self.values[where], missing, valid)


class Scene:
    """An image, read by windows from any thread.

    Parameters
    ----------
    image
        A path, a satellite product, an array shaped (rows, columns[, bands]), an xarray object,
        or a list of these. Several products are the dates of one scene.
    bands
        Picks and orders bands, by number or name. In a series, a name picks from every date.
    nodata
        A stored value to treat as missing, besides any that the files declare.
    mask
        A raster, array or polygons: only pixels where it is not zero are used. It may have a band
        for each date, or be a product's quality band.
    invert_mask
        Use only the other pixels.
    missing
        With "marginalise" a pixel needs half of its bands, or in a stack one clear date. With
        "nodata" it needs them all.
    stack
        The files, a folder or the time dimension of an xarray object hold this scene's dates.
    keep_clouds
        Take as they are the pixels that a product marks as cloud or shadow.
    """

    on_other_dates = False
    """After `matching`: whether its dates stand in for others of the model's."""

    def __init__(
        self,
        image: PathLike | Array | Raster | Sequence[PathLike | Array | Raster],
        *,
        bands: BandChoice | None = None,
        nodata: float | None = None,
        mask: PathLike | Array | None = None,
        invert_mask: bool = False,
        missing: str = "marginalise",
        stack: bool = False,
        keep_clouds: bool = False,
    ) -> None:
        if missing not in MISSING_POLICIES:
            raise InputError(f"missing must be 'marginalise' or 'nodata', not {missing!r}.")
        several = isinstance(image, Sequence) and not isinstance(image, str)
        given: list[Any] = without_side_files(image) if several else [image]  # type: ignore[arg-type]
        if not given:
            raise InputError("No image was given.")
        dated = unstacked(given) if stack else [(part, "") for part in given]
        every, parts = gather(dated, stack), [part for part, _ in dated]
        self.files = [part for part in (*parts, mask) if isinstance(part, str | os.PathLike)]
        self.files += with_sources(mask)[1:] if isinstance(mask, str | os.PathLike) else []
        self.files += {file for each in every for file in each.raster.files}
        self.source_count = len(every)

        chosen = every if bands is None else [every[i] for i in choose(_bands(every), bands)]
        if len(chosen) > MAX_BANDS:
            raise LimitError(
                f"The image has {len(chosen)} bands, and the limit is {MAX_BANDS}. "
                f"Pick some with {option('bands')}; an array must have its bands last."
            )
        check_present([source.raster for source in chosen])
        chosen = with_alpha_settled(chosen, picked=bands is not None)
        series = dates.is_series(_bands(chosen))
        self.grid = finest_grid(chosen, series)
        chosen = chosen if keep_clouds else under_clouds(chosen, every, self.grid)
        layers = [] if mask is None else mask_layers(mask, invert_mask, every, self.grid, stack)
        if layers:
            chosen = [source.under(layers[source.band.position - 1]) for source in chosen]
        self._offered = on_grid(chosen, self.grid, series)
        """In the order given, as a model that knows its bands by position needs them."""
        if bands is None:
            self._offered = [replace(s, instead=()) if s.stored.bad else s for s in self._offered]
        self._nodata, self._strict = nodata, missing == "nodata"
        self._by_dates = stack or len(set(layers) - {None}) > 1
        self._use(_usable(self._offered, picked=bands is not None, in_order=series))

    def _use(self, sources: list[BandSource]) -> None:
        self._sources, self.bands = as_used(sources), _bands(sources)
        self._steps = dates.through_time(self.bands, self._by_dates)
        self._empty = frozenset(i for i, source in enumerate(sources) if source.instead == ())
        self.dtype: np.dtype[Any] = common_dtype(sources)
        """The narrowest dtype that holds every band without loss."""

    @property
    def band_names(self) -> list[str]:
        return [band.name for band in self.bands]

    @property
    def stored_bands(self) -> list[RasterBand]:
        """What the files declare of each band."""
        return [source.stored for source in self._sources]

    @property
    def quality_bands(self) -> list[int]:
        """The numbers of those bands of its files that mark the clouds of the others."""
        return sorted({cover.position for s in self._sources for cover, _ in s.covers} - {0})

    @property
    def colours(self) -> list[str]:
        """For each band "red", "green", "blue" or, if the file does not say, ""."""
        return [s.stored.colour if s.stored.colour in RGB else "" for s in self._sources]

    @property
    def block(self) -> tuple[int, int]:
        return max(source.raster.block for source in self._sources)

    @property
    def stored_bytes(self) -> int:
        """Of a pixel, as the files hold it."""
        return sum(each.stored.dtype.itemsize for s in self._sources for each in s.read_from) or 1

    def select(self, indices: Sequence[int]) -> Scene:
        """The same scene with these bands, counted from 0."""
        narrowed = copy.copy(self)
        narrowed._use([self._sources[index] for index in indices])
        narrowed._offered, narrowed.bands = narrowed._sources, [self.bands[i] for i in indices]
        narrowed._empty = frozenset(new for new, old in enumerate(indices) if old in self._empty)
        return narrowed

    def matching(self, wanted: Sequence[Band], source_count: int, force: bool = False) -> Scene:
        """The same scene with a model's bands: in its order, in its units and on its dates.

        `source_count` is the number of bands in the files that those were chosen from.
        """
        fitted, excused = copy.copy(self), {self._sources[index] for index in self._empty}
        fitted._by_dates = self._by_dates or dates.is_series(wanted)
        fitted._use(sources := matched(wanted, self._offered, source_count, force))
        fitted._empty |= {index for index, source in enumerate(sources) if source in excused}
        fitted._offered = sources
        own = {source.band.date for source in self._offered}
        fitted.on_other_dates = dates.is_series(wanted) and any(b.date not in own for b in wanted)
        return fitted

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
        return read_stored(self._sources, window)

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
        own, scene._by_dates = zip(scene._sources, self.bands, strict=True), self._by_dates
        scene._use([replace(source, band=band) for source, band in own])
        scene._offered, scene.source_count = scene._sources, self.source_count
        return scene

    def read(self, window: Window) -> Tile:
        values, missing = read_bands(self._sources, window, self.dtype, self._nodata)
        if missing is None:
            return Tile(window, values, None, None)
        valid = self._valid(missing)
        return Tile(window, values, missing, None if valid.all() else valid)

    def _valid(self, missing: Array) -> Array:
        expected = len(missing) - len(self._empty)
        if self._steps and not self._strict:
            among = (
                np.array(self._steps)[:, None, None] if expected and not all(self._steps) else True
            )
            return ~np.asarray(missing.all(axis=0, where=among))
        needed = expected if self._strict else (expected + 1) // 2
        return missing.sum(axis=0, dtype=np.uint16) <= len(missing) - max(needed, 1)

    def close(self) -> None:
        """Release the files. They reopen if the scene is read again."""
        sources = [each for own in self._sources for each in (own, *own.read_from)]
        for raster in {source.raster for source in sources}:
            raster.close()
        for cover in {cover for source in sources for cover, _ in source.covers}:
            cover.close()


Image = Scene | PathLike | Array | Sequence[PathLike | Array]


def as_scene(image: Image) -> Scene:
    if is_folder(image):
        raise InputError(
            "This takes one image. For a folder, see classify_folder or cluster_folder; for a "
            "folder of dates, Scene(folder, stack=True)."
        )
    return image if isinstance(image, Scene) else Scene(image)


def _bands(sources: Sequence[BandSource]) -> list[Band]:
    return [source.band for source in sources]


def _usable(sources: Sequence[BandSource], picked: bool, in_order: bool) -> list[BandSource]:
    """Less the bad bands and the quality bands, and by date."""
    if not picked and 0 < len(marks := [s for s in sources if s.quality]) < len(sources):
        names = listing(source.band.name for source in marks)
        logging.getLogger("bayesight").info(f"Taken as masks, and not as bands: {names}.")
        sources = [source for source in sources if not source.quality]
    good = [source for source in sources if source.instead is None]
    if not good:
        raise InputError(f"Every band is listed as bad. Pick some with {option('bands')}.")
    if len(good) < len(sources):
        bad = listing(source.band.position for source in sources if source not in good)
        logging.getLogger("bayesight").info(f"Left out, being listed as bad: bands {bad}.")
    if unscaled := dict.fromkeys(
        s.band.token or s.band.name for s in good if s.band.lacks_metadata
    ):
        logging.getLogger("bayesight").info(
            f"Taken as stored, and not as reflectance, for want of metadata: {listing(unscaled)}."
        )
    return [good[index] for index in dates.in_order(_bands(good))] if in_order else good
