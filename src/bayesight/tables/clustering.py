"""Groups in a table that has no labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesight.errors import InputError, warn
from bayesight.io.table import Table
from bayesight.io.tablefile import TableSource, as_table
from bayesight.models.decision import Decision
from bayesight.models.rules import Naming
from bayesight.progress import Progress, silent
from bayesight.tables.output import write_extended
from bayesight.tables.schema import ColumnChoice, Schema, infer_schema
from bayesight.types import Array, PathLike

if TYPE_CHECKING:
    from bayesight.models.mixture import Mixture

_ROWS_AT_ONCE = 2**14


@dataclass(frozen=True, eq=False)
class Clustering:
    table: Table
    features: tuple[str, ...]
    rows: Array
    mixture: Mixture
    responsibilities: Array
    """(rows, clusters)"""

    @property
    def counts(self) -> Array:
        return np.bincount(self.responsibilities.argmax(axis=1), minlength=len(self.mixture))

    @property
    def passed_through(self) -> list[str]:
        return [name for name in self.table.names if name not in self.features]

    def columns(self, rows: slice = slice(None)) -> dict[str, Any]:
        """`cluster`, counted from 1, `confidence` and `p_<cluster>`."""
        shares = self.responsibilities[rows]
        labels, confidence = Decision().decide(shares)
        named = {f"p_{number}": column for number, column in enumerate(shares.T, start=1)}
        return {"cluster": labels + 1, "confidence": confidence, **named}

    def write(self, output: PathLike, overwrite: bool = False) -> None:
        """The table's own columns and then `columns`, as a CSV."""
        parts = (slice(n, n + _ROWS_AT_ONCE) for n in range(0, len(self.rows), _ROWS_AT_ONCE))
        write_extended(output, ((self.table.take(p), self.columns(p)) for p in parts), overwrite)


def cluster(
    table: TableSource,
    clusters: int | None = None,
    *,
    covariance: str = "auto",
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    seed: int = 0,
    progress: Progress = silent,
) -> Clustering:
    """Fit a Gaussian mixture to the columns of numbers; BIC picks how many `clusters` if none."""
    from bayesight.models.mixture import fit_mixture  # loads the compiler

    table = as_table(table)
    features = infer_schema(table, ColumnChoice(ignore, use)).schema.numbers
    if not features:
        raise InputError(f"{table.source} has no column of numbers to cluster.")
    rows, naming = Schema(features).encode(table), Naming((), features, "rows", "columns")
    mixture = fit_mixture(rows, clusters, covariance, seed=seed, naming=naming, progress=progress)
    for repair in mixture.repairs:
        warn(repair)
    return Clustering(table, features, rows, mixture, mixture.responsibilities(rows))
