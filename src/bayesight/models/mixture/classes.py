"""A Gaussian mixture for each class, for classes that have several modes."""

from dataclasses import replace

import numpy as np

from bayesight.errors import InputError
from bayesight.models.covariance import shrink, spreads
from bayesight.models.gaussian import GaussianClasses
from bayesight.models.missing import class_moments
from bayesight.models.mixture.clusters import check_covariance
from bayesight.models.mixture.em import EM
from bayesight.models.mixture.expectation import Components, Samples
from bayesight.models.mixture.space import LEAST_VARIANCE, count_distinct, variance_floor
from bayesight.models.rules import Fit, Naming, fit_rule
from bayesight.models.sampling import subsample
from bayesight.types import Array

MOST_PER_CLASS = 6
_ROWS_PER_CLASS = 16_384
_TOLERANCE = 1e-3
# The rule that a class follows when it has one component.
_SINGLE_RULES = {"full": "qda", "tied": "qda", "diagonal": "naive", "spherical": "naive"}


def fit_class_mixtures(
    rows: Array,
    labels: Array,
    n_classes: int,
    components: int | None = None,
    covariance: str = "full",
    shrinkage: float = 0.0,
    naming: Naming | None = None,
    *,
    most: int = MOST_PER_CLASS,
    restarts: int = 2,
    seed: int = 0,
) -> Fit:
    """Give each class so many `components` or, by BIC, up to `most`; fewer if it is small.

    A class with one component is exactly what `fit_rule` gives. Otherwise each covariance moves
    `shrinkage` of the way to that single Gaussian's, or further if the component is small.
    """
    check_covariance(covariance)
    if (most if components is None else components) < 1 or restarts < 1:
        raise InputError("A class needs at least 1 component and 1 start.")
    if not 0 <= shrinkage <= 1:
        raise InputError(f"shrinkage must be from 0 to 1, not {shrinkage}.")
    rule = _SINGLE_RULES[covariance]
    rule = "rda" if shrinkage and rule == "qda" else rule
    fit = fit_rule(class_moments(rows, labels, n_classes), rule, shrinkage, naming)
    single, rng = fit.classes, np.random.default_rng(seed)
    floor = variance_floor(rows[:, single.used])
    em = EM(covariance, floor, np.ones(len(floor)), _TOLERANCE, restarts=restarts, seed=seed)
    parts = []
    for k in range(n_classes):
        own = subsample(rows[labels == k], _ROWS_PER_CLASS, rng)
        parts.append(_split_class(own, single, k, em, components, most, shrinkage))
    classes = GaussianClasses(
        np.concatenate([part.means for part in parts]),
        np.concatenate([part.covariances for part in parts]),
        np.repeat(np.arange(n_classes), [len(part.weights) for part in parts]),
        np.concatenate([part.weights for part in parts]),
        single.used,
    )
    return Fit(classes, fit.repairs)


def _split_class(
    rows: Array,
    single: GaussianClasses,
    k: int,
    em: EM,
    components: int | None,
    most: int,
    shrinkage: float,
) -> Components:
    used, mean, covariance = single.used, single.means[k], single.covariances[k]
    whole = Components(np.ones(1), mean[None], covariance[None])
    scale = spreads(covariance)[used]
    rows = (rows[:, used] - mean[used]) / scale
    rows = rows[~np.isnan(rows).all(axis=1)]
    # A feature that the class hardly has is known only through the single Gaussian's regression.
    most = min(components or most, (~np.isnan(rows)).sum(axis=0).min() // em.enough)
    most = count_distinct(rows, most) if most > 1 else 1
    if most == 1:
        return whole
    em = replace(em, floor=np.clip(em.floor / scale**2, LEAST_VARIANCE, 1), scale=scale)
    found = em.search(Samples(rows), range(most if components else 1, most + 1))[0].components
    count = len(found.weights)
    if count == 1:
        return whole

    means, covariances = np.tile(mean, (count, 1)), np.zeros((count, *covariance.shape))
    means[:, used] += found.means * scale
    block = np.ix_(used, used)
    for c, weight in enumerate(found.weights):
        borrowed = em.enough / (em.enough + 2 * weight * len(rows))
        own = found.covariances[c] * np.outer(scale, scale)
        covariances[c] = np.diag(np.diag(covariance))
        covariances[c][block] = shrink(own, covariance[block], max(shrinkage, borrowed))
    return Components(found.weights, means, covariances)
