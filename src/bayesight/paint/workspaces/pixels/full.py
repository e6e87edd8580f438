"""The model that an export gets, and its map, made square by square where the user looks."""

from __future__ import annotations

import functools
import math
import threading
import time

import numpy as np

from bayesight import pixels
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.scene import Scene
from bayesight.paint.project.classes import Classes
from bayesight.paint.viewing.album import Album
from bayesight.paint.viewing.pyramid import Place, places_in, shrunk, square_at
from bayesight.paint.viewing.views import ViewArea
from bayesight.run import ordered_map
from bayesight.types import Array

_SPARE_BYTES = 2**26
_MOST_MAPS = 3


def confidence_levels(shares: Array) -> Array:
    """From 1 to 255, which leaves 0 for no data."""
    return np.nan_to_num(shares * 254 + 1.5, copy=False).astype(np.uint8)


class FullMap:
    """Planes of bytes: the class counted from 1, its confidence, and whether it fits no class."""

    def __init__(self, scene: Scene, model: pixels.PixelModel, side: int) -> None:
        wanted = ("classes", "confidence", "probabilities", "atypical")
        self.mapper = pixels.Mapper.of(scene, model, wanted)
        self._ids, self._whole, self._side = model.legend.ids, scene.grid.window, side
        self._squares: dict[Place, tuple[int, Array]] = {}
        """The level at which each is kept, and its planes."""
        self._lock = threading.Lock()

    def places(self, area: ViewArea) -> list[Place]:
        covered = Window(*(edge << area.level for edge in area.window))
        return list(places_in(covered.grown(0, self._whole), self._side))

    def _window(self, place: Place) -> Window:
        return square_at(place, self._side).grown(0, self._whole)

    def lacking(self, area: ViewArea) -> list[Place]:
        kept = self._squares
        return [at for at in self.places(area) if at not in kept or kept[at][0] > area.level]

    def fill(self, area: ViewArea, until: float) -> int:
        """Map squares of an area until this time, and tell how many."""
        with self._lock:
            places = set(self.places(area))
            others = {at: kept for at, kept in self._squares.items() if at not in places}
            if sum(planes.nbytes for _, planes in others.values()) > _SPARE_BYTES:
                self._squares = {at: kept for at, kept in self._squares.items() if at in places}
            level = max(area.level - 1, 0)  # so that a step closer needs no new map
            in_time = (at for at in self.lacking(area) if time.monotonic() < until)
            made = dict(ordered_map(functools.partial(self._map, level), in_time))
            self._squares = self._squares | {at: (level, planes) for at, planes in made.items()}
            return len(made)

    def _map(self, level: int, place: Place) -> tuple[Place, Array]:
        window = self._window(place)
        layers, picked = self.mapper(window).layers, _picking(window, level)
        levels = confidence_levels(layers["confidence"][picked])
        classes = (np.searchsorted(self._ids, layers["classes"][picked]) + 1) * (levels > 0)
        return place, np.array([classes, levels, layers["atypical"][picked]], np.uint8)

    def read(self, area: ViewArea) -> Array | None:
        """None until all of the area is mapped."""
        squares, out = self._squares, np.zeros((3, *area.window.shape), np.uint8)
        for place in self.places(area):
            if place not in squares or squares[place][0] > area.level:
                return None
            level, planes = squares[place]
            planes = planes[:, *_picking(shrunk(self._window(place), level), area.level - level)]
            own = shrunk(self._window(place), area.level)
            shared = own.grown(0, area.window)
            out[:, *shared.within(area.window)] = planes[:, *shared.within(own)]
        return out

    @property
    def misfit_share(self) -> float:
        """Of all that has been mapped."""
        squares = self._squares.values()
        counts = (np.count_nonzero(planes, axis=(1, 2)) * 4**level for level, planes in squares)
        mapped, _, lost = sum(counts, np.zeros(3))
        return float(lost / max(mapped, 1))


def _picking(window: Window, level: int) -> tuple[slice, ...]:
    """The pixels of a window that a level has."""
    return tuple(slice(-start % (1 << level), None, 1 << level) for start in window[:2])


class FullModel:
    def __init__(self, model: pixels.PixelModel, album: Album, pace: float = math.inf) -> None:
        self.model, self._album, self.pace = model, album, pace
        """The seconds that a square takes, once one has been mapped."""
        self.map_of = functools.lru_cache(_MOST_MAPS)(self._new_map)
        """Raises InputError for a picture that the model refuses."""
        self._under = functools.lru_cache(1)(self._weighed)
        self._latest = self

    def _new_map(self, picture: int) -> FullMap:
        return FullMap(self._album.open(picture), self.model, self._album[picture].pyramid.side)

    def under(self, classes: Classes) -> FullModel:
        """With the priors of these classes, which need no training."""
        weights = {each.id: each.weight for each in classes}
        return self._under(tuple(weights[class_id] for class_id in self.model.legend.ids))

    def _weighed(self, weights: tuple[float, ...]) -> FullModel:
        self._latest = FullModel(self.model.with_priors(weights), self._album, self._latest.pace)
        return self._latest

    def fill(self, area: ViewArea, seconds: float) -> float:
        """Go on with an area for about this long, and tell what share of it is mapped."""
        found, start = self.map_of(area.picture), time.monotonic()
        if made := found.fill(area, start + seconds):
            self.pace = (time.monotonic() - start) / made
        return 1 - len(found.lacking(area)) / max(len(found.places(area)), 1)

    def read_soon(self, area: ViewArea, seconds: float) -> Array | None:
        """None if what the area lacks would take longer than this to map."""
        found = self.map_of(area.picture)
        if 0 < len(found.lacking(area)) * self.pace < seconds:
            self.fill(area, math.inf)
        return found.read(area)
