"""What the preview sees of a picture: each pixel and, if that is affordable, its surroundings."""

import threading

import numpy as np

from bayesight import pixels
from bayesight.features.planes.basis import COMPONENTS, MOST_BANDS
from bayesight.features.planes.canvas import Filtered
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Scene, Tile
from bayesight.paint.viewing.album import Album
from bayesight.paint.viewing.pyramid import LevelPlanes, Pyramid

MAX_BYTES = 600 * 10**6
_COLOURS = 3
_SMOOTHING, _ROUGHNESS = (1, 3), (1.5, 4)


def affordable(scene: Scene) -> bool:
    """Whether the planes can be kept for every pixel, so that a stroke only has to score them."""
    bands = len(scene.bands)
    planes = bands if bands <= MOST_BANDS else COMPONENTS
    planes += min(bands, _COLOURS) * len(_SMOOTHING) + len(_ROUGHNESS)
    return 4 * planes * scene.grid.height * scene.grid.width <= MAX_BYTES


class _Surroundings:
    """Read like a scene: the bands (or for many, their MNF), then smoothed colour and roughness."""

    dtype = np.dtype(np.float32)

    def __init__(self, scene: Scene, fitted: pixels.Features) -> None:
        self._scene, self.grid = scene, scene.grid
        source, count = fitted.basis.spectrum
        colours = (source, count) if count <= _COLOURS else ("pca", _COLOURS)
        brightness = ("pca" if count > 1 else source, 1)
        self._shown = [
            Filtered("value", source, count),
            *(Filtered("smooth", *colours, scale) for scale in _SMOOTHING),
        ]
        self._logged = [Filtered("roughness", *brightness, scale) for scale in _ROUGHNESS]
        self._features = fitted.making(self._shown + self._logged)
        self.band_names = self._features.names(scene.band_names)

    def read(self, window: Window) -> Tile:
        """A band that a pixel lacks comes filled with its conditional mean."""
        around = self._scene.read(window.grown(self._features.halo, self.grid.window))
        canvas = self._features.canvas(around)
        planes = [canvas.in_units(each) for each in self._shown]
        planes += [canvas.grid.image(canvas.for_model(each)) for each in self._logged]
        tile = Tile(around.window, np.concatenate(planes, dtype=self.dtype), None, around.valid)
        return tile.crop(window)


class PreviewPlanes:
    """Set up on an album's first picture, and the same for the others."""

    def __init__(self, album: Album) -> None:
        first = album[0]
        self._album, self._first, self._lock = album, first.scene, threading.Lock()
        self._fitted = None
        if affordable(first.scene):
            self._fitted = pixels.Features.fit(first.scene, first.surveyed)
        self.names = self.of(0).band_names
        self.own_count = self._fitted.basis.spectrum[1] if self._fitted else len(self.names)
        """How many of the planes, from the first, are of the pixel alone."""
        self._kept: tuple[int, Pyramid] | None = None

    def of(self, picture: int) -> LevelPlanes:
        scene, first = self._album[picture].scene, self._first
        scene = scene.matching(first.bands, first.source_count)
        return _Surroundings(scene, self._fitted) if self._fitted else scene

    def pyramid(self, picture: int) -> Pyramid:
        image = self._album[picture]
        if not self._fitted and image.scene.bands == self._first.bands:
            return image.pyramid
        with self._lock:
            if self._kept is None or self._kept[0] != picture:
                self._kept = None  # make room
                pyramid = Pyramid(self.of(picture), MAX_BYTES)
                pyramid.build()
                self._kept = picture, pyramid
            return self._kept[1]
