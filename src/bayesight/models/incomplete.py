"""Many samples with gaps, laid out for the vector kernel. This module loads the compiler."""

from functools import cached_property

import numpy as np

from bayesight.kernels.gaussian import gaps as kernels
from bayesight.kernels.lanes import LANES
from bayesight.types import Array

# Float32 is trusted while cancellation magnifies its rounding (6e-8) by less than this.
MOST_MAGNIFICATION = 2e4
# In standard deviations. Values are cut off here so that their squares stay finite.
_FARTHEST = 1e12


def float32_will_do(covariances: Array, whiten: Array) -> bool:
    """Whether no feature is so nearly a combination of the others that float32 would lose it."""
    inflation = np.diagonal(covariances, axis1=-2, axis2=-1) * np.sum(whiten**2, axis=-2)
    return bool(inflation.max() < MOST_MAGNIFICATION)


class IncompleteSamples:
    """A sample's results never depend on the others. They come in the order of `samples`."""

    def __init__(
        self,
        planes: Array,
        missing: Array,
        centre: Array,
        spread: Array,
        features: Array | None = None,
        samples: Array | None = None,
    ) -> None:
        """Some `features` and `samples` of `planes`; `centre` and `spread` need only be rough."""
        features = np.arange(len(planes)) if features is None else features
        samples = np.arange(planes.shape[1]) if samples is None else samples
        counts = np.zeros(len(samples), np.uint16)
        kernels.count_gaps(missing, features, samples, counts)
        order = np.argsort(counts, kind="stable")  # a block takes as long as its worst lane
        self.samples, self.counts = samples[order], counts[order]
        self._widths = np.maximum.reduceat(self.counts, np.arange(0, len(order), LANES)).astype(int)
        self._size, rows = len(features), len(features) // 4 * 4 + 4
        self._blocks = np.zeros((len(self._widths), rows, LANES), np.float32)
        self._gaps = np.full((len(self._widths), self._widths[-1], LANES), rows - 1, np.uint32)
        self._centre, self._scale = centre, 1 / spread
        self._layout = features, self.samples.astype(np.uint64), self._centre, self._scale
        kernels.arrange(planes, missing, *self._layout, self._blocks, self._gaps)
        np.clip(self._blocks, -_FARTHEST, _FARTHEST, out=self._blocks)

    def measure(self, means: Array, whiten: Array) -> tuple[Array, Array]:
        """Squared distances from Gaussians, and what the gaps add to log det(2π covariance).

        Both broadcast to (Gaussians, samples). If the Gaussians `share` a covariance, each sample's
        gaps are left filled by the nearest.
        """
        shared = self.share(means, whiten)
        groups = enumerate([means] if shared else list(means[:, None]))
        found = [self._condition(own, whiten[k], np.empty(0, np.float32))[0] for k, own in groups]
        distances = np.concatenate([each[:-1] for each in found])
        return distances, np.array([each[-1] for each in found]) + self._log_units

    @staticmethod
    def share(means: Array, whiten: Array) -> bool:
        """Whether one factoring serves all these Gaussians."""
        lengths = np.sum(((means - means.mean(axis=0)) @ whiten[0].T) ** 2, axis=1)
        return bool((whiten == whiten[0]).all() and lengths.max() < MOST_MAGNIFICATION)

    def expect(self, mean: Array, whiten: Array, weights: Array) -> Array:
        """Fill the gaps by one Gaussian; returns the weighted sum of the covariance they keep."""
        padded = np.zeros(len(self._blocks) * LANES, np.float32)
        padded[: len(weights)] = weights
        lower = self._condition(mean[None], whiten, padded)[1][: self._size, : self._size]
        return (lower + np.tril(lower, -1).T) / np.outer(self._scale, self._scale)

    def paste(self, planes: Array) -> None:
        """Write the filled gaps into planes like those that the samples came from."""
        kernels.paste(self._blocks, self._gaps, *self._layout, planes)

    @cached_property
    def _log_units(self) -> Array:
        logs = np.pad(
            2 * np.log(self._scale) - np.log(2 * np.pi), (0, self._blocks.shape[1] - self._size)
        )
        return logs[self._gaps].sum(axis=1).ravel()[: len(self.samples)]

    def _condition(self, means: Array, whiten: Array, weights: Array) -> tuple[Array, Array]:
        spare = 0, self._blocks.shape[1] - self._size
        means = np.pad((means - self._centre) * self._scale, ((0, 0), spare))
        whiten = np.pad(whiten / self._scale, spare)
        origin, precision = means.mean(axis=0, keepdims=True), whiten.T @ whiten
        pulls = (means - origin) @ precision
        pulls = np.column_stack([pulls, np.sum(pulls * (means - origin), axis=1)])
        tables = _single(precision), _single(whiten), _single(origin), _single(pulls)
        measures = np.empty((len(means) + 1, len(self._blocks) * LANES), np.float32)
        uncertainty = np.zeros_like(precision)
        kernels.condition(
            self._blocks, self._gaps, self._widths, *tables, weights, measures, uncertainty
        )
        return measures[:, : len(self.samples)], uncertainty


def _single(table: Array) -> Array:
    return np.ascontiguousarray(table, np.float32)
