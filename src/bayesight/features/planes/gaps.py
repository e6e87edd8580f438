"""Filling the bands that a pixel lacks, since filters and reductions need them all."""

import numpy as np

from bayesight.models import GaussianClasses, fill_gaps
from bayesight.models.covariance import spreads, whitening
from bayesight.models.incomplete import IncompleteSamples, float32_will_do
from bayesight.models.scoring import Scorer
from bayesight.types import Array

_CHUNK_VALUES = 2**21


class GapFiller:
    """Gives each gap its conditional mean in the class that the pixel's other bands suggest.

    Classes that share a covariance are quicker, by as many times as there are classes.
    """

    def __init__(self, classes: GaussianClasses) -> None:
        self._scorer = Scorer(classes, np.ones(classes.n_classes))
        self._used = np.flatnonzero(classes.used)
        marginal = classes.select(self._used)
        gaussians = [marginal.class_gaussian(k) for k in range(classes.n_classes)]
        self._means, self._covariances = map(np.array, zip(*gaussians, strict=True))
        self._whiten = whitening(self._covariances)[0]
        self._quick = float32_will_do(self._covariances, self._whiten)
        self._shared = self._quick and IncompleteSamples.share(self._means, self._whiten)

    def fill(self, values: Array, missing: Array | None, valid: Array) -> Array:
        """`values` and `missing` are (bands, rows, columns). Unused bands keep their gaps."""
        if missing is None or not (gappy := missing[self._used].any(axis=0) & valid).any():
            return values
        filled = values.astype(np.promote_types(values.dtype, np.float32), order="C")
        planes, absent = (each.reshape(len(values), -1) for each in (filled, missing))
        absent, step = np.ascontiguousarray(absent), _CHUNK_VALUES // len(self._used)
        pixels = np.flatnonzero(gappy)
        for start in range(0, len(pixels), step):
            self._complete(planes, absent, pixels[start : start + step])
        return filled

    def _complete(self, planes: Array, missing: Array, pixels: Array) -> None:
        if self._shared:
            self._by_nearest(planes, missing, pixels, slice(None))
            return
        labels = self._scorer.score(planes.take(pixels, 1), missing.take(pixels, 1)).labels
        for k in np.unique(labels).tolist():
            if self._quick:
                self._by_nearest(planes, missing, pixels[labels == k], slice(k, k + 1))
            else:
                own = np.ix_(self._used, pixels[labels == k])
                rows = np.where(missing[own], np.nan, planes[own].astype(np.float64)).T
                planes[own] = fill_gaps(rows, self._means[k], self._covariances[k]).T

    def _by_nearest(self, planes: Array, missing: Array, pixels: Array, classes: slice) -> None:
        means, spread = self._means[classes], spreads(self._covariances[classes][0])
        samples = IncompleteSamples(planes, missing, means.mean(axis=0), spread, self._used, pixels)
        samples.measure(means, self._whiten[classes])
        samples.paste(planes)
