"""What the default model of tables costs, in CPU seconds, on wide and on categorical tables.

python -m benchmarks.table_default DATA
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from bayesight import tables
from benchmarks.measure import BAYESIGHT, fastest, machine, usage
from benchmarks.tables import print_table

ROWS = 200_000


def classifying(data, name, folder):
    known, new = (data / "tables" / name / f"{part}.csv" for part in ("train", "test"))
    model, table = folder / f"{name}.model", folder / f"{name}.csv"
    trained = usage([*BAYESIGHT, "table", "train", known, "--label", "class", "-o", model])
    header, *lines = new.read_text().splitlines(keepends=True)
    with table.open("w") as file:
        file.writelines([header, *(lines[n % len(lines)] for n in range(ROWS))])
    command = [*BAYESIGHT, "table", "classify", table, "--model", model, "--overwrite"]
    whole = usage([*command, "-o", folder / "out.csv"]).cpu_seconds
    found = tables.predict(new, model)
    rows = np.tile(found.rows, (20, 1))
    alone = fastest(lambda: found.model.likelihood.log_likelihood(rows), 2)
    return [name, trained.cpu_seconds, ROWS / whole / 1000, len(rows) / alone / 1000]


def training(columns, folder):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=600)
    rows = rng.normal(size=(600, columns)) + 0.3 * rng.normal(size=(3, columns))[labels]
    pd.DataFrame(rows.round(3)).add_prefix("w").assign(y=labels).to_csv(
        folder / "t.csv", index=False
    )
    command = [*BAYESIGHT, "table", "train", folder / "t.csv", "--label", "y", "--overwrite"]
    plain, reported = (
        usage([*command, "-o", folder / "t.model", *more]).cpu_seconds
        for more in ([], ["--report", folder / "t.html"])
    )
    return [f"600 x {columns}", plain, reported, reported / plain]


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        rates = [classifying(Path(sys.argv[1]), name, Path(scratch)) for name in ("splice", "fars")]
        speeds = [f"Thousand rows a second, {how}" for how in ("file to file", "in memory")]
        print_table(["Table", "Training", *speeds], rates)
        costs = [training(columns, Path(scratch)) for columns in (200, 900)]
        print_table(["Table", "Training", "With a report", "Ratio"], costs)
