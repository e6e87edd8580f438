"""One pass over a video: decoding ahead, a first background, then each frame's regions."""

from __future__ import annotations

import contextlib
import itertools
import queue
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bayesight.errors import warn
from bayesight.io.video.pixels import Frame
from bayesight.io.video.source import SizeChangeError, VideoSource
from bayesight.run import Progress, current, job, option, silent
from bayesight.types import Array, PathLike
from bayesight.video.background.grid import WorkingGrid
from bayesight.video.background.methods import start_background
from bayesight.video.background.regions import Segmentation
from bayesight.video.coverage import INTERRUPTED, Coverage
from bayesight.video.settings import Settings

_LEAD_IN_BYTES = 160 << 20
_AHEAD_BYTES = 96 << 20  # lets decoding go on while the lead-in is worked through
_POLL_SECONDS = 0.1
_NOTABLE_LIGHT = 20.0  # levels of mid-grey,
_SUDDEN_SECONDS = 1.0  # within about this time
_GAP_SECONDS = 0.25  # a gap is longer than this,
_GAP_INTERVALS = 5  # and than this many of the intervals on either side
_MOST_NOTES = 1000


class _Read(NamedTuple):
    number: int
    seconds: float
    planes: Array
    frame: Frame | None


@dataclass(frozen=True)
class Step:
    """One frame of a `Scan`."""

    number: int  # counted from 1
    seconds: float
    interval: float  # since the frame before
    found: Segmentation
    frame: Frame | None  # if pictures were asked for
    resumed: bool = False  # the first frame after a stream broke


