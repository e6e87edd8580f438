"""Gaps filled from a scene's factors, against scikit-learn's probabilistic PCA."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA

from bayesight.features.planes.factors import Factors


def series(bands, causes=3, seed=0):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(1500, causes)) @ rng.normal(size=(causes, bands))
    return 3000 + (rows + rng.normal(size=rows.shape)) * rng.uniform(10, 200, bands)


def filled(factors, rows, missing):
    valid = np.ones((1, len(rows)), bool)
    return factors.fill(rows.T[:, None], missing.T[:, None], valid)[:, 0].T


@pytest.mark.parametrize(("bands", "together"), [(2, 1), (5, 1), (40, 1), (120, 10)])
@pytest.mark.parametrize("dtype", ["u2", ">f4", "f8"])
def test_a_gap_gets_its_conditional_mean(bands, together, dtype):
    rows = series(bands).astype(dtype)
    missing = np.random.default_rng(1).random((70, bands // together)).repeat(together, 1) < 0.4
    mean, spread = rows.mean(axis=0, dtype=float), rows.std(axis=0, dtype=float)
    units = (rows - mean) / spread
    covariance = PCA(min(bands - 1, 16), svd_solver="full").fit(units).get_covariance()
    expected = units[:70].copy()
    for row, gaps in zip(expected, missing, strict=True):
        weights = np.linalg.solve(covariance[np.ix_(~gaps, ~gaps)], row[~gaps])
        row[gaps] = covariance[np.ix_(gaps, ~gaps)] @ weights
    found = filled(Factors.of(rows.astype(float)), np.where(missing, 0, rows[:70]), missing)
    assert_allclose((found - mean) / spread, expected, atol=2e-3)
    assert_array_equal(found[~missing], rows[:70][~missing])


def test_a_pixel_is_filled_alike_whatever_lies_beside_it():
    rows = series(30)
    rows[np.random.default_rng(1).random(rows.shape) < 0.3] = np.nan
    factors, missing = Factors.of(rows), np.isnan(rows)
    assert_array_equal(
        filled(factors, rows, missing)[7::11], filled(factors, rows[7::11], missing[7::11])
    )


def test_constant_empty_and_repeated_bands_do_no_harm():
    band = series(1)
    rows = np.column_stack([band, band, 0 * band + 7, np.nan * band])
    gappy = np.where([True, False, True, True], np.nan, rows)
    found = filled(Factors.of(rows), gappy, np.isnan(gappy))
    assert_allclose(found[:, :3], rows[:, :3], atol=0.05 * band.std())
