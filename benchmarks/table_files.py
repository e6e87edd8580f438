"""500,000 dry beans with LDA, from file to file, beside pandas with scikit-learn.

python -m benchmarks.table_files DATA
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.measure import BAYESIGHT, machine, usage

ROWS = 500_000
_PEER = """
import sys, pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
known, table, out = sys.argv[1:]
known, kind = pd.read_csv(known), out.rpartition(".")[2]
labels, new = known.pop("Class"), getattr(pd, "read_" + kind)(table)
model = LinearDiscriminantAnalysis().fit(known, labels)
shares = model.predict_proba(new[known.columns])
new["predicted"], new["confidence"] = model.classes_[shares.argmax(axis=1)], shares.max(axis=1)
new[["p_" + name for name in model.classes_]] = shares
getattr(new, "to_" + kind)(out, index=False)
"""
_CONVERT = "import sys, pandas; pandas.read_csv(sys.argv[1]).to_parquet(sys.argv[2])"


def main(data: Path) -> None:
    known, new = (data / "tables" / "dry-bean" / f"{part}.csv" for part in ("train", "test"))
    header, *lines = new.read_text().splitlines(keepends=True)
    print(machine())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "in.csv").open("w") as file:
            file.writelines([header, *(lines[n % len(lines)] for n in range(ROWS))])
        usage([sys.executable, "-c", _CONVERT, folder / "in.csv", folder / "in.parquet"])
        model = folder / "lda.model"
        usage(
            [
                *BAYESIGHT,
                "table",
                "train",
                known,
                "--label",
                "Class",
                "--method",
                "lda",
                "-o",
                model,
            ]
        )
        for kind in ("csv", "parquet"):
            table, out = folder / f"in.{kind}", folder / f"out.{kind}"
            ours = usage([*BAYESIGHT, "table", "classify", table, "--model", model, "-o", out])
            theirs = usage([sys.executable, "-c", _PEER, known, table, out])
            for who, used in (("bayesight", ours), ("pandas", theirs)):
                times = f"{used.seconds:5.2f} s {used.cpu_seconds:5.2f} CPU s"
                print(f"{kind:8} {who:10} {times} {used.megabytes:5.0f} MB")
            print(f"{kind:8} {theirs.cpu_seconds / ours.cpu_seconds:.1f} times the speed, by CPU")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
