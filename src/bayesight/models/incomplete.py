"""Many samples with gaps, laid out for the vector kernel. This module loads the compiler."""

import numpy as np

from bayesight.kernels.gaussian import gaps as kernels
from bayesight.kernels.lanes import LANES
from bayesight.types import Array

# Float32 is trusted while cancellation magnifies its rounding (6e-8) by less than this.
MOST_MAGNIFICATION = 2e4
_RUNS = (64, 32, 16, 8, 4, 2)
_COUNT_BIT = 40  # of a sample's key. Below it is a hash of its gaps, and above it their number.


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
        codes = np.random.default_rng(0).integers(2**24, size=len(features)) + 2**_COUNT_BIT
        keys = np.zeros(len(samples), np.int64)
        kernels.add_codes(missing, features, codes, samples, keys)
        order = _in_runs(keys)
        self.samples, counts = samples[order], keys[order] >> _COUNT_BIT
        self._widths = (np.maximum.reduceat(counts, np.arange(0, len(order), LANES)) + 3) // 4 * 4
        self._size, rows = len(features), len(features) // 4 * 4 + 4
        self._blocks = np.zeros((len(self._widths), rows, LANES), np.float32)
        self._gaps = np.empty((len(self._widths), self._widths.max(), LANES), np.uint32)
        self._centre, self._scale = centre, 1 / spread
        self._layout = features, self.samples.astype(np.uint64), self._centre, self._scale
        kernels.arrange(planes, missing, *self._layout, self._blocks, self._gaps)

    def measure(self, means: Array, whiten: Array) -> tuple[Array, Array]:
        """Squared distances from Gaussians, and what the gaps add to log det(2π covariance).

        Both broadcast to (Gaussians, samples). If the Gaussians `share` a covariance, each sample's
        gaps are left filled by the nearest.
        """
        shared = self.share(means, whiten)
        groups = enumerate([means] if shared else list(means[:, None]))
        found = [self._condition(own, whiten[k], shared, np.empty(0))[0] for k, own in groups]
        distances = np.concatenate([each[:-1] for each in found])
        return distances, np.array([each[-1] for each in found])

    @staticmethod
    def share(means: Array, whiten: Array) -> bool:
        """Whether one factoring serves all these Gaussians."""
        lengths = np.sum(((means - means.mean(axis=0)) @ whiten[0].T) ** 2, axis=1)
        return bool((whiten == whiten[0]).all() and lengths.max() < MOST_MAGNIFICATION)

    def expect(self, mean: Array, whiten: Array, weights: Array) -> Array:
        """Fill the gaps by one Gaussian; returns the weighted sum of the covariance they keep."""
        lower = self._condition(mean[None], whiten, True, weights)[1][: self._size, : self._size]
        return (lower + np.tril(lower, -1).T) / np.outer(self._scale, self._scale)

    def paste(self, planes: Array) -> None:
        """Write the filled gaps into planes like those that the samples came from."""
        kernels.paste(self._fills, self._gaps, *self._layout, planes)

    def _condition(
        self, means: Array, whiten: Array, fill: bool, weights: Array
    ) -> tuple[Array, Array]:
        spare = 0, self._blocks.shape[1] - self._size
        means = np.pad((means - self._centre) * self._scale, ((0, 0), spare))
        whiten = np.pad(whiten / self._scale, spare)
        origin, precision = means.mean(axis=0, keepdims=True), whiten.T @ whiten
        pulls = (means - origin) @ precision
        lengths = np.append(0, np.sum(pulls * (means - origin), axis=1))
        table = np.column_stack([np.vstack([origin, pulls]), lengths])
        weights = np.pad(weights, (0, -len(weights) % LANES)).reshape(-1, LANES)
        units = np.pad(np.log(self._scale**2 / (2 * np.pi)), spare)
        gaussian = _single(precision), _single(whiten), _single(units), _single(table)
        measures = np.empty((len(means) + 1, len(self._blocks) * LANES), np.float32)
        self._fills = np.empty(self._gaps.shape if fill else (0, 0, 0), np.float32)
        uncertainty = np.zeros_like(precision)
        samples = self._blocks, self._gaps, self._widths
        kernels.condition(*samples, *gaussian, _single(weights), measures, self._fills, uncertainty)
        return measures[:, : len(self.samples)], uncertainty


def _in_runs(keys: Array) -> Array:
    """An order in which a lane meets the same gaps in block after block, as under real clouds.

    Beyond that it is by the number of gaps, since a block takes as long as its worst lane.
    """
    rest, dealt = np.argsort(keys, kind="stable"), []
    for length in (length for length in _RUNS if length * LANES <= len(keys)):
        own = keys[rest]
        firsts = np.flatnonzero(np.diff(own, prepend=-1))
        sizes = np.diff(firsts, append=len(own))
        in_a_run = np.arange(len(own)) < np.repeat(firsts + sizes - sizes % length, sizes)
        runs = np.flatnonzero(in_a_run).reshape(-1, length)
        runs = runs[len(runs) % LANES :]
        dealt.append(rest[runs].reshape(-1, LANES, length).swapaxes(1, 2).ravel())
        rest = np.delete(rest, runs)
    return np.concatenate([*dealt, rest])


def _single(table: Array) -> Array:
    return np.ascontiguousarray(table, np.float32)
