"""Trying a candidate on held-out regions, context and all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesight.errors import InputError
from bayesight.evaluate.folds import NEVER_HELD_OUT
from bayesight.features.planes.canvas import Feature, Filtered, halo
from bayesight.features.planes.grid import DIRECTIONS, FlatGrid, diffusion_step
from bayesight.learning.samples import LabelledRows
from bayesight.models.likelihood import Likelihood
from bayesight.models.planes import posterior_function
from bayesight.models.sampling import per_class
from bayesight.pixels.features import Features
from bayesight.pixels.sampling.examples import LabelledPixels
from bayesight.pixels.spatial.candidates import Candidate
from bayesight.pixels.spatial.excerpt import TAUGHT_PER_CLASS, Excerpt, of_sample
from bayesight.run import current, ordered_map
from bayesight.types import Array

_CHECKED_PIXELS, _CHECKED_VALUES, _LEAST_CHECKED = 10_000, 100_000, 100
# Where a region is cut into blocks, this many pixels beside a held-out block are not learned from.
_BUFFER = 4
# Hardly any context comes from further away than these steps add up to.
_GROWTH = (1, 1, 2, 4, 4, 4, 4)
_CHUNK = 2**12
_MOST_THREADS = 3  # each holds a copy of the rows


@dataclass(frozen=True, eq=False)
class Tried:
    candidate: Candidate
    likelihood: Likelihood
    """Learned from every fold."""
    answers: Array
    """(levels of context, classes, checked pixels): posteriors from the other folds."""


class _TrainingPlanes:
    """An excerpt's feature planes, and the pixels of it that models learn from."""

    def __init__(
        self, examples: LabelledPixels, excerpt: Excerpt, features: Features, frame: int = 0
    ) -> None:
        self.canvas = features.canvas(excerpt.tile, frame)
        self._planes: dict[Feature, Array] = {}
        if excerpt.described:
            self.canvas.give(*excerpt.described)
        labels, folds = examples.sample.labels[excerpt.kin], examples.folds[excerpt.kin]
        taught = per_class(labels, TAUGHT_PER_CLASS)
        self._labels, self._folds = labels[taught], folds[taught]
        self._beside = _folds_beside(excerpt, labels, folds)[taught]
        self._positions = self.canvas.grid.positions(*excerpt.spots[taught].T)

    def planes(self, features: Sequence[Feature], positions: Array) -> Array:
        for feature in features:
            if feature not in self._planes:
                self._planes[feature] = self.canvas.for_model(feature)
        return np.concatenate([self._planes[each].take(positions, axis=1) for each in features])

    def rows(self, features: Sequence[Feature]) -> LabelledRows:
        rows = self.planes(features, self._positions).T.astype(np.float64, order="C")
        return LabelledRows.of(rows, self._labels)

    def without(self, fold: int) -> Array:
        """A mask of the rows. A class keeps those beside the fold if it has few others."""
        if fold == NEVER_HELD_OUT:
            return np.ones(len(self._labels), bool)
        masks, labels = [(self._beside >> fold & 1) == 0, self._folds != fold], self._labels
        apart, others = (np.bincount(labels[mask], minlength=labels.max() + 1) for mask in masks)
        return np.where((3 * apart > others)[labels], *masks) | (others == 0)[labels]


