"""Trying a candidate on held-out regions, context and all."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesight.errors import InputError
from bayesight.evaluate.folds import NEVER_HELD_OUT
from bayesight.features.planes.basis import Basis
from bayesight.features.planes.canvas import Canvas, halo
from bayesight.features.planes.grid import DIRECTIONS, diffusion_radius, diffusion_step
from bayesight.learning.methods import METHODS, Refit, Settings
from bayesight.learning.samples import LabelledRows
from bayesight.models import GaussianClasses
from bayesight.models.likelihood import Likelihood
from bayesight.models.planes import posterior_function
from bayesight.models.sampling import per_class
from bayesight.models.student import StudentClasses
from bayesight.pixels.sampling.examples import LabelledPixels
from bayesight.pixels.spatial.candidates import Candidate
from bayesight.pixels.spatial.ensemble import Member
from bayesight.pixels.spatial.excerpt import Excerpt
from bayesight.types import Array

_TAUGHT_PER_CLASS = 2500
_CHECKED_PIXELS = 20_000
_CHECKED_VALUES = 400_000
# Where a region is cut into blocks, this many pixels beside a held-out block are not learned from.
_MOST_BUFFER = 4
_CHUNK = 2**14


@dataclass(frozen=True, eq=False)
class Tried:
    candidate: Candidate
    likelihood: Likelihood
    """Learned from every fold."""
    answers: Array
    """(levels of context, classes, checked pixels): posteriors from the other folds."""

    def as_member(self, weight: float) -> Member:
        return Member(self.candidate.name, self.candidate.features, self.likelihood, float(weight))


class Trials:
    """Every pixel near the labels takes the fold of the nearest one, and is scored by the model
    that never saw that fold. Context then works on one held-out map, as it will on the real one.
    """

    def __init__(
        self,
        examples: LabelledPixels,
        excerpt: Excerpt,
        sample: Excerpt,
        basis: Basis,
        priors: Array,
        levels: int,
    ) -> None:
        """Neither the `excerpt` nor the `sample` may have gaps."""
        self._examples, self._excerpt, self._sample = examples, excerpt, sample
        self._basis, self._priors, self._levels = basis, priors, levels
        folds = examples.folds[excerpt.kin]
        eligible = np.flatnonzero(folds != NEVER_HELD_OUT)
        most = min(_CHECKED_PIXELS, _CHECKED_VALUES // len(priors))
        quotas = np.maximum(most * examples.counts / examples.counts.sum(), 100)
        labels = examples.sample.labels[excerpt.kin[eligible]]
        self.checked = eligible[per_class(labels, quotas)]
        """The excerpt's labelled pixels that get held-out answers, in random order."""
        self._zones = _zones(excerpt, folds, diffusion_radius(levels))

    def run(self, candidate: Candidate) -> Tried:
        excerpt, reach = self._excerpt, halo(candidate.features)
        canvas, planes = self._draw(excerpt, candidate)
        # Features that need no neighbours can learn from every region of a large scene.
        source = excerpt if reach or np.isinf(excerpt.margin) else self._sample
        known, known_planes = (
            (canvas, planes) if source is excerpt else self._draw(source, candidate)
        )
        labels, folds = self._examples.sample.labels[source.kin], self._examples.folds[source.kin]
        taught = per_class(labels, _TAUGHT_PER_CLASS)
        rows = _gather(known_planes, known.grid.positions(*source.spots[taught].T)).T
        refit = _refit(candidate, LabelledRows.of(rows.astype(np.float64), labels[taught]))
        whole = refit(np.ones(len(taught), bool))

        grid, beside = canvas.grid, _folds_beside(source, labels, folds, min(reach, _MOST_BUFFER))
        shares = np.zeros((whole.n_classes, grid.size), np.float32)
        for fold, zone in self._zones.items():
            likelihood: Likelihood | None = whole
            if fold != NEVER_HELD_OUT:
                apart = (beside[taught] >> fold & 1) == 0
                likelihood = _without(refit, labels[taught], [apart, folds[taught] != fold])
            positions = grid.positions(*zone)
            if likelihood is None:
                shares[:, positions] = self._priors[:, None]
                continue
            posteriors = posterior_function(likelihood, self._priors)
            for start in range(0, len(positions), _CHUNK):
                chunk = positions[start : start + _CHUNK]
                shares[:, chunk] = posteriors(_gather(planes, chunk))

        checked = grid.positions(*excerpt.spots[self.checked].T)
        answers = [shares.take(checked, axis=1)]
        for level in range(self._levels):
            shares = grid.diffuse(shares, canvas.guide, range(level, level + 1))
            answers.append(shares.take(checked, axis=1))
        return Tried(candidate, whole, np.array(answers))

    def _draw(self, excerpt: Excerpt, candidate: Candidate) -> tuple[Canvas, list[Array]]:
        frame = diffusion_step(self._levels) if excerpt is self._excerpt else 0
        canvas = Canvas(self._basis, excerpt.values, excerpt.valid, candidate.features, frame)
        return canvas, [canvas.for_model(feature) for feature in candidate.features]


