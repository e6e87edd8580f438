"""Clusters in unlabelled rows: a Gaussian mixture fitted by EM, or k-means.

Rows are shaped (samples, features), and NaN marks a gap. This module loads the compiler, so it
is imported by its full name.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bayesight.errors import InputError, LimitError, listing
from bayesight.models.gaussian import GaussianClasses
from bayesight.models.mixture.em import COVARIANCES, EM, TRIAL_ROWS, Solution
from bayesight.models.mixture.expectation import Components, Samples
from bayesight.models.mixture.kmeans import lloyd, spread_centres
from bayesight.models.mixture.space import Space, count_distinct
from bayesight.models.priors import posteriors
from bayesight.models.rules import Naming
from bayesight.models.sampling import subsample
from bayesight.run import Progress, job, silent, tracked
from bayesight.types import Array

KMEANS = "k-means"
MOST_CLUSTERS = 255
MOST_FEATURES = 512
MOST_TRIED = 10
# The time for a full covariance grows with the square of the features.
_MOST_FEATURES_FOR_FULL = 32


@dataclass(frozen=True, eq=False)
class Mixture:
    """Clusters in ascending order of their standardised means. `Scorer(clusters, weights)` is
    the fast way to apply them."""

    clusters: GaussianClasses
    """One class for each cluster."""
    weights: Array
    covariance: str
    """One of `COVARIANCES`, or `KMEANS`: equal weights and one shared sphere."""
    n_samples: int
    history: tuple[float, ...]
    """At each iteration, the mean log likelihood; for k-means, the mean squared distance."""
    converged: bool
    bic: Mapping[int, float] = field(default_factory=dict)
    """For each number of components that was tried; least is best."""
    repairs: tuple[str, ...] = ()
    """What the user should be told about the fit."""

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def means(self) -> Array:
        return self.clusters.means

    @property
    def covariances(self) -> Array:
        return self.clusters.covariances

    @cached_property
    def density(self) -> GaussianClasses:
        """The whole mixture as one class."""
        owners, used = np.zeros(len(self), np.intp), self.clusters.used
        return GaussianClasses(self.means, self.covariances, owners, self.weights, used)

    def log_likelihood(self, rows: Array) -> Array:
        return self.density.log_likelihood(rows)[:, 0]

    def responsibilities(self, rows: Array) -> Array:
        """The posterior of each cluster, shaped (samples, clusters)."""
        return posteriors(self.clusters.log_likelihood(rows), self.weights)

    def labels(self, rows: Array) -> Array:
        """The index of each row's likeliest cluster."""
        return self.responsibilities(rows).argmax(axis=1)

    def describe_fit(self) -> dict[str, Any]:
        hard = self.covariance == KMEANS
        quality = {"mean_squared_distance" if hard else "log_likelihood": self.history[-1]}
        return {
            "method": "kmeans" if hard else "mixture",
            "k": len(self),
            **({} if hard else {"covariance": self.covariance, "bic": dict(self.bic)}),
            **quality,
            "samples": self.n_samples,
            "iterations": len(self.history),
            "converged": self.converged,
            "notes": self.repairs,
        }

    def describe_clusters(self) -> list[dict[str, Any]]:
        if self.covariance == KMEANS:
            return [{"mean": mean} for mean in self.means]
        parts = zip(self.weights, self.means, self.covariances, strict=True)
        return [{"weight": w, "mean": mean, "covariance": spread} for w, mean, spread in parts]


