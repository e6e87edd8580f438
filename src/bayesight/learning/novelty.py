"""The chance that a sample is of any of a model's classes, and not of something new."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from bayesight.kernels.gaussian.novelty import MOST_FEATURES, least_products
from bayesight.models.gaussian import GaussianClasses
from bayesight.models.likelihood import has_form, require
from bayesight.types import Array

_POOLED_SHARE = 0.1  # of each variance, so that a flat class is no spike
# Unlabelled ground of a known class keeps within a few times the labels' reach, and cloud does not.
_SURE_WITHIN, _EVEN_AT = 2, 5
_LEAST_REACH = 1.5


@dataclass(frozen=True, eq=False)
class Novelty:
    """Features are taken one by one, each with heavy tails. So a cloudy date in a series, or the
    air of another day, is nothing new, though a full covariance would find it impossible."""

    features: Array
    means: Array
    """(classes, features), as are the spreads."""
    spreads: Array
    reach: float
    """The remoteness that nearly all labelled samples keep within."""

    @classmethod
    def of(cls, classes: GaussianClasses, labelled: Array) -> Novelty:
        used = np.flatnonzero(classes.used)
        used = used[np.linspace(0, len(used) - 1, min(len(used), MOST_FEATURES)).astype(int)]
        variances = np.diagonal(classes.covariances, axis1=1, axis2=2)[:, used]
        variances = variances + _POOLED_SHARE * (variances.mean(axis=0) - variances)
        novelty = cls(used, classes.means[:, used], np.sqrt(variances), _LEAST_REACH)
        reach = np.quantile(novelty._remoteness(labelled.T, np.isnan(labelled.T)), 0.99)
        return replace(novelty, reach=max(float(reach), _LEAST_REACH))

    def membership(self, planes: Array, missing: Array | None = None) -> Array:
        """From 0 to 1 for each sample of (features, samples), as float32."""
        reaches = self._remoteness(planes, missing) / np.float32(self.reach)
        beyond = (reaches - _SURE_WITHIN).clip(min=0) / (_EVEN_AT - _SURE_WITHIN)
        return np.asarray(1 / (1 + beyond * beyond * beyond))

    def _remoteness(self, planes: Array, missing: Array | None) -> Array:
        """The geometric mean of 1 + z squared, less 1, for the nearest class."""
        # In the features' own spread, so that float32 will do in any units.
        exact = np.result_type(planes.dtype, np.float32)
        centre, unit = (each.mean(axis=0).astype(exact) for each in (self.means, self.spreads))
        with np.errstate(over="ignore", invalid="ignore"):  # in the gaps
            values = (planes[self.features] - centre[:, None]) / unit[:, None]
            values = np.ascontiguousarray(values, np.float32)
        known = np.int64(len(values))
        if missing is not None:
            np.copyto(values, np.nan, where=(gaps := missing[self.features]))
            known = np.maximum(known - gaps.sum(axis=0), 1)
        model = np.array([(self.means - centre) / unit, unit / self.spreads], np.float32, order="C")
        products = np.empty(values.shape[1])
        least_products(values, model[0], model[1], products)
        return np.expm1(np.log(products) / known, dtype=np.float32)

    def check(self) -> None:
        size = len(self.features)
        require(
            has_form(self.features, size, dtype=np.int64)
            and 0 < size <= MOST_FEATURES
            and has_form(self.means, len(self.means), size)
            and has_form(self.spreads, *self.means.shape)
            and min(self.spreads.min(), self.reach, self.features.min() + 1) > 0,
            "novelty",
        )
