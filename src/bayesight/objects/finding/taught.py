"""A finder that has been taught: a network maps the pixels, and a judge weighs the candidates."""

from __future__ import annotations

import itertools
import os
import threading
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage, sparse, special

from bayesight.errors import MismatchError
from bayesight.features.photo.tokens import REACH
from bayesight.features.regions import Measurements, renumbered
from bayesight.io.modelfile import Saved
from bayesight.io.raster.grid import Window
from bayesight.models.gaussian import GaussianClasses
from bayesight.models.likelihood import require
from bayesight.models.perceptron import Perceptron, Schedule
from bayesight.objects.finding.candidates import Candidates, grouped
from bayesight.objects.finding.counts import taught_interval
from bayesight.objects.finding.cues import Cues, Exposure, cue_count, cue_reach
from bayesight.objects.finding.field import FieldOfView, enlarged
from bayesight.objects.finding.masks import hills
from bayesight.objects.finding.patches import PatchAxes
from bayesight.objects.finding.tiles import Search, label_image
from bayesight.objects.finding.tracing import Points, points_within, seeds_at, traced
from bayesight.types import Array, PathLike

ACCEPTED = 0.35
"""The usual least `p_object`. Doubtful objects are missed more often than they are invented."""
CONSIDERED = 0.05
# Candidates are the hills of the map of middles, joined where a pass is within each of these drops
# of the lower peak, and cut where the map of objects falls below each of these levels.
_DROPS, _LEVELS = (0.015, 0.06, 0.15, 0.35), (0.2, 0.45, 0.7)
_JUDGING = Schedule(hidden=(), steps=400, batch=256, rate=0.03, precision=3e-4, noise=0.5)
N_TRAITS = 22
# Beyond the squared distance that this share of the good candidates keep within, the odds fall as
# this power of it.
_USUAL_SHARE, _NOVELTY = 0.6, 2.5


class Maps(NamedTuple):
    """Planes of a picture at the finder's size."""

    inside: Array
    edge: Array
    middle: Array
    """From 0 at an object's edge to 1 in its middle."""
    level: Array
    slope: Array

    @classmethod
    def of(cls, network: Perceptron, cues: Cues, diameter: float) -> Maps:
        scores = network.plane_scores(cues.flat)[:, : cues.level.size]
        inside, edge, depth = (1 + np.tanh(scores / 2)).reshape(3, *cues.values.shape[1:]) / 2
        middle = (depth + inside * (1 - edge)) / 2
        inside, middle = (ndimage.gaussian_filter(each, diameter / 20) for each in (inside, middle))
        return cls(inside, edge, middle, cues.level.copy(), cues.slope.copy())

    def candidates(self, least_area: float) -> Candidates:
        mask = self.inside > min(_LEVELS)
        basins, owners = hills((self.middle + 1e-3) * mask, [(1, drop, 0) for drop in _DROPS])
        # A piece is the part of a basin between two levels. A candidate is a set of pieces.
        at, steps = np.flatnonzero(mask), len(_LEVELS)
        pieces = basins[mask] * steps + np.searchsorted(_LEVELS, self.inside[mask]) - 1
        shape = owners.shape[1] * steps, mask.size
        pixels = sparse.csr_array((np.ones(len(at), bool), (pieces, at)), shape)
        areas = np.diff(pixels.indptr)
        basin, step = np.divmod(filled := np.flatnonzero(areas), steps)
        sets: dict[bytes, Array] = {}
        for hill, level in itertools.product(owners, range(steps)):
            own = step >= level
            own &= np.bincount(hill[basin], areas[filled] * own)[hill[basin]] >= least_area
            groups = grouped(filled[own], np.unique(hill[basin[own]], return_inverse=True)[1])
            sets |= {group.tobytes(): group for group in groups}
        chosen = Candidates.of(shape, list(sets.values()))
        gathered = pixels[chosen.pixels]
        return Candidates(
            mask.shape,
            gathered.indptr[chosen.starts].astype(int),
            gathered.indices.astype(np.int32),
        )

    def traits(self, candidates: Candidates, diameter: float) -> Array:
        """A row for each candidate: its size, shape and contrast, and what the maps say of it."""
        planes = self.inside, self.edge, self.middle, self.level, self.slope
        shapes, (inside, edge, middle, level, slope) = candidates.describe(planes)
        rim_share, steep = shapes.rim_length / shapes.area, slope.rim + 1e-3
        return np.column_stack([
            np.log(shapes.area / diameter**2), np.log(shapes.elongation), np.sqrt(shapes.misfit),
            np.log(shapes.rim_length / np.sqrt(shapes.area)), np.sqrt(shapes.on_border),
            level.mean - level.rim, np.log(steep), np.log(steep / (slope.mean + 1e-3)),
            slope.rim_spread / steep, inside.mean, inside.rim, inside.around,
            inside.rim_most.clip(0), middle.mean, middle.most, middle.rim, middle.rim_most.clip(0),
            middle.dome, edge.mean, edge.rim, edge.rim_least.clip(max=1),
            edge.mean - 0.7 * rim_share * edge.rim,
        ])  # fmt: skip


