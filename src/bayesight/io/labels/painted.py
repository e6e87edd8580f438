"""Telling the paints of a painted label picture from its canvas and its soft brush edges."""

import itertools
import logging
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from bayesight.errors import InputError, warn
from bayesight.io.labels.stated import cure
from bayesight.types import Array

_BLACK, _WHITE = 0x000000, 0xFFFFFF
_MOST_PAINTS = 64
_BLEND_TOLERANCE = 3.0  # in levels: blends are rounded to whole ones
_STRAY_SHARE = 0.01


def pack(channels: Array) -> Array:
    """Red, green and blue along the first axis as 0xRRGGBB."""
    red, green, blue = channels.astype(np.int32)
    return red << 16 | green << 8 | blue


def _unpack(codes: Iterable[int]) -> Array:
    return (np.fromiter(codes, np.int32)[:, None] >> [16, 8, 0] & 0xFF).astype(float)


def is_grey(codes: Iterable[int]) -> bool:
    return not np.ptp(_unpack(codes), axis=1).any()


def solid_colours(codes: Array, marked: Array) -> set[int]:
    """The colours that fill a 3 x 3 square somewhere, which a brush's soft edge does not."""
    across = (codes[:, :-2] == codes[:, 1:-1]) & (codes[:, 2:] == codes[:, 1:-1])
    centre = codes[1:-1, 1:-1]
    solid = across[:-2] & across[1:-1] & across[2:] & marked[1:-1, 1:-1]
    solid &= (codes[:-2, 1:-1] == centre) & (codes[2:, 1:-1] == centre)
    return set(np.unique(centre[solid]).tolist())


def lone_colours(codes: Array, marked: Array) -> Counter[int]:
    """How often each colour has only itself and the canvas round it, as a thin hard stroke has."""
    ink = np.pad(np.where(marked & (codes != _WHITE), codes, 0), 1)
    rows, columns = np.nonzero(ink)
    around = np.array([ink[rows + i, columns + j] for i in (-1, 0, 1) for j in (-1, 0, 1)])
    own = ink[rows, columns]
    lone = np.unique(own[((around == own) | (around == 0)).all(axis=0)], return_counts=True)
    return Counter(dict(zip(*(each.tolist() for each in lone), strict=True)))


def is_reordered(counts: Mapping[int, int], palette: Array) -> bool:
    """Whether an editor numbered the palette as it liked, leaving the canvas off index 0."""
    commonest = max(counts, key=counts.__getitem__)
    colours = pack(palette.T[:3])
    return bool(
        0 in counts
        and 2 * counts[commonest] >= sum(counts.values())
        and 0 < commonest < len(colours)
        and colours[commonest] in (_BLACK, _WHITE)
        and colours[0] not in (_BLACK, _WHITE)
    )


def canvas_of(counts: Mapping[int, int], name: str) -> int:
    """The colour that is unlabelled: white if it covers half the picture, and otherwise black."""
    white, black = (2 * counts.get(code, 0) >= sum(counts.values()) for code in (_WHITE, _BLACK))
    if white:
        logging.getLogger("bayesight").info(f"The white of {name} is taken as unlabelled.")
    elif _WHITE in counts and not black:
        raise InputError(
            f"The white of {name} may be a class or the canvas. Say which colour is unlabelled: "
            f"{cure('unlabelled', 'white')}, black or none."
        )
    return _WHITE if white else _BLACK


def paints(counts: Mapping[int, int], solid: set[int], canvas: list[int], name: str) -> list[int]:
    """The colours that are classes, ascending."""
    colours = sorted(set(counts) - set(canvas), key=lambda code: (-counts[code], code))
    painted = sum(counts[code] for code in colours)
    kept = [code for code in colours if code in solid or code == _BLACK]
    thin = [code for code in colours if code not in kept]
    blends = 0
    for code in thin:
        if len(kept) > _MOST_PAINTS:
            break
        if _is_blend(code, canvas + kept) or (blends and counts[code] < _STRAY_SHARE * painted):
            blends += counts[code]
        else:
            kept.append(code)
    if len(kept) > _MOST_PAINTS or 2 * blends > painted:
        raise InputError(
            f"{name} has {len(counts)} colours, so it looks like a picture rather than labels. "
            "Paint on a layer of its own with a hard brush, and save only that layer as PNG."
        )
    if blends:
        warn(f"{blends:,} pixels of {name} are blends at the edges of strokes, and were left out.")
    return sorted(kept)


def _is_blend(code: int, others: list[int]) -> bool:
    if len(others) < 2:
        return False
    starts, ends = (_unpack(side) for side in zip(*itertools.combinations(others, 2), strict=True))
    along, offset = ends - starts, _unpack([code]) - starts
    share = (np.sum(along * offset, axis=1) / np.sum(along**2, axis=1)).clip(0, 1)
    return bool(np.linalg.norm(offset - share[:, None] * along, axis=1).min() <= _BLEND_TOLERANCE)
