"""What every reader of shapes gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rasterio.crs import CRS

from bayesight.types import Array


@dataclass(frozen=True, eq=False)
class Layer:
    name: str
    """What messages call the file."""
    shapes: Array
    """One for each feature, or None."""
    crs: CRS | None
    fields: dict[str, Array]
    numbers: Array
    """Each feature's number in the file, from 1, or its row in a table. Parts may share one."""
    in_pixels: bool = False
    """Whether the format counts from the image's top left corner, wherever the image lies."""
    class_field: str | None = None
    """The field that holds the class, where the format says."""
    heights: Array | None = None
    """Where the format stacks shapes that overlap: the greater lies on top."""

    @classmethod
    def annotated(cls, name: str, shapes: Sequence[Any], /, **fields: Sequence[Any]) -> Layer:
        """Shapes drawn on a picture. The first field is their class."""
        columns = {field: np.array(cells, object) for field, cells in fields.items()}
        numbers = np.arange(1, len(shapes) + 1)
        return cls(name, np.array(shapes, object), None, columns, numbers, True, next(iter(fields)))
