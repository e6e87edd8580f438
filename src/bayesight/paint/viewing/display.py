"""What the page needs to know of the image: its size, place, bands and their ranges."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayesight.io.raster.geodesy import pixel_areas
from bayesight.io.raster.grid import crs_name
from bayesight.paint.viewing.layers import View
from bayesight.paint.workspaces.pixels.session import Session
from bayesight.pixels.mapping import preview
from bayesight.pixels.mapping.preview import display_bands
from bayesight.types import Array

_CLIPPED_PERCENT = 1.0
_PIXELS_PER_PIECE = 4096


def describe(session: Session) -> dict[str, Any]:
    scene, grid = session.scene, session.scene.grid
    middle = grid.window._replace(top=grid.height // 2, left=grid.width // 2)
    areas = pixel_areas(grid, middle._replace(bottom=middle.top + 1, right=middle.left + 1))
    place = {"transform": grid.transform[:6], "crs": crs_name(grid.crs)}
    return {
        "title": session.source.title,
        "folder": str(session.folder),
        "width": grid.width,
        "height": grid.height,
        "bands": scene.band_names,
        "overviewLevel": session.pyramid.overview_level,
        "place": place if grid.georeferenced else None,
        "metresPerPixel": None if areas is None else float(np.sqrt(areas[0, 0])),
        "display": session.display or _first_look(session),
    }


def _first_look(session: Session) -> dict[str, Any]:
    """A colour picture as it is, and anything else stretched."""
    bands = display_bands(session.scene)
    picture = session.scene.colours == ["red", "green", "blue"] and session.scene.dtype == np.uint8
    clip = 0.0 if picture else _CLIPPED_PERCENT
    limits = [[0, 255]] * 3 if picture else stretch_limits(session, bands, clip)
    return {"bands": bands, "limits": limits, "clip": clip, "gamma": 1.0}


def stretch_limits(
    session: Session, bands: Sequence[int], clip: float, view: View | None = None
) -> list[list[float]]:
    """For each band, the values that leave `clip` percent of the scene or view black, and white."""
    rows = session.surveyed if view is None else _rows_in(session, view)
    return preview.stretch_limits(rows[:, list(bands)].T, clip).T.tolist()


def _rows_in(session: Session, view: View) -> Array:
    parts, rng = [], np.random.default_rng(0)
    for tile in session.pyramid.pieces(view.window, view.level):
        if not tile.empty:
            parts.append(tile.rows(rng.choice(tile.valid_pixels(), _PIXELS_PER_PIECE)))
    return np.vstack(parts) if parts else session.surveyed
