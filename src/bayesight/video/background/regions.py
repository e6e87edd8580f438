"""From evidence to clean, connected regions."""

from dataclasses import dataclass

import numpy as np

from bayesight.kernels.image import runs as kernels
from bayesight.types import Array

_UPSET_SHARE = 0.6
_LARGEST_HOLE = 0.02  # of the frame; more is likelier to be ground that a crowd encloses


@dataclass(frozen=True)
class Segmentation:
    """One frame at working size, as a camera at rest would see it."""

    planes: Array
    mask: Array  # 1 in the regions
    boxes: Array  # left, top, right and bottom of each region, the last two just outside it
    areas: Array
    shadow: Array | None = None
    motion: Array | None = None  # from these pixels to those filmed, if the camera has moved

    @property
    def upset(self) -> bool:
        """Most of the scene differs from the background, so the regions are not objects."""
        return bool(self.areas.sum() > _UPSET_SHARE * self.mask.size)

    @classmethod
    def of_mask(cls, planes: Array, mask: Array) -> "Segmentation":
        return cls(planes, mask, *measured(mask))


def box_above(image: Array, radius: int, threshold: int) -> Array:
    out = np.empty(image.shape, np.uint8)
    kernels.box_above(image, radius, threshold, out)
    return out


def dilated(mask: Array, radius: int) -> Array:
    return box_above(mask, radius, 0)


def closed(mask: Array, radius: int) -> Array:
    return box_above(dilated(mask, radius), radius, (2 * radius + 1) ** 2 - 1)


def runs_of(mask: Array, value: int = 1) -> tuple[Array, int]:
    """The labelled runs of a value in a 0/1 mask, and the number of labels."""
    runs = np.empty((len(mask) * (mask.shape[1] // 2 + 1), 4), np.int32)
    count, labels = kernels.label_runs(mask, value, runs)
    return runs[:count], labels


def fill_holes(mask: Array) -> None:
    kernels.fill_holes(*runs_of(mask, 0), int(_LARGEST_HOLE * mask.size), mask)


def painted(runs: Array, chosen: Array, shape: tuple[int, ...]) -> Array:
    """A 0/1 mask of the chosen regions."""
    mask = np.zeros(shape, np.uint8)
    kernels.paint(runs, chosen.view(np.uint8), mask)
    return mask


def touching(mask: Array, seeds: Array, share: float) -> Array:
    """The regions of a mask that are more than `share` seeds."""
    runs, count = runs_of(mask)
    shares = np.empty(count)
    kernels.shares(runs, seeds, shares)
    return painted(runs, shares > share, mask.shape)


def described(
    mask: Array, sure: Array, known: Array, still: Array, frame: Array, picture: Array
) -> tuple[Array, Array]:
    """The runs of a mask, and a row for each region with the columns of `image.runs`."""
    runs, count = runs_of(mask)
    table = np.empty((count, kernels.COLUMNS))
    kernels.describe(runs, sure, known, still, frame, picture, table)
    return runs, table


def cleaned(mask: Array) -> Array:
    """A 5 x 5 median and closing, with holes filled."""
    mask = closed(box_above(mask, 2, 12), 2)
    fill_holes(mask)
    return mask


def measured(mask: Array) -> tuple[Array, Array]:
    """The box and area of each region."""
    runs, count = runs_of(mask)
    table = np.empty((count, kernels.AREA + 1))
    kernels.bound(runs, table)
    return table[:, :4], table[:, kernels.AREA]


def bodies(mask: Array) -> tuple[Array, Array]:
    """Like `measured`, with objects that touch parted at the neck between them."""
    table = kernels.split_at_necks(*runs_of(mask), *mask.shape)
    table = table[table[:, kernels.AREA] > 0]
    return table[:, :4], table[:, kernels.AREA]
