"""Noticing objects that are like the examples in all but size."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from bayesight.errors import listing, warn
from bayesight.features.regions import GROUPS, rescaled
from bayesight.learning.domain import FEW_SAMPLES, Domain, refuse
from bayesight.models.decision import Decision
from bayesight.objects.batch import Batch
from bayesight.run import option
from bayesight.tables import Prediction, TableModel
from bayesight.types import Array

_ZOOMS = 2 ** (np.arange(-32, 33) / 8)
# Samples of one class differ in size by less than this.
_LEAST_ZOOM = 1.15
_TIMES_NEARER = 1.4
_MOST_OBJECTS = 100


def check_magnification(
    table: TableModel, batch: Batch, rows: Array, calibrated: bool, force: bool
) -> list[str]:
    """Refuse, unless forced, if another magnification explains the sizes and changes answers."""
    found, changed = [], 0
    for place, members in _lots(batch):
        zoom, count = size_mismatch(table, rows[members])
        if zoom != 1:
            found.append(f"{place} ({zoom:.2g} times)")
            changed += count
    if not found:
        return []
    note = (
        "These objects are like the examples but for their size, as at another magnification: "
        f"{listing(found, most=5)}. Allowing for that would change the class of {changed:,}."
    )
    if changed:
        cure = "Give their" if calibrated else "Train and classify with"
        refuse(note, f"{cure} {option('pixel_size')}", force)
    warn(note)
    return [note]


def size_mismatch(table: TableModel, rows: Array) -> tuple[float, int]:
    """How many times the examples' size these objects are, and how many answers that changes."""
    if (zoom := _zoom(table, rows[:: -(-len(rows) // _MOST_OBJECTS)])) == 1:
        return 1, 0
    return zoom, int(np.sum(_answers(table, rows) != _answers(table, _shrunk(table, rows, zoom))))


def _lots(batch: Batch) -> Iterator[tuple[Path, Array]]:
    """The objects of each picture, or of a folder's pictures that have too few on their own."""
    lots: dict[Path, list[int]] = {}
    start = 0
    for picture in batch.pictures:
        place = picture.path if len(picture) >= FEW_SAMPLES else picture.path.parent
        lots.setdefault(place, []).extend(range(start, start := start + len(picture)))
    return ((place, np.array(own)) for place, own in lots.items() if len(own) >= FEW_SAMPLES)


def _zoom(table: TableModel, rows: Array) -> float:
    """How many times larger than the examples these objects plainly are, or else 1."""
    sizes = np.isin(table.schema.numbers, GROUPS["size"])
    rows = rows[~np.isnan(rows[:, sizes]).all(axis=1)]  # the border cuts the others
    if table.geometry is None or len(rows) < FEW_SAMPLES:
        return 1
    # Texture changes with magnification too, but by no formula.
    rows = np.where(np.isin(table.schema.numbers, GROUPS["texture"]), np.nan, rows)
    domain = Domain.within(table.geometry.outline, table.geometry.usual_distance)
    readings = {float(zoom): partial(_shrunk, table, zoom=zoom) for zoom in _ZOOMS}
    zoom = domain.better_reading(rows, readings, _TIMES_NEARER) or 1
    return zoom if max(zoom, 1 / zoom) > _LEAST_ZOOM else 1


def _shrunk(table: TableModel, rows: Array, zoom: float) -> Array:
    factors = rescaled(dict.fromkeys(GROUPS["size"], np.ones(())), 1 / zoom)
    return rows * np.array([factors.get(name, 1) for name in table.schema.numbers])


def _answers(table: TableModel, rows: Array) -> Array:
    return Prediction.of(table, rows, table.priors, Decision()).labels
