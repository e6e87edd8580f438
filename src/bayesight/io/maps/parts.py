"""Outputs that many workers write at once, each its own part, and that still appear whole."""

from __future__ import annotations

import contextlib
import re
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol
from xml.etree import ElementTree

from bayesight.errors import OutputError
from bayesight.io.drafts import draft_folder
from bayesight.io.maps.legends import describe_classes
from bayesight.io.maps.writing import (
    Layout,
    Storage,
    create_dataset,
    create_raster,
    remove_stale,
    writing,
)
from bayesight.io.outputs import atomic_output
from bayesight.io.raster.gdal import bounded_cache, open_dataset
from bayesight.io.raster.grid import Grid, Window
from bayesight.types import Array, PathLike

_COPIED_PIXELS = 2**22

Write = Callable[[Window, Array], None]
"""Takes a window of the whole scene, and values as `RasterWriter.write` does."""


class Parts(Protocol):
    """What is sent to the workers."""

    def open(self, part: Window) -> AbstractContextManager[Write]:
        """A part may be written again, even while a worker that was given up on still writes it."""


@dataclass(frozen=True)
class Plan:
    grid: Grid
    parts: Sequence[Window]
    tile: tuple[int, int]
    """The shape of the windows that are written. Each part holds whole ones."""
    block: tuple[int, int]


def check_shared(folder: Path) -> None:
    if not folder.is_dir():
        raise OutputError(
            f"A worker cannot see the folder {folder.parent}. "
            "Write to a file system that every machine mounts under the same path."
        )


@dataclass(frozen=True)
class _TiffParts:
    folder: Path
    grid: Grid
    block: tuple[int, int]
    layout: Layout
    storage: Storage

    def file(self, part: Window) -> Path:
        return self.folder / f"r{part.top}-c{part.left}.tif"

    @contextlib.contextmanager
    def open(self, part: Window) -> Iterator[Write]:
        check_shared(self.folder)
        grid, storage = self.grid.part(part), replace(self.storage, overwrite=True)
        with create_raster(self.file(part), grid, self.layout, storage, self.block) as writer:
            yield lambda window, values: writer.write(window.moved(-part.top, -part.left), values)


@contextlib.contextmanager
def create_joined(path: PathLike, plan: Plan, layout: Layout, storage: Storage) -> Iterator[Parts]:
    """One file has one writer, so it is copied from the parts: no pixel crosses the scheduler."""
    with draft_folder(path) as folder:
        bare = replace(layout, legend=None)
        parts = _TiffParts(folder, plan.grid, plan.block, bare, Storage("zstd"))
        yield parts
        with bounded_cache(), create_raster(path, plan.grid, layout, storage, plan.block) as writer:
            for part in plan.parts:
                values = part.shape[1] * len(layout.descriptions) * plan.block[0]
                rows = plan.block[0] * max(_COPIED_PIXELS // values, 1)
                with writing(path), open_dataset(parts.file(part)) as source:
                    for strip in part.split(rows, part.shape[1]):
                        inside = strip.moved(-part.top, -part.left)
                        writer.write(strip, source.read(window=inside.ranges))


@contextlib.contextmanager
def create_vrt(path: PathLike, plan: Plan, layout: Layout, storage: Storage) -> Iterator[Parts]:
    """Each run's tiles get a folder of their own, so one rename swaps the old map for the new."""
    target = Path(path).resolve()
    home = target.with_name(f"{target.stem}-tiles-{secrets.token_hex(4)}")
    with draft_folder(path) as folder, contextlib.ExitStack() as undo:
        parts = _TiffParts(folder, plan.grid, plan.block, layout, storage)
        yield parts
        for leftover in folder.glob(".*"):  # of a worker that died
            leftover.unlink(missing_ok=True)
        with atomic_output(path, storage.overwrite) as draft:
            files = {part: f"{home.name}/{parts.file(part).name}" for part in plan.parts}
            with writing(path):
                create_dataset(draft, plan.grid, layout, storage, driver="VRT").close()
            _add_sources(draft, files, plan.block, layout)
            outdated = _tile_folders(target)
            undo.callback(shutil.rmtree, folder.rename(home), ignore_errors=True)
        undo.pop_all()
    remove_stale(path)
    for old in outdated:
        shutil.rmtree(old, ignore_errors=True)


def _add_sources(
    vrt: Path, files: dict[Window, str], block: tuple[int, int], layout: Layout
) -> None:
    tree, add = ElementTree.parse(vrt), ElementTree.SubElement
    for number, band in enumerate(tree.iterfind("VRTRasterBand"), start=1):
        if layout.legend:
            describe_classes(band, layout.legend)
        for part, file in files.items():
            source, (height, width) = add(band, "SimpleSource"), map(str, part.shape)
            add(source, "SourceFilename", relativeToVRT="1").text = file
            add(source, "SourceBand").text = str(number)
            # With these, GDAL opens a tile only when it is read.
            sizes = {
                "RasterXSize": width,
                "RasterYSize": height,
                "DataType": band.attrib["dataType"],
            }
            add(
                source,
                "SourceProperties",
                sizes,
                BlockYSize=str(block[0]),
                BlockXSize=str(block[1]),
            )
            for tag, top, left in (("SrcRect", 0, 0), ("DstRect", part.top, part.left)):
                add(source, tag, xOff=str(left), yOff=str(top), xSize=width, ySize=height)
    tree.write(vrt, encoding="utf-8")


def _tile_folders(vrt: Path) -> set[Path]:
    """The folders that an earlier run made for this very VRT."""
    try:
        files = [each.text or "" for each in ElementTree.parse(vrt).iter("SourceFilename")]
    except (OSError, ElementTree.ParseError):
        return set()
    own = re.compile(rf"({re.escape(vrt.stem)}-tiles-[0-9a-f]{{8}})/r\d+-c\d+\.tif")
    return {vrt.with_name(found[1]) for found in map(own.fullmatch, files) if found}
