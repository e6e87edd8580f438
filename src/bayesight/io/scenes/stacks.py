"""The dates in a folder or a cube, as the parts of one scene."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bayesight.errors import InputError, listing, warn
from bayesight.io.files import images_below
from bayesight.io.pairing import LABEL_WORD
from bayesight.io.products import products_below
from bayesight.io.raster.opening import is_cube, is_folder
from bayesight.io.scenes.bands import quality_kind
from bayesight.io.scenes.dates import date_in


def unstacked(given: Sequence[Any]) -> tuple[list[tuple[Any, str]], dict[str, Path]]:
    """Each part with its date, if its place tells that; and the quality band of any date."""
    parts: list[tuple[Any, str]] = []
    qualities: dict[str, Path] = {}
    for each in given:
        if is_folder(each):
            found = _dates_below(Path(each)).items()
            qualities |= {date: file for file, date in found if quality_kind(file.stem)}
            parts += [(file, date) for file, date in found if not quality_kind(file.stem)]
        elif is_cube(each) and "time" in each.dims:
            parts += _steps(each)
        else:
            parts.append((each, ""))
    return parts, qualities


def _steps(cube: Any) -> list[tuple[Any, str]]:
    dates = [date_in(str(time)) for time in cube["time"].values]
    if not all(dates):
        raise InputError("The cube's time coordinate holds no dates.")
    return [(cube.isel(time=step), date) for step, date in enumerate(dates)]


def _dates_below(folder: Path) -> dict[Path, str]:
    """Each product, which states its own date; or if there are none, each image with its date."""
    products, _ = products_below(folder)
    if products:
        return dict.fromkeys(products, "")
    dated = dated_images(folder)
    names = {file: file.relative_to(folder).as_posix().lower() for file in dated}
    kept = {
        file: date for file, date in dated.items() if date and not LABEL_WORD.search(names[file])
    }
    if not kept:
        raise InputError(
            f"Nothing in {folder} has a date. Each date is a product, or files with the date in "
            "their own name or their folder's, year first: 20220413 or 2022-04-13."
        )
    if left := [file for file in dated if file not in kept]:
        warn(
            f"Left out, having no date or being named as a mask: {listing(left, 5)}. To use one "
            "as a band, name it beside the folder."
        )
    return kept


def dated_images(folder: Path) -> dict[Path, str]:
    """The date in each image's name, or else in its path below the folder; or ""."""
    return {
        file: date_in(file.stem)
        or date_in(path := file.relative_to(folder).as_posix())
        or date_in(path, or_month=True)
        for file in images_below(folder)
    }
