"""A product's quality band, and the bands whose clouds it marks."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bayesight.errors import InputError, listing, warn
from bayesight.io.raster.align import align
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.opening import open_raster
from bayesight.io.raster.products import CloudOutlines, ProductBands
from bayesight.io.raster.rasters import ALPHA, Raster
from bayesight.io.scenes.dates import is_series
from bayesight.io.scenes.sources import BandSource, Cover
from bayesight.run import option
from bayesight.types import Array

# No data, defective, cloud shadow, cloud of medium and of high probability, and thin cirrus.
_SCL_HIDES = (0, 1, 3, 8, 9, 10)
_HIDES: dict[str, Callable[[Array], Array]] = {
    "SCL": lambda codes: np.isin(np.nan_to_num(codes), _SCL_HIDES, kind="sort"),
    # Bits 0 to 4: fill, dilated cloud, cirrus, cloud and cloud shadow.
    "QA_PIXEL": lambda codes: codes.astype(np.uint16, copy=False) & 0b11111 > 0,
    # Opaque cloud and cirrus. The third band is snow.
    "MSK_CLASSI": lambda codes: np.asarray(codes[:2].any(axis=0, keepdims=True)),
    ALPHA: lambda codes: ~(codes > 0),
}


class Quality(Cover):
    """All the bands of a raster, each a layer; or the one that is `among` a scene's."""

    def __init__(
        self, kind: str, raster: Raster, grid: Grid, among: BandSource | None = None
    ) -> None:
        self._kind, self._raster = kind, align(raster, grid)
        self._indices = [among.index] if among else list(range(len(raster.bands)))
        self.position = among.band.position if among else 0
        self.layers = 1 if kind == "MSK_CLASSI" else len(self._indices)
        raster.close()

    def hidden(self, window: Window) -> Array:
        codes, absent = self._raster.read(self._indices, window)
        with np.errstate(invalid="ignore"):  # exported as floats, with NaN
            hidden = _HIDES[self._kind](codes)
        return hidden if absent is None else hidden | absent

    def close(self) -> None:
        self._raster.close()


def under_clouds(
    sources: Sequence[BandSource], every: Sequence[BandSource], grid: Grid
) -> list[BandSource]:
    """Each band under its product's quality band, or under that of its date among `every` band."""
    loose = {s: Quality(s.quality, s.raster, grid, s) for s in every if s.quality}
    series, own, covered = is_series([source.band for source in every]), {}, []
    bare: set[str] = set()
    for source in sources:
        if isinstance(raster := source.raster, ProductBands):
            if raster.product not in own:
                own[raster.product] = _of_product(raster, grid)
            cover = own[raster.product]
        else:
            day = source.band.date[:10]
            found = [each for each in loose if not series or each.band.date[:10] in (day, "")]
            found = [each for each in found if each.part == source.part] or found
            if found[1:] and not (found[0].band.date or source.quality):
                names = listing(each.band.name for each in found)
                raise InputError(
                    f"Cannot tell which of {names} marks the clouds of {source.band.name}. Put "
                    f"the dates in their names, or use {option('keep_clouds', True)}."
                )
            cover = loose[found[0]] if found else None
            bare |= {day} if loose and day and not found else set()
        covered.append(source.under((cover, 0) if cover else None))
    if bare:
        warn(f"There is no quality band for {listing(sorted(bare))}, so clouds there are kept.")
    return covered


def _of_product(bands: ProductBands, grid: Grid) -> Cover | None:
    product = bands.product
    if product.outlines:
        return Quality("MSK_CLASSI", CloudOutlines(product, bands.grid), grid)
    kind, location = product.quality or ("", "")
    if location in product.lacking:
        raise InputError(
            f"{product.name} lacks {location}, which marks its clouds. Fetch that file, "
            f"or use {option('keep_clouds', True)}."
        )
    if not kind and bands.bands[0].common:
        warn(f"{product.name} has no quality band, so its clouds are taken as ground.")
    return Quality(kind, open_raster(location), grid) if kind else None


def as_used(sources: Sequence[BandSource]) -> list[BandSource]:
    """A quality band that is used as a band, by choice or by a model, hides nothing."""
    used = {source.band.position for source in sources if source.quality}
    if not used:
        return list(sources)
    return [
        replace(s, covers=tuple(layer for layer in s.covers if layer[0].position not in used))
        for s in sources
    ]