class Trials:
    """Every pixel near the labels takes the fold of the nearest one, and is scored by the model
    that never saw that fold. Context then works on one held-out map, as it will on the real one.
    """

    def __init__(
        self,
        examples: LabelledPixels,
        excerpt: Excerpt,
        features: Features,
        priors: Array,
        levels: int,
    ) -> None:
        self._examples, self._excerpt, self._features = examples, excerpt, features
        self._priors, self._levels = priors, levels
        self._near = _TrainingPlanes(examples, excerpt, features, diffusion_step(levels))
        # Features that need no neighbours can learn from every region of a large scene.
        self._all = self._near
        if np.isfinite(excerpt.margin):
            self._all = _TrainingPlanes(examples, of_sample(examples), features.making(()))
        folds, grid = examples.folds[excerpt.kin], self._near.canvas.grid
        eligible = np.flatnonzero(folds != NEVER_HELD_OUT)
        most = min(_CHECKED_PIXELS, _CHECKED_VALUES // len(priors))
        labels = examples.sample.labels[excerpt.kin[eligible]]
        quotas = np.maximum(most * examples.counts / examples.counts.sum(), _LEAST_CHECKED)
        self.checked = eligible[per_class(labels, quotas)]
        """The excerpt's labelled pixels that get held-out answers, in random order."""
        self._positions = grid.positions(*excerpt.spots[self.checked].T)
        self._zones = _zones(grid, grid.positions(*excerpt.spots.T), folds)

    def run(self, candidate: Candidate) -> Tried:
        features, near, canvas = candidate.features, self._near, self._near.canvas
        lesson = near if halo(features) else self._all
        refit = candidate.learner(lesson.rows(features))
        whole = refit(lesson.without(NEVER_HELD_OUT))
        shares = np.zeros((whole.n_classes, canvas.grid.size), np.float32)
        near.planes(features, self._positions[:0])  # made once, before the threads want them

        def score(fold: int) -> None:
            own, zone = near, self._zones[fold]
            try:
                if any(isinstance(each, Filtered) and each.source == "fisher" for each in features):
                    own = self._with_axes_without(fold)
                    likelihood = candidate.learner(own.rows(features))(own.without(fold))
                else:
                    likelihood = refit(lesson.without(fold))
            except InputError:  # what is left is constant, so it does not tell the classes apart
                shares[:, zone] = self._priors[:, None]
                return
            posteriors = posterior_function(likelihood, self._priors)
            for chunk in np.array_split(zone, len(zone) // _CHUNK + 1):
                shares[:, chunk] = posteriors(own.planes(features, chunk))

        list(ordered_map(score, self._zones, min(current().thread_count, _MOST_THREADS)))
        answers = [shares.take(self._positions, axis=1)]
        for level in range(self._levels):
            shares = canvas.grid.diffuse(shares, canvas.guide, range(level, level + 1))
            answers.append(shares.take(self._positions, axis=1))
        return Tried(candidate, whole, np.array(answers))

    def _with_axes_without(self, fold: int) -> _TrainingPlanes:
        """Fisher's axes are the only features that labels shape."""
        examples = self._examples
        kept = (examples.folds != fold) | (fold == NEVER_HELD_OUT)
        features = self._features.with_classes(
            examples.sample.rows[kept], examples.sample.labels[kept]
        )
        return _TrainingPlanes(examples, self._excerpt, features, diffusion_step(self._levels))


def _zones(grid: FlatGrid, positions: Array, folds: Array) -> dict[int, Array]:
    """The valid pixels near each fold's labels, which grow outward until they meet."""
    unclaimed = NEVER_HELD_OUT - 1
    marks = np.full(grid.size, unclaimed, np.int8)
    marks[positions] = folds
    for step in _GROWTH:
        for offset in step, -step, step * grid.stride, -step * grid.stride:
            free = (marks == unclaimed) & (grid.valid[0] > 0)
            np.copyto(marks, np.roll(marks, offset), where=free)
    return {fold: np.flatnonzero(marks == fold) for fold in np.unique(folds).tolist()}


def _folds_beside(excerpt: Excerpt, labels: Array, folds: Array) -> Array:
    """For each labelled pixel, a bit for its fold and for each that its class has close by.

    Scattered points do not count as close: a map's pixels lie as near to them as that.
    """
    bits = np.where(folds == NEVER_HELD_OUT, 0, 1 << folds.clip(min=0))
    if not excerpt.margin:
        return bits
    spots, found = excerpt.spots + _BUFFER, bits.copy()
    who = np.full(np.add(excerpt.valid.shape, 2 * _BUFFER), -1, np.int32)
    who[*spots.T] = np.arange(len(spots))
    for way in np.concatenate([ways := np.array([*DIRECTIONS.values()]), -ways]):
        joined = np.ones(len(spots), bool)
        for step in range(1, _BUFFER + 1):
            other = who[*(spots + step * way).T]
            joined &= (other >= 0) & (labels[other] == labels)
            found[joined] |= bits[other[joined]]
    return found
