"""What is evidence and what is bookkeeping."""

import numpy as np
import pandas as pd
import pytest

from bayesight import tables
from bayesight.errors import BayesightWarning, InputError

NOISE = np.random.default_rng(0).normal(size=60)
HALVES = ["low"] * 30 + ["high"] * 30


def trained(columns, **options):
    return tables.train({**columns, "z": NOISE, "y": HALVES}, "y", method="lda", **options)


@pytest.mark.parametrize(
    ("name", "start", "step"), [("age", 18, 1), ("depth", 1000, 2), ("rpm", 0, 10), ("acid", 3, 1)]
)
def test_regular_or_unique_values_are_measurements(name, start, step):
    assert trained({name: start + step * np.arange(60)}).held_out.accuracy > 0.9


@pytest.mark.parametrize("name", ["X", "X.1", "V1", "field_1"])
def test_row_numbers_under_a_programs_stand_in_name_are_asked_about(name):
    with pytest.raises(InputError, match=f"ignore='{name}'"):
        trained({name: np.arange(1, 61)})
    assert name in trained({name: np.arange(1, 61)}, numeric=[name]).schema.numbers
    assert name in trained({name: np.arange(60) / 4}).schema.numbers


def test_a_column_that_counts_the_rows_is_used_and_pointed_out():
    with pytest.warns(BayesightWarning, match="week counts the rows"):
        assert "week" in trained({"week": np.arange(1, 61)}).schema.numbers


@pytest.mark.parametrize(
    "name",
    [
        *("Id", "OBJECTID", "fid", "PassengerId", "Obs", "Sample No.", "rownames", "well_id"),
        *("...1", "level_0", "Unnamed: 0.1", "S.No", "Serial Number", "N°", "ORIG_FID"),
    ],
)
def test_python_too_is_told_of_identifiers(name):
    with pytest.warns(BayesightWarning, match=f"not learned from: {name}"):
        assert trained({name: np.arange(1, 61)}).schema.features == ("z",)


def test_an_id_that_may_be_a_measurement_is_asked_about():
    bore = {"pipe ID": np.repeat([50, 65, 80, 100, 150, 200], 10)}
    with pytest.raises(InputError, match=r"numeric='pipe ID'.*ignore='pipe ID'"):
        trained(bore)
    assert trained(bore, numeric=["pipe ID"]).schema.numbers == ("pipe ID", "z")


@pytest.mark.parametrize(
    "books",
    [
        "ImageNumber,ObjectNumber,Metadata_Well,Location_Center_X,AreaShape_BoundingBoxMinimum_Y",
        "Image,Object ID,Name,Parent,Centroid X µm",
        "file,object,x,left,on_border",
        "centroid-0,bbox-2",
        "Metadata_Plate,Metadata_Site",
        "ImageNumber,Group_Index,ImageSet_ImageSet,ExecutionTime_01Images",
        "TableNumber,Image_Metadata_Well",
        "Predicted Class,Probability of low",
    ],
    ids=lambda books: books.split(",")[-1],
)
def test_where_things_lay_in_which_picture_is_no_evidence(books):
    frame = pd.DataFrame(dict.fromkeys(books.split(","), np.arange(60) // 10 + 0.5))
    with pytest.warns(BayesightWarning, match="Identifiers"):
        model = tables.train(frame.assign(Area=NOISE, kind=HALVES), "kind", method="lda")
    assert model.schema.features == ("Area",)


@pytest.mark.parametrize("ending", [".tif", ".CZI", ".tif:0001-0123"])
def test_the_names_of_pictures_are_no_evidence_whatever_their_column_is_called(ending):
    with pytest.warns(BayesightWarning, match="not learned from: Label"):
        model = trained({"Label": [f"well {n // 10}{ending}" for n in range(60)]})
    assert model.schema.features == ("z",)


@pytest.mark.parametrize("name", ["comments", "path", "file_name_length", "execution_time_ms"])
def test_numbers_are_measurements_where_text_would_be_bookkeeping(name):
    assert trained({name: np.repeat([3, 5, 40, 50], 15)}).held_out.accuracy == 1


def test_imagej_s_results_are_read_alike_from_a_frame_and_a_file(tmp_path):
    frame = pd.DataFrame({" ": range(1, 61), "Area": NOISE, "Slice": np.arange(60) // 30})
    frame.assign(kind=HALVES).to_csv(tmp_path / "Results.csv", index=False)
    for table in frame.assign(kind=HALVES), tmp_path / "Results.csv":
        with pytest.warns(BayesightWarning, match="not learned from: column 1, Slice"):
            assert tables.train(table, "kind", method="lda").schema.features == ("Area",)


def test_a_bare_id_with_fractions_is_asked_about():
    with pytest.raises(InputError, match="numeric='ID'"):
        trained({"ID": np.repeat([1.05, 1.38, 1.61, 2.07], 15)})


def test_x_and_y_are_measurements_in_any_other_table():
    with pytest.warns(BayesightWarning, match="file"):
        assert trained({"file": HALVES, "x": NOISE**2}).schema.features == ("x", "z")


@pytest.mark.parametrize("level", ["NA", "null", "None", "N/A", "nan", "?"])
def test_a_level_is_a_level_however_it_is_spelled(level):
    model = trained({"region": [level] * 30 + ["EU"] * 30})
    assert model.held_out.accuracy == 1
    assert tables.predict({"region": level, "z": 0}, model).predicted[0] == "low"
