"""Noticing objects that are like the examples in all but size."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bayesight.errors import MismatchError, listing, warn
from bayesight.features.regions import GROUPS, rescaled
from bayesight.models.decision import Decision
from bayesight.objects.batch import Batch
from bayesight.objects.model import ObjectModel
from bayesight.tables import Prediction, TableModel
from bayesight.types import Array

_ZOOMS = 2 ** (np.arange(-32, 33) / 8)
# Samples of one class differ in size by less than this.
_LEAST_ZOOM = 1.15
# A zoom must bring the typical object this much nearer a class, in squared distance and as a
# ratio, and leave it within so many times the usual distance.
_LEAST_GAIN, _LEAST_RATIO, _TIMES_USUAL = 12, 1.4, 2
# Fewer objects than this may all be large or small by chance.
_FEW_OBJECTS = 5
_MOST_OBJECTS = 100


def check_magnification(model: ObjectModel, batch: Batch, rows: Array, force: bool) -> list[str]:
    """Refuse, unless forced, if another magnification explains the sizes and changes answers."""
    table, found, changed = model.table, [], 0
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
    if changed and not force:
        cure = "Give their" if model.recipe.pixel_size else "Train and classify with"
        raise MismatchError(f"{note} {cure} --pixel-size, or use --force if the sizes are real.")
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
        place = picture.path if len(picture) >= _FEW_OBJECTS else picture.path.parent
        lots.setdefault(place, []).extend(range(start, start := start + len(picture)))
    return ((place, np.array(own)) for place, own in lots.items() if len(own) >= _FEW_OBJECTS)


def _zoom(table: TableModel, rows: Array) -> float:
    """How many times larger than the examples these objects plainly are, or else 1."""
    sizes = np.isin(table.schema.numbers, GROUPS["size"])
    rows = rows[~np.isnan(rows[:, sizes]).all(axis=1)]  # the border cuts the others
    if table.geometry is None or len(rows) < _FEW_OBJECTS:
        return 1
    outline = table.geometry.outline
    # Texture changes with magnification too, but by no formula.
    rows = np.where(np.isin(table.schema.numbers, GROUPS["texture"]), np.nan, rows)

    def typical_distances(zooms: Array) -> Array:
        shrunk = np.vstack([_shrunk(table, rows, zoom) for zoom in zooms])
        return np.median(outline.squared_distances(shrunk).min(axis=1).reshape(len(zooms), -1), 1)

    (given,) = typical_distances(np.ones(1))
    if given < _LEAST_GAIN:
        return 1
    distances = typical_distances(_ZOOMS)
    zoom, best = _ZOOMS[distances.argmin()], distances.min()
    most = min(given - _LEAST_GAIN, given / _LEAST_RATIO)
    is_plain = best <= min(most, _TIMES_USUAL * table.geometry.usual_distance)
    return float(zoom) if is_plain and max(zoom, 1 / zoom) > _LEAST_ZOOM else 1


def _shrunk(table: TableModel, rows: Array, zoom: float) -> Array:
    factors = rescaled(dict.fromkeys(GROUPS["size"], np.ones(())), 1 / zoom)
    return rows * np.array([factors.get(name, 1) for name in table.schema.numbers])


def _answers(table: TableModel, rows: Array) -> Array:
    return Prediction.of(table, rows, table.priors, Decision()).answers
