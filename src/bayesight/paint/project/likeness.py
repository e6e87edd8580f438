"""Telling whether a project's marks belong on an image."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from rasterio import Affine
from rasterio.crs import CRS

from bayesight.io.raster.grid import Grid, Window
from bayesight.io.scenes.scene import Scene
from bayesight.paint.project.history import Project, of_picture

_SPOTS_PER_SIDE, _MOST_BANDS = 10, 8
# A picture that was retouched, rescaled or compressed again stays above this.
_LEAST_CORRELATION = 0.8


@dataclass(frozen=True)
class Likeness:
    grid: Grid
    pixels: dict[str, list[float | None]]
    """A lattice of values by band name. Empty for an image with a place: its strokes mark the
    ground, so they hold for another date or sensor."""

    @classmethod
    def of(cls, scene: Scene) -> Likeness:
        if scene.grid.crs:
            return cls(scene.grid, {})
        scene = scene.select(range(min(len(scene.bands), _MOST_BANDS)))
        steps = (np.arange(_SPOTS_PER_SIDE) + 0.5) / _SPOTS_PER_SIDE
        spots = itertools.product(
            *((steps * side).astype(int).tolist() for side in scene.grid.shape)
        )
        tiles = (scene.read(Window(y, x, y + 1, x + 1)) for y, x in spots)
        planes = np.vstack([tile.rows(np.zeros(1, int)) for tile in tiles]).T
        listed = np.where(np.isnan(planes), np.array(None), planes).tolist()
        return cls(scene.grid, dict(zip(scene.band_names, listed, strict=True)))

    def as_settings(self, picture: str) -> dict[str, Any]:
        grid = self.grid
        place = {"transform": grid.transform[:6], "crs": grid.crs and grid.crs.to_wkt()}
        settings = {"grid": {"shape": grid.shape, **place}, "pixels": self.pixels}
        return {of_picture(name, picture): value for name, value in settings.items()}

    @classmethod
    def stored(cls, project: Project[Any], picture: str) -> Likeness | None:
        """As it was at the picture's last edit, if it has had one."""
        grid, pixels = (project.setting(of_picture(name, picture)) for name in ("grid", "pixels"))
        if grid is None:
            return None
        height, width = grid["shape"]
        crs = CRS.from_wkt(grid["crs"]) if grid["crs"] else None
        return cls(Grid(height, width, Affine(*grid["transform"]), crs), pixels or {})

    def shows_another_picture(self, other: Likeness) -> bool:
        """Whether they have bands in common, and none of those looks the same."""
        shared = self.pixels.keys() & other.pixels.keys()
        pairs = (np.array([self.pixels[band], other.pixels[band]], float) for band in shared)
        known = [pair[:, ~np.isnan(pair).any(axis=0)] for pair in pairs]
        telling = [pair for pair in known if pair.size and np.ptp(pair, axis=1).any()]
        with np.errstate(all="ignore"):  # one of a pair may be constant
            alike = [abs(np.corrcoef(pair)[0, 1]) >= _LEAST_CORRELATION for pair in telling]
        return bool(alike) and not any(alike)
