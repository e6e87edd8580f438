"""Where each band of a scene comes from, what it is called, and how it is read."""

from __future__ import annotations

import itertools
import os
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath
from typing import Any, Protocol

import numpy as np

from bayesight.errors import InputError
from bayesight.io.raster.grid import Window
from bayesight.io.raster.opening import open_rasters
from bayesight.io.raster.products import ProductBands
from bayesight.io.raster.rasters import ALPHA, Raster, RasterBand, either, equals_nodata
from bayesight.io.raster.views import CutOut, measured
from bayesight.io.scenes import dates
from bayesight.io.scenes.bands import Band, file_stem, identify, quality_kind
from bayesight.run import option
from bayesight.types import Array

# Dates, orbits and tiles; and the names of satellites and tiers.
_VARYING = re.compile(r"\d\d|^\d|^(S[12][A-D]?|L[4-9]|T[12]|RT)$")


class Cover(Protocol):
    """What a mask or a quality band leaves out."""

    position: int = 0
    """Its number among the scene's bands, if it is one of them."""

    def hidden(self, window: Window) -> Array:
        """(layers, rows, columns)"""

    def close(self) -> None: ...


@dataclass(frozen=True, eq=False)
class BandSource:
    raster: Raster
    index: int
    stored: RasterBand
    band: Band
    part: int
    """Which of the files, products or arrays that were named it belongs to."""
    quality: str = ""
    """Its kind, if it is named as a product's quality band, or is the alpha of a cube."""
    cut_out: CutOut | None = None
    """The other reading of a raster whose alpha band may be a measurement."""
    covers: tuple[tuple[Cover, int], ...] = ()
    """Each with the layer that is this band's."""
    instead: tuple[tuple[dates.Witness, BandSource], ...] | None = None
    """If not None, the band is made from those of other dates; from none, it is all missing."""

    def under(self, layer: tuple[Cover, int] | None) -> BandSource:
        return replace(self, covers=(*self.covers, layer)) if layer else self

    @property
    def read_from(self) -> list[BandSource]:
        return [self] if self.instead is None else [source for _, source in self.instead]


def gather(parts: Sequence[tuple[Any, str]], stacked: bool) -> list[BandSource]:
    """The bands of files, products and arrays, in the order given, but products by date.

    Each part comes with its date, if that is known from where it lay.
    """
    opened = [(part, open_rasters(part), date) for part, date in parts]
    products = [i for i, (_, own, _) in enumerate(opened) if isinstance(own[0], ProductBands)]
    by_date = sorted((opened[i] for i in products), key=lambda each: each[1][0].bands[0].date)
    for place, each in zip(products, by_date, strict=True):
        opened[place] = each
    in_names = _dates_in_names([part for part, _, _ in opened])
    sources: list[BandSource] = []
    for number, ((part, rasters, date), in_name) in enumerate(zip(opened, in_names, strict=True)):
        own = [
            (r, i, cut_out) for r, cut_out in map(_measured, rasters) for i in range(len(r.bands))
        ]
        path = os.fspath(part) if isinstance(part, str | os.PathLike) else ""
        unnamed: Counter[str] = Counter()
        for raster, index, cut_out in own:
            stored = raster.bands[index]
            # GDAL calls any three byte bands of a GeoTIFF red, green and blue, whatever they are.
            colour = stored.colour if len(own) == 3 and raster.grid.crs is None else ""
            file = path if len(own) == 1 and len(parts) > 1 else ""
            band = identify(len(sources) + 1, stored.description, file, colour)
            when = stored.date or dates.date_in(band.description) or date or in_name
            variable = stored.common or band.token or _variable(band.description or file_stem(file))
            if not variable:
                unnamed[when] += 1
                variable = f"band {unnamed[when]}"
            raw = stored.dtype.kind != "f" and (stored.scale, stored.offset) == (1, 0)
            band = replace(band, date=when, variable=variable, common=stored.common, raw=raw)
            marks = quality_kind(band.description or file_stem(file)) * bool(raster.grid.crs)
            marks = ALPHA if stored.colour == stored.description == ALPHA else marks
            sources.append(BandSource(raster, index, stored, band, number, marks, cut_out))
    bands = _named([source.band for source in sources], stacked or len(products) > 1, sources)
    return [replace(source, band=band) for source, band in zip(sources, bands, strict=True)]


def _dates_in_names(parts: Sequence[Any]) -> list[str]:
    """Of the files; or if none has one, of their folders."""
    paths = [os.fspath(part) if isinstance(part, str | os.PathLike) else "" for part in parts]
    own = [dates.date_in(file_stem(path)) for path in paths]
    return own if any(own) else [dates.date_in(PurePath(path).parent.name) for path in paths]


def _variable(name: str) -> str:
    """The words of a name that can be the same on every date."""
    words = re.findall(r"[^\W_]+", name)
    return " ".join(word for word in words if not _VARYING.search(word))


