"""Covariance matrices: factoring, pooling, shrinking and diagnosing, all free of units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesight.models.moments import Moments
from bayesight.types import Array

# A feature is dependent when others explain all but this share of its variance. It lies above
# float32 rounding (1e-14) and below real, nearly collinear measurements (1e-8).
_UNEXPLAINED_FLOOR = 1e-11
_LEAST_DIAGONAL_SHRINKAGE = 1e-6
_LEAST_HALF = 48


def spreads(covariance: Array) -> Array:
    """Standard deviations, from one matrix or a stack."""
    return np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))


def correlation(covariance: Array) -> Array:
    """Correlations, from one matrix or a stack; zero for a constant feature."""
    scale = spreads(covariance)
    scale = np.where(scale > 0, scale, 1)
    return covariance / scale[..., :, None] / scale[..., None, :]


def whitening(covariance: Array) -> tuple[Array, Array]:
    """Lower-triangular W with W C Wᵀ = I, and log det C, for one matrix C or a stack."""
    scale = spreads(covariance)
    factor = np.linalg.cholesky(correlation(covariance))
    log_determinant = 2 * np.log(np.diagonal(factor, axis1=-2, axis2=-1) * scale).sum(axis=-1)
    return _inverse(factor) / scale[..., None, :], log_determinant


def _inverse(lower: Array) -> Array:
    """By halves: NumPy has no triangular inverse, and its general one does four times the work."""
    if (half := lower.shape[-1] // 2) < _LEAST_HALF:
        return np.tril(np.linalg.inv(lower))
    first, second = _inverse(lower[..., :half, :half]), _inverse(lower[..., half:, half:])
    inverse = np.zeros_like(lower)
    inverse[..., :half, :half], inverse[..., half:, half:] = first, second
    inverse[..., half:, :half] = -second @ (lower[..., half:, :half] @ first)
    return inverse


def principal_axes(covariance: Array) -> tuple[Array, Array]:
    """Eigenvalues, largest first, and eigenvectors as rows with their largest entry positive."""
    values, columns = np.linalg.eigh(covariance)
    vectors = columns.T[::-1]
    largest = vectors[np.arange(len(vectors)), np.abs(vectors).argmax(axis=1)]
    return values[::-1], vectors * np.sign(largest)[:, None]


def degrees_of_freedom(classes: Sequence[Moments]) -> float:
    """How many independent deviations from their class means the samples hold."""
    return sum(max(moments.count - 1, 0) for moments in classes)


def pooled_covariance(classes: Sequence[Moments]) -> Array:
    """The within-class covariance, over n - classes."""
    scatter = np.sum([moments.scatter for moments in classes], axis=0)
    return scatter / max(degrees_of_freedom(classes), 1)


def shrink(covariance: Array, target: Array, strength: float) -> Array:
    return (1 - strength) * covariance + strength * target


def borrowed(count: float, size: float) -> float:
    """How far a covariance of `size` features, from `count` samples, moves to a broader one.

    It is the weight of an inverse-Wishart prior worth one sample more than there are features.
    """
    return (size + 1) / (size + count)


def shrink_correlations(covariance: Array, count: float) -> Array:
    """Damp the correlations as much as `count` samples call for, which makes the matrix invertible.

    The strength is the oracle approximating shrinkage of Chen, Wiesel, Eldar and Hero (2010).
    """
    size = len(covariance)
    squares = float(np.sum(correlation(covariance) ** 2))
    strength = (squares + size**2) / ((count + 1) * max(squares - size, 1e-12))
    strength = min(max(strength, _LEAST_DIAGONAL_SHRINKAGE), 1)
    return shrink(covariance, np.diag(np.diag(covariance)), strength)


def is_singular(covariance: Array) -> bool:
    try:
        factor = np.linalg.cholesky(correlation(covariance))
    except np.linalg.LinAlgError:
        return True
    return bool(np.diag(factor).min() ** 2 < _UNEXPLAINED_FLOOR)


@dataclass(frozen=True)
class Redundancy:
    """A feature that is a linear function of earlier `sources`: constant if there are none."""

    feature: int
    sources: tuple[int, ...]

    def describe(self, names: Sequence[str]) -> str:
        sources = [names[source] for source in self.sources]
        if not sources:
            return f"{names[self.feature]} is constant"
        if len(sources) == 1:
            return f"{names[self.feature]} duplicates {sources[0]}"
        return f"{names[self.feature]} depends linearly on {', '.join(sources)}"


def redundancies(covariance: Array, freedom: float) -> list[Redundancy]:
    """The features that add nothing to those before them.

    A few samples fit any linear relation, so one counts only if `freedom` leaves some to spare.
    """
    if not is_singular(covariance):
        return []
    related = correlation(covariance)
    factor = np.zeros_like(related)  # Cholesky's, with a column for each kept feature
    kept: list[int] = []
    found = []
    for feature in range(len(covariance)):
        so_far = factor[feature:, : len(kept)]
        if covariance[feature, feature] <= 0:
            found.append(Redundancy(feature, ()))
        elif (rest := related[feature, feature:] - so_far @ so_far[0])[0] >= _UNEXPLAINED_FLOOR:
            factor[feature:, len(kept)] = rest / np.sqrt(rest[0])
            kept.append(feature)
        elif len(kept) + 2 <= freedom:
            weights = np.linalg.solve(related[np.ix_(kept, kept)], related[kept, feature])
            sources = np.array(kept)[np.abs(weights) > 1e-4]
            found.append(Redundancy(feature, tuple(sources.tolist())))
    return found
