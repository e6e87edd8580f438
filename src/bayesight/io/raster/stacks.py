"""The dates in a folder, as the files or products of one scene."""

from pathlib import Path

from bayesight.errors import InputError, listing, warn
from bayesight.io.files import images_below
from bayesight.io.pairing import LABEL_WORD
from bayesight.io.products import products_below
from bayesight.io.raster.dates import date_in


def dates_below(folder: Path) -> dict[Path, str]:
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
