"""Classes described by Gaussians, and their exact float64 likelihoods."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesight.models.covariance import principal_axes, whitening
from bayesight.models.likelihood import Likelihood, has_form, require
from bayesight.models.missing import Gaps, for_kernel, same_columns
from bayesight.types import Array

LOG_TWO_PI = float(np.log(2 * np.pi))
_CHUNK_VALUES = 2**16
_GAPPY_CHUNK_VALUES = 2**21
# Deviations are cut off here, in standard deviations, so that their squares stay finite.
_FARTHEST = 1e100
_MOST_GAPS = 128


@dataclass(frozen=True, eq=False)
class GaussianClasses(Likelihood):
    """One or more Gaussian components for each class.

    Methods take rows shaped (samples, features). NaN marks a missing value, which is
    marginalised: the answer is the exact one from the features that the row has. Only a great
    many gaps are worked in float32.
    """

    means: Array
    """(components, features)"""
    covariances: Array
    """(components, features, features)"""
    owners: Array
    """The class of each component, ascending from 0."""
    weights: Array
    """Each component's share of its class."""
    used: Array
    """False for features that are left out, such as a copy of another."""

    @classmethod
    def single(cls, means: Array, covariances: Array, used: Array | None = None) -> GaussianClasses:
        """One Gaussian for each class."""
        n_classes, n_features = means.shape
        used = np.ones(n_features, bool) if used is None else used
        return cls(means, covariances, np.arange(n_classes), np.ones(n_classes), used)

    @property
    def n_classes(self) -> int:
        return int(self.owners[-1]) + 1

    @property
    def n_features(self) -> int:
        return int(self.means.shape[1])

    @cached_property
    def factors(self) -> tuple[Array, Array]:
        """Each component's whitening matrix and log determinant, over the used features."""
        return whitening(self.covariances[:, self.used][:, :, self.used])

    def select(self, features: Array) -> GaussianClasses:
        """The marginal model of the features at these indices, in that order."""
        covariances = self.covariances[:, features][:, :, features]
        means, used = self.means[:, features], self.used[features]
        return replace(self, means=means, covariances=covariances, used=used)

    def log_likelihood(self, rows: Array) -> Array:
        """log p(row | class), shaped (samples, classes)."""
        out = np.empty((len(rows), self.n_classes))
        if self.n_features > _MOST_GAPS and (sparse := _mostly_gaps(rows)).any():
            out[~sparse], sparse = self.log_likelihood(rows[~sparse]), np.flatnonzero(sparse)
            for alike in same_columns(np.isnan(rows[sparse]).T):
                known = np.flatnonzero(~np.isnan(rows[sparse[alike[0]]]))
                out[sparse[alike]] = self.select(known).log_likelihood(
                    rows[sparse[alike]][:, known]
                )
            return out
        firsts = np.searchsorted(self.owners, np.arange(self.n_classes))
        for chunk, distances, log_volumes in self._measure(rows):
            joint = np.log(self.weights) - (distances + log_volumes) / 2
            out[chunk] = np.logaddexp.reduceat(joint, firsts, axis=1)
        return out

    def squared_distances(self, rows: Array) -> Array:
        """Squared Mahalanobis distances, shaped (samples, components)."""
        out = np.empty((len(rows), len(self.means)))
        for chunk, distances, _ in self._measure(rows):
            out[chunk] = distances
        return out

    def typicality(self, rows: Array) -> Array:
        """The chance that a true member of the best-fitting class lies as far out as each row."""
        known = np.isfinite(rows[:, self.used]).sum(axis=1)
        return chi_square_tail(self.squared_distances(rows).min(axis=1), known)

    def _measure(self, rows: Array) -> Iterator[tuple[slice, Array, Array]]:
        """Squared distances and log det(2π covariance), a cache-sized chunk at a time."""
        whiten, log_determinants = self.factors
        means = self.means[:, self.used]
        budget = _CHUNK_VALUES if np.isfinite(rows).all() else _GAPPY_CHUNK_VALUES
        step = max(budget // max(means.shape[1], 1), 1024)
        for start in range(0, len(rows), step):
            chunk = slice(start, start + step)
            values = rows[chunk][:, self.used].astype(np.float64, copy=False)
            missing = ~np.isfinite(values)
            if missing.any() and (quick := self._measure_many_gaps(values)):
                yield chunk, *quick
                continue
            gaps = Gaps(missing) if missing.any() else None
            values = np.clip(values, -_FARTHEST, _FARTHEST)
            distances = np.empty((len(values), len(means)))
            log_volumes = log_determinants + LOG_TWO_PI * (~missing).sum(axis=1, keepdims=True)
            for k, mean in enumerate(means):
                deviations = values - mean
                if gaps:
                    log_volumes[:, k] -= gaps.condition(deviations, whiten[k])[0]
                whitened = deviations @ whiten[k].T
                distances[:, k] = np.einsum("ij,ij->i", whitened, whitened)
            yield chunk, distances, log_volumes

    def _measure_many_gaps(self, values: Array) -> tuple[Array, Array] | None:
        """As `_measure`, in float32, where the exact way would take too long."""
        own, (whiten, log_determinants) = self.select(np.flatnonzero(self.used)), self.factors
        centre = own.means.mean(axis=0)
        if not (samples := for_kernel(values - centre, own.covariances, whiten)):
            return None
        distances, from_gaps = samples.measure(own.means - centre, whiten)
        log_volumes = log_determinants[:, None] + LOG_TWO_PI * len(centre) + from_gaps
        order = np.argsort(samples.samples)
        return distances.T[order].astype(np.float64), log_volumes.T[order]

    def class_gaussian(self, k: int) -> tuple[Array, Array]:
        """The mean and covariance of class `k` as a whole."""
        own = self.owners == k
        mean = self.weights[own] @ self.means[own]
        offsets = self.means[own] - mean
        spread = self.covariances[own] + offsets[:, :, None] * offsets[:, None, :]
        return mean, np.tensordot(self.weights[own], spread, axes=1)

    def describe_class(self, k: int) -> dict[str, Any]:
        """Class `k` as `inspect` shows it; eigenvectors are rows."""
        description = describe_gaussian(*self.class_gaussian(k))
        own = np.flatnonzero(self.owners == k)
        if len(own) > 1:
            description["components"] = [
                {"weight": self.weights[c], **describe_gaussian(self.means[c], self.covariances[c])}
                for c in own
            ]
        return description

    def check(self) -> None:
        """Raise ValueError unless the fields, as read from a file, make a sound model."""
        count, size = self.means.shape
        require(
            has_form(self.means, count, size)
            and has_form(self.covariances, count, size, size)
            and has_form(self.owners, count, dtype=np.int64)
            and has_form(self.weights, count)
            and has_form(self.used, size, dtype=bool)
            and self.used.any()
            and self.owners[0] == 0
            and np.isin(np.diff(self.owners), (0, 1)).all()
            and (self.weights > 0).all()
            and (np.diagonal(self.covariances, axis1=1, axis2=2)[:, self.used] > 0).all()
            and np.isfinite(self.factors[1]).all(),
            "Gaussians",
        )


def _mostly_gaps(rows: Array) -> Array:
    """Conditioning takes the cube of a row's gaps, so these are quicker by what they have."""
    return np.asarray(np.isnan(rows).sum(axis=1) > max(_MOST_GAPS, 0.75 * rows.shape[1]))


def describe_gaussian(mean: Array, covariance: Array) -> dict[str, Any]:
    values, vectors = principal_axes(covariance)
    return {"mean": mean, "covariance": covariance, "eigenvalues": values, "eigenvectors": vectors}


def chi_square_tail(squared_distances: Array, n_features: Array | int) -> Array:
    """The chance of a squared Mahalanobis distance this large; 1 where no feature is known."""
    from scipy.special import chdtrc  # slow to import, and most runs never need it

    return np.where(n_features > 0, chdtrc(np.maximum(n_features, 1), squared_distances), 1)


def chi_square_limit(typicality: float, n_features: Array) -> Array:
    """The squared distance beyond which `chi_square_tail` is below `typicality`."""
    from scipy.special import chdtri

    return np.where(n_features > 0, chdtri(np.maximum(n_features, 1), typicality), np.inf)


def leading_components(classes: GaussianClasses, count: int) -> GaussianClasses:
    """The classes on the first principal components of them all, with the features standardised."""
    own = classes.select(np.flatnonzero(classes.used))
    as_one = replace(own, owners=0 * own.owners, weights=own.weights / own.n_classes)
    covariance = as_one.class_gaussian(0)[1]
    spread = np.sqrt(np.diag(covariance))
    axes = principal_axes(covariance / np.outer(spread, spread))[1][:count] / spread
    means, covariances = own.means @ axes.T, axes @ own.covariances @ axes.T
    return replace(own, means=means, covariances=covariances, used=np.ones(len(axes), bool))


def jeffries_matusita(classes: GaussianClasses) -> Array:
    """Separability of each pair of classes, from 0 (identical) to 2 (never confused).

    Parameters
    ----------
    classes
        Each is taken as one Gaussian.
    """
    used = classes.select(np.flatnonzero(classes.used))
    gaussians = [used.class_gaussian(k) for k in range(used.n_classes)]
    log_determinants = [whitening(covariance)[1] for _, covariance in gaussians]
    separability = np.zeros((len(gaussians), len(gaussians)))
    for a, b in zip(*np.triu_indices(len(gaussians), 1), strict=True):
        whiten, log_determinant = whitening((gaussians[a][1] + gaussians[b][1]) / 2)
        apart = np.sum((whiten @ (gaussians[a][0] - gaussians[b][0])) ** 2) / 8
        unlike = log_determinant / 2 - (log_determinants[a] + log_determinants[b]) / 4
        separability[a, b] = separability[b, a] = 2 * (1 - np.exp(-(apart + unlike)))
    return separability
