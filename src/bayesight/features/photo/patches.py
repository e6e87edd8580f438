"""Descriptors of every small patch of a thumbnail, and of its coarse layout.

Turning or mirroring a picture only permutes these numbers, so one pass describes all four
rotations. It is all small matrix products: a batch of photos starts without loading a compiler.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from bayesight.types import Array

BLOCKS = 3
"""Patches are gathered in this many rows and columns of blocks."""

_OPPONENTS = np.array([[0.299, 0.587, 0.114], [0.5, 0, -0.5], [-0.25, 0.5, -0.25]], np.float32)
_DIRECTIONS = 8
_ANGLES = np.arange(_DIRECTIONS) * 2 * np.pi / _DIRECTIONS
# Applied to (rightward, upward, length), this is positive within one direction of its own.
_SECTORS = np.stack(
    [np.cos(_ANGLES), np.sin(_ANGLES), np.full(_DIRECTIONS, -np.cos(_ANGLES[1]))], axis=1
).astype(np.float32)
_TEXTURE_CELLS = (3, 6)
_COLOUR_CELL = 4
_LAYOUT_CELLS = 6
_COLOUR_EDGES = (
    (0.2, 0.4, 0.6, 0.8),
    (-0.12, -0.05, -0.015, 0.015, 0.05, 0.12),
    (-0.04, -0.01, 0.01, 0.04),
)
# Added to divisors, so that noise in flat or dark parts is not blown up.
_FAINT_EDGE = 0.02
_DARK = 0.1


@dataclass(frozen=True)
class Planes:
    """A thumbnail as (channels, rows, columns) planes."""

    colour: Array
    """Luminance, red-blue and green-magenta."""
    edges: Array
    """Gradient strength in each of eight directions, anticlockwise from rightward."""

    @classmethod
    def of(cls, rgb: Array) -> "Planes":
        shape = rgb.shape[:2]
        colour = (_OPPONENTS / 255 @ rgb.reshape(-1, 3).T.astype(np.float32)).reshape(3, *shape)
        light, gradient = colour[0], np.zeros((3, *shape), np.float32)
        gradient[0, :, 1:-1] = light[:, 2:] - light[:, :-2]
        gradient[1, 1:-1] = light[:-2] - light[2:]
        gradient[2] = np.sqrt(gradient[0] ** 2 + gradient[1] ** 2)
        edges = _SECTORS @ gradient.reshape(3, -1)
        return cls(colour, np.maximum(edges, 0, out=edges).reshape(-1, *shape))


def texture_patches(planes: Planes) -> Array:
    """Edge directions in 2 x 2 cells, at two scales: (blocks, 32, patches)."""
    scales = [_patches(_pooled(planes.edges, _grid(planes, cell))) for cell in _TEXTURE_CELLS]
    patches = np.concatenate(scales, axis=2)
    patches /= patches.sum(axis=1, keepdims=True) + 4 * _FAINT_EDGE
    return np.sqrt(patches, out=patches)


def colour_patches(planes: Planes) -> Array:
    """Brightness, tint and their spreads in 2 x 2 cells: (blocks, 24, patches)."""
    mean, spread = _moments(planes.colour, _grid(planes, _COLOUR_CELL))
    tint = signed_root(mean[1:] / (mean[:1] + _DARK)) / 2
    return _patches(np.concatenate([mean[:1], tint, np.sqrt(spread)]))


def colour_layout(planes: Planes) -> Array:
    """Colour moments on a coarse grid: (4 clockwise turns, features)."""
    mean, spread = _moments(planes.colour, (_LAYOUT_CELLS, _LAYOUT_CELLS))
    grid = np.concatenate([mean[:1], signed_root(mean[1:]), 2 * np.sqrt(spread)])
    orders = symmetries(len(grid), _LAYOUT_CELLS, directed=False)
    turned = grid.ravel()[orders[:4]]
    return turned + turned[:, orders[4]]  # with its mirror image: left and right say nothing


def colour_histograms(planes: Planes) -> Array:
    """The root of each colour's share of the top, middle and bottom."""
    shape = [len(edges) + 1 for edges in _COLOUR_EDGES]
    steps = zip(planes.colour[:, ::2, ::2], _COLOUR_EDGES, strict=True)
    bins = np.ravel_multi_index(
        [sum(plane > edge for edge in edges) for plane, edges in steps], shape
    )
    bands = np.array_split(bins, BLOCKS)
    shares = [np.bincount(band.ravel(), minlength=math.prod(shape)) / band.size for band in bands]
    return np.sqrt(np.concatenate(shares), dtype=np.float32)


def signed_root(values: Array) -> Array:
    return np.copysign(np.sqrt(np.abs(values)), values)


@functools.cache
def symmetries(channels: int, side: int, directed: bool) -> Array:
    """Eight permutations of a flattened (channels, side, side) grid.

    Row k turns the picture clockwise k times; row 4 + k mirrors it first. `directed` channels
    are edge directions, which turn with it.
    """
    plain = np.arange(channels * side**2).reshape(channels, side, side)
    opposite = (channels // 2 - np.arange(channels)) % channels
    mirrored = (plain[opposite] if directed else plain)[:, :, ::-1]
    quarter = channels // 4 if directed else 0
    return np.array(
        [
            np.roll(np.rot90(grid, -k, axes=(1, 2)), -k * quarter, axis=0).ravel()
            for grid in (plain, mirrored)
            for k in range(4)
        ]
    )


def _grid(planes: Planes, cell: int) -> tuple[int, int]:
    """Rows and columns of cells about `cell` pixels wide, whose patches fill the blocks evenly."""
    rows, columns = (max(1, round((n / cell - 1) / BLOCKS)) for n in planes.colour.shape[1:])
    return rows * BLOCKS + 1, columns * BLOCKS + 1


@functools.lru_cache(maxsize=256)
def _tents(pixels: int, cells: int) -> Array:
    """(pixels, cells): each cell's weights, overlapping its neighbours' by half."""
    places = (np.arange(pixels) + 0.5) * cells / pixels - 0.5
    weights = np.maximum(1 - np.abs(places[:, None] - np.arange(cells)), 0)
    return (weights / weights.sum(axis=0)).astype(np.float32)


def _pooled(planes: Array, grid: tuple[int, int]) -> Array:
    channels, rows, columns = planes.shape
    narrowed = planes.reshape(-1, columns) @ _tents(columns, grid[1])
    return _tents(rows, grid[0]).T @ narrowed.reshape(channels, rows, -1)


def _moments(planes: Array, grid: tuple[int, int]) -> tuple[Array, Array]:
    mean = _pooled(planes, grid)
    # The floor, a quarter of a grey level, keeps rounding error from passing for texture.
    return mean, np.sqrt(np.maximum(_pooled(planes**2, grid) - mean**2, 1e-6))


def _patches(cells: Array) -> Array:
    """Every 2 x 2 window of (channels, rows, columns) cells, as (blocks, values, patches)."""
    return cells.take(_patch_places(cells.shape))


@functools.lru_cache(maxsize=32)
def _patch_places(shape: tuple[int, ...]) -> Array:
    places = np.arange(math.prod(shape)).reshape(shape)
    windows = np.lib.stride_tricks.sliding_window_view(places, (2, 2), axis=(1, 2))
    channels, rows, columns = windows.shape[:3]
    blocked = windows.reshape(channels, BLOCKS, rows // BLOCKS, BLOCKS, columns // BLOCKS, 2, 2)
    return blocked.transpose(1, 3, 0, 5, 6, 2, 4).reshape(BLOCKS**2, channels * 4, -1)
