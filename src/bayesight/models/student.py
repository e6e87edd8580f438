"""Classes with heavy tails: each Gaussian component read as a Student-t.

A field that training never saw lies further from its class than a Gaussian allows, and the
widest class would claim it. Heavy tails leave it to the nearest one.
"""

import numpy as np

from bayesight.kernels.gaussian.posteriors import in_whole_lanes, student_posteriors
from bayesight.models.gaussian import LOG_TWO_PI, GaussianClasses
from bayesight.models.priors import log_priors
from bayesight.models.scoring import Scorer
from bayesight.types import Array


class StudentScorer:
    """Posteriors of complete samples, with the covariances taken as scale matrices."""

    def __init__(self, classes: GaussianClasses, priors: Array, freedom: float) -> None:
        self._classes, self._freedom, self._size = classes, freedom, int(classes.used.sum())
        components = GaussianClasses.single(classes.means, classes.covariances, classes.used)
        self._components = Scorer(components, np.ones(len(classes.means)))
        peaks = -(classes.factors[1] + LOG_TWO_PI * self._size) / 2
        heights = peaks + np.log(classes.weights) + log_priors(priors)[classes.owners]
        self._constants = np.array([peaks, heights - heights.max()], np.float32)

    def posteriors(self, planes: Array) -> Array:
        """Float32, shaped (classes, samples), from planes shaped (features, samples)."""
        count, planes = planes.shape[1], in_whole_lanes(planes)
        densities = np.ascontiguousarray(self._components.log_joint(planes))
        out = np.empty((self._classes.n_classes, planes.shape[1]), np.float32)
        owners = self._classes.owners
        student_posteriors(densities, self._constants, owners, self._freedom, self._size, out)
        return out[:, :count]
