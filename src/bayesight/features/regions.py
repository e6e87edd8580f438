"""A row of measurements for each region of a label image."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from bayesight.errors import InputError, MismatchError, listing
from bayesight.kernels.image import regions as r
from bayesight.types import Array

GROUPS = {
    "position": ("x", "y", "left", "top", "right", "bottom", "angle"),
    "size": ("area", "perimeter", "diameter", "length", "width", "feret"),
    "shape": ("elongation", "circularity", "solidity", "ellipticity", "taper", "bend"),
    "colour": ("red", "green", "blue", "colour_sd"),
    "intensity": ("intensity", "intensity_sd", "intensity_skew", "rim"),
    "texture": ("roughness", "coarseness", "dark_spot", "light_spot"),
}
FEATURES = tuple(name for names in GROUPS.values() for name in names)
CHANNELS = "channels"
"""The group of `measure_channels`, whose names depend on the picture."""
_CHANNEL_COLUMNS = ("mean_", "sd_", "sum_")
# A pixel is a unit square, not a point; this keeps ratios finite for a line one pixel wide.
_PIXEL_VARIANCE = 1 / 12
_DECIMALS = 10

Measurements = dict[str, Array]
"""Columns by name, with a row for each object. `pandas.DataFrame` takes it as it is."""


def chosen_features(features: str | Iterable[str]) -> tuple[str, ...]:
    """Features named singly or by group, as a list or as "area,shape", in the usual order."""
    wanted: set[str] = set()
    for given in features.split(",") if isinstance(features, str) else features:
        name = given.strip().lower().replace("color", "colour")
        if name not in (*GROUPS, CHANNELS, *FEATURES, "all"):
            raise InputError(
                f"There is no feature {given!r}. Choose from the groups "
                f"{listing([*GROUPS, CHANNELS])}, or from {listing(FEATURES, most=40)}."
            )
        wanted.update((*FEATURES, CHANNELS) if name == "all" else GROUPS.get(name, [name]))
    return tuple(name for name in (*FEATURES, CHANNELS) if name in wanted)


def chosen_columns(features: str | Iterable[str], measured: Iterable[str]) -> list[str]:
    """The chosen features, with the group of channels spelled out as they were measured."""
    wanted = chosen_features(features)
    channels = [name for name in measured if name.startswith(_CHANNEL_COLUMNS)]
    return [name for name in wanted if name != CHANNELS] + channels * (CHANNELS in wanted)


def as_channels(picture: Array) -> Array:
    """A grey or RGB picture as (rows, columns, 1 or 3)."""
    picture = np.asarray(picture)
    channels = picture[..., None] if picture.ndim == 2 else picture
    if channels.ndim != 3 or channels.shape[2] not in (1, 3) or not channels.size:
        raise InputError(
            f"A picture must be shaped (rows, columns) or (rows, columns, 3), not {picture.shape}."
        )
    if channels.dtype.kind == "f" and not np.isfinite(channels).all():
        raise InputError("The picture has NaN or infinite pixels. Fill them with its background.")
    return channels


def renumbered(labels: Array) -> tuple[Array, Array]:
    """Labels as int32 from 1 without gaps, and what each was called before."""
    if labels.dtype.kind not in "biu" or labels.min() < 0:
        raise InputError("A label image must hold whole numbers from 0 up, with 0 for no object.")
    if labels.dtype == bool:
        labels = labels.view(np.uint8)
    if labels.max() > labels.size:
        ids = np.union1d(labels, np.zeros(1, labels.dtype))
        return np.searchsorted(ids, labels).astype(np.int32), ids[1:]
    present = np.zeros(int(labels.max()) + 1, bool)
    present[labels], present[0] = True, False
    if present[1:].all():
        return np.ascontiguousarray(labels, np.int32), np.flatnonzero(present)
    return present.cumsum(dtype=np.int32)[labels], np.flatnonzero(present)


def measure_objects(picture: Array, labels: Array, pixel_size: float = 1.0) -> Measurements:
    """Measure each labelled region, in ascending order of label. A boolean mask is one region.

    Beside `FEATURES` come `object`, the label, and `border`, the count of its pixels on the edge
    of the picture.

    Parameters
    ----------
    picture
        Grey or RGB.
    labels
        Whole numbers, with 0 for the background.
    pixel_size
        The side of a pixel, in the unit that sizes should have. Positions are always in pixels.
    """
    channels = as_channels(picture)
    if labels.shape != channels.shape[:2]:
        raise MismatchError(
            f"The picture has {channels.shape[:2]} rows and columns; its objects, {labels.shape}."
        )
    labels, ids = renumbered(labels)
    count, boxes = np.zeros(len(ids), np.int64), np.zeros((len(ids), 4), np.int64)
    r.find_boxes(labels, count, boxes)
    sums = np.zeros((len(ids), r.N_SUMS))
    r.sum_regions(labels, *_grey_and_colour(channels), boxes, sums)
    hull, feret = np.empty((2, len(ids)))
    starts = np.append(0, np.cumsum(boxes[:, 2] - boxes[:, 0] + 1))
    r.measure_hulls(labels, boxes, starts, hull, feret)

    sums = sums.T
    means = sums / count
    # The Cauchy-Crofton formula, over four directions.
    perimeter = np.pi / 8 * (sums[r.STRAIGHT_CROSSINGS] + sums[r.DIAGONAL_CROSSINGS] / np.sqrt(2))
    columns = {
        "x": boxes[:, 1] + means[r.X],
        "y": boxes[:, 0] + means[r.Y],
        **dict(zip(("top", "left", "bottom", "right"), boxes.T, strict=True)),
        "area": count,
        "perimeter": perimeter,
        "diameter": np.sqrt(4 * count / np.pi),
        "feret": feret,
        "circularity": 4 * np.pi * count / perimeter**2,
        "solidity": count / hull,
        **_axes(means, count),
        **_shades(means, sums),
    }
    fixed = {"object": ids, "border": sums[r.BORDER].astype(np.int64)}
    return rescaled({**fixed, **{name: columns[name] for name in FEATURES}}, pixel_size)


def measure_channels(values: Array, labels: Array, names: Sequence[str]) -> Measurements:
    """The mean, standard deviation and sum of each channel, for labels from 1 without gaps."""
    inside, columns = labels > 0, {}
    owners = labels[inside] - 1
    areas = np.bincount(owners)
    for name, own in zip(names, values[inside].T, strict=True):
        sums = np.bincount(owners, own)
        spreads = np.sqrt(np.bincount(owners, (own - (sums / areas)[owners]) ** 2) / areas)
        for start, column in zip(_CHANNEL_COLUMNS, (sums / areas, spreads, sums), strict=True):
            columns[start + name] = column
    return columns


def check_pixel_size(pixel_size: float | Array) -> None:
    if not np.all((pixel_size > 0) & (pixel_size < np.inf)):
        raise InputError(f"The pixel size must be a positive number, not {pixel_size}.")


def rescaled(measurements: Mapping[str, Array], pixel_size: float | Array) -> Measurements:
    """Measurements made in pixels, with their sizes in the units of `pixel_size`."""
    check_pixel_size(pixel_size)
    sizes = () if np.all(pixel_size == 1) else GROUPS["size"]
    scaled = {name: measurements[name] * pixel_size ** (1 + (name == "area")) for name in sizes}
    return {**measurements, **scaled}


def _grey_and_colour(channels: Array) -> tuple[Array, Array]:
    """In so few dtypes that the kernel is compiled once or twice."""
    if channels.shape[2] == 1:
        return np.array(channels[..., 0], np.float32, order="C"), np.empty((0, 0, 0), np.uint8)
    colour = np.require(
        channels, np.uint8 if channels.dtype == np.uint8 else np.float32, ["C", "W"]
    )
    return (colour[..., 0].astype(np.float32) + colour[..., 1] + colour[..., 2]) / 3, colour


def _second_moments(m: Array) -> tuple[Array, Array, Array]:
    return m[r.XX] - m[r.X] ** 2, m[r.XY] - m[r.X] * m[r.Y], m[r.YY] - m[r.Y] ** 2


def _axes(m: Array, count: Array) -> Measurements:
    """The ellipse with the region's second moments, and how the region departs from it."""
    x, y, (xx, xy, yy) = m[r.X], m[r.Y], _second_moments(m)
    xxx, yyy = m[r.XXX] - 3 * x * xx - x**3, m[r.YYY] - 3 * y * yy - y**3
    xxy = m[r.XXY] - 2 * x * xy - y * xx - x * x * y
    xyy = m[r.XYY] - 2 * y * xy - x * yy - y * y * x
    middle, apart = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    along, across = middle + apart, np.maximum(middle - apart, 0)
    angle = np.arctan2(2 * xy, xx - yy) / 2
    c, s = np.cos(angle), np.sin(angle)
    # Third moments in the ellipse's own axes: u along it and v across.
    uvv = (
        c * s * s * xxx
        + s * (s * s - 2 * c * c) * xxy
        + c * (c * c - 2 * s * s) * xyy
        + s * c * c * yyy
    )
    uuv = (
        -s * c * c * xxx
        + c * (c * c - 2 * s * s) * xxy
        + s * (2 * c * c - s * s) * xyy
        + c * s * s * yyy
    )
    long, short = np.sqrt(along + _PIXEL_VARIANCE), np.sqrt(across + _PIXEL_VARIANCE)
    return {
        "angle": -np.degrees(angle) % 180,
        "length": 4 * np.sqrt(along),
        "width": 4 * np.sqrt(across),
        "elongation": long / short,
        "ellipticity": count / (4 * np.pi * long * short),
        # Rounded, or a model would learn the rounding errors of symmetric shapes.
        "taper": (np.abs(uvv) / (long * short**2)).round(_DECIMALS),
        "bend": (np.abs(uuv) / (long**2 * short)).round(_DECIMALS),
    }


