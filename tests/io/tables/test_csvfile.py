import csv

import numpy as np
import pytest

from bayesight.io.tables.csvfile import csv_output, write_csv
from bayesight.io.tables.tablefile import TableFile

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


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("cell", FORMULAS + HARMLESS)
def test_only_formulas_are_marked_as_text(tmp_path, cell):
    with csv_output(tmp_path / "out.csv", [cell]) as writer:
        writer.row([cell])
        writer.columns([np.array([cell], object)])
    assert read(tmp_path / "out.csv") == [[f"'{cell}" if cell in FORMULAS else cell]] * 3


def test_no_separator_uncovers_a_formula_and_text_reads_back(tmp_path):
    texts = ["-ve", "=1+1", "a;=SUM(1)", "b\n@SUM(1)", "'tis", "f(x)"]
    with csv_output(tmp_path / "out.csv", ["n", "=text"]) as writer:
        writer.columns([np.arange(6), texts])
    with (tmp_path / "out.csv").open(newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=";") for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]
    assert TableFile(tmp_path / "out.csv").read().texts("=text") == texts


def test_numbers_and_gaps(tmp_path):
    with csv_output(tmp_path / "out.csv", "abc") as writer:
        writer.columns([np.array([-1, 2]), np.array([-1 / 3, np.nan]), [None, 1.0]])
    assert read(tmp_path / "out.csv")[1:] == [["-1", "-0.3333333", ""], ["2", "", "1"]]


def test_a_failure_leaves_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError):
        write_csv(tmp_path / "out.csv", ["a"], ([1 / n] for n in (1, 0)))
    assert not list(tmp_path.iterdir())