@dataclass(frozen=True, eq=False)
class Judge:
    """The probability that a candidate is one whole object.

    A logistic regression tells the good candidates from the bad that it has seen. It cannot know of
    other bad ones, such as the rim of a new dish, so whatever is unlike the good ones loses odds.
    """

    network: Perceptron
    good: GaussianClasses
    usual_distance: float

    @classmethod
    def fit(cls, traits: Array, overlaps: Array, objects: int) -> Judge:
        """The candidates are of so many objects, each seen in several copies."""
        # Soft targets prefer the better of two outlines that both match.
        targets = np.clip((overlaps - 0.3) / 0.4, 0, 1)[:, None]
        network = Perceptron.fit(traits, targets, _JUDGING, exclusive=False)
        examples = traits[overlaps > 0.5]
        covariance = np.cov(examples.T, ddof=0)
        # A few examples show only a part of how objects vary.
        variances = 0.1 * np.diag(covariance) + traits.var(axis=0) / objects + 1e-5
        good = GaussianClasses.single(
            examples.mean(axis=0)[None], (covariance + np.diag(variances))[None]
        )
        return cls(
            network, good, float(np.quantile(good.squared_distances(examples), _USUAL_SHARE))
        )

    def __call__(self, traits: Array) -> Array:
        beyond = self.good.squared_distances(traits)[:, 0] / (self.usual_distance + 1)
        odds = self.network.scores(traits)[:, 0] - _NOVELTY * np.log(np.maximum(beyond, 1))
        return np.asarray(special.expit(odds))


class Instances(NamedTuple):
    """The objects of one picture."""

    labels: Array
    """Numbered from 1, top down."""
    p_object: Array
    interval: tuple[int, int]
    """Holds the true count nine times in ten."""


@dataclass(frozen=True, eq=False)
class TaughtFinder(Saved):
    """What `teach` learns. It finds objects like its examples, at their magnification."""

    KIND = "finder"

    factor: int
    """How many times pictures are shrunk. `diameter` and `least_area` are in the shrunk pixels."""
    diameter: float
    least_area: float
    colour: bool
    clarity: float
    """The examples' range of brightness over their noise."""
    network: Perceptron
    judge: Judge
    patches: PatchAxes
    examples: int
    bands: str | None = None
    accepted: float = ACCEPTED
    """The least `p_object` of an object."""

    def find(self, picture: Array, clicks: Points = (), not_objects: Points = ()) -> Instances:
        """The objects in a grey or RGB array.

        Each (x, y) of `clicks` is on a certain object, and none of `not_objects` is on any.
        """
        field = FieldOfView.of(picture)
        labels, found, wanted = label_image(TaughtSearch(self, field, clicks, not_objects), field)
        chances = found["p_object"]
        interval = taught_interval(field, chances, wanted, np.ones_like(wanted))
        return Instances(labels, chances[wanted], interval)

    def with_dinov2(self, folder: PathLike | None) -> TaughtFinder:
        """The same finder, reading DINOv2's weights from this folder and not from the hub."""
        return (
            replace(self, patches=replace(self.patches, folder=os.fspath(folder)))
            if folder
            else self
        )

    def describe(self) -> dict[str, Any]:
        """What it was taught with, as `bayesight inspect` prints it."""
        return {
            "examples": self.examples,
            "diameter": round(self.diameter * self.factor, 1),
            "colour": self.colour,
            "dinov2": bool(len(self.patches.axes)),
            "bands": self.bands,
        }

    def check(self) -> None:
        sizes = 1 <= self.factor <= 2**12 and 1 <= self.diameter <= 2**7 and self.clarity > 0
        sizes &= 0 < self.accepted < 1
        inputs = len(self.network.centre) == cue_count(1 + 2 * self.colour) + len(self.patches.axes)
        traits = len(self.judge.network.centre) == self.judge.good.n_features == N_TRAITS
        require(sizes and inputs and traits and len(self.network.layers[-1]) == 3, "finder's parts")


