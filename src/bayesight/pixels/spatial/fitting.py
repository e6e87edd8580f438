"""From labels to an ensemble: held-out regions set its weights, context and confidence."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from bayesight.evaluate.folds import splits
from bayesight.features.planes.basis import Basis, Variation
from bayesight.features.planes.factors import Factors
from bayesight.features.planes.gaps import GapFiller
from bayesight.io.labels import Labels
from bayesight.learning.calibrator import Calibrator, Tempering
from bayesight.learning.pool import Pool, effective_groups, fit_average, headroom
from bayesight.models.calibration import sharpen
from bayesight.models.sampling import per_class, subsample
from bayesight.models.scores import brier_scores
from bayesight.pixels.features import Features
from bayesight.pixels.sampling.examples import LabelledPixels
from bayesight.pixels.sampling.validation import HeldOut
from bayesight.pixels.spatial.candidates import Candidate, candidates, shared_gaussians
from bayesight.pixels.spatial.context import MOST_LEVELS, USUAL_LEVEL, level_cost
from bayesight.pixels.spatial.ensemble import Calibration, Ensemble, Member
from bayesight.pixels.spatial.excerpt import Excerpt, described, read_excerpt
from bayesight.pixels.spatial.options import TrainingOptions
from bayesight.pixels.spatial.trials import Trials, Tried
from bayesight.run import tracked
from bayesight.types import Array

# How much people label says something of how common a class is, but not all of it.
_SHARE_POWER = 0.7
_SURVEYED_PIXELS, _CHUNK_VALUES = 30_000, 2**19
_TYPICAL_PIXELS = 2000
_LEAST_HELD_OUT = 12
# Held-out pixels of one region further apart than this count as separate evidence.
_EVIDENCE_CELL = 32
# With less, the other classifiers are not worth their time.
_LEAST_HEADROOM = 0.11
# A power of the labelled pixels' usual number of bands: many bands stand in for one another.
_ENOUGH_BANDS = 0.75


@dataclass(frozen=True, eq=False)
class FittedEnsemble:
    ensemble: Ensemble
    priors: Array
    held_out: HeldOut


def fit_ensemble(
    examples: LabelledPixels,
    labels: Labels,
    surveyed: Array,
    priors: Array,
    options: TrainingOptions,
) -> FittedEnsemble:
    """A named method works under `priors`. The default finds its own, and others come after.

    `surveyed` are pixels from all over the scene.
    """
    if not options.textbook:
        priors = examples.counts**_SHARE_POWER / np.sum(examples.counts**_SHARE_POWER)
    spectra = shared_gaussians(examples.moments)
    # Filled by class, a gap would carry its label into the held-out regions.
    typical = [subsample(each, _TYPICAL_PIXELS) for each in (surveyed, examples.sample.rows)]
    factors = None if options.textbook else Factors.of(np.concatenate(typical))
    filler = factors or GapFiller(spectra)
    excerpt, features = _set_up(examples, labels, filler, spectra.used, options)
    embedding = excerpt.described[0] if excerpt.described else None
    names = examples.scene.band_names
    offered = candidates(options, features.basis, names, excerpt.margin, embedding)
    features = features.making(f for each in offered for f in each.features)
    widest = max(MOST_LEVELS - (excerpt.margin < 2**MOST_LEVELS), options.level or 0)
    trials = Trials(examples, excerpt, features, priors, widest)
    checks = _CheckedPixels(examples, excerpt, trials.checked, options)
    tried, levels = _try(trials, offered, checks, options.level, widest)
    selection = checks.select(np.array([each.answers for each in tried]), levels, priors)
    members = tuple(
        Member(each.candidate.name, each.candidate.features, each.likelihood, float(weight), right)
        for each, weight in zip(tried, selection.weights, strict=True)
        for right in [checks.accuracy(each.answers[selection.level]) if checks.can_check else None]
        if weight
    )
    enough = np.isfinite(examples.sample.rows[:, spectra.used]).sum(1).mean() ** _ENOUGH_BANDS
    calibration = None if options.textbook else Calibration(priors, selection.sharpness, enough)
    chosen = selection.level if options.level is None else None
    ensemble = Ensemble(
        spectra,
        features.basis,
        members,
        selection.level,
        calibration,
        chosen,
        factors,
        options.dinov2_folder,
    )
    return FittedEnsemble(ensemble, priors, checks.held_out(selection.scores))


def _set_up(
    examples: LabelledPixels,
    labels: Labels,
    filler: Factors | GapFiller,
    used: Array,
    options: TrainingOptions,
) -> tuple[Excerpt, Features]:
    """The excerpt without gaps, and the axes of its features."""
    excerpt, sample = read_excerpt(examples, labels), examples.sample
    values = filler.fill(excerpt.tile.values, excerpt.tile.missing, excerpt.valid)
    excerpt = replace(excerpt, tile=replace(excerpt.tile, values=values, missing=None))
    places = subsample(np.flatnonzero(excerpt.valid), _SURVEYED_PIXELS)
    # Labelled pixels always count: a rare class may be all that varies.
    labelled = np.ravel_multi_index(tuple(excerpt.spots.T), excerpt.valid.shape)
    places = np.union1d(places, labelled[per_class(sample.labels[excerpt.kin], 10)])
    bands = np.flatnonzero(used)
    parts = np.array_split(places, 1 + len(places) * len(bands) // _CHUNK_VALUES)
    variations = (Variation.of(values, excerpt.valid, bands, part) for part in parts)
    basis = Basis.learn(bands, sum(variations, next(variations)))
    features = Features(basis, filler, ())
    if "fisher" in dict(options.features):
        features = features.with_classes(sample.rows, sample.labels)
    if options.dinov2:
        excerpt = described(excerpt, examples.scene, features, options.dinov2_folder)
    return excerpt, features


def _try(
    trials: Trials, offered: list[Candidate], checks: _CheckedPixels, level: int | None, widest: int
) -> tuple[list[Tried], list[int]]:
    """The candidates that are worth trying, and the levels of context to choose from."""
    levels, tried = [*range(widest + 1)] if level is None else [level], []
    for candidate in tracked(offered, "Learning", len(offered)):
        tried.append(first := trials.run(candidate))
        if not checks.can_check:
            return tried, [USUAL_LEVEL if level is None else level]
        if len(tried) == 1:
            enough = [
                each for each in levels if checks.headroom(first.answers[each]) < _LEAST_HEADROOM
            ]
            if enough:
                return tried, enough[:2]
    return tried, levels


@dataclass(frozen=True, eq=False)
class _Selection:
    weights: Array
    level: int
    sharpness: Array
    """For each level, so that confidence stays true when another is asked for later."""
    scores: Array
    """(levels, classes, pixels): log likelihoods in which a pixel's fold had no say at all."""


