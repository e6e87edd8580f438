"""What the quick model sees of an image small enough: each pixel, and what lies around it."""

import numpy as np

from bayesight.features.planes import recipe
from bayesight.features.planes.basis import COMPONENTS, MOST_BANDS
from bayesight.features.planes.canvas import Canvas, Filtered, halo
from bayesight.io.raster.grid import Window
from bayesight.io.raster.scene import Scene, Tile
from bayesight.pixels.feature_images import FeatureMaker

MAX_BYTES = 600 * 10**6
_COLOURS = 3
_SMOOTHING, _ROUGHNESS = (1, 3), (1.5, 4)


def affordable(scene: Scene) -> bool:
    """Whether the planes can be kept for every pixel, so that a stroke only has to score them."""
    bands = len(scene.bands)
    planes = bands if bands <= MOST_BANDS else COMPONENTS
    planes += min(bands, _COLOURS) * len(_SMOOTHING) + len(_ROUGHNESS)
    return 4 * planes * scene.grid.height * scene.grid.width <= MAX_BYTES


class Surroundings(FeatureMaker):
    """Read like a scene: the bands (or for many, their MNF), then smoothed colour and roughness."""

    dtype = np.dtype(np.float32)

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene, "pca:1", threads=1)
        basis, self.grid = self._basis, scene.grid
        source, count = basis.spectrum
        self.own_count = count
        """How many of the planes, from the first, are of the pixel alone."""
        colours = (source, count) if count <= _COLOURS else ("pca", _COLOURS)
        brightness = ("pca" if count > 1 else source, 1)
        self._shown = [
            Filtered("value", source, count),
            *(Filtered("smooth", *colours, scale) for scale in _SMOOTHING),
        ]
        self._logged = [Filtered("roughness", *brightness, scale) for scale in _ROUGHNESS]
        self.band_names = recipe.plane_names(self._shown + self._logged, basis, scene.band_names)

    def read(self, window: Window) -> Tile:
        """A band that a pixel lacks comes filled with its conditional mean."""
        features = self._shown + self._logged
        outer = window.grown(halo(features), self.grid.window)
        values, valid = self._read(outer)
        canvas = Canvas(self._basis, values, valid, features)
        planes = [canvas.in_units(each) for each in self._shown]
        planes += [canvas.grid.image(canvas.for_model(each)) for each in self._logged]
        tile = Tile(outer, np.concatenate(planes, dtype=self.dtype), None, valid)
        return tile.crop(window)
