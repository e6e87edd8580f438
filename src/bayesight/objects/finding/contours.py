"""Objects on any background: sharp regions that are lighter or darker than what is round them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from bayesight.features.regions import Measurements
from bayesight.io.raster.grid import Window
from bayesight.kernels.image.levels import sharpest_regions
from bayesight.objects.finding.candidates import Candidates, grouped
from bayesight.objects.finding.field import FieldOfView, blurred, enlarged, filled_in
from bayesight.objects.finding.masks import downhill, regions_of
from bayesight.objects.finding.plausibility import Appearance, Population
from bayesight.objects.finding.tiles import Search
from bayesight.types import Array

_LEAST_AREA = 12
# The step across an edge, in times the picture's usual slope.
_LEAST_STEP = 1.2
# Anything larger is found in a copy that is shrunk further, or is what the objects lie on.
_MOST_AREA, _MOST_SHARE = 60_000, 0.3
# A region that is smaller than this, or nearer its ellipse, has neither holes nor parts.
_LEAST_CLUMP, _CLUMP_MISFIT = 40, 0.05
_HOPELESS = -3.0
# The least log odds of a member of the population, and then of an object.
_MEMBER, _KEPT = -1.5, -0.75


@dataclass(eq=False)
class ContourSearch(Search):
    field: FieldOfView
    sign: int
    """1 for light objects, and -1 for dark ones."""
    split: bool
    noise: float
    population: Population
    factor: int

    side, reach = 1024, 32

    def chosen(self, candidates: Candidates, seen: Appearance) -> tuple[Array, Array]:
        return candidates.most_gainful(self.population.log_odds(seen) - _KEPT)

    def find(self, window: Window) -> tuple[Array, Measurements]:
        grey, present = brightness(self.field, window, self.factor)
        labels = self.chosen(*contours(self.sign * grey, self.noise, self.split))[0]
        labels = labels if present is None else labels * present
        return enlarged(labels, self.factor, window.shape), {}


def population_of(candidates: Candidates, seen: Appearance) -> Population:
    return Population.of(seen, candidates.most_gainful(seen.log_odds - _MEMBER)[1])


def brightness(field: FieldOfView, window: Window, factor: int) -> tuple[Array, Array | None]:
    channels, present = field.shrunk(window, factor)
    grey = channels.mean(axis=2)
    return blurred(grey if present is None else filled_in(grey, ~present)), present


def contours(level: Array, noise: float, split: bool = True) -> tuple[Candidates, Appearance]:
    """The sharpest regions above some level, with their holes filled, and their parts."""
    order = downhill(level, np.arange(level.size))
    chain, starts, areas = sharpest_regions(level, order, _LEAST_AREA, _LEAST_STEP * noise)
    width, most, regions = level.shape[1], min(_MOST_AREA, _MOST_SHARE * level.size), []
    slices = zip(starts[areas < most], areas[areas < most], strict=True)
    rough = [chain[start : start + area] for start, area in slices]
    seen = Appearance.of(Candidates.of(level.shape, rough), level, noise)
    for index in np.flatnonzero(seen.log_odds_of_any_shape > _HOPELESS):
        area = len(pixels := rough[index])
        if area < _LEAST_CLUMP or seen.misfit[index] < _CLUMP_MISFIT:
            regions.append(pixels)
            continue
        y, x = np.divmod(pixels, width)
        top, left = y.min() - 1, x.min() - 1
        own = np.zeros((y.max() - top + 2, x.max() - left + 2), bool)
        own[y - top, x - left] = True
        holes = ndimage.label(~own)[0]
        y, x = np.nonzero(holes != 1)
        if len(y) > most:
            continue
        pixels = (y + top) * width + x + left
        regions.append(pixels)
        if split:
            sizes = np.bincount(holes.ravel())
            sizes[0] = 0
            # Several holes, all small beside the region, are the gaps of a clump.
            is_clump = len(sizes) > 4 and sizes[2:].max() < 0.1 * area
            solid = (sizes < 0.02 * area + 10)[holes] & (holes != 1) if is_clump else holes != 1
            parts = grouped(pixels, regions_of(solid, True)[y, x])[1:]
            regions += [part for part in parts if _LEAST_AREA <= len(part) < solid.sum()]
    candidates = Candidates.of(level.shape, regions)
    return candidates, Appearance.of(candidates, level, noise)
