"""Expectation-maximisation on standardised samples: the steps, the restarts and the BIC search."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from bayesight.models.covariance import shrink_correlations
from bayesight.models.missing import imputed
from bayesight.models.mixture.expectation import Components, Samples, Statistics
from bayesight.models.mixture.kmeans import lloyd, spread_centres
from bayesight.models.mixture.space import LEAST_VARIANCE, ROUNDING
from bayesight.models.sampling import subsample
from bayesight.types import Array

COVARIANCES = ("full", "diagonal", "tied", "spherical")
# Starts compete on at most this many rows, and only the winner goes on to see them all.
TRIAL_ROWS = 16_384
_TRIAL_ITERATIONS = 20
_LLOYD_ITERATIONS = 10
# Where gaps are costly, the search runs on imputed rows and only these last steps on the true ones.
_POLISHING_ITERATIONS = 5
# The search ends when this many larger mixtures in a row are no better.
_PATIENCE = 2


@dataclass(frozen=True, eq=False)
class Solution:
    components: Components
    history: tuple[float, ...]
    """The mean log likelihood at each iteration; the last is that of `components`."""
    converged: bool
    bic: float


@dataclass(frozen=True, eq=False)
class EM:
    covariance: str
    floor: Array
    """The least variance of each feature."""
    scale: Array
    """Each feature's unit, which only spherical components care about."""
    tolerance: float = 1e-4
    iterations: int = 300
    restarts: int = 4
    seed: int = 0

    @property
    def _diagonal(self) -> bool:
        return self.covariance in ("diagonal", "spherical")

    @property
    def enough(self) -> int:
        """How many samples a component needs to estimate a covariance of its own."""
        return 4 if self._diagonal else 2 * (len(self.floor) + 1)

    def search(self, samples: Samples, counts: Iterable[int]) -> tuple[Solution, dict[int, float]]:
        """The run with the least BIC among these ascending sizes, and the BIC of each one tried."""
        if samples.slow and not self._diagonal:
            found, bics = self.search(Samples(imputed(samples.rows)), counts)
            polished = self.run(samples, found.components, _POLISHING_ITERATIONS)
            return replace(polished, converged=found.converged), bics
        trial = samples
        if len(samples) > TRIAL_ROWS:
            trial = Samples(subsample(samples.rows, TRIAL_ROWS, np.random.default_rng(self.seed)))
        runs: dict[int, Solution] = {}
        for count in counts:
            runs[count] = self._best_start(samples, trial, count)
            best = min(runs, key=lambda count: runs[count].bic)
            if count - best > _PATIENCE:
                break
        return runs[best], {count: run.bic for count, run in runs.items()}

    def _best_start(self, samples: Samples, trial: Samples, count: int) -> Solution:
        rng = np.random.default_rng([self.seed, count])
        starts = []
        for _ in range(self.restarts if count > 1 else 1):
            centres, seen = spread_centres(trial.rows, count, rng), trial
            if len(centres) < count:  # the rarest values are not among the trial rows
                centres, seen = spread_centres(samples.rows, count, rng), samples
            centres = lloyd(seen, centres, _LLOYD_ITERATIONS)[0]
            starts.append(self.maximise(seen.assign(centres, self._diagonal)))
        if len(starts) > 1:
            trials = [self.run(seen, start, _TRIAL_ITERATIONS) for start in starts]
            ranks = [(len(each.components.weights), each.history[-1]) for each in trials]
            starts = [starts[ranks.index(max(ranks))]]
        return self.run(samples, starts[0], self.iterations)

    def run(self, samples: Samples, components: Components, iterations: int) -> Solution:
        """Iterate from `components` until the mean log likelihood settles."""
        history: list[float] = []
        while True:
            statistics = samples.expect(components, self._diagonal)
            history.append(statistics.log_likelihood / len(samples))
            converged = len(history) > 1 and abs(history[-1] - history[-2]) < self.tolerance
            if converged or len(history) > iterations:
                break
            components = self.maximise(statistics)
        penalty = self.parameters(len(components.weights)) * np.log(len(samples))
        return Solution(
            components, tuple(history), converged, penalty - 2 * statistics.log_likelihood
        )

    def parameters(self, count: int) -> int:
        size = len(self.floor)
        triangle = size * (size + 1) // 2
        own = {"full": triangle, "diagonal": size, "tied": 0, "spherical": 1}[self.covariance]
        return count * (1 + size + own) - 1 + (triangle if self.covariance == "tied" else 0)

    def maximise(self, statistics: Statistics) -> Components:
        """The textbook step for sound components. One that has lost its samples is dropped."""
        alive = statistics.counts > 0.01
        counts, scatters = statistics.counts[alive], statistics.scatters[alive]
        total = counts.sum()
        pooled = scatters.sum(axis=0) / total
        if self.covariance == "tied":
            covariances = np.array([self._sound(pooled, total)] * len(counts))
        elif counts.min() < self.enough:  # the pooled covariance stands in for the samples lacked
            lacking = np.maximum(self.enough - counts, 0)[:, None, None]
            borrowed = lacking * self._sound(pooled, total)
            covariances = (scatters + borrowed) / (counts[:, None, None] + lacking)
        else:
            covariances = scatters / counts[:, None, None]
        means = statistics.means[alive]
        rounding = (ROUNDING * means) ** 2
        floor = np.maximum(self.floor, rounding.max(0) if self.covariance == "tied" else rounding)
        return Components(counts / total, means, self._constrain(covariances, floor))

    def _sound(self, pooled: Array, count: float) -> Array:
        if count >= self.enough:
            return pooled
        np.fill_diagonal(pooled, np.maximum(np.diag(pooled), self.floor))
        return shrink_correlations(pooled, count)

    def _constrain(self, covariances: Array, floor: Array) -> Array:
        """The likeliest covariances of the chosen form that are nowhere narrower than the floor."""
        variances = np.diagonal(covariances, axis1=1, axis2=2)
        if self.covariance == "spherical":
            units = (self.scale / self.scale.max()) ** 2
            shared = (variances * units).mean(axis=1, keepdims=True)
            variances = np.maximum(shared, (floor * units).max(axis=-1, keepdims=True)) / units
        if self._diagonal:
            return np.maximum(variances, floor)[:, :, None] * np.eye(len(self.floor))
        least = np.sqrt(np.maximum(floor, LEAST_VARIANCE * variances))
        least = least[:, :, None] * least[:, None, :]
        try:
            np.linalg.cholesky(covariances / least - np.eye(len(self.floor)))
        except np.linalg.LinAlgError:
            values, axes = np.linalg.eigh(covariances / least)
            return axes * np.maximum(values, 1)[:, None, :] @ axes.transpose(0, 2, 1) * least
        return covariances
