"""What a person shows the finder, outlines or only clicks, made into pictures to learn from."""

from __future__ import annotations

import functools
import math
import operator
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, special
from scipy.spatial import KDTree
from skimage.segmentation import watershed

from bayesight.errors import InputError, MismatchError
from bayesight.features.regions import renumbered
from bayesight.io.raster.grid import Window
from bayesight.models.sampling import subsample
from bayesight.objects.finding import fitting
from bayesight.objects.finding.candidates import Candidates
from bayesight.objects.finding.cues import Exposure
from bayesight.objects.finding.field import FieldOfView
from bayesight.objects.finding.fitting import Outlined, areas_of, typical_diameter
from bayesight.objects.finding.patches import PatchAxes
from bayesight.objects.finding.plausibility import Appearance, usual_slope
from bayesight.objects.finding.taught import Maps, TaughtFinder, obeying
from bayesight.objects.finding.tracing import (
    Points,
    points_within,
    seeds_at,
    traced,
    typical_radius,
)
from bayesight.run import report
from bayesight.types import Array, PathLike

# Pictures are shrunk until the typical object is about this wide.
_DIAMETER = 22
# The size of clicked objects is judged in a copy of at most this many pixels.
_SIZING_PIXELS = 2**22
# Traced outlines are grown again, this many times, through the maps of a network that is too
# briefly taught to learn their mistakes.
_ROUNDS, _ZOOMS = 2, (1, 0.8)
_ALIKE = 0.2
_LEVELS = 0.5, 0.25
_BRIEF = replace(fitting.MAPPING, steps=250, noise=0.4)


@dataclass(frozen=True, eq=False)
class Lesson:
    """A picture in memory, and its objects.

    Parameters
    ----------
    picture
        Grey or RGB.
    labels
        A label image, with 0 for the background.
    clicks
        The (x, y) of a point near the middle of each object that has no outline. The centre of the
        top left pixel is (0, 0).
    not_objects
        The (x, y) of things that are not objects, for a lesson that is not complete.
    complete
        Whether every object is marked. If not, what looks like them is not taken for background.
    """

    picture: Array
    labels: Array | None = None
    clicks: Points = ()
    not_objects: Points = ()
    complete: bool = True


def learn_lessons(
    lessons: Sequence[Lesson], bands: str | None = None, dinov2: bool | PathLike = False
) -> TaughtFinder:
    fields = [FieldOfView.of(lesson.picture) for lesson in lessons]
    lessons = [_checked(*pair) for pair in zip(lessons, fields, strict=True)]
    outlines = [lesson.labels for lesson in lessons if lesson.labels is not None]
    marked = [len(each.clicks) or np.any(each.labels) for each in lessons]
    if not any(marked):
        raise InputError("The examples mark no object. Outline or click some.")
    colour = all(field.sample.values.shape[2] == 3 for field in fields)
    exposures = [Exposure.of(field.sample, colour) for field in fields]
    ratios = [own.span / max(own.noise, 1e-4 * own.span) for own in exposures]
    clarity = min(ratio for ratio, has_objects in zip(ratios, marked, strict=True) if has_objects)

    def planes(index: int, factor: int) -> Array:
        field = fields[index]
        return exposures[index].at_least(clarity).planes(field.shrunk(field.window, factor)[0])

    if any(labels.any() for labels in outlines):
        diameter = typical_diameter(areas_of(outlines))
    else:
        coarse = math.ceil(math.sqrt(max(math.prod(f.shape) for f in fields) / _SIZING_PIXELS))
        small = [planes(index, coarse) for index in range(len(lessons))]
        clicks = [
            points_within(each.clicks, f.window, coarse)
            for each, f in zip(lessons, fields, strict=True)
        ]
        diameter = 2 * coarse * typical_radius(small, clicks, min(small[0].shape[1:]) / 2)
    factor = max(round(diameter / _DIAMETER), 1)
    folder = None if isinstance(dinov2, bool) else os.fspath(dinov2)
    patches = PatchAxes.fit(fields, factor, folder) if dinov2 else PatchAxes()
    drafts = [
        _Draft(
            lesson,
            planes(index, factor),
            patches.planes(field, field.window, factor),
            factor,
            diameter / factor,
        )
        for index, (lesson, field) in enumerate(zip(lessons, fields, strict=True))
    ]
    for turn in range(_ROUNDS * any(len(each.clicks) or not each.complete for each in lessons)):
        report("Outlining the examples", turn, _ROUNDS)
        _improve(drafts)
    return fitting.learn_finder(
        [draft.picture for draft in drafts], factor, clarity, patches, bands
    )


def _checked(lesson: Lesson, field: FieldOfView) -> Lesson:
    clicks, others = (
        np.reshape(each, (-1, 2)).astype(float) for each in (lesson.clicks, lesson.not_objects)
    )
    points = np.vstack([clicks, others])
    if len(points_within(points, field.window, 1)) < len(points):
        raise MismatchError(
            "A click lies outside its picture. Give x and y in pixels from the top left."
        )
    labels = None if lesson.labels is None else renumbered(np.asarray(lesson.labels))[0]
    if labels is not None and labels.shape != field.shape:
        raise MismatchError(
            f"The picture has {field.shape} rows and columns; its labels, {labels.shape}."
        )
    return replace(lesson, labels=labels, clicks=np.unique(clicks, axis=0), not_objects=others)