class _CheckedPixels:
    """The held-out pixels."""

    def __init__(
        self, examples: LabelledPixels, excerpt: Excerpt, checked: Array, options: TrainingOptions
    ) -> None:
        self._calibrates = not options.textbook
        kin, self._places = excerpt.kin[checked], excerpt.places[checked]
        self._labels, self._folds = examples.sample.labels[kin], examples.folds[kin]
        self._weights = examples.weights_of(self._labels)
        cells = np.column_stack([self._places // _EVIDENCE_CELL, examples.groups[kin]])
        self._units = np.unique(cells, axis=0, return_inverse=True)[1]
        self.can_check = len(kin) >= _LEAST_HELD_OUT and np.ptp(self._labels) > 0
        self._regions = examples.sample.regions[kin]

    def headroom(self, shares: Array, pixels: Array | slice = slice(None)) -> float:
        return headroom((shares.argmax(axis=0) != self._labels)[pixels], self._regions[pixels])

    def accuracy(self, shares: Array) -> float:
        return float(np.average(shares.argmax(axis=0) == self._labels, weights=self._weights))

    def select(self, answers: Array, levels: list[int], priors: Array) -> _Selection:
        """`answers` are shaped (candidates, levels, classes, pixels)."""
        if not self.can_check:
            scores = _log(answers[0]) - _log(priors)[:, None]
            return _Selection(np.ones(1), levels[0], np.ones(MOST_LEVELS + 1), scores)
        errors = brier_scores(answers.swapaxes(2, 3), self._labels)[:, levels].mean(axis=1)

        def pool(pixels: Array) -> Pool:
            return fit_average(
                errors[:, pixels].mean(axis=1), effective_groups(self._units[pixels])
            )

        fair = np.empty(answers.shape[1:], np.float32)
        for others, own in splits(self._folds):
            fair[..., own] = pool(others).average(answers[..., own])
        calibrators = [
            Calibrator(shares, self._labels, averaged=level > 0 or len(answers) > 1)
            for level, shares in enumerate(fair)
        ]

        def tune(pixels: Array) -> tuple[int, list[Tempering]]:
            worth = effective_groups(self._units[pixels])
            tunings = [each.fit(pixels, worth) for each in calibrators]
            left = min(self.headroom(answers[0, level], pixels) for level in levels)
            return min(levels, key=lambda k: tunings[k].loss + level_cost(k, left)), tunings

        level, tunings = tune(everyone := np.ones(len(self._labels), bool))
        for others, own in splits(self._folds):
            their_level, theirs = tune(others)
            for shares, tuning in zip(fair, theirs, strict=True) if self._calibrates else ():
                shares[:, own] = sharpen(shares[:, own], tuning.sharpness)
            fair[level][:, own] = fair[their_level][:, own]
        sharpness = [each.sharpness for each in tunings]
        padded = np.pad(sharpness, (0, MOST_LEVELS + 1 - len(sharpness)), mode="edge")
        return _Selection(pool(everyone).weights, level, padded, _log(fair) - _log(priors)[:, None])

    def held_out(self, scores: Array) -> HeldOut:
        return HeldOut(
            self._labels, scores.swapaxes(1, 2), self._weights, self._regions, self._places
        )


def _log(shares: Array) -> Array:
    return np.log(np.maximum(shares, 1e-30, dtype=float))
