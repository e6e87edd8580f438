"""The background models that the settings can ask for."""

from collections.abc import Sequence

from bayesight.types import Array
from bayesight.video.background.adaptive import AdaptiveBackground
from bayesight.video.background.histogram import PixelHistograms
from bayesight.video.background.mixture import PixelMixtures, spread_out
from bayesight.video.background.regions import Segmentation, cleaned
from bayesight.video.settings import Settings


class PlainBackground:
    """Every pixel decides alone and learns from every frame; a clean-up may follow."""

    light, restarts = 0.0, 0  # it notices neither

    def __init__(self, opening: Sequence[Array], settings: Settings) -> None:
        self._settings, self._seen = settings, len(opening)
        self.mixtures: PixelHistograms | PixelMixtures
        if settings.method == "histogram":
            self.mixtures = PixelHistograms(opening, settings)
        else:
            self.mixtures = PixelMixtures(spread_out(opening), settings)

    def masks(self, frames: Array, seconds: float, rate: float | None = None) -> Array:
        """0/1 masks for a stack of frames that are `seconds` apart."""
        seen = range(self._seen, self._seen + len(frames))
        rates = [self._settings.rate(seconds, n) if rate is None else rate for n in seen]
        self._seen += len(frames)
        masks = self.mixtures.masks(frames, rates)
        if self._settings.clean:
            for mask in masks:
                mask[:] = cleaned(mask)
        return masks

    def segment(self, frame: Array, seconds: float, rate: float | None = None) -> Segmentation:
        return Segmentation.of_mask(frame, self.masks(frame[None], seconds, rate)[0])


Background = AdaptiveBackground | PlainBackground


def start_background(opening: Sequence[Array], settings: Settings, factor: int) -> Background:
    if settings.method == "adaptive" and settings.clean:
        return AdaptiveBackground(opening, settings, factor)
    return PlainBackground(opening, settings)
