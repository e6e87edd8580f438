"""Writing video that keeps its source's timestamps, and the pictures cut from it."""

import contextlib
import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bayesight.errors import OutputError
from bayesight.io.drafts import draft_folder
from bayesight.io.outputs import atomic_output
from bayesight.io.video.source import VideoSource
from bayesight.run import option
from bayesight.types import Array, PathLike

MASK_SUFFIXES = (".mkv",)
FILM_SUFFIXES = (".mp4", ".mkv", ".mov")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
_TICK = Fraction(1, 1000)
_BT601 = 6  # FFmpeg's code
_CROP_NAME = re.compile(r"frame\d{7,}_(region|track)\d+\.png")
_MASKS = "masks"

WriteCrop = Callable[[str, int, Array, Array | None], None]


def check_suffix(path: PathLike | None, suffixes: tuple[str, ...], what: str) -> None:
    if path is not None and Path(path).suffix.lower() not in suffixes:
        raise OutputError(
            f"Cannot write {what} as {path}. End the name in {' or '.join(suffixes)}."
        )


@contextlib.contextmanager
def _container(draft: Path, path: PathLike) -> Iterator[Any]:
    import av

    # In MP4's usual finer steps, a night's pause between two frames would overflow.
    options = {} if draft.suffix.lower() == ".mkv" else {"video_track_timescale": str(1 / _TICK)}
    try:
        with av.open(f"file:{draft}", "w", container_options=options) as container:
            yield container
    except av.FFmpegError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror}.") from error


@contextlib.contextmanager
def video_output(
    path: PathLike, source: VideoSource, masks: bool, overwrite: bool = False
) -> Iterator[Callable[[Array, float], None]]:
    """Yield `write(pixels, seconds)`, for lossless grey masks (FFV1) or for RGB (H.264)."""
    import av

    size, rate = source.size, min(max(Fraction(source.rate), _TICK), 1 / _TICK)
    with atomic_output(path, overwrite) as draft, _container(draft, path) as container:
        codec, options = ("ffv1", {"level": "3"}) if masks else ("libx264", {"preset": "veryfast"})
        stream = container.add_stream(codec, rate.limit_denominator(1001), options)
        # 4:2:0, which every player shows, needs even sides.
        padding = [0 if masks else side % 2 for side in size]
        encoder = stream.codec_context
        encoder.width, encoder.height = size[0] + padding[0], size[1] + padding[1]
        encoder.pix_fmt = "gray" if masks else "yuv420p"
        encoder.time_base, encoder.thread_type = _TICK, "AUTO"
        if not masks:
            encoder.sample_aspect_ratio = Fraction(source.pixel_aspect).limit_denominator(1000)
            encoder.colorspace = _BT601  # unless told, players take a large picture for BT.709
        last = -1

        def write(pixels: Array, seconds: float) -> None:
            nonlocal last
            if any(padding):
                pixels = np.pad(pixels, ((0, padding[1]), (0, padding[0]), (0, 0)), "edge")
            frame = av.VideoFrame.from_ndarray(pixels, "gray" if masks else "rgb24")
            frame.pts = last = max(round(seconds / _TICK), last + 1)
            frame.time_base = _TICK
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode())


def write_picture(path: PathLike, pixels: Array, overwrite: bool = False) -> None:
    with atomic_output(path, overwrite) as draft:
        Image.fromarray(pixels).save(draft, quality=95)


@contextlib.contextmanager
def crops_output(
    path: PathLike | None, source: VideoSource, overwrite: bool = False
) -> Iterator[WriteCrop | None]:
    """Yield `write(object, frame, pixels, mask)`; masks go into a subfolder under the same names.

    Overwriting replaces earlier crops and nothing else.
    """
    if path is None:
        yield None
        return
    folder = Path(path)
    if not folder.parent.is_dir() or (folder.exists() and not folder.is_dir()):
        raise OutputError(f"Cannot make the folder {folder}. Choose another place for the crops.")
    if source.path and folder.exists() and folder.samefile(source.path):
        raise OutputError(f"{folder} is also an input. Choose another place for the crops.")
    present = [*folder.glob("*"), *folder.glob(f"{_MASKS}/*")]
    earlier = [file for file in present if _CROP_NAME.fullmatch(file.name)]
    if earlier and not overwrite:
        raise OutputError(
            f"{folder} already holds crops. Choose another, or use {option('overwrite', True)}."
        )
    with draft_folder(folder / "crops" if folder.exists() else folder) as draft:
        (draft / _MASKS).mkdir()

        def write(object_: str, frame: int, pixels: Array, mask: Array | None) -> None:
            name = f"frame{frame:07}_{object_}.png"
            Image.fromarray(pixels).save(draft / name, compress_level=1)
            if mask is not None:
                Image.fromarray(mask * np.uint8(255)).save(draft / _MASKS / name)

        yield write
        folder.mkdir(exist_ok=True)
        for file in earlier:
            file.unlink(missing_ok=True)
        for file in draft.rglob("*.png"):
            target = folder / file.relative_to(draft)
            target.parent.mkdir(exist_ok=True)
            file.replace(target)
