"""The painted labels at one moment: the classes, and sparse blocks of their codes."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesight.io.labels import UNLABELLED, Labels, LabelTile
from bayesight.io.raster.grid import Window
from bayesight.paint.project.classes import Classes, PaintClass, legend_of
from bayesight.paint.project.history import NamedParts, of_picture
from bayesight.paint.viewing.pyramid import Place, places_in, square_at
from bayesight.types import Array

BLOCK = 256
BLANK = 0
_THUMBNAIL_FACTOR = 8


@dataclass(frozen=True)
class Block:
    packed: bytes

    @classmethod
    def of(cls, codes: Array) -> Block:
        return cls(zlib.compress(codes.astype(np.uint8).tobytes(), 3))

    def codes(self) -> Array:
        return np.frombuffer(bytearray(zlib.decompress(self.packed)), np.uint8).reshape(BLOCK, -1)

    def shrunk(self, factor: int) -> Array:
        """The highest code in each square of this side."""
        if factor < _THUMBNAIL_FACTOR:
            return _pooled(self.codes(), factor)
        return _pooled(self._thumbnail, factor // _THUMBNAIL_FACTOR)

    @cached_property
    def _thumbnail(self) -> Array:
        return _pooled(self.codes(), _THUMBNAIL_FACTOR)

    @cached_property
    def counts(self) -> dict[int, int]:
        """The painted pixels of each code that is present."""
        codes = self.codes()
        counts = np.bincount(codes[codes != BLANK])
        return {code: int(counts[code]) for code in np.flatnonzero(counts).tolist()}


def block_window(place: Place) -> Window:
    """A whole block, even where it overhangs the image."""
    return square_at(place, BLOCK)


def blocks_in(window: Window) -> Iterator[Place]:
    return places_in(window, BLOCK)


@dataclass(frozen=True, eq=False)
class Sheet:
    """The strokes on one picture."""

    picture: str
    window: Window
    """The whole picture."""
    blocks: Mapping[Place, Block]

    def codes_at(self, place: Place) -> Array:
        block = self.blocks.get(place)
        return np.zeros((BLOCK, BLOCK), np.uint8) if block is None else block.codes()

    def read(self, window: Window, level: int = 0) -> Array:
        """The codes in a window of an image halved `level` times, where no stroke is lost."""
        out = np.zeros(window.shape, np.uint8)
        covered = Window(*(edge << level for edge in window))
        pooled = min(1 << level, BLOCK)
        for place in filter(self.blocks.__contains__, blocks_in(covered.grown(0, self.window))):
            codes = self.blocks[place].shrunk(pooled)
            top, left = (edge >> level for edge in block_window(place)[:2])
            own = Window(top, left, top + len(codes), left + len(codes))
            shared = own.grown(0, window)
            target = out[shared.within(window)]
            np.maximum(target, codes[shared.within(own)], out=target)
        return out


class SheetLabels(Labels):
    def __init__(self, sheet: Sheet, classes: Classes) -> None:
        self.name, self.legend, self.numbered = "the strokes", legend_of(classes), True
        self._sheet, self._indices = sheet, np.full(256, UNLABELLED, np.int16)
        self._indices[[each.code for each in classes]] = range(len(classes))

    def read(self, window: Window) -> LabelTile:
        return LabelTile(self._indices[self._sheet.read(window)])


@dataclass(frozen=True, eq=False)
class Painting:
    """It never changes, so any thread may read it while the next one is made."""

    classes: tuple[PaintClass, ...]
    blocks: Mapping[str, Mapping[Place, Block]]
    """By the picture's name, also for one that has since left the folder."""
    pictures: Sequence[str]

    @cached_property
    def painted(self) -> dict[int, Mapping[Place, Block]]:
        """By the picture's number."""
        return {n: self.blocks[name] for n, name in enumerate(self.pictures) if name in self.blocks}

    @cached_property
    def counts(self) -> Counter[int]:
        counts: Counter[int] = Counter()
        for blocks in self.painted.values():
            for block in blocks.values():
                counts.update(block.counts)
        return counts

    @property
    def painted_classes(self) -> list[PaintClass]:
        return [each for each in self.classes if self.counts[each.code]]

    @property
    def lesson(self) -> object:
        """All that training depends on, which leaves out names, colours and priors."""
        return self.painted, [(each.code, each.id) for each in self.painted_classes]


def block_part(picture: str, place: Place, codes: Array) -> dict[str, bytes]:
    name = of_picture(f"block {place[0]} {place[1]}", picture)
    return {name: Block.of(codes).packed if codes.any() else b""}


def stored_blocks(parts: NamedParts, known: Iterable[Block]) -> dict[str, dict[Place, Block]]:
    """The `known` blocks are used again, since they have been counted already."""
    by_content = {block.packed: block for block in known}
    found: dict[str, dict[Place, Block]] = {}
    for name, packed in parts.items():
        if name.startswith("block "):
            own, _, picture = name.partition("/")
            row, column = map(int, own.split()[1:])
            if (block := by_content.get(packed) or Block(packed)).counts:
                found.setdefault(picture, {})[row, column] = block
    return found


def _pooled(codes: Array, factor: int) -> Array:
    for _ in range(2 if factor > 1 else 0):
        codes = np.ascontiguousarray(codes.reshape(-1, factor, codes.shape[1]).max(axis=1).T)
    return codes