def _ratio(above: Array, below: Array, otherwise: float) -> Array:
    return np.divide(above, below, out=np.full(above.shape, otherwise), where=below > 0)


def _shades(m: Array, sums: Array) -> Measurements:
    """Colour, brightness and texture."""
    g, x, y, (xx, xy, yy) = m[r.G], m[r.X], m[r.Y], _second_moments(m)
    variance = np.maximum(m[r.GG] - g * g, 0)
    # The covariance of grey level with squared distance from the centre, in the ellipse's units.
    gx, gy = m[r.GX] - g * x, m[r.GY] - g * y
    gxx, gyy = m[r.GXX] - g * m[r.XX] - 2 * x * gx, m[r.GYY] - g * m[r.YY] - 2 * y * gy
    gxy = m[r.GXY] - g * m[r.XY] - x * gy - y * gx
    xx, yy = xx + _PIXEL_VARIANCE, yy + _PIXEL_VARIANCE
    outward = (yy * gxx - 2 * xy * gxy + xx * gyy) / (xx * yy - xy * xy)
    inner, inner_squares, steps = _ratio(sums[r.INNER_G : r.INNER_STEPS + 1], sums[r.INNER], np.nan)
    colours = m[r.RED : r.BLUE + 1]
    shares, deep = (
        _ratio(colours, colours.sum(axis=0), np.nan),
        _ratio(sums[r.DEEP_RED :], sums[r.DEEP], np.nan),
    )
    mottle = np.maximum(deep[3] - np.sum(deep[:3] ** 2, axis=0), 0)
    return {
        **dict(
            zip(GROUPS["colour"], (*shares, np.sqrt(mottle).round(_DECIMALS // 2)), strict=True)
        ),
        "intensity": sums[r.GREY_ORIGIN] + g,
        "intensity_sd": np.sqrt(variance),
        "intensity_skew": _ratio(m[r.GGG] - 3 * g * variance - g**3, variance**1.5, 0.0),
        # Over an ellipse that distance is uniform from 0 to 4, so slope times 4 is this.
        "rim": 3 * outward,
        "roughness": np.sqrt(steps),
        "coarseness": np.clip(1 - _ratio(steps, 2 * (inner_squares - inner**2), np.nan), -1, 1),
        "dark_spot": np.maximum(g - sums[r.DARKEST], 0),
        "light_spot": np.maximum(sums[r.LIGHTEST] - g, 0),
    }
