"""A background subtractor with OpenCV's interface."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayesight.errors import InputError
from bayesight.types import Array
from bayesight.video.background.grid import WorkingGrid
from bayesight.video.background.methods import Background, PlainBackground, start_background
from bayesight.video.settings import Settings

_USUAL_THRESHOLD = 16.0
_HISTOGRAM_FRAMES = 100
_BATCH = 16


class BackgroundSubtractor:
    """Use it in place of `cv2.createBackgroundSubtractorMOG2()`.

    Frames are uint8, grey or of three channels.

    Parameters
    ----------
    history
        The memory in frames, in place of `memory`.
    varThreshold
        OpenCV's threshold: each 2 below 16 adds 1 to the sensitivity.
    detectShadows
        Whether shadows are marked 127, and not 255.
    fps
        How many frames come in a second.
    rgb
        Whether the channels are RGB, and not BGR.
    **settings
        The parameters of `Settings`.
    """

    def __init__(
        self,
        history: int | None = None,
        varThreshold: float = _USUAL_THRESHOLD,
        detectShadows: bool = True,
        *,
        fps: float = 25.0,
        rgb: bool = False,
        **settings: Any,
    ) -> None:
        if not fps > 0:
            raise InputError(f"fps must be above 0, not {fps}.")
        sensitivity = float(np.clip((_USUAL_THRESHOLD - varThreshold) / 2, -10, 10))
        self.settings = Settings(
            **{"shadows": detectShadows, "sensitivity": sensitivity, **settings}
        )
        if history is not None:
            self.settings = replace(self.settings, memory=history / fps)
        self._seconds, self._bgr = 1 / fps, not rgb
        self.clear()

    def clear(self) -> None:
        """Forget everything, the frame size included."""
        self._model: Background | None = None
        self._opening: list[Array] = []
        self._shape: tuple[int, ...] = ()
        self._seen = 0

    def prime(self, frames: Sequence[Array]) -> None:
        """Start from the median of these frames, which leaves no ghosts, not from the first."""
        self.clear()
        self._model = start_background(list(self._planes(frames)), self.settings, self._grid.factor)

    def apply(self, image: Array, fgmask: Array | None = None, learningRate: float = -1) -> Array:
        """The mask of the next frame: 255 for foreground, 127 for shadow and 0 for background.

        A negative `learningRate` is automatic, 0 learns nothing and 1 starts afresh.
        """
        if learningRate >= 1:
            self.clear()
        (mask,) = self._masks([image], learningRate if 0 <= learningRate < 1 else None)
        if fgmask is None or fgmask.shape != mask.shape:
            return mask
        fgmask[:] = mask
        return fgmask

    def apply_batch(self, images: Sequence[Array]) -> list[Array]:
        """`apply` for each frame. With `clean=False` it is faster, as the model stays in cache."""
        starts = range(0, len(images), _BATCH)
        return [mask for at in starts for mask in self._masks(images[at : at + _BATCH], None)]

    def getBackgroundImage(self) -> Array | None:
        """The background, in the form of the frames; None until there is one."""
        if self._model is None:
            return None
        picture = self._grid.full_picture(self._model.mixtures.picture())
        if len(self._shape) == 2:
            return picture[..., 1].copy()
        return picture[..., ::-1].copy() if self._bgr else picture

    def _planes(self, images: Sequence[Array]) -> Array:
        if not len(images):
            raise InputError("There are no frames.")
        checked = [self._checked(image) for image in images]
        planes = np.empty((len(images), 3, *self._grid.shape), np.uint8)
        for image, out in zip(checked, planes, strict=True):
            self._grid.planes_of_array(image, self._bgr, out)
        return planes

    def _checked(self, image: Array) -> Array:
        image = np.asarray(image)
        if (
            image.dtype != np.uint8
            or image.ndim < 2
            or image.shape[2:] not in ((), (1,), (3,), (4,))
        ):
            raise InputError(
                "A frame must be uint8 of shape (rows, columns) or (rows, columns, 3), "
                f"not {image.dtype} of shape {image.shape}."
            )
        image = (
            image[..., 0]
            if image.shape[2:] == (1,)
            else image[:, :, :3]
            if image.ndim == 3
            else image
        )
        if not self._shape:
            self._grid = WorkingGrid.of(image.shape[1], image.shape[0], self.settings.shrink)
            self._shape = image.shape
        if image.shape != self._shape:
            raise InputError(
                f"This frame has shape {image.shape} and those before had {self._shape}. "
                "Resize it, or call clear() to start afresh."
            )
        return image

    def _masks(self, images: Sequence[Array], rate: float | None) -> list[Array]:
        planes, last = self._planes(images), self.settings.freeze_after
        if len(images) > 1 and (self._model is None or last is not None):
            return [mask for image in images for mask in self._masks([image], rate)]
        self._seen += len(images)
        if last is not None and self._seen > last:
            rate = 0.0
        if self._model is None:
            self._opening.append(planes[0])
            if self.settings.method != "histogram" or self._seen >= min(
                _HISTOGRAM_FRAMES, last or np.inf
            ):
                self._model = start_background(self._opening, self.settings, self._grid.factor)
                self._opening = []
            return [np.zeros(self._shape[:2], np.uint8)]
        if isinstance(self._model, PlainBackground):
            masks = self._model.masks(planes, self._seconds, rate)
            return [self._grid.full_mask(mask, None) for mask in masks]
        results = [self._model.segment(frame, self._seconds, rate) for frame in planes]
        return [self._grid.full_mask(found.mask, found.motion, found.shadow) for found in results]
