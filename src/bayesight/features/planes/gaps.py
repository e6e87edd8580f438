"""Filling the bands that a pixel lacks, since filters and reductions need them all."""

import numpy as np

from bayesight.models import GaussianClasses, fill_gaps
from bayesight.models.scoring import Scorer
from bayesight.types import Array

_CHUNK = 2**15


class GapFiller:
    """Gives each gap its conditional mean in the class that the pixel's other bands suggest."""

    def __init__(self, classes: GaussianClasses) -> None:
        self._scorer = Scorer(classes, np.ones(classes.n_classes))
        self._used = np.flatnonzero(classes.used)
        marginal = classes.select(self._used)
        self._gaussians = [marginal.class_gaussian(k) for k in range(classes.n_classes)]

    def fill(self, values: Array, missing: Array | None, valid: Array) -> Array:
        """`values` and `missing` are (bands, rows, columns). Unused bands keep their gaps."""
        if missing is None:
            return values
        rows, columns = np.nonzero(missing[self._used].any(axis=0) & valid)
        if not len(rows):
            return values
        filled = values.astype(np.promote_types(values.dtype, np.float32))
        for start in range(0, len(rows), _CHUNK):
            y, x = rows[start : start + _CHUNK], columns[start : start + _CHUNK]
            filled[self._used[:, None], y, x] = self._complete(values[:, y, x], missing[:, y, x]).T
        return filled

    def _complete(self, planes: Array, missing: Array) -> Array:
        labels = self._scorer.score(planes, missing).labels
        samples = np.where(missing, np.nan, planes.astype(np.float64))[self._used].T
        for k in np.unique(labels):
            samples[labels == k] = fill_gaps(samples[labels == k], *self._gaussians[k])
        return samples
