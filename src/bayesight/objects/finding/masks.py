"""From a mask to its objects: holes filled, and clumps parted at their necks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from bayesight.features.regions import Measurements, measure_objects, renumbered
from bayesight.io.raster.grid import Window
from bayesight.kernels.image.regions import flood_peaks
from bayesight.objects.finding.candidates import Candidates
from bayesight.objects.finding.field import FieldOfView, blurred
from bayesight.objects.finding.plausibility import CONTRAST, LOG_ODDS, Appearance
from bayesight.objects.finding.tiles import Search, label_image
from bayesight.types import Array

EIGHT_NEIGHBOURS = np.ones((3, 3), bool)
# A speck is under this many pixels; or is small beside the objects and the picture, and ill formed.
_SPECK_PIXELS, _SPECK_OF_OBJECT, _SPECK_OF_PICTURE = 10, 0.04, 4e-4
# A stain has under this share of the objects' contrast, and under these log odds.
_STAIN, _STAIN_ODDS = 0.4, -1.0
# A sliver's mean thickness, as a share of its length.
_SLIVER = 0.08
# A neck narrower than this share of the thinner side, less the slack in pixels, is a join. A part
# this much thinner than its neighbour is a limb of it.
_NECK, _NECK_SLACK, _LIMB = 0.87, 0.5, 0.3
# The gap between three touching discs fills 0.7 to 0.9 of its ellipse; a square hole, 0.95.
_GAP_ELLIPTICITY, _CLUMP_SOLIDITY = 0.93, 0.95


def hills(height: Array, rules: Sequence[tuple[float, float, float]]) -> tuple[Array, Array]:
    """The basins of what is above 0, and the hill of each under each of `flood_peaks`' rules."""
    framed = np.zeros((height.shape[0] + 2, height.shape[1] + 2), np.float32)
    framed[1:-1, 1:-1] = height
    basins = np.zeros(framed.shape, np.int32)
    order = downhill(framed, np.flatnonzero(framed > 0))
    owners = flood_peaks(
        framed.ravel(), order, framed.shape[1], np.array(rules, float), basins.ravel()
    )
    return basins[1:-1, 1:-1], owners


def downhill(plane: Array, at: Array) -> Array:
    """These flat indices of a float32 plane, from the highest down; equal ones in reading order."""
    bits = (-plane.ravel()[at]).view(np.int32).astype(np.int64)
    # As whole numbers, with the index in their low half, they sort many times faster.
    keys = np.where(bits < 0, -(bits & 0x7FFFFFFF), bits) << 32 | at
    keys.sort()
    return keys.astype(np.int32)


def regions_of(mask: Array, split: bool) -> Array:
    """A label image, whose numbers may have gaps."""
    if not split or mask.all():
        return np.asarray(ndimage.label(mask, EIGHT_NEIGHBOURS)[0])
    basins, (owners,) = hills(ndimage.distance_transform_edt(mask), [(_NECK, _NECK_SLACK, _LIMB)])
    return np.asarray(owners[basins])


def without_holes(mask: Array, like_background: Array, most: float) -> Array:
    """Fill holes of up to `most` pixels, but not the pointed gaps that a clump encloses."""
    holes = ndimage.label(~mask)[0]
    found = measure_objects(like_background, holes)
    is_hole = (found["border"] == 0) & (found["area"] <= most)
    is_gap = is_hole & (found["ellipticity"] < _GAP_ELLIPTICITY) & (found["intensity"] > 0.1)
    is_gap &= found["area"] > _SPECK_PIXELS
    filled = np.append(True, is_hole)[holes]
    if not is_gap.any():
        return filled
    wholes = ndimage.label(filled, EIGHT_NEIGHBOURS)[0]
    is_clump = np.append(False, measure_objects(filled, wholes)["solidity"] < _CLUMP_SOLIDITY)
    return filled & ~(np.append(False, is_gap)[holes] & is_clump[wholes])


def no_specks(found: Measurements, picture_size: float) -> Array:
    """Which are not specks, stains, or slivers along the border: the edge of a tray or a scan."""
    area = found["area"]
    if not len(area):
        return np.ones(0, bool)
    contrast = found[CONTRAST]
    typical, bold = (
        np.quantile(each, 0.5, weights=area, method="inverted_cdf") for each in (area, contrast)
    )
    small = area < min(_SPECK_OF_OBJECT * typical, _SPECK_OF_PICTURE * picture_size)
    sliver = (area < _SLIVER * found.get("border", 0) ** 2) & (area < typical / 2)
    slight = found[LOG_ODDS] < np.select(
        [small, contrast < _STAIN * bold], [0, _STAIN_ODDS], -np.inf
    )
    return np.asarray((area >= _SPECK_PIXELS) & ~sliver & ~slight)


def verdicts_on(labels: Array) -> Measurements:
    """By their shapes alone."""
    verdicts = Appearance.of(Candidates.of_labels(labels), blurred(labels > 0), 0.05).verdicts()
    return verdicts | {CONTRAST: np.ones(labels.max())}


@dataclass(eq=False)
class MaskSearch(Search):
    """The regions of a mask that is read by windows."""

    read: Callable[[Window], Array]
    split: bool
    sieve_size: float = 0
    """The size of the picture, if specks are to be dropped."""

    reach = 16

    def find(self, window: Window) -> tuple[Array, Measurements]:
        labels = renumbered(regions_of(self.read(window), self.split))[0]
        return labels, verdicts_on(labels) if self.sieve_size else {}

    def wanted(self, found: Measurements) -> Array:
        return no_specks(found, self.sieve_size) if self.sieve_size else super().wanted(found)


def objects_of_mask(mask: Array, *, split: bool = False, min_area: int | None = 1) -> Array:
    """A label image of the connected regions of a mask, numbered from 1, top down.

    Parameters
    ----------
    mask
        True on the objects.
    split
        Whether to part objects that touch, at their necks.
    min_area
        In pixels. None drops specks, as `find_objects` does.
    """
    mask = np.asarray(mask, bool)
    search = MaskSearch(lambda window: mask[window.slices], split, mask.size * (min_area is None))
    return label_image(search, FieldOfView.of(mask), min_area or 1)[0]