class Scan:
    """A context manager to iterate over once, for a `Step` a frame.

    Inside it, the first Ctrl-C ends the frames as if the video had ended.

    Parameters
    ----------
    source
        A file, a folder of frames, a playlist, a stream's address or `camera:0`.
    settings
        Those of the background model.
    pictures
        Whether each step has the full-size frame.
    needed
        The last frame that matters: nothing that goes wrong after it is a fault.
    fps
        Frames a second, in place of the video's own timestamps.
    """

    @job
    def __init__(
        self,
        source: PathLike,
        settings: Settings | None = None,
        *,
        pictures: bool = False,
        needed: int | None = None,
        fps: float | None = None,
        threads: int | None = None,
        progress: Progress = silent,
    ) -> None:
        self.settings = settings or Settings()
        self.source = VideoSource(source, fps, self.settings.reconnect)
        self._pictures, self._needed, self._progress = pictures, needed, current().progress
        self._ahead = current().threads != 1
        self._interrupted = False
        self._stopped: str | None = None
        self._last = 0, 0.0
        self._intervals = deque[float](maxlen=3)
        self._gaps: list[int] = []
        self._lighting: list[int] = []
        self._scenes: list[int] = []

    def __enter__(self) -> Scan:
        with contextlib.ExitStack() as stack:
            self._stack = stack
            self._reads = self._open()
            if self.source.videos > 1:
                warn(
                    f"{self.source.name} holds {self.source.videos} videos. The first, of "
                    f"{self.grid.width} x {self.grid.height}, is used."
                )
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _open(self) -> Generator[_Read, None, None]:
        frames = self.source.frames()
        first = next(frames)
        self.grid = WorkingGrid.of(*self.source.size, self.settings.shrink, first.luma_weights)
        reads = self._read(first, frames)
        if self._ahead or self.source.live:
            reads = self._in_background(reads)
        return self._stack.enter_context(contextlib.closing(reads))

    def _read(
        self, first: Frame, rest: Generator[Frame, None, None]
    ) -> Generator[_Read, None, None]:
        with contextlib.closing(rest):
            try:
                for frame in itertools.chain([first], rest):
                    kept = frame if self._pictures else None
                    yield _Read(frame.number, frame.seconds, self.grid.planes(frame), kept)
                    if self._interrupted:
                        return
            except SizeChangeError:
                if not self.source.live and (self._needed is None or frame.number < self._needed):
                    raise
                self._stopped = "the frame size changed"

    def _in_background(self, reads: Generator[_Read, None, None]) -> Generator[_Read, None, None]:
        waiting: queue.Queue[_Read | Exception | None] = queue.Queue(
            2 + _AHEAD_BYTES // self._bytes_held(self._pictures)
        )
        done = threading.Event()

        def produce() -> None:
            try:
                with contextlib.closing(reads):
                    for read in itertools.takewhile(lambda _: not done.is_set(), reads):
                        waiting.put(read)
                waiting.put(None)
            except Exception as error:
                waiting.put(error)

        # A daemon, because a silent stream may hold it in a read until that times out.
        worker = threading.Thread(target=produce, daemon=True)
        worker.start()
        try:
            while True:
                try:
                    item = waiting.get(timeout=_POLL_SECONDS)
                except queue.Empty:
                    if self._interrupted:
                        return
                    continue
                if isinstance(item, Exception):
                    raise item
                if item is None:
                    return
                yield item
        finally:
            done.set()
            self.source.patience = 0
            while not waiting.empty():
                waiting.get()
            worker.join(1.0)

    def _bytes_held(self, picture: bool) -> int:
        rows, columns = self.grid.shape
        return 3 * (rows * columns + picture * self.grid.width * self.grid.height)

    def _catch_interrupts(self) -> None:
        def note(number: int, _: object) -> None:
            self._interrupted = True
            signal.signal(number, signal.default_int_handler)

        if threading.current_thread() is threading.main_thread():
            for number in signal.SIGINT, signal.SIGTERM:
                if signal.getsignal(number) is signal.default_int_handler:
                    self._stack.callback(signal.signal, number, signal.signal(number, note))

    def _lead_in(self) -> deque[_Read]:
        """The opening frames. Full pictures are large, so those of a file are decoded again."""
        settings, opening, size = self.settings, deque[_Read](), 0
        again = self._pictures and not self.source.live
        for read in self._reads:
            opening.append(read._replace(frame=None) if again else read)
            size += self._bytes_held(self._pictures and not again)
            self._progress("Learning the background", read.number, None)
            if (
                read.seconds >= settings.lead_in
                or size > _LEAD_IN_BYTES
                or read.number == settings.freeze_after
            ):
                break
        if not opening:
            raise KeyboardInterrupt
        self.model = start_background([read.planes for read in opening], settings, self.grid.factor)
        if again:
            self._reads.close()
            opening.clear()
            self._reads = self._open()
        return opening

    def __iter__(self) -> Iterator[Step]:
        self._catch_interrupts()
        opening, frozen = self._lead_in(), self.settings.freeze_after
        total = min(filter(None, [self.source.length, self._needed]), default=None)
        buffered = (opening.popleft() for _ in range(len(opening)))
        usual_light, restarts = 0.0, 0
        interrupted_early = self._interrupted  # then the frames already read are the result
        for number, seconds, planes, frame in itertools.chain(buffered, self._reads):
            interval = seconds - self._last[1] if number > 1 else 1 / self.source.rate
            found = self.model.segment(
                planes, interval, 0.0 if frozen and number > frozen else None
            )
            if abs(self.model.light - usual_light) > _NOTABLE_LIGHT:
                self._lighting = [*self._lighting, number][:_MOST_NOTES]
                usual_light = self.model.light
            usual_light += (self.model.light - usual_light) * min(interval / _SUDDEN_SECONDS, 1)
            if self.model.restarts > restarts:
                self._scenes, restarts = [*self._scenes, number][:_MOST_NOTES], self.model.restarts
            resumed = any(end == round(seconds, 3) for _, end in self.source.outages[-_MOST_NOTES:])
            self._note_gap(number, interval, resumed)
            self._last = number, seconds
            yield Step(number, seconds, interval, found, frame, resumed)
            self._progress("Frames", min(number, total or number), total)
            if self._interrupted and not interrupted_early:
                break
        if not self._last[0]:
            raise KeyboardInterrupt

    def _note_gap(self, number: int, interval: float, resumed: bool) -> None:
        """FFmpeg steps over lost data in some containers without a word."""
        self._intervals.append(interval)
        if resumed:
            self._gaps = [*self._gaps, number][:_MOST_NOTES]
        elif number > 2 and number - 1 not in self._gaps[-1:]:
            before, gap, after = self._intervals
            if gap > max(_GAP_SECONDS, _GAP_INTERVALS * max(before, after, 1 / self.source.rate)):
                self._gaps = [*self._gaps, number - 1][:_MOST_NOTES]

    def finish(self) -> Coverage:
        """Say, in warnings too, how far the pass went."""
        frames, seconds = self._last[0], round(self._last[1], 6)
        stopped = INTERRUPTED if self._interrupted else self._stopped or self.source.cut_short
        if self._needed is not None and frames >= self._needed:
            stopped = None
        damaged = [number for number in self.source.damaged if number <= frames + 1]
        notes = stopped, damaged, self._gaps, self._lighting, self._scenes, self.source.pixel_aspect
        width, height = self.source.size
        outages = [outage for outage in self.source.outages if outage[0] < seconds]
        coverage = Coverage(self.source.name, width, height, frames, seconds, *notes, outages)
        for note in coverage.warnings():
            warn(note)
        if self.source.rate_assumed:
            warn(
                f"{coverage.name} states no frame rate, so times assume {self.source.rate:g} a "
                f"second. Give the true rate with {option('fps')}."
            )
        return coverage
