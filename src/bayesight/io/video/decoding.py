"""Decoding past damage, and judging how a video ended."""

from __future__ import annotations

import itertools
import re
import time
from collections.abc import Callable, Iterator
from typing import Any

from bayesight.io.video.opening import SEGMENTED, av, reason

_LONGEST_DELAY = 32  # packets that a sound decoder may take before it gives a picture
_MOST_BARREN = 1500  # packets of a stream in a row, with no picture
_TRAILER_BYTES = 100
_FASTEST_AVERAGE = 1000  # frames a second; DV gives its time base in place of an average
_LEAST_SKIP = (
    0.5  # seconds; and a seek aims this much early, for frames that are stored out of order
)
_CAMERA_POLL, _CAMERA_SILENCE = 0.005, 10.0  # seconds


def moving_streams(container: Any) -> list[Any]:
    """The video streams, less cover art and, unless there is nothing else, thumbnails."""
    if container.format.name == "tty":  # FFmpeg can play text files
        return []
    cover = av.stream.Disposition.attached_pic
    streams = [s for s in container.streams.video if not s.disposition & cover]
    moving = [s for s in streams if s.frames != 1 and not 0 < _duration(s) * _rate(s) < 1.5]
    return moving or streams[:1]


class Decoding:
    """One pass over one stream. `on_damage` hears the number of a frame near each fault."""

    def __init__(
        self, stream: Any, threads: int, live: bool, piped: bool, on_damage: Callable[[int], None]
    ) -> None:
        self._stream, self._container, self._on_damage = stream, stream.container, on_damage
        codec, container = stream.codec_context, stream.container
        codec.thread_type, codec.thread_count = "AUTO", threads
        # No frame is predicted from these, so their unsmoothed block edges cannot build up.
        codec.options = {"skip_loop_filter": "noref"}
        self._layout, self._live = container.format.name, live
        # The size of a list of segments does not show that they have an end.
        self._size = 0 if self._layout in SEGMENTED else max(container.size or 0, 0)
        self.rate = _rate(stream)  # 0 if none is stated
        self.timed_on_arrival = not self.rate and not self._size and _is_bare(container)
        # ASF gives each stream the duration of the longest.
        self._own_duration = self._layout != "asf" and _duration(stream) > 0
        whole = max(container.duration or 0, 0) / av.time_base
        self.duration = 0.0 if piped else _duration(stream) if self._own_duration else whole
        self._endless = not (piped or self._size or self.duration)
        # Other formats have no index, or a clock that may start again.
        steady = not container.format.flags & av.format.Flags.ts_discont.value
        self.seekable = steady and not (live or _is_bare(container))
        self._reached = 0.0  # the time up to which there was data
        self.cut_short: str | None = None

    def pictures(self, skip: float = 0.0) -> Iterator[tuple[Any, float | None]]:
        """Each picture with its timestamp. After the first, up to `skip` seconds are left out."""
        if skip > _LEAST_SKIP and self.seekable:
            for picture, stamp in itertools.islice(self._stamped(), 1):
                yield picture, stamp
                target = (stamp or 0) + skip - _LEAST_SKIP
                self._container.seek(int(target / self._stream.time_base), stream=self._stream)
                yield from (pair for pair in self._stamped() if pair[1] != stamp)
        else:
            yield from self._stamped()

    def _stamped(self) -> Iterator[tuple[Any, float | None]]:
        last, longest_gap = None, 1 / (self.rate or 1)
        for picture in self._decoded():
            stamp = self._stamp(picture)
            if stamp is not None:
                longest_gap = longest_gap if last is None else max(longest_gap, stamp - last)
                shown = float(getattr(picture, "duration", 0) * self._stream.time_base)
                self._reached, last = max(self._reached, stamp + shown), stamp
            yield picture, stamp
        if last is not None and self._reached + 3 * longest_gap + 0.2 < self._promised_end():
            self.cut_short = self.cut_short or (
                f"the video is cut short, and should last {self.duration:.1f} s"
            )

    def _promised_end(self) -> float:
        if self._layout in ("mpegts", "mpeg") or _is_bare(self._container):
            return 0.0  # their durations are FFmpeg's estimates
        start = float((self._stream.start_time or 0) * self._stream.time_base)
        # Only MP4 always counts its duration from its first frame, and not from zero.
        return self.duration + (start if "mp4" in self._layout else min(start, 0))

    def _stamp(self, picture: Any) -> float | None:
        if self.timed_on_arrival:
            return time.monotonic()
        if self._layout == "avi":  # it has no times of display, and FFmpeg guesses out of order
            return None if picture.dts is None else float(picture.dts * self._stream.time_base)
        return picture.time

    def _decoded(self) -> Iterator[Any]:
        """Decode past bad data, which is common in recordings and streams."""
        count = barren = 0
        torn = False
        for packet in self._packets():
            pictures, bad = self._decode(packet)
            if bad or packet.is_corrupt:
                self._on_damage(count + 1)
            count, torn = count + len(pictures), packet.is_corrupt
            barren = 0 if pictures else barren + (not packet.is_discard)
            yield from pictures
            if barren > _MOST_BARREN and not self._size:
                break
        pictures, bad = self._decode(None)  # those held back for reordering and by threads
        if bad:
            self._on_damage(count + 1)
        yield from pictures
        # A transport stream promises no duration, but its packets have one of three sizes.
        torn |= self._layout == "mpegts" and all(self._size % n for n in (188, 192, 204))
        self.cut_short = self.cut_short or (
            "the rest cannot be decoded"
            if barren > _LONGEST_DELAY
            else "the stream ended"
            if self._endless
            else "the video is cut short"
            if torn
            else None
        )

    def _decode(self, packet: Any) -> tuple[list[Any], bool]:
        """The pictures that a packet completes, and whether anything was wrong."""
        try:
            pictures = self._stream.decode(packet)
        except av.FFmpegError as error:  # decoders have many codes for bad data
            if isinstance(error, MemoryError):
                raise
            return [], True
        for picture in pictures:
            picture.time_base = self._stream.time_base
        return pictures, any(picture.is_corrupt for picture in pictures)

    def _packets(self) -> Iterator[Any]:
        others = [] if self._own_duration else self._container.streams
        streams = [self._stream, *(s for s in others if s.type not in ("data", "attachment"))]
        position = 0
        try:
            for packet in self._demuxed(streams):
                if packet.stream.index != self._stream.index:
                    end = (packet.pts or 0) + (packet.duration or 0)
                    self._reached = max(self._reached, float(end * packet.time_base))
                elif packet.size:
                    position = (packet.pos or 0) + packet.size
                    yield packet
        except (av.FFmpegError, OSError, ValueError) as error:
            # FFmpeg takes the closing boundary of a whole multipart file for an error.
            if self._layout != "mpjpeg" or not 0 < self._size - position < _TRAILER_BYTES:
                what = "the stream broke off" if self._live else "the rest is damaged"
                self.cut_short = f"{what} ({reason(error)})"

    def _demuxed(self, streams: list[Any]) -> Iterator[Any]:
        """A camera that has no frame ready says to try again."""
        heard = time.monotonic()
        while True:
            try:
                for packet in self._container.demux(streams):
                    yield packet
                    heard = time.monotonic()
                return
            except BlockingIOError:
                if time.monotonic() > heard + _CAMERA_SILENCE:
                    raise
                time.sleep(_CAMERA_POLL)


def _is_bare(container: Any) -> bool:
    """Frames one after another, with no container to time them."""
    layout = container.format
    return bool(layout.flags & av.format.Flags.no_timestamps.value or layout.name.endswith("_pipe"))


def _rate(stream: Any) -> float:
    """Frames a second, or 0. FFmpeg gives a bare stream 25, whatever its codec's header says."""
    if stream.container.format.name.endswith("_pipe") or stream.codec_context is None:
        return 0.0
    if _is_bare(stream.container):
        return float(stream.codec_context.framerate or 0)
    average = float(stream.average_rate or 0)
    return average if 0 < average < _FASTEST_AVERAGE else float(stream.guessed_rate or average)


def _duration(stream: Any) -> float:
    """How long the header says that one stream lasts, or 0."""
    if stream.container.format.name == "avi" and stream.frames:  # its duration is only a guess
        return float(stream.frames * stream.time_base)
    if stream.duration:
        return float(stream.duration * stream.time_base)
    clock = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", ""))
    return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3]) if clock else 0.0
