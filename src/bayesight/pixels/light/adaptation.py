"""Telling a change of light from a change of what is in the scene."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayesight.models import GaussianClasses, fill_gaps
from bayesight.models.sampling import subsample
from bayesight.pixels.light.correction import Light
from bayesight.pixels.light.relighting import MOST_SCALE, LightFit, refine
from bayesight.pixels.light.surfaces import LEAST_PIXELS, Surfaces, complete_sample
from bayesight.pixels.sampling.survey import PERCENTILES
from bayesight.types import Array

_FITTED_PIXELS, _SEARCHED_PIXELS = 1024, 256
_GAINS = 2 ** np.linspace(-2, 2, 9)
# The evidence that a light needs, in nats a pixel. Neighbours are near copies and every field has
# its own tint, so no number of pixels makes a smaller lead mean anything.
_LEAD, _LEAD_IN_ONE_BAND, _LEAD_PER_UNKNOWN = 0.1, 0.35, 0.04
# A part of a scene has more of a tint than the whole, and a light of each band's own fits it best.
_LEAD_OF_A_PLACE = 0.3
_LEAST_DISCOUNT, _NEARLY = 0.2, 0.9
_STRICTNESS_WITHOUT_SURFACES = 3
_MOST_DISSENT = 1.7
# How far the ends and middles of the bands lie from those in training, as a share of their ranges.
_SAME, _CLOSE, _ALIKE, _SIMILAR = 0.01, 0.02, 0.06, 0.13
_MOST_GAIN, _MODEST, _SLIGHT = 2.5, 0.25, 0.02
_LITTLE_STRAIN, _MOST_STRAIN = 0.03, 0.35
_MOST_CLIPPED = 0.2
_WELL_INSIDE, _WELL_OUTSIDE = 0.5, 2.5  # in squared distance a band
_FEW_MOVED, _MANY_MOVED = 0.03, 0.15
_NOISE_WEIGHT = 15


@dataclass(frozen=True, eq=False)
class Finding:
    """A light that explains a scene far better than that of the training scene."""

    light: Light
    doubt: str
    """Why it cannot be relied on; empty if it can."""
    matters: bool
    """Whether it moves many pixels to other classes."""
    helps: bool
    """Whether it changes the map by more than its own error would."""


def find_light(
    surfaces: Surfaces, classes: GaussianClasses, percentiles: Array, rows: Array
) -> Finding | None:
    """`percentiles` are those of the training scene, and `rows` a survey of this one."""
    present = np.flatnonzero(np.isfinite(rows[:, surfaces.bands]).mean(axis=0) > 0.5)
    bands = surfaces.bands[present]
    complete = rows[np.isfinite(rows[:, bands]).all(axis=1)]
    sample = complete_sample(complete[:, bands], _FITTED_PIXELS)
    if not len(bands) or len(sample) < LEAST_PIXELS:
        return None
    components = surfaces.components.select(present)
    search = _LightSearch(components, percentiles[:, bands], complete[:, bands], sample)
    fit = search.likeliest(1 if surfaces.learned else _STRICTNESS_WITHOUT_SURFACES)
    if fit is None:
        return None
    few = subsample(complete, _FITTED_PIXELS)
    light = _on_every_band(search.light(fit), bands, classes, few)
    before, after = (classes.log_likelihood(each).argmax(axis=1) for each in (few, light.undo(few)))
    moved = float(np.mean(before != after))
    matters, error = moved > _MANY_MOVED, _FEW_MOVED + search.strain(fit)
    helps = matters or moved > error or (light.is_one_gain and abs(light.gain[0] - 1) > _SLIGHT)
    return Finding(light, search.doubt(fit, matters), matters, helps)


class _LightSearch:
    """Works in units in which the surfaces together have a mean of 0 and a variance of 1."""

    def __init__(
        self, surfaces: GaussianClasses, percentiles: Array, everything: Array, sample: Array
    ) -> None:
        variances = np.diagonal(surfaces.covariances, axis1=1, axis2=2).mean(axis=0)
        self._centre = centre = surfaces.means.mean(axis=0)
        self._spread = spread = np.sqrt(surfaces.means.var(axis=0) + variances)
        self._surfaces = replace(
            surfaces,
            means=(surfaces.means - centre) / spread,
            covariances=surfaces.covariances / np.outer(spread, spread),
        )
        self._rows, self._size = (sample - centre) / spread, len(centre)
        self._few = subsample(self._rows, _SEARCHED_PIXELS)
        self._zero = -centre / spread
        self._known = (percentiles - centre) / spread
        self._found = (np.percentile(everything, PERCENTILES, axis=0) - centre) / spread
        self._reach = np.maximum(self._known[2] - self._known[0], 1)
        self._piled = np.mean(everything == everything.max(axis=0), axis=0) > _MOST_CLIPPED
        self._as_given = LightFit.of(self._surfaces, self._rows, *self._one_gain(1))

    def light(self, fit: LightFit) -> Light:
        offset = (self._zero - fit.shift) / fit.scale - self._zero
        return Light(1 / fit.scale, np.where(np.abs(offset) > 1e-6, offset * self._spread, 0))

    def likeliest(self, strictness: float) -> LightFit | None:
        """The best of five kinds of light, if any of them has the lead that it needs."""
        size, free = self._size, np.eye(2 * self._size)
        offsets = free[:, size:]
        gains = free[:, :size] - offsets * self._zero
        gain = gains.sum(axis=1, keepdims=True)
        fit_from = partial(refine, self._surfaces, self._rows)

        simple = fit_from(self._best([self._one_gain(each) for each in _GAINS]), gain)
        starts = self._one_gain(1), (simple.scale, simple.shift), self._same_mix()
        loose = [fit_from(self._best(some), free) for some in (starts[:2], starts[2:])]
        # A flat colour fits ever better as it is stretched, which says nothing of the light.
        loose = [fit for fit in loose if fit.scale.max() < MOST_SCALE]
        fits, per_unknown = {1: simple}, strictness * _LEAD_PER_UNKNOWN
        if loose:
            fits[2 * size] = loosest = max(loose, key=lambda fit: fit.lead(self._as_given))
            per_unknown += min(map(self.strain, fits.values()))
            if size > 1 and loosest.lead(simple) > _LEAST_DISCOUNT * per_unknown * (size - 1):
                fits[size] = fit_from(loosest, gains)
                fits[size + 1] = fit_from(loosest, np.hstack([gain, offsets]))
        if size >= 3 and (best := max(fit.lead(self._as_given) for fit in fits.values())) > 1:
            lifted = fit_from(self._best(self._one_offset()), offsets @ (1 / self._spread[:, None]))
            rivals = lifted.lead(self._as_given) > _NEARLY * best and lifted.lead(simple) > _LEAD
            if rivals and self._dissent(lifted) <= _MOST_DISSENT:
                fits[1] = lifted

        least = strictness * (_LEAD if size > 1 else _LEAD_IN_ONE_BAND)
        leads = {unknowns: fit.lead(self._as_given) for unknowns, fit in fits.items()}
        needs = {
            n: (least + per_unknown * (n - 1)) * self._discount(fit) + 4 * n / len(self._rows)
            for n, fit in fits.items()
        }
        if not (able := [n for n in fits if leads[n] > needs[n]]):
            return None
        # One unknown is by far the best determined, so any other light must earn its place.
        costs = {n: per_unknown * (n + size * (n > 1)) / 2 for n in able}
        unlikeness = {n: self._unlikeness(fits[n]).mean() for n in able}
        n = max(able, key=lambda n: leads[n] - costs[n] - unlikeness[n])
        fit, is_a_part = fits[n], size > 1 and unlikeness[n] > _ALIKE
        if is_a_part and leads[n] < needs[n] + _LEAD_OF_A_PLACE * min(n, 2):
            return None
        return None if self._dissent(fit) > _MOST_DISSENT or self._only_stretches(fit) else fit

    def _one_gain(self, gain: float) -> tuple[Array, Array]:
        """The scale and shift that undo this gain on every band."""
        return np.full(self._size, 1 / gain), self._zero * (1 - 1 / gain)

    def _one_offset(self) -> list[tuple[Array, Array]]:
        """For each surface, those that undo one offset on every band if it is the commonest."""
        offsets = np.mean((self._found[1] - self._surfaces.means) * self._spread, axis=1)
        return [(np.ones(self._size), -offset / self._spread) for offset in offsets]

    def _same_mix(self) -> tuple[Array, Array]:
        """Those that would be right if the scene had the training scene's mix of classes."""
        known, found = (np.ptp(each, axis=0) for each in (self._known, self._found))
        scale = np.divide(known, found, out=np.ones(self._size), where=known * found > 0)
        return scale, self._known[1] - scale * self._found[1]

    def _best(self, starts: Sequence[tuple[Array, Array]]) -> LightFit:
        scores = [LightFit.of(self._surfaces, self._few, *start).scores.mean() for start in starts]
        return LightFit.of(self._surfaces, self._rows, *starts[int(np.argmax(scores))])

    def _unlikeness(self, fit: LightFit) -> Array:
        """Of the low ends, the middles and the high ends."""
        gaps = (self._found * fit.scale + fit.shift - self._known) / self._reach
        return np.asarray(np.abs(gaps).mean(axis=1))

    def _discount(self, fit: LightFit) -> float:
        """It is evidence too if a light gives the bands the ranges that they had in training."""
        before = np.median(self._unlikeness(self._as_given))  # a cloud moves only one end
        after = self._unlikeness(fit).mean() + _SAME
        return float(max(after / max(before, after), _LEAST_DISCOUNT))

    def _dissent(self, fit: LightFit) -> float:
        """The mean odds against a light, which are at most 1 if it is true.

        More means that a part of the scene is as it was, so what has changed is on the ground.
        """
        odds = np.exp(np.minimum(self._as_given.scores - fit.scores, 3))
        return float(odds[fit.usual | self._as_given.usual].mean())

    def _only_stretches(self, fit: LightFit) -> bool:
        """An empty field of view is more even than its class, and is not therefore dimmer."""
        distance = np.median(self._as_given.nearest) / self._size
        if np.median(fit.scale) < 1 + _MODEST or (distance > _WELL_OUTSIDE and self._size >= 3):
            return False
        inside = self._as_given.nearest.mean() < _WELL_INSIDE * self._size
        unlike = self._unlikeness(fit).mean() > _SIMILAR
        return bool(unlike or (inside and not self.light(fit).is_one_gain))

    def _could_be_unchanged(self) -> bool:
        """A part keeps within the training ranges, and a bright patch leaves their low ends."""
        beyond = np.maximum(self._known[0] - self._found[0], self._found[2] - self._known[2])
        inside = (beyond < _SIMILAR * self._reach).all()
        return bool(inside or self._unlikeness(self._as_given)[0] < _ALIKE)

    def strain(self, fit: LightFit) -> float:
        """How far each surface's pixels are from its shape: a divergence, in nats a band."""
        rows, size, total = self._rows * fit.scale + fit.shift, self._size, 0.0
        counts = fit.usual @ fit.memberships
        for k, weights in enumerate(fit.weights.T):
            away = (rows - self._surfaces.means[k]) @ self._surfaces.factors[0][k].T
            prior = 4 * size  # a few pixels cannot show a shape
            shape = (away.T * weights @ away + prior * np.eye(size)) / (counts[k] + prior)
            total += counts[k] * (np.trace(shape) - np.linalg.slogdet(shape)[1] - size) / 2
        return float(total / counts.sum() / size)

    def doubt(self, fit: LightFit, matters: bool) -> str:
        light, (_, median, top) = self.light(fit), self._found
        level = np.minimum(np.abs(median - self._zero), 2 * self._reach)
        change = np.abs(median * fit.scale + fit.shift - median) / np.maximum(level, 1)
        modest = max(np.abs(light.gain - 1).max(), change.max()) <= _MODEST
        unlikeness, strain = self._unlikeness(fit).mean(), self.strain(fit)
        if modest and not matters:
            return ""
        if np.abs(np.log(light.gain)).max() > np.log(_MOST_GAIN):
            return "that is too much for a change of light"
        cut_off = top * fit.scale + fit.shift < self._known[2] - _SIMILAR * self._reach
        if (self._piled & cut_off & (top > self._known[2])).any():
            return "much of it is saturated"
        if strain > _MOST_STRAIN:
            return "even so it is unlike the training image"
        # In one band, a dark class alone looks much like the whole scene in less light.
        if self._size == 1 and np.median(self._as_given.nearest) < _WELL_OUTSIDE:
            sure = unlikeness < (_CLOSE if self._could_be_unchanged() else _ALIKE)
        # Three bands confirm one gain or offset. Anything freer can also lay one class on another.
        elif light.is_one_gain or light.is_one_offset:
            sure = self._size >= 3 or unlikeness < _SIMILAR
        else:
            sure = unlikeness < (_SIMILAR if modest and strain < _LITTLE_STRAIN else _ALIKE)
        return "" if sure else "its mix of classes is too different to be sure of that"


