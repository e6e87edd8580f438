"""A first outline round each click: the closed path along which the picture changes most."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.spatial import KDTree

from bayesight.io.raster.grid import Window
from bayesight.types import Array

Points = Array | Sequence[tuple[float, float]]
"""The (x, y) of each. The centre of the top left pixel is (0, 0)."""
_TURNS = np.arange(40) * np.pi / 20
# Rays are sampled at radii that grow by this ratio, so that no size is special.
_RATIO = 2 ** (1 / 8)
# In steps of that ratio: how far an outline may lie from the typical radius, its usual distance
# from it, and how far it may move from one ray to the next.
_SPAN, _SPREAD, _SWERVE = 17, 13, 3
_STIFFNESS = 0.025
# Shading changes brightness within an object, but not its colour.
_PLANE_WEIGHTS = np.array([1, 2, 2], np.float32)
# An object ends before this share of the way to the next click.
_TERRITORY = 0.65


def points_within(points: Points, window: Window, factor: int) -> Array:
    """Those in a window, as places in a copy of it that is shrunk so many times."""
    places = np.reshape(points, (-1, 2)) - (window.left, window.top) + 0.5
    return np.asarray(
        places[((places >= 0) & (places <= window.shape[::-1])).all(axis=1)] / factor - 0.5
    )


def seeds_at(points: Array, shape: tuple[int, ...]) -> Array:
    """A label image, with k + 1 on the pixel of point k."""
    seeds = np.zeros(shape, np.int32)
    x, y = np.rint(points).astype(int).clip(0, np.subtract(shape[::-1], 1)).T
    seeds[y, x] = np.arange(1, len(points) + 1)
    return seeds


def rings(planes: Array, clicks: Array, radii: Array) -> Array:
    """(clicks, rays, radii, planes), smoothed as far as the samples lie apart."""
    x, y = (
        clicks[:, axis, None, None] + np.multiply.outer(part(_TURNS), radii)
        for axis, part in enumerate((np.cos, np.sin))
    )
    out, blurs = (
        np.empty((*x.shape, len(planes)), np.float32),
        np.log2(radii / 10).clip(0).astype(int),
    )
    for octave in range(blurs.max() + 1):
        smooth, own = ndimage.gaussian_filter(planes, 0.8, axes=(1, 2)), blurs == octave
        places = [each[..., own] / 2**octave for each in (y, x)]
        for index, plane in enumerate(smooth):
            out[:, :, own, index] = ndimage.map_coordinates(plane, places, order=1, mode="nearest")
        planes = smooth[:, ::2, ::2]
    return out


def edge_strength(samples: Array, radii: Array) -> Array:
    """How much each step outward looks like leaving an object.

    It changes the colour at all; as most objects' edges do; and away from what lies within.
    """
    samples = samples * _PLANE_WEIGHTS[: samples.shape[3]]
    steps = np.gradient(samples, axis=2) / np.sqrt(radii)[:, None]
    usual = steps.mean(axis=(0, 1))
    way = usual[np.linalg.norm(usual, axis=1).argmax()]
    within = (
        samples.mean(axis=1, keepdims=True).cumsum(axis=2) / np.arange(1, len(radii) + 1)[:, None]
    )
    away = samples - within
    ways = 0.5 * way / (np.linalg.norm(way) or 1) + away / (
        np.linalg.norm(away, axis=3, keepdims=True) + 1e-6
    )
    return np.asarray(0.3 * np.linalg.norm(steps, axis=3) + np.sum(steps * ways, axis=3))


def typical_radius(pictures: Sequence[Array], clicks: Sequence[Array], most: float) -> float:
    radii = 1.5 * _RATIO ** np.arange(max(np.log(most / 1.5) / np.log(_RATIO), 4))
    some = [(p, c[:: len(c) // 100 + 1]) for p, c in zip(pictures, clicks, strict=True) if len(c)]
    strength = edge_strength(np.concatenate([rings(*pair, radii) for pair in some]), radii)
    strength /= np.abs(strength).mean(axis=(1, 2), keepdims=True) + 1e-9
    profile = ndimage.gaussian_filter1d(strength.mean(axis=(0, 1)), 1.5, mode="nearest")
    return float(radii[profile.argmax()])


def traced(planes: Array, clicks: Array, radius: float) -> Array:
    """A label image, in which the object of click k is k + 1."""
    drawn = Image.new("I", planes.shape[:0:-1])
    if not len(clicks):
        return np.array(drawn)
    steps = np.arange(-_SPAN, _SPAN + 1)
    radii = radius * _RATIO**steps
    gains = edge_strength(rings(planes, clicks, radii), radii)
    gains /= gains.max(axis=2).mean(axis=1)[:, None, None] + 1e-9
    gains -= 0.25 * (steps / _SPREAD) ** 2
    rays = np.stack([np.cos(_TURNS), np.sin(_TURNS)], axis=1)
    points = clicks[:, None, None] + rays[:, None] * radii[:, None]
    nearest = KDTree(clicks).query(points)[0]
    gains -= 2.0 * np.maximum.accumulate(nearest < radii * (1 / _TERRITORY - 1), axis=2)
    lengths = radii[_best_loops(gains)]
    pen = ImageDraw.Draw(drawn)
    for k in np.argsort(-lengths.mean(axis=1)):
        corners = clicks[k] + rays * np.maximum(lengths[k, :, None] - 0.4, 0) + 0.5
        pen.polygon(corners.ravel().tolist(), int(k) + 1)
    return np.array(drawn)


def _best_loops(gains: Array) -> Array:
    """For each click and ray, a radius: by Viterbi's algorithm, twice round so that it closes."""
    count, turns, size = gains.shape
    moves = np.abs(np.arange(size)[:, None] - np.arange(size))
    costs = np.where(moves <= _SWERVE, _STIFFNESS * moves**2, np.inf).astype(np.float32)
    totals, trail = np.zeros((count, size), np.float32), []
    for turn in range(2 * turns):
        options = totals[:, None] - costs
        trail.append(options.argmax(axis=2))
        totals = options.max(axis=2) + gains[:, turn % turns]
    path = [totals.argmax(axis=1)]
    for before in trail[:0:-1]:
        path.append(before[np.arange(count), path[-1]])
    middle = np.array(path[::-1])[turns // 2 : turns // 2 + turns]
    return np.roll(middle, turns // 2, axis=0).T
