"""The Gaussian rules: from class moments to a model, repairing whatever is singular."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.models.covariance import (
    Redundancy,
    borrowed,
    degrees_of_freedom,
    is_singular,
    pooled_covariance,
    redundancies,
    shrink,
    shrink_correlations,
)
from bayesight.models.gaussian import GaussianClasses
from bayesight.models.likelihood import Likelihood
from bayesight.models.moments import Moments, merged
from bayesight.types import Array

L_co = TypeVar("L_co", bound=Likelihood, covariant=True)

RULES = {
    "mindist": "minimum distance",
    "naive": "naive Bayes",
    "lda": "linear discriminant analysis",
    "qda": "quadratic discriminant analysis",
    "rda": "regularised discriminant analysis",
}
# A singular class borrows at least this share, so that one grey level off a saturated band is
# not evidence beyond doubt.
_LEAST_REPAIR = 0.05
# The variance given to a feature that is constant within every class, as a share of its total.
_FLAT_VARIANCE = 1e-3


@dataclass(frozen=True)
class Naming:
    """What messages call the classes, the features and the samples."""

    classes: Sequence[str]
    features: Sequence[str]
    samples: str = "samples"
    features_noun: str = "features"

    @classmethod
    def numbered(cls, n_classes: int, n_features: int) -> "Naming":
        classes = [str(k) for k in range(n_classes)]
        return cls(classes, [f"feature {j}" for j in range(n_features)])


@dataclass(frozen=True)
class Fit(Generic[L_co]):
    classes: L_co
    repairs: tuple[str, ...]
    """What had to differ from the textbook rule, in words for the user."""
    remark: str = ""
    """What was chosen in fitting, for the explanation."""


def fit_rule(
    moments: Sequence[Moments], rule: str, shrinkage: float = 0.0, naming: Naming | None = None
) -> Fit[GaussianClasses]:
    """Solve one of `RULES`. With sound data the result is exactly the textbook one.

    Parameters
    ----------
    moments
        Those of each class.
    rule
        A key of `RULES`.
    shrinkage
        For "rda": how far each class covariance moves to the pooled one, or further if the class is
        too small to know its own.
    naming
        What messages call the classes and features.
    """
    if rule not in RULES:
        raise InputError(f"Unknown method {rule!r}. Choose from {listing(RULES)}.")
    naming = naming or Naming.numbered(len(moments), len(moments[0].mean))
    _check_classes(moments, naming)
    redundant = _redundant_features(moments, rule)
    repairs = [_left_out(redundant, naming)] if redundant else []
    used = np.ones(len(naming.features), bool)
    used[[redundancy.feature for redundancy in redundant]] = False
    if not used.any():
        raise InputError(
            f"All the training {naming.samples} have the same values, so nothing tells the "
            "classes apart. Check that the labels lie on the data."
        )

    names = [name for name, kept in zip(naming.features, used, strict=True) if kept]
    naming = Naming(naming.classes, names, naming.samples, naming.features_noun)
    solved, notes = _covariances([own.select(used) for own in moments], rule, shrinkage, naming)
    covariances = np.array([own.covariance for own in moments])
    covariances[np.ix_(np.ones(len(moments), bool), used, used)] = solved
    means = np.array([own.mean for own in moments])
    return Fit(GaussianClasses.single(means, covariances, used), (*repairs, *notes))


def _check_classes(moments: Sequence[Moments], naming: Naming) -> None:
    if empty := [name for name, own in zip(naming.classes, moments, strict=True) if not own.count]:
        raise InputError(f"There are no training {naming.samples} for class {listing(empty)}.")
    if not all(np.isfinite(own.scatter).all() for own in moments):
        raise InputError(
            f"Some training {naming.samples} have values too large to square. "
            "If they stand for missing data, declare them as such."
        )


def _redundant_features(moments: Sequence[Moments], rule: str) -> list[Redundancy]:
    found = redundancies(merged(moments).covariance, degrees_of_freedom(moments))
    if rule in ("mindist", "naive"):  # these ignore correlations, so they count copies twice
        return [redundancy for redundancy in found if not redundancy.sources]
    # Flat classes line up by chance: it takes variation within them to show a relation.
    varies = np.diag(pooled_covariance(moments)) > 0
    return [each for each in found if not each.sources or varies[each.feature]]


def _left_out(redundant: Sequence[Redundancy], naming: Naming) -> str:
    reasons = listing(redundancy.describe(naming.features) for redundancy in redundant)
    return f"Left out as redundant in the training {naming.samples}: {reasons}."


def _covariances(
    moments: Sequence[Moments], rule: str, shrinkage: float, naming: Naming
) -> tuple[list[Array], list[str]]:
    pooled = pooled_covariance(moments)
    size, freedom = len(pooled), degrees_of_freedom(moments)
    floor = _FLAT_VARIANCE * np.diag(merged(moments).covariance)
    if rule == "mindist":
        return [np.eye(size) * (np.diag(pooled).mean() or floor.mean())] * len(moments), []

    own = [each.covariance for each in moments]
    if rule == "naive":
        pooled, *own = (np.diag(np.diag(covariance)) for covariance in (pooled, *own))
    notes = []
    singular = is_singular(pooled)
    if singular and rule == "lda":
        cause = _cause(pooled, freedom, freedom + len(moments), naming)
        notes.append(f"The pooled covariance is singular ({cause}), so it was regularised.")
    if singular or rule == "rda":
        pooled = pooled + np.diag(np.where(np.diag(pooled) > 0, 0, floor))
        pooled = shrink_correlations(pooled, freedom)
    if rule == "lda":
        return [pooled] * len(moments), notes

    causes = []
    for k, each in enumerate(moments):
        strength = max(shrinkage, borrowed(each.count, size)) if rule == "rda" else 0.0
        if (rule != "naive" and each.count <= size) or is_singular(own[k]):
            strength = max(strength, borrowed(each.count, size), _LEAST_REPAIR)
            cause = _cause(own[k], each.count - 1, each.count, naming)
            causes.append(f"class {naming.classes[k]} ({cause})")
        own[k] = shrink(own[k], pooled, strength)
    if causes:
        notes.append(f"Singular covariance, regularised with the pooled one: {listing(causes)}.")
    return own, notes


def _cause(covariance: Array, freedom: float, count: float, naming: Naming) -> str:
    found = redundancies(covariance, freedom) if freedom >= len(covariance) else []
    reasons = listing((redundancy.describe(naming.features) for redundancy in found), most=5)
    samples = naming.samples.removesuffix("s") if round(count) == 1 else naming.samples
    return reasons or f"{count:.0f} {samples} for {len(covariance)} {naming.features_noun}"