class TaughtSearch(Search):
    side = 512

    def __init__(
        self,
        finder: TaughtFinder,
        field: FieldOfView,
        clicks: Points = (),
        not_objects: Points = (),
    ) -> None:
        if finder.colour and field.sample.values.shape[2] == 1:
            raise MismatchError("This picture is grey, and the finder was taught in colour.")
        self._finder, self._field, self.factor = finder, field, finder.factor
        self._points, self._spare = (clicks, not_objects), threading.local()
        self.reach = REACH if len(finder.patches.axes) else cue_reach(finder.diameter)
        self.room = int(2 * finder.diameter)
        self._exposure = Exposure.of(field.sample, finder.colour).at_least(finder.clarity)

    def find(self, window: Window) -> tuple[Array, Measurements]:
        finder = self._finder
        factor, diameter = self.factor, finder.diameter
        planes = self._exposure.planes(self._field.shrunk(window, factor)[0])
        # The cues are right only this far inside the window, unless its edge is the picture's.
        inner = Window(0, 0, *planes.shape[1:])
        cut = np.not_equal(window, self._field.window) * (1, 1, -1, -1) * self.reach
        inner = Window(*np.add(inner, cut).tolist())
        patches = finder.patches.planes(self._field, window, factor)
        cues = Cues(planes, patches, diameter, inner, getattr(self._spare, "memory", None))
        self._spare.memory = cues.memory
        maps = Maps.of(finder.network, cues, diameter)
        candidates = maps.candidates(finder.least_area)
        searched = Window(*(factor * side for side in inner)).moved(*window[:2]).grown(0, window)
        clicks, others = (points_within(each, searched, factor) for each in self._points)
        if len(clicks):
            outlines = traced(planes[:, *inner.slices], clicks, diameter / 2)
            candidates += Candidates.of_labels(renumbered(outlines)[0])
        scores = finder.judge(maps.traits(candidates, finder.diameter))
        if len(clicks) or len(others):
            seeds = (seeds_at(each, candidates.shape) for each in (clicks, others))
            scores = obeying(candidates, scores, *seeds)
        labels = np.zeros(planes.shape[1:], np.int32)
        labels[inner.slices], chosen = candidates.likeliest(scores, CONSIDERED)
        return enlarged(labels, self.factor, window.shape), {"p_object": scores[chosen].clip(max=1)}

    def wanted(self, found: Measurements) -> Array:
        return found["p_object"] >= self._finder.accepted


def obeying(candidates: Candidates, chances: Array, clicks: Array, others: Array) -> Array:
    """The best candidate on each click, and on no other, comes first. The rest on any are out."""
    on, refused = candidates.shared(clicks), candidates.shared(others)
    hits = np.bincount(np.append(on.row, refused.row), minlength=len(chances))
    order = np.lexsort((-chances[on.row], hits[on.row]))
    best = on.row[order][np.unique(on.col[order], return_index=True)[1]]
    scores = np.where(hits, 0, chances)
    scores[best] = 1 + chances[best]
    return scores
