"""Filling gaps from the way a scene's bands vary together, in which no label plays a part."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesight.errors import InputError
from bayesight.features.planes.basis import rounded
from bayesight.features.planes.grid import mix
from bayesight.features.planes.plausible import Plausible
from bayesight.kernels.gaussian.factors import expected_factors
from bayesight.kernels.lanes import LANES
from bayesight.models.covariance import correlation, principal_axes, spreads
from bayesight.models.likelihood import has_form, require
from bayesight.models.missing import overall_moments
from bayesight.run import option
from bayesight.types import Array

_MOST_FACTORS = 16
# As a share of a band's variance. It keeps the kernel's systems within float32.
_LEAST_NOISE = 0.01


@dataclass(frozen=True, eq=False)
class Factors:
    """Probabilistic principal components (Tipping and Bishop, 1999) of the standardised bands."""

    centre: Array
    noise: Array
    """Each band's standard deviation about the factors."""
    loadings: Array
    """(bands, factors), in units of the noise."""

    @classmethod
    def of(cls, rows: Array) -> Factors:
        """From pixels with NaN in their gaps."""
        moments = overall_moments(rows[~Plausible.of(rows).wild(rows.T)])
        if not np.isfinite(moments.scatter).all():
            raise InputError(
                f"The image has values too large to square. Declare them with {option('nodata')}."
            )
        spread = spreads(moments.covariance)
        varies = spread > 0
        variances, axes = principal_axes(correlation(moments.covariance) * np.outer(varies, varies))
        count = int(np.clip(varies.sum() - 1, 1, _MOST_FACTORS))
        left = max(variances[count:].sum() / max(varies.sum() - count, 1), _LEAST_NOISE)
        loadings = axes[:count].T * np.sqrt(np.maximum(variances[:count] / left - 1, 0))
        noise = np.where(varies, spread * np.sqrt(left), 1)
        return cls(rounded(moments.mean, noise), noise, loadings * varies[:, None])

    @cached_property
    def _tables(self) -> tuple[Array, ...]:
        rows, columns = np.tril_indices(self.loadings.shape[1])
        sums = np.cumsum((self.loadings[:, rows] * self.loadings[:, columns])[::-1], axis=0)[::-1]
        return tuple(np.ascontiguousarray(each, np.float32) for each in (self.loadings, sums))

    def fill(self, values: Array, missing: Array | None, valid: Array) -> Array:
        """Each gap gets its conditional mean. `values` and `missing` are (bands, rows, columns)."""
        if missing is None or not (missing.any(axis=0) & valid).any():
            return values
        size, exact = valid.size, np.promote_types(values.dtype, np.float32)
        shape = len(values), size + -size % LANES
        planes, absent = np.zeros(shape, exact), np.zeros(shape, bool)
        filled = planes[:, :size].reshape(values.shape)
        filled[:], absent[:, :size] = values, missing.reshape(-1, size)
        loadings, sums = self._tables
        factors = np.empty((loadings.shape[1], shape[1]), np.float32)
        gaps = absent.view(np.uint8)
        expected_factors(planes, gaps, self.centre, 1 / self.noise, loadings, sums, factors)
        expected = mix(loadings, factors) * self.noise[:, None].astype(exact)
        np.add(expected, self.centre[:, None].astype(exact), out=planes, where=absent)
        return filled

    def check(self) -> None:
        size, count = len(self.centre), self.loadings.shape[-1]
        require(
            has_form(self.centre, size)
            and has_form(self.noise, size)
            and has_form(self.loadings, size, count)
            and 0 < count <= _MOST_FACTORS
            and self.noise.min() > 0,
            "factors",
        )
