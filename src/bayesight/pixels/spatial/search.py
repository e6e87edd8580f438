"""Choosing and averaging features, classifiers, context and priors on held-out regions."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from bayesight.evaluate.folds import NEVER_HELD_OUT, splits
from bayesight.features.planes.basis import Basis, Variation
from bayesight.features.planes.gaps import GapFiller
from bayesight.io.labels import Labels
from bayesight.learning.pool import Beliefs, Pool, evidence, fit_average
from bayesight.models import GaussianClasses
from bayesight.models.sampling import per_class, subsample
from bayesight.pixels.options import TrainingOptions
from bayesight.pixels.sampling.examples import LabelledPixels
from bayesight.pixels.sampling.validation import HeldOut
from bayesight.pixels.spatial.candidates import CELL, Support, candidates
from bayesight.pixels.spatial.context import LEVEL_COSTS, MOST_LEVELS, USUAL_LEVEL
from bayesight.pixels.spatial.ensemble import Calibration, Ensemble
from bayesight.pixels.spatial.excerpt import Excerpt, of_sample, read_excerpt
from bayesight.pixels.spatial.explanation import explain
from bayesight.pixels.spatial.trials import Trials, Tried
from bayesight.run import serial_blas, tracked
from bayesight.types import Array

# How much people label says something of how common a class is, but not all of it.
_SHARE_POWER = 0.8
_SURVEYED_PIXELS = 30_000
_FITTED_PIXELS = 4000
_LEAST_HELD_OUT = 12
# Held-out pixels of one region further apart than this count as separate evidence.
_EVIDENCE_CELL = 32
# With this little held-out error there is nothing for a costlier candidate to gain.
_SOLVED = 0.003
# Over this many regions, such an error ends the search even among the trusted candidates.
_CONCLUSIVE_REGIONS = 60
_CONTENDING_NATS = 5


@dataclass(frozen=True, eq=False)
class Chosen:
    ensemble: Ensemble
    priors: Array
    explanation: str
    held_out: HeldOut


def choose(
    examples: LabelledPixels,
    labels: Labels,
    spectra: GaussianClasses,
    priors: Array,
    options: TrainingOptions,
) -> Chosen:
    """`spectra` are the classes on the raw bands."""
    stated = None if options.chooses_priors else priors
    filler = GapFiller(spectra)
    excerpt = _filled(read_excerpt(examples, labels), filler)
    sample = _filled(of_sample(examples), filler)
    with serial_blas():  # the matrices are small, and the answer must repeat
        basis = _learn_basis(excerpt, sample, examples.sample.labels, spectra)
        search = _Search(examples, excerpt, sample, basis, options, stated)
        return search.conclude(search.try_candidates(), spectra)


def _filled(excerpt: Excerpt, filler: GapFiller) -> Excerpt:
    values = filler.fill(excerpt.values, excerpt.missing, excerpt.valid)
    return replace(excerpt, values=values, missing=None)


def _learn_basis(
    excerpt: Excerpt, sample: Excerpt, labels: Array, spectra: GaussianClasses
) -> Basis:
    bands, rows = np.flatnonzero(spectra.used), sample.values[:, 0].T
    places = subsample(np.flatnonzero(excerpt.valid), _SURVEYED_PIXELS)
    # Labelled pixels always count: a rare class may be all that varies.
    labelled = np.ravel_multi_index(tuple(excerpt.spots.T), excerpt.valid.shape)
    places = np.union1d(places, labelled[per_class(labels[excerpt.kin], 10)])
    basis = Basis.learn(bands, Variation.of(excerpt.values, excerpt.valid, bands, places))
    return basis.with_classes(rows, labels, spectra.n_classes)


def _cells(places: Array, side: int, keys: Array) -> Array:
    """Number the squares of a grid, apart for each key."""
    return np.unique(np.column_stack([places // side, keys]), axis=0, return_inverse=True)[1]


class _Search:
    def __init__(
        self,
        examples: LabelledPixels,
        excerpt: Excerpt,
        sample: Excerpt,
        basis: Basis,
        options: TrainingOptions,
        stated: Array | None,
    ) -> None:
        self._examples, self._excerpt, self._basis, self._options = (
            examples,
            excerpt,
            basis,
            options,
        )
        shares, self._stated = examples.counts / examples.counts.sum(), stated
        self._lean = np.log(shares) - np.log(shares).mean() if stated is None else 0 * shares
        self._priors = shares**_SHARE_POWER / np.sum(shares**_SHARE_POWER)
        if stated is not None and (options.textbook or stated.min() > 0):
            self._priors = stated
        widest = MOST_LEVELS if excerpt.margin >= 2**MOST_LEVELS else MOST_LEVELS - 1
        self._widest = max(widest, options.level or 0)
        self._trials = Trials(examples, excerpt, sample, basis, self._priors, self._widest)

        checked = self._trials.checked
        kin = excerpt.kin[checked]
        self._labels, self._folds = examples.sample.labels[kin], examples.folds[kin]
        self._units = _cells(excerpt.places[checked], _EVIDENCE_CELL, examples.groups[kin])
        self._can_check = len(kin) >= _LEAST_HELD_OUT and np.ptp(self._labels) > 0

    def try_candidates(self) -> list[Tried]:
        examples, excerpt, options = self._examples, self._excerpt, self._options
        cells = _cells(excerpt.places, CELL, examples.sample.labels[excerpt.kin]).max() + 1
        regions = evidence(self._units[:_FITTED_PIXELS]) if self._can_check else 0
        support = Support(regions, cells / len(examples.legend), excerpt.margin)
        offered = candidates(options, self._basis, examples.scene.band_names, support)
        held_out = examples.groups[excerpt.kin[self._trials.checked]]
        conclusive = evidence(held_out) >= _CONCLUSIVE_REGIONS
        tried: list[Tried] = []
        for candidate in tracked(offered, "Trying models", len(offered)):
            needed = not tried or (candidate.trust and not conclusive)
            if needed or not self._solving_levels(tried):
                tried.append(self._trials.run(candidate))
        return tried

    def _solving_levels(self, tried: list[Tried]) -> list[int]:
        """The levels of context at which the trusted candidates make next to no error."""
        shares = np.sum([each.answers for each in tried if each.candidate.trust], axis=0)
        errors = np.mean(shares.argmax(axis=1) != self._labels, axis=1)
        return [level for level in self._allowed_levels() if errors[level] < _SOLVED]

    def _allowed_levels(self) -> list[int]:
        return [*range(self._widest + 1)] if self._options.level is None else [self._options.level]

    def _useful_levels(self, tried: list[Tried]) -> list[int]:
        """Once whole regions come out right, more context can only cost detail."""
        enough = [level for level in self._solving_levels(tried) if 0 < level <= USUAL_LEVEL]
        return enough[:1] if enough and not self._examples.blocked else self._allowed_levels()

    def conclude(self, tried: list[Tried], spectra: GaussianClasses) -> Chosen:
        options, answers = self._options, np.array([each.answers for each in tried])
        level, pool, posteriors = self._pool(answers, tried)
        members = tuple(
            each.as_member(weight)
            for each, weight in zip(tried, pool.weights, strict=True)
            if weight
        )
        tilted = self._priors * np.exp(pool.log_odds)
        priors = tilted / tilted.sum() if self._stated is None else self._stated
        calibration = None
        if options.textbook:
            posteriors = np.tensordot(pool.weights, answers[:, level], axes=1)
        else:
            calibration = Calibration(self._priors, self._sharpness_by_level(answers, level, pool))
            if not priors.all():  # the members could not be scored with these
                posteriors = posteriors * (priors / self._priors)[:, None]
                posteriors /= np.maximum(posteriors.sum(axis=0), np.finfo(float).tiny)
        chosen = level if options.level is None else None
        ensemble = Ensemble(spectra, self._basis, members, level, calibration, chosen)
        names = [each.candidate.name for each in tried]
        lean = self._lean
        power = _SHARE_POWER + pool.log_odds @ lean / (lean @ lean) if np.ptp(lean) > 0.1 else None
        checked = self._examples.group if self._can_check else None
        explanation = explain(ensemble, options.method, names, checked, power)
        return Chosen(ensemble, priors, explanation, self._held_out(posteriors))

    def _pool(self, answers: Array, tried: list[Tried]) -> tuple[int, Pool, Array]:
        """The level of context, the pool, and their held-out posteriors."""
        trust, cost = np.array([(each.candidate.trust, each.candidate.cost) for each in tried]).T
        beliefs = Beliefs(trust, cost, self._lean)
        if self._can_check:
            return self._cross_fit(answers, beliefs, self._useful_levels(tried))
        level = USUAL_LEVEL if self._options.level is None else self._options.level
        pool = Pool.untested(beliefs)
        return level, pool, pool.average(answers[:, level])

    def _fit(self, answers: Array, beliefs: Beliefs, pixels: Array) -> Pool:
        pixels = pixels[:_FITTED_PIXELS]
        return fit_average(answers[..., pixels], self._labels[pixels], self._units[pixels], beliefs)

    def _cross_fit(
        self, answers: Array, beliefs: Beliefs, offered: list[int]
    ) -> tuple[int, Pool, Array]:
        """The best level and pool; and posteriors for which each fold had no say in either."""

        def ranked(levels: list[int], pixels: Array) -> list[tuple[float, int, Pool]]:
            pools = {level: self._fit(answers[:, level], beliefs, pixels) for level in levels}
            return sorted((p.loss + LEVEL_COSTS[level], level, p) for level, p in pools.items())

        ranking = ranked(offered, np.arange(len(self._labels)))
        least, level, pool = ranking[0]
        contenders = [level for loss, level, _ in ranking if loss < least + _CONTENDING_NATS]
        posteriors = np.empty(answers.shape[2:], np.float32)
        for others, own in splits(self._folds):
            _, fair_level, fair = ranked(contenders, np.flatnonzero(others))[0]
            posteriors[:, own] = fair.average(answers[:, fair_level][..., own])
        return level, pool, posteriors

    def _sharpness_by_level(self, answers: Array, level: int, pool: Pool) -> Array:
        """So that confidence stays true when another context is asked for later."""
        if not self._can_check:
            return np.ones(MOST_LEVELS + 1)
        alone = Beliefs(np.ones(1), np.zeros(1), 0 * self._lean)
        pooled = np.tensordot(pool.weights, answers[..., :_FITTED_PIXELS], axes=1)
        everyone = np.arange(pooled.shape[-1])
        found = [self._fit(each[None], alone, everyone).sharpness for each in pooled]
        found[level] = pool.sharpness
        return np.pad(found, (0, MOST_LEVELS + 1 - len(found)), mode="edge")

    def _held_out(self, posteriors: Array) -> HeldOut:
        examples, checked = self._examples, self._trials.checked
        kin, n_classes = self._excerpt.kin[checked], len(examples.legend)
        held = examples.weights * (examples.folds != NEVER_HELD_OUT)
        totals = np.bincount(examples.sample.labels, held, n_classes)
        weights = totals[self._labels] / np.bincount(self._labels)[self._labels]
        regions, places = examples.sample.regions[kin], self._excerpt.places[checked]
        shares = posteriors.T.astype(np.float64)
        return HeldOut(self._labels, shares, examples.groups[kin], regions, places, weights)
