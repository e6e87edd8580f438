import csv
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from bayesight.errors import OutputError
from bayesight.io.tables.tablefile import TableFile
from bayesight.io.tables.writing import table_output, write_table

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "-1e5*A1", "\uff1d1"]
HARMLESS = [
    "-1",
    "+2.5",
    "-0,5",
    "-1e-05",
    "-",
    "++",
    "a=b",
    'say "x", y',
    "two\nlines",
    "é",
    "a\n- b",
]


def load_sheet(path):
    names, *rows = openpyxl.load_workbook(path, data_only=True).active.values
    return pd.DataFrame(rows, columns=names)


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("cell", FORMULAS + HARMLESS)
def test_only_formulas_are_marked_as_text(tmp_path, cell):
    with table_output(tmp_path / "out.csv", [cell]) as writer:
        writer.row([cell])
        writer.columns([np.array([cell], object)])
    assert read(tmp_path / "out.csv") == [[f"'{cell}" if cell in FORMULAS else cell]] * 3


def test_no_separator_uncovers_a_formula_and_text_reads_back(tmp_path):
    texts = ["-ve", "=1+1", "a;=SUM(1)", "b\n@SUM(1)", "'tis", "f(x)"]
    with table_output(tmp_path / "out.csv", ["n", "=text"]) as writer:
        writer.columns([np.arange(6), texts])
    with (tmp_path / "out.csv").open(newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=";") for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]
    assert TableFile(tmp_path / "out.csv").read().texts("=text") == texts


def test_numbers_and_gaps(tmp_path):
    with table_output(tmp_path / "out.csv", "abc") as writer:
        writer.columns([np.array([-1, 2]), np.array([-1 / 3, np.nan]), [None, 1.0]])
    assert read(tmp_path / "out.csv")[1:] == [["-1", "-0.3333333", ""], ["2", "", "1"]]


def test_a_failure_leaves_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError):
        write_table(tmp_path / "out.csv", ["a"], ([1 / n] for n in (1, 0)))
    assert not list(tmp_path.iterdir())


def test_floats_have_seven_digits_at_any_size(tmp_path):
    rng = np.random.default_rng(0)
    numbers = np.append(rng.normal(size=2000) * 10.0 ** rng.integers(-290, 7, 2000), [0, 1, 1e-5])
    with table_output(tmp_path / "out.csv", ["a"]) as writer:
        writer.columns([numbers])
    written = [float(cell) for (cell,) in read(tmp_path / "out.csv")[1:]]
    assert written == [float(f"{number:.7g}") for number in numbers]


@pytest.mark.parametrize(("suffix", "load"), [("parquet", pd.read_parquet), ("xlsx", load_sheet)])
def test_typed_formats_hold_numbers_as_numbers_and_codes_as_text(tmp_path, suffix, load):
    with table_output(tmp_path / f"out.{suffix}", ["n", "x", "code", "word", "p"]) as writer:
        writer.columns(
            [["1", "2"], ["1", "NA"], ["007", "12"], ["NA", "3"], np.array([0.5, np.nan])]
        )
        writer.columns([["3"], ["2.5"], ["5"], ["=1+1"], np.array([1 / 3])])
    expected = {
        "n": [1, 2, 3],
        "x": [1, np.nan, 2.5],
        "code": ["007", "12", "5"],
        "word": ["NA", "3", "=1+1"],
        "p": [0.5, np.nan, 1 / 3],
    }
    pd.testing.assert_frame_equal(load(tmp_path / f"out.{suffix}"), pd.DataFrame(expected))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["True", "false"], [True, False]),
        (["1", "true"], ["1", "true"]),
        (
            ["2024-01-13 10:30:00", "2024-01-14"],
            [datetime(2024, 1, 13, 10, 30), datetime(2024, 1, 14)],
        ),
        (["2024-01-13", "2024-02-30"], ["2024-01-13", "2024-02-30"]),
        (["12E3", "5"], ["12E3", "5"]),
        (["+4722334455", "5"], ["+4722334455", "5"]),
        (["1e-05", "+5"], [1e-5, 5.0]),
    ],
)
def test_typed_formats_hold_each_kind_of_cell(tmp_path, cells, values):
    for name in ("out.xlsx", "out.parquet"):
        with table_output(tmp_path / name, ["a"]) as writer:
            for cell in cells:
                writer.columns([[cell]])
    sheet = [cell for (cell,) in openpyxl.load_workbook(tmp_path / "out.xlsx").active.values][1:]
    stored = parquet.read_table(tmp_path / "out.parquet")["a"].to_pylist()
    assert sheet == stored == values
    assert type(sheet[0]) is type(stored[0]) is type(values[0])


def test_a_sheet_gets_as_text_what_it_would_round_or_cannot_date(tmp_path):
    columns = [np.array([2**60 + 1]), pa.array([Decimal("1.50")]), pa.array([date(1850, 1, 2)])]
    with table_output(tmp_path / "out.xlsx", ["a", "b", "c"]) as writer:
        writer.columns(columns)
    _, row = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert row == (str(2**60 + 1), 1.5, "1850-01-02")


@pytest.mark.parametrize("name", ["out.json", "out.xls", "out.csv.gz"])
def test_an_extension_that_is_not_written_is_refused(tmp_path, name):
    with pytest.raises(OutputError, match="parquet"):
        write_table(tmp_path / name, ["a"], [[1]])
