"""Finding objects with no examples: of several readings of a picture, the best is kept."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special

from bayesight.errors import InputError, listing, warn
from bayesight.io.raster.grid import Window
from bayesight.objects.finding.background import LEAST_SHARE, SIDES
from bayesight.objects.finding.contours import ContourSearch, brightness, contours, population_of
from bayesight.objects.finding.field import FieldOfView
from bayesight.objects.finding.foreground import Contrast, PlainSearch, Thresholding
from bayesight.objects.finding.masks import EIGHT_NEIGHBOURS, MaskSearch, no_specks, without_holes
from bayesight.objects.finding.plausibility import CONTRAST, Appearance, likeness, usual_slope
from bayesight.objects.finding.scalebar import scale_bar
from bayesight.objects.finding.specimens import SpecimenSearch
from bayesight.objects.finding.tiles import Search, label_image
from bayesight.run import option
from bayesight.types import Array

_TEACH = "Outline or click the objects of a picture or two, and run `objects teach`"
# An opaque region that covers this share of the picture is a tray, not an object.
_LEAST_TRAY = 1 / 3
# Evidence grows with an object's size, but no one object counts for more than a few.
_SIZE_POWER, _MOST_SHARE = 1 / 3, 0.005
# That a plain background explains all the rest adds this to credible objects' log odds.
_PLAIN_BONUS = 1.0
# Any texture has a few sharp patches.
_FEW_PATCHES = 6
# A picture that has a patch with these log odds is not surely empty.
_WELL_FORMED = 0.5
# A picture where no more than this share stands out is as good as empty.
_DUST_SHARE = 0.001
# A patch with this share of the view may be only the bright middle of a vignette.
_GLOW_SHARE = 0.05
# A reading must be this much better than an earlier, simpler one.
_MARGIN = 1.05
# Of the mean probability of the objects: below the first they are not counted, and above the
# second, if there are many, no other reading is tried.
_CREDIBLE, _CONVINCING, _MANY = 0.4, 0.88, 10
# Objects are believed in full if so much of the picture is plain, or if they are so alike.
_PLAIN_ENOUGH, _ALIKE_ENOUGH = 0.8, 0.45
# A specimen has this share of all that stands out in its picture.
_SPECIMEN_SHARE = 0.6
# An object that covers this share of a picture of at least this side may be a dish.
_DISH_SHARE, _DISH_SIDE = 0.3, 256


class Trial(NamedTuple):
    """What one way of searching makes of one view of the picture."""

    search: Search
    seen: Appearance
    kept: Array
    view: Window
    factor: int

    @property
    def areas(self) -> Array:
        """Of what is kept, in the picture's own pixels."""
        return np.asarray(self.seen.area[self.kept] * self.factor**2)

    def mean_chance(self, log_odds: Array) -> float:
        weights = self.seen.area[self.kept] ** _SIZE_POWER
        return float(special.expit(log_odds[self.kept]) @ weights / (weights.sum() or 1))

    def count_above(self, log_odds: float) -> int:
        small = self.areas < _GLOW_SHARE * math.prod(self.view.shape)
        return int(np.sum(small & (self.seen.log_odds[self.kept] > log_odds)))

    @property
    def credibility(self) -> float:
        """A plain background vouches for objects of any shape."""
        is_plain = isinstance(self.search, PlainSearch)
        return self.mean_chance(self.seen.log_odds_of_any_shape if is_plain else self.seen.log_odds)

    @property
    def support(self) -> float:
        """From 0 to 1. Any scene has sharp patches, but they are neither alike nor lie apart."""
        plain = 0.0
        if isinstance(self.search, PlainSearch):
            plain = self.search.foreground.contrast.background.explained.mean()
        alike = likeness(self.seen, self.kept, _SIZE_POWER)
        return min(max(plain / _PLAIN_ENOUGH, alike / _ALIKE_ENOUGH), 1)

    def score(self, picture_size: int) -> float:
        """The evidence for objects in the whole picture, times their mean probability."""
        is_plain = isinstance(self.search, PlainSearch)
        log_odds = self.seen.log_odds + _PLAIN_BONUS * (is_plain and self.credibility > _CREDIBLE)
        chances = special.expit(log_odds[self.kept])
        areas = np.minimum(self.areas, _MOST_SHARE * picture_size)
        evidence = chances @ areas**_SIZE_POWER * picture_size / math.prod(self.view.shape)
        enough = 1 if is_plain else 1 / (1 + (_FEW_PATCHES / (chances.sum() + 1e-9)) ** 2)
        return float(evidence * enough * self.mean_chance(log_odds))


def find_objects(
    picture: Array,
    *,
    ground: str = "auto",
    split: bool = True,
    min_area: int | None = None,
    opaque: Array | None = None,
    noise: float = 0.0,
) -> Array:
    """A label image of a picture's objects, numbered from 1, top down, found with no examples.

    It warns if the result is implausible, where `measure` would refuse the picture.

    Parameters
    ----------
    picture
        Grey or RGB.
    ground
        "light" or "dark": which side the background is.
    split
        Whether to part objects that touch.
    min_area
        In pixels. It replaces the rule for specks.
    opaque
        False where the picture is transparent.
    noise
        The least to assume, in the picture's levels.
    """
    field = FieldOfView.of(picture, opaque, noise)
    search = untaught_search(field, ground, split, min_area is None)
    if search.doubt:
        warn(f"{search.doubt[0]} {search.doubt[1]}.")
    return label_image(search, field, min_area or 1)[0]


