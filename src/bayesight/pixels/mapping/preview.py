"""A small copy of a scene and its answers, picked up while the tiles go by."""

from collections.abc import Mapping

import numpy as np

from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Scene, Tile
from bayesight.types import Array

_LONGER_SIDE = 1000
_TRUE_COLOUR = (("red", "green", "blue"), ("b4", "b3", "b2"))
_CLIPPED_PERCENT = 2


def display_bands(scene: Scene) -> list[int]:
    """The bands to show as red, green and blue, or the one to show in grey.

    Parameters
    ----------
    scene
        The scene to show.
    """
    names = [(band.token or band.name).casefold() for band in scene.bands]
    for wanted in _TRUE_COLOUR:
        if set(wanted) <= set(names):
            return [names.index(name) for name in wanted]
    count = len(names)
    if count > 12:
        return [count // 4, count // 7, count // 16]  # near infrared, red, green of a spectrometer
    return {1: [0], 2: [0, 1, 0], 3: [0, 1, 2]}.get(count, [3, 2, 1])


def stretch_limits(planes: Array, clipped_percent: float = _CLIPPED_PERCENT) -> Array:
    """(2, bands): the values to show as black and as white.

    Parameters
    ----------
    planes
        (bands, ...), with NaN in the gaps.
    clipped_percent
        The percentage of the values to clip at each end.
    """
    percents = clipped_percent, 100 - clipped_percent
    known = [plane[np.isfinite(plane)] for plane in planes]
    return np.transpose([np.percentile(each, percents) if each.size else (0, 1) for each in known])


def stretch(planes: Array, limits: Array) -> Array:
    """One or three planes as RGBA uint8, transparent where all are NaN.

    Parameters
    ----------
    planes
        (bands, rows, columns)
    limits
        From `stretch_limits`.
    """
    low, high = limits[:, :, None, None]
    levels = np.nan_to_num((planes - low) / np.where(high > low, high - low, 1)).clip(0, 1)
    opaque = ~np.isnan(planes).all(axis=0)
    channels = [*np.broadcast_to(levels, (3, *opaque.shape)), opaque]
    return (np.stack(channels, axis=-1) * 255).round().astype(np.uint8)


class Preview:
    """Every `step`-th pixel of the display bands (as the layer "image") and of other layers."""

    def __init__(self, scene: Scene) -> None:
        self.step = -(-max(scene.grid.shape) // _LONGER_SIDE)
        self.layers: dict[str, Array] = {}
        self._bands = display_bands(scene)
        self.band_names = [scene.band_names[band] for band in self._bands]
        self._shape = tuple(-(-side // self.step) for side in scene.grid.shape)

    def pick(self, tile: Tile, layers: Mapping[str, Array]) -> tuple[Window, dict[str, Array]]:
        """A tile's share of the preview, and where that goes."""
        rows, columns = (slice(-start % self.step, None, self.step) for start in tile.window[:2])
        picked = np.s_[..., rows, columns]
        image = tile.values[picked][self._bands].astype(float)
        if tile.missing is not None:
            image[tile.missing[picked][self._bands]] = np.nan
        place = Window(*(-(-edge // self.step) for edge in tile.window))
        flat = {name: layer[picked].copy() for name, layer in layers.items() if layer.ndim == 2}
        return place, {"image": image, **flat}

    def paste(self, place: Window, picked: Mapping[str, Array]) -> None:
        for name, small in picked.items():
            if name not in self.layers:
                self.layers[name] = np.zeros((*small.shape[:-2], *self._shape), small.dtype)
            self.layers[name][..., *place.slices] = small

    def picture(self) -> Array:
        return stretch(self.layers["image"], stretch_limits(self.layers["image"]))
