"""Classifying in parts, each read, scored and written by one worker or thread."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bayesight.io.maps.parts import Parts, Plan, create_joined, create_vrt
from bayesight.io.maps.writing import Layout, Storage
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.tiling import Tiling
from bayesight.pixels.mapping.answering import MappedTile
from bayesight.pixels.mapping.preview import Preview
from bayesight.run import stop_if_withdrawn
from bayesight.types import Array, PathLike

_MOST_PART_PIXELS = 4096**2
# So that the last part to finish leaves the other threads idle only briefly.
_PARTS_PER_THREAD = 8


def write_in_parts(
    tiling: Tiling,
    answer: Callable[[Window], MappedTile],
    outputs: Mapping[str, tuple[PathLike, Layout]],
    storage: Storage,
    preview: Preview | None,
) -> Array:
    """As `write_layers`, but only the tallies and the preview's pixels come back."""
    plan, tallies = Plan(tiling.scene.grid, _parts(tiling), tiling.shape, tiling.output_block), []
    with contextlib.ExitStack() as stack:
        targets = {
            name: stack.enter_context(_create(path, plan, layout, storage))
            for name, (path, layout) in outputs.items()
        }
        work = _PartWriter(answer, targets, tiling.shape, preview)
        with tiling.map(work, "Classifying", plan.parts, most_per_task=1) as results:
            for tally, glimpses in results:
                tallies.append(tally)
                if preview:
                    for glimpse in glimpses:
                        preview.paste(*glimpse)
    return np.sum(tallies, axis=0)


def _create(
    path: PathLike, plan: Plan, layout: Layout, storage: Storage
) -> contextlib.AbstractContextManager[Parts]:
    """GeoTIFFs under a VRT, a Zarr store, or one file joined from parts, by the extension."""
    storage.check(path, layout, in_parts=True)
    suffix = Path(path).suffix.lower()
    if suffix == ".zarr":
        from bayesight.io.maps.zarrstore import create_zarr  # slow to import

        return create_zarr(path, plan, layout, storage)
    return (create_vrt if suffix == ".vrt" else create_joined)(path, plan, layout, storage)


def _parts(tiling: Tiling) -> list[Window]:
    """Squares of whole tiles; or whole rows of them, if the files are stored by rows."""
    grid, (height, width) = tiling.scene.grid, tiling.shape
    share = grid.height * grid.width / (_PARTS_PER_THREAD * tiling.parallelism)
    pixels = min(share, _MOST_PART_PIXELS)
    striped = tiling.scene.block[1] >= grid.width
    columns = grid.width if striped else width * max(int(pixels**0.5 / width), 1)
    return grid.window.split(
        height * max(int(pixels / min(columns, grid.width) / height), 1), columns
    )


@dataclass(frozen=True)
class _PartWriter:
    answer: Callable[[Window], MappedTile]
    targets: Mapping[str, Parts]
    tile: tuple[int, int]
    preview: Preview | None

    def __call__(self, part: Window) -> tuple[Array, list[tuple[Window, dict[str, Array]]]]:
        tallies, glimpses = [], []
        with contextlib.ExitStack() as stack:
            writers = {n: stack.enter_context(each.open(part)) for n, each in self.targets.items()}
            for window in part.split(*self.tile):
                stop_if_withdrawn()
                answers = self.answer(window)
                tallies.append(answers.tally)
                answers.write(writers)
                if self.preview:
                    glimpses.append(self.preview.pick(answers.tile, answers.layers))
        return np.sum(tallies, axis=0), glimpses
