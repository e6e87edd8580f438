"""Finding the objects in a picture: whatever the ground does not explain, parted at its necks."""

import numpy as np
from scipy import ndimage

from bayesight.errors import InputError, listing, warn
from bayesight.features.regions import as_channels, measure_objects
from bayesight.kernels.image.regions import flood_peaks
from bayesight.objects.finding.background import GROUNDS, LEAST_SHARE, find_ground
from bayesight.objects.finding.scalebar import scale_bar
from bayesight.types import Array

EIGHT_NEIGHBOURS = np.ones((3, 3), bool)
_BLUR = 0.8
# An object stands this many times further from the ground than noise reaches, and has this
# share of the contrast of the clearest ones.
_CLEAR = 1.8
_FAINTEST = 0.12
# Shadows and halos have under this share of the contrast of what casts them, or of its area.
_SHADOW, _RARE_SIDE = 0.6, 0.03
# A neck narrower than this share of the thinner side, less the slack in pixels, is a join.
_NECK, _NECK_SLACK = 0.87, 0.5
# A part this much thinner than its neighbour is a limb of it.
_LIMB = 0.3
# A speck is under this many pixels, or is small beside both the objects and the picture.
_SPECK_PIXELS = 10
_SPECK_OF_OBJECT, _SPECK_OF_PICTURE = 0.04, 4e-4
# A sliver's mean thickness, as a share of its length.
_SLIVER = 0.08
# An opaque region that covers this share of the picture is a ground.
_LEAST_TRAY = 1 / 3
# The gap between three touching discs fills 0.7 to 0.9 of its ellipse; a square hole, 0.95.
_GAP_ELLIPTICITY, _CLUMP_SOLIDITY = 0.93, 0.95


def find_objects(
    picture: Array,
    *,
    ground: str = "auto",
    split: bool = True,
    min_area: int | None = None,
    opaque: Array | None = None,
    noise: float = 0.0,
) -> Array:
    """A label image of a grey or RGB picture, with objects numbered from 1, top down.

    `min_area`, in pixels, replaces the automatic size of a speck. `opaque` is false where the
    picture is transparent. `noise` is the least to assume, in the picture's levels.
    """
    if ground not in GROUNDS:
        raise InputError(f"Unknown ground {ground!r}. Choose from {listing(GROUNDS)}.")
    channels = as_channels(picture)
    if opaque is not None and ground == "auto" and _is_cut_out(opaque):
        return objects_of_mask(_filled(opaque, ~opaque), split=split, min_area=min_area)
    if (drawn := scale_bar(channels)) is not None:
        warn("A scale bar and its lettering are left out.")
        channels = channels[*_nearest_inner(~drawn)]
    contrast, lightness, reach = _contrast(channels, ground)
    if opaque is not None and not opaque.all() and np.median(contrast[~opaque]) > reach:
        # The ground is not what was painted into the clear parts, so they must not stand out.
        nearest = _nearest_inner(opaque)
        contrast, lightness, reach = _contrast(channels[*nearest], ground)
        contrast *= opaque
    if drawn is not None:
        contrast[drawn] = 0
    reach = max(reach, noise * channels.shape[2] ** 0.5)
    mask, faintest = _foreground(contrast, reach)
    mask &= ~_shadows(mask, contrast, lightness)
    return objects_of_mask(
        _filled(mask, contrast < max(reach, faintest / 2)), split=split, min_area=min_area
    )


def _is_cut_out(opaque: Array) -> bool:
    """Whether the opaque parts are objects, and not a tray or dish with objects on it."""
    areas = np.bincount(ndimage.label(opaque, EIGHT_NEIGHBOURS)[0].ravel(), minlength=2)
    shares = areas / opaque.size
    return bool(shares[0] >= LEAST_SHARE and shares[1:].max() < _LEAST_TRAY)


def _nearest_inner(opaque: Array) -> Array:
    """The row and column of the nearest opaque pixel, leaving out the half-clear edge."""
    outside = ~ndimage.minimum_filter(opaque, 5)
    return ndimage.distance_transform_edt(outside, return_distances=False, return_indices=True)


def objects_of_mask(mask: Array, *, split: bool = False, min_area: int | None = 1) -> Array:
    """A label image of the connected regions of a mask. `min_area=None` drops specks."""
    labels = _split(mask) if split else ndimage.label(mask, EIGHT_NEIGHBOURS)[0]
    inside = labels[labels > 0]
    areas = np.bincount(inside, minlength=1)
    if min_area is None:
        typical = np.median(areas[inside]) if len(inside) else 0
        speck = min(_SPECK_OF_OBJECT * typical, _SPECK_OF_PICTURE * mask.size)
        areas[_is_frame(labels, areas) & (areas < typical / 2)] = 0
        min_area = max(_SPECK_PIXELS, int(speck))
    first = np.zeros(len(areas), np.intp)
    np.maximum.at(first, inside, np.arange(len(inside), 0, -1))
    kept = np.flatnonzero(areas >= max(min_area, 1))
    numbers = np.zeros(len(areas), np.int32)
    numbers[kept[np.argsort(-first[kept])]] = np.arange(1, len(kept) + 1)
    return numbers[labels]


