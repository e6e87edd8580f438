"""The one grid of a scene whose files lie on several."""

from collections.abc import Sequence
from dataclasses import replace

from bayesight.errors import listing, warn
from bayesight.io.raster.align import align
from bayesight.io.raster.grid import Grid
from bayesight.io.raster.rasters import Raster
from bayesight.io.scenes.sources import BandSource

_AS_BANDS = " Several files are the bands of one scene; to map each by itself, give their folder."


def finest_grid(sources: Sequence[BandSource], series: bool) -> Grid:
    """Of a series it is the first date's, so that the order of the dates makes no difference."""
    ordered = sorted(sources, key=lambda source: source.band.date or "none") if series else sources
    grids = [source.raster.grid for source in ordered]
    placed = [grid for grid in grids if grid.georeferenced]
    alike = [grid for grid in placed if grid.crs == placed[0].crs]
    if not alike:
        return grids[0]
    return min(alike, key=lambda grid: float(f"{abs(grid.transform.determinant):.4g}"))


def on_grid(sources: Sequence[BandSource], grid: Grid, series: bool) -> list[BandSource]:
    """A band that misses most of the scene is from another, but a date may see only a part."""
    aligned: dict[Raster, Raster] = {}
    beyond = set()
    for source in sources:
        raster, date = source.raster, source.band.date if series else ""
        if raster not in aligned:
            aligned[raster] = align(raster, grid, 0 if date else 0.5, _AS_BANDS)
            if date and aligned[raster] is not raster and raster.grid.share_covered_by(grid) < 0.5:
                beyond.add(date[:10])
    if beyond:
        dates = listing(sorted(beyond))
        warn(f"Only the ground of the first date is used. Most of {dates} lies beyond it.")
    return [replace(source, raster=aligned[source.raster]) for source in sources]
