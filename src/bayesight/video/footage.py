"""Looking again at chosen moments of a recording."""

from collections.abc import Generator

from bayesight.errors import InputError
from bayesight.io.video.pixels import Frame
from bayesight.io.video.source import VideoSource
from bayesight.types import Array, PathLike
from bayesight.video.counting.daytime import Start, start_time

_WORTH_SEEKING = 10.0  # seconds; a nearer time is reached by decoding on


class Footage:
    """The frames of a recording by their time, as `count` times them. For one thread at a time.

    Parameters
    ----------
    source
        A file, a folder of frames or a playlist.
    fps
        Frames a second, in place of the video's own timestamps.
    """

    def __init__(self, source: PathLike, fps: float | None = None) -> None:
        self._source = VideoSource(source, fps)
        if self._source.live:
            raise InputError(f"{self._source.name} is live, and cannot be seen again. Record it.")
        self._frames: Generator[Frame, None, None] | None = None
        self._next: Frame | None = None
        self._passed = 0.0

    def between(self, start: float, end: float) -> Generator[tuple[float, Array], None, None]:
        """The time and RGB picture of each frame from `start` to `end` seconds, both included."""
        start, end = start - 1e-3, end + 1e-3  # times in files are rounded
        if (
            self._frames is None
            or self._next is None
            or start <= self._passed
            or (self._source.seekable and start > self._passed + _WORTH_SEEKING)
        ):
            self._frames = self._source.frames(start)
            self._next, self._passed = next(self._frames, None), start
        while (frame := self._next) and frame.seconds <= end:
            self._next, self._passed = next(self._frames, None), frame.seconds
            if frame.seconds >= start:
                yield frame.seconds, frame.rgb()

    def start_time(self, given: Start | str) -> Start:
        """The time of day of the first frame, once one has been read, from `count`'s `start`."""
        return start_time(given, self._source)

    def close(self) -> None:
        """Let go of the file, until more is asked for."""
        self._frames = self._next = None
