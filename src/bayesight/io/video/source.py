"""Frames with true timestamps from a file, a folder of pictures, a stream or a camera."""

from __future__ import annotations

import contextlib
import copy
import itertools
import math
import os
import time
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bayesight.errors import InputError
from bayesight.io.formats.header import PictureError
from bayesight.io.pictures import read_picture
from bayesight.io.video.address import local_path, public_name
from bayesight.io.video.clock import Clock, without_strays
from bayesight.io.video.decoding import Decoding, moving_streams
from bayesight.io.video.frames import ordered_frames
from bayesight.io.video.opening import open_container, require_av
from bayesight.io.video.pixels import Depth, Frame, Turn
from bayesight.io.video.playlist import Part, parts_of
from bayesight.run import current
from bayesight.types import PathLike

USUAL_RATE = 25.0
_MOST_DECODERS = 8  # each holds frames of its own
_MOST_DAMAGE_NOTES = 100
_SAME_SHAPE = 0.02
_RETRY_SECONDS = 1.0
# Apple's has the local offset, and the usual one is in UTC.
_CREATION_TAGS = ("com.apple.quicktime.creationdate", "creation_time")

Timed = Generator[tuple[Any, float], None, None]


class SizeChangeError(InputError):
    """A frame that cannot be brought to the size of the first."""


