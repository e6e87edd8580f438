"""A Gaussian mixture for each class, for classes that have several modes."""

from dataclasses import replace

import numpy as np

from bayesight.errors import InputError
from bayesight.models.covariance import borrowed, shrink, spreads
from bayesight.models.gaussian import GaussianClasses
from bayesight.models.missing import class_moments
from bayesight.models.mixture.clusters import check_covariance
from bayesight.models.mixture.em import EM
from bayesight.models.mixture.expectation import Components, Samples
from bayesight.models.mixture.space import LEAST_VARIANCE, count_distinct, variance_floor
from bayesight.models.moments import Moments
from bayesight.models.rules import Fit, Naming, fit_rule
from bayesight.models.sampling import subsample
from bayesight.types import Array

MOST_PER_CLASS = 6
_ROWS_PER_CLASS = 16_384
_TOLERANCE = 1e-3
_USUAL_MODES = 4
# A mode needs this many samples for each feature.
_SAMPLES_PER_FEATURE = 4
# A class with several modes keeps its one broad Gaussian too, for whatever lies between them.
_WHOLE_SHARE = 0.25
# In nats a sample: modes that explain less are not worth their time.
_LEAST_GAIN = 0.2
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
) -> Fit[GaussianClasses]:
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
    return Fit(_joined(parts, single.used), fit.repairs)


def _joined(parts: list[Components], used: Array) -> GaussianClasses:
    return GaussianClasses(
        np.concatenate([part.means for part in parts]),
        np.concatenate([part.covariances for part in parts]),
        np.repeat(np.arange(len(parts)), [len(part.weights) for part in parts]),
        np.concatenate([part.weights for part in parts]),
        used,
    )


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
        lacking = em.enough / (em.enough + 2 * weight * len(rows))
        own = found.covariances[c] * np.outer(scale, scale)
        covariances[c] = np.diag(np.diag(covariance))
        covariances[c][block] = shrink(own, covariance[block], max(shrinkage, lacking))
    return Components(found.weights, means, covariances)


class Modes:
    """For refitting to parts of complete rows: EM deals them once, and a fit is then only moments.

    A mode whose samples are all left out vanishes, as it would if EM had never seen them.
    """

    def __init__(self, rows: Array, labels: Array, most: int | None, shrinkage: float) -> None:
        self._rows, self._labels, self._n_classes = rows, labels, int(labels.max()) + 1
        self._shrinkage, self._modes = shrinkage, np.zeros(len(rows), np.intp)
        for k in range(self._n_classes):
            own = labels == k
            count = min(most or _USUAL_MODES, own.sum() // (_SAMPLES_PER_FEATURE * rows.shape[1]))
            if count > 1 and np.ptp(rows[own], axis=0).any():
                self._modes[own] = _deal(rows[own], int(count))

    def fit(self, chosen: Array) -> GaussianClasses:
        """From the samples in this mask, which must include some of every class."""
        rows, labels, modes = self._rows[chosen], self._labels[chosen], self._modes[chosen]
        moments = class_moments(rows, labels, self._n_classes)
        single, parts = fit_rule(moments, "rda", self._shrinkage).classes, []
        for k, whole in enumerate(single.covariances):
            own, present = labels == k, np.unique(modes[labels == k])
            found = [(_WHOLE_SHARE if len(present) > 1 else 1.0, single.means[k], whole)]
            for number in present if len(present) > 1 else ():
                mode = Moments.of(rows[own & (modes == number)])
                strength = max(borrowed(mode.count, len(whole) - 1), self._shrinkage)
                weight = (1 - _WHOLE_SHARE) * mode.count / moments[k].count
                found.append((weight, mode.mean, shrink(mode.covariance, whole, strength)))
            parts.append(Components(*map(np.array, zip(*found, strict=True))))
        return _joined(parts, single.used)


def _deal(rows: Array, most: int) -> Array:
    """Draw each row's component by its responsibilities, which keeps their overlap."""
    alike = np.zeros(len(rows), np.intp)
    found = fit_class_mixtures(rows, alike, 1, most, shrinkage=0.05, restarts=1).classes
    mean, covariance = found.class_gaussian(0)
    whole = GaussianClasses.single(mean[None], covariance[None], found.used)
    if np.mean(found.log_likelihood(rows) - whole.log_likelihood(rows)) < _LEAST_GAIN:
        return alike
    scores = GaussianClasses.single(found.means, found.covariances, found.used).log_likelihood(rows)
    noise = np.random.default_rng(0).gumbel(size=scores.shape)
    return (scores + np.log(found.weights) + noise).argmax(axis=1)