def check_background(side: str | None) -> None:
    if side not in (None, *SIDES):
        raise InputError(f"Unknown background {side!r}. Choose from {listing(SIDES)}.")


def untaught_search(
    field: FieldOfView, side: str, split: bool, sieve: bool, single: bool | None = None
) -> Search:
    """`single` says whether a picture that one body dominates shows one specimen."""
    check_background(side)
    size = math.prod(field.shape)
    if side == "auto" and _is_cut_out(field.sample.present):
        return MaskSearch(lambda window: _opaque(field, window), split and not single, size * sieve)
    if (drawn := scale_bar(field.sample.values)) is not None:
        warn("A scale bar and its lettering are left out.")
        field = field.without(drawn)
    readings = list(Thresholding.readings(Contrast.of(field, side)))
    trials = list(_plain_trials(readings, split, sieve))
    specimen = SpecimenSearch.of(field, side) if single else None
    if specimen and _stands_alone(specimen, trials[0]):
        return specimen
    best = _best(trials, size)
    if len(best.kept) < _MANY or best.mean_chance(best.seen.log_odds) < _CONVINCING:
        trials = list(_contour_trials(field, side, split))
        # An empty picture stays empty, unless it has objects that can be believed.
        is_empty = best.areas.sum() <= _DUST_SHARE * size
        others = (t for t in trials if not is_empty or t.count_above(0) >= _FEW_PATCHES)
        best = _best([best, *others], size)
        if not len(best.kept) and any(trial.count_above(_WELL_FORMED) for trial in trials):
            best.search.doubt = "The background is too rough to tell objects from it.", _TEACH
    share = best.areas.max(initial=0) / size
    if len(best.kept) and best.credibility * best.support < _CREDIBLE:
        if specimen:
            return specimen
        best.search.doubt = "What was found looks like fragments, not objects.", _TEACH
    elif single is None and share > _DISH_SHARE and min(field.shape) >= _DISH_SIDE:
        best.search.doubt = (
            f"One object covers {share:.0%} of the picture, as a dish would.",
            f"{_TEACH}; or give {option('single', True)} if it is one specimen",
        )
    return best.search


def _best(trials: list[Trial], size: int) -> Trial:
    scores = [trial.score(size) for trial in trials]
    return trials[int(np.argmax(np.multiply(scores, _MARGIN) >= max(scores)))]


def shows_one_specimen(field: FieldOfView, side: str) -> bool:
    foreground = next(Thresholding.readings(Contrast.of(field, side)))
    specimen = SpecimenSearch.of(field, side)
    return bool(specimen and _stands_alone(specimen, next(_plain_trials([foreground], True, True))))


def _stands_alone(specimen: SpecimenSearch, trial: Trial) -> bool:
    """A heap of well formed objects is no specimen."""
    areas, good = trial.seen.area[trial.kept], trial.seen.log_odds[trial.kept] > 1
    is_heap = np.sum(good & (areas > areas.max(initial=0) / 4)) > 1 or good.sum() > 3
    return specimen.share > _SPECIMEN_SHARE and not is_heap


def _plain_trials(readings: list[Thresholding], split: bool, sieve: bool) -> Iterator[Trial]:
    """On the middle of the picture, and on the whole of it."""
    contrast = readings[0].contrast
    field, views = contrast.field, list(contrast.field.views())
    whole = next((view for view in views if view[0] == field.window), views[-1])
    for window, factor in dict.fromkeys([whole, views[0]]):
        planes = contrast.within(window, factor)
        for foreground in readings:
            search = PlainSearch(foreground, split, sieve, usual_slope(planes[0]))
            seen = search.look(*planes, factor)[1]
            # Stains will be dropped, but they count against the reading that makes them.
            found = {"area": seen.area, **seen.verdicts(), CONTRAST: np.ones(len(seen.area))}
            kept = np.flatnonzero(no_specks(found, math.prod(field.shape) / factor**2))
            yield Trial(search, seen, kept, window, factor)


def _contour_trials(field: FieldOfView, side: str, split: bool) -> Iterator[Trial]:
    for window, factor in field.views():
        grey = brightness(field, window, factor)[0]
        noise = max(usual_slope(grey), field.step / 2)
        for sign in {"auto": (1, -1), "dark": (1,), "light": (-1,)}[side]:
            found = contours(sign * grey, noise, split)
            search = ContourSearch(field, sign, split, noise, population_of(*found), factor)
            yield Trial(search, found[1], search.chosen(*found)[1], window, factor)


def _is_cut_out(opaque: Array) -> bool:
    """Whether the opaque parts are objects, and not a tray or dish with objects on it."""
    if 1 - opaque.mean() < LEAST_SHARE:
        return False
    areas = np.bincount(ndimage.label(opaque, EIGHT_NEIGHBOURS)[0].ravel(), minlength=2)
    return bool(areas[1:].max() < _LEAST_TRAY * opaque.size)


def _opaque(field: FieldOfView, window: Window) -> Array:
    present = field.read(window)[1]
    opaque = np.ones(window.shape, bool) if present is None else present
    return without_holes(opaque, ~opaque, math.prod(field.shape) / 4)
