"""The pictures of a workspace, each opened when it is looked at."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping

import numpy as np

from bayesight import pixels
from bayesight.errors import InputError, MismatchError
from bayesight.io.labels import Labels
from bayesight.io.scenes.scene import Scene
from bayesight.io.scenes.tiling import plan_tiles
from bayesight.paint.project.likeness import Likeness
from bayesight.paint.project.tasks import BackgroundTask
from bayesight.paint.viewing.pyramid import Pyramid

_MOST_OPEN = 3
_COLOURS = ["red", "green", "blue"]


class ShownImage:
    def __init__(self, number: int, scene: Scene, labels: Labels | None, photo: bool) -> None:
        prepared = pixels.prepare_scene(scene, labels)
        self.number, self.scene, self.surveyed = number, prepared.scene, prepared.rows
        in_colour = scene.colours == _COLOURS or (photo and len(scene.bands) == 3)
        self.is_photo = in_colour and scene.dtype == np.uint8
        self.pyramid = Pyramid(self.scene)
        self.overview = BackgroundTask(lambda: self.pyramid.build(plan_tiles(self.scene).windows))
        if self.pyramid.overview_level == 0:  # then every view comes from it
            self.overview.wait()
            if self.overview.error:
                raise InputError(self.overview.error)

    def close(self) -> None:
        self.overview.cancel()
        self.overview.wait()
        self.scene.close()


class Album:
    """`openers` are by name. A lone picture's is empty, so that its file can be renamed.

    `photos` says that three bands are red, green and blue, where no file can.
    """

    def __init__(
        self, title: str, openers: Mapping[str, Callable[[], Scene]], photos: bool = False
    ) -> None:
        self._photos = photos
        self.labels: Callable[[int], Labels | None] = lambda _: None
        """Those of a picture, which may show that what looks like fill is a class."""
        self.title, self.names, self._openers = title, list(openers), list(openers.values())
        self._shown: dict[int, ShownImage] = {}
        self._likenesses: dict[int, Likeness] = {}
        self._lock = threading.RLock()

    def __getitem__(self, number: int) -> ShownImage:
        with self._lock:
            image = self._shown.pop(number, None)
            image = image or ShownImage(
                number, self.open(number), self.labels(number), self._photos
            )
            self._shown[number] = image
            if len(self._shown) > _MOST_OPEN:
                self._shown.pop(next(iter(self._shown))).close()
            return image

    @property
    def latest(self) -> ShownImage | None:
        """The one that was last looked at."""
        return next(reversed(list(self._shown.values())), None)

    def name(self, number: int) -> str:
        if number >= len(self.names):
            raise InputError(f"There is no picture {number + 1}.")
        return self.names[number]

    def likeness(self, number: int) -> Likeness:
        """As the picture was when this run first opened it."""
        if number not in self._likenesses:
            self.open(number).close()
        return self._likenesses[number]

    def open(self, number: int) -> Scene:
        """The picture's files afresh, unless they have been replaced since it was first opened."""
        name, scene = self.name(number), self._openers[number]()
        now = Likeness.of(scene)
        first = self._likenesses.setdefault(number, now)
        if not now.grid.coincides_with(first.grid) or now.shows_another_picture(first):
            raise MismatchError(
                f"{name or self.title} was replaced by another image after it was opened. "
                "Put the first one back."
            )
        return scene

    def close(self) -> None:
        with self._lock:
            while self._shown:
                self._shown.popitem()[1].close()
