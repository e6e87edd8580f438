"""A Gaussian model compiled for the vector kernel: many samples, held feature-major."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesight.kernels.gaussian import scoring as kernels
from bayesight.kernels.lanes import LANES
from bayesight.models.covariance import spreads
from bayesight.models.gaussian import LOG_TWO_PI, GaussianClasses
from bayesight.models.incomplete import MOST_MAGNIFICATION, IncompleteSamples, float32_will_do
from bayesight.models.missing import same_columns
from bayesight.models.priors import log_priors, posteriors
from bayesight.types import Array

# Gaps get a compiled marginal model when there are at most this many patterns of their size.
_MOST_PATTERNS = 500
_FEW_COMPLETE = 0.1  # so few are picked out; more are scored where they lie, with all the rest
_EXACT_CHUNK = 2**15
_INCOMPLETE_VALUES = 2**21


@dataclass(frozen=True, eq=False)
class Scores:
    labels: Array
    """(samples,): the index of the likeliest class."""
    posteriors: Array | None
    """(classes, samples), float32."""
    squared_distances: Array | None
    """(samples,): the squared Mahalanobis distance to the nearest component, float32."""

    def paste(self, where: Array | slice, other: Scores) -> None:
        for name in ("labels", "posteriors", "squared_distances"):
            if getattr(self, name) is not None:
                getattr(self, name)[..., where] = getattr(other, name)


class Scorer:
    """Scores planes shaped (features, samples), of any real dtype, on the calling thread.

    A sample's answer never depends on the other samples in the call.
    """

    def __init__(self, classes: GaussianClasses, priors: Array) -> None:
        self.classes, self.priors = classes, priors
        self._marginals: dict[bytes, Scorer] = {}
        self._bands = np.flatnonzero(classes.used)
        whiten, log_determinants = classes.factors
        means = classes.means[:, self._bands]
        deviations = spreads(classes.covariances)[:, self._bands]
        with np.errstate(over="ignore", invalid="ignore"):
            self._centre = means.mean(axis=0).astype(np.float32).astype(np.float64)
            # Powers of two scale without rounding, so every dtype gives the same floats.
            self._scale = 2 ** -np.round(np.log2(deviations.mean(axis=0)))
            self._whiten, offsets = whiten / self._scale, means - self._centre
            self._shifts = -np.einsum("krb,kb->kr", whiten, offsets)
            self._reach = np.einsum("krb,kb->kr", np.abs(whiten), np.abs(offsets) + 3 * deviations)
        log_weights = log_priors(priors)[classes.owners] + np.log(classes.weights)
        self._constants = log_determinants + LOG_TWO_PI * len(self._bands) - 2 * log_weights
        self._float32_will_do = (
            len(self._bands) > 0
            and self._reach.max() < MOST_MAGNIFICATION
            and np.abs(np.log2(self._scale)).max() < 100
        )

    def score(
        self,
        planes: Array,
        missing: Array | None = None,
        *,
        posteriors: bool = False,
        distances: bool = False,
    ) -> Scores:
        """`missing`, shaped like `planes`, must mark every gap, NaN included.

        The answer for a sample that has no feature at all is arbitrary.
        """
        if not self._float32_will_do:
            return self._score_exactly(planes, missing, posteriors, distances)
        if missing is None:
            return self._score_complete(planes, posteriors, distances)
        gaps = missing[self._bands].sum(axis=0, dtype=np.uint16)
        others = np.flatnonzero((gaps == 0) | (gaps == len(self._bands)))
        if len(others) > _FEW_COMPLETE * len(gaps):
            scores = self._score_complete(planes, posteriors, distances)
        else:
            scores = self._empty_scores(len(gaps), posteriors, distances)
            scores.paste(others, self._score_complete(planes[:, others], posteriors, distances))
        self._score_gaps(planes, missing, gaps, scores)
        return scores

    def log_joint(self, planes: Array) -> Array:
        """log(prior x likelihood) of complete samples, as float32 shaped (classes, samples)."""
        if not self._float32_will_do:
            joint = self.classes.log_likelihood(planes.T) + log_priors(self.priors)
            return np.ascontiguousarray(joint.T, np.float32)
        pixels = _for_kernel(planes)
        out = np.empty((self.classes.n_classes, pixels.shape[1]), np.float32)
        model = self._packed_weights, self._constants.astype(np.float32), self.classes.owners
        kernels.score_log_joint(pixels, self._bands, self._centre, self._scale, *model, out)
        return out[:, : planes.shape[1]]

    def _empty_scores(self, count: int, want_posteriors: bool, want_distances: bool) -> Scores:
        n_classes = self.classes.n_classes
        return Scores(
            np.empty(count, np.min_scalar_type(n_classes - 1)),
            np.empty((n_classes, count), np.float32) if want_posteriors else None,
            np.empty(count, np.float32) if want_distances else None,
        )

    def _score_complete(self, planes: Array, want_posteriors: bool, want_distances: bool) -> Scores:
        pixels, count = _for_kernel(planes), planes.shape[1]
        out = self._empty_scores(pixels.shape[1], want_posteriors, want_distances)
        unwanted = np.empty((0, 0), np.float32)
        source = pixels, self._bands, self._centre, self._scale
        outputs = out.labels[None], unwanted if out.posteriors is None else out.posteriors
        owners = self.classes.owners
        if self._linear_form and not want_distances:
            kernels.score_linear(*source, *self._linear_form, owners, *outputs)
        else:
            constants = (self._constants - self._constants.min()).astype(np.float32)
            nearest = unwanted if out.squared_distances is None else out.squared_distances[None]
            weights = self._packed_weights
            kernels.score_quadratic(*source, weights, constants, owners, *outputs, nearest)
        parts = out.posteriors, out.squared_distances
        return Scores(out.labels[:count], *(p if p is None else p[..., :count] for p in parts))

    @cached_property
    def _packed_weights(self) -> Array:
        """Shifts and whitening triangles in the order in which the kernel reads them."""
        size, step = len(self._bands), kernels.ROWS_AT_ONCE
        blocks = [range(row, row + 1) for row in range(size % step)]
        blocks += [range(row, row + step) for row in range(size % step, size, step)]
        table = np.concatenate([self._shifts[:, :, None], self._whiten], axis=2)
        order = [
            (row, column)
            for block in blocks
            for column in range(block.stop + 1)
            for row in block
            if column <= row + 1
        ]
        rows, columns = np.transpose(order)
        return np.ascontiguousarray(table[:, rows, columns], np.float32)

    @cached_property
    def _linear_form(self) -> tuple[Array, Array] | None:
        """Slopes and constants, if the classes share a covariance and float32 can bear it."""
        lengths = np.sum(self._shifts**2, axis=1)
        if (
            len(self._whiten) > self.classes.n_classes
            or not (self._whiten == self._whiten[0]).all()
            or np.max(np.sum(np.abs(self._shifts) * self._reach, axis=1)) > MOST_MAGNIFICATION
        ):
            return None
        constants = self._constants - self._constants.min() + lengths
        return (2 * self._shifts @ self._whiten[0]).astype(np.float32), constants.astype(np.float32)

    def _score_gaps(self, planes: Array, missing: Array, gaps: Array, scores: Scores) -> None:
        wanted = scores.posteriors is not None, scores.squared_distances is not None
        size = len(self._bands)
        partial = np.flatnonzero((gaps > 0) & (gaps < size))
        few = np.array([math.comb(size, count) <= _MOST_PATTERNS for count in range(size)])
        varied = partial[~few[gaps[partial]]]
        varied = varied[np.argsort(gaps[varied], kind="stable")]  # equal gaps meet in one chunk
        for start in range(0, len(varied), step := max(_INCOMPLETE_VALUES // size, 32 * LANES)):
            scores.paste(*self._score_incomplete(planes, missing, varied[start : start + step]))
        for count in np.flatnonzero(few & (np.bincount(gaps[partial], minlength=size) > 0)):
            samples = partial[gaps[partial] == count]
            absent = missing[:, samples]
            for alike in same_columns(absent):
                marginal, where = self._marginal(absent[:, alike[0]]), samples[alike]
                values = planes.take(where, axis=1)
                scores.paste(
                    where, marginal.score(values, posteriors=wanted[0], distances=wanted[1])
                )

    def _score_incomplete(
        self, planes: Array, missing: Array, chosen: Array
    ) -> tuple[Array, Scores]:
        """The `chosen` samples in another order, and their scores."""
        classes, bands = self.classes, self._bands
        if not self._bears_gaps:
            return chosen, self._score_exactly(planes[:, chosen], missing[:, chosen], True, True)
        planes, missing = _for_kernel(planes), np.require(missing, bool, ["C", "W"])
        samples = IncompleteSamples(planes, missing, self._centre, 1 / self._scale, bands, chosen)
        distances, log_volumes = samples.measure(classes.means[:, bands], classes.factors[0])
        joint = (distances + log_volumes + self._constants[:, None]) / -2
        if len(joint) > classes.n_classes:
            firsts = np.searchsorted(classes.owners, np.arange(classes.n_classes))
            joint = np.logaddexp.reduceat(joint, firsts, axis=0)
        shares = np.exp(joint - joint.max(axis=0))
        shares /= shares.sum(axis=0)
        return samples.samples, Scores(joint.argmax(axis=0), shares, distances.min(axis=0))

    @cached_property
    def _bears_gaps(self) -> bool:
        covariances = self.classes.select(self._bands).covariances
        return float32_will_do(covariances, self.classes.factors[0])

    def _marginal(self, absent: Array) -> Scorer:
        key = absent.tobytes()
        if key in self._marginals:
            return self._marginals[key]
        marginal = Scorer(replace(self.classes, used=self.classes.used & ~absent), self.priors)
        if len(self._marginals) * self._whiten.nbytes < 2**24:
            self._marginals[key] = marginal
        return marginal

    def _score_exactly(
        self, planes: Array, missing: Array | None, want_posteriors: bool, want_distances: bool
    ) -> Scores:
        scores = self._empty_scores(planes.shape[1], want_posteriors, want_distances)
        for start in range(0, planes.shape[1], _EXACT_CHUNK):
            chunk = slice(start, start + _EXACT_CHUNK)
            rows = planes[:, chunk].T.astype(np.float64)
            if missing is not None:
                rows[missing[:, chunk].T] = np.nan
            shares = posteriors(self.classes.log_likelihood(rows), self.priors)
            nearest = None
            if want_distances:
                nearest = self.classes.squared_distances(rows).min(axis=1)
                nearest = nearest.clip(max=np.finfo(np.float32).max)
            scores.paste(chunk, Scores(shares.argmax(axis=1), shares.T, nearest))
        return scores


def _for_kernel(planes: Array) -> Array:
    """Contiguous, in a dtype that the kernel loads, and at least one vector long."""
    dtype = planes.dtype.newbyteorder("=")
    planes = np.require(planes, np.float32 if dtype in (np.float16, bool) else dtype, ["C", "W"])
    short = LANES - planes.shape[1]
    return np.pad(planes, ((0, 0), (0, short))) if short > 0 else planes
