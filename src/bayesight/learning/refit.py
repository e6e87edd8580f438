"""Refitting classes on part of their samples, without running EM again for every fold."""

import numpy as np

from bayesight.models import GaussianClasses, Moments, class_moments, fit_rule
from bayesight.models.covariance import borrowed, shrink
from bayesight.models.mixture.classes import fit_class_mixtures
from bayesight.types import Array

# A component needs this many samples for each feature.
_SAMPLES_PER_FEATURE = 4
# A class with several modes keeps its one broad Gaussian too, for whatever lies between them.
_WHOLE_SHARE = 0.25
# In nats a sample: modes that explain less are not worth their time.
_LEAST_GAIN = 0.2


class Refitter:
    """EM deals each class's samples among its components once; a fit is then only moments.

    A component whose samples are all held out vanishes, as it would if EM had never seen them.
    """

    def __init__(
        self, rows: Array, labels: Array, rule: str, shrinkage: float, components: int
    ) -> None:
        self._rows, self._labels, self._n_classes = rows, labels, int(labels.max()) + 1
        self._rule, self._shrinkage = rule, shrinkage
        self._parts = np.zeros(len(rows), np.intp)
        for k in range(self._n_classes):
            own = labels == k
            most = min(components, own.sum() // (_SAMPLES_PER_FEATURE * rows.shape[1]))
            if most > 1 and np.ptp(rows[own], axis=0).any():
                self._parts[own] = _deal(rows[own], int(most))

    def fit(self, chosen: Array) -> GaussianClasses:
        """From the samples in this mask, which must include some of every class."""
        rows, labels, parts = self._rows[chosen], self._labels[chosen], self._parts[chosen]
        moments = class_moments(rows, labels, self._n_classes)
        single = fit_rule(moments, self._rule, self._shrinkage).classes
        if not parts.any():
            return single
        found = []
        for k, whole in enumerate(single.covariances):
            own, present = labels == k, np.unique(parts[labels == k])
            found.append((single.means[k], whole, k, _WHOLE_SHARE if len(present) > 1 else 1))
            for part in present if len(present) > 1 else ():
                mode = Moments.of(rows[own & (parts == part)])
                strength = max(borrowed(mode.count, len(whole) - 1), self._shrinkage)
                weight = (1 - _WHOLE_SHARE) * mode.count / moments[k].count
                found.append((mode.mean, shrink(mode.covariance, whole, strength), k, weight))
        means, covariances, owners, weights = map(np.array, zip(*found, strict=True))
        return GaussianClasses(means, covariances, owners, weights, single.used)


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