def _named(bands: list[Band], meant: bool, sources: Sequence[BandSource]) -> list[Band]:
    """With names that tell them apart. Dates stay only on a series, or on a scene of one date."""
    if (twice := dates.repeated(bands)) and meant:
        first = twice[0]
        same = (b for b in twice if (b.variable, b.date) == (first.variable, first.date))
        files = " and ".join(sources[band.position - 1].raster.name for band in same)
        raise InputError(
            f"{files} are both {first.variable} of {first.date}. Give each date once; to join "
            "the tiles of one date, make a mosaic first."
        )
    read = Counter((s.raster.name, s.index) for s in sources if isinstance(s.raster, ProductBands))
    if name := next((name for (name, _), count in read.items() if count > 1), ""):
        raise InputError(f"{name} would serve for several dates. Give each date its own files.")
    if meant and not dates.is_series(bands) and len({band.date for band in bands} - {""}) > 1:
        bands = _numbered(bands)  # no name recurs, as with "spring" and "summer"
    if not twice and dates.is_series(bands):
        bands = dates.named_by_date(bands)
    elif twice or len({band.date for band in bands} - {""}) > 1:
        bands = [replace(band, date="") for band in bands]
    uses = Counter(band.name for band in bands)
    return [
        band if uses[band.name] == 1 else replace(band, name=f"{band.name} ({band.position})")
        for band in bands
    ]


def _numbered(bands: Sequence[Band]) -> list[Band]:
    """With their places within their dates as their variables."""
    places: dict[str, Iterator[int]] = defaultdict(partial(itertools.count, 1))
    return [replace(b, variable=f"band {next(places[b.date])}") if b.date else b for b in bands]


def _measured(raster: Raster) -> tuple[Raster, CutOut | None]:
    if isinstance(raster, CutOut) and not (transparency := raster.is_transparency()):
        return raster.source, raster if transparency is None else None
    return measured(raster), None


def with_alpha_settled(sources: list[BandSource], picked: bool) -> list[BandSource]:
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
        replace(s, raster=s.cut_out, index=s.cut_out.kept.index(s.index))
        if s.cut_out and s.cut_out not in used
        else s
        for s in sources
    ]


def common_dtype(sources: Iterable[BandSource]) -> np.dtype[Any]:
    """The narrowest dtype that holds every band without loss."""
    sources = list(sources)
    stored = [each.stored for source in sources for each in source.read_from or [source]]
    dtype = np.result_type(*{band.dtype for band in stored})
    dtype = np.dtype(np.float32) if dtype == np.float16 else dtype  # the kernels have no halves
    if all((band.scale, band.offset) == (1, 0) for band in stored):
        blended = any(source.instead for source in sources)
        return np.promote_types(dtype, np.float32) if blended else dtype
    fine = dtype.itemsize <= 2 and all(abs(b.offset) < 1e5 * abs(b.scale) for b in stored)
    return np.dtype(np.float32 if fine else np.float64)


def read_stored(sources: Sequence[BandSource], window: Window) -> Array:
    groups = itertools.groupby(sources, lambda source: source.raster)
    return np.concatenate([r.read([s.index for s in group], window)[0] for r, group in groups])


def read_bands(
    sources: Sequence[BandSource], window: Window, dtype: np.dtype[Any], nodata: float | None
) -> tuple[Array, Array | None]:
    """The planes after their scale and offset, and their gaps, if they have any."""
    if all(source.instead is None for source in sources):
        return _read_plain(sources, window, dtype, nodata)
    values = np.zeros((len(sources), *window.shape), dtype)
    missing = np.ones(values.shape, bool)
    needed = sorted({each for s in sources for each in s.read_from}, key=lambda s: s.band.position)
    planes, gaps = _read_plain(needed, window, dtype, nodata) if needed else (values, None)
    read = {s: (planes[i], None if gaps is None else gaps[i]) for i, s in enumerate(needed)}
    for source, out, gap in zip(sources, values, missing, strict=True):
        if source.instead is None:
            out[:], own = read[source]
            gap[:] = False if own is None else own
        elif source.instead:
            gap[:] = dates.on_the_date([(w, *read[each]) for w, each in source.instead], out)
    return values, missing


def _read_plain(
    sources: Sequence[BandSource], window: Window, dtype: np.dtype[Any], nodata: float | None
) -> tuple[Array, Array | None]:
    covers = {cover for source in sources for cover, _ in source.covers}
    shape, hidden = (len(sources), *window.shape), {each: each.hidden(window) for each in covers}
    files = [list(own) for _, own in itertools.groupby(enumerate(sources), lambda s: s[1].raster)]
    random.Random(hash(window)).shuffle(files)  # or threads would queue for the same blocks
    values, missing = np.empty(shape if files[1:] else 0, dtype), None
    with np.errstate(over="ignore", invalid="ignore"):  # in the gaps
        for own in files:
            planes, absent = own[0][1].raster.read([source.index for _, source in own], window)
            if files[1:]:
                values[own[0][0] : own[-1][0] + 1] = planes
            else:
                values = planes.astype(dtype, copy=False)
            for plane, (index, source) in zip(planes, own, strict=True):
                gap = either(absent, _gaps(plane, source.stored, nodata))
                for cover, layer in source.covers:
                    gap = either(gap, hidden[cover][layer])
                if gap is not None and gap.any():
                    missing = np.zeros(shape, bool) if missing is None else missing
                    missing[index] = gap
                if (source.stored.scale, source.stored.offset) != (1, 0):
                    values[index] *= source.stored.scale
                    values[index] += source.stored.offset
    return values, missing


def _gaps(plane: Array, band: RasterBand, stated: float | None) -> Array | None:
    gaps = ~np.isfinite(plane) if band.dtype.kind == "f" else None
    if band.valid:
        gaps = either(gaps, (plane < band.valid[0]) | (plane > band.valid[1]))
    for nodata in {band.nodata, stated, *band.also_missing}:
        if nodata is not None and np.isfinite(nodata):
            gaps = either(gaps, equals_nodata(plane, nodata, band.dtype))
    return gaps
