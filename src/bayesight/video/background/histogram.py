"""The simplified Stauffer algorithm, on grey levels."""

from collections.abc import Sequence

import numpy as np

from bayesight.kernels.video import histograms as kernels
from bayesight.types import Array
from bayesight.video.background.mixture import Component
from bayesight.video.settings import Settings


class PixelHistograms:
    """A histogram of each pixel's luma over `frames`, and the Gaussians fitted to it."""

    def __init__(self, frames: Sequence[Array], settings: Settings) -> None:
        self.shape: tuple[int, int] = frames[0].shape[1:]
        pixels = frames[0][0].size
        self.histograms = np.zeros((pixels, kernels.BINS), np.float32)
        for frame in frames:
            kernels.count_levels(frame[0].ravel(), 1.0, self.histograms)
        self.histograms /= len(frames)
        self._fitted = np.empty_like(self.histograms)
        self.gaussians = np.empty((pixels, 3, settings.components))
        kernels.refit(np.arange(pixels), self.histograms, self._fitted, self.gaussians)

    def masks(self, frames: Array, rates: Sequence[float]) -> Array:
        """1 for foreground in each of a stack of frames, learning from each in turn."""
        masks = np.empty((len(frames), *self.shape), np.uint8)
        drifted = np.empty(len(self.histograms), np.bool_)
        for frame, mask, rate in zip(frames, masks, rates, strict=True):
            kernels.classify(frame[0].ravel(), self.gaussians, mask.ravel())
            if rate:
                kernels.update(frame[0].ravel(), rate, self.histograms, self._fitted, drifted)
                kernels.refit(
                    np.flatnonzero(drifted), self.histograms, self._fitted, self.gaussians
                )
        return masks

    def picture(self) -> Array:
        weights, means, sigmas = self.gaussians.swapaxes(0, 1)
        best = (weights / sigmas).argmax(axis=1)
        planes = np.full((3, *self.shape), 128, np.uint8)
        planes[0] = means[np.arange(len(best)), best].round().reshape(self.shape)
        return planes

    def components(self, row: int, column: int) -> list[Component]:
        gaussians = self.gaussians[row * self.shape[1] + column]
        large = kernels.LARGE * float((gaussians[0] / gaussians[2]).max())
        return [
            Component(weight, mean, sigma, weight / sigma >= large)
            for weight, mean, sigma in gaussians.T.tolist()
            if weight
        ]
