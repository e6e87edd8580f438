"""The classifiers that the default averages. They are chosen to err in different ways."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayesight.features.planes import recipe
from bayesight.features.planes.basis import Basis
from bayesight.features.planes.canvas import Feature, Filtered
from bayesight.features.planes.embedding import Embedding
from bayesight.features.planes.request import REDUCTIONS
from bayesight.learning.methods import METHODS, Hyperparameters, Refit
from bayesight.learning.samples import LabelledRows
from bayesight.models import GaussianClasses, Moments, fit_rule
from bayesight.models.covariance import shrink
from bayesight.models.mixture.classes import Modes
from bayesight.models.perceptron import PerceptronClasses, Schedule
from bayesight.models.student import StudentClasses
from bayesight.pixels.spatial.options import TrainingOptions
from bayesight.types import Array

_FREEDOM = 8
_TOWARD_DIAGONAL = 0.04
_NEAR, _WIDE = (1, 2), (1, 2, 4, 8)
_COMPONENTS = 3
_TRANSPLANTED = 0.04
# One network is free to draw fine boundaries, and the others are kept smooth.
_SMOOTH, _FINE = Schedule(), Schedule(steps=400, precision=5e-4, noise=0.12)
# The last third of a filter's reach carries little of its weight.
_OVERREACH = 1.5


@dataclass(frozen=True)
class Candidate:
    name: str
    features: tuple[Feature, ...]
    learner: Callable[[LabelledRows], Refit]


def candidates(
    options: TrainingOptions,
    basis: Basis,
    band_names: Sequence[str],
    margin: float,
    embedding: Embedding | None,
) -> list[Candidate]:
    """The simplest comes first. `margin` is how many pixels around the labels are at hand."""
    words = [name for name, _ in options.features]
    named = [name for name in dict.fromkeys(words) if name not in ("auto", "none")]
    spectrum = ("bands", len(basis.bands)) if options.textbook else basis.spectrum
    asked = recipe.resolve(options.features, basis, band_names, Filtered("value", *spectrum))
    reduced = any(name in REDUCTIONS for name in named)
    name = ", ".join(dict.fromkeys(named if reduced else ["bands", *named]))
    found = [Candidate(name, asked, _heavy_tailed)]
    if "auto" in words:
        found = found[: len(named)] + _within(_defaults(basis), margin)
    if embedding:
        near = _surroundings("DINOv2's patches", basis, _NEAR)
        found.append(replace(near, features=(*near.features, embedding)))
    if options.textbook:
        return [replace(each, learner=partial(_by_the_book, options)) for each in found]
    return found


def _defaults(basis: Basis) -> list[Candidate]:
    own = Filtered("value", *basis.spectrum)
    roughness = Filtered("roughness", "mnf", min(_COMPONENTS, basis.size("mnf")), 1.5)
    texture = tuple(Filtered("texture", "pca", 1, lag) for lag in (1, 2, 4))
    return [
        Candidate("bands", (own,), _heavy_tailed),
        Candidate("bands and roughness", (own, roughness), _heavy_tailed),
        Candidate("all bands, linearly", (Filtered("value", "bands", len(basis.bands)),), _linear),
        Candidate("oriented texture", texture, partial(_heavy_tailed, modes=1, shrinkage=0.1)),
        _surroundings("near surroundings", basis, _NEAR, Schedule(ranked=True)),
        _surroundings("wide surroundings", basis, _WIDE, _FINE),
        # It is blind to any level that changes slowly across an image, as uneven light does.
        Candidate("local contrast", _at_scales(basis, "relief", _WIDE), _network),
    ]


def _surroundings(
    name: str, basis: Basis, scales: Sequence[int], schedule: Schedule = _SMOOTH
) -> Candidate:
    field = Filtered("field", *basis.spectrum, len(scales) // 2)
    bands = Filtered("value", "bands", len(basis.bands))
    features = bands, field, *_at_scales(basis, "smooth", scales)
    return Candidate(
        name, features, partial(_network, own=bands.count + field.count, schedule=schedule)
    )


def _at_scales(basis: Basis, level: str, scales: Sequence[int]) -> tuple[Feature, ...]:
    """Level and spread of the leading components, and the slope and curvature of the first."""
    count = min(_COMPONENTS, basis.size("pca"))
    kinds = (level, count), ("variance", count), ("ridge", 1)
    return tuple(Filtered(kind, "pca", size, scale) for scale in scales for kind, size in kinds)


def _within(offered: list[Candidate], margin: float) -> list[Candidate]:
    def cut(features: tuple[Feature, ...]) -> tuple[Feature, ...]:
        return tuple(each for each in features if each.reach[1] <= _OVERREACH * margin)

    return [replace(each, features=kept) for each in offered if (kept := cut(each.features))]


def shared_gaussians(moments: Sequence[Moments]) -> GaussianClasses:
    """One covariance for all classes, damped enough for hundreds of bands and few regions."""
    classes = fit_rule(moments, "rda", 1.0).classes
    diagonals = classes.covariances * np.eye(classes.n_features)
    return replace(classes, covariances=shrink(classes.covariances, diagonals, _TOWARD_DIAGONAL))


def _linear(data: LabelledRows) -> Refit:
    return lambda chosen: shared_gaussians(data.take(chosen).moments)


def _heavy_tailed(data: LabelledRows, modes: int = 3, shrinkage: float = 0.05) -> Refit:
    dealt = Modes(data.rows, data.labels, modes, shrinkage)
    return lambda chosen: StudentClasses(dealt.fit(chosen), _FREEDOM)


def _network(data: LabelledRows, own: int = 0, schedule: Schedule = _SMOOTH) -> Refit:
    """The first `own` features are of the pixel itself, and the others of its surroundings.

    People label the insides of fields. So that a road through one is not ruled out, a few pixels
    are also shown in the surroundings of others.
    """

    single, classes, n_classes = data.rows.astype(np.float32), data.labels, data.n_classes

    def fit(chosen: Array) -> PerceptronClasses:
        pixels = np.flatnonzero(chosen)
        count = int(_TRANSPLANTED * len(pixels)) * (own > 0)
        hosts, guests = np.random.default_rng(0).choice(pixels, (2, count))
        rows = single[np.append(pixels, hosts)]
        rows[len(pixels) :, :own] = single[guests, :own]
        labels = classes[np.append(pixels, guests)]
        return PerceptronClasses.fit(rows, labels, n_classes, schedule)

    return fit


def _by_the_book(options: TrainingOptions, data: LabelledRows) -> Refit:
    shrinkage = 0.05 if options.method == "mixture" else 0.25
    return METHODS[options.method].refit(data, Hyperparameters(shrinkage, options.components))
