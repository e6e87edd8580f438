"""What only the picture of a crossing can tell: its thumbnail, its crop and its class."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from bayesight.io.video.writing import WriteCrop
from bayesight.types import Array
from bayesight.video.background.grid import WorkingGrid
from bayesight.video.counting.album import RecentFrames
from bayesight.video.counting.annotate import thumbnail
from bayesight.video.counting.cutout import cut_out
from bayesight.video.counting.events import Crossing
from bayesight.video.counting.passage import Passage
from bayesight.video.counting.slit import Slit
from bayesight.video.detection.detector import CLASSES, Detector

if TYPE_CHECKING:
    from bayesight.video.counting.classes import CrossingNamer

MOST_THUMBNAILS = 2000
_UNKNOWN = "unknown"  # what the mixture is sure of, and the detector does not see
_LEAST_SIGHT = 0.02


@dataclass
class Describer:
    grid: WorkingGrid
    thumbnails: int  # how many more to make
    namer: CrossingNamer | None
    detector: Detector | None
    write_crop: WriteCrop | None
    album: RecentFrames = field(default_factory=RecentFrames)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.namer.names if self.namer else (*CLASSES, _UNKNOWN) if self.detector else ()

    def described(self, slit: Slit, found: list[tuple[Passage, Crossing]]) -> list[Crossing]:
        crossings, tiles = [], dict[int, Array]()
        for index, (passage, crossing) in enumerate(found):
            if (frame := self.album.nearest(passage.frame)) is not None:
                rgb, seen, box = (
                    self.album.rgb(frame),
                    self.album[frame].found,
                    slit.box(passage, frame),
                )
                full_box = self.grid.full_boxes(box[None], seen.motion)[0]
                if self.thumbnails > 0:
                    self.thumbnails -= 1
                    crossing = replace(crossing, thumbnail=thumbnail(rgb, full_box))
                if self.namer or self.write_crop:
                    cutout = cut_out(rgb, self.grid.full_picture(seen.planes), seen, box, self.grid)
                    counted = crossing.p_crossing >= 0.5
                    if self.write_crop and counted:
                        self.write_crop(f"track{crossing.track}", crossing.frame, *cutout)
                    if self.namer:
                        label, confidence = self.namer.classify(cutout, crossing.line, counted)
                        crossing = replace(crossing, label=label, confidence=confidence)
                if self.detector and passage.chances is None and crossing.p_crossing >= 0.5:
                    tiles[index] = self.detector.tile(rgb, full_box)
            crossings.append(crossing)
        if self.namer or not self.detector:
            return crossings
        named = dict(zip(tiles, self.detector.name(list(tiles.values())), strict=True))
        return [
            _named(crossing, named.get(index, found[index][0].chances))
            for index, crossing in enumerate(crossings)
        ]


def _named(crossing: Crossing, chances: Array | None) -> Crossing:
    if chances is None or chances.sum() < _LEAST_SIGHT:
        return replace(crossing, label=_UNKNOWN, confidence=0.0)
    return replace(
        crossing, label=CLASSES[chances.argmax()], confidence=float(chances.max() / chances.sum())
    )
