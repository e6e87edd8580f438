"""Refitting classes on part of their samples, without running EM again for every fold."""

import numpy as np

from bayesight.models import GaussianClasses, Moments, class_moments, fit_rule
from bayesight.models.class_mixtures import fit_class_mixtures
from bayesight.models.covariance import shrink
from bayesight.types import Array

# A component needs this many samples for each feature.
_SAMPLES_PER_FEATURE = 4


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
        size, found = rows.shape[1], []
        for k, whole in enumerate(single.covariances):
            present = np.unique(parts[labels == k])
            for part in present:
                own = Moments.of(rows[(labels == k) & (parts == part)])
                borrowed = size / (size + own.count - 1) if len(present) > 1 else 1
                covariance = shrink(own.covariance, whole, max(borrowed, self._shrinkage))
                found.append((own.mean, covariance, k, own.count / moments[k].count))
        means, covariances, owners, weights = map(np.array, zip(*found, strict=True))
        return GaussianClasses(means, covariances, owners, weights, single.used)


def _deal(rows: Array, most: int) -> Array:
    """Draw each row's component by its responsibilities, which keeps their overlap."""
    labels = np.zeros(len(rows), np.intp)
    found = fit_class_mixtures(rows, labels, 1, most, shrinkage=0.05, restarts=1).classes
    scores = GaussianClasses.single(found.means, found.covariances, found.used).log_likelihood(rows)
    noise = np.random.default_rng(0).gumbel(size=scores.shape)
    return (scores + np.log(found.weights) + noise).argmax(axis=1)
