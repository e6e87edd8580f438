"""What the quick model sees of an image small enough: each pixel, and what lies around it."""

import numpy as np

from bayesight.features.planes.basis import COMPONENTS, MOST_BANDS
from bayesight.features.planes.canvas import Filtered
from bayesight.io.raster.grid import Window
from bayesight.io.raster.scene import Scene, Tile
from bayesight.pixels.features import Features
from bayesight.run import running

MAX_BYTES = 600 * 10**6
_COLOURS = 3
_SMOOTHING, _ROUGHNESS = (1, 3), (1.5, 4)


def affordable(scene: Scene) -> bool:
    """Whether the planes can be kept for every pixel, so that a stroke only has to score them."""
    bands = len(scene.bands)
    planes = bands if bands <= MOST_BANDS else COMPONENTS
    planes += min(bands, _COLOURS) * len(_SMOOTHING) + len(_ROUGHNESS)
    return 4 * planes * scene.grid.height * scene.grid.width <= MAX_BYTES


class Surroundings:
    """Read like a scene: the bands (or for many, their MNF), then smoothed colour and roughness."""

    dtype = np.dtype(np.float32)

    def __init__(self, scene: Scene) -> None:
        with running(threads=1):
            found = Features.fit(scene)
        self._scene, self.grid = scene, scene.grid
        source, count = found.basis.spectrum
        self.own_count = count
        """How many of the planes, from the first, are of the pixel alone."""
        colours = (source, count) if count <= _COLOURS else ("pca", _COLOURS)
        brightness = ("pca" if count > 1 else source, 1)
        self._shown = [
            Filtered("value", source, count),
            *(Filtered("smooth", *colours, scale) for scale in _SMOOTHING),
        ]
        self._logged = [Filtered("roughness", *brightness, scale) for scale in _ROUGHNESS]
        self._features = found.making(self._shown + self._logged)
        self.band_names = self._features.names(scene.band_names)

    def read(self, window: Window) -> Tile:
        """A band that a pixel lacks comes filled with its conditional mean."""
        around = self._scene.read(window.grown(self._features.halo, self.grid.window))
        canvas = self._features.canvas(around)
        planes = [canvas.in_units(each) for each in self._shown]
        planes += [canvas.grid.image(canvas.for_model(each)) for each in self._logged]
        tile = Tile(around.window, np.concatenate(planes, dtype=self.dtype), None, around.valid)
        return tile.crop(window)
