"""Rows in the sphered space and along Fisher's directions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bayesight.errors import InputError
from bayesight.io.modelfile import as_model, file_of
from bayesight.io.outputs import check_outputs
from bayesight.io.tables.table import Table
from bayesight.io.tables.tablefile import TableSource, as_table, source_path, table_batches
from bayesight.io.tables.writing import precise
from bayesight.models.discriminant import Discriminant
from bayesight.tables.audit import Audit
from bayesight.tables.model import TableModel
from bayesight.tables.output import write_extended
from bayesight.tables.schema import Schema
from bayesight.types import Array, PathLike


def _coordinates(lda: Discriminant, rows: Array, dimensions: int | None) -> dict[str, Array]:
    most = len(lda.directions)
    if dimensions is not None and not 1 <= dimensions <= most:
        raise InputError(f"This model has {most} Fisher dimensions, so ask for 1 to {most}.")
    spaces = {"fisher": lda.project(rows)[:, :dimensions]}
    if dimensions is None:
        spaces["sphered"] = lda.sphere(rows)
    return {
        f"{space}_{number}": column
        for space, values in spaces.items()
        for number, column in enumerate(values.T, start=1)
    }


def _audit(model: TableModel) -> Audit:
    return Audit(replace(model, schema=Schema(model.schema.numbers)))


def projected_means(
    model: TableModel | PathLike, dimensions: int | None = None
) -> dict[str, Array]:
    """The class means in the columns that `project` gives.

    Parameters
    ----------
    model
        A trained model, or its file.
    dimensions
        Only so many of Fisher's dimensions, and no sphered ones.
    """
    lda = as_model(model, TableModel).discriminant
    return _coordinates(lda, lda.classes.means, dimensions)


def project(
    table: TableSource,
    model: TableModel | PathLike,
    *,
    dimensions: int | None = None,
    force: bool = False,
) -> dict[str, Array]:
    """Columns `fisher_1`... and `sphered_1`... for each row.

    Parameters
    ----------
    table
        A path or `TableFile`; a pandas, polars or Arrow frame; or a mapping of names to columns.
    model
        A trained model, or its file.
    dimensions
        Only so many of Fisher's dimensions, and no sphered ones.
    """
    model = as_model(model, TableModel)
    lda, audit = model.discriminant, _audit(model)
    rows = audit.encode(as_table(table))
    audit.conclude(force)
    return _coordinates(lda, rows, dimensions)


def write_projection(
    table: TableSource,
    model: TableModel | PathLike,
    output: PathLike,
    *,
    dimensions: int | None = None,
    force: bool = False,
    overwrite: bool = False,
) -> list[str]:
    """Write the table's columns and then those of `project`, in constant memory.

    Returns the warnings about the rows.

    Parameters
    ----------
    table, model, output
        As for `classify`.
    dimensions
        Only so many of Fisher's dimensions, and no sphered ones.
    """
    check_outputs([output], [source_path(table), file_of(model)], overwrite)
    model = as_model(model, TableModel)
    lda, audit, notes = model.discriminant, _audit(model), list[str]()

    def projected() -> Iterator[tuple[Table, dict[str, Any]]]:
        for batch in table_batches(table):
            columns = _coordinates(lda, audit.encode(batch), dimensions)
            yield batch, {name: precise(column) for name, column in columns.items()}
        notes.extend(audit.conclude(force))

    write_extended(output, projected(), overwrite, model.codes)
    return notes
