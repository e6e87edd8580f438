"""A few seconds of a video, as one picture that holds its frames in rows."""

import io
import math
from typing import Self

import numpy as np
from PIL import Image
from pydantic import Field, model_validator

from bayesight import video
from bayesight.errors import InputError
from bayesight.paint.messages import Message, PageRequest

_MOST_SECONDS = 10
_FRAMES_A_SECOND = 15
_LONGER_SIDE = 720
_MARGIN = 0.3  # of the frame's longer side, around the line


class LoopRequest(PageRequest):
    line: int = Field(ge=1)
    start: float = Field(ge=0)
    end: float

    @model_validator(mode="after")
    def _short(self) -> Self:
        if not 0 <= self.end - self.start <= _MOST_SECONDS:
            raise ValueError(f"a loop may last at most {_MOST_SECONDS} seconds")
        return self


class LoopLayout(Message):
    seconds: list[float]
    columns: int
    box: tuple[int, int, int, int]
    """The left, top, right and bottom of the frame's part that is shown."""


def film(
    footage: video.Footage, wanted: LoopRequest, line: video.Line, size: tuple[int, int]
) -> tuple[bytes, LoopLayout]:
    ends, margin = np.array([[line.x1, line.y1], [line.x2, line.y2]]), _MARGIN * max(size)
    corners = np.clip([ends.min(axis=0) - margin, ends.max(axis=0) + margin], 0, size)
    left, top, right, bottom = corners.astype(int).ravel().tolist()
    times: list[float] = []
    frames = []
    for seconds, rgb in footage.between(wanted.start, wanted.end):
        if not times or seconds - times[-1] >= 0.9 / _FRAMES_A_SECOND:
            times.append(seconds)
            frames.append(Image.fromarray(rgb[top:bottom, left:right]))
            frames[-1].thumbnail((_LONGER_SIDE, _LONGER_SIDE), Image.Resampling.BILINEAR)
    if not frames:
        raise InputError("The video has no frame at that time.")
    (width, height), columns = frames[0].size, math.ceil(math.sqrt(len(frames)))
    sheet = Image.new("RGB", (columns * width, math.ceil(len(frames) / columns) * height))
    for number, frame in enumerate(frames):
        sheet.paste(frame, (number % columns * width, number // columns * height))
    sheet.save(file := io.BytesIO(), "JPEG", quality=88)
    layout = LoopLayout(seconds=times, columns=columns, box=(left, top, right, bottom))
    return file.getvalue(), layout
