"""The uncompressed tiles of a TIFF whose bands are interleaved, read in place.

GDAL fetches a whole tile for any part of it, and then passes over it once for each band.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from typing import Any

import numpy as np

from bayesight.io.raster.grid import Window
from bayesight.types import Array

_AT_ONCE = 2**18  # bytes, which stay in the processor's cache while they are sorted into bands


@dataclass(frozen=True)
class PlainTiles:
    path: Path
    shape: tuple[int, int, int]
    """The rows, columns and bands of a tile."""
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, dataset: Any) -> PlainTiles | None:
        if dataset.driver != "GTiff" or not os.path.isfile(dataset.name):  # noqa: PTH113 (URLs)
            return None
        plain = dataset.tags(ns="IMAGE_STRUCTURE") == {"INTERLEAVE": "PIXEL"}
        odd_bits = bool(dataset.tags(1, "IMAGE_STRUCTURE"))
        if not plain or odd_bits or dataset.block_shapes[0][1] == dataset.width:
            return None
        with (path := Path(dataset.name)).open("rb") as file:
            dtype = np.dtype(dataset.dtypes[0]).newbyteorder("<" if file.read(1) == b"I" else ">")
        return cls(path, (*dataset.block_shapes[0], dataset.count), dtype)

    def read(self, dataset: Any, bands: Sequence[int], window: Window) -> Array | None:
        """None where a tile is absent or cut short, which GDAL then fills in or reports."""
        height, width, count = self.shape
        out = np.empty((len(bands), *window.shape), self.dtype.newbyteorder("="))
        picked = slice(None) if list(bands) == list(range(count)) else list(bands)
        corner = window.top - window.top % height, window.left - window.left % width
        with contextlib.suppress(OSError), self.path.open("rb", buffering=0) as file:
            for tile in Window(*corner, window.bottom, window.right).split(height, width):
                place = f"BLOCK_OFFSET_{tile.left // width}_{tile.top // height}"
                if not (start := int(dataset.get_tag_item(place, "TIFF", 1) or 0)):
                    return None
                part = tile.grown(0, window)
                target = out[:, *part.within(window)]
                for top, rows in self._rows(file, start, part.moved(-tile.top, -tile.left)):
                    target[:, top : top + len(rows)] = rows.transpose(2, 0, 1)[picked]
            return out
        return None

    def _rows(self, file: FileIO, start: int, part: Window) -> Iterator[tuple[int, Array]]:
        """A part of the tile at `start`, a few rows at a time, each with the first one's number."""
        (_, width, count), (height, across) = self.shape, part.shape
        pixel = count * self.dtype.itemsize
        room = np.empty((max(_AT_ONCE // (width * pixel), 1), width, count), self.dtype)
        for top in range(0, height, len(room)):
            rows = room[: height - top]
            wanted = rows.reshape(-1).view(np.uint8)[: ((len(rows) - 1) * width + across) * pixel]
            file.seek(start + ((part.top + top) * width + part.left) * pixel)
            if file.readinto(wanted.data) != len(wanted):
                raise OSError("The file is cut short.")
            yield top, rows[:, :across]
