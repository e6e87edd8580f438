"""A finder that has been taught: a network maps the pixels, and a judge weighs the candidates."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bayesight.errors import MismatchError
from bayesight.features.regions import Measurements, renumbered
from bayesight.io.modelfile import Saved
from bayesight.io.raster.grid import Window
from bayesight.models.gaussian import GaussianClasses
from bayesight.models.likelihood import require
from bayesight.models.perceptron import Perceptron, Schedule
from bayesight.objects.finding.candidates import Candidates, grouped
from bayesight.objects.finding.counts import count_interval
from bayesight.objects.finding.cues import Cues, Exposure, cue_count, cue_reach
from bayesight.objects.finding.field import FieldOfView, enlarged
from bayesight.objects.finding.masks import hills
from bayesight.objects.finding.tiles import Search, label_image
from bayesight.objects.finding.tracing import Points, points_within, seeds_at, traced
from bayesight.types import Array

ACCEPTED = 0.4
"""The least `p_object` of an object. Doubtful ones are missed more often than they are invented."""
_CONSIDERED = 0.05
# Candidates are the hills of the map of middles, joined where a pass is within each of these drops
# of the lower peak, and cut where the map of objects falls below each of these levels.
_DROPS, _LEVELS = (0.015, 0.06, 0.15, 0.35), (0.45, 0.2, 0.7)
_JUDGING = Schedule(hidden=(48,), steps=400, batch=256, rate=0.01, precision=3e-4, noise=0.5)
N_TRAITS = 22
# Beyond the distance that this share of the examples keep within, the odds fall with its square.
_USUAL_SHARE, _NOVELTY = 0.6, 2.0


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
        grid = cues.grid
        scores = np.nan_to_num(network.plane_scores(cues.values), copy=False)
        inside, edge, depth = (1 + np.tanh(scores / 2)) / 2 * grid.valid
        middle = (depth + inside * (1 - edge)) / 2
        inside, middle = grid.image(grid.smooth(np.stack([inside, middle]), diameter / 20))
        return cls(inside, grid.image(edge[None])[0], middle, cues.level.copy(), cues.slope.copy())

    def candidates(self, least_area: float) -> Candidates:
        mask = self.inside > min(_LEVELS)
        at = np.flatnonzero(mask)
        regions: dict[tuple[float, int], Array] = {}
        for labels in hills(np.where(mask, self.middle + 1e-3, 0), [(1.0, d, 0.0) for d in _DROPS]):
            for level in _LEVELS:
                own = at[self.inside.ravel()[at] > level]
                owners = labels.ravel()[own]
                areas, sums = np.bincount(owners), np.bincount(owners, own)
                large = np.flatnonzero(areas >= least_area)
                keys = zip(sums[large].tolist(), areas[large].tolist(), strict=True)
                new = {k: key for k, key in zip(large, keys, strict=True) if key not in regions}
                numbers = np.full(len(areas), -1, np.int32)
                numbers[list(new)] = np.arange(len(new))
                taken = numbers[owners] >= 0
                parts = grouped(own[taken], numbers[owners[taken]])
                regions.update(zip(new.values(), parts, strict=True))
        return Candidates.of(mask.shape, list(regions.values()))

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

    A network tells the good candidates from the bad that it has seen. It cannot know of other bad
    ones, such as the rim of a new dish, so whatever is unlike the good ones loses odds as well.
    """

    network: Perceptron
    good: GaussianClasses
    usual_distance: float

    @classmethod
    def fit(cls, traits: Array, overlaps: Array) -> Judge:
        # Soft targets prefer the better of two outlines that both match.
        targets = np.clip((overlaps - 0.3) / 0.4, 0, 1)[:, None]
        network = Perceptron.fit(traits, targets, _JUDGING, exclusive=False)
        examples = traits[overlaps > 0.5]
        covariance = np.cov(examples.T, ddof=0)
        # A few examples show only a part of how objects vary.
        variances = 0.1 * np.diag(covariance) + 5 * traits.var(axis=0) / len(examples) + 1e-5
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
    examples: int
    bands: str | None = None

    def find(self, picture: Array, clicks: Points = (), not_objects: Points = ()) -> Instances:
        """The objects in a grey or RGB array.

        Each (x, y) of `clicks` is on a certain object, and none of `not_objects` is on any.
        """
        field = FieldOfView.of(picture)
        labels, found, wanted = label_image(TaughtSearch(self, field, clicks, not_objects), field)
        return Instances(
            labels, found["p_object"][wanted], count_interval(found["p_object"], wanted)
        )

    def describe(self) -> dict[str, Any]:
        return {
            "examples": self.examples,
            "diameter": round(self.diameter * self.factor, 1),
            "colour": self.colour,
            "bands": self.bands,
        }

    def check(self) -> None:
        sizes = 1 <= self.factor <= 2**12 and 1 <= self.diameter <= 2**7 and self.clarity > 0
        inputs = len(self.network.centre) == cue_count(1 + 2 * self.colour)
        traits = len(self.judge.network.centre) == self.judge.good.n_features == N_TRAITS
        require(sizes and inputs and traits and len(self.network.layers[-1]) == 3, "finder's parts")


class TaughtSearch(Search):
    side = 768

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
        self._points = clicks, not_objects
        self.reach, self.room = cue_reach(finder.diameter), int(2.5 * finder.diameter)
        self._exposure = Exposure.of(field.sample, finder.colour).at_least(finder.clarity)

    def find(self, window: Window) -> tuple[Array, Measurements]:
        finder = self._finder
        planes = self._exposure.planes(self._field.shrunk(window, self.factor)[0])
        maps = Maps.of(finder.network, Cues(planes, finder.diameter), finder.diameter)
        candidates = maps.candidates(finder.least_area)
        clicks, others = (points_within(each, window, self.factor) for each in self._points)
        if len(clicks):
            candidates += Candidates.of_labels(
                renumbered(traced(planes, clicks, finder.diameter / 2))[0]
            )
        scores = finder.judge(maps.traits(candidates, finder.diameter))
        if len(clicks) or len(others):
            scores = _obeying(candidates, scores, clicks, others)
        labels, chosen = candidates.likeliest(scores, _CONSIDERED)
        return enlarged(labels, self.factor, window.shape), {"p_object": scores[chosen].clip(max=1)}

    def wanted(self, found: Measurements) -> Array:
        return found["p_object"] >= ACCEPTED


def _obeying(candidates: Candidates, chances: Array, clicks: Array, others: Array) -> Array:
    """The best candidate on each click, and on no other, comes first. The rest on any are out."""
    on, refused = (candidates.shared(seeds_at(each, candidates.shape)) for each in (clicks, others))
    hits = np.bincount(np.append(on.row, refused.row), minlength=len(chances))
    order = np.lexsort((-chances[on.row], hits[on.row]))
    best = on.row[order][np.unique(on.col[order], return_index=True)[1]]
    scores = np.where(hits, 0, chances)
    scores[best] = 1 + chances[best]
    return scores
