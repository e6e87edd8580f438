"""Writing a map of classes, and saying what is on it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesight.io.labels.classmap import BLOCK, ClassAreas
from bayesight.io.maps.writing import Layout, Storage, create_raster
from bayesight.io.outputs import check_outputs
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.opening import with_sources
from bayesight.legend import Legend
from bayesight.types import Array, PathLike


@dataclass(frozen=True, eq=False)
class Classes:
    """The classes of a map, and how much of it each takes."""

    legend: Legend
    pixels: Array
    areas: Array | None
    """In square metres; None if the map is not placed on the Earth."""

    def describe(self) -> dict[str, Any]:
        """What `--json` prints."""
        areas = [None] * len(self.legend) if self.areas is None else self.areas.tolist()
        rows = zip(self.legend.to_json(), self.pixels.tolist(), areas, strict=True)
        return {"classes": [own | {"pixels": n, "area_m2": area} for own, n, area in rows]}


def check_files(
    outputs: Sequence[PathLike | None], maps: Sequence[PathLike], overwrite: bool
) -> None:
    check_outputs(outputs, [file for path in maps for file in with_sources(path)], overwrite)


def write_classes(
    path: PathLike,
    grid: Grid,
    layout: Layout,
    storage: Storage,
    tiles: Iterable[tuple[Window, Array]],
) -> ClassAreas:
    """Each tile holds indices into the layout's legend, and -1 for nodata."""
    assert layout.legend
    values, covers = np.array([*layout.legend.ids, layout.nodata], layout.dtype), []
    with create_raster(path, grid, layout, storage, (BLOCK, BLOCK)) as writer:
        for window, classes in tiles:
            writer.write(window, values.take(classes))
            covers.append(ClassAreas.of(classes, len(layout.legend), grid, window))
    return ClassAreas.total(covers)
