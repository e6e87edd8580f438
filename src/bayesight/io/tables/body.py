"""The body of a CSV at Arrow's speed, for as long as each line is one plain row."""

import os
from collections.abc import Generator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from bayesight.io.tables.columns import CELLS, raw_bytes, to_numpy
from bayesight.io.tables.table import Table
from bayesight.types import PathLike

BLOCK_BYTES = 2**21


def regular_rows(
    path: PathLike, encoding: str, separator: str, form: Table, width: int, line: int
) -> Generator[Table, None, int | None]:
    """Batches like `form`, from this line on. `width` counts the unnamed, empty columns too.

    Returns the line from which Python's own reader must go on, if there is one. That reader counts
    the lines within cells, takes rows of other widths, and names a stray quote.
    """
    names = list(map(str, range(width)))
    reading = csv.ReadOptions(
        use_threads=False,
        block_size=BLOCK_BYTES,
        skip_rows=line - 1,
        column_names=names,
        encoding=encoding.removesuffix("-sig"),
    )
    parsing = csv.ParseOptions(
        delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
    )
    converting = csv.ConvertOptions(column_types=dict.fromkeys(names, CELLS), check_utf8=False)
    try:
        with csv.open_csv(os.fspath(path), reading, parsing, converting) as batches:
            for batch in batches:
                named, spare = batch.columns[: len(form.names)], batch.columns[len(form.names) :]
                texts = list(map(raw_bytes, named))
                if any(map(raw_bytes, spare)) or any(map(_is_irregular, texts)):
                    return line
                if not all(map(bytes.isascii, texts)):
                    batch.validate(full=True)
                pairs = zip(named, texts, strict=True)
                columns = [pc.ascii_ltrim(own, " ") if b" " in text else own for own, text in pairs]
                table = replace(form, columns=columns, lines=line + np.arange(len(batch)))
                if len(table := _without_blank_rows(table)):
                    yield table
                line += len(batch)
    except (pa.ArrowException, UnicodeError):
        return line
    return None


def _is_irregular(text: bytes) -> bool:
    """Arrow keeps the quotes round a cell if a space comes before them."""
    return b"\n" in text or b"\r" in text or (b'"' in text and b' "' in text)


def _without_blank_rows(table: Table) -> Table:
    blank = np.ones(len(table), bool)
    for column in table.columns:
        blank &= to_numpy(pc.binary_length(column)) == 0
        if not blank.any():
            return table
    return table.take(~blank)
