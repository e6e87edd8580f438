"""Frames with true timestamps from a file, a folder of pictures, a stream or a camera."""

from __future__ import annotations

import math
import os
import re
import sys
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bayesight.errors import InputError, MissingExtraError
from bayesight.io.pictures import PictureError, read_picture
from bayesight.io.video_frames import ordered_frames
from bayesight.threads import thread_count
from bayesight.types import Array, PathLike

try:
    import av
except ImportError:
    av = None  # type: ignore[assignment]

USUAL_RATE = 25.0
_SECONDS_TO_ANSWER = 10.0
_MOST_DECODERS = 8  # each holds frames of its own
_MOST_BAD_PACKETS = 300  # in a row
_ADDRESS = re.compile(r"[a-z][a-z0-9+]+://|camera:", re.IGNORECASE)
_UNTIMED_FORMATS = ("mpjpeg", "mjpeg")  # a live one's frames are timed as they arrive
_BT709, _FULL_RANGE = 1, 2  # FFmpeg's codes


class SizeChangeError(InputError):
    """A frame of another size than the first."""


def require_av() -> None:
    if av is None:
        raise MissingExtraError("Video", "video")


@dataclass(frozen=True)
class Turn:
    """What a player does to the stored picture."""

    transpose: bool
    across: int  # -1 to mirror, after any transposition
    down: int

    def __call__(self, pixels: Array) -> Array:
        return (pixels.swapaxes(0, 1) if self.transpose else pixels)[:: self.down, :: self.across]

    @classmethod
    def of(cls, picture: Any) -> Turn | None:
        matrix = picture.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return None
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        transpose = abs(b) > abs(a)
        turn = cls(transpose, *(-1 if v < 0 else 1 for v in ((c, b) if transpose else (a, d))))
        return None if turn == cls(False, 1, 1) else turn


