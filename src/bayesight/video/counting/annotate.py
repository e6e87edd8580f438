"""Drawing lines, tracks and running counts on frames, and cutting thumbnails from them."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bayesight.types import Array
from bayesight.video.background.grid import WorkingGrid
from bayesight.video.counting.crossings import Crossing
from bayesight.video.lines import Line, Zone
from bayesight.video.scan import Step, timecode
from bayesight.video.tracking.track import Track

_ALONE_COLOUR, _MERGED_COLOUR, _COUNTED_COLOUR = "#39e75f", "#ff9f40", "#ff3b6b"
_THUMBNAIL_SIDE = 112
_FLASH_SECONDS = 0.6


class Annotator:
    def __init__(self, grid: WorkingGrid, lines: Sequence[Line], zone: Zone | None) -> None:
        self._grid, self._lines, self._zone = grid, lines, zone
        self._stroke = max(1, round(max(grid.width, grid.height) / 500))
        self._font = ImageFont.load_default(max(11, max(grid.width, grid.height) // 50))
        self._counts: Counter[tuple[int, str]] = Counter()
        self._flashing: dict[int, float] = {}

    def draw(self, step: Step, tracks: Sequence[Track], settled: Iterable[Crossing]) -> Array:
        assert step.frame is not None
        self._flashing = {id_: end for id_, end in self._flashing.items() if end > step.seconds}
        for crossing in settled:
            self._counts[crossing.line, crossing.direction] += 1
            self._flashing[crossing.track] = step.seconds + _FLASH_SECONDS
        image = Image.fromarray(step.frame.rgb())
        pen = ImageDraw.Draw(image)
        if self._zone:
            pen.line([*self._zone.corners, self._zone.corners[0]], Zone.COLOUR, self._stroke)
        legend = [timecode(step.seconds)]
        for number, line in enumerate(self._lines, start=1):
            pen.line([line.x1, line.y1, line.x2, line.y2], Line.COLOUR, self._stroke)
            self._write(
                pen,
                ((line.x1 + line.x2) / 2 + 3, (line.y1 + line.y2) / 2),
                str(number),
                Line.COLOUR,
            )
            counts = (f"{name} {self._counts[number, name]}" for name in line.directions)
            legend.append(f"line {number}: {', '.join(counts)}")
        for track in tracks:
            if track.region is not None and track.frames_alone > 2:
                left, top, right, bottom = self._grid.full_boxes(
                    track.box[None], step.found.motion
                )[0].tolist()
                colour = _ALONE_COLOUR if track.alone else _MERGED_COLOUR
                colour = _COUNTED_COLOUR if track.id in self._flashing else colour
                pen.rectangle(
                    [left, top, right - 1, bottom - 1], outline=colour, width=self._stroke
                )
                self._write(pen, (left + 2, top), str(track.id), colour)
        self._write(pen, (4, 2), "\n".join(legend), "white")
        return np.array(image)

    def _write(
        self, pen: ImageDraw.ImageDraw, at: tuple[float, float], text: str, colour: str
    ) -> None:
        pen.text(at, text, colour, self._font, stroke_width=1, stroke_fill="black")


def thumbnail(rgb: Array, box: Array) -> Array:
    """A square around an object, with its box drawn."""
    side = max(1.3 * (box[2:] - box[:2]).max(), 32)
    corner = np.rint((box[:2] + box[2:] - side) / 2)
    image = Image.fromarray(rgb).crop((*corner, *(corner + round(side))))
    image = image.resize((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    outline = (box - np.tile(corner, 2)) * _THUMBNAIL_SIDE / round(side)
    ImageDraw.Draw(image).rectangle(outline.tolist(), outline=_ALONE_COLOUR)
    return np.array(image)