def _is_frame(labels: Array, areas: Array) -> Array:
    """Slivers along the border: the edge of a tray or a scan."""
    border = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    return areas < _SLIVER * np.bincount(border, minlength=len(areas)) ** 2


def _contrast(channels: Array, ground: str) -> tuple[Array, Array, float]:
    """Each pixel's distance in colour from the ground, its part along grey, and noise's reach."""
    smooth = ndimage.gaussian_filter(channels.astype(np.float32), (_BLUR, _BLUR, 0))
    found = find_ground(smooth, ground)
    squares, lightness = np.zeros((2, *smooth.shape[:2]), np.float32)
    for index in range(smooth.shape[2]):
        difference = smooth[..., index] - found.channel(index, smooth.shape)
        squares += difference**2
        lightness += difference / smooth.shape[2] ** 0.5
    # Rounding is the only noise of a flat or synthetic picture.
    rounding = 1.5 if channels.dtype.kind in "iu" else 1e-5 * float(np.abs(smooth).max())
    return np.sqrt(squares), lightness, max(found.noise, rounding)


def _foreground(contrast: Array, noise: float) -> tuple[Array, float]:
    """Outlines lie where contrast is half its local peak, so faint and bold objects are alike."""
    unexplained = contrast[contrast > _CLEAR * noise]
    if not len(unexplained):
        return np.zeros(contrast.shape, bool), np.inf
    # Weighted by contrast, so that wide, faint stains and JPEG blocks do not set the scale.
    sample = unexplained[:: len(unexplained) // 10**5 + 1]
    clearest = np.quantile(sample, 0.8, weights=sample, method="inverted_cdf")
    faintest = max(noise, _FAINTEST * float(clearest))
    typical = np.median(sample[sample > faintest])
    halfway = ndimage.maximum_filter(contrast, _reach(contrast)) / 2
    mask = contrast > np.clip(halfway, faintest, max(typical / 2, faintest))
    # The cap keeps a highlight from eating into its object, but must not fatten bold ones.
    mask &= (contrast > ndimage.maximum_filter(contrast, 5) / 2) | ndimage.minimum_filter(mask, 3)
    labels, count = ndimage.label(mask, EIGHT_NEIGHBOURS)
    clear = np.bincount(
        labels[contrast > max(1.25 * faintest, _CLEAR * noise)], minlength=count + 1
    )
    is_object = clear >= 0.1 * np.bincount(labels[mask], minlength=count + 1)
    is_object[0] = False
    return is_object[labels], faintest


def _shadows(mask: Array, contrast: Array, lightness: Array) -> Array:
    """Faint dark patches that adjoin bright objects or the border, or the other way round."""
    sides = [mask & (sign * lightness > 0.9 * contrast) for sign in (1, -1)]
    strengths = [np.quantile(contrast[side], 0.9) if side.any() else 0 for side in sides]
    faint = sides[np.argmin(strengths)]
    is_rare = faint.sum() < _RARE_SIDE * mask.sum()
    if not faint.any() or not (min(strengths) < _SHADOW * max(strengths) or is_rare):
        return np.zeros_like(mask)
    labels, count = ndimage.label(faint, EIGHT_NEIGHBOURS)
    beside = ndimage.maximum_filter(mask & ~faint, _reach(mask), mode="constant", cval=1)
    return (np.bincount(labels[beside & faint], minlength=count + 1) > 0)[labels]


def _reach(plane: Array) -> int:
    """A window that spans a blurred edge."""
    return 2 * max(round(np.sqrt(plane.size) / 200), 4) + 1


def _filled(mask: Array, like_ground: Array) -> Array:
    """Fill holes, but not the pointed gaps of ground that a clump of objects encloses."""
    holes = ndimage.label(~mask)[0]
    found = measure_objects(like_ground, holes)
    is_hole = (found["border"] == 0) & (found["area"] <= mask.size / 4)
    is_gap = is_hole & (found["ellipticity"] < _GAP_ELLIPTICITY) & (found["intensity"] > 0.1)
    is_gap &= found["area"] > _SPECK_PIXELS
    filled = np.append(True, is_hole)[holes]
    if not is_gap.any():
        return filled
    wholes = ndimage.label(filled, EIGHT_NEIGHBOURS)[0]
    is_clump = np.append(False, measure_objects(filled, wholes)["solidity"] < _CLUMP_SOLIDITY)
    return filled & ~(np.append(False, is_gap)[holes] & is_clump[wholes])


def _split(mask: Array) -> Array:
    if mask.all():
        return mask.astype(np.int32)
    depth = np.pad(ndimage.distance_transform_edt(mask).astype(np.float32), 1)
    inside = np.flatnonzero(depth)
    order = inside[np.argsort(-depth.ravel()[inside], kind="stable")]
    labels = np.zeros(depth.shape, np.int32)
    flood_peaks(depth.ravel(), order, depth.shape[1], _NECK, _NECK_SLACK, _LIMB, labels.ravel())
    return labels[1:-1, 1:-1]