def _on_every_band(light: Light, bands: Array, classes: GaussianClasses, rows: Array) -> Light:
    """The other bands take the light that brings them to what these bands predict of them."""
    gain = np.interp(range(classes.n_features), bands, light.gain)
    offset = np.zeros(classes.n_features)
    offset[bands] = light.offset
    used = np.flatnonzero(classes.used)
    if len(used) == len(bands) or light.is_one_gain:
        return Light(gain, offset)
    as_one = replace(
        classes, owners=0 * classes.owners, weights=classes.weights / classes.n_classes
    )
    mean, covariance = as_one.select(used).class_gaussian(0)
    known = np.where(np.isin(used, bands), Light(gain, offset).undo(rows)[:, used], np.nan)
    for band, predicted in zip(used, fill_gaps(known, mean, covariance).T, strict=True):
        seen = np.isfinite(rows[:, band])
        if band not in bands and seen.sum() >= LEAST_PIXELS:
            found, expected = rows[seen, band], predicted[seen]
            # A band that the others say little about keeps the gain of its neighbours.
            (variance, excess), (_, rest) = np.cov(expected, found - gain[band] * expected)
            noise = max(rest - excess**2 / variance, 0) if variance else 1
            slope = gain[band] + excess / (variance + _NOISE_WEIGHT * noise)
            gain[band] = np.clip(slope, gain[band] / 2, gain[band] * 2)
            offset[band] = found.mean() - gain[band] * expected.mean()
    return Light(gain, offset)
