"""What the side panels show: held-out accuracy, the classes on two axes, and one pixel."""

import numpy as np
from pydantic import Field

from bayesight import pixels
from bayesight.errors import InputError
from bayesight.io.raster.grid import Window
from bayesight.models import posteriors
from bayesight.models.covariance import spreads
from bayesight.models.sampling import subsample
from bayesight.paint.messages import Message, Pair, Spot
from bayesight.paint.project.classes import Classes, legend_of
from bayesight.paint.viewing.album import Album
from bayesight.paint.viewing.looks import check_bands
from bayesight.paint.viewing.source import Source
from bayesight.paint.workspaces.pixels.full import FullModel
from bayesight.paint.workspaces.pixels.preview import PreviewModel
from bayesight.paint.workspaces.pixels.reasons import Reason, reasons
from bayesight.types import Array

_MOST_POINTS = 1800
_MOST_SUSPECTS = 3


class OddRegion(Message):
    spot: Spot
    labelled: int
    looks_like: int


class HeldOutScore(Message):
    accuracy: float
    interval: Pair | None
    """At 95%, for other places like those painted."""
    groups: int
    unit: str
    """What was held out: regions, or whole pictures."""
    lone: list[int]
    """The classes that are painted in one place only."""
    recall: dict[int, float]
    suspects: list[OddRegion]


class ClassCloud(Message):
    code: int
    points: list[Pair]
    mean: Pair
    covariance: tuple[Pair, Pair]


class ClassScatter(Message):
    features: list[str]
    axes: tuple[int, int]
    classes: list[ClassCloud]


class ClassShare(Message):
    code: int
    posterior: float
    mean: list[float]
    """Of the class's painted pixels in each band; empty in the preview."""
    spread: list[float]


class PixelFacts(Message):
    spot: Spot
    values: list[float | None] | None
    """None where there is no data."""
    features: list[float | None] = Field(default=[])
    """On the axes of the scatter plot."""
    classes: list[ClassShare] = Field(default=[])
    """The likeliest first."""
    fits_no_class: bool = False
    reasons: list[Reason] = Field(default=[])
    """They sum to the log odds of the first class over the second. The preview gives none."""


def _codes(model: pixels.PixelModel, classes: Classes) -> list[int]:
    by_id = {each.id: each.code for each in classes}
    return [by_id[class_id] for class_id in model.legend.ids]


def held_out(model: pixels.PixelModel, classes: Classes, source: Source) -> HeldOutScore | None:
    """None if too little is painted to hold any of it out."""
    if (validation := model.validation) is None:
        return None
    codes = dict(zip(model.legend.names, _codes(model, classes), strict=True))
    recalls = zip(codes.values(), validation.confusion.recall.tolist(), strict=True)
    paths = [str(member.path) for member in source.members]
    suspects: dict[tuple[int, int], OddRegion] = {}
    for each in model.evidence.suspects if model.evidence else ():  # the worst of each kind
        path, row, column = each.within or (None, each.row, each.column)
        spot = Spot(picture=paths.index(path) if path else 0, row=row, column=column)
        kind = codes[each.labelled], codes[each.looks_like]
        suspects.setdefault(kind, OddRegion(spot=spot, labelled=kind[0], looks_like=kind[1]))
    return HeldOutScore(
        accuracy=validation.confusion.accuracy,
        interval=validation.interval,
        groups=validation.n_groups,
        unit=validation.group or "pixel",
        lone=[codes[name] for name in validation.blocked],
        recall={code: recall for code, recall in recalls if not np.isnan(recall)},
        suspects=list(suspects.values())[:_MOST_SUSPECTS],
    )


def scatter(model: PreviewModel, axes: tuple[int, int] | None) -> ClassScatter:
    """Painted pixels and class Gaussians on two features: by default, the two most telling."""
    from bayesight.report.figures.gaussians import ClassView  # slow to import

    names, legend = model.planes.names, legend_of(model.classes)
    check_bands(axes or [0], names)
    view = ClassView(model.gaussians, model.priors, legend, names, model.rows, model.labels)
    x, y = axes or next(iter(view.telling_pairs(1)), view.telling_features(1) * 2)
    plane, clouds = model.gaussians.select(np.array([x, y])), []
    for k, each in enumerate(model.classes):
        points = model.rows[model.labels == k][:, [x, y]]
        points = subsample(points[~np.isnan(points).any(axis=1)], _MOST_POINTS // len(legend))
        shape = {"mean": plane.means[k].tolist(), "covariance": plane.covariances[k].tolist()}
        clouds.append(ClassCloud(code=each.code, points=points.tolist(), **shape))
    return ClassScatter(features=names, axes=(x, y), classes=clouds)


def pixel_facts(
    spot: Spot, album: Album, preview: PreviewModel | None, full: FullModel | None
) -> PixelFacts:
    """By the full model if it is given, and otherwise by the preview."""
    values = album[spot.picture].pyramid.pixel(spot.row, spot.column)
    facts = PixelFacts(spot=spot, values=None if values is None else _listed(values))
    if values is None or preview is None:
        return facts
    features = preview.planes.pyramid(spot.picture).pixel(spot.row, spot.column)
    assert features is not None
    facts.features = _listed(features)
    if full:
        return _explained(facts, preview, full)
    shares = posteriors(preview.gaussians.log_likelihood(features)[0], preview.priors)
    facts.classes = [
        ClassShare(code=preview.classes[k].code, posterior=shares[k], mean=[], spread=[])
        for k in np.argsort(-shares, kind="stable")
    ]
    return facts


def _explained(facts: PixelFacts, preview: PreviewModel, full: FullModel) -> PixelFacts:
    spot, model = facts.spot, full.model
    mapper, codes = full.map_of(spot.picture).mapper, _codes(model, preview.painting.classes)
    layers = mapper(Window(spot.row, spot.column, spot.row + 1, spot.column + 1)).layers
    if np.isnan(shares := layers["probabilities"].ravel()).any():
        return facts
    order = np.argsort(-shares, kind="stable").tolist()
    for k in order:
        mean, covariance = model.classes.class_gaussian(k)
        shape = {"mean": mean.tolist(), "spread": spreads(covariance).tolist()}
        facts.classes.append(ClassShare(code=codes[k], posterior=shares[k], **shape))
    examples = [_typical(preview, codes[k], spot.picture) for k in order[:2]]
    mappers = [(full.map_of(picture).mapper, row, column) for picture, row, column in examples]
    facts.fits_no_class = bool(layers["atypical"].any())
    place, between = (spot.row, spot.column), (order[0], order[1])
    facts.reasons = reasons(mapper, place, between, model.priors, mappers)
    return facts


def _typical(model: PreviewModel, code: int, picture: int) -> list[int]:
    """The spot of the painted pixel nearest a class's middle: in this picture, if it has one."""
    codes = [each.code for each in model.classes]
    if code not in codes:
        raise InputError("That class is painted only where the preview has no data.")
    own = np.flatnonzero(model.labels == codes.index(code))
    distances = model.gaussians.squared_distances(model.rows[own])[:, codes.index(code)]
    return model.spots[own[np.lexsort([distances, model.spots[own, 0] != picture])[0]]].tolist()


def _listed(pixel: Array) -> list[float | None]:
    return [None if np.isnan(value) else value for value in pixel[0].tolist()]
