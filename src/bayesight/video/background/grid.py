"""The working grid: frames shrunk to a size that shows objects, as planes of Y, Cb and Cr."""

from dataclasses import dataclass

import numpy as np

from bayesight.errors import InputError
from bayesight.io.video.pixels import BT601, Frame
from bayesight.kernels.image import resample
from bayesight.types import Array
from bayesight.video.background.camera import as_filmed
from bayesight.video.settings import LARGEST_SHRINK

_WORKING_PIXELS = 480 * 270
_LEAST_SIDE = 8
_UNCHANGED = np.array([1.0, 0.0])
# Planes are kept in the studio range, as nearly all video is stored.
_FULL_TO_STUDIO = np.array(
    [[219 / 255, 16], [224 / 255, 128 * 31 / 255], [224 / 255, 128 * 31 / 255]]
)


def _from_rgb(red: float, blue: float) -> Array:
    """The 3 x 4 matrix that takes (R, G, B, 1) to Y, Cb and Cr."""
    luma = np.array([red, 1 - red - blue, blue])
    cb, cr = ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)
    return np.column_stack([np.array([luma, cb, cr]) * _FULL_TO_STUDIO[:, :1], [16, 128, 128]])


_ROUNDING = np.array([0, 0, 0, 0.5])
_FROM_RGB = (_from_rgb(*BT601) + _ROUNDING).astype(np.float32)
_FROM_BGR = np.ascontiguousarray(_FROM_RGB[:, [2, 1, 0, 3]])


@dataclass(frozen=True)
class WorkingGrid:
    """Frames of `width` x `height` as displayed, worked on `factor` times smaller."""

    width: int
    height: int
    factor: int
    luma_weights: tuple[float, float] = BT601

    @classmethod
    def of(
        cls, width: int, height: int, shrink: int | None, luma_weights: tuple[float, float] = BT601
    ) -> "WorkingGrid":
        # Rounded mostly up, since the work grows with the square of what is left.
        fitting = min(
            int((width * height / _WORKING_PIXELS) ** 0.5 + 0.75), min(width, height) // 64
        )
        factor = shrink or min(max(fitting, 1), LARGEST_SHRINK)
        if min(width, height) // factor < _LEAST_SIDE:
            shrunk = f", shrunk {factor} times," if factor > 1 else ""
            raise InputError(
                f"Frames of {width} x {height}{shrunk} are under {_LEAST_SIDE} pixels on a side."
            )
        return cls(width, height, factor, luma_weights)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height // self.factor, self.width // self.factor

    def planes(self, frame: Frame) -> Array:
        stored, full_range = frame.yuv420()
        turn = frame.turn
        if turn and (self.width % self.factor or self.height % self.factor):
            # The rows and columns left over must be the last ones as displayed.
            stored, turn = [np.ascontiguousarray(turn(plane)) for plane in stored], None
        height, width = stored[0].shape
        out = np.empty((3, height // self.factor, width // self.factor), np.uint8)
        for k, plane in enumerate(stored):
            levels = _FULL_TO_STUDIO[k] if full_range else _UNCHANGED
            self._shrink(plane, 1, min(k, 1), levels, out[k : k + 1])
        return np.ascontiguousarray([turn(plane) for plane in out]) if turn else out

    def _shrink(self, plane: Array, channels: int, halved: int, levels: Array, out: Array) -> None:
        # Whole stored rows are contiguous even if the picture's are not, and so vectorise.
        rows = np.lib.stride_tricks.as_strided(
            plane, (len(plane), plane.strides[0]), writeable=False
        )
        resample.shrink(
            rows, plane.shape[1] // channels, channels, self.factor, halved, levels, out
        )

    def planes_of_array(self, image: Array, bgr: bool, out: Array) -> None:
        """Fill `out` from a grey, or a three-channel, uint8 image."""
        image = np.ascontiguousarray(image)
        if image.ndim == 2:
            self._shrink(image, 1, 0, _FULL_TO_STUDIO[0], out[:1])
            out[1:] = 128
            return
        if self.factor > 1:
            self._shrink(image.reshape(self.height, -1), 3, 0, _UNCHANGED, out)
            image = np.stack(list(out), axis=-1)
        resample.mix_interleaved(image.ravel(), _FROM_BGR if bgr else _FROM_RGB, out.reshape(3, -1))

    def full_mask(self, mask: Array, motion: Array | None, shadow: Array | None = None) -> Array:
        """255 for foreground and 127 for shadow, at the size and position filmed."""
        if self.factor == 1 and shadow is None:
            return np.negative(as_filmed(mask, motion))
        if self.factor == 1 and shadow is not None:
            return np.negative(as_filmed(mask, motion)) | as_filmed(shadow, motion) * np.uint8(127)
        out = np.zeros((self.height, self.width), np.uint8)
        for layer, value in (shadow, 127), (mask, 255):
            if layer is not None:
                resample.enlarge_mask(as_filmed(layer, motion), self.factor, value, out)
        return out

    def full_boxes(self, boxes: Array, motion: Array | None) -> Array:
        """Whole-pixel boxes at the size and position filmed."""
        if motion is not None:
            centres = (boxes[:, :2] + boxes[:, 2:]) / 2
            boxes = boxes + np.tile(centres @ motion[:, :2].T + motion[:, 2] - centres, 2)
        boxes = np.rint(boxes * self.factor).astype(np.intp)
        size = np.array([self.width, self.height])
        low = boxes[:, :2].clip(0, size - 1)
        return np.hstack([low, boxes[:, 2:].clip(low + 1, size)])

    def rgb(self, planes: Array) -> Array:
        matrix = _from_rgb(*self.luma_weights)
        rgb = (np.moveaxis(planes, 0, -1) - matrix[:, 3]) @ np.linalg.inv(matrix[:, :3]).T
        return np.rint(rgb).clip(0, 255).astype(np.uint8)

    def full_picture(self, planes: Array) -> Array:
        """RGB at the size filmed."""
        from PIL import Image

        rgb = np.pad(self.rgb(planes), ((0, 1), (0, 1), (0, 0)), "edge")
        covered = (0, 0, self.width / self.factor, self.height / self.factor)
        return np.array(Image.fromarray(rgb).resize((self.width, self.height), box=covered))
