"""How much of a video a pass worked through, and what to tell the user of it."""

from dataclasses import dataclass, field
from typing import Any

from bayesight.errors import listing

INTERRUPTED = "it was interrupted"


@dataclass(frozen=True)
class Coverage:
    """How much of a video was worked through, and what happened to the scene."""

    name: str
    width: int
    height: int
    frames: int
    seconds: float  # the time of the last frame
    stopped: str | None  # why it ended early, if it did
    damaged_frames: list[int]
    gaps: list[int]  # frames before which the timestamps skip
    lighting_changes: list[int]  # frames
    scene_changes: list[int]  # frames at which the background had to be learned anew
    pixel_aspect: float = 1.0  # how much wider than high a player shows each pixel
    outages: list[tuple[float, float]] = field(default_factory=list)  # of a stream, in seconds

    @property
    def interrupted(self) -> bool:
        return self.stopped == INTERRUPTED

    def warnings(self) -> list[str]:
        notes = []
        if self.stopped:
            where = f"Stopped after frame {self.frames} ({timecode(self.seconds)})"
            notes.append(
                f"{where} because {self.stopped}. The results cover the video up to there."
            )
        if self.damaged_frames:
            notes.append(f"The video is damaged near frame {listing(self.damaged_frames, 5)}.")
        if self.gaps:
            notes.append(
                f"The video skips some time before frame {listing(self.gaps, 5)}. Whatever "
                "passed then was not seen."
            )
        if self.outages:
            times = (f"{timecode(start)} to {timecode(end)}" for start, end in self.outages)
            notes.append(f"The stream broke and was reopened. It was out from {listing(times, 5)}.")
        if self.scene_changes:
            notes.append(
                f"Most of the scene changed shortly before frame {listing(self.scene_changes, 5)}, "
                "and the background was learned anew. If the camera moved, lines no longer mark "
                "the same place."
            )
        return notes

    def to_json(self) -> dict[str, Any]:
        return {"complete": self.stopped is None, **vars(self)}


def timecode(seconds: float) -> str:
    """A time as 0:01:05.400.

    Parameters
    ----------
    seconds
        Since the first frame.
    """
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
