"""The classifiers that `auto` may average, and what is expected of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bayesight.features.planes import recipe
from bayesight.features.planes.basis import Basis
from bayesight.features.planes.canvas import Feature, Filtered, halo
from bayesight.features.planes.request import REDUCTIONS
from bayesight.pixels.options import TrainingOptions

# Features that span tens of pixels give about one independent sample in each cell this wide.
CELL = 16
_CELLS_FOR_SHAPE = 15
_REGIONS_FOR_FIELDS = 50
# The last third of a filter's reach carries little of its weight.
_OVERREACH = 1.5


@dataclass(frozen=True)
class Candidate:
    name: str
    features: tuple[Feature, ...]
    components: int | None = 1
    """The most Gaussians that a class may have."""
    shrinkage: float = 0.05
    trust: float = 0
    cost: float = 0
    """See `learning.pool.Beliefs` for these two."""
    method: str = "mixture"
    freedom: float | None = 8
    """The degrees of freedom of the Student-t tails that Gaussians are given."""


@dataclass(frozen=True)
class Support:
    """How much the labels can teach and check."""

    regions: float
    """The effective number of held-out regions."""
    cells_per_class: float
    margin: float
    """How many pixels around the labels are at hand."""


def candidates(
    options: TrainingOptions, basis: Basis, band_names: Sequence[str], support: Support
) -> list[Candidate]:
    """Trusted candidates come first."""
    words = [name for name, _ in options.features]
    named = [name for name in dict.fromkeys(words) if name not in ("auto", "none")]
    spectrum = ("bands", len(basis.bands)) if options.textbook else basis.spectrum
    asked = recipe.resolve(options.features, basis, band_names, Filtered("value", *spectrum))
    reduced = any(name in REDUCTIONS for name in named)
    name = ", ".join(dict.fromkeys(named if reduced else ["bands", *named]))
    found = [Candidate(name, asked, 3, trust=1)]
    if "auto" in words and support.regions:
        found = found[: len(named)] + _defaults(basis, support)
    return [_by_the_book(each, options) for each in found] if options.textbook else found


def _by_the_book(candidate: Candidate, options: TrainingOptions) -> Candidate:
    if options.method == "mixture":
        return replace(candidate, components=options.components, freedom=None)
    return replace(candidate, components=1, method=options.method, shrinkage=0.25, freedom=None)


def _defaults(basis: Basis, support: Support) -> list[Candidate]:
    source, count = basis.spectrum
    bands, smoothed = Filtered("value", source, count), Filtered("smooth", source, count, 1)
    clearest = min(3, basis.size("mnf"))
    roughness = Filtered("roughness", "mnf", clearest, 1.5)
    texture = tuple(Filtered("texture", "pca", 1, lag) for lag in (1, 2, 4))
    found = [
        Candidate("bands", (bands,), 3, trust=0.7),
        Candidate("smoothed bands", (Filtered("field", source, count, 1),), trust=0.7),
        Candidate("bands and roughness", (bands, roughness), 3, trust=0.7),
        Candidate("smoothed bands and roughness", (smoothed, roughness), 3, cost=1),
        Candidate("oriented texture", texture, shrinkage=0.1, cost=2),
    ]
    # Wide features describe a place, not a class, unless the labels cover many places.
    if support.regions >= _REGIONS_FOR_FIELDS:
        fields = Filtered("field", source, count, 3), Filtered("roughness", "mnf", clearest, 3)
        found.append(Candidate("field averages", fields, shrinkage=0.1, cost=3))
    if support.cells_per_class >= _CELLS_FOR_SHAPE:
        shape = _shape(basis)
        found.append(Candidate("shape, with a shared covariance", shape, shrinkage=1, cost=3))
        found.append(Candidate("shape", shape, 4, shrinkage=0.1, cost=3))
    return [each for each in found if halo(each.features) <= _OVERREACH * support.margin]


def _shape(basis: Basis) -> tuple[Feature, ...]:
    """Colour, slope and curvature at four scales: what tells a membrane from a dark blob."""
    colours, scales = min(3, basis.size("pca")), (1, 2, 4, 8)
    return (
        Filtered("value", "mnf", min(8, basis.size("mnf"))),
        *(Filtered("smooth", "pca", colours, scale) for scale in scales),
        *(Filtered("ridge", "pca", 1, scale) for scale in scales),
        *(Filtered("roughness", "pca", 1, scale) for scale in (1.5, 4)),
    )
