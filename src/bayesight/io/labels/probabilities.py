"""A raster with a band of probabilities for each class."""

import contextlib
import re
from collections.abc import Sequence

import numpy as np

from bayesight.errors import InputError
from bayesight.io.labels.painted import pack
from bayesight.io.maps.legends import stored_legend
from bayesight.io.raster.align import align
from bayesight.io.raster.gdal import bounded_cache
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.opening import open_raster
from bayesight.io.raster.rasters import ALPHA, Raster
from bayesight.io.raster.views import CutOut
from bayesight.io.scenes.masks import read_codes
from bayesight.legend import Legend
from bayesight.run import option
from bayesight.types import Array, PathLike

# What other tools' probabilities add up to, and how far rounding may leave them from it.
_TOTALS, _ROUNDING = (1, 100, 255, 1000, 10000), 0.1
_SCAN_SIDE, _FEW_PAINTS = 1024, 12


def holds_probabilities(path: PathLike) -> bool:
    with contextlib.closing(open_raster(path)) as raster:
        # GDAL tags any three or four byte bands as colours, even if they are named after classes.
        band = raster.bands[0]
        coloured = band.colour and band.description.casefold() in ("", band.colour)
        return len(raster.bands) > 1 and not (
            coloured and band.dtype == np.uint8 and _are_paints(_classes_of(raster))
        )


def _are_paints(raster: Raster) -> bool:
    """A few paints may add up to one total, as red, green and blue do, but many never do."""
    mixes, totals = set[int](), set[int]()
    with bounded_cache():
        for window in raster.grid.window.split(_SCAN_SIDE, _SCAN_SIDE):
            values, absent = read_codes(raster, window)
            known = values.any(axis=0) & (absent is None or ~absent)
            totals.update(np.unique(values.sum(axis=0)[known]).tolist())
            if not _are_one_total(np.array(list(totals))):
                return True
            mixes.update(np.unique(pack(values[[0, 1, -1]][:, known])).tolist())
            if len(mixes) > _FEW_PAINTS:
                return False
    return True


def _are_one_total(totals: Array) -> bool:
    return any((abs(totals / total - 1) < _ROUNDING).all() for total in _TOTALS)


class ProbabilityMap:
    """Its classes are in order of id. With `grid`, it is read on that one."""

    def __init__(self, path: PathLike, grid: Grid | None = None) -> None:
        raster = _classes_of(open_raster(path))
        self.name = raster.name
        if len(raster.bands) < 2:
            raise InputError(
                f"{self.name} has one band, so it is a map and not its probabilities. Classify "
                f"again with {option('probabilities', 'FILE.tif')}, and give that file."
            )
        ids, names = _classes([band.description for band in raster.bands])
        self.legend = Legend.of_ids(ids, names, stored_legend(raster)[1])
        self._order = np.argsort(ids)
        self._raster = align(raster, grid) if grid else raster
        self.grid = grid or raster.grid

    def read(self, window: Window) -> Array:
        """(classes, rows, columns) that sum to 1, or are all 0 where there is no answer."""
        with bounded_cache():
            values, absent = read_codes(self._raster, window)
        planes = values[self._order].astype(np.float32, copy=False)
        totals = planes.sum(axis=0)
        blank = (totals == 0) | np.isnan(totals) | (absent is not None and absent)
        np.copyto(planes, 0, where=blank)
        if not blank.all():
            self._check(planes, totals[~blank])
        planes /= np.where(blank, 1, totals)
        return planes

    def _check(self, planes: Array, totals: Array) -> None:
        ends = np.array([totals.min(), totals.max()])
        if planes.min() < 0 or not _are_one_total(ends):
            raise InputError(
                f"The bands of {self.name} add up to anything from {ends[0]:.4g} to {ends[1]:.4g}, "
                "so they are not the probabilities of classes. Is it an image?"
            )

    def close(self) -> None:
        self._raster.close()


def _classes_of(raster: Raster) -> Raster:
    """A band that is tagged as alpha is a class if it has a name, or is more than on and off."""
    if not isinstance(raster, CutOut):
        return raster
    name = raster.source.bands[raster.alpha].description.casefold()
    return raster if name in ("", ALPHA) and raster.is_transparency() else raster.source


def _classes(descriptions: Sequence[str]) -> tuple[list[int], dict[int, str]]:
    """Bands are described as "3: forest" or "3". Other tools give only names, or nothing."""
    own = [re.fullmatch(r"(-?[0-9]+)(?:: (.+))?", text, re.DOTALL) for text in descriptions]
    ids = [int(found[1]) for found in own if found]
    if len(set(ids)) == len(descriptions):
        return ids, {int(found[1]): found[2] for found in own if found and found[2]}
    names = dict(enumerate(descriptions, start=1))
    return list(names), {i: name for i, name in names.items() if name}
