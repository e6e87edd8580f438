"""Drawing lines, tracks and running counts on frames, and cutting thumbnails from them."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bayesight.io.video.pixels import Frame
from bayesight.types import Array
from bayesight.video.counting.events import Crossing
from bayesight.video.coverage import timecode
from bayesight.video.lines import Line, Zone
from bayesight.video.scan import Scan, Step
from bayesight.video.tracking.track import Track

_ALONE_COLOUR, _MERGED_COLOUR, _COUNTED_COLOUR = "#39e75f", "#ff9f40", "#ff3b6b"
_THUMBNAIL_SIDE = 112
_FLASH_SECONDS = 0.6


class _Drawn(NamedTuple):
    frame: int
    boxes: list[tuple[int, bool, list[int]]]  # each track's id, whether it is alone, and its box


class Annotator:
    """Writes the annotated video. A recording is read again for it, once its crossings are known.

    A stream's frames cannot wait, so there a crossing joins the counts some seconds late.
    """

    def __init__(
        self,
        scan: Scan,
        lines: Sequence[Line],
        zone: Zone | None,
        write: Callable[[Array, float], None],
    ) -> None:
        self._grid, self._lines, self._zone, self._film = scan.grid, lines, zone, write
        self._again = None if scan.source.live else scan.source.reopened().frames()
        longest = max(scan.grid.width, scan.grid.height)
        self._stroke = max(1, round(longest / 500))
        self._font = ImageFont.load_default(max(11, longest // 50))
        self._waiting: deque[_Drawn] = deque()
        self._due: list[Crossing] = []
        self._known = 0  # how many candidates
        self._counts: Counter[tuple[int, str]] = Counter()
        self._flashing: list[tuple[Crossing, float]] = []

    def watch(
        self, step: Step, tracks: Sequence[Track], candidates: Sequence[Crossing], settled: int
    ) -> None:
        shown = [track for track in tracks if track.region is not None and track.frames_alone > 2]
        boxes = self._grid.full_boxes(
            np.reshape([t.box for t in shown], (-1, 4)), step.found.motion
        )
        own = [(t.id, t.alone, box) for t, box in zip(shown, boxes.tolist(), strict=True)]
        self._waiting.append(_Drawn(step.number, own))
        self.catch_up(candidates, settled if self._again else step.number, step.frame)

    def catch_up(
        self, candidates: Sequence[Crossing], last: int, live: Frame | None = None
    ) -> None:
        """Write the frames up to `last`."""
        self._due += [each for each in candidates[self._known :] if each.p_crossing >= 0.5]
        self._known = len(candidates)
        while self._waiting and self._waiting[0].frame <= last:
            frame = next(self._again) if self._again else live
            assert frame is not None
            self._film(self._draw(frame, self._waiting.popleft()), frame.seconds)

    def _draw(self, frame: Frame, drawn: _Drawn) -> Array:
        self._flashing = [(each, end) for each, end in self._flashing if end > frame.seconds]
        for crossing in [each for each in self._due if each.frame <= drawn.frame]:
            self._due.remove(crossing)
            self._counts[crossing.line, crossing.direction] += 1
            self._flashing.append((crossing, frame.seconds + _FLASH_SECONDS))
        image = Image.fromarray(frame.rgb())
        pen = ImageDraw.Draw(image)
        if self._zone:
            pen.line([*self._zone.corners, self._zone.corners[0]], Zone.COLOUR, self._stroke)
        legend = [timecode(frame.seconds)]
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
        for id_, alone, (left, top, right, bottom) in drawn.boxes:
            colour = _ALONE_COLOUR if alone else _MERGED_COLOUR
            pen.rectangle([left, top, right - 1, bottom - 1], outline=colour, width=self._stroke)
            self._write(pen, (left + 2, top), str(id_), colour)
        for crossing, _ in self._flashing:
            pen.circle((crossing.x, crossing.y), 4 * self._stroke, _COUNTED_COLOUR)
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
