import numba
import numpy as np
import pytest

from bayesight.kernels import lanes
from bayesight.kernels.gaussian.posteriors import likeliest
from bayesight.kernels.lanes import LANES, load, store


@numba.njit
def evaluate(x, out):
    a, b = load(x, 0, 0), load(x, 1, 0)
    store(out, 0, 0, (a + 2) * b - 1.5 / b)
    store(out, 1, 0, lanes.exp(a))
    store(out, 2, 0, lanes.log(b))
    store(out, 3, 0, lanes.where_less(a, 0, lanes.sqrt(b), lanes.absolute(a)))
    store(out, 4, 0, lanes.minimum(lanes.maximum(a, -3), b))
    return lanes.total(a), lanes.all_less(a, b), lanes.all_less(a, 100)


def test_vector_operations_agree_with_numpy():
    a, b = np.linspace(-80, 60, LANES), np.geomspace(1e30, 1e-30, LANES)
    out = np.empty((5, LANES), np.float32)
    total, below_b, below_100 = evaluate(np.float32([a, b]), out)
    expected = [
        (a + 2) * b - 1.5 / b,
        np.exp(a),
        np.log(b),
        np.where(a < 0, np.sqrt(b), abs(a)),
        np.minimum(np.maximum(a, -3), b),
    ]
    np.testing.assert_allclose(out, expected, rtol=1e-5)
    assert total == pytest.approx(a.sum(), rel=1e-5)
    assert (below_b, below_100) == (False, True)


def test_exp_underflows_to_exactly_zero():
    out = np.ones((5, LANES), np.float32)
    evaluate(np.float32([np.resize([-88, -1e30, -np.inf], LANES), np.ones(LANES)]), out)
    assert not out[1].any()


@pytest.mark.parametrize("count", [1, LANES, 3 * LANES + 5])
def test_the_likeliest_class_is_the_first_of_equals(count):
    shares = np.random.default_rng(0).integers(4, size=(300, count)).astype(np.float32) / 4
    assert np.array_equal(likeliest(shares), shares.argmax(axis=0))
