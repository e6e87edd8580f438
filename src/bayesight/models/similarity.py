"""Class models that compare a sample with stored examples, in a space learned from the labels.

Rows are complete and on comparable scales; those of one group never vouch for each other.
The compiler is loaded only when one is used.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesight.models.covariance import pooled_covariance
from bayesight.models.likelihood import Likelihood, has_form, require
from bayesight.models.missing import class_moments
from bayesight.models.priors import posteriors
from bayesight.models.scores import brier_scores
from bayesight.types import Array

# The space and the smoothing are learned from the first rows, so rows must come shuffled.
_TRIAL_ROWS = 1000
# A kernel system takes cubic time, so more rows are split into parts whose answers are averaged.
_PART_ROWS = 5000
_RIDGES = (0.01, 0.1, 1.0)
_POWERS = (2.0, 4.0, 8.0, 14.0)
_RELEVANCE_RIDGE = 0.05
# No direction is weighted below this share of the mean, in squared length.
_LEAST_RELEVANCE = 0.01
_CHUNK = 256


@dataclass(frozen=True, eq=False)
class KernelDiscriminant(Likelihood):
    """LDA in the space of a row's similarities to the examples (kernel Fisher analysis)."""

    weights: Array
    """(features,): how much a step in each counts towards the distance."""
    examples: Array
    """(examples, features), already weighted, float32."""
    slopes: Array
    """(examples, classes)"""
    intercepts: Array

    @classmethod
    def fit(cls, rows: Array, labels: Array, groups: Array, n_classes: int) -> KernelDiscriminant:
        targets = _targets(labels, n_classes)
        trial = rows[:_TRIAL_ROWS], targets[:_TRIAL_ROWS]
        weights = np.ones(rows.shape[1])
        for _ in range(2):
            gradients = _gradients(trial[0] * weights, trial[1]) * weights
            weights = _relevant(np.sum(gradients**2, axis=0))
        weights /= np.abs(trial[0][:200, None] - trial[0][:200]).mean(axis=(0, 1)) @ weights or 1
        examples = np.ascontiguousarray(rows * weights, np.float32)
        first = examples[:_TRIAL_ROWS], trial[1], groups[:_TRIAL_ROWS]
        ridge = min(_RIDGES, key=lambda each: np.sum(_regress(*first, each)[1] ** 2))
        parts = np.array_split(np.arange(len(rows)), -(-len(rows) // _PART_ROWS))
        solved = [_regress(examples[part], targets[part], groups[part], ridge) for part in parts]
        coefficients, residuals = map(np.vstack, zip(*solved, strict=True))
        # Each row's scores as they would be without its group overlap as those of new rows do.
        moments = class_moments(targets - residuals, labels, n_classes)
        means = np.array([own.mean for own in moments])
        # Leaving a row out itself shifts its scores by about 1 / n, which must not count.
        pull = np.linalg.solve(pooled_covariance(moments) + np.eye(n_classes) / len(rows), means.T)
        slopes = (coefficients @ pull / len(parts)).astype(np.float32)
        return cls(weights, examples, slopes, -np.sum(means * pull.T, axis=1) / 2)

    def log_likelihood(self, rows: Array) -> Array:
        out, slopes = np.empty((len(rows), len(self.intercepts))), self.slopes
        for start in range(0, len(rows), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            out[chunk] = _similarities(self.examples, rows[chunk] * self.weights).T @ slopes
        return out + self.intercepts

    @property
    def n_classes(self) -> int:
        return len(self.intercepts)

    @property
    def n_features(self) -> int:
        return int(self.examples.shape[1])

    def check(self) -> None:
        count, size = self.examples.shape
        require(
            has_form(self.examples, count, size, dtype=np.float32)
            and has_form(self.weights, size)
            and has_form(self.slopes, count, self.n_classes, dtype=np.float32)
            and has_form(self.intercepts, self.n_classes),
            "kernels",
        )


@dataclass(frozen=True, eq=False)
class KernelDensity(Likelihood):
    """Parzen's estimate with a long-tailed kernel, as wide as the nearest example is far."""

    metric: Array
    """(features, features): rows are multiplied by it."""
    examples: Array
    """(examples, features), already multiplied, float32."""
    owners: Array
    power: Array
    """(1,): how fast the kernel falls off."""

    @classmethod
    def fit(cls, rows: Array, labels: Array, groups: Array, n_classes: int) -> KernelDensity:
        trial = rows[:_TRIAL_ROWS]
        gradients = _gradients(trial, _targets(labels, n_classes)[:_TRIAL_ROWS])
        values, vectors = np.linalg.eigh(gradients.T @ gradients)
        metric = vectors * _relevant(values.clip(min=0))
        # In units of the narrowest kernel: a third of the usual distance to a fourth neighbour.
        fourth = np.sort(_distances(trial @ metric), axis=1)[:, min(4, len(trial) - 1)]
        metric /= np.sqrt(0.1 * (np.median(fourth) ** 2 + 1e-3))
        examples, owners = np.ascontiguousarray(rows @ metric, np.float32), labels.astype(np.int64)
        tried, shares = examples[: 2 * _TRIAL_ROWS], np.bincount(labels) / len(labels)
        scores = _densities(tried, examples, owners, np.array(_POWERS), groups)
        losses = brier_scores(posteriors(scores, shares), labels[: len(tried)]).sum(axis=1)
        return cls(metric, examples, owners, np.array([_POWERS[losses.round(3).argmin()]]))

    def log_likelihood(self, rows: Array) -> Array:
        return _densities(rows @ self.metric, self.examples, self.owners, self.power)[0]

    @property
    def n_classes(self) -> int:
        return int(self.owners.max()) + 1

    @property
    def n_features(self) -> int:
        return int(self.examples.shape[1])

    def check(self) -> None:
        count, size = self.examples.shape
        require(
            has_form(self.examples, count, size, dtype=np.float32)
            and has_form(self.metric, size, size)
            and has_form(self.power, 1)
            and has_form(self.owners, count, dtype=np.int64)
            and np.bincount(self.owners).all(),
            "kernels",
        )


def _planes(rows: Array) -> Array:
    from bayesight.kernels.lanes import LANES

    planes = np.zeros((rows.shape[1], -(-len(rows) // LANES) * LANES), np.float32)
    planes[:, : len(rows)] = rows.T
    return planes


def _similarities(examples: Array, rows: Array) -> Array:
    from bayesight.kernels.gaussian.similarity import laplace_similarities

    planes = _planes(rows)
    out = np.empty((len(examples), planes.shape[1]), np.float32)
    laplace_similarities(planes, examples, out)
    return out[:, : len(rows)]


def _densities(
    rows: Array, examples: Array, owners: Array, powers: Array, groups: Array | None = None
) -> Array:
    """Log densities shaped (powers, samples, classes)."""
    from bayesight.kernels.gaussian.similarity import sum_neighbours

    planes, counts = _planes(rows), np.bincount(owners)
    sums = np.empty((len(powers) * len(counts), planes.shape[1]), np.float32)
    skipped = _planes(np.empty((0, 1)) if groups is None else groups[:, None])
    sum_neighbours(planes, examples, owners, powers.astype(np.float32), skipped, sums)
    sums = sums.reshape(len(powers), len(counts), -1)[..., : len(rows)]
    return np.log(sums.transpose(0, 2, 1) / counts + 1e-35)


def _targets(labels: Array, n_classes: int) -> Array:
    indicators = np.eye(n_classes)[labels]
    return indicators - indicators.mean(axis=0)


def _regress(examples: Array, targets: Array, groups: Array, ridge: float) -> tuple[Array, Array]:
    """Kernel ridge regression: its coefficients, and its residuals with each group left out."""
    from scipy.linalg import lapack  # slow to import, and only training needs it

    system = _similarities(examples, examples).astype(np.float64).T
    system[np.diag_indices(len(system))] += ridge
    factor = lapack.dpotrf(system, lower=True, overwrite_a=True)[0]
    inverse = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    coefficients = inverse.T @ (inverse @ targets)
    residuals = coefficients / np.einsum("ij,ij->j", inverse, inverse)[:, None]
    for group in np.flatnonzero(np.bincount(groups) > 1):
        own = np.flatnonzero(groups == group)
        residuals[own] = np.linalg.solve(inverse[:, own].T @ inverse[:, own], coefficients[own])
    return coefficients, residuals


def _distances(rows: Array) -> Array:
    lengths = np.sum(rows**2, axis=1)
    return np.sqrt(np.maximum(lengths[:, None] + lengths - 2 * rows @ rows.T, 0))


def _gradients(rows: Array, targets: Array) -> Array:
    """The slopes of a smooth fit to the classes, at every row and for every class.

    They point where the class changes, so their mean outer product is a metric that ignores
    whatever else varies.
    """
    from scipy.linalg import cho_factor, cho_solve

    distances = _distances(rows)
    width = 2 * distances.mean() or 1
    similarities = np.exp(distances / -width)
    system = similarities + _RELEVANCE_RIDGE * np.eye(len(rows))
    coefficients = cho_solve(cho_factor(system, overwrite_a=True), targets)
    pulls = similarities / np.where(distances > 1e-4 * width, distances, np.inf)
    return np.vstack(
        [pulls @ (own[:, None] * rows) - (pulls @ own)[:, None] * rows for own in coefficients.T]
    )


def _relevant(squares: Array) -> Array:
    return np.sqrt(squares / (squares.mean() or 1) + _LEAST_RELEVANCE)
