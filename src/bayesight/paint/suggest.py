"""Where one more label would help most."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from bayesight.errors import InputError
from bayesight.io.grid import Window
from bayesight.io.scene import Tile
from bayesight.paint.pyramid import Pyramid
from bayesight.paint.quick import QuickModel
from bayesight.types import Array

_SEARCHED_SIDE = 600
_PATCH = 7
_MISFIT_WEIGHT = 0.5
_SKIPPED_SHARE = 1 / 16  # of the image's side, around a place that was passed over


def suggest(
    pyramid: Pyramid, model: QuickModel, skipped: Sequence[tuple[int, int]] = ()
) -> dict[str, Any]:
    """The unpainted patch that the model doubts most, away from the `skipped` (row, column)s.

    A patch rather than a pixel: lone doubtful pixels are noise and edges, which nobody can label.
    """
    level = pyramid.level_within(_SEARCHED_SIDE)
    whole = pyramid.window(level)
    doubt = _doubt(pyramid, model, whole, level)
    reach = int(max(whole.shape) * _SKIPPED_SHARE)
    for row, column in skipped:
        doubt[_around(row >> level, column >> level, reach, whole).slices] = -1
    if doubt.max() < 0:
        raise InputError("No unpainted place is left to suggest.")
    row, column = (index << level for index in _highest(doubt))
    if level:
        close = _around(row, column, min(_PATCH << level, _SEARCHED_SIDE) // 2, pyramid.window(0))
        down, across = _highest(_doubt(pyramid, model, close, 0))
        row, column = close.top + down, close.left + across
    return {"row": row, "column": column, "radius": _PATCH / 2}


def _doubt(pyramid: Pyramid, model: QuickModel, window: Window, level: int) -> Array:
    """The mean doubt around each pixel, and -1 where there is paint or no data."""

    def draw(tile: Tile) -> Array:
        scores = model.score(tile, posteriors=True, distances=True)
        assert scores.posteriors is not None
        unsure = 2 * (1 - scores.posteriors.max(axis=0))
        return unsure + _MISFIT_WEIGHT * model.fits_no_class(tile, scores)

    doubt = pyramid.render(window, level, draw, np.full(window.shape, np.nan, np.float32))
    taken = np.isnan(doubt) | (model.sheet.read(window, level) > 0)
    mean = ndimage.uniform_filter(np.where(taken, 0, doubt), _PATCH, mode="constant")
    return np.where(taken, -1, mean.clip(0))


def _around(row: int, column: int, reach: int, limits: Window) -> Window:
    return Window(row, column, row + 1, column + 1).grown(reach, limits)


def _highest(values: Array) -> tuple[int, int]:
    return divmod(int(values.argmax()), values.shape[1])
