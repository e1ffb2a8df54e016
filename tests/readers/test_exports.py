"""The forms that survey tools, TREC, workbooks and Python's tables give, on made-up answers."""

import io
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rankkern
from rankkern import DataError, OptionError

QUALTRICS = """StartDate,ResponseId,Progress,Q1_1,Q1_4,Q1_5,Q1_5_TEXT,Q2_1,Q2_2
Start Date,Response ID,Progress,"Best
drink - Tea - green","Best
drink - Milk","Best
drink - Other","Best
drink - Other - Text",Pet - Cat,Pet - Dog
"{""ImportId"":""startDate""}",{},{},{},{},{},{},{},{}
2020-01-01,R_1,100,2,1,,,1,2
2020-01-02,R_2,100,3,2,1,Kefir,2,1
"""
SURVEYMONKEY = """RespondentID,Tried,,Rank these,,Age
,Tea,Milk,Tea,Milk,Response
11,Tea,,2,1,30
12,,Milk,,,40
13,Tea,Milk,1,2,50
"""
GOOGLE = """Timestamp,Drinks [Tea],Drinks [Milk],"Pets, all [Cat]","Pets, all [Dog]"
1/1/2020,2nd,1st,1st,2nd
"""


def test_qualtrics(report):
    options = {"layout": "ranks", "unranked": "last", "id_column": "ResponseId"}
    for columns in ("Q1", "Q1_*", "4-6", "q1_1,Q1_4,Other"):
        data = report(QUALTRICS, columns=columns, **options).rankings
        assert data.to_text() == ["Milk > Tea - green > *", "Other > Milk > Tea - green > *"]
        assert data.ids.tolist() == ["R_1", "R_2"]
    with pytest.raises(DataError, match="4-6 for 'Q1', or --columns 8-9 for 'Q2'"):
        report(QUALTRICS, **options)
    with pytest.raises(DataError, match=r"row 1 \(line 8\)"):
        report(QUALTRICS, layout="ranks", columns="Q1")


def test_surveymonkey(report):
    for columns in ("Rank these", "Rank*", "4-5"):
        reading = report(SURVEYMONKEY, layout="ranks", columns=columns, on_invalid="skip")
        assert reading.rankings.to_text() == ["Milk > Tea", "Tea > Milk"]
        assert reading.other_columns["Age"].tolist() == ["30", "50"]
        assert reading.container == "CSV, SurveyMonkey export"
    with pytest.raises(DataError, match="columns 2, 4 are all named 'Tea'"):
        report(SURVEYMONKEY, layout="ranks", columns="Tea,Milk")


def test_google_forms(spelt):
    assert spelt(GOOGLE, columns="Drinks") == spelt(GOOGLE, columns="Drinks [*") == ["Milk > Tea"]
    assert spelt(GOOGLE, columns="Pets, all") == ["Cat > Dog"]
    with pytest.raises(DataError, match="2-3 for 'Drinks'"):
        spelt(GOOGLE)


def test_trec(spelt):
    run = "7 Q0 d1 2 9.5 mine\n7\tQ0\td2\t1\t-1e1\tmine\n8  Q0 d2 1 3 mine\n"
    assert spelt(run, "run", unranked="last") == ["d1 > d2 > *", "d2 > *"]
    assert spelt(run, "run.txt", unranked="last", rank_column="rank")[0] == "d2 > d1 > *"
    assert spelt(run.replace("Q0", "0"), layout="trec", unranked="unknown") == ["d1 > d2", "d2"]
    with pytest.raises(DataError, match=r"line 4.*six fields"):
        spelt(run + "8 Q0 d1 2 1\n", "run", unranked="last")


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title.startswith("_") else "visible"
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def test_a_workbook_with_one_table(report):
    form = [[], [None, "Poll"], [None, "ID", "Name", "Drinks"], [None, 3.0, "x", "B;A;"], [None, 4]]
    content = workbook(notes=[["Read me"]], _ids=[["a", "b"]], Form1=[*form, [None, 5, "y", "A;B"]])
    reading = report(content, "data.xlsx", layout="order", on_invalid="skip")
    assert reading.rankings.to_text() == ["B > A", "A > B"]
    assert reading.rankings.ids.tolist() == ["3", "5"]
    assert reading.problems[0].place == "row 2 (sheet row 5)"


