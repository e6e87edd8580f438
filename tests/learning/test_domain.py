import numpy as np
import pytest
from scipy import stats

from bayesight.errors import MismatchError
from bayesight.learning.domain import ATYPICAL, Domain, refuse
from bayesight.models import GaussianClasses

MEANS = np.array([[40.0, 500, 900], [100, 300, 700]])
SPREADS = np.array([[12.0, 30, 40], [20, 30, 40]])
DOMAIN = Domain(GaussianClasses.single(MEANS, np.array([np.diag(s**2) for s in SPREADS])))
NAMES = ["crp", "mass", "length"]
LABELS = np.arange(400) % 2
ROWS = np.random.default_rng(0).normal(MEANS[LABELS], SPREADS[LABELS])


def test_a_misfit_of_one_is_one_in_a_million():
    row = MEANS[:1] + np.array([0, 0, 40 * stats.chi2.isf(1e-6, 3) ** 0.5])
    assert DOMAIN.misfit(row) == pytest.approx(1, rel=0.1)


def test_atypical_samples_are_those_that_scipy_finds():
    rows = ROWS * np.random.default_rng(1).normal(1, 0.1, ROWS.shape)
    rows[::3, 1] = np.nan
    nearest = np.nansum(((rows[:, None] - MEANS) / SPREADS) ** 2, axis=2).min(axis=1)
    wanted = stats.chi2.sf(nearest, np.isfinite(rows).sum(axis=1)) < ATYPICAL
    assert 0 < wanted.mean() < 1
    np.testing.assert_array_equal(DOMAIN.atypical(rows.T, np.isnan(rows.T)), wanted)


@pytest.mark.parametrize("factor", [1e-4, 1 / 255, 16, 1e4])
def test_other_units_are_named(factor):
    assert "mass is about" in DOMAIN.in_other_units(ROWS * factor, NAMES, each_own=False)


def test_one_feature_alone_must_be_further_off_among_bands():
    rows = ROWS * [1, 0.06, 1]
    assert DOMAIN.in_other_units(rows, NAMES, each_own=True).startswith("mass")
    assert not DOMAIN.in_other_units(rows, NAMES, each_own=False)
    assert DOMAIN.in_other_units(ROWS * [1, 1e4, 1], NAMES, each_own=False).startswith("mass")


@pytest.mark.parametrize("level", [5, 10, 200])
def test_low_or_high_readings_are_in_the_same_units(level):
    rows = ROWS.copy()
    rows[:, 0] = np.random.default_rng(0).normal(level, 0.3 * level, len(rows))
    assert not DOMAIN.in_other_units(rows, NAMES, each_own=True)


def test_a_batch_of_the_lowest_class_is_in_the_same_units_however_high_the_others():
    loads = np.random.default_rng(0).lognormal([[2], [9]], 1, (2, 100))
    classes = GaussianClasses.single(loads.mean(axis=1)[:, None], loads.var(axis=1)[:, None, None])
    for batch in loads[0].reshape(10, 10, 1):
        assert not Domain(classes).in_other_units(batch, ["load"], each_own=True)
        assert Domain(classes).in_other_units(batch / 1000, ["load"], each_own=True)


def test_a_reading_must_be_plainly_better():
    readings = {zoom: lambda rows, zoom=zoom: rows / zoom for zoom in (0.5, 1.05, 2)}
    assert DOMAIN.better_reading(2 * ROWS, readings, 1.4) == 2
    assert DOMAIN.better_reading(1.05 * ROWS, readings, 1.4) is None
    assert DOMAIN.better_reading(9 * ROWS, readings, 1.4) is None


def test_a_python_caller_is_told_of_the_keyword():
    with pytest.raises(MismatchError, match="force=True"):
        refuse("Odd.", "Check it", force=False)
    assert refuse("Odd.", "Check it", force=True) == "Odd."
