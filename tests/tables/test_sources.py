"""The same rows give the same model and answers, wherever they are kept."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from bayesight import tables
from bayesight.errors import InputError
from tests.rows import fruit


def rows(seed=0):
    frame = fruit(seed=seed).drop(columns="fruit_id")
    frame["grade"] = pd.Categorical(np.arange(90) % 4 * 10)
    frame["picked"] = pd.to_datetime(["2024-01-02", "2024-03-15"] * 45)
    frame["ripe"] = np.arange(90) % 5 == 0
    frame.loc[3, ["mass", "skin"]] = None
    return frame


def saved(frame, path):
    frame.to_parquet(path)
    return path


SOURCES = {
    "parquet": lambda frame, folder: saved(frame, folder / "t.parquet"),
    "arrow": lambda frame, _: pa.Table.from_pandas(frame),
    "polars": lambda frame, _: pl.from_pandas(frame.astype({"grade": str})).cast(
        {"grade": pl.Categorical}
    ),
    "columns": lambda frame, _: (
        pl.from_pandas(frame.astype({"grade": str})).cast({"grade": pl.Categorical}).to_dict()
    ),
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_is_read_as_pandas_is(tmp_path, source):
    expected = tables.train(rows(), "kind", method="qda")
    assert expected.schema.categories["grade"] == ("0", "10", "20", "30")
    model = tables.train(SOURCES[source](rows(), tmp_path), "kind", method="qda")
    assert model.schema.features == expected.schema.features
    found = tables.predict(SOURCES[source](rows(1), tmp_path), expected)
    assert_allclose(found.probabilities, tables.predict(rows(1), model).probabilities)


@pytest.mark.parametrize(
    ("suffix", "load"),
    [
        ("parquet", pd.read_parquet),
        ("xlsx", partial(pd.read_excel, engine="openpyxl")),
        ("csv", pd.read_csv),
    ],
)
@pytest.mark.parametrize("given", ["parquet", "csv"])
def test_an_output_is_what_its_extension_says(tmp_path, suffix, load, given):
    model, new = tables.train(rows(), "kind", method="lda"), rows(1)
    getattr(new, f"to_{given}")(tmp_path / f"in.{given}", index=False)
    tables.classify(tmp_path / f"in.{given}", model, tmp_path / f"out.{suffix}")
    written = load(tmp_path / f"out.{suffix}")
    assert_allclose(written.mass, new.mass, rtol=1e-14)
    assert_allclose(written.confidence, tables.predict(new, model).confidence, rtol=1e-6)
    assert pd.to_datetime(written.picked).tolist() == new.picked.tolist()


def test_a_damaged_parquet_file_is_named(tmp_path):
    path = saved(rows(), tmp_path / "t.parquet")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"t\.parquet as Parquet"):
        tables.train(path, "kind")


def test_a_frame_s_own_types_come_out_as_they_went_in(tmp_path):
    frame = rows().assign(
        order_id=pd.array([2**60 + 1] * 89 + [None], "Int64"),
        seen=pd.Timestamp("2024-01-02 10:00", tz="Europe/Oslo"),
        notes=pd.array(["12"] * 90, "string"),
    )
    model = tables.train(frame, "kind", method="lda", use=["mass", "ripe"])
    tables.classify(frame.astype({"ripe": int}), model, tmp_path / "out.parquet")
    written = pl.read_parquet(tmp_path / "out.parquet")
    assert written.select("order_id", "seen", "notes").row(0) == (2**60 + 1, frame.seen[0], "12")
    assert_allclose(written["confidence"], tables.predict(frame, model).confidence)
