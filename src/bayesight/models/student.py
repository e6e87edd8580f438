"""Classes with heavy tails: each Gaussian component read as a Student-t.

A field that training never saw lies further from its class than a Gaussian allows, and the
widest class would claim it. Heavy tails leave it to the nearest one.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bayesight.kernels.gaussian.posteriors import in_whole_lanes, student_posteriors
from bayesight.models.gaussian import LOG_TWO_PI, GaussianClasses
from bayesight.models.likelihood import Likelihood, PosteriorFunction, require
from bayesight.models.priors import log_priors
from bayesight.models.scoring import Scorer
from bayesight.types import Array


@dataclass(frozen=True, eq=False)
class StudentClasses(Likelihood):
    gaussians: GaussianClasses
    """Their covariances are taken as scale matrices."""
    freedom: float

    @property
    def n_classes(self) -> int:
        return self.gaussians.n_classes

    @property
    def n_features(self) -> int:
        return self.gaussians.n_features

    def log_likelihood(self, rows: Array) -> Array:
        components, owners = self._components, self.gaussians.owners
        distances = components.squared_distances(rows)
        powers = self.freedom + np.isfinite(rows[:, components.used]).sum(axis=1, keepdims=True)
        tails = (distances - powers * np.log1p(distances / self.freedom)) / 2
        joint = components.log_likelihood(rows) + tails + np.log(self.gaussians.weights)
        return np.logaddexp.reduceat(joint, np.flatnonzero(np.diff(owners, prepend=-1)), axis=1)

    def posterior_function(self, priors: Array) -> PosteriorFunction:
        classes = self.gaussians
        peaks = -(classes.factors[1] + LOG_TWO_PI * classes.used.sum()) / 2
        heights = peaks + np.log(classes.weights) + log_priors(priors)[classes.owners]
        constants = np.array([peaks, heights - heights.max()], np.float32)
        return partial(self._posteriors, Scorer(self._components, np.ones(len(peaks))), constants)

    def _posteriors(self, components: Scorer, constants: Array, planes: Array) -> Array:
        count, planes = planes.shape[1], in_whole_lanes(planes)
        densities = np.ascontiguousarray(components.log_joint(planes))
        out = np.empty((self.n_classes, planes.shape[1]), np.float32)
        owners, size = self.gaussians.owners, int(self.gaussians.used.sum())
        student_posteriors(densities, constants, owners, float(self.freedom), size, out)
        return out[:, :count]

    @property
    def _components(self) -> GaussianClasses:
        classes = self.gaussians
        return GaussianClasses.single(classes.means, classes.covariances, classes.used)

    def describe_class(self, k: int) -> dict[str, Any]:
        return {"degrees_of_freedom": self.freedom, **self.gaussians.describe_class(k)}

    def check(self) -> None:
        require(self.freedom > 0, "degrees of freedom")
