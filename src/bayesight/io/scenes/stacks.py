"""The dates in a folder or a cube, as the parts of one scene."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bayesight.errors import InputError, listing, warn
from bayesight.io.files import images_below
from bayesight.io.pairing import LABEL_WORD
from bayesight.io.products import products_below
from bayesight.io.raster.opening import is_cube, is_folder
from bayesight.io.scenes.dates import date_in


def unstacked(given: Sequence[Any]) -> list[tuple[Any, str]]:
    """Each part with its date, if its place tells that."""
    parts: list[tuple[Any, str]] = []
    for each in given:
        if is_folder(each):
            parts += _dates_below(Path(each)).items()
        elif is_cube(each) and "time" in each.dims:
            parts += _steps(each)
        else:
            parts.append((each, ""))
    return parts


def _steps(cube: Any) -> list[tuple[Any, str]]:
    dates = [date_in(str(time)) for time in cube["time"].values]
    if not all(dates):
        raise InputError("The cube's time coordinate holds no dates.")
    return [(cube.isel(time=step), date) for step, date in enumerate(dates)]


def _dates_below(folder: Path) -> dict[Path, str]:
    """Its products, which state their own dates. Or else its images: the dated, if any are."""
    products, theirs = products_below(folder)
    dated = {file: date for file, date in dated_images(folder).items() if file not in theirs}
    names = {file: file.relative_to(folder).as_posix().lower() for file in dated}
    images = [file for file in dated if not LABEL_WORD.search(names[file])] or list(dated)
    # Date 2 comes before date 10.
    images.sort(key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(20), names[file]))
    kept = products or [file for file in images if dated[file]] or images
    if not kept:
        raise InputError(f"No products or images in {folder}.")
    if left := sorted(dated.keys() - set(kept)):
        cause = "being in no product" if products else "having no date or being named as a mask"
        warn(f"Left out, {cause}: {listing(left, 5)}. To use one, name it beside the folder.")
    return {file: dated.get(file, "") for file in kept}


def dated_images(folder: Path) -> dict[Path, str]:
    """The date in each image's name, or else in its path below the folder; or ""."""
    return {
        file: date_in(file.stem)
        or date_in(path := file.relative_to(folder).as_posix())
        or date_in(path, or_month=True)
        for file in images_below(folder)
    }
