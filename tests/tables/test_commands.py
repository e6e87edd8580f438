import json

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from bayesight import tables
from bayesight.errors import OutputError
from bayesight.io.tables import tablefile
from tests.rows import fruit


@pytest.fixture
def table(run, tmp_path, monkeypatch):
    """Run `bayesight table` in a folder that has train.csv, new.csv and an LDA model."""
    monkeypatch.chdir(tmp_path)
    fruit().to_csv("train.csv", index=False)
    fruit(seed=1).to_csv("new.csv", index=False)
    tables.train("train.csv", "kind", method="lda").save("lda.model")
    return lambda line, **options: run("table", *line.split(), **options)


def test_train_then_classify(table, run):
    trained = json.loads(table("train train.csv --label KIND -o m --json").stdout)
    result = json.loads(table("classify new.csv --model m -o out.csv --json").stdout)
    out = pd.read_csv("out.csv")
    added = ["predicted", "confidence", "p_apple", "p_pear", "p_plum"]
    assert list(out) == [*fruit(), *added]
    pd.testing.assert_frame_equal(out.drop(columns=added), fruit(seed=1))
    np.testing.assert_allclose(out.filter(like="p_").sum(axis=1), 1, atol=1e-6)
    assert result["against_labels"]["accuracy"] == np.mean(out.predicted == out.kind) > 0.95
    assert result["counts"] == out.predicted.value_counts().to_dict()
    assert trained["held_out"]["accuracy"] > 0.95
    assert "boosted trees" in run("inspect", "m").stdout
    assert json.loads(run("inspect", "lda.model", "--json").stdout)["features"] == [
        "mass",
        "length",
    ]


def test_batches_decimal_commas_and_workbooks_change_nothing(table, monkeypatch):
    table("classify new.csv --model lda.model -o a.csv")
    monkeypatch.setattr(tablefile, "BATCH_CELLS", 100)
    fruit(seed=1).to_csv("german.csv", index=False, sep=";", decimal=",")
    fruit(seed=1).to_excel("new.xlsx", index=False)
    for name in ("german.csv", "new.xlsx"):
        table(f"classify {name} --model lda.model -o b.csv --overwrite")
        pd.testing.assert_frame_equal(pd.read_csv("a.csv"), pd.read_csv("b.csv"))


def test_costs_abstaining_and_discriminants(table, tmp_path):
    pd.DataFrame({"mass": np.linspace(60, 150, 40), "length": 7.5, "skin": "red"}).to_csv(
        "line.csv"
    )
    (tmp_path / "costs.csv").write_text(",apple,pear,plum\npear,500,0,500\n")
    base = "classify line.csv --model lda.model --overwrite"
    table(f"{base} -o plain.csv --discriminants")
    table(f"{base} -o costly.csv --costs costs.csv")
    table(f"{base} -o sure.csv --abstain 0.99")
    plain, costly, sure = (pd.read_csv(f"{name}.csv") for name in ("plain", "costly", "sure"))
    odds = np.exp(plain.d_apple - plain.d_pear)
    np.testing.assert_allclose(odds, plain.p_apple / plain.p_pear, rtol=1e-5)
    wary = 500 * plain.p_pear > plain[["p_apple", "p_plum"]].max(axis=1)
    assert (wary & (plain.predicted != "pear")).any()
    assert (costly.predicted == "pear").equals(wary)
    assert sure.predicted.isna().equals(plain.confidence < 0.99)


def test_formulas_stay_text_and_old_answers_make_way(table):
    fruit().assign(kind=["=1+1", "@b", "-1"] * 30, predicted="+A1").to_csv("odd.csv", index=False)
    table("train odd.csv --label kind --ignore predicted --method qda -o m")
    table("classify odd.csv --model m -o out.csv")
    out = pd.read_csv("out.csv", dtype=str)
    assert set(out.kind) == set(out.predicted) == {"'=1+1", "'@b", "-1"}
    assert set(out.input_predicted) == {"'+A1"}


def test_refusals_leave_no_output(table, tmp_path):
    fruit().assign(mass=[*range(89), "oops"]).to_csv("bad.csv", index=False)
    before = sorted(tmp_path.iterdir())
    for line, message in {
        "classify bad.csv --model lda.model -o out.csv": "row 91, column 'mass' holds 'oops'",
        "classify new.csv --model lda.model -o new.csv --overwrite": "also an input",
        "classify new.csv --model train.csv -o out.csv": "not a bayesight model",
        "classify new.csv --model lda.model -o out.csv --explain 92 --report r.html": "no row 92",
        "classify new.csv --model lda.model -o out.csv --costs fig=2": "no class 'fig'",
        "train train.csv --label sort -o m": "no column 'sort'",
        "train train.csv --label kind -o lda.model": "already exists",
        "project new.csv --model lda.model -o out.csv --dimensions 3": "1 to 2",
        "threshold --model lda.model": "one column of numbers and two classes",
    }.items():
        assert message in table(line, fails=True).stderr
    assert sorted(tmp_path.iterdir()) == before


def test_in_a_projection_the_nearest_mean_is_lda(table):
    table("project new.csv --model lda.model -o out.csv --means means.csv --report r.html")
    out, means = pd.read_csv("out.csv"), pd.read_csv("means.csv")
    numbers_only = tables.train("train.csv", "kind", method="lda", ignore=["skin"])
    expected = tables.predict("new.csv", numbers_only).predicted
    for space in ("sphered", "fisher"):
        points, centres = (frame.filter(like=space).to_numpy() for frame in (out, means))
        scores = (
            np.log(means.prior.to_numpy()) - np.sum((points[:, None] - centres) ** 2, axis=2) / 2
        )
        assert means["class"][scores.argmax(axis=1)].tolist() == expected.tolist()


