"""Stored fixtures, and random Gaussian classes."""

from pathlib import Path

import numpy as np

from bayesight.models import GaussianClasses

FIXTURES = Path(__file__).with_name("fixtures")


def random_classes(rng, n_classes, size, apart=1.0, modes=1, shared=False):
    count = n_classes * modes
    mixing = rng.normal(size=(1 if shared else count, size, size)) / np.sqrt(size)
    covariances = mixing @ mixing.transpose(0, 2, 1) + 0.3 * np.eye(size)
    return GaussianClasses(
        rng.normal(0, apart, (count, size)),
        np.broadcast_to(covariances, (count, size, size)),
        np.arange(n_classes).repeat(modes),
        rng.dirichlet(np.full(modes, 5), n_classes).ravel(),
        np.ones(size, bool),
    )


def draw(rng, classes, components):
    """A row from each of these components."""
    noise = rng.normal(size=(len(components), classes.n_features))
    factors = np.linalg.cholesky(classes.covariances)
    return classes.means[components] + np.einsum("nij,nj->ni", factors[components], noise)