def test_a_workbook_with_two_tables(spelt):
    content = workbook(May=[["ranking"], ["a > b"]], June=[["ranking"], ["b > a"]])
    assert spelt(content, "data.xlsx", sheet="june") == ["b > a"]
    with pytest.raises(DataError, match="'May', 'June' all hold data; choose one with --sheet"):
        spelt(content, "data.xlsx")
    with pytest.raises(DataError, match="there is no 'July'"):
        spelt(content, "data.xlsx", sheet="July")


@pytest.mark.parametrize(
    "source",
    [
        [[3, 1], [1]],
        ["3 > 1", "1"],
        np.array([[3, 1], [1, np.nan]]),
        np.ma.masked_equal([[3, 1], [1, 0]], 0),
        {"order": ["3;1", "1"]},
        pd.Series([[3, 1], np.array([1])]),
        pd.DataFrame({"Rank1": pd.Categorical(["3", "1"]), "Rank2": pd.array([1, None], "Int8")}),
        pl.Series("order", [[3, 1], [1, None]]),
        pl.LazyFrame({"Rank1": ["3", "1"], "Rank2": ["1", None]}).cast(pl.Categorical),
        pa.table({"order": [["9"], ["3", "1"], None, ["1"]]}).slice(1),
        pa.record_batch({"o": pa.array([[3.0, 1.0], [1.0, None]], pa.list_(pa.float32(), 2))}),
        io.StringIO("order\n3;1\n1\n"),
    ],
    ids=lambda source: type(source).__name__,
)
def test_python_objects(source):
    layout = "order" if isinstance(source, np.ndarray) else None
    assert rankkern.read(source, layout, unranked="last").to_text() == ["3 > 1 > *", "1 > *"]


def test_arrays_of_numbers():
    assert rankkern.read(np.array([[2, 1]]), "ranks").to_text() == ["1 > 0"]
    assert rankkern.read([[2, 1]], "scores", items=["a", "b"]).to_text() == ["a > b"]
    big = {"a": [2**60 + 1, None], "b": [2**60, 1], "c": [0.5, 2.0]}
    for table in (pa.table(big), pd.DataFrame(big | {"a": pd.array(big["a"], "Int64")})):
        assert rankkern.read(table, "scores", unranked="unknown").to_text() == [
            "a > b > c",
            "c > b",
        ]
    with pytest.raises(OptionError, match="cannot read a set"):
        rankkern.read({1, 2})


def test_a_frames_index_names_its_rows(tmp_path):
    frame = pd.DataFrame({"a": [1, 2], "b": [2, 1], "age": [30.5, 41]}, index=["u", "v"])
    frame.to_parquet(tmp_path / "data.parquet")
    for source in (frame, tmp_path / "data.parquet", frame.rename_axis("id")):
        reading = rankkern.read_with_report(source, "ranks", label="age")
        assert (reading.rankings.ids.tolist(), reading.columns) == (["u", "v"], ("a", "b"))
        assert reading.other_columns["age"].tolist() == [30.5, 41]


def test_a_partitioned_folder_keeps_its_key(tmp_path):
    table = pa.table({"ranking": ["a > b", "b > a"], "side": ["far left", "right"]})
    pq.write_to_dataset(table, tmp_path, partition_cols=["side"])
    assert rankkern.read_with_report(tmp_path).other_columns["side"].tolist() == [
        "far left",
        "right",
    ]


def test_no_library_is_loaded_without_need(tmp_path):
    (tmp_path / "small.csv").write_text("id,ranking\n1,a > b\n")
    (tmp_path / "large.csv").write_text("id,ranking\n" + "1,a > b > c\n" * 100_000)
    columns = {
        "order": [["a", None], ["b"]],
        "when": pa.array([1, None], pa.timestamp("ns", "UTC")),
    }
    pq.write_table(
        pa.table(columns | {"n": [1, None], "x": ["u", None]}), tmp_path / "data.parquet"
    )
    program = """
import sys, rankkern
for name in ("small.csv", "large.csv", "data.parquet"):
    rankkern.read(name, "order" if "q" in name else None, unranked="last")
    print(*sorted({"numba", "openpyxl", "pandas", "polars", "pyarrow"} & set(sys.modules)))
"""
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert output.splitlines() == ["", "pyarrow", "pyarrow"]
