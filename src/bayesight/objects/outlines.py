"""Pictures with their objects outlined and named."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin
from scipy import ndimage

from bayesight.errors import OutputError
from bayesight.features.regions import as_channels
from bayesight.io.outputs import atomic_output, check_outputs
from bayesight.legend import rgb_colour
from bayesight.objects.batch import OUTLINES_MARK, Batch, Measured
from bayesight.run import job, ordered_map
from bayesight.tables import Prediction
from bayesight.types import Array, PathLike

_PLAIN, _UNDECIDED = "#ffb000", "#999999"
# Smaller pictures are enlarged so that names fit beside small objects.
_LEAST_SIDE = 600
_PORTRAIT_SIDE = 160
# Beyond this many objects, names would hide the picture.
_MOST_NAMED = 2000


def outline_paths(pictures: Sequence[Path], folder: PathLike) -> dict[Path, Path]:
    """Where each picture's drawing goes: the same tree below `folder`, as PNG."""
    places = [Path(os.path.abspath(path)) for path in pictures]  # noqa: PTH100 (keeps links)
    root = os.path.commonpath([place.parent for place in places])
    names = [place.relative_to(root) for place in places]
    if len({name.with_suffix("") for name in names}) == len(names):
        names = [name.with_suffix("") for name in names]
    return {p: Path(folder, f"{name}.png") for p, name in zip(pictures, names, strict=True)}


def check_outlines(
    pictures: Sequence[Path], folder: PathLike, others: Sequence[Path], overwrite: bool
) -> None:
    """Refuse drawings that would replace a picture, another input or, unasked, anything."""
    if Path(folder).is_file():
        raise OutputError(f"{folder} is a file. Name a folder for the outlines.")
    inputs = {path.resolve() for path in (*pictures, *others)}
    for target in outline_paths(pictures, folder).values():
        if target.exists():
            check_outputs([target], [target] if target.resolve() in inputs else [], overwrite)


@job
def write_outlines(
    batch: Batch,
    folder: PathLike,
    prediction: Prediction | None = None,
    *,
    overwrite: bool = False,
    threads: int | None = None,
) -> None:
    """Draw every picture of the batch into `folder`, which is made if need be."""
    paths = [picture.path for picture in batch.pictures]
    check_outlines(paths, folder, batch.finder.files, overwrite)
    targets, mark = outline_paths(paths, folder), PngImagePlugin.PngInfo()
    mark.add_text("Software", OUTLINES_MARK)

    def write(index: int) -> None:
        target = targets[paths[index]]
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic_output(target, overwrite) as draft:
            outlined(batch, index, prediction).save(draft, compress_level=3, pnginfo=mark)

    list(ordered_map(write, range(len(paths))))


def outlined(batch: Batch, index: int, prediction: Prediction | None = None) -> Image.Image:
    """One picture of a batch, with each object's number and, if given, its class."""
    picture = batch.pictures[index]
    texts, colours = [str(number) for number in picture.columns["object"]], [_PLAIN] * len(picture)
    if prediction is not None:
        legend, start = prediction.model.legend, sum(map(len, batch.pictures[:index]))
        answers = prediction.answers[start : start + len(picture)]
        texts = [
            f"{text} {(*legend.names, '?')[k]}" for text, k in zip(texts, answers, strict=True)
        ]
        colours = [(*legend.colours, _UNDECIDED)[k] for k in answers]
    zoom = -(-_LEAST_SIDE // max(picture.shape))
    shown, labels = (
        array.repeat(zoom, axis=0).repeat(zoom, axis=1)
        for array in (_displayable(batch.finder.read(picture.path)), picture.labels)
    )
    image = Image.fromarray(_with_edges(shown, labels, colours))
    if 0 < len(picture) <= _MOST_NAMED:
        _name(image, picture, texts, zoom)
    return image


def portrait(batch: Batch, index: int) -> Array:
    """A small square picture of one object of the batch, outlined."""
    owner = batch.owners[index]
    picture, row = batch.pictures[owner], index - int(np.searchsorted(batch.owners, owner))
    left, top, right, bottom = (picture.columns[n][row] for n in ("left", "top", "right", "bottom"))
    half = 0.65 * max(right - left, bottom - top, 8)
    x, y, side = (left + right + 1) / 2, (top + bottom + 1) / 2, (_PORTRAIT_SIDE, _PORTRAIT_SIDE)
    shown, mask = (
        np.array(Image.fromarray(array).crop((x - half, y - half, x + half, y + half)).resize(side))
        for array in (_displayable(batch.finder.read(picture.path)), picture.labels == row + 1)
    )
    return _with_edges(shown, mask.astype(np.int32), [_PLAIN])


def _displayable(picture: Array) -> Array:
    channels = as_channels(picture)
    if channels.dtype != np.uint8:
        low, high = np.quantile(channels, [0.001, 0.999])
        channels = ((channels - low) * (255 / (high - low or 1))).clip(0, 255).astype(np.uint8)
    return channels.repeat(3 // channels.shape[2], axis=2)


def _with_edges(shown: Array, labels: Array, colours: Sequence[str]) -> Array:
    reach = 2 * (1 + max(labels.shape) // 600) + 1
    low, high = ndimage.minimum_filter(labels, reach), ndimage.maximum_filter(labels, reach)
    edge = (low != high) & (labels > 0)
    shown[edge] = np.array([rgb_colour(colour) for colour in (_PLAIN, *colours)])[labels[edge]]
    return shown


def _name(image: Image.Image, picture: Measured, texts: Sequence[str], zoom: int) -> None:
    typical = zoom * np.median(picture.columns["diameter"])
    size = int(np.clip(typical / 4, 10, max(image.size) / 35 + 10))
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
