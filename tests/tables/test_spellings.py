"""Levels and dates that a spreadsheet has spelled in another way."""

import numpy as np
import pandas as pd
import pytest

from bayesight import tables
from bayesight.errors import BayesightWarning, InputError
from bayesight.tables.names import indices_of, levels_of
from tests.rows import fruit

pytestmark = pytest.mark.filterwarnings(
    "error::bayesight.errors.BayesightWarning", "ignore:Identifiers"
)
DAYS = pd.to_datetime(["2024-01-02", "2024-02-01", "2024-03-15"] * 30)
SPELLINGS = [
    "%d/%m/%Y",
    "%m/%d/%y",
    "%d.%m.%Y",
    "%Y/%m/%d",
    "%d-%b-%y",
    "%B %d, %Y",
    "%Y-%m-%dT%H:%M",
]


def codes(model, table, **options):
    return tables.predict(table, model, **options).rows[:, -1].tolist()


def trained(picked):
    return tables.train(fruit(len(picked)).assign(picked=picked), "kind", method="lda")


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_date_is_one_level_in_any_spelling(spelling):
    iso, other = DAYS.strftime("%Y-%m-%d"), DAYS.strftime(spelling)
    for known, new in ((iso, other), (other, iso)):
        model = trained(known)
        assert codes(model, fruit().assign(picked=new)) == codes(
            model, fruit().assign(picked=known)
        )


def test_workbooks_frames_and_serial_numbers_hold_the_same_dates(tmp_path):
    model = trained(DAYS.strftime("%Y-%m-%d"))
    fruit().assign(picked=DAYS).to_excel(tmp_path / "t.xlsx", index=False)
    frames = (fruit().assign(picked=p) for p in (DAYS.as_unit("ns"), [45293, 45323, 45366] * 30))
    for table in (tmp_path / "t.xlsx", *frames):
        assert codes(model, table) == [0, 1, 2] * 30


def test_serial_numbers_under_a_dates_name_are_learned_as_dates():
    serial, iso = [45293, 45323, 45366] * 30, DAYS.strftime("%Y-%m-%d")
    first, second = (
        tables.train(
            fruit().assign(pick_date=days, kg_a_day=sorted(serial)), "kind", method="lda"
        ).schema
        for days in (serial, iso)
    )
    assert first.categories == second.categories
    assert first.numbers == second.numbers == ("mass", "length", "kg_a_day")


def test_an_ambiguous_date_is_never_guessed(tmp_path):
    new = fruit(2).assign(picked=["02/01/2024", "01/02/2024"])
    new.to_csv(tmp_path / "t.csv", index=False)
    model = trained(DAYS.strftime("%Y-%m-%d"))
    with pytest.raises(InputError, match=r"row 2, column 'picked' holds '02/01/2024'.*dates="):
        codes(model, tmp_path / "t.csv")
    assert codes(model, tables.TableFile(tmp_path / "t.csv", dates="day-first")) == [0, 1]
    assert codes(model, tables.TableFile(tmp_path / "t.csv", dates="month-first")) == [1, 0]
    with pytest.warns(BayesightWarning, match="Not met in training"):
        assert np.isnan(codes(model, new.assign(picked="05/06/2024"))).all()

    unsettled = trained([*new.picked] * 15)
    assert codes(unsettled, new) == [1, 0]
    with pytest.raises(InputError, match="train again with dates="):
        codes(unsettled, fruit().assign(picked=DAYS))


def test_a_stated_order_that_cannot_be_is_refused(tmp_path, run):
    fruit().assign(picked=DAYS.strftime("%d/%m/%Y")).to_csv(tmp_path / "t.csv", index=False)
    line = ["train", tmp_path / "t.csv", "--label", "kind", "-o", tmp_path / "m"]
    refusal = run("table", *line, "--dates", "month-first", fails=True).stderr
    assert "'15/03/2024', which is no month-first date" in refusal


@pytest.mark.parametrize(
    ("names", "cells", "expected"),
    [
        (["02/01/2024", "01/02/2024", "15/03/2024"], ["01/02/2024", "03/15/2024"], [0, 2]),
        (["08:30", "14:00"], ["2:00 PM", "8:30:00", "0.3541666667", "12:30 AM"], [1, 0, 0, -1]),
        (["2024-01-02T08:30:00Z"], ["2024-01-02 09:30:00+01:00", "2024-01-02 08:31"], [0, -1]),
        (["2024-01-02", "2024-01-02 00:00:00"], ["2024-01-02 00:00:00", "2024-01-02"], [1, 0]),
        (["O'Hare", "007", "1.5", "1.1"], ["O\u2019Hare", "7", "1,5", "1.10"], [0, 1, 2, -1]),
        (["1", "01"], ["01", "1", "001"], [1, 0, -1]),
    ],
)
def test_cells_find_their_names(names, cells, expected):
    assert indices_of(cells, names).tolist() == expected


def test_spellings_of_a_date_in_one_column_are_joined():
    cells = ["2/1/2024", "2/1/2024", "02/01/2024", "13/01/2024", "2024-01-13"]
    names = levels_of(cells)
    assert [names[k] for k in indices_of(cells, names)] == ["2024-01-02"] * 3 + ["2024-01-13"] * 2


def test_codes_keep_their_zeros_and_stay_apart(tmp_path):
    kinds = np.arange(40) % 2
    frame = pd.DataFrame({"part": np.where(kinds, "007", "7"), "y": np.where(kinds, "1.10", "1.1")})
    model = tables.train(frame, "y")
    assert dict(model.schema.categories) == {"part": ("007", "7")}
    tables.classify(frame[kinds == 0], model, tmp_path / "out.parquet")
    written = pd.read_parquet(tmp_path / "out.parquet")
    assert written[["part", "y", "predicted"]].iloc[0].tolist() == ["7", "1.1", "1.1"]
    assert indices_of(["007", "7"], ["007", "010"]).tolist() == [0, -1]
