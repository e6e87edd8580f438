"""What hides each band of a scene: the user's mask, and its product's clouds."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bayesight.errors import InputError, MismatchError, listing, warn
from bayesight.io.files import is_vector
from bayesight.io.raster.align import align
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.opening import is_folder, open_raster, open_rasters
from bayesight.io.raster.products import ProductBands
from bayesight.io.raster.rasters import Raster, either, equals_nodata
from bayesight.io.raster.views import CutOut
from bayesight.io.scenes.bands import file_stem, quality_kind
from bayesight.io.scenes.dates import date_in, is_series
from bayesight.io.scenes.masks import Mask, check_exact, open_mask
from bayesight.io.scenes.sources import BandSource, Cover
from bayesight.io.scenes.stacks import dated_images
from bayesight.run import option
from bayesight.types import Array, PathLike

Layer = tuple[Cover, int]

# No data, defective, cloud shadow, cloud of medium and of high probability, and thin cirrus.
_SCL_HIDES = np.isin(np.arange(256), (0, 1, 3, 8, 9, 10))
_HIDES: dict[str, Callable[[Array], Array]] = {
    "SCL": lambda codes: _SCL_HIDES.take(codes[0].astype(np.uint8, copy=False)),
    # Bits 0 to 4: fill, dilated cloud, cirrus, cloud and cloud shadow.
    "QA_PIXEL": lambda codes: codes[0].astype(np.uint16, copy=False) & 0b11111 > 0,
    # Opaque cloud and cirrus. The third band is snow.
    "MSK_CLASSI": lambda codes: np.asarray(codes[:2].any(axis=0)),
}


class _Quality:
    def __init__(self, kind: str, raster: Raster, grid: Grid) -> None:
        self._kind, self._raster = kind, align(raster, grid)
        raster.close()

    def hidden(self, window: Window) -> Array:
        codes, absent = self._raster.read(range(len(self._raster.bands)), window)
        with np.errstate(invalid="ignore"):  # exported as floats, with NaN
            hidden = _HIDES[self._kind](codes)
        return (hidden if absent is None else hidden | absent)[None]

    def close(self) -> None:
        self._raster.close()


class _Whole:
    def __init__(self, mask: Mask, invert: bool) -> None:
        self._mask, self._invert = mask, invert

    def hidden(self, window: Window) -> Array:
        return (self._mask.read(window) == self._invert)[None]

    def close(self) -> None:
        self._mask.close()


class _Layered:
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


def under_clouds(
    sources: Sequence[BandSource], grid: Grid, loose: dict[str, Path]
) -> list[BandSource]:
    """Each band under its product's quality band, or under the one in `loose` for its date."""
    covers: dict[object, Cover | None] = {}
    for source in sources:
        raster = source.raster
        if isinstance(raster, ProductBands) and (product := raster.product) not in covers:
            kind, location = product.quality or ("", "")
            if location in product.lacking:
                raise InputError(
                    f"{product.name} lacks {location}, which marks its clouds. Fetch that file, "
                    f"or use {option('keep_clouds', True)}."
                )
            if not kind and source.band.common:
                warn(f"{product.name} has no quality band, so its clouds are taken as ground.")
            covers[product] = _Quality(kind, open_raster(location), grid) if kind else None
    for date, file in loose.items():
        covers[date] = _Quality(quality_kind(file.stem), open_raster(file), grid)
    own = (getattr(source.raster, "product", source.band.date) for source in sources)
    return [
        source.under((cover, 0) if cover else None)
        for source, cover in zip(sources, map(covers.get, own), strict=True)
    ]


def mask_layers(
    mask: PathLike | Array, invert: bool, sources: Sequence[BandSource], grid: Grid
) -> list[Layer | None]:
    """The layer of a mask that lies on each band: one for all, or one for each band or date."""
    name = os.fspath(mask) if isinstance(mask, str | os.PathLike) else "the mask"
    if is_vector(mask):
        return [(_Whole(open_mask(mask, grid), invert), 0)] * len(sources)
    if is_folder(mask):
        files = {file: date for file, date in dated_images(Path(name)).items() if date}
        layers = [mask_layers(file, invert, sources[:1], grid)[0] for file in files]
        return _by_date(list(files.values()), layers, sources, name)
    rasters = open_rasters(mask)
    first, dates = rasters[0], list(dict.fromkeys(s.band.date for s in sources if s.band.date))
    # An inverted quality band would keep only the clouds, which nobody means.
    if kind := quality_kind(file_stem(name)) or quality_kind(first.bands[0].description):
        cover = _Quality(kind, first, grid)
        own = date_in(file_stem(name))[:10] if len(dates) > 1 else ""
        return [(cover, 0) if s.band.date.startswith(own) else None for s in sources]
    if isinstance(first, CutOut) and first.driver != "PNG":  # as GDAL tags any fourth band
        layered = len(first.source.bands) == len(dates) or first.is_transparency() is False
        first = rasters[0] = first.source if layered and first.grid.crs else first
    count, files_given = sum(len(raster.bands) for raster in rasters), sources[-1].part + 1
    in_colour = first.bands[0].colour == "red" and count == 3
    fitting = count in (len(sources), len(dates), files_given)
    if count == 1 or (in_colour and not (first.grid.crs and fitting)):
        return [(_Whole(open_mask(first, grid), invert), 0)] * len(sources)
    covers = [(_Layered(raster, grid, invert), raster) for raster in rasters]
    layers = [(cover, i) for cover, raster in covers for i in range(len(raster.bands))]
    stated = [band.date or date_in(band.description) for raster in rasters for band in raster.bands]
    if all(stated) and dates and len(set(stated)) == count:
        return _by_date(stated, layers, sources, name)
    if count == len(sources):
        return layers
    if count == len(dates) and dates == sorted(dates):
        return _by_date(dates, layers, sources, name)
    if count == files_given and not is_series([source.band for source in sources]):
        return [layers[source.part] for source in sources]
    raise MismatchError(
        f"{name} has {count} bands, and the image has {len(sources)}"
        f"{f' on {len(dates)} dates' * (len(dates) > 1)}. A mask has one band, or one for each "
        "band, or one for each date: named by its date, or with both in order of time."
    )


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
