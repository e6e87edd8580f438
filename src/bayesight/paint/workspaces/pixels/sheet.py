"""The painted labels at one moment: the classes, and sparse blocks of their codes."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bayesight.io.raster.grid import Window
from bayesight.legend import Legend
from bayesight.types import Array

BLOCK = 256
BLANK = 0
_THUMBNAIL_FACTOR = 8
Place = tuple[int, int]
"""A block's row and column among the blocks."""


@dataclass(frozen=True)
class PaintClass:
    code: int
    """From 1 to 255: what the blocks hold."""
    id: int
    """What exports hold."""
    name: str
    colour: str
    weight: float = 1.0
    """The prior, before the weights are scaled to sum to 1."""


def legend_of(classes: Sequence[PaintClass]) -> Legend:
    names = {each.id: each.name for each in classes}
    return Legend.of_ids(names, names, {each.id: each.colour for each in classes})


def priors_of(classes: Sequence[PaintClass]) -> Array:
    weights = np.array([each.weight for each in classes])
    return weights / weights.sum()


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
    row, column = place
    return Window(row * BLOCK, column * BLOCK, (row + 1) * BLOCK, (column + 1) * BLOCK)


def places_in(window: Window, side: int = BLOCK) -> Iterator[Place]:
    rows, columns = (range(start // side, -(-stop // side)) for start, stop in window.ranges)
    return ((row, column) for row in rows for column in columns)


@dataclass(frozen=True, eq=False)
class Sheet:
    """It never changes, so any thread may read it while the next one is made."""

    window: Window
    """The whole image."""
    classes: tuple[PaintClass, ...]
    """In ascending order of id."""
    blocks: Mapping[Place, Block] = field(default_factory=dict)

    @cached_property
    def counts(self) -> Counter[int]:
        counts: Counter[int] = Counter()
        for block in self.blocks.values():
            counts.update(block.counts)
        return counts

    @property
    def painted_classes(self) -> list[PaintClass]:
        return [each for each in self.classes if self.counts[each.code]]

    def codes_at(self, place: Place) -> Array:
        block = self.blocks.get(place)
        return np.zeros((BLOCK, BLOCK), np.uint8) if block is None else block.codes()

    def overlaid(self, blocks: Mapping[Place, Block]) -> Sheet:
        merged = {**self.blocks, **blocks}
        return replace(self, blocks={at: block for at, block in merged.items() if block.counts})

    def read(self, window: Window, level: int = 0) -> Array:
        """The codes in a window of an image halved `level` times, where no stroke is lost."""
        out = np.zeros(window.shape, np.uint8)
        covered = Window(*(edge << level for edge in window))
        pooled = min(1 << level, BLOCK)
        for place in filter(self.blocks.__contains__, places_in(covered.grown(0, self.window))):
            codes = self.blocks[place].shrunk(pooled)
            top, left = (edge >> level for edge in block_window(place)[:2])
            own = Window(top, left, top + len(codes), left + len(codes))
            shared = own.grown(0, window)
            target = out[shared.within(window)]
            np.maximum(target, codes[shared.within(own)], out=target)
        return out


def _pooled(codes: Array, factor: int) -> Array:
    for _ in range(2 if factor > 1 else 0):
        codes = np.ascontiguousarray(codes.reshape(-1, factor, codes.shape[1]).max(axis=1).T)
    return codes
