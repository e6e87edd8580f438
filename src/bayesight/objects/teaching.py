"""Teaching a finder, from pictures and the files that mark their objects."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from bayesight.errors import EmptyError, InputError, listing
from bayesight.features.regions import measure_objects
from bayesight.io.files import find_pictures, is_vector
from bayesight.io.formats.decoding import without_decoder_warnings
from bayesight.io.products import is_product
from bayesight.objects.batch import Images, unmarked
from bayesight.objects.finding import given
from bayesight.objects.finding.finder import Finder, files_for
from bayesight.objects.finding.lessons import Lesson, learn_lessons
from bayesight.objects.finding.masks import regions_of
from bayesight.objects.finding.reading import grid_of
from bayesight.objects.finding.taught import TaughtFinder
from bayesight.run import Progress, job, option, serial_blas, silent
from bayesight.types import PathLike

# Marks of no more pixels than this are the dots of a pencil, not outlines.
_DOT_AREA = 5


@job
def teach(
    pictures: Images | Sequence[Lesson],
    examples: PathLike | None = None,
    *,
    bands: str | None = None,
    complete: bool = True,
    dinov2: bool | PathLike = False,
    threads: int | None = None,
    progress: Progress = silent,
) -> TaughtFinder:
    """Learn to find objects from a picture or two in which they are outlined or clicked.

    Parameters
    ----------
    pictures
        Pictures and folders of them; or lessons, which bring their own examples.
    examples
        A label image, a mask, polygons or points. For several pictures, a folder of such files
        named like them, or one COCO file. A picture that has none is left out.
    bands
        One or three channels to find objects in. The finder remembers them.
    complete
        Whether the examples mark every object in their pictures.
    dinov2
        Also learn from DINOv2's patch features: True, or a folder with its weights.
    """
    if examples is not None:
        with without_decoder_warnings():
            lessons = list(_lessons(paired_examples(pictures, examples), bands, complete))  # type: ignore[arg-type]
    elif isinstance(pictures, Sequence) and all(isinstance(each, Lesson) for each in pictures):
        lessons = list(pictures)  # type: ignore[arg-type]
    else:
        raise InputError(f"Teaching needs {option('examples')}, which mark the objects.")
    with serial_blas():
        return learn_lessons(lessons, bands, dinov2)


def paired_examples(pictures: Images, examples: PathLike) -> dict[Path, Path]:
    source = Path(examples)
    paths = find_pictures(pictures, is_product)
    paths = [
        p for p in paths if source.resolve() not in (p.resolve(), *p.resolve().parents)
    ] or unmarked(paths)
    if source.is_dir():
        paired = files_for(paths, source)
    elif len(paths) == 1:
        paired = {paths[0]: source}
    else:
        from bayesight.io.vector.annotations import annotated_images  # slow to import

        stems = annotated_images(source)
        paired = {path: source for path in paths if path.stem in stems}
    if not paired:
        raise InputError(
            f"{source} has no examples for {listing(paths)}. Give a folder with a file named like "
            "each picture."
        )
    return paired


def _lessons(paired: dict[Path, Path], bands: str | None, complete: bool) -> Iterator[Lesson]:
    for path, file in paired.items():
        picture = Finder(bands=bands).read(path)
        grid = grid_of(path, (picture.shape[0], picture.shape[1]))
        if is_vector(file):
            from bayesight.io.vector.shapes import read_features  # slow to import

            try:
                shapes = read_features(file, grid, image=path)
            except EmptyError:  # an empty well
                yield Lesson(picture, np.zeros(grid.shape, np.int32), complete=complete)
                continue
            yield Lesson(picture, shapes.instances(grid.window), shapes.clicks - 0.5, (), complete)
            continue
        codes = given.codes_of(file, path, grid)
        labels = codes(grid.window)
        if given.is_plain_mask(codes, grid):
            labels = regions_of(given.mask_of(file, path, grid)(grid.window), split=True)
        marks = measure_objects(picture, labels)
        if len(marks["area"]) and marks["area"].max() <= _DOT_AREA:
            yield Lesson(picture, None, np.column_stack([marks["x"], marks["y"]]), (), complete)
        else:
            yield Lesson(picture, labels, complete=complete)
