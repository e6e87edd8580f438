"""Streaming a scene's answers to their files."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from bayesight.io.maps.writing import PARTED_SUFFIXES, Storage, create_raster
from bayesight.pixels.mapping.mapper import Mapper, tiling_of
from bayesight.pixels.mapping.preview import Preview
from bayesight.run import current
from bayesight.types import Array, PathLike


def write_layers(
    mapper: Mapper,
    paths: Mapping[str, PathLike],
    storage: Storage,
    tile_size: int | None = None,
    preview: Preview | None = None,
) -> Array:
    """Stream the layers to their files, which appear only once all are whole. Returns the tally."""
    outputs = {name: (path, mapper.answering.layouts[name]) for name, path in paths.items()}
    tiling = tiling_of(mapper, tile_size)
    if current().workers or any(
        Path(p).suffix.lower() in PARTED_SUFFIXES for p, _ in outputs.values()
    ):
        from bayesight.pixels.mapping.parts import (
            write_in_parts,  # one file starts faster without it
        )

        return write_in_parts(tiling, mapper, outputs, storage, preview)
    grid, tallies = tiling.scene.grid, []
    with contextlib.ExitStack() as stack:
        writers = {
            name: stack.enter_context(
                create_raster(path, grid, layout, storage, tiling.output_block)
            )
            for name, (path, layout) in outputs.items()
        }
        for answers in stack.enter_context(tiling.map(mapper, "Classifying")):
            tallies.append(answers.tally)
            answers.write({name: writer.write for name, writer in writers.items()})
            if preview:
                preview.paste(*preview.pick(answers.tile, answers.layers))
        for writer in writers.values():
            writer.finish()
    return np.sum(tallies, axis=0)