def test_clusters_find_the_kinds(table):
    result = json.loads(table("cluster train.csv -o out.csv --json --report r.html").stdout)
    out = pd.read_csv("out.csv")
    assert (result["k"], result["features"]) == (3, ["mass", "length"])
    assert adjusted_rand_score(out.kind, out.cluster) > 0.9


def test_kmeans_and_the_search_take_the_options_of_pixels(table):
    table("cluster train.csv -o out.csv --method kmeans -k 3 --restarts 8")
    out, numbers = pd.read_csv("out.csv"), fruit()[["mass", "length"]]
    peer = KMeans(3, n_init=8, random_state=0).fit((numbers - numbers.mean()) / numbers.std())
    assert adjusted_rand_score(peer.labels_, out.cluster) == 1
    assert list(out) == [*fruit(), "cluster"]
    result = json.loads(table("cluster train.csv -o two.csv --most 2 --json").stdout)
    sizes = pd.read_csv("two.csv").cluster.value_counts().to_dict()
    assert {each["id"]: each["rows"] for each in result["clusters"]} == sizes
    assert len(sizes) == 2
    again = tables.cluster("two.csv", k=2)
    assert again.features == ("mass", "length")
    with pytest.raises(OutputError, match="also an input"):
        again.write("two.csv", overwrite=True)


def test_a_threshold_is_where_the_answers_change(table, tmp_path):
    fruit().query("kind != 'plum'").to_csv("two.csv", index=False)
    assert (
        "pear below" in table("train two.csv --label kind --use mass -o m --report r.html").stdout
    )
    (cut,) = json.loads(table("threshold --model m --costs pear=5 --json").stdout)["thresholds"]
    near = {"mass": np.array([cut - 1e-6, cut + 1e-6])}
    found = tables.predict(near, tables.TableModel.load("m"), costs="pear=5")
    assert found.predicted.tolist() == ["pear", "apple"]
    page = (tmp_path / "r.html").read_text()
    assert all(text in page for text in ("ROC of", "two kinds of error", "10 times dearer"))


def test_the_report_explains_and_keeps_names_as_text(table, tmp_path):
    fruit(15).assign(kind=["<script>", "$b", "_c"] * 5).to_csv("odd.csv", index=False)
    table("train odd.csv --label kind -o m")
    table("classify odd.csv --model m -o out.csv --explain 5 --report r.html")
    page = (tmp_path / "r.html").read_text()
    assert "<script>" not in page
    assert "Row 5: the evidence for &lt;script&gt;" in page.partition("<h2>Least certain")[0]
    assert all(text in page for text in ("Sphered and Fisher", "discriminant table", "The blend"))


def test_a_cost_file_is_an_input_and_is_never_replaced(table, tmp_path):
    (tmp_path / "costs.csv").write_text(costs := "true,apple,pear\napple,0,5\npear,1,0\n")
    line = "classify new.csv --model lda.model --costs costs.csv -o costs.csv --overwrite"
    assert "also an input" in table(line, fails=True).stderr
    assert (tmp_path / "costs.csv").read_text() == costs


def test_an_output_is_what_its_name_says(table):
    table("classify new.csv --model lda.model -o out.tsv")
    assert "predicted" in pd.read_csv("out.tsv", sep="\t")
    refusal = table("classify new.csv --model lda.model -o out.xls", fails=True)
    assert ".parquet or .xlsx" in refusal.stderr


@pytest.mark.parametrize("spelling", ["{:.2f} g", "${:,.2f}", "{:.2f}°C"])
def test_numbers_with_units_are_named_as_such(table, spelling):
    fruit().assign(mass=fruit().mass.map(spelling.format)).to_csv("units.csv", index=False)
    result = table("train units.csv --label kind --method lda -o m", fails=True)
    assert "'mass' of units.csv holds numbers with a unit" in result.stderr


def test_one_wild_training_row_does_not_hide_other_units(table):
    few = fruit().groupby("kind").head(6).reset_index(drop=True)
    few.assign(flaws=[1000.0, *np.linspace(0, 0.01, len(few) - 1)]).to_csv("few.csv", index=False)
    new = fruit(seed=1).assign(flaws=0.005)
    new.assign(mass=new.mass * 100).to_csv("other.csv", index=False)
    table("train few.csv --label kind -o m")
    assert "fit no class" in table("classify other.csv --model m -o out.csv", fails=True).stderr


def test_a_shift_that_most_rows_share_is_noticed(table):
    model, names = tables.TableModel.load("lda.model"), ["mass", "length"]
    outline = model.geometry.outline
    step = np.linalg.cholesky(outline.covariances[0])[:, 0]
    line = outline.means.mean(axis=0) + np.linspace(0, 50, 5000)[:, None] * step
    nearest = outline.squared_distances(line).min(axis=1)
    rows = line[(nearest > 31) & (nearest < 4 * model.geometry.usual_distance)][:6]
    fruit().head(6).assign(**dict(zip(names, rows.T, strict=True))).to_csv("s.csv", index=False)
    assert "unlike those" in table("classify s.csv --model lda.model -o a.csv").stderr
    assert "unlike those" not in table("classify new.csv --model lda.model -o b.csv").stderr