def _gather(planes: list[Array], positions: Array) -> Array:
    return np.concatenate([each.take(positions, axis=1) for each in planes])


def _refit(candidate: Candidate, data: LabelledRows) -> Refit:
    settings, freedom = Settings(candidate.shrinkage, candidate.components), candidate.freedom
    refit = METHODS[candidate.method].refit(data, settings)

    def with_tails(chosen: Array) -> Likelihood:
        found = refit(chosen)
        if freedom and isinstance(found, GaussianClasses):
            return StudentClasses(found, freedom)
        return found

    return with_tails


def _without(refit: Refit, labels: Array, masks: list[Array]) -> Likelihood | None:
    """Fit each class on the first of two masks, or on the second if the first leaves it little."""
    apart, others = (np.bincount(labels[mask], minlength=labels.max() + 1) for mask in masks)
    try:
        return refit(np.where((3 * apart > others)[labels], *masks) | (others == 0)[labels])
    except InputError:  # what is left is constant, so it does not tell the classes apart
        return None


def _zones(excerpt: Excerpt, folds: Array, radius: int) -> dict[int, tuple[Array, ...]]:
    """The rows and columns of the valid pixels within `radius` of each fold's labels."""
    from scipy.ndimage import distance_transform_edt  # slow to import

    unlabelled, marks = np.ones(excerpt.valid.shape, bool), np.zeros(excerpt.valid.shape, np.int8)
    unlabelled[*excerpt.spots.T], marks[*excerpt.spots.T] = False, folds
    distances, nearest = distance_transform_edt(unlabelled, return_indices=True)
    near, marks = excerpt.valid & (distances <= radius), marks[*nearest]
    return {fold: np.nonzero(near & (marks == fold)) for fold in np.unique(folds).tolist()}


def _folds_beside(excerpt: Excerpt, labels: Array, folds: Array, buffer: int) -> Array:
    """For each labelled pixel, a bit for its fold and for each that its class has close by.

    Scattered points do not count as close: a map's pixels lie as near to them as that.
    """
    bits = np.where(folds == NEVER_HELD_OUT, 0, 1 << folds.clip(min=0))
    if not buffer:
        return bits
    spots, found = excerpt.spots + buffer, bits.copy()
    who = np.full(np.add(excerpt.valid.shape, 2 * buffer), -1, np.int32)
    who[*spots.T] = np.arange(len(spots))
    for way in np.concatenate([ways := np.array([*DIRECTIONS.values()]), -ways]):
        joined = np.ones(len(spots), bool)
        for step in range(1, buffer + 1):
            other = who[*(spots + step * way).T]
            joined &= (other >= 0) & (labels[other] == labels)
            found[joined] |= bits[other[joined]]
    return found
