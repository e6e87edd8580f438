"""The cells of a workbook's sheet, as the text that a CSV of it would hold."""

import itertools
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesight.errors import InputError, listing
from bayesight.io.tables.cells import as_text, decimal_mark
from bayesight.io.tables.layout import HEAD_ROWS, Row
from bayesight.types import PathLike

if TYPE_CHECKING:
    from python_calamine import CalamineSheet


def workbook_rows(
    path: PathLike, title: str | None, decimal: str | None, cure: str
) -> tuple[Iterator[Row], str | None]:
    """The rows, and their decimal mark: that stated, or that of any numbers held as text."""
    has_merges = Path(path).suffix.lower() != ".ods"  # calamine cannot tell for those
    sheet = _sheet(path, title, has_merges, cure)
    if sheet.start is None:
        return iter(()), decimal
    values = _unmerged(sheet, sheet.start[1]) if has_merges else sheet.iter_rows()
    head = list(itertools.islice(values, HEAD_ROWS))
    mark = decimal or decimal_mark(v for row in head for v in row if isinstance(v, str))

    def text(value: object) -> str:
        return (
            as_text(value).replace(".", mark or ".") if isinstance(value, float) else as_text(value)
        )

    return enumerate(([*map(text, row)] for row in itertools.chain(head, values)), start=1), mark


def _sheet(path: PathLike, title: str | None, has_merges: bool, cure: str) -> "CalamineSheet":
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with CalamineWorkbook.from_path(path) as book:
            titles = book.sheet_names
            # A spreadsheet program allows no two names that differ only in case.
            title = title and {each.lower(): each for each in titles}.get(title.lower(), title)
            if title is not None and title not in titles:
                raise InputError(f"{path} has no sheet {title!r}, only {listing(titles)}.")
            shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            wanted = [
                each.name for each in book.sheets_metadata if (each.typ, each.visible) == shown
            ]
            wanted = [title] if title else wanted
            sheets = (book.get_sheet_by_name(t, load_merged_cells=has_merges) for t in wanted)
            sheet = next(
                (s for s in sheets if min(s.height, s.width) > 1 or len(wanted) == 1), None
            )
    except CalamineError as error:
        raise InputError(f"Cannot read the workbook {path} ({error}).") from error
    if sheet is None:
        raise InputError(f"No sheet of {path} looks like a table: {listing(titles)}. {cure}")
    if title is None and len(titles) > 1:
        logging.getLogger("bayesight").info(
            f"{path}: reading the sheet {sheet.name!r} of {listing(titles)}."
        )
    return sheet


def _unmerged(sheet: "CalamineSheet", first_column: int) -> Iterator[list[Any]]:
    """A cell merged over several rows belongs to each, but only the first holds its value.

    Calamine's rows start at the top of the sheet, but at the first column that is used.
    """
    starting: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        if bottom > top and 0 <= left - first_column < sheet.width:
            starting.setdefault(top, []).append((left - first_column, bottom))
    held: dict[int, tuple[Any, int]] = {}
    for index, row in enumerate(sheet.iter_rows()):
        for column, (value, bottom) in held.items():
            if index <= bottom:
                row[column] = value
        held.update({column: (row[column], bottom) for column, bottom in starting.get(index, ())})
        yield row
