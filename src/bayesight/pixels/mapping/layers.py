"""Streaming a scene's answers to their files."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from bayesight.io.maps.writing import PARTED_SUFFIXES, Layout, Storage, create_raster
from bayesight.io.raster.grid import Window
from bayesight.io.raster.tiling import Tiling
from bayesight.pixels.mapping.mapper import LAYERS, MappedTile
from bayesight.pixels.mapping.preview import Preview
from bayesight.run import current
from bayesight.types import Array, PathLike


def layer_paths(*paths: PathLike | None) -> dict[str, PathLike]:
    """The outputs that were asked for, from a path or None for each of `LAYERS`."""
    return {name: path for name, path in zip(LAYERS, paths, strict=True) if path is not None}


def write_layers(
    tiling: Tiling,
    answer: Callable[[Window], MappedTile],
    outputs: Mapping[str, tuple[PathLike, Layout]],
    storage: Storage,
    preview: Preview | None,
) -> Array:
    """Stream the layers to their files, which appear only once all are whole. Returns the tally."""
    if current().workers or any(
        Path(p).suffix.lower() in PARTED_SUFFIXES for p, _ in outputs.values()
    ):
        from bayesight.pixels.mapping.parts import (
            write_in_parts,  # one file starts faster without it
        )

        return write_in_parts(tiling, answer, outputs, storage, preview)
    grid, tallies = tiling.scene.grid, []
    with contextlib.ExitStack() as stack:
        writers = {
            name: stack.enter_context(
                create_raster(path, grid, layout, storage, tiling.output_block)
            )
            for name, (path, layout) in outputs.items()
        }
        for answers in stack.enter_context(tiling.map(answer, "Classifying")):
            tallies.append(answers.tally)
            answers.write({name: writer.write for name, writer in writers.items()})
            if preview:
                preview.paste(*preview.pick(answers.tile, answers.layers))
        for writer in writers.values():
            writer.finish()
    return np.sum(tallies, axis=0)
