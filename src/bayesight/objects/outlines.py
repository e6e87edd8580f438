"""Pictures with their objects outlined and named."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin
from scipy import ndimage

from bayesight.io.outputs import atomic_output
from bayesight.io.raster.grid import Window
from bayesight.legend import UNDECIDED, rgb_colour
from bayesight.objects.batch import Batch
from bayesight.objects.finding.field import square_around
from bayesight.objects.finding.finder import Measured
from bayesight.objects.finding.given import MARK
from bayesight.objects.finding.reading import OpenPicture
from bayesight.objects.outputs import Named, planned_files, predicted_classes
from bayesight.run import job, ordered_map
from bayesight.tables import Prediction
from bayesight.types import Array, PathLike

_PLAIN = "#ffb000"
# Pictures are enlarged to the first side, and up to the second until a typical object is this wide,
# so that names fit. Beyond the third they are shrunk.
_LEAST_SIDE, _ROOMY_SIDE, _MOST_SIDE, _ROOMY_OBJECT = 600, 2400, 4200, 36
_PORTRAIT_SIDE = 160
# Beyond this many objects, names would hide the picture.
_MOST_NAMED = 2000


@job
def write_outlines(
    batch: Batch,
    folder: PathLike,
    prediction: Prediction | None = None,
    *,
    overwrite: bool = False,
    threads: int | None = None,
) -> None:
    """Draw every picture as PNG, with its objects outlined and numbered.

    Parameters
    ----------
    batch
        What `measure` or `classify` found.
    folder
        It is made if need be.
    prediction
        Gives each object its class's name and colour.
    """
    paths, mark = [picture.path for picture in batch.pictures], PngImagePlugin.PngInfo()
    targets = planned_files(paths, folder, [".png"], batch.finder.files, overwrite)
    mark.add_text("Software", MARK)

    def write(pair: tuple[Measured, Named]) -> None:
        (target,) = targets[pair[0].path]
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic_output(target, overwrite) as draft:
            outlined(*pair, prediction is not None).save(draft, compress_level=3, pnginfo=mark)

    list(ordered_map(write, zip(batch.pictures, predicted_classes(batch, prediction), strict=True)))


def outlined(picture: Measured, classes: Named, named: bool = False) -> Image.Image:
    """Each object has its number, its class's colour and, if `named`, its class's name or "?"."""
    texts = [str(number) for number in picture.columns["object"]]
    lacking = ("?", UNDECIDED if named or any(classes) else _PLAIN)
    if named:
        texts = [f"{text} {(own or lacking)[0]}" for text, own in zip(texts, classes, strict=True)]
    longest, typical = (
        max(picture.shape),
        np.median(picture.columns["diameter"]) if texts else np.inf,
    )
    zoom = max(
        -(-_LEAST_SIDE // longest), min(math.ceil(_ROOMY_OBJECT / typical), _ROOMY_SIDE // longest)
    )
    factor = -(-longest // _MOST_SIDE)
    shown, labels = (
        array.repeat(zoom, axis=0).repeat(zoom, axis=1)
        for array in _view(picture, picture.patchwork.window, factor)
    )
    image = Image.fromarray(_with_edges(shown, labels, [(own or lacking)[1] for own in classes]))
    if 0 < len(picture) <= _MOST_NAMED:
        _name(image, picture, texts, zoom / factor)
    return image


def portrait(batch: Batch, index: int, colour: str) -> Array:
    """A small square picture of one object of the batch, outlined."""
    owner = batch.owners[index]
    picture, row = batch.pictures[owner], index - int(np.searchsorted(batch.owners, owner))
    square, side = square_around(picture.columns, row, 1.3), (_PORTRAIT_SIDE, _PORTRAIT_SIDE)
    seen = square.grown(0, picture.patchwork.window)
    top, left, bottom, right = square.moved(-seen.top, -seen.left)
    shown, labels = _view(picture, seen, 1)
    shown, mask = (
        np.array(Image.fromarray(array).crop((left, top, right, bottom)).resize(side))
        for array in (shown, labels == row + 1)
    )
    return _with_edges(shown, mask.astype(np.int32), [colour])


def _view(picture: Measured, window: Window, factor: int) -> tuple[Array, Array]:
    """RGB bytes and labels, shrunk so many times."""
    strips = window.split(256 * factor, window.shape[1])
    with OpenPicture(picture.path, picture.bands) as opened:
        shown = [opened.field.displayed(strip, factor) for strip in strips]
    labels = [picture.patchwork.read(strip)[::factor, ::factor].copy() for strip in strips]
    return np.concatenate(shown), np.concatenate(labels)


def _with_edges(shown: Array, labels: Array, colours: Sequence[str]) -> Array:
    reach = 2 * (1 + max(labels.shape) // 900) + 1
    edge = (ndimage.minimum_filter(labels, reach) != ndimage.maximum_filter(labels, reach)) & (
        labels > 0
    )
    shown[edge] = np.array([rgb_colour(colour) for colour in (_PLAIN, *colours)])[labels[edge]]
    return shown


def _name(image: Image.Image, picture: Measured, texts: Sequence[str], zoom: float) -> None:
    typical = zoom * np.median(picture.columns["diameter"])
    size = int(np.clip(typical / 4, 11, max(image.size) / 35 + 11))
    draw, font = ImageDraw.Draw(image), ImageFont.truetype(_font_file(), size)
    for x, y, text in zip(picture.columns["x"], picture.columns["y"], texts, strict=True):
        line = " ".join(text.split())
        half = draw.textlength(line, font) / 2
        place = (
            min(max((x + 0.5) * zoom, half), image.width - half),
            min(max((y + 0.5) * zoom, size / 2), image.height - size / 2),
        )
        draw.text(
            place, line, "white", font, "mm", stroke_width=1 + size // 16, stroke_fill="black"
        )


@functools.cache
def _font_file() -> str:
    """Matplotlib's font has many more scripts than Pillow's."""
    import matplotlib

    return str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
