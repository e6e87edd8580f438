"""A raster with a band of probabilities for each class."""

import contextlib
import re
from collections.abc import Sequence

import numpy as np

from bayesight.errors import InputError
from bayesight.io.maps.legends import stored_legend
from bayesight.io.raster.align import align
from bayesight.io.raster.gdal import bounded_cache
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.opening import open_raster
from bayesight.io.raster.rasters import ALPHA
from bayesight.io.raster.views import CutOut
from bayesight.io.scenes.masks import read_codes
from bayesight.legend import Legend
from bayesight.run import option
from bayesight.types import Array, PathLike

# What other tools' probabilities add up to, and how far rounding may leave them from it.
_TOTALS, _ROUNDING = (1, 100, 255, 1000, 10000), 0.1


def holds_probabilities(path: PathLike) -> bool:
    with contextlib.closing(open_raster(path)) as raster:
        # GDAL tags any three or four byte bands as colours, even if they are named after classes.
        colour, name = raster.bands[0].colour, raster.bands[0].description.casefold()
        return len(raster.bands) > 1 and not (colour and name in ("", colour))


class ProbabilityMap:
    """Its classes are in order of id. With `grid`, it is read on that one."""

    def __init__(self, path: PathLike, grid: Grid | None = None) -> None:
        raster = open_raster(path)
        if isinstance(raster, CutOut) and _is_a_class(raster):
            raster = raster.source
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
        if planes.min() < 0 or not any((abs(ends / t - 1) < _ROUNDING).all() for t in _TOTALS):
            raise InputError(
                f"The bands of {self.name} add up to anything from {ends[0]:.4g} to {ends[1]:.4g}, "
                "so they are not the probabilities of classes. Is it an image?"
            )

    def close(self) -> None:
        self._raster.close()


def _is_a_class(alpha: CutOut) -> bool:
    """Whether the band that is tagged as alpha has a class's name, or is more than on and off."""
    name = alpha.source.bands[alpha.alpha].description.casefold()
    return name not in ("", ALPHA) or not alpha.is_transparency()


def _classes(descriptions: Sequence[str]) -> tuple[list[int], dict[int, str]]:
    """Bands are described as "3: forest" or "3". Other tools give only names, or nothing."""
    own = [re.fullmatch(r"(-?[0-9]+)(?:: (.+))?", text, re.DOTALL) for text in descriptions]
    ids = [int(found[1]) for found in own if found]
    if len(set(ids)) == len(descriptions):
        return ids, {int(found[1]): found[2] for found in own if found and found[2]}
    names = dict(enumerate(descriptions, start=1))
    return list(names), {i: name for i, name in names.items() if name}