@job
def fit_mixture(
    rows: Array,
    components: int | None = None,
    covariance: str = "auto",
    *,
    most: int = MOST_TRIED,
    restarts: int = 4,
    seed: int = 0,
    tolerance: float = 1e-4,
    iterations: int = 300,
    start: Components | None = None,
    naming: Naming | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Mixture:
    """Fit a Gaussian mixture by expectation-maximisation.

    Parameters
    ----------
    components
        How many; by default BIC chooses.
    covariance
        "full", "diagonal", "tied", "spherical", or "auto": full, unless there are many features or
        few rows.
    most
        The most components that BIC tries.
    tolerance
        EM stops when the mean log likelihood gains less than this.
    start
        Components in the units of the rows, in place of the restarts.
    restarts
        How many k-means++ starts compete.
    seed
        Draws the starts.
    iterations
        The most steps to take.
    naming
        What messages call the classes and features.
    """
    if start is not None and covariance == "auto":
        covariance = "full"
    if covariance != "auto":
        check_covariance(covariance)
    components = components if start is None else len(start.weights)
    _check_positive(most=most, restarts=restarts, iterations=iterations)
    space, samples = _prepare(rows, components, naming)
    counts = [components] if components else _counts_to_try(samples, most)
    fits = []
    for form in _forms_to_try(samples) if covariance == "auto" else [covariance]:
        em = EM(form, space.floor, space.scale, tolerance, iterations, restarts, seed)
        if start is None:
            run, bic = em.search(samples, tracked(counts, "Fitting mixtures", len(counts)))
        else:
            run = em.run(samples, _standardised(start, space), iterations)
            bic = {counts[0]: run.bic}
        fits.append(_as_mixture(run, bic, form, samples, space, components))
    return min(fits, key=lambda fit: min(fit.bic.values()))


def _counts_to_try(samples: Samples, most: int) -> list[int]:
    # With only a few rows each, BIC would reward a cluster for every row.
    most = min(most, MOST_CLUSTERS, max(len(samples) // 4, 1))
    return list(range(1, count_distinct(samples.rows, most) + 1))


def _forms_to_try(samples: Samples) -> list[str]:
    count, size = samples.rows.shape
    if size > _MOST_FEATURES_FOR_FULL:
        return ["diagonal"]
    # On few rows, BIC charges more for another full covariance than even a plain split gains.
    return ["full"] if count >= 20 * size**2 else ["full", "tied", "diagonal"]


def _as_mixture(
    run: Solution,
    bic: Mapping[int, float],
    covariance: str,
    samples: Samples,
    space: Space,
    wanted: int | None,
) -> Mixture:
    found, repairs = run.components, list(space.repairs)
    if wanted and len(found.weights) < wanted:
        repairs.append(f"Only {len(found.weights)} of the {wanted} clusters kept any members.")
    if not run.converged:
        repairs.append(f"EM had not settled after {len(run.history) - 1} iterations.")
    # A density in the rows' own units, over the values that each row has.
    log_unit = float((~np.isnan(samples.rows)).mean(axis=0) @ np.log(space.scale))
    return Mixture(
        *_restored(found, space),
        covariance,
        len(samples),
        tuple(value - log_unit for value in run.history),
        run.converged,
        {count: float(value + 2 * log_unit * len(samples)) for count, value in bic.items()},
        tuple(repairs),
    )


@job
def fit_kmeans(
    rows: Array,
    clusters: int,
    *,
    restarts: int = 4,
    seed: int = 0,
    iterations: int = 300,
    naming: Naming | None = None,
    threads: int | None = None,
) -> Mixture:
    """k-means on standardised features, as the mixture whose `labels` are the nearest centres.

    Parameters
    ----------
    clusters
        How many.
    restarts
        How many k-means++ starts compete.
    seed
        Draws the starts.
    iterations
        The most steps to take.
    naming
        What messages call the classes and features.
    """
    _check_positive(restarts=restarts, iterations=iterations)
    space, samples = _prepare(rows, clusters, naming)
    rng = np.random.default_rng(seed)
    trial = Samples(subsample(samples.rows, TRIAL_ROWS, rng))
    if count_distinct(trial.rows, clusters) < clusters:
        trial = samples
    starts = [spread_centres(trial.rows, clusters, rng) for _ in range(restarts)]
    best = min(starts, key=lambda centres: lloyd(trial, centres, iterations)[1][-1])
    centres, history, converged = lloyd(samples, best, iterations)
    count, size = centres.shape
    sphere = np.eye(size) * max(history[-1] / size, space.floor.max())
    found = Components(np.full(count, 1 / count), centres, np.array([sphere] * count))
    model = _restored(found, space)
    return Mixture(*model, KMEANS, len(samples), tuple(history), converged, {}, space.repairs)


def check_covariance(covariance: str) -> None:
    if covariance not in COVARIANCES:
        raise InputError(f"Unknown covariance {covariance!r}. Choose from {listing(COVARIANCES)}.")


def _check_positive(**settings: int) -> None:
    for name, value in settings.items():
        if value < 1:
            raise InputError(f"{name} must be at least 1, not {value}.")


def _prepare(rows: Array, clusters: int | None, naming: Naming | None) -> tuple[Space, Samples]:
    rows = np.asarray(rows, np.float64)
    if rows.ndim != 2 or not rows.shape[1]:
        raise InputError(f"Rows must be shaped (samples, features), not {rows.shape}.")
    naming = naming or Naming.numbered(0, rows.shape[1])
    if rows.shape[1] > MOST_FEATURES:
        raise LimitError(
            f"{rows.shape[1]} {naming.features_noun} are too many to cluster: the limit is "
            f"{MOST_FEATURES}. Choose some, or reduce them first."
        )
    if clusters is not None:
        _check_positive(clusters=clusters)
        if clusters > MOST_CLUSTERS:
            raise LimitError(f"{clusters} clusters are too many: the limit is {MOST_CLUSTERS}.")
    known = np.isfinite(rows)
    if not known.any():
        raise InputError(f"There are no {naming.samples} with values to cluster.")
    rows = rows if known.all() else np.where(known, rows, np.nan)[known.any(axis=1)]
    space = Space.of(rows, naming, clusters or 1)
    samples = Samples(space.standardise(rows))
    if clusters and (distinct := count_distinct(samples.rows, clusters)) < clusters:
        raise InputError(
            f"The {naming.samples} have only {distinct} distinct values, too few for {clusters} "
            f"clusters. Ask for {distinct} or fewer."
        )
    return space, samples


def _standardised(start: Components, space: Space) -> Components:
    covariances = start.covariances[:, space.used][:, :, space.used]
    units = np.outer(space.scale, space.scale)
    return Components(start.weights, space.standardise(start.means), covariances / units)


def _restored(found: Components, space: Space) -> tuple[GaussianClasses, Array]:
    order = np.argsort(found.means.sum(axis=1), kind="stable")
    means, covariances = space.restore(found.means[order], found.covariances[order])
    return GaussianClasses.single(means, covariances, space.used), found.weights[order]
