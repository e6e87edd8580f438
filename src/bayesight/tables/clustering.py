"""Groups in a table that has no labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesight.errors import InputError, listing, warn
from bayesight.io.outputs import check_outputs
from bayesight.io.tables.table import Table
from bayesight.io.tables.tablefile import TableSource, as_table, source_path
from bayesight.models.decision import Decision
from bayesight.models.rules import Naming
from bayesight.run import Progress, job, silent
from bayesight.tables.output import write_extended
from bayesight.tables.schema import ColumnChoice, Schema, infer_schema
from bayesight.types import Array, PathLike

if TYPE_CHECKING:
    from bayesight.models.mixture.clusters import Mixture

_ROWS_AT_ONCE = 2**14


@dataclass(frozen=True, eq=False)
class Clustering:
    """The clusters of a table's rows."""

    table: Table
    features: tuple[str, ...]
    rows: Array
    mixture: Mixture
    responsibilities: Array
    """(rows, clusters)"""
    notes: tuple[str, ...] = ()
    file: PathLike | None = None
    """Where the table came from."""

    @property
    def explanation(self) -> str:
        from bayesight.learning.clusters import explain_clusters

        others = f" Passed through: {listing(self.passed_through)}." * bool(self.passed_through)
        return (
            f"{explain_clusters(self.mixture, 'rows')} Columns: {listing(self.features)}.{others}"
        )

    @property
    def counts(self) -> Array:
        return np.bincount(self.responsibilities.argmax(axis=1), minlength=len(self.mixture))

    @property
    def passed_through(self) -> list[str]:
        return [name for name in self.table.names if name not in self.features]

    def columns(self, rows: slice = slice(None)) -> dict[str, Any]:
        """`cluster`, counted from 1, and but for k-means `confidence` and `p_<cluster>`."""
        from bayesight.models.mixture.clusters import KMEANS

        shares = self.responsibilities[rows]
        labels, confidence = Decision().decide(shares)
        if self.mixture.covariance == KMEANS:
            return {"cluster": labels + 1}
        named = {f"p_{number}": column for number, column in enumerate(shares.T, start=1)}
        return {"cluster": labels + 1, "confidence": confidence, **named}

    def describe(self) -> dict[str, Any]:
        pairs = enumerate(zip(self.counts.tolist(), self.mixture.describe_clusters(), strict=True))
        return self.mixture.describe_fit() | {
            "features": self.features,
            "counts": self.counts,
            "clusters": [{"id": k + 1, "rows": count, **own} for k, (count, own) in pairs],
            "warnings": self.notes,
        }

    def write(self, output: PathLike, overwrite: bool = False) -> None:
        """The table's own columns and then `columns`."""
        check_outputs([output], [self.file], overwrite)
        parts = (slice(n, n + _ROWS_AT_ONCE) for n in range(0, len(self.rows), _ROWS_AT_ONCE))
        write_extended(output, ((self.table.take(p), self.columns(p)) for p in parts), overwrite)


@job
def cluster(
    table: TableSource,
    k: int | None = None,
    *,
    method: str = "mixture",
    covariance: str = "auto",
    most: int = 10,
    restarts: int = 4,
    seed: int = 0,
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    progress: Progress = silent,
) -> Clustering:
    """Fit `k` clusters, or up to `most` by BIC, to the columns of numbers.

    Parameters
    ----------
    table
        A path or `TableFile`; a pandas, polars or Arrow frame; or a mapping of names to columns.
    k
        How many clusters. By default BIC chooses, also for "kmeans".
    method
        "mixture" or "kmeans", which standardises the columns.
    covariance
        The form of the clusters' covariances; "auto" lets BIC choose.
    most
        The most clusters to try.
    restarts
        How many starting points to try.
    seed
        The same seed gives the same clusters.
    ignore
        Columns not to use.
    use
        The only columns to use, whatever they look like.
    """
    from bayesight.learning.clusters import search_clusters  # loads the compiler

    file, table = source_path(table), as_table(table)
    inferred = infer_schema(table, ColumnChoice(ignore, use))
    features, notes = inferred.schema.numbers, list(inferred.warnings)
    if not features:
        raise InputError(" ".join([f"{table.source} has no column of numbers to cluster.", *notes]))
    rows, naming = Schema(features).encode(table), Naming((), features, "rows", "columns")
    if (blank := np.isnan(rows).all(axis=1)).any():
        lines = listing(table.lines[blank], most=8)
        notes.append(f"With no numbers, these follow the clusters' weights alone: row {lines}.")
    inferred.name_identifiers()
    for note in notes:
        warn(note)
    mixture = search_clusters(
        rows,
        k,
        naming,
        method=method,
        covariance=covariance,
        most=most,
        restarts=restarts,
        seed=seed,
    )
    shares = mixture.responsibilities(rows)
    return Clustering(table, features, rows, mixture, shares, (*notes, *mixture.repairs), file)
