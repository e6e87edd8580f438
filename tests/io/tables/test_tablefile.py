import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bayesight.errors import BayesightWarning, InputError
from bayesight.io.tables import body, tablefile
from bayesight.io.tables.costs import read_costs
from bayesight.io.tables.tablefile import TableFile, as_table

CLEAN = "mass,length,kind\n1234.5,2,a\n,3.25,b\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text, stored_as="utf-8", **options):
        (tmp_path / "t.csv").write_bytes(text.encode(stored_as))
        return TableFile(tmp_path / "t.csv", **options).read()

    return read_text


def assert_clean(table):
    np.testing.assert_array_equal(table.numbers("mass"), [1234.5, np.nan])
    assert table.numbers("length").tolist() == [2, 3.25]
    assert table.texts("kind") == ["a", "b"]
    assert len(table.names) == 3


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n") + ",,,\n \n",
        "Results, batch 7\n\n" + CLEAN,
        "Size,Size,\n" + CLEAN,
        CLEAN.replace("kind\n", "kind\n[g],mm,-\n"),
        CLEAN.replace("\n,", "\n#DIV/0!,"),
        "sep=;\nmass;length;kind\n1234,5;2;a\nNA;3,25;b\n",
        "KIND;Length ;Mass\na;2;1.234,5\n\nb;3,25;-\n",
        "mass;length;kind\n1\xa0234,5;2;a\nn/a;3,25;b",
        'mass,length,kind\n"1,234.5",2e0, a \n?,3.25,b\n',
    ],
)
def test_files_as_people_save_them(read, text):
    assert_clean(read(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n\nabout 3,4\n", "row 4, column 'a' holds 'about 3'"),
        ("a,b\n1_0,2\n", "not a number"),
        ("a,b\ninf,2\n", "not finite"),
        ("a;b\n1,234;2\n", "decimals or thousands"),
        ("a;b\n1,5;2,5\n1.5;3\n", "decimal mark is ','"),
        ("a,b\n1,2\n1,2,3\n3,4\n", "row 3 has 3 cells"),
        ("a,b\n1,2\n1\n3,4\n", "row 3 has 1 cells"),
        ('a,b\n1,"2\n3,4\n', "from row 2"),
        ("a,a\n1,2\n", "two columns named 'a'"),
        ("x,y\n1,2\n", "no column 'a'. Its columns are x, y"),
        ("5,1,2\n1,2,3\n", "column names"),
        ("5.1,3.5,setosa\n4.9,3,setosa\n", "column names"),
        ("a;b\n1.234;2\n950;3\n", "point may mark decimals or thousands"),
        ("a,b\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_what_cannot_be_read_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text).numbers("a")


def test_what_a_file_cannot_say_can_be_stated(read):
    assert read("a;b\n1,234;2\n", decimal=",").numbers("a") == [1.234]
    assert read("a;b\n1,234;2\n", decimal=".").numbers("a") == [1234]
    assert read("a,b\né,2\n", "cp1252", encoding="cp1252").texts("a") == ["é"]
    with pytest.raises(InputError, match="encoding="):
        read("a,b\né,2\n", "cp1252")


def test_batches_join_up(read, monkeypatch):
    monkeypatch.setattr(tablefile, "BATCH_CELLS", 50)
    table = read("a;b\n" + "".join(f"{n},5;x\n" for n in range(500)))
    assert table.numbers("a").tolist() == [n + 0.5 for n in range(500)]
    assert table.lines.tolist() == list(range(2, 502))


def test_a_workbook(tmp_path):
    frame = pd.DataFrame({"mass": [1234.5, None], "length": [2, 3.25], "kind": ["a", "b"]})
    with pd.ExcelWriter(tmp_path / "t.xlsx", engine="openpyxl") as book:
        frame.to_excel(book, sheet_name="data", index=False, startrow=2)
        book.sheets["data"]["A1"] = "A title"
        pd.DataFrame({"class": [1, 2]}).to_excel(book, sheet_name="other", index=False)
    table = TableFile(tmp_path / "t.xlsx").read()
    assert_clean(table)
    assert table.lines.tolist() == [4, 5]
    assert TableFile(tmp_path / "t.xlsx", sheet="Other").read().texts("class") == ["1", "2"]
    with pytest.raises(InputError, match="only data, other"):
        TableFile(tmp_path / "t.xlsx", sheet="third").read()
    (tmp_path / "t.xlsx").write_text(CLEAN)
    with pytest.raises(InputError, match="Cannot read the workbook"):
        TableFile(tmp_path / "t.xlsx").read()


def test_a_workbook_as_people_lay_it_out(tmp_path):
    book = openpyxl.Workbook()
    for row in (["mass", "length", "kind"], [9, 9, "old"]):
        book.active.append(row)
    book.active.sheet_state, sheet = "hidden", book.create_sheet("new")
    sheet.append([])
    for row in (["kind", "mass", "length"], ["a", "1.234,5", 2.125], [None, 7, 3], ["b", 8, 4]):
        sheet.append([None, *row])
    sheet.merge_cells("B3:B4")
    book.save(tmp_path / "t.xlsx")
    table = TableFile(tmp_path / "t.xlsx").read()
    assert table.texts("kind") == ["a", "a", "b"]
    assert table.numbers("mass").tolist() == [1234.5, 7, 8]
    assert table.numbers("length").tolist() == [2.125, 3, 4]
    assert TableFile(tmp_path / "t.xlsx", sheet="Sheet").read().texts("kind") == ["old"]


def test_one_column_with_decimal_commas(read):
    assert read("a\n1,5\n2,25\n3\n").numbers("a").tolist() == [1.5, 2.25, 3]


@pytest.mark.parametrize("count", [4, 400])
def test_closing_totals_are_left_out_but_a_class_of_that_name_is_not(read, count):
    text = "grade,a\n" + "good,1\npoor,4\n" * (count // 2)
    with pytest.warns(BayesightWarning, match=f"row {count + 2}, {count + 3}"):
        assert len(read(f"{text}Mean,2.5\nSD,1.7\n")) == count
    with pytest.warns(BayesightWarning, match="totals"):
        assert len(read(f"{text}Mean,2.5\nStd. dev.,1.7\nn,4\nRSD (%),68\n")) == count
    assert len(read(text + "Average,2.5\n" * 2)) == count + 2
    assert len(read(text + "Max,4\n")) == count + 1
    assert len(read("grade,a\ngood,1\npoor,4\nAverage,3\n")) == 3


def test_a_frame_with_nullable_columns():
    frame = pd.DataFrame({"mass": [1234.5, None], "length": [2, 3.25], "kind": ["a", "b"]})
    assert_clean(as_table(frame.convert_dtypes()))
    assert as_table({"class": np.array([1.0, np.nan])}).texts("class") == ["1", ""]


def test_a_cost_file(tmp_path):
    (tmp_path / "costs.csv").write_text(";sick;well\nsick;0;9,5\nwell;1;\n")
    assert read_costs(tmp_path / "costs.csv") == {
        "sick": {"sick": 0, "well": 9.5},
        "well": {"sick": 1},
    }


def test_the_original_dry_beans(shared_data):
    table = TableFile(shared_data / "tables/dry-bean/original/Dry_Bean_Dataset.csv").read()
    expected = pd.read_csv(table.source, sep=";", decimal=",")
    for name in table.names[:-1]:
        np.testing.assert_allclose(table.numbers(name), expected[name], rtol=1e-12)


def test_a_first_row_of_gaps_is_not_taken_for_the_header(read):
    table = read(",a,b,kind\nS1,NA,NA,oak\nS2,1,2,ash\nS3,3,4,oak\n")
    assert table.texts("kind") == ["oak", "ash", "oak"]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "odd", ["", ",,", '7,"x, y",', '7,"two\nlines",', '7, "x",', "7,x,,", "7,x"]
)
def test_a_long_file_reads_as_the_csv_module_reads_it(read, monkeypatch, ending, encoding, odd):
    monkeypatch.setattr(body, "BLOCK_BYTES", 512)
    lines = ["n,é,", *(f"{n}, é{n % 7}," for n in range(500))]
    lines[400] = odd
    table = read(text := ending.join(lines), encoding, encoding=encoding)
    reader = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True)
    rows = [(reader.line_num - "".join(r).count("\n"), *r[:2]) for r in reader if any(r)][1:]
    assert list(zip(table.lines, table.texts("n"), table.texts("é"), strict=True)) == rows


@pytest.mark.parametrize(
    ("odd", "message"), [('7,"x', "from row 401"), ("7", "row 401 has 1"), ("seven,x", "row 401")]
)
def test_a_fault_far_down_is_named(read, odd, message):
    lines = ["n,a", *(f"{n},x" for n in range(500))]
    lines[400] = odd
    with pytest.raises(InputError, match=message):
        read("\n".join(lines)).numbers("n")


def test_a_last_row_is_a_total_only_if_it_adds_up(read):
    text = "grade,a,b\n" + "good,1,x\npoor,4,y\n" * 200
    assert len(read(text + "Average,3,\n")) == 401
    with pytest.warns(BayesightWarning, match="totals"):
        assert len(read(text + "Total,1000\n")) == 400


def test_a_name_that_comes_twice_takes_its_group(read):
    for groups in ("Image,Nuclei,Cells,Cells", "Image,Nuclei,Cells,"):
        table = read(f"{groups}\nWell,Area,Area,Mean\nA1,1,2,3\nA2,4,5,6\n")
        assert table.names == ("Well", "Nuclei_Area", "Cells_Area", "Mean")


def test_r_leaves_out_the_name_of_its_row_names(read):
    table = read('"mass"\t"kind"\n"s1"\t2.5\t"a"\n"s2"\tNA\t"b"\n')
    assert table.names == ("rownames", "mass", "kind")
    np.testing.assert_array_equal(table.numbers("mass"), [2.5, np.nan])


def test_text_that_is_called_xls_is_text(tmp_path):
    (tmp_path / "Results.xls").write_text(CLEAN.replace(",", "\t"))
    assert_clean(as_table(tmp_path / "Results.xls"))


def test_durations_are_seconds():
    frame = pd.DataFrame({"lap": pd.to_timedelta(["0:01:30.5", None, "2 days"])})
    np.testing.assert_array_equal(as_table(frame).numbers("lap"), [90.5, np.nan, 172800])
