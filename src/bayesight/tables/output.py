"""Writing a table's own columns with new ones beside them."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from bayesight.io.tables.columns import TEXT, is_text
from bayesight.io.tables.table import Table
from bayesight.io.tables.writing import table_output
from bayesight.types import PathLike


def write_extended(
    path: PathLike,
    batches: Iterable[tuple[Table, Mapping[str, Any]]],
    overwrite: bool = False,
    codes: Collection[str] = (),
) -> None:
    """Stream batches, each with its new columns, to a file. Text in `codes` stays text."""
    remaining = iter(batches)
    first = next(remaining)
    with table_output(path, _header(first[0].names, list(first[1])), overwrite) as writer:
        for table, added in chain([first], remaining):
            kept = {own for own in map(table.find, codes) if own and is_text(table.column(own))}
            own = (
                table.column(n).cast(TEXT) if n in kept else table.copied(n) for n in table.names
            )
            writer.columns([*own, *added.values()])


def _header(own: Sequence[str], added: Sequence[str]) -> list[str]:
    """Scripts rely on the added names, so it is the input's column that makes way."""
    header = [*own, *added]
    for index, name in enumerate(own):
        while name in added and header.count(header[index]) > 1:
            header[index] = f"input_{header[index]}"
        if name in added:
            logging.getLogger("bayesight").info(
                f"The input's {name} is written as {header[index]}."
            )
    return header
