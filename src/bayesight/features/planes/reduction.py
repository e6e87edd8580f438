"""Fewer planes from many bands. Each function returns a matrix with one row for each axis."""

from collections.abc import Sequence

import numpy as np

from bayesight.models import Moments, fit_rule
from bayesight.models.covariance import principal_axes, whitening
from bayesight.models.discriminant import Discriminant
from bayesight.types import Array

# An axis with less than this share of the first one's variance is rounding error.
_NEGLIGIBLE = 1e-7


def principal_components(covariance: Array, count: int) -> Array:
    """Unit axes in order of variance."""
    variances, axes = principal_axes(covariance)
    return axes[: max(np.sum(variances > _NEGLIGIBLE * variances[0]), 1)][:count]


def noise_fractions(covariance: Array, noise: Array, count: int) -> Array:
    """The minimum noise fraction transform of Green, Berman, Switzer and Craig (1988).

    The bands must be standardised, because a band without noise is given a little.
    """
    whiten = whitening(noise + 1e-6 * np.eye(len(noise)))[0]
    return principal_components(whiten @ covariance @ whiten.T, count) @ whiten


def fisher_axes(classes: Sequence[Moments], count: int) -> Array:
    """The axes that best part the class means, in units of the spread within a class."""
    shared = fit_rule(classes, "rda", 1.0).classes
    return Discriminant(shared, np.ones(len(classes))).directions[:count]
