"""What the folders of outlines and of instances share: a file for each picture, named like it."""

import os
from collections.abc import Sequence
from pathlib import Path

from bayesight.errors import OutputError
from bayesight.io.outputs import check_outputs
from bayesight.legend import Legend
from bayesight.objects.batch import Batch
from bayesight.tables import Prediction
from bayesight.types import Array, PathLike

Named = Sequence[tuple[str, str] | None]
"""The name and colour of the class of each of a picture's objects, where it has one."""
Classes = Sequence[Named]


def planned_files(
    pictures: Sequence[Path],
    folder: PathLike,
    suffixes: Sequence[str],
    others: Sequence[Path],
    overwrite: bool,
) -> dict[Path, list[Path]]:
    """The same tree below `folder`. None may replace an input or, unasked, anything."""
    if Path(folder).is_file():
        raise OutputError(f"{folder} is a file. Name a folder.")
    places = [Path(os.path.abspath(path)) for path in pictures]  # noqa: PTH100 (keeps links)
    root = os.path.commonpath([place.parent for place in places])
    names = [place.relative_to(root) for place in places]
    if len({name.with_suffix("") for name in names}) == len(names):
        names = [name.with_suffix("") for name in names]
    targets = [[Path(folder, f"{name}{suffix}") for suffix in suffixes] for name in names]
    inputs = {path.resolve() for path in (*pictures, *others)}
    for target in (each for own in targets for each in own if each.exists()):
        check_outputs([target], [target] if target.resolve() in inputs else [], overwrite)
    return dict(zip(pictures, targets, strict=True))


def classes_by_picture(batch: Batch, known: tuple[Legend, Array] | None = None) -> Classes:
    """`known` has a class index for each object of the batch, or -1."""
    if known is None:
        return [[None] * len(picture) for picture in batch.pictures]
    legend, indices = known[0], iter(known[1])
    classes = [*zip(legend.names, legend.colours, strict=True), None]
    return [[classes[next(indices)] for _ in range(len(picture))] for picture in batch.pictures]


def predicted_classes(batch: Batch, prediction: Prediction | None) -> Classes:
    known = None if prediction is None else (prediction.model.legend, prediction.labels)
    return classes_by_picture(batch, known)