def shrunk_labels(labels: Array, factor: int) -> Array:
    places = (np.minimum(np.arange(0, n, factor) + factor // 2, n - 1) for n in labels.shape)
    return labels[np.ix_(*places)]


class _Draft:
    """A lesson at the finder's size, with the best outlines so far."""

    def __init__(
        self, lesson: Lesson, planes: Array, patches: Array, factor: int, diameter: float
    ) -> None:
        shape, self._complete = planes.shape[1:], lesson.complete
        blank = np.zeros(shape, np.int32)
        self._drawn = blank if lesson.labels is None else shrunk_labels(lesson.labels, factor)
        whole = Window(0, 0, *np.shape(lesson.picture)[:2])
        clicks, others = (
            points_within(each, whole, factor) for each in (lesson.clicks, lesson.not_objects)
        )
        self._seeds, self._refusals = seeds_at(clicks, shape), seeds_at(others, shape)
        self._traced = traced(planes, clicks, diameter / 2)
        self._refused = traced(planes, others, diameter / 2) > 0
        self.picture = Outlined(planes, patches, self._drawn, blank == 0, self._refused)
        self._adopt(self._traced)
        self._marked = self.picture.labels
        if not lesson.complete:
            self._doubt(_of_like_colour(self.picture, diameter))

    def _adopt(self, outlines: Array) -> None:
        own = (outlines + self._drawn.max()) * (outlines > 0)
        self.picture = replace(self.picture, labels=np.where(self._drawn > 0, self._drawn, own))

    def regrow(self, maps: Maps, diameter: float) -> None:
        """Each click takes whichever of its outlines, old or new, is most like an object.

        In a lesson that is not complete, the plainest of the unmarked objects join the examples.
        """
        grown = (watershed(-maps.middle, self._seeds, mask=maps.inside > k) for k in _LEVELS)
        outlines = (Candidates.of_labels(renumbered(each)[0]) for each in (self._traced, *grown))
        candidates = functools.reduce(operator.add, outlines)
        scores = obeying(candidates, _plausibility(candidates, maps), self._seeds, self._refusals)
        if not self._complete:
            others = maps.candidates(diameter**2 / 4)
            shapes, (middle,) = others.describe([maps.middle])
            marks = others.shared(self._seeds + self._drawn + self._refused).sum(axis=1)
            fits = (marks == 0) & (shapes.area < 2 * diameter**2) & (middle.most > 0.5)
            marked = Candidates.of_labels(renumbered(self._marked)[0]).describe([maps.middle])[0]
            fits &= shapes.elongation < 1.5 * marked.elongation.max(initial=0)
            candidates += others
            scores = np.append(scores, _plausibility(others, maps) * fits)
        self._adopt(candidates.likeliest(scores, 0.5, free=0.5 if self._complete else 0.85)[0])
        if not self._complete:
            self._doubt(maps.inside > _ALIKE)

    def _doubt(self, alike: Array) -> None:
        """What is like the marked objects, but is not marked, is neither object nor background."""
        marked = ndimage.maximum_filter(self.picture.labels > 0, 5) | self._refused
        self.picture = replace(self.picture, known=marked | ~ndimage.maximum_filter(alike, 5))


def _plausibility(candidates: Candidates, maps: Maps) -> Array:
    sides = (Appearance.of(candidates, s * maps.level, usual_slope(maps.level)) for s in (1, -1))
    return np.asarray(
        special.expit(np.maximum(*(side.log_odds_of_any_shape for side in sides)) / 2)
    )


def _of_like_colour(picture: Outlined, diameter: float) -> Array:
    """Where the colour, beside its surroundings, is nearer a marked object's than the usual."""
    planes = picture.planes - ndimage.uniform_filter(
        picture.planes, round(4 * diameter), axes=(1, 2)
    )
    planes = np.moveaxis(ndimage.gaussian_filter(planes, diameter / 12, axes=(1, 2)), 0, 2)
    if not len(marked := subsample(planes[picture.labels > 0], 200)):
        return np.zeros(picture.labels.shape, bool)
    typical = np.median(np.linalg.norm(marked, axis=1))
    lengths = np.linalg.norm(planes, axis=2)
    alike = lengths > typical / 3
    alike[alike] = KDTree(marked).query(planes[alike])[0] < lengths[alike] / 2
    return np.asarray(alike)


def _improve(drafts: Sequence[_Draft]) -> None:
    pictures = [draft.picture for draft in drafts]
    diameter = typical_diameter(areas_of([picture.labels for picture in pictures]))
    network = fitting.learn_maps(fitting.within_budget(pictures), diameter, _ZOOMS, _BRIEF)
    for draft in drafts:
        draft.regrow(Maps.of(network, draft.picture.cues(diameter), diameter), diameter)
