"""A model set up on one scene: any window in, its answers out."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from bayesight.errors import EmptyError, warn
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Image, Scene, Tile, as_scene
from bayesight.io.scenes.tiling import Tiling, plan_tiles
from bayesight.models.priors import Priors
from bayesight.pixels.exposure import Light
from bayesight.pixels.mapping.answering import LAYERS, Answering, MappedTile
from bayesight.pixels.mapping.map_setup import MapOptions, MapSetup
from bayesight.pixels.model import PixelModel
from bayesight.pixels.prepare import PreparedScene
from bayesight.types import Array


@dataclass(frozen=True, eq=False)
class Mapper:
    """Called with a window, it gives the layers there exactly as `classify` would."""

    scene: Scene
    """With the model's bands."""
    answering: Answering
    light: Light | None = None
    """What is undone in each tile, if anything."""
    upside_down: bool = False
    """Whether its rows run the other way than the training scene's."""

    @classmethod
    def of(
        cls,
        image: Image,
        model: PixelModel,
        wanted: Collection[str] = LAYERS,
        *,
        priors: Priors = "auto",
    ) -> Mapper:
        """Match a scene's bands, fill and exposure to a model's, or refuse the scene.

        Parameters
        ----------
        image
            A `Scene`, or anything that makes one.
        model
            The trained model.
        wanted
            Any of "classes", "confidence", "probabilities", "typicality" and "atypical".
        """
        return mapper_for(MapSetup(model, wanted, MapOptions(priors)), as_scene(image))

    @property
    def halo(self) -> int:
        """How many pixels round a window its answers depend on."""
        return self.answering.scorer.halo

    def __call__(self, window: Window) -> MappedTile:
        return self.answer(self.scene.read(window.grown(self.halo, self.scene.grid.window)), window)

    def answer(self, around: Tile, window: Window) -> MappedTile:
        """The layers of a window, from pixels that are in hand.

        Parameters
        ----------
        around
            The scene's pixels in the window and its halo.
        window
            Where in the scene the answers are wanted.
        """
        around = self.light.undo_tile(around) if self.light else around
        if not self.upside_down:
            return self.answering(around, window)
        planes = (around.values, around.missing, around.valid)
        values, missing, valid = (each if each is None else _turned(each) for each in planes)
        assert values is not None
        turned = Tile(self._mirrored(around.window), values, missing, valid)
        found = self.answering(turned, self._mirrored(window))
        layers = {name: _turned(layer) for name, layer in found.layers.items()}
        return MappedTile(around.crop(window), layers, found.tally)

    def _mirrored(self, window: Window) -> Window:
        height = self.scene.grid.height
        return window._replace(top=height - window.bottom, bottom=height - window.top)


def _turned(planes: Array) -> Array:
    return planes[..., ::-1, :].copy()


def mapper_for(setup: MapSetup, scene: Scene | PreparedScene) -> Mapper:
    prepared = setup.prepared(scene) if isinstance(scene, Scene) else scene
    if fill := setup.model.origin.fill:  # a model from before fill was stored keeps its answers
        prepared = PreparedScene(
            *fill.unexplained(prepared.scene, prepared.rows, setup.model.classes)
        )
    light, setup = setup.light_of(prepared), setup.for_dates_of(prepared)
    return Mapper(prepared.scene, setup.answering, light, setup.turns(prepared.scene))


def mapper_in_batch(setup: MapSetup, scene: Scene) -> Mapper:
    """A tile beyond the swath or under cloud is no mistake, and its map is all nodata."""
    try:
        return mapper_for(setup, scene)
    except EmptyError as error:
        warn(f"{error} So is its map.")
        return Mapper(setup.without_fill(setup.bands_of(scene)), setup.answering)


def tiling_of(mapper: Mapper, tile_size: int | None = None) -> Tiling:
    undone = 5 * len(mapper.scene.bands) * bool(mapper.light)
    return plan_tiles(
        mapper.scene, mapper.answering.bytes_per_pixel + undone, mapper.halo, tile_size
    )


def whole_layers(
    mapper: Mapper, tile_size: int | None, task: str = "Classifying"
) -> dict[str, Array]:
    """The layers of a scene that fits in memory."""
    layers = mapper.answering.blank(mapper.scene.grid.shape)
    with tiling_of(mapper, tile_size).map(mapper, task) as results:
        for answers in results:
            for name, layer in layers.items():
                layer[..., *answers.tile.window.slices] = answers.layers[name]
    return layers
