"""Samples laid out for the mixture kernels, and the statistics that one pass over them gives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayesight.kernels.gaussian.mixture import BLOCK, sum_complete, sum_uncorrelated
from bayesight.models.covariance import spreads, whitening
from bayesight.models.gaussian import LOG_TWO_PI, GaussianClasses
from bayesight.models.missing import expectation, has_many_gaps, same_columns
from bayesight.run import ordered_map
from bayesight.types import Array

_CHUNK_ROWS = 2**17
# With this many rows, a pattern of gaps repays a call of the vector kernel to itself.
_COMMON_PATTERN = 512
_SOFT, _HARD = 0.5, 1e30
_CHUNK_VALUES = 2**22
# A component does not complete the rows in which it has a smaller share than this.
_LEAST_SHARE = 1e-6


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
        return self.products - self.sums[:, :, None] * self._steps[:, None, :]


@dataclass(frozen=True)
class _Pass:
    correlated: bool
    """Whether the components' correlations count."""
    cross_products: bool
    """Whether new ones are measured."""
    sharpness: float


class Samples:
    """Standardised rows, in which NaN marks a gap. Results do not depend on the threads."""

    def __init__(self, rows: Array) -> None:
        self.rows = rows
        missing = np.isnan(rows)
        self.gaps = int(missing.sum())
        self._chunks: list[Callable[[Components, _Pass], Statistics]] = []
        rare = []
        for alike in same_columns(missing.T) if self.gaps else [np.arange(len(rows))]:
            known = np.flatnonzero(~missing[alike[0]])
            if len(known) < rows.shape[1] and len(alike) < _COMMON_PATTERN:
                rare.append(alike)
                continue
            for start in range(0, len(alike), _CHUNK_ROWS):
                blocks = _in_blocks(rows[alike[start : start + _CHUNK_ROWS]][:, known])
                self._chunks.append(partial(_sum_pattern, blocks, known))
        others = np.concatenate(rare) if rare else np.empty(0, int)
        self.slow = has_many_gaps(missing[others])
        """Whether a pass that uses correlations takes many times that of complete rows."""
        for start in range(0, len(others), step := _CHUNK_VALUES // rows.shape[1]):
            self._chunks.append(_RareGaps(rows[others[start : start + step]]))

    def __len__(self) -> int:
        return len(self.rows)

    def expect(self, components: Components, diagonal: bool = False) -> Statistics:
        """One pass. With `diagonal`, correlations are neither used nor measured."""
        return self._sum(components, _Pass(not diagonal, not diagonal, _SOFT))

    def assign(self, centres: Array, diagonal: bool = True) -> Statistics:
        """One pass that gives each sample wholly to its nearest centre."""
        count, size = centres.shape
        spheres = Components(np.ones(count), centres, np.tile(np.eye(size), (count, 1, 1)))
        return self._sum(spheres, _Pass(False, not diagonal, _HARD))

    def _sum(self, components: Components, kind: _Pass) -> Statistics:
        rounded = replace(components, means=components.means.astype(np.float32).astype(float))
        threads = None if len(self) > 2 * _CHUNK_ROWS else 1
        parts = ordered_map(lambda chunk: chunk(rounded, kind), self._chunks, threads)
        return sum(parts, next(parts))


def _outputs(count: int, size: int) -> tuple[Array, Array, Array]:
    return np.zeros(count), np.zeros((count, size)), np.zeros((count, size, size))


def _mirrored(lower: Array) -> Array:
    return lower + np.tril(lower, -1).transpose(0, 2, 1)


def _sum_pattern(blocks: Array, known: Array, model: Components, kind: _Pass) -> Statistics:
    """Samples that all have just the `known` features go through the vector kernel."""
    count, size = len(model.weights), len(known)
    complete = size == model.means.shape[1]
    covariances = model.covariances if complete else model.covariances[:, known][:, :, known]
    table = np.zeros((count, size * size + 1), np.float32)
    if kind.correlated:
        whiten, log_determinants = whitening(covariances)
        table[:, :-1] = whiten.reshape(count, -1)
    else:
        table[:, : -1 : size + 1] = 1 / spreads(covariances)
        log_determinants = 2 * np.log(spreads(covariances)).sum(axis=1)
    if kind.sharpness == _SOFT:  # in k-means, constants would only swamp tiny distances
        table[:, -1] = log_determinants + size * LOG_TWO_PI - 2 * np.log(model.weights)
    means = np.ascontiguousarray(model.means[:, known], np.float32)
    counts, sums, products = outputs = _outputs(count, size)
    likelihood = sum_complete(
        blocks, means, table, kind.correlated, kind.cross_products, kind.sharpness, *outputs
    )
    products = _mirrored(products)
    if not complete:
        # A gap's expectation is linear in the known features, so their sums imply its own.
        across = model.covariances[:, known]
        slopes = np.linalg.solve(covariances, across)
        slopes[:, :, known] = np.eye(size)
        left = model.covariances - across.mT @ slopes
        sums = np.einsum("ki,kij->kj", sums, slopes)
        products = slopes.mT @ products @ slopes + counts[:, None, None] * left
    return Statistics(model.means, counts, sums, products, likelihood)


class _RareGaps:
    """Rows whose patterns of gaps are too many to marginalise the components for each."""

    def __init__(self, rows: Array) -> None:
        self._rows, self._blocks = rows, _in_blocks(rows)

    def __call__(self, model: Components, kind: _Pass) -> Statistics:
        counts, sums, products = outputs = _outputs(*model.means.shape)
        if not kind.cross_products:
            variances = spreads(model.covariances) ** 2
            # In k-means, constants would only swamp tiny distances.
            costs = (kind.sharpness == _SOFT) * np.column_stack(
                [np.log(variances) + LOG_TWO_PI, -2 * np.log(model.weights)]
            )
            means, variances, costs = (t.astype("f4", "C") for t in (model.means, variances, costs))
            tables = means, variances, costs
            likelihood = sum_uncorrelated(self._blocks, *tables, kind.sharpness, *outputs)
            return Statistics(model.means, *outputs, likelihood)
        gaussians = GaussianClasses.single(model.means, model.covariances)
        joint = (gaussians.log_likelihood(self._rows) + np.log(model.weights)).T
        top = joint.max(axis=0)
        shares = np.exp((joint - top) * (2 * kind.sharpness))
        likelihood = float(np.sum(top + np.log(shares.sum(axis=0))))
        for k, own in enumerate(shares / shares.sum(axis=0)):
            weights, rows = own[own > _LEAST_SHARE], self._rows[own > _LEAST_SHARE]
            filled, uncertainty = expectation(rows, model.means[k], model.covariances[k], weights)
            counts[k], sums[k] = weights.sum(), weights @ filled
            products[k] = filled.T * weights @ filled + uncertainty
        return Statistics(model.means, *outputs, likelihood)


def _in_blocks(rows: Array) -> Array:
    count, size = rows.shape
    padded = np.zeros((count + -count % BLOCK, size + 1), np.float32)
    padded[:count, :size], padded[:count, size] = rows, 1
    return np.ascontiguousarray(padded.reshape(-1, BLOCK, size + 1).transpose(0, 2, 1))