class VideoSource:
    """`fps` replaces the source's own timestamps; a folder has 25 a second without it.

    A stream that breaks is opened again, for up to `patience` seconds.
    """

    def __init__(self, source: PathLike, fps: float | None = None, patience: float = 0) -> None:
        require_av()
        if fps is not None and not 0 < fps < math.inf:
            raise InputError(f"fps must be above 0, not {fps}.")
        self._source, self._fps = os.fspath(source), fps
        self._threads = min(current().thread_count, _MOST_DECODERS)
        self.path = local_path(source)
        if self.path and not self.path.exists():
            raise InputError(f"{self.path} does not exist.")
        self.live = not self.path or not (self.path.is_file() or self.path.is_dir())
        self.name = str(self.path or public_name(self._source))
        self._files = ordered_frames(self.path) if self.path and self.path.is_dir() else []
        listed = self.path and self.path.is_file()
        self._parts = parts_of(self.path) if self.path and listed else [Part(self.path)]
        self._playing = 0  # which part
        self.patience = patience
        # The rest is known once the first frame has been read.
        self.size = 0, 0  # as displayed
        self.pixel_aspect = 1.0  # how much wider than high a player shows each pixel
        self.rate = fps or USUAL_RATE
        self.rate_assumed = False  # for a file that says nothing of time
        self.videos = 1  # that the source holds; the first is read
        self.length: int | None = None  # in frames, where it is known beforehand
        self.cut_short: str | None = None  # why the frames ended early
        self.damaged: list[int] = []  # the first few frames at which data was bad
        self.outages: list[tuple[float, float]] = []  # the times on either side of each break
        self.created: str | None = None  # when the file says that it was made
        self.skipped = max(self._parts[0].inpoint, 0)  # seconds from then to the first frame
        self.seekable = bool(self._files)

    def reopened(self) -> VideoSource:
        """The same recording, for a pass that runs beside another."""
        return copy.copy(self)

    def frames(self, start: float = 0.0) -> Generator[Frame, None, None]:
        """Each call starts again from the first frame.

        Others before `start` seconds may be skipped, and then the numbers mean nothing.
        """
        import av

        self.cut_short, self.damaged, self.pixel_aspect = None, [], 1.0
        depth, number, part = Depth(), 0, None
        if self._files:
            pictures = self._folder(depth, start)
        else:
            pictures = self._played(start) if self.path else self._streamed()
        converter = av.video.reformatter.VideoReformatter()
        try:
            for number, (picture, seconds) in enumerate(pictures, start=1):
                if part != self._playing:  # each states its own rotation
                    part, turn = self._playing, Turn.of(picture)
                    way = -1 if turn and turn.transpose else 1
                    if number == 1:
                        self.size = (picture.width, picture.height)[::way]
                        self.pixel_aspect **= way
                    stored = self.size[::way]
                picture = self._at_size(picture, stored[0], stored[1], number)
                if picture.format.name in ("gray16le", "gray16be"):
                    picture = av.VideoFrame.from_ndarray(
                        depth.reduced(picture.to_ndarray()), "gray"
                    )
                yield Frame(number, seconds, picture, turn, converter)
        finally:
            pictures.close()
        if not number:
            why = f": {self.cut_short}" if self.cut_short and self.live else ""
            raise InputError(f"{self.name} holds no video frame that can be decoded{why}.")
        if number == 1 and start <= 0:
            raise InputError(f"{self.name} holds one picture. Name a video or a folder of frames.")

    def _at_size(self, picture: Any, width: int, height: int, number: int) -> Any:
        """Streams change resolution as they go, but in a folder another size is a stray."""
        if (picture.width, picture.height) == (width, height):
            return picture
        if self._files or abs(picture.width / picture.height * height / width - 1) > _SAME_SHAPE:
            raise SizeChangeError(
                f"The frame size of {self.name} changes from {width} x {height} to "
                f"{picture.width} x {picture.height} at frame {number}. "
                f"Stop at frame {number - 1}, or cut the video there and process each part."
            )
        return picture.reformat(width, height)

    def _note_damage(self, number: int) -> None:
        if len(self.damaged) < _MOST_DAMAGE_NOTES and number not in self.damaged:
            self.damaged.append(number)

    def _folder(self, depth: Depth, start: float) -> Timed:
        """The frame before stands in for a damaged one, so that the rest keep their numbers."""
        import av

        self.length, picture, fault = len(self._files), None, None
        first = given = min(max(int(start * self.rate), 0), self.length - 1)
        for index, file in enumerate(self._files[first:], first):
            try:
                pixels = read_picture(file)
            except PictureError:
                if index < 2 or picture is None:
                    raise
                fault = fault or f"{file.name} cannot be read"
                continue
            for number in range(given + 1, index + 1):
                self._note_damage(number)
                yield picture, (number - 1) / self.rate
            if pixels.dtype not in (np.uint8, np.uint16):
                raise InputError(
                    f"{file} holds {pixels.dtype} values. Save frames with 8 or 16 bits."
                )
            if pixels.dtype == np.uint16:
                pixels = depth.reduced(pixels)
            layout = "rgb24" if pixels.ndim == 3 else "gray"
            picture, given, fault = av.VideoFrame.from_ndarray(pixels, layout), index + 1, None
            yield picture, index / self.rate
        self.cut_short = fault

    def _played(self, start: float) -> Timed:
        """Each part begins where the one before ends, whatever its own clock says."""
        clock, begins, several = Clock(), 0.0, len(self._parts) > 1
        number = 0
        for index, part in enumerate(self._parts):
            with contextlib.ExitStack() as stack:
                try:
                    decoding = stack.enter_context(self._opened(part.path, number))
                except InputError:
                    if not index or not part.path:
                        raise
                    self.cut_short = f"the playlist's {part.path.name} cannot be read as a video"
                    return
                self._playing = index
                whole = part == Part(part.path) and not self._fps
                self.seekable = decoding.seekable and whole
                clock.restart(begins)
                seconds = begins
                stamped = without_strays(decoding.pictures(start - begins if whole else 0))
                wanted = (
                    (picture, stamp)
                    for picture, stamp in stamped
                    if stamp is None or part.inpoint <= stamp < part.outpoint
                )
                for picture, seconds in self._timed(wanted, clock):
                    number += 1
                    yield picture, seconds
            begins = max(begins + part.duration, seconds + 1 / self.rate)
            self.cut_short = decoding.cut_short
            if several and decoding.cut_short:
                self._note_damage(number)

    def _streamed(self) -> Timed:
        clock, number, seconds = Clock(), 0, 0.0
        opening, heard = None, time.monotonic()
        while True:
            try:
                with self._opened(None, number) as decoding:
                    stamped = without_strays(decoding.pictures())
                    head = list(itertools.islice(stamped, 1))
                    stamped = itertools.chain(head, stamped)
                    content = [bytes(plane) for picture, _ in head for plane in picture.planes]
                    # No camera repeats its noise, so this is a recording that starts again.
                    if again := bool(content and content == opening):
                        stamped = itertools.islice(stamped, number, None)
                    before, opening = number, opening or content
                    clock.restart(seconds + (0 if again else time.monotonic() - heard))
                    for picture, now in self._timed(stamped, clock):
                        if number and number == before and not again:
                            self.outages.append((round(seconds, 3), round(now, 3)))
                        number, seconds = number + 1, now
                        yield picture, seconds
                        heard = time.monotonic()
                    self.cut_short = decoding.cut_short
                    if not (number and self.cut_short) or (again and number == before):
                        return
            except InputError:
                if not number:
                    raise
                time.sleep(_RETRY_SECONDS)
            if time.monotonic() >= heard + self.patience:
                return

    def _timed(self, stamped: Iterator[tuple[Any, float | None]], clock: Clock) -> Timed:
        for picture, stamp in stamped:
            yield picture, clock.tick(None if self._fps else stamp, 1 / self.rate)

    @contextlib.contextmanager
    def _opened(self, path: Path | None, frames_before: int) -> Iterator[Decoding]:
        name = str(path or self.name)
        with open_container(self._source, path, name, self._fps) as container:
            streams = moving_streams(container)
            if not streams:
                raise InputError(f"{name} holds no video.")
            stream = streams[0]
            if stream.codec_context is None:
                raise InputError(f"{name} uses a video codec that PyAV cannot decode.")
            decoding = Decoding(
                stream,
                self._threads,
                self.live,
                self.live and path is not None,
                lambda number: self._note_damage(frames_before + number),
            )
            self.rate = self._fps or decoding.rate or USUAL_RATE
            if not frames_before:
                self.videos = len(streams)
                self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
                self.rate_assumed = not (self._fps or decoding.rate or decoding.timed_on_arrival)
                self.created = next(filter(None, map(container.metadata.get, _CREATION_TAGS)), None)
                if len(self._parts) == 1:
                    self.length = stream.frames or round(decoding.duration * decoding.rate) or None
            yield decoding
