"""Frames with true timestamps from a file, a folder of pictures, a stream or a camera."""

from __future__ import annotations

import math
import os
from collections.abc import Generator
from typing import Any

import numpy as np

from bayesight.errors import InputError
from bayesight.io.pictures.reading import PictureError, read_picture
from bayesight.io.video.address import local_path, public_name
from bayesight.io.video.clock import Clock, without_strays
from bayesight.io.video.decoding import Decoding, moving_streams, open_container, require_av
from bayesight.io.video.frames import ordered_frames
from bayesight.io.video.pixels import Depth, Frame, Turn
from bayesight.run import current
from bayesight.types import PathLike

USUAL_RATE = 25.0
_MOST_DECODERS = 8  # each holds frames of its own
_MOST_DAMAGE_NOTES = 100
_SAME_SHAPE = 0.02


class SizeChangeError(InputError):
    """A frame that cannot be brought to the size of the first."""


class VideoSource:
    """`fps` replaces the source's own timestamps; a folder has 25 a second without it."""

    def __init__(self, source: PathLike, fps: float | None = None) -> None:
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
        # The rest is known once the first frame has been read.
        self.size = 0, 0  # as displayed
        self.pixel_aspect = 1.0  # how much wider than high a player shows each pixel
        self.rate = fps or USUAL_RATE
        self.rate_assumed = False  # for a file that says nothing of time
        self.videos = 1  # that the source holds; the first is read
        self.length: int | None = None  # in frames, where it is known beforehand
        self.cut_short: str | None = None  # why the frames ended early
        self.damaged: list[int] = []  # the first few frames at which data was bad

    def frames(self) -> Generator[Frame, None, None]:
        """Each call starts again from the first frame."""
        import av

        self.cut_short, self.damaged, self.pixel_aspect = None, [], 1.0
        clock, depth, number = Clock(), Depth(), 0
        pictures = self._folder(depth) if self._files else self._decoded()
        converter = av.video.reformatter.VideoReformatter()
        try:
            for number, (picture, stamp) in enumerate(without_strays(pictures), start=1):
                if number == 1:
                    turn, stored = Turn.of(picture), (picture.width, picture.height)
                    self.size = stored
                    if turn and turn.transpose:
                        self.size, self.pixel_aspect = stored[::-1], 1 / self.pixel_aspect
                picture = self._at_size(picture, *stored, number)
                if picture.format.name in ("gray16le", "gray16be"):
                    picture = av.VideoFrame.from_ndarray(
                        depth.reduced(picture.to_ndarray()), "gray"
                    )
                seconds = (
                    (number - 1) / self._fps if self._fps else clock.tick(stamp, 1 / self.rate)
                )
                yield Frame(number, seconds, picture, turn, converter)
        finally:
            pictures.close()
        if not number:
            why = f": {self.cut_short}" if self.cut_short and self.live else ""
            raise InputError(f"{self.name} holds no video frame that can be decoded{why}.")
        if number == 1:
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

    def _folder(self, depth: Depth) -> Generator[tuple[Any, float | None], None, None]:
        """The frame before stands in for a damaged one, so that the rest keep their numbers."""
        import av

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
                self._note_damage(number)
                yield picture, None
            if pixels.dtype not in (np.uint8, np.uint16):
                raise InputError(
                    f"{file} holds {pixels.dtype} values. Save frames with 8 or 16 bits."
                )
            if pixels.dtype == np.uint16:
                pixels = depth.reduced(pixels)
            layout = "rgb24" if pixels.ndim == 3 else "gray"
            picture, given, fault = av.VideoFrame.from_ndarray(pixels, layout), index + 1, None
            yield picture, None
        self.cut_short = fault

    def _decoded(self) -> Generator[tuple[Any, float | None], None, None]:
        with open_container(self._source, self.path, self.name, self.live) as container:
            streams = moving_streams(container)
            if not streams:
                raise InputError(f"{self.name} holds no video.")
            stream, self.videos = streams[0], len(streams)
            if stream.codec_context is None:
                raise InputError(f"{self.name} uses a video codec that PyAV cannot decode.")
            piped = self.live and self.path is not None
            decoding = Decoding(stream, self._threads, self.live, piped, self._note_damage)
            self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
            self.rate = self._fps or decoding.rate or USUAL_RATE
            self.rate_assumed = not (self._fps or decoding.rate or decoding.timed_on_arrival)
            self.length = stream.frames or round(decoding.duration * decoding.rate) or None
            yield from decoding.pictures()
            self.cut_short = decoding.cut_short
