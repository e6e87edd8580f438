"""A quick look at a whole scene."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from bayesight.errors import EmptyError
from bayesight.io.raster.gdal import bounded_cache
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Scene
from bayesight.io.scenes.tiling import plan_tiles
from bayesight.models.sampling import subsample
from bayesight.run import ordered_map
from bayesight.types import Array

_SPOTS_PER_SIDE = 5
_SPOT_SIZE = 32
_WHOLE_VALUES = 2**23
SURVEY_PIXELS = 4096
_ENOUGH_PIXELS = 64


@dataclass(frozen=True, eq=False)
class SceneSurvey:
    rows: Array
    """A few thousand pixels from all over the scene, with NaN in the gaps."""
    empty_bands: list[int]
    """The bands that no pixel of the scene has."""


def survey(scene: Scene) -> SceneSurvey:
    """Where the spots show little, as on a narrow study area, look at every tile."""
    lenient = scene.excusing(range(len(scene.bands)))
    with bounded_cache():
        rows = spotted(scene, spots(scene), SURVEY_PIXELS)
    if len(rows) < _ENOUGH_PIXELS:
        tiling = plan_tiles(lenient)
        share = max(SURVEY_PIXELS // len(tiling.windows), _ENOUGH_PIXELS)
        with tiling.map(lambda window: spread(lenient, window, share), "Surveying") as parts:
            rows = np.concatenate(list(parts))
    if not len(rows):
        raise EmptyError("Every pixel of the image is nodata or masked.")
    unseen = np.flatnonzero(np.isnan(rows).all(axis=0)).tolist()
    empty = [band for band in unseen if _is_empty(scene.select([band]))]
    return SceneSurvey(subsample(rows, SURVEY_PIXELS), empty)


def spotted(scene: Scene, windows: Sequence[Window], most: int) -> Array:
    """Rows of the pixels in these windows that have any band."""
    lenient = scene.excusing(range(len(scene.bands)))
    parts = ordered_map(partial(spread, lenient, most=most), windows, None if windows[1:] else 1)
    return subsample(np.concatenate(list(parts)), most)


def spots(scene: Scene, area: Window | None = None) -> list[Window]:
    """Where the scene, or this part of it, is looked at."""
    area = area or scene.grid.window
    height, width = area.shape
    if height * width * len(scene.bands) <= _WHOLE_VALUES:
        return [area]
    steps = (np.arange(_SPOTS_PER_SIDE) + 0.5) / _SPOTS_PER_SIDE
    return [
        Window(top, left, min(top + _SPOT_SIZE, height), min(left + _SPOT_SIZE, width)).moved(
            *area[:2]
        )
        for top in (steps * height).astype(int).tolist()
        for left in (steps * width).astype(int).tolist()
    ]


def spread(scene: Scene, window: Window, most: int) -> Array:
    tile = scene.read(window)
    return tile.rows(subsample(tile.valid_pixels(), most))


def _is_empty(scene: Scene) -> bool:
    with plan_tiles(scene).map(lambda window: scene.read(window).empty, "Surveying") as verdicts:
        return all(verdicts)
