"""Where one more label would help most."""

from collections.abc import Sequence

import numpy as np

from bayesight.errors import InputError
from bayesight.models import posteriors
from bayesight.models.sampling import subsample
from bayesight.models.student import StudentClasses
from bayesight.paint.messages import Spot
from bayesight.paint.viewing.pyramid import Pyramid
from bayesight.paint.workspaces.pixels.preview import PreviewModel
from bayesight.paint.workspaces.pixels.sheet import Sheet
from bayesight.types import Array

_SURVEYED_SIDE = 300
_CANDIDATES, _KNOWN = 1200, 800
# Gaussian posteriors are nearly all 0 or 1. Heavy tails and a temperature rank them usefully.
_FREEDOM, _TEMPERATURE = 4, 2


def suggest(
    model: PreviewModel, sheet: Sheet, picture: int = 0, skipped: Sequence[tuple[int, int]] = ()
) -> Spot:
    """The unpainted pixel that best stands for many doubtful ones unlike anything painted.

    The most doubtful pixel of all is usually an oddity, whose label teaches little. The `skipped`
    rows and columns count as painted, so that asking again leads to something else.
    """
    from scipy.spatial.distance import cdist  # slow to import

    rows, places = _unpainted(model.planes.pyramid(picture), sheet)
    fresh = np.array([tuple(place) not in skipped for place in places.tolist()], bool)
    if not fresh.any():
        raise InputError("No unpainted place is left to suggest.")
    known = np.vstack([subsample(model.rows, _KNOWN), rows[~fresh]])
    rows, places = rows[fresh], places[fresh]

    points = _standardised(np.vstack([rows, known])[:, model.gaussians.used])
    candidates = points[: len(rows)]
    to_known = cdist(candidates, points[len(rows) :]).min(axis=1)
    brought_closer = np.maximum(to_known - cdist(candidates, candidates), 0)
    np.fill_diagonal(brought_closer, 0)
    row, column = places[np.argmax(brought_closer @ _doubt(model, rows))].tolist()
    return Spot(picture=picture, row=row, column=column)


def _unpainted(pyramid: Pyramid, sheet: Sheet) -> tuple[Array, Array]:
    """Random pixels from all over the image, and the row and column of each."""
    rng = np.random.default_rng(0)
    level = pyramid.level_within(_SURVEYED_SIDE)
    whole = pyramid.window(level)
    free = sheet.read(whole, level) == 0
    tiles = list(pyramid.pieces(whole, level))
    for tile in tiles:
        if tile.valid is not None:
            free[tile.window.slices] &= tile.valid
    share = _CANDIDATES / max(int(free.sum()), 1)
    drawn = free & (rng.random(free.shape) < share)
    rows, places = [], []
    for tile in tiles:
        own = drawn[tile.window.slices]
        rows.append(tile.rows(np.flatnonzero(own)))
        places.append((np.argwhere(own) + tile.window[:2]) << level)
    return np.vstack(rows), np.vstack(places)


def _standardised(rows: Array) -> Array:
    """With gaps at the mean."""
    centred = np.nan_to_num(rows - np.nanmean(rows, axis=0))
    return centred / np.maximum(centred.std(axis=0), np.finfo(float).tiny)


def _doubt(model: PreviewModel, rows: Array) -> Array:
    """From 0 where one class is certain to 1 where the best two are level."""
    likelihoods = StudentClasses(model.gaussians, _FREEDOM).log_likelihood(rows)
    shares = np.sort(posteriors(likelihoods / _TEMPERATURE, model.priors))
    return 1 - (shares[:, -1] - shares[:, -2])
