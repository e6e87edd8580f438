import numpy as np
import pandas as pd

from tests.guides import run_examples
from tests.rows import LONG, ROUND, fruit, save_tray


def test_the_tables_guide(tmp_path, run):
    beans, new = (fruit(seed=seed).rename(columns={"kind": "variety"}) for seed in (0, 1))
    beans.to_csv(tmp_path / "beans.csv", index=False)
    new.to_excel(tmp_path / "new.xlsx", index=False)
    for name in ("new.csv", "unlabelled.csv"):
        new.drop(columns="variety").to_csv(tmp_path / name, index=False)
    variables = run_examples("docs/tables.md", tmp_path, run)
    for table in (variables["new"], pd.read_csv(tmp_path / "classified.csv")):
        assert np.mean(table.predicted == new.variety) > 0.95


def test_the_objects_guide(tmp_path, run):
    save_tray(tmp_path / "sorted/round/a.png", [ROUND] * 5, seed=1)
    save_tray(tmp_path / "sorted/long/a.png", [LONG] * 5, seed=2)
    save_tray(tmp_path / "trays/a.png", [ROUND, LONG, LONG])
    save_tray(tmp_path / "tray.png", [ROUND, LONG, LONG])
    (tmp_path / "clicks").mkdir()
    (tmp_path / "clicks/a.csv").write_text("x,y\n20,20\n60,20\n100,20\n")
    variables = run_examples("docs/objects.md", tmp_path, run)
    assert sorted(variables["names"]) == ["long", "long", "round"]
    assert pd.read_csv(tmp_path / "counts.csv").n_long.tolist() == [2]
    assert pd.read_csv(tmp_path / "totals.csv").total.tolist() == [3]


def test_the_decisions_guide(tmp_path, run):
    lengths = np.random.default_rng(0).normal([50, 60] * 30, 4)
    fish = pd.DataFrame({"length": lengths, "species": ["salmon", "bass"] * 30})
    fish.to_csv(tmp_path / "fish.csv", index=False)
    assert run_examples("docs/decisions.md", tmp_path, run)["labels"].tolist() == [0, -1, 1]
