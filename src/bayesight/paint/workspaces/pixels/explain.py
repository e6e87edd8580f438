"""Why the quick model decides as it does: its classes on two axes, and one pixel's evidence."""

from typing import Any

import numpy as np

from bayesight.learning.domain import ATYPICAL
from bayesight.models import posteriors
from bayesight.models.covariance import spreads
from bayesight.models.sampling import subsample
from bayesight.paint.workspaces.pixels.quick import QuickModel
from bayesight.paint.workspaces.pixels.sheet import legend_of
from bayesight.types import Array

_MOST_POINTS = 1800
_MOST_REASONS = 4


def scatter(model: QuickModel, axes: tuple[int, int] | None = None) -> dict[str, Any]:
    """Painted pixels and class Gaussians on two features: by default, the two most telling."""
    from bayesight.report.figures.gaussians import ClassView  # slow to import

    sample, gaussians, rng = model.sample, model.gaussians, np.random.default_rng(0)
    legend = legend_of(model.classes)
    view = ClassView(
        gaussians, model.priors, legend, model.feature_names, sample.rows, sample.labels
    )
    pair = list(axes or next(iter(view.telling_pairs(1)), view.telling_features(1) * 2))
    plane, classes = gaussians.select(np.array(pair)), []
    for k, each in enumerate(model.classes):
        points = sample.rows[sample.labels == k][:, pair]
        points = subsample(points[~np.isnan(points).any(axis=1)], _MOST_POINTS // len(legend), rng)
        shape = {"mean": plane.means[k].tolist(), "covariance": plane.covariances[k].tolist()}
        classes.append({"code": each.code, "points": points.tolist(), **shape})
    return {"features": model.feature_names, "axes": pair, "classes": classes}


def evidence(model: QuickModel, row: int, column: int) -> dict[str, Any] | None:
    """Bayes' rule for one pixel, with the likeliest class first; None where there is no data."""
    pixel = model.pyramid.pixel(row, column)
    if pixel is None:
        return None
    likelihoods = model.gaussians.log_likelihood(pixel)[0]
    shares = posteriors(likelihoods, model.priors)
    order = np.argsort(-(likelihoods + np.log(model.priors))).tolist()
    typicality = float(model.spectra.typicality(pixel)[0])
    deviations = spreads(model.gaussians.covariances)
    classes = [
        {
            "code": model.classes[k].code,
            "prior": float(model.priors[k]),
            "logLikelihood": float(likelihoods[k]),
            "posterior": float(shares[k]),
            "mean": model.gaussians.means[k].tolist(),
            "spread": deviations[k].tolist(),
        }
        for k in order
    ]
    return {
        "features": model.feature_names,
        "values": listed(pixel),
        "classes": classes,
        "typicality": typicality,
        "fitsNoClass": typicality < ATYPICAL,
        "reasons": _reasons(model, pixel, *order[:2]),
    }


def listed(pixel: Array) -> list[float | None]:
    return [None if np.isnan(value) else value for value in pixel[0].tolist()]


def _reasons(model: QuickModel, pixel: Array, winner: int, rival: int) -> list[dict[str, Any]]:
    """The features that, each taken alone, speak loudest for the winner or for its rival."""
    ratios = {}
    for feature in np.flatnonzero(model.gaussians.used & ~np.isnan(pixel[0])).tolist():
        alone = model.gaussians.select(np.array([feature])).log_likelihood(pixel[:, [feature]])[0]
        ratios[feature] = float(alone[winner] - alone[rival])
    loudest = sorted(ratios, key=lambda feature: -abs(ratios[feature]))[:_MOST_REASONS]
    return [{"feature": feature, "logRatio": ratios[feature]} for feature in loudest]
