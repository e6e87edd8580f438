"""Gaps (NaN) in rows: conditioning a Gaussian on what is there, and learning in spite of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayesight.models.covariance import shrink, spreads, whitening
from bayesight.models.moments import Moments
from bayesight.types import Array

if TYPE_CHECKING:
    from bayesight.models.incomplete import IncompleteSamples

# Incomplete rows are left out of training while they are at most this share of their class.
IGNORABLE_SHARE = 0.1
_ROUNDS = 25
_STRIDES = (*[16] * 8, *[8] * 4, 4, 4, 2, 1, 1)
_VALUES_PER_FEATURE = 5
_SETTLED = 1e-3
_BATCH_VALUES = 2**21
# Past this sum over rows of their gaps cubed, the float32 kernel is worth loading.
_MOST_EXACT_WORK = 2**18


@dataclass(frozen=True, eq=False)
class _EqualGaps:
    """Rows that lack equally many features, so that their small systems are solved together."""

    rows: Array
    patterns: Array  # (patterns, gaps): the features that each distinct pattern lacks
    pattern_of_row: Array


class Gaps:
    """Where a table of rows has gaps, arranged once for conditioning any number of Gaussians."""

    def __init__(self, missing: Array) -> None:
        self.missing = missing
        self._batches = list(self._arrange())

    def _arrange(self) -> Iterator[_EqualGaps]:
        gaps = self.missing.sum(axis=1)
        for count in np.unique(gaps[gaps > 0]):
            members = np.flatnonzero(gaps == count)
            for rows in np.array_split(members, 1 + len(members) * count**2 // _BATCH_VALUES):
                packed = np.ascontiguousarray(np.packbits(self.missing[rows], axis=1))
                keys = packed.view(f"V{packed.shape[1]}").ravel()
                _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
                patterns = np.nonzero(self.missing[rows[first]])[1].reshape(-1, count)
                yield _EqualGaps(rows, patterns, inverse)

    def condition(
        self, deviations: Array, whiten: Array, weights: Array | None = None
    ) -> tuple[Array, Array]:
        """Fill the gaps of `deviations` from a Gaussian's mean, in place, with their expectation.

        The whitened length of a filled row is then the Mahalanobis distance of its known part.
        Returns the log determinant of each row's remaining uncertainty, and that uncertainty
        (a covariance) summed over the rows, by their `weights`.
        """
        log_determinants = np.zeros(len(deviations))
        uncertainty = np.zeros_like(whiten)
        deviations[self.missing] = 0
        precision = whiten.T @ whiten
        for batch in self._batches:
            block = batch.patterns[:, :, None], batch.patterns[:, None, :]
            factors, log_precisions = whitening(precision[block])
            covariances = factors.transpose(0, 2, 1) @ factors
            absent = batch.patterns[batch.pattern_of_row]
            pull = np.take_along_axis(deviations[batch.rows] @ precision, absent, axis=1)
            expected = np.einsum("nij,nj->ni", covariances[batch.pattern_of_row], pull)
            deviations[batch.rows[:, None], absent] = -expected
            log_determinants[batch.rows] = -log_precisions[batch.pattern_of_row]
            repeats = np.bincount(
                batch.pattern_of_row, None if weights is None else weights[batch.rows]
            )
            np.add.at(uncertainty, block, covariances * repeats[:, None, None])
        return log_determinants, uncertainty


def same_columns(flags: Array) -> list[Array]:
    """The indices of the columns of a boolean array, grouped by their content."""
    order = np.lexsort(np.packbits(flags, axis=0))
    ordered = flags[:, order]
    return np.split(order, 1 + np.flatnonzero((ordered[:, 1:] != ordered[:, :-1]).any(axis=0)))


def fill_gaps(rows: Array, mean: Array, covariance: Array) -> Array:
    """Replace each NaN by its conditional mean given the rest of its row.

    Parameters
    ----------
    mean, covariance
        The Gaussian that the rows come from.
    """
    deviations, missing = rows - mean, np.isnan(rows)
    Gaps(missing).condition(deviations, whitening(covariance)[0])
    return np.where(missing, deviations + mean, rows)


def has_many_gaps(missing: Array) -> bool:
    return bool(np.sum(missing.sum(axis=1) ** 3) > _MOST_EXACT_WORK)


def for_kernel(rows: Array, covariances: Array, whiten: Array) -> IncompleteSamples | None:
    """The rows laid out for the kernel, if they have many gaps and the Gaussians bear float32."""
    if not has_many_gaps(missing := ~np.isfinite(rows)):
        return None
    from bayesight.models.incomplete import IncompleteSamples, float32_will_do

    if not float32_will_do(covariances, whiten):
        return None
    planes, spread = np.ascontiguousarray(rows.T, np.float64), spreads(covariances).mean(axis=0)
    return IncompleteSamples(planes, missing.T.copy(), np.zeros_like(spread), spread)


def expectation(rows: Array, mean: Array, covariance: Array, weights: Array) -> tuple[Array, Array]:
    """Filled deviations from a Gaussian, and the weighted sum of the covariance that gaps keep."""
    deviations, whiten = rows - mean, whitening(covariance)[0]
    if samples := for_kernel(deviations, covariance[None], whiten[None]):
        uncertainty = samples.expect(np.zeros_like(mean), whiten, weights[samples.samples])
        samples.paste(deviations.T)
        return deviations, uncertainty
    return deviations, Gaps(np.isnan(rows)).condition(deviations, whiten, weights)[1]


def _schedule(missing: Array) -> tuple[list[int], float]:
    """For each round of EM, n if it sees every nth row; and the change that is too small to go on.

    Many gaps make a round costly. Then the early ones skip what rows every feature can spare, and
    there are as many as that pays for. Steps within the sampling error would only fit the noise.
    """
    if not has_many_gaps(missing):
        return [1] * _ROUNDS, _SETTLED
    longest = max(int((~missing).sum(axis=0).min()) // (_VALUES_PER_FEATURE * missing.shape[1]), 1)
    strides = [min(stride, longest) for stride in _STRIDES[-8 - 2 * longest :]]
    return strides, len(missing) ** -0.5


def _expected_moments(rows: Array, mean: Array, covariance: Array) -> Moments:
    """Expectation-maximisation from a starting Gaussian.

    The start also keeps each round's covariance invertible, and its regressions stay in force
    for any feature that the rows never have.
    """
    start = covariance
    varies = np.nan_to_num(np.fmax.reduce(rows) - np.fmin.reduce(rows), nan=1) > 0
    strides, settled = _schedule(np.isnan(rows))
    for stride in strides:
        seen = rows[::stride]
        deviations, uncertainty = expectation(seen, mean, covariance, np.ones(len(seen)))
        filled = Moments.of(deviations)
        scatter, mean = filled.scatter + uncertainty, mean + filled.mean
        covariance, before = shrink(scatter / len(seen), start, 0.1 / len(seen)), covariance
        scale = spreads(covariance)
        change = np.vstack([filled.mean, (covariance - before) / scale[:, None]]) / scale
        if stride == 1 and np.abs(change).max() < settled:
            break
    mean = np.where(varies, mean, np.fmax.reduce(rows))
    return Moments(len(rows), mean, scatter * np.outer(varies, varies))


def overall_moments(rows: Array) -> Moments:
    """The moments of rows that may have gaps. A feature that no row has comes out constant."""
    known = ~np.isnan(rows)
    if known.all():
        return Moments.of(rows)
    rows = np.where(known.any(axis=0), rows, 0)
    variance = np.nanvar(rows, axis=0, dtype=np.float64)
    start = np.diag(np.where(variance > 0, variance, 1))
    return _expected_moments(rows, np.asarray(np.nanmean(rows, axis=0), np.float64), start)


def imputed(rows: Array) -> Array:
    """Each gap drawn from one Gaussian of all the rows, given the rest of its row.

    No label plays a part, and the spread is kept. That makes the rows a fair and far quicker
    stand-in wherever a model is fitted many times over only to be compared.
    """
    overall = overall_moments(rows)
    mean, covariance = overall.mean, _invertible(overall)
    noise = np.random.default_rng(0).normal(size=rows.shape) @ np.linalg.cholesky(covariance).T
    noise *= np.diag(overall.covariance) > 0
    filled = expectation(rows - noise, mean, covariance, np.zeros(len(rows)))[0]
    return np.where(np.isnan(rows), mean + filled + noise, rows)


def needs_incomplete_rows(complete: float, total: float) -> bool:
    return total - complete > IGNORABLE_SHARE * total


def class_moments(rows: Array, labels: Array, n_classes: int) -> list[Moments]:
    """Moments for classes 0 to `n_classes` - 1, from rows that may have gaps.

    A class with few gaps is learned from its complete rows. Any other is learned from all its
    rows, and a feature that it never has follows the regression seen over all classes.

    Parameters
    ----------
    labels
        The class of each sample, counted from 0.
    n_classes
        How many classes there are.
    """
    members = [rows[labels == k] for k in range(n_classes)]
    classes = [Moments.of(own[~np.isnan(own).any(axis=1)]) for own in members]
    gappy = [
        k for k, own in enumerate(members) if needs_incomplete_rows(classes[k].count, len(own))
    ]
    if gappy:
        overall = overall_moments(rows)
        for k in gappy:
            classes[k] = _complete_class(members[k], overall)
    return classes


def _complete_class(rows: Array, overall: Moments) -> Moments:
    rows = np.where(np.diag(overall.covariance) > 0, rows, overall.mean)
    return _expected_moments(rows, overall.mean, _invertible(overall))


def _invertible(moments: Moments) -> Array:
    variances = np.diag(moments.covariance)
    diagonal = np.diag(np.where(variances > 0, variances, 1))
    strength = len(variances) / (len(variances) + 10 * moments.count)
    return shrink(moments.covariance, diagonal, strength)
