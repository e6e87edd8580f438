"""Which layer of the user's mask hides each band of a scene."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bayesight.errors import MismatchError, listing
from bayesight.io.files import is_vector
from bayesight.io.raster.align import align
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.opening import is_folder, open_rasters
from bayesight.io.raster.rasters import Raster, either, equals_nodata
from bayesight.io.raster.views import CutOut
from bayesight.io.scenes.bands import file_stem, quality_kind
from bayesight.io.scenes.clouds import Quality
from bayesight.io.scenes.dates import date_in, is_series
from bayesight.io.scenes.masks import Mask, check_exact, open_mask
from bayesight.io.scenes.sources import BandSource, Cover
from bayesight.io.scenes.stacks import dated_images
from bayesight.run import option
from bayesight.types import Array, PathLike

Layer = tuple[Cover, int]


class _Whole(Cover):
    def __init__(self, mask: Mask, invert: bool) -> None:
        self._mask, self._invert = mask, invert

    def hidden(self, window: Window) -> Array:
        return (self._mask.read(window) == self._invert)[None]

    def close(self) -> None:
        self._mask.close()


class _Layered(Cover):
    def __init__(self, raster: Raster, grid: Grid, invert: bool) -> None:
        self._raster, self._invert = align(check_exact(raster), grid), invert

    def hidden(self, window: Window) -> Array:
        bands = self._raster.bands
        codes, absent = self._raster.read(range(len(bands)), window)
        unmarked = codes == 0
        for nodata in {bands[0].nodata, np.nan} - {None}:
            absent = either(absent, equals_nodata(codes, nodata or 0, bands[0].dtype))
        return (unmarked if absent is None else unmarked | absent) != self._invert

    def close(self) -> None:
        self._raster.close()


def mask_layers(
    mask: PathLike | Array, invert: bool, sources: Sequence[BandSource], grid: Grid, stack: bool
) -> list[Layer | None]:
    """The layer of a mask that lies on each band: one for all, or one for each band or date."""
    name = os.fspath(mask) if isinstance(mask, str | os.PathLike) else "the mask"
    if is_vector(mask):
        return [(_Whole(open_mask(mask, grid), invert), 0)] * len(sources)
    if is_folder(mask):
        files = {file: date for file, date in dated_images(Path(name)).items() if date}
        layers = [mask_layers(file, invert, sources[:1], grid, stack)[0] for file in files]
        return _by_date(list(files.values()), layers, sources, name)
    rasters = open_rasters(mask)
    first = rasters[0]
    # GDAL tags any three byte bands as colours, and a fourth as alpha.
    if isinstance(first, CutOut) and first.driver != "PNG" and first.grid.crs:
        four = len(first.source.bands) == 4 and _pairing(4, sources, stack)
        first = rasters[0] = first.source if four or first.is_transparency() is False else first
    count = sum(len(raster.bands) for raster in rasters)
    # An inverted quality band would keep only the clouds, which nobody means.
    if kind := quality_kind(file_stem(name)) or quality_kind(first.bands[0].description):
        cover = Quality(kind, first, grid)
        if cover.layers == 1:
            own = date_in(file_stem(name))[:10] * is_series([source.band for source in sources])
            if not any(source.band.date.startswith(own) for source in sources):
                raise MismatchError(f"{name} is of {own}, which is none of the image's dates.")
            return [(cover, 0) if s.band.date.startswith(own) else None for s in sources]
        layers = [(cover, index) for index in range(cover.layers)]
    else:
        in_colour = first.bands[0].colour == "red" and count == 3
        if count == 1 or (in_colour and not (first.grid.crs and _pairing(3, sources, stack))):
            return [(_Whole(open_mask(first, grid), invert), 0)] * len(sources)
        covers = [(_Layered(raster, grid, invert), raster) for raster in rasters]
        layers = [(cover, i) for cover, raster in covers for i in range(len(raster.bands))]
    stated = [band.date or date_in(band.description) for raster in rasters for band in raster.bands]
    dates = {source.band.date for source in sources} - {""}
    if all(stated) and dates and len(set(stated)) == len(layers):
        return _by_date(stated, layers, sources, name)
    if paired := _pairing(len(layers), sources, stack):
        return [None if index is None else layers[index] for index in paired]
    divides = not dates and len(sources) % len(layers) == 0
    raise MismatchError(
        f"{name} has {len(layers)} bands, and the image has {len(sources)}"
        f"{f' on {len(dates)} dates' * (len(dates) > 1)}. A mask has one band, or one for each "
        "band, or one for each date: named by its date, or with both in order of time."
        + f" If the image holds one date after another, use {option('stack', True)}."
        * divides
    )


def _pairing(count: int, sources: Sequence[BandSource], stack: bool) -> list[int | None]:
    """Which of so many unnamed layers lies on each band; nothing if that is unclear."""
    bands = [source.band for source in sources]
    if count == len(bands):
        return list(range(count))
    if is_series(bands):
        dates = list(dict.fromkeys(band.date for band in bands if band.date))
        fits = count == len(dates) and dates == sorted(dates)
        return [dates.index(band.date) if band.date else None for band in bands if fits]
    if count == sources[-1].part + 1:
        return [source.part for source in sources]
    names = [band.variable for band in bands]
    if set(Counter(names).values()) == {count}:
        return [names[:index].count(name) for index, name in enumerate(names)]
    fits = stack and len(bands) % count == 0
    return [index * count // len(bands) for index in range(len(bands)) if fits]


def _by_date(
    dates: Sequence[str], layers: Sequence[Layer | None], sources: Sequence[BandSource], name: str
) -> list[Layer | None]:
    by_day = {date[:10]: layer for date, layer in zip(dates, layers, strict=True)}
    exact, own = dict(zip(dates, layers, strict=True)), [source.band.date for source in sources]
    if (lacking := sorted({date[:10] for date in own if date} - set(by_day))) or not any(own):
        raise MismatchError(
            f"{name} has no mask for {listing(lacking) or 'an image with no date'}."
        )
    return [exact.get(date) or by_day.get(date[:10]) for date in own]
