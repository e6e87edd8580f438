"""Road users in a crop of a frame, by DETR."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from bayesight.features.photo.detr import Detr
from bayesight.features.photo.weights import DETR
from bayesight.types import Array, PathLike
from bayesight.video.tracking.boxes import box_areas, ious, overlaps, union

CLASSES = ("car", "truck", "bus", "motorcycle", "bicycle", "person")
_COCO = [3, 8, 6, 4, 2, 1]
_COCO_TRAIN = 7  # what it calls a tram, and often a long bus
_BUS, _RIDDEN, _PERSON = 2, (3, 4), 5
_LEAST_SCORE = 0.5
_SAME, _WITHIN, _RIDING = 0.5, 0.75, 0.2  # overlaps
# In the detector's pixels: it sees little in a small object, or in a small picture.
OBJECT_SIDE, LEAST_SIDE, MOST_PIXELS = 72, 288, 640 * 384
_TILE, _TILE_MARGIN, _TILES_ACROSS = 160, 1.7, 3


class Detector:
    def __init__(self, folder: PathLike | None = None) -> None:
        self._network = Detr(DETR.weights(folder))

    def _detect(self, picture: Array) -> tuple[Array, Array]:
        """Boxes as shares of the picture, and their chances of being of each class."""
        boxes, everything = self._network.detect(picture)
        chances = everything[:, _COCO]
        chances[:, _BUS] += everything[:, _COCO_TRAIN]
        return boxes, chances

    def objects(self, rgb: Array, window: Array, side: float) -> tuple[Array, Array]:
        """The boxes and chances of what is about a window, where objects have this usual side."""
        zoom, frame = OBJECT_SIDE / side, np.array(rgb.shape[1::-1])
        size = np.minimum(np.maximum(window[2:] - window[:2], LEAST_SIDE / zoom), frame)
        corner = ((window[:2] + window[2:] - size) / 2).clip(0, frame - size)
        zoom = max(zoom, LEAST_SIDE / size.min())
        zoom = min(zoom, (MOST_PIXELS / size.prod()) ** 0.5)
        boxes, chances = self._detect(_resized(rgb, corner, size, np.ceil(size * zoom / 32) * 32))
        return _distinct(boxes * np.tile(size, 2) + np.tile(corner, 2), chances)

    def tile(self, rgb: Array, box: Array) -> Array:
        """A picture of one object, for `name`."""
        side = _TILE_MARGIN * (box[2:] - box[:2]).max()
        corner = (box[:2] + box[2:] - side) / 2
        crop = Image.fromarray(rgb).crop((*corner, *(corner + side)))
        return np.array(crop.resize((_TILE, _TILE), Image.Resampling.BILINEAR))

    def name(self, tiles: Sequence[Array]) -> list[Array]:
        """The chances of each class for the object in each tile. Nine share one picture."""
        named, across = [], _TILES_ACROSS
        cells = np.array([(k % across, k // across) for k in range(across**2)]) + 0.5
        wanted = np.hstack([cells - 0.5 / _TILE_MARGIN, cells + 0.5 / _TILE_MARGIN]) / across
        for start in range(0, len(tiles), across**2):
            own = tiles[start : start + across**2]
            sheet = np.zeros((across, across, _TILE, _TILE, 3), np.uint8)
            sheet.reshape(-1, _TILE, _TILE, 3)[: len(own)] = own
            boxes, chances = self._detect(sheet.swapaxes(1, 2).reshape(across * _TILE, -1, 3))
            boxes, chances = _distinct(boxes, chances)
            named += list(ious(wanted[: len(own)], boxes) ** 2 @ chances)
        return named


def _resized(rgb: Array, corner: Array, size: Array, target: Array) -> Array:
    box = (*corner, *np.minimum(corner + size, rgb.shape[1::-1]))
    width, height = target.astype(int)
    return np.array(Image.fromarray(rgb).resize((width, height), Image.Resampling.BILINEAR, box))


def _distinct(boxes: Array, chances: Array) -> tuple[Array, Array]:
    """One box for each object. A rider belongs to the bicycle, and a driver to the car."""
    scores = chances.sum(axis=1)
    kinds = chances.argmax(axis=1)
    order = np.lexsort([-scores, kinds == _PERSON])
    boxes, kept = boxes.copy(), list[int]()
    for k in order[scores[order] > _LEAST_SCORE]:
        own, others = boxes[k : k + 1], boxes[kept]
        within = overlaps(own, others)[0] / box_areas(own)
        ridden = (within > _RIDING) & np.isin(kinds[kept], _RIDDEN) & (kinds[k] == _PERSON)
        if ridden.any():
            mount = kept[int((within * ridden).argmax())]
            boxes[mount] = union(boxes[[mount, k]])
        elif not ((ious(own, others)[0] > _SAME) | (within > _WITHIN)).any():
            kept.append(k)
    return boxes[kept], chances[kept]
