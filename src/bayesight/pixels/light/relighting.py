"""The gain and offset of each band that bring a scene's pixels closest to known surfaces.

The surfaces are heavy-tailed components whose shares are free, so a change in how much there is
of each is no reason to change the light.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from bayesight.models import GaussianClasses
from bayesight.types import Array

MOST_SCALE = 16
_FREEDOM = 8
_SHARE_ROUNDS = 12
_MOST_ROUNDS = 20
_SETTLED = 0.003  # nats a pixel
_LEARNING_ROUNDS = 8
# The part of a class's own covariance that its surface keeps, so that a flat colour is no spike.
_KEPT = 0.05


@dataclass(frozen=True, eq=False)
class LightFit:
    """How well `rows * scale + shift` fit the surfaces."""

    scale: Array
    shift: Array
    scores: Array
    """The log density of each row as it was given."""
    memberships: Array
    """(rows, surfaces)"""
    distances: Array
    """(rows, surfaces), squared."""

    @classmethod
    def of(cls, surfaces: GaussianClasses, rows: Array, scale: Array, shift: Array) -> LightFit:
        distances = surfaces.squared_distances(rows * scale + shift)
        tails = (_FREEDOM + len(scale)) * np.log1p(distances / _FREEDOM)
        logs = np.log(scale).sum() - (surfaces.factors[1] + tails) / 2
        peaks = logs.max(axis=1)
        densities, shares = np.exp(logs - peaks[:, None]), np.ones(logs.shape[1])
        for _ in range(_SHARE_ROUNDS):
            shares = shares * (1 / (densities @ shares) @ densities) / len(rows) + 1e-6
        totals = densities @ shares
        memberships = densities * shares / totals[:, None]
        return cls(scale, shift, peaks + np.log(totals), memberships, distances)

    @property
    def nearest(self) -> Array:
        return self.distances.min(axis=1)

    @property
    def usual(self) -> Array:
        """False for rows that lie far out, as clouds do. They have no say in the light."""
        return self.nearest <= max(5 * float(np.median(self.nearest)), 3 * len(self.scale) + 10)

    @property
    def weights(self) -> Array:
        """Those of expectation-maximisation for Student-t components."""
        pull = (_FREEDOM + len(self.scale)) / (_FREEDOM + self.distances)
        return self.memberships * pull * self.usual[:, None]

    def lead(self, other: LightFit) -> float:
        """In nats a pixel, over the rows that either explains."""
        return float(np.mean((self.scores - other.scores)[self.usual | other.usual]))


def learn_surfaces(classes: GaussianClasses, rows: Array) -> GaussianClasses:
    """The classes as a whole scene shows them, mixed and unlabelled pixels included.

    Labels are drawn on clean examples, and a light fitted to those would squeeze any scene.
    """
    surfaces, size = classes, classes.n_features
    for _ in range(_LEARNING_ROUNDS):
        fit = LightFit.of(surfaces, rows, np.ones(size), np.zeros(size))
        counts = fit.usual @ fit.memberships
        means, covariances = classes.means.copy(), classes.covariances.copy()
        for k, weights in enumerate(fit.weights.T):
            means[k] += weights @ (rows - means[k]) / (weights.sum() + 1)
            away, prior = rows - means[k], size + 2 + _KEPT * counts[k]
            covariances[k] = (away.T * weights @ away + prior * covariances[k]) / (
                counts[k] + prior
            )
        surfaces = replace(classes, means=means, covariances=covariances)
    return surfaces


def refine(surfaces: GaussianClasses, rows: Array, start: LightFit, ways: Array) -> LightFit:
    """The likeliest light that differs from none only along `ways`.

    Each column of `ways` is a change to every band's scale and then to every band's shift.
    """
    fit = LightFit.of(surfaces, rows, *_step(surfaces, rows, start, ways))
    for _ in range(_MOST_ROUNDS):
        last, fit = fit, LightFit.of(surfaces, rows, *_step(surfaces, rows, fit, ways))
        if fit.lead(last) < _SETTLED:
            break
    return fit


def _step(
    surfaces: GaussianClasses, rows: Array, fit: LightFit, ways: Array
) -> tuple[Array, Array]:
    """With memberships fixed, the log likelihood is a quadratic plus the log of each scale."""
    size, whiten = rows.shape[1], surfaces.factors[0]
    design = np.hstack([rows, np.ones_like(rows)])
    curvature, pull = np.zeros((2 * size, 2 * size)), np.zeros(2 * size)
    for weights, mean, precision in zip(
        fit.weights.T / fit.usual.sum(), surfaces.means, whiten.swapaxes(1, 2) @ whiten, strict=True
    ):
        curvature += np.tile(precision, (2, 2)) * (design.T * weights @ design)
        pull += np.tile(precision @ mean, 2) * (weights @ design)
    none, scale = np.repeat([1.0, 0.0], size), fit.scale
    for _ in range(3):  # Newton's method
        bent = curvature + np.diag(np.pad(scale**-2, (0, size)))
        slope = pull + np.pad(2 / scale, (0, size)) - bent @ none
        light = none + ways @ np.linalg.lstsq(ways.T @ bent @ ways, ways.T @ slope)[0]
        scale = np.clip(light[:size], np.maximum(scale / 4, MOST_SCALE**-2), MOST_SCALE)
    return scale, light[size:]