@dataclass(frozen=True)
class Frame:
    number: int  # counted from 1
    seconds: float  # since the first frame
    picture: Any  # PyAV's frame, as stored
    turn: Turn | None

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as displayed."""
        size = self.picture.width, self.picture.height
        return size[::-1] if self.turn and self.turn.transpose else size

    @property
    def bt709(self) -> bool:
        return bool(self.picture.colorspace == _BT709)

    def rgb(self) -> Array:
        """The picture as displayed."""
        pixels = self.picture.to_ndarray(format="rgb24")
        return np.ascontiguousarray(self.turn(pixels) if self.turn else pixels)

    def yuv420(self) -> tuple[list[Array], bool]:
        """Luma and half-size chroma as stored, and whether they use the full range of a byte."""
        picture = self.picture
        if picture.format.name not in ("yuv420p", "yuvj420p"):
            picture = picture.reformat(format="yuv420p")
        planes = [
            np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[
                : plane.height, : plane.width
            ]
            for plane in picture.planes
        ]
        return planes, picture.format.name == "yuvj420p" or picture.color_range == _FULL_RANGE


class VideoSource:
    """`fps` replaces the source's own timestamps; a folder has 25 a second without it."""

    def __init__(
        self, source: PathLike, fps: float | None = None, threads: int | None = None
    ) -> None:
        require_av()
        if fps is not None and not 0 < fps < math.inf:
            raise InputError(f"fps must be above 0, not {fps}.")
        self._source, self._fps = os.fspath(source), fps
        self._threads = min(thread_count(threads), _MOST_DECODERS)
        self.path = None if _ADDRESS.match(self._source) else Path(self._source)
        if self.path and not self.path.exists():
            raise InputError(f"{self.path} does not exist.")
        self.live = not self.path or not (self.path.is_file() or self.path.is_dir())
        # An address may hold a password or a token.
        self.name = str(self.path or re.sub(r"(?<=://).*@|\?.*", "", self._source))
        self._files = ordered_frames(self.path) if self.path and self.path.is_dir() else []
        self.rate = fps or USUAL_RATE
        self.rate_assumed = False  # for a file that says nothing of time
        self.length: int | None = None  # in frames, where it is known beforehand
        self.cut_short: str | None = None  # why the frames ended early
        self.damaged: list[int] = []  # the first few frames at which data was bad

    def frames(self) -> Generator[Frame, None, None]:
        """Each call starts again from the first frame."""
        self.cut_short, self.damaged = None, []
        pictures = self._folder() if self._files else self._decoded()
        clock, depth, turn, first, frame = _Clock(), _Depth(), None, None, None
        try:
            for number, (picture, stamp) in enumerate(pictures, start=1):
                turn = Turn.of(picture) if number == 1 else turn
                seconds = (
                    (number - 1) / self._fps if self._fps else clock.tick(stamp, 1 / self.rate)
                )
                frame = Frame(number, seconds, depth.reduced(picture), turn)
                first = first or frame.size
                if frame.size != first:
                    raise SizeChangeError(
                        "The frame size of {} changes from {} x {} to {} x {} at frame {}. "
                        "Stop at frame {}, or cut the video there and process each part.".format(
                            self.name, *first, *frame.size, number, number - 1
                        )
                    )
                yield frame
        finally:
            pictures.close()
        if frame is None:
            raise InputError(f"{self.name} holds no video frame that can be decoded.")
        if frame.number == 1:
            raise InputError(f"{self.name} holds one picture. Name a video or a folder of frames.")

    def _folder(self) -> Generator[tuple[Any, float | None], None, None]:
        """The frame before stands in for a damaged one, so that the rest keep their numbers."""
        self.length, picture, given, fault = len(self._files), None, 0, None
        for index, file in enumerate(self._files):
            try:
                pixels = read_picture(file)
            except PictureError as error:
                if index < 2:
                    raise
                fault = fault or str(error).rstrip(".")
                continue
            for number in range(given + 1, index + 1):
                self.damaged = [*self.damaged, number][:100]
                yield picture, None
            if pixels.dtype not in (np.uint8, np.uint16):
                raise InputError(
                    f"{file} holds {pixels.dtype} values. Save frames with 8 or 16 bits."
                )
            layout = "rgb24" if pixels.ndim == 3 else "gray" if pixels.itemsize == 1 else "gray16le"
            picture, given, fault = av.VideoFrame.from_ndarray(pixels, layout), index + 1, None
            yield picture, None
        self.cut_short = fault

    def _open(self) -> Any:
        address, layout = self._source, None
        if self.path and self.path.is_char_device():
            layout = "v4l2"
        elif self.path:
            address = f"file:{self.path}"  # a colon in its name is not a protocol
        elif address.lower().startswith("camera:"):
            layout, address = _camera(address.partition(":")[2])
        # Before version 19, which Python 3.11 lacks, PyAV refuses a title that is not UTF-8.
        lenient: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
        rtsp = address.lower().startswith(("rtsp://", "rtsps://"))
        try:
            return av.open(
                address,
                format=layout,
                container_options={"rtsp_flags": "prefer_tcp"} if rtsp else {},
                timeout=_SECONDS_TO_ANSWER if self.live else None,
                **lenient,
            )
        except (av.FFmpegError, ValueError) as error:
            cure = (
                "Check the address." if self.live else "It is damaged, unfinished or not a video."
            )
            raise InputError(f"Cannot open {self.name} ({_reason(error)}). {cure}") from None

    def _decoded(self) -> Generator[tuple[Any, float | None], None, None]:
        with self._open() as container:
            cover = av.stream.Disposition.attached_pic
            streams = [s for s in container.streams.video if not s.disposition & cover]
            if not streams or container.format.name == "tty":  # FFmpeg can play text files
                raise InputError(f"{self.name} holds no video.")
            stream = streams[0]
            if stream.codec_context is None:
                raise InputError(f"{self.name} uses a video codec that PyAV cannot decode.")
            stream.codec_context.thread_type = "AUTO"
            stream.codec_context.thread_count = self._threads
            # No frame is predicted from these, so their unsmoothed block edges cannot build up.
            stream.codec_context.options = {"skip_loop_filter": "noref"}
            stated = _stated_rate(container, stream)
            rate, self.rate_assumed = stated or USUAL_RATE, not (stated or self._fps or self.live)
            self.rate, promised = (
                self._fps or rate,
                None if self.live else _duration(container, stream),
            )
            self.length = stream.frames or (round(promised * rate) if promised else None)
            last, longest_gap = None, 1 / rate
            for picture in self._pictures(container, stream):
                stamp = self._stamp(picture, stream)
                if stamp is not None and last is not None:
                    longest_gap = max(longest_gap, stamp - last)
                last = stamp
                shown = float(getattr(picture, "duration", 0) * stream.time_base)
                yield picture, stamp
            if promised and last is not None and not self.cut_short:
                start = float((stream.start_time or 0) * stream.time_base)
                if last - min(start, 0) + max(3 * longest_gap, shown) + 0.2 < promised:
                    self.cut_short = f"the file is cut short, and should last {promised:.1f} s"
            if not self.live and _ends_inside_a_packet(container):
                self.cut_short = self.cut_short or "the file is cut short"

    def _stamp(self, picture: Any, stream: Any) -> float | None:
        layout = stream.container.format.name
        if self.live and layout in _UNTIMED_FORMATS:
            return time.monotonic()
        if layout == "avi":  # it has no times of display, and FFmpeg's guesses are out of order
            return None if picture.dts is None else float(picture.dts * stream.time_base)
        return picture.time

    def _pictures(self, container: Any, stream: Any) -> Iterator[Any]:
        """Decode past bad data, which is common in recordings and streams."""
        count = bad = 0
        try:
            for packet in container.demux(stream):
                try:
                    pictures = packet.decode()
                except av.InvalidDataError:
                    pictures, bad = [], bad + 1
                    if bad > _MOST_BAD_PACKETS:
                        raise
                if bad or packet.is_corrupt or any(picture.is_corrupt for picture in pictures):
                    self.damaged = [*self.damaged, count + 1][:100]
                count, bad = count + len(pictures), 0 if pictures else bad
                yield from pictures
        except av.FFmpegError as error:
            what = "the stream broke off" if self.live else "the rest is damaged"
            self.cut_short = f"{what} ({_reason(error)})"


