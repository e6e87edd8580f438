import numpy as np
from scipy.spatial.distance import cdist

from bayesight.models.exemplars import KernelDensity


def test_the_kernel_density_follows_its_formula():
    rng = np.random.default_rng(0)
    examples, owners, rows = rng.normal(size=(90, 3)), np.arange(90) % 3, rng.normal(size=(70, 3))
    model = KernelDensity(np.eye(3), examples.astype(np.float32), owners, np.array([4.0]))
    squares = cdist(rows, examples, "sqeuclidean")
    kernels = (1 + squares / (1 + squares.min(axis=1, keepdims=True))) ** -4
    expected = np.log(kernels @ np.eye(3)[owners] / 30)
    np.testing.assert_allclose(model.log_likelihood(rows), expected, atol=1e-4)
