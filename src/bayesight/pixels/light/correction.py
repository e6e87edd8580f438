"""How a scene's values differ from those that a model learned from, and undoing that."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayesight.errors import listing
from bayesight.io.raster.scene import Tile
from bayesight.types import Array

_SHOWN_GAIN_SPREAD = 0.005


@dataclass(frozen=True, eq=False)
class Light:
    """Each band holds `gain * value + offset`, where the training scene would hold `value`."""

    gain: Array
    offset: Array
    dead: Mapping[int, float] = field(default_factory=dict)
    """The bands that measure nothing, and the value that each is stuck at."""

    @classmethod
    def unchanged(cls, n_bands: int) -> Light:
        return cls(np.ones(n_bands), np.zeros(n_bands))

    @property
    def differs(self) -> bool:
        return bool((self.gain != 1).any() or self.offset.any())

    @property
    def is_one_gain(self) -> bool:
        return bool(np.ptp(self.gain) < 1e-9 and not self.offset.any())

    @property
    def is_one_offset(self) -> bool:
        return bool((self.gain == 1).all() and np.allclose(self.offset, self.offset[0]))

    def undo(self, rows: Array) -> Array:
        """Of rows with NaN in the gaps."""
        mended = (rows - self.offset) / self.gain
        for band, value in self.dead.items():
            mended[rows[:, band] == value, band] = np.nan
        return mended

    def undo_tile(self, tile: Tile) -> Tile:
        if self.dead:
            gaps = tile.missing
            missing = np.zeros(tile.values.shape, bool) if gaps is None else gaps.copy()
            for band, value in self.dead.items():
                missing[band] |= tile.values[band] == value
            valid = np.asarray(~missing.all(axis=0) & (True if tile.valid is None else tile.valid))
            tile = replace(tile, missing=missing, valid=valid)
        if not self.differs:
            return tile
        values = tile.values.astype(np.promote_types(tile.values.dtype, np.float32))
        with np.errstate(over="ignore", invalid="ignore"):  # in the gaps
            values -= self.offset.astype(values.dtype)[:, None, None]
            values /= self.gain.astype(values.dtype)[:, None, None]
        return replace(tile, values=values)

    def in_words(self) -> str:
        """Such as "a gain of 1.03"."""
        if self.is_one_offset:
            return f"an offset of {self.offset[0]:.4g}"
        low, high = self.gain.min(), self.gain.max()
        even = high - low < _SHOWN_GAIN_SPREAD
        words = f"a gain of {high:.3g}" if even else f"gains of {low:.3g} to {high:.3g}"
        low, high = self.offset.min(), self.offset.max()
        if low != high:
            return f"{words} and offsets of {low:.4g} to {high:.4g}"
        return f"{words} and an offset of {high:.4g}" if high else words

    def notes(self, band_names: Sequence[str]) -> list[str]:
        notes = []
        if self.dead:
            stuck = listing(f"{band_names[band]} (all {v:g})" for band, v in self.dead.items())
            notes.append(f"Left out, having one value throughout, unlike in training: {stuck}.")
        if self.differs:
            notes.append(
                "This image is brighter or darker than the one that the model learned from, by "
                f"{self.in_words()}. The map allows for that; --no-adapt takes the values as "
                "they are."
            )
        return notes

    def describe(self) -> dict[str, Any]:
        dead = [band in self.dead for band in range(len(self.gain))]
        return {"gain": self.gain.tolist(), "offset": self.offset.tolist(), "dead": dead}
