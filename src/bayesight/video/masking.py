"""Writing the foreground of a video: masks, boxes, crops and the background behind them."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesight.errors import InputError
from bayesight.io.outputs import check_outputs
from bayesight.io.tables.writing import table_output
from bayesight.io.video import writing as output
from bayesight.io.video.frames import files_read
from bayesight.run import Progress, job, silent
from bayesight.types import Array, PathLike
from bayesight.video.coverage import Coverage
from bayesight.video.scan import Scan, Step
from bayesight.video.settings import Settings
from bayesight.video.survey import Survey, Surveyor

_BOX_COLUMNS = ("frame", "time", "region", "x", "y", "width", "height", "area")


@dataclass(frozen=True)
class Foreground:
    """The result of `foreground`."""

    coverage: Coverage
    shares: Array  # rows of a second, and the mean share of the frame that was foreground in it
    survey: Survey | None


@job
def foreground(
    source: PathLike,
    masks: PathLike,
    *,
    background: PathLike | None = None,
    boxes: PathLike | None = None,
    crops: PathLike | None = None,
    stop_after: int | None = None,
    settings: Settings | None = None,
    survey: bool = False,
    pixel: tuple[int, int] | None = None,
    fps: float | None = None,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Foreground:
    """Write a lossless mask for every frame: 255 for foreground and 0 otherwise.

    Parameters
    ----------
    source
        A file, a folder of frames, a playlist, a stream's address or `camera:0`.
    masks
        The .mkv file to write.
    background
        A picture to write, of the background at the end.
    boxes
        A CSV file to write, with the regions of each frame.
    crops
        A folder for the pictures of those regions.
    stop_after
        The last frame, counted from 1.
    settings, survey, pixel, fps
        As for `count`.
    """
    output.check_suffix(masks, output.MASK_SUFFIXES, "lossless masks")
    output.check_suffix(background, output.PICTURE_SUFFIXES, "a picture")
    check_outputs([masks, background, boxes], files_read(source), overwrite)
    if stop_after is not None and stop_after < 1:
        raise InputError(f"Frames count from 1, so there is nothing up to frame {stop_after}.")
    scan = Scan(source, settings, pictures=crops is not None, needed=stop_after, fps=fps)
    with scan, contextlib.ExitStack() as stack:
        grid = scan.grid
        surveyor = Surveyor(scan, pixel) if survey else None
        write_regions = _regions_output(stack, scan, boxes, crops, overwrite)
        write_mask = stack.enter_context(output.video_output(masks, scan.source, True, overwrite))
        seconds: dict[int, tuple[float, int]] = {}
        for step in scan:
            write_mask(grid.full_mask(step.found.mask, step.found.motion), step.seconds)
            write_regions(step)
            share, frames = seconds.get(int(step.seconds), (0.0, 0))
            seconds[int(step.seconds)] = (
                share + step.found.areas.sum() / step.found.mask.size,
                frames + 1,
            )
            if surveyor:
                surveyor.watch(step)
            if step.number == stop_after:
                break
        coverage = scan.finish()
        if background is not None:
            output.write_picture(
                background, grid.full_picture(scan.model.mixtures.picture()), overwrite
            )
    shares = np.array([(second, share / frames) for second, (share, frames) in seconds.items()])
    return Foreground(coverage, shares, surveyor.finish(coverage) if surveyor else None)


def _regions_output(
    stack: contextlib.ExitStack,
    scan: Scan,
    boxes: PathLike | None,
    crops: PathLike | None,
    overwrite: bool,
) -> Callable[[Step], None]:
    write_crop = stack.enter_context(output.crops_output(crops, scan.source, overwrite))
    table = (
        None if boxes is None else stack.enter_context(table_output(boxes, _BOX_COLUMNS, overwrite))
    )

    def write(step: Step) -> None:
        found, grid = step.found, scan.grid
        if not (table or write_crop) or not len(found.boxes):
            return
        rgb = step.frame.rgb() if step.frame else np.empty(0)
        for k, (left, top, right, bottom) in enumerate(
            grid.full_boxes(found.boxes, found.motion).tolist()
        ):
            if table:
                place = left, top, right - left, bottom - top, int(found.areas[k]) * grid.factor**2
                table.row([step.number, round(step.seconds, 3), k + 1, *place])
            if write_crop:
                write_crop(f"region{k + 1}", step.number, rgb[top:bottom, left:right], None)

    return write
