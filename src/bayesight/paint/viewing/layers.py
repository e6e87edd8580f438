"""The layers of the page, as PNG files of any window at any level."""

from __future__ import annotations

import io
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from bayesight.io.labels.base import MAX_CLASSES
from bayesight.io.raster.grid import Window
from bayesight.io.raster.scene import Tile
from bayesight.legend import Legend, rgb_colour
from bayesight.paint.viewing.pyramid import Pyramid
from bayesight.paint.workspaces.pixels.quick import QuickModel
from bayesight.paint.workspaces.pixels.sheet import BLANK, Sheet
from bayesight.pixels.mapping.preview import stretch
from bayesight.types import Array

_MISFIT_COLOURS, _OUTLINE_COLOUR = ("#ffc94d", "#ff2d95"), "#ffffff"


@dataclass(frozen=True)
class View:
    window: Window
    level: int

    def blank(self) -> Array:
        return np.zeros(self.window.shape, np.uint8)

    def render(self, pyramid: Pyramid, draw: Callable[[Tile], Array]) -> Array:
        return pyramid.render(self.window, self.level, draw, self.blank())


def image(pyramid: Pyramid, view: View, bands: Sequence[int], limits: Array, gamma: float) -> bytes:
    def draw(tile: Tile) -> Array:
        planes = tile.values[list(bands)].astype(np.float64)
        if tile.missing is not None:
            planes[tile.missing[list(bands)]] = np.nan
        return stretch(planes, limits)

    rgba = pyramid.render(view.window, view.level, draw, np.zeros((*view.window.shape, 4), "u1"))
    picture = Image.fromarray(rgba)
    if gamma != 1:
        curve = (255 * np.linspace(0, 1, 256) ** (1 / gamma)).round().astype(int)
        picture = picture.point(curve.tolist() * 4)
    return _png(picture, compress_level=0)  # it would hardly shrink


def strokes(sheet: Sheet, view: View, scale: int = 1) -> bytes:
    """Enlarged `scale` times, and outlined to stand out from the map of the same colour."""
    colours = [_OUTLINE_COLOUR] * MAX_CLASSES
    for each in sheet.classes:
        colours[each.code - 1] = each.colour
    codes = sheet.read(view.window, view.level)
    if scale > 1:
        codes = codes.repeat(scale, axis=1).repeat(scale, axis=0)
    if spare := set(range(1, MAX_CLASSES + 1)) - {each.code for each in sheet.classes}:
        painted = np.pad(codes != BLANK, 1)
        beside = painted[:-2, 1:-1] | painted[2:, 1:-1] | painted[1:-1, :-2] | painted[1:-1, 2:]
        codes[beside & (codes == BLANK)] = min(spare)
    return _indexed(codes, colours)


def classes(model: QuickModel, view: View) -> bytes:
    def draw(tile: Tile) -> Array:
        return model.score(tile).labels + 1

    indices = view.render(model.pyramid, draw)
    return _indexed(indices, [each.colour for each in model.classes])


def confidence(model: QuickModel, view: View) -> bytes:
    from bayesight.report.figures.maps import share_picture  # slow to import

    def draw(tile: Tile) -> Array:
        shares = model.score(tile, posteriors=True).posteriors
        assert shares is not None
        return np.nan_to_num(shares.max(axis=0) * 254 + 1.5, copy=False).astype(np.uint8)

    indices = view.render(model.pyramid, draw)
    return _indexed(indices, share_picture(np.linspace(0, 1, 255))[:, :3])


def misfit(model: QuickModel, view: View) -> bytes:
    return _indexed(view.render(model.pyramid, model.misfit), _MISFIT_COLOURS)


def stored_map(pyramid: Pyramid, legend: Legend, view: View) -> bytes:
    def draw(tile: Tile) -> Array:
        return np.searchsorted(legend.ids, tile.values[0]) + 1

    return _indexed(view.render(pyramid, draw), legend.colours)


def nothing(view: View) -> bytes:
    return _indexed(view.blank(), [])


def _indexed(indices: Array, colours: Sequence[str] | Array) -> bytes:
    """Index 0 is transparent, and the colours start at 1."""
    rgb = colours if isinstance(colours, np.ndarray) else [rgb_colour(each) for each in colours]
    picture = Image.fromarray(indices)
    picture.putpalette(bytes(3) + np.array(rgb, np.uint8).tobytes())
    return _png(picture, transparency=0, bits=8, compress_level=1, compress_type=zlib.Z_RLE)


def _png(picture: Image.Image, **options: int) -> bytes:
    file = io.BytesIO()
    picture.save(file, "PNG", **options)
    return file.getvalue()
