"""Recent frames at full size, kept until it is known which of them show a crossing."""

import io
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from bayesight.io.video.pixels import Frame
from bayesight.types import Array
from bayesight.video.background.regions import Segmentation
from bayesight.video.scan import Step

_SPACING, _KEPT = 0.12, 60.0  # seconds


@dataclass(frozen=True)
class Snapshot:
    seconds: float
    picture: Frame | bytes  # as it was decoded, or as a JPEG
    found: Segmentation  # its planes are those of the background


class RecentFrames:
    def __init__(self) -> None:
        self._snapshots: dict[int, Snapshot] = {}
        self._latest = -np.inf

    def __getitem__(self, frame: int) -> Snapshot:
        return self._snapshots[frame]

    def keep(self, step: Step, background: Array, exactly: bool = False) -> None:
        """Keep several frames a second. One that is kept `exactly` loses nothing."""
        if step.frame is None or not (exactly or step.seconds >= self._latest + _SPACING - 1e-3):
            return
        picture: Frame | bytes = step.frame
        if not exactly:
            Image.fromarray(step.frame.rgb()).save(content := io.BytesIO(), "jpeg", quality=92)
            picture = content.getvalue()
        found = replace(step.found, planes=background, shadow=None)
        self._snapshots[step.number], self._latest = (
            Snapshot(step.seconds, picture, found),
            step.seconds,
        )

    def forget(self, before: int) -> None:
        self._snapshots = {
            frame: each
            for frame, each in self._snapshots.items()
            if frame >= before
            and (isinstance(each.picture, Frame) or each.seconds > self._latest - _KEPT)
        }

    def nearest(self, frame: float) -> int | None:
        return min(self._snapshots, key=lambda own: abs(own - frame), default=None)

    def rgb(self, frame: int) -> Array:
        picture = self._snapshots[frame].picture
        return (
            picture.rgb()
            if isinstance(picture, Frame)
            else np.array(Image.open(io.BytesIO(picture)))
        )
