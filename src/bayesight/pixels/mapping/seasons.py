"""Mapping another year, whose every date has its own weather and its own stage of growth."""

from dataclasses import replace

import numpy as np

from bayesight.models import GaussianClasses
from bayesight.models.covariance import whitening
from bayesight.pixels.model import PixelModel
from bayesight.pixels.prepare import PreparedScene


def for_another_year(model: PixelModel, prepared: PreparedScene) -> PixelModel | None:
    """A model that trusts each date only as far as it looks as it did; None if all do.

    One year's labels cannot show how years differ, so a model takes a hazy day for a mark of its
    classes. Here the shift of each date's median is a further error of that date's bands, which is
    marginalised. No value is changed, so a scene of other land cover loses only confidence.
    """
    exposure, classes, rows = model.origin.exposure, model.classes, prepared.rows
    if exposure is None:
        return None
    seen = (
        classes.used & (np.sum(~np.isnan(rows), axis=0) > 0) & exposure.quantiles.any(axis=(0, 1))
    )
    dates = np.array([band.date for band in model.bands])
    seen &= dates != ""
    if not seen.any():
        return None
    drift = np.zeros(len(dates))
    drift[seen] = np.nanmedian(rows[:, seen], axis=0) - np.median(exposure.quantiles, (0, 1))[seen]
    means, spreads = zip(*map(classes.class_gaussian, range(classes.n_classes)), strict=True)
    centres, pooled = np.array(means), np.average(spreads, axis=0, weights=model.counts)

    # The drift that other shares of the same classes would not explain, in standard deviations.
    unit, _ = whitening(pooled[np.ix_(seen, seen)])
    between, shift = unit @ (centres - centres[0])[:, seen].T, unit @ drift[seen]
    unexplained = shift - between @ np.linalg.lstsq(between, shift)[0]
    if np.sum(unexplained**2) <= seen.sum():
        return None
    widened = pooled + np.outer(drift, drift) * (dates[:, None] == dates)
    shared = np.repeat(widened[None], len(centres), axis=0)
    likelihood = GaussianClasses.single(centres, shared, classes.used)
    plain = replace(model, likelihood=likelihood, classes=likelihood, ensemble=None)
    return plain.with_context(model.ensemble.context if model.ensemble else 0)
