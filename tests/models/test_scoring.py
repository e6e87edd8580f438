"""The float32 vector kernel against the float64 answers, which are checked against SciPy."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bayesight.models import GaussianClasses, posteriors
from bayesight.models.scoring import Scorer
from tests.samples import draw, random_classes


def check(classes, priors, planes):
    rows, scorer = planes.T.astype(float), Scorer(classes, priors)
    missing = np.isnan(planes) if np.isnan(rows).any() else None
    log_likelihood = classes.log_likelihood(rows)
    expected = posteriors(log_likelihood, priors)
    plain, soft = scorer.score(planes, missing), scorer.score(planes, missing, posteriors=True)
    far = scorer.score(planes, missing, distances=True)
    for scores in (plain, soft, far):
        chosen = expected[np.arange(len(rows)), scores.labels]
        assert_allclose(chosen, expected.max(axis=1), atol=1e-3)
    assert_allclose(soft.posteriors.T, expected, atol=1e-3)
    assert_allclose(far.squared_distances, classes.squared_distances(rows).min(1), 1e-3, 1e-4)
    if missing is None:
        assert_allclose(scorer.log_joint(planes).T, log_likelihood + np.log(priors), 1e-4, 1e-4)


@settings(max_examples=80)
@given(
    seed=st.integers(0, 2**32 - 1),
    size=st.integers(1, 40),
    count=st.integers(1, 300),
    apart=st.sampled_from([0.3, 1, 10]),
    kind=st.sampled_from([{}, {"modes": 3}, {"shared": True}]),
    gaps=st.sampled_from([0, 0.1]),
)
def test_any_shape_and_model(seed, size, count, apart, kind, gaps):
    rng = np.random.default_rng(seed)
    classes = random_classes(rng, 5, size, apart, **kind)
    runs = np.sort(rng.integers(len(classes.means), size=count))  # long runs let classes drop out
    planes = draw(rng, classes, runs).T.astype(np.float32)
    planes[1:][rng.random((size - 1, count)) < gaps] = np.nan
    check(classes, rng.dirichlet(np.ones(5)), planes)


@pytest.mark.parametrize(
    ("dtype", "offset"), [("i2", -20_000), (">u2", 50_000), ("u4", 4e9), ("f8", 1e9)]
)
def test_dtypes_far_from_zero(dtype, offset):
    rng = np.random.default_rng(0)
    unit = random_classes(rng, 3, 6)
    classes = replace(unit, means=unit.means * 9 + offset, covariances=unit.covariances * 81)
    check(classes, np.full(3, 1 / 3), draw(rng, classes, rng.integers(3, size=200)).T.astype(dtype))


def test_classes_too_fine_for_float32():
    classes = GaussianClasses.single(np.array([[0], [1e9], [1e9 + 2]]), np.ones((3, 1, 1)))
    check(classes, np.full(3, 1 / 3), 1e9 + np.linspace(-2, 4, 100)[None])


def test_a_sample_never_depends_on_its_neighbours():
    rng = np.random.default_rng(0)
    classes = random_classes(rng, 6, 21)
    planes = draw(rng, classes, np.arange(6).repeat(200)).T.astype(np.float32)
    scorer, order = Scorer(classes, np.full(6, 1 / 6)), rng.permutation(1200)
    a, b = (scorer.score(p, posteriors=True, distances=True) for p in (planes, planes[:, order]))
    for name, values in vars(a).items():
        assert_array_equal(values[..., order], getattr(b, name))


def test_a_tie_goes_to_the_first_class():
    unit = random_classes(np.random.default_rng(0), 2, 12, apart=9)
    classes = GaussianClasses.single(unit.means[[0, 1, 1]], unit.covariances[[0, 1, 1]])
    planes = unit.means[[1]].repeat(200, axis=0).T.astype(np.float32)
    assert (Scorer(classes, np.full(3, 1 / 3)).score(planes).labels == 1).all()


WIDE_VECTORS = """
import numpy as np
from numba.core import config

config.CPU_FEATURES, real = "+avx512f", config.CPU_FEATURES
from bayesight.kernels.lanes import LANES
config.CPU_FEATURES = real

from tests.models.test_scoring import check, draw, random_classes

assert LANES == 64
rng = np.random.default_rng(0)
for size, count in (4, 5), (13, 333):
    classes = random_classes(rng, 3, size, modes=2)
    planes = draw(rng, classes, np.arange(count) * 6 // count).T.astype("f4")
    check(classes, np.full(3, 1 / 3), planes)
"""


def test_the_vector_width_of_avx512_on_any_processor(tmp_path, pytestconfig):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", WIDE_VECTORS]
    result = subprocess.run(
        command, env=environment, cwd=pytestconfig.rootpath, capture_output=True
    )
    assert result.returncode == 0, result.stderr.decode()
