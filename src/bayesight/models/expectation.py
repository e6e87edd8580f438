"""Samples laid out for the mixture kernels, and the statistics that one pass over them gives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bayesight.kernels.mixture import BLOCK, sum_complete
from bayesight.kernels.mixture_gaps import sum_incomplete
from bayesight.models.covariance import spreads, whitening
from bayesight.models.gaussian import LOG_TWO_PI
from bayesight.threads import ordered_map
from bayesight.types import Array

_CHUNK_BLOCKS = 128
_CHUNK_ROWS = 2**13
_SOFT, _HARD = 0.5, 1e30


@dataclass(frozen=True, eq=False)
class Components:
    weights: Array
    means: Array
    covariances: Array


@dataclass(frozen=True, eq=False)
class Statistics:
    """Sums of deviations from `origins`, weighted by responsibility. Chunks merge with `+`."""

    origins: Array
    counts: Array
    sums: Array
    products: Array
    log_likelihood: float

    def __add__(self, other: Statistics) -> Statistics:
        return Statistics(
            self.origins,
            self.counts + other.counts,
            self.sums + other.sums,
            self.products + other.products,
            self.log_likelihood + other.log_likelihood,
        )

    @property
    def _steps(self) -> Array:
        return self.sums / np.maximum(self.counts, 1e-12)[:, None]

    @property
    def means(self) -> Array:
        return self.origins + self._steps

    @property
    def scatters(self) -> Array:
        """About the new means."""
        both = self.products + np.tril(self.products, -1).transpose(0, 2, 1)
        return both - self.sums[:, :, None] * self._steps[:, None, :]


class Samples:
    """Standardised rows, in which NaN marks a gap. Results do not depend on `threads`."""

    def __init__(self, rows: Array, threads: int | None = 1) -> None:
        self.rows, self._threads = rows, threads
        missing = np.isnan(rows)
        incomplete = missing.any(axis=1)
        self._blocks = _in_blocks(rows[~incomplete] if incomplete.any() else rows)
        patterns = missing[incomplete]
        order = np.lexsort(np.packbits(patterns, axis=1).T)
        self._incomplete = np.ascontiguousarray(rows[incomplete][order], np.float64)
        self._new_pattern: Array = np.any(np.diff(patterns[order], axis=0, prepend=False), axis=1)

    def __len__(self) -> int:
        return len(self.rows)

    def expect(self, components: Components, diagonal: bool = False) -> Statistics:
        """One pass. With `diagonal`, correlations are neither used nor measured."""
        return self._pass(components, not diagonal, not diagonal, _SOFT)

    def assign(self, centres: Array, diagonal: bool = True) -> Statistics:
        """One pass that gives each sample wholly to its nearest centre."""
        count, size = centres.shape
        spheres = Components(np.ones(count), centres, np.tile(np.eye(size), (count, 1, 1)))
        return self._pass(spheres, False, not diagonal, _HARD)

    def _pass(
        self, components: Components, correlated: bool, cross_products: bool, sharpness: float
    ) -> Statistics:
        count, size = components.means.shape
        means = np.ascontiguousarray(components.means, np.float32)
        origins, log_weights = means.astype(np.float64), np.log(components.weights)
        table = np.zeros((count, size * size + 1), np.float32)
        if correlated:
            whiten, log_determinants = whitening(components.covariances)
            table[:, :-1] = whiten.reshape(count, -1)
        else:
            deviations = spreads(components.covariances)
            table[:, : -1 : size + 1] = 1 / deviations
            log_determinants = 2 * np.log(deviations).sum(axis=1)
        constants = log_determinants + size * LOG_TWO_PI - 2 * log_weights
        table[:, -1] = constants if sharpness == _SOFT else 0  # they would swamp tiny distances

        jobs: list[Callable[..., float]] = []
        for start in range(0, len(self._blocks), _CHUNK_BLOCKS):
            blocks = self._blocks[start : start + _CHUNK_BLOCKS]
            jobs.append(partial(sum_complete, blocks, means, table, correlated, cross_products))
        for start in range(0, len(self._incomplete), _CHUNK_ROWS):
            chunk = slice(start, start + _CHUNK_ROWS)
            model = origins, np.ascontiguousarray(components.covariances), log_weights
            rows = self._incomplete[chunk], self._new_pattern[chunk]
            jobs.append(partial(sum_incomplete, *rows, *model))

        def run(job: Callable[..., float]) -> Statistics:
            outputs = np.zeros(count), np.zeros((count, size)), np.zeros((count, size, size))
            return Statistics(origins, *outputs, job(sharpness, *outputs))

        parts = ordered_map(run, jobs, self._threads if len(jobs) > 2 else 1)
        return sum(parts, next(parts))


def _in_blocks(rows: Array) -> Array:
    count, size = rows.shape
    padded = np.zeros((count + -count % BLOCK, size + 1), np.float32)
    padded[:count, :size], padded[:count, size] = rows, 1
    return np.ascontiguousarray(padded.reshape(-1, BLOCK, size + 1).transpose(0, 2, 1))