class _Clock:
    """Seconds since the first frame, which never go back."""

    def __init__(self) -> None:
        self._origin: float | None = None
        self._seconds: float | None = None
        self._given_up: float | None = None  # the origin, for one tick after the clock goes back

    def tick(self, stamp: float | None, interval: float) -> float:
        last = self._seconds
        self._seconds = 0.0 if last is None else last + interval
        if stamp is not None:
            if self._given_up is not None and abs(stamp - self._given_up - self._seconds) < 1:
                self._origin = self._given_up  # it was only a stray frame, as comes after damage
            self._given_up = None
            if self._origin is None or last is None or stamp - self._origin < last - 1:
                self._given_up = self._origin
                self._origin = stamp - self._seconds  # the source has set its clock back
            elif stamp - self._origin > last:
                self._seconds = stamp - self._origin
            else:
                self._seconds = last + interval / 100
        return self._seconds


class _Depth:
    """Cameras fill only 10 to 14 of 16 grey bits, so white is twice the first frame's brightest."""

    def __init__(self) -> None:
        self._levels: Array | None = None

    def reduced(self, picture: Any) -> Any:
        if picture.format.name not in ("gray16le", "gray16be"):
            return picture
        deep = picture.to_ndarray()
        if self._levels is None:
            white = np.clip(2 * int(deep.max()), 255, 65535) if deep.any() else 65535
            self._levels = np.rint(np.arange(65536) * 255 / white).clip(0, 255).astype(np.uint8)
        return av.VideoFrame.from_ndarray(self._levels[deep], "gray")


def _stated_rate(container: Any, stream: Any) -> float:
    """Frames a second, or 0. FFmpeg gives a bare stream 25, whatever its codec's header says."""
    if container.format.flags & av.format.Flags.no_timestamps.value:
        return float(stream.codec_context.framerate or 0)
    return float(stream.average_rate or stream.guessed_rate or 0)


def _ends_inside_a_packet(container: Any) -> bool:
    """A transport stream promises no duration, but its packets have one of three sizes."""
    return container.format.name == "mpegts" and all(container.size % n for n in (188, 192, 204))


def _duration(container: Any, stream: Any) -> float | None:
    """How long the header says that the video lasts."""
    if container.format.name == "avi" and stream.frames:  # its duration is guessed from its size
        return float(stream.frames * stream.time_base)
    if stream.duration:
        return float(stream.duration * stream.time_base)
    if clock := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
    alone = len(container.streams) == 1
    return container.duration / av.time_base if alone and container.duration else None


def _camera(which: str) -> tuple[str, str]:
    """FFmpeg's format and address for a camera's number or, on Windows, its name."""
    systems = {"darwin": ("avfoundation", which), "win32": ("dshow", f"video={which}")}
    return systems.get(sys.platform, ("v4l2", f"/dev/video{which}"))


def _reason(error: Exception) -> str:
    if isinstance(error, av.ExitError):
        return f"no answer in {_SECONDS_TO_ANSWER:g} s"
    return str(getattr(error, "strerror", error))
