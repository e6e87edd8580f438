"""The quick model behind the live map: a stroke changes the moments of a few blocks, no more."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesight.errors import InputError
from bayesight.io.raster.scene import Tile
from bayesight.learning.domain import ATYPICAL
from bayesight.models import GaussianClasses, Moments, class_moments, fit_rule
from bayesight.models.gaussian import chi_square_limit
from bayesight.models.missing import needs_incomplete_rows
from bayesight.models.rules import Naming
from bayesight.models.sampling import subsample
from bayesight.models.scoring import Scorer, Scores
from bayesight.paint.viewing.pyramid import Pyramid
from bayesight.paint.workspaces.pixels.sheet import (
    Block,
    PaintClass,
    Place,
    Sheet,
    block_window,
    places_in,
    priors_of,
)
from bayesight.paint.workspaces.pixels.surroundings import Surroundings
from bayesight.pixels.sampling.regions import scene_positions
from bayesight.types import Array

SHRINKAGE = 0.25
_SAMPLE_VALUES = 2**23  # kept if every pixel of the scene is labelled
_SAMPLE_RANGE = (16, 2000)  # for one class in one block
_MOST_SAMPLED = 12_000


class NotReadyError(InputError):
    """Too little is painted for a model."""


@dataclass(frozen=True, eq=False)
class Tally:
    """One class in some blocks."""

    moments: Moments
    """Of its complete pixels."""
    usable: int

    def __add__(self, other: Tally) -> Tally:
        return Tally(self.moments + other.moments, self.usable + other.usable)


@dataclass(frozen=True, eq=False)
class _Lesson:
    """What one block teaches, by class code."""

    block: Block
    tallies: dict[int, Tally]
    samples: dict[int, tuple[Array, Array]]
    """Rows with NaN in the gaps, and their flat positions in the scene."""


@dataclass(frozen=True, eq=False)
class Sample:
    rows: Array
    labels: Array
    positions: Array
    weights: Array
    """How many painted pixels each stands for."""


@dataclass(frozen=True, eq=False)
class QuickModel:
    sheet: Sheet
    classes: Sequence[PaintClass]
    """Those with usable pixels, in the order of the Gaussians."""
    pyramid: Pyramid
    """Of the features."""
    _tallies: Sequence[Tally]
    _lessons: Sequence[_Lesson]

    @property
    def feature_names(self) -> list[str]:
        return self.pyramid.scene.band_names

    @cached_property
    def priors(self) -> Array:
        return priors_of(self.classes)

    @cached_property
    def moments(self) -> list[Moments]:
        gappy = [needs_incomplete_rows(each.moments.count, each.usable) for each in self._tallies]
        moments = [each.moments for each in self._tallies]
        if any(gappy):
            completed = class_moments(self.sample.rows, self.sample.labels, len(moments))
            moments = [completed[k] if gappy[k] else own for k, own in enumerate(moments)]
        return moments

    def solve(self, moments: Sequence[Moments]) -> GaussianClasses:
        names = [each.name for each in self.classes]
        naming = Naming(names, self.feature_names, "pixels")
        return fit_rule(moments, "rda", SHRINKAGE, naming).classes

    @cached_property
    def gaussians(self) -> GaussianClasses:
        return self.solve(self.moments)

    @cached_property
    def sample(self) -> Sample:
        """At most so many pixels of each class, the same for the same strokes."""
        parts, rng = [], np.random.default_rng(0)
        for label, code in enumerate(each.code for each in self.classes):
            lessons = [lesson for lesson in self._lessons if code in lesson.tallies]
            rows, positions = zip(*(lesson.samples[code] for lesson in lessons), strict=True)
            usable = np.array([lesson.tallies[code].usable for lesson in lessons])
            sizes = np.array([len(each) for each in rows])
            kept = subsample(np.arange(sizes.sum()), _MOST_SAMPLED // len(self.classes), rng)
            weights = np.repeat(usable / sizes, sizes)[kept]
            weights *= usable.sum() / weights.sum()
            labels = np.full(len(kept), label)
            parts.append((np.vstack(rows)[kept], labels, np.hstack(positions)[kept], weights))
        return Sample(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.gaussians, self.priors)

    def score(self, tile: Tile, posteriors: bool = False) -> Scores:
        return self._scorer.score(*_flat(tile), posteriors=posteriors)

    @cached_property
    def spectra(self) -> GaussianClasses:
        """The classes on the pixel's own values, which is what typicality is judged by.

        Every pixel near a boundary has surroundings unlike those of any stroke.
        """
        planes, used = self.pyramid.scene, self.gaussians.used.copy()
        if isinstance(planes, Surroundings) and used[: planes.own_count].any():
            used[planes.own_count :] = False
        return replace(self.gaussians, used=used)

    def misfit(self, tile: Tile) -> Array:
        """2 where a pixel fits no class, 1 where only its surroundings fit none, and otherwise 0.

        Surroundings show a missing class that differs faintly or by texture, but boundaries too.
        """
        own = self.fits_no_class(tile)
        same = (self.spectra.used == self.gaussians.used).all()
        return np.where(own, 2, 0 if same else self._beyond(self.gaussians, tile))

    def fits_no_class(self, tile: Tile) -> Array:
        return self._beyond(self.spectra, tile)

    def _beyond(self, classes: GaussianClasses, tile: Tile) -> Array:
        (planes, missing), used = _flat(tile), classes.used
        scores = Scorer(classes, self.priors).score(planes, missing, distances=True)
        known = used.sum() if missing is None else np.sum(~missing[used], 0)
        limits = chi_square_limit(ATYPICAL, np.arange(len(used) + 1))
        return scores.squared_distances > limits[known]


def _flat(tile: Tile) -> tuple[Array, Array | None]:
    planes = tile.values.reshape(len(tile.values), -1)
    return planes, None if tile.missing is None else tile.missing.reshape(planes.shape)


class Learner:
    """Keeps what each block teaches, and the sums over each row of blocks."""

    def __init__(self, pyramid: Pyramid) -> None:
        self._pyramid, self._lock = pyramid, threading.Lock()
        self._lessons: dict[Place, _Lesson] = {}
        self._rows: dict[int, dict[int, Tally]] = {}
        self._latest: QuickModel | None = None
        blocks = len(list(places_in(pyramid.window(0))))
        self._block_sample = _SAMPLE_VALUES // (blocks * len(pyramid.scene.band_names))

    def model(self, sheet: Sheet) -> QuickModel:
        with self._lock:
            if self._latest is None or self._latest.sheet is not sheet:
                self._latest = self._learn(sheet)
            return self._latest

    def _learn(self, sheet: Sheet) -> QuickModel:
        self._catch_up(sheet)
        tallies = _summed(self._rows[row] for row in sorted(self._rows))
        classes = [each for each in sheet.classes if each.code in tallies]
        if len(classes) < 2:
            hint = " Strokes on nodata do not count." if len(sheet.counts) > len(classes) else ""
            raise NotReadyError(f"Paint at least two classes to see a map.{hint}")
        lessons = [self._lessons[place] for place in sorted(self._lessons)]
        own = [tallies[each.code] for each in classes]
        model = QuickModel(sheet, classes, self._pyramid, own, lessons)
        model.gaussians  # noqa: B018 (fails here if nothing tells the classes apart)
        return model

    def _catch_up(self, sheet: Sheet) -> None:
        lessons, stale = {}, {row for row, _ in self._lessons.keys() - sheet.blocks.keys()}
        for place, block in sorted(sheet.blocks.items()):
            lesson = self._lessons.get(place)
            if lesson is None or lesson.block != block:
                lesson = self._study(place, block)
                stale.add(place[0])
            lessons[place] = lesson
        self._lessons = lessons
        for row in stale:
            self._rows[row] = _summed(each.tallies for at, each in lessons.items() if at[0] == row)

    def _study(self, place: Place, block: Block) -> _Lesson:
        codes, whole = block.codes(), block_window(place)
        most = int(np.clip(self._block_sample // len(block.counts), *_SAMPLE_RANGE))
        found: dict[int, list[tuple[Array, Array]]] = {}
        for tile in self._pyramid.pieces(whole):
            own = codes[tile.window.within(whole)] * (True if tile.valid is None else tile.valid)
            for code in block.counts:
                if len(pixels := np.flatnonzero(own == code)):
                    positions = scene_positions(pixels, tile.window, self._pyramid.window(0).right)
                    found.setdefault(code, []).append((tile.rows(pixels), positions))
        lesson, rng = _Lesson(block, {}, {}), np.random.default_rng(0)
        for code, parts in found.items():
            rows, positions = map(np.concatenate, zip(*parts, strict=True))
            with np.errstate(over="ignore", invalid="ignore"):  # reported when the model is solved
                moments = Moments.of(rows[~np.isnan(rows).any(axis=1)])
            kept = subsample(np.arange(len(rows)), most, rng)
            lesson.tallies[code] = Tally(moments, len(rows))
            lesson.samples[code] = rows[kept], positions[kept]
        return lesson


def _summed(parts: Iterable[Mapping[int, Tally]]) -> dict[int, Tally]:
    total: dict[int, Tally] = {}
    for part in parts:
        for code, tally in part.items():
            total[code] = total[code] + tally if code in total else tally
    return total


def warm_up(pyramid: Pyramid) -> None:
    """Load or compile the kernel for this image's dtype, so that no stroke waits for it."""
    classes = GaussianClasses.single(np.array([[0.0], [1.0]]), np.array([[[1.0]], [[2.0]]]))
    Scorer(classes, np.full(2, 0.5)).score(np.zeros((1, 1), pyramid.scene.dtype))
    classes.typicality(np.zeros((1, 1)))  # its import would hold up the stroke after the first map
