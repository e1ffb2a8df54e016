"""`--task rank` on the command line, and its saved models."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import rankkern
from rankkern.errors import DataError
from tests.cli.running import run, write_table
from tests.preferences.twins import keeps, stated_pairs
from tests.samples import random_rankings

STORED = Path(__file__).parent / "version_3"
CAMPS = ["a > b > c > d > e", "b > a > e > d > c"] * 15
FIT = "predict camps.csv --task rank --jobs 1"


@pytest.fixture(autouse=True)
def camps(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table("camps.csv", CAMPS, x1=[0, 1] * 15, x2=["north", "south"] * 15, w=[1, 9] * 15)
    write_table("new.csv", ["c > e", "e > c", ""])


def table(call):
    return list(csv.DictReader(io.StringIO(run(*call.split()).stdout)))


def predictions(call):
    return [row["prediction"] for row in table(call)]


def test_one_saved_model_answers_every_question():
    direct = predictions(f"{FIT} --on new.csv --save-model m.json")
    assert direct[:2] == CAMPS[:2]
    assert predictions("predict --model m.json --on new.csv") == direct
    assert predictions("predict --model m.json --on new.csv --order b,a")[:2] == ["a > b", "b > a"]
    assert predictions("predict --model m.json --on new.csv --top 1")[:2] == ["a", "b"]
    write_table("odd.csv", ["b > a > c > d > e"])
    assert predictions("predict --model m.json --on odd.csv --order a,b") == ["a > b"]


@pytest.mark.parametrize("columns", ["x*", "3-4", "x1,x2"])
def test_new_rows_may_have_columns_alone(columns):
    Path("bare.csv").write_text("x2,id,x1\nsouth,p,1\nnorth,q,0\n")
    found = table(f"{FIT} --with-columns {columns} --on bare.csv")
    assert found == [{"id": "p", "prediction": CAMPS[1]}, {"id": "q", "prediction": CAMPS[0]}]


def test_survey_weights_count():
    assert predictions(f"{FIT} --on new.csv --weight-column w")[2] == CAMPS[1]


def test_every_type_of_ranking_trains_and_is_kept():
    write_table("mixed.csv", texts := random_rankings(0, 5, 45))
    call = "predict mixed.csv --task rank --on mixed.csv --pair-probabilities pairs.parquet"
    found, pairs = table(call), pq.read_table("pairs.parquet").to_pylist()
    for row, text in zip(found, texts, strict=True):
        order, ahead = (
            ["abcde".index(x) for x in row["prediction"].split(" > ")],
            stated_pairs(text, 5),
        )
        assert keeps(order, ahead)
        own = [sorted(x["above"] + x["below"]) for x in pairs if x["id"] == row["id"]]
        still_open = np.argwhere(np.triu(~(ahead | ahead.T), 1))
        assert sorted(own) == [["abcde"[a], "abcde"[b]] for a, b in still_open]
    assert all(0 < each["probability"] < 1 for each in pairs)


def test_a_table_of_no_pairs_is_still_a_table():
    run(*f"{FIT} --on camps.csv --pair-probabilities pairs.parquet".split())
    assert pq.read_table("pairs.parquet").column_names == ["id", "above", "below", "probability"]


def test_names_stay_text():
    write_table("camps.csv", ['"-2+3" > "x > y"'] * 3)
    write_table("new.csv", ['"-2+3" > *'])
    assert predictions(f"{FIT} --on new.csv") == ['"-2+3" > "x > y"']


def test_evaluate_reports_in_every_form():
    call = "evaluate camps.csv --task rank --order a,b --kernel spearman --kernel mallows --folds 2"
    record = json.loads(run(*call.split(), "--json", "--predictions", "p.csv").stdout)
    assert (record["task"], record["metric"], record["questions"]) == ("rank", "tau", 30)
    assert [(x["kernel"], x["mean"]) for x in record["results"]] == [
        ("spearman", 1),
        ("mallows", 1),
    ]
    assert all(x["log_loss"] < 0.3 for x in record["results"])
    rows = csv.DictReader(Path("p.csv").read_text().splitlines())
    assert {(x["given"], x["truth"], x["mallows"]) for x in rows} == {
        ("c > d > e", "a > b", "a > b"),
        ("e > d > c", "b > a", "b > a"),
    }
    assert "adds nothing clear" in run(*call.split(), "--report", "r.html").stdout
    assert Path("r.html").read_text("utf-8").count("<img") == 2


@pytest.mark.parametrize(
    ("call", "code", "message"),
    [
        (f"{FIT} --on strange.csv", 1, "'zz' is not among"),
        (f"{FIT} --on new.csv --order a,zz", 1, "no item is named 'zz'"),
        (f"{FIT} --on new.csv --with-columns x1", 1, "'x1'"),
        (f"{FIT} --on new.csv --with-columns age", 1, "'age'"),
        (f"{FIT} --on new.csv --top 4", 1, "new.csv, row 1: --top 4 is more than the 3 items left"),
        ("predict ties.csv --task rank --on ties.csv", 1, "no training row states any pair"),
        ("evaluate ties.csv --task rank", 1, "no training row states any pair"),
        ("evaluate short.csv --task rank --shape 1+2", 1, "no ranking orders enough"),
        (f"{FIT} --on new.csv --pair-probabilities new.csv", 2, "new.csv"),
        (f"{FIT} --on new.csv --order a", 2, "at least two"),
        (f"{FIT} --on new.csv --shape 3+2", 2, "takes no --shape"),
        (f"{FIT} --on new.csv --label x1", 2, "takes no --label"),
        (f"{FIT} --on new.csv --rules 3", 2, "explains a label"),
        (f"{FIT} --save-model m.json --top 2", 2, "--top needs"),
        ("predict camps.csv --label x2 --on new.csv --top 2", 2, "--top needs --task rank"),
    ],
)
def test_bad_input_gets_a_plain_error(call, code, message):
    write_table("strange.csv", ["a > zz"])
    write_table("ties.csv", ["a = b = c"] * 6)
    write_table("short.csv", ["a > b", "b > c"] * 3)
    assert message in run(*call.split(), code=code).stderr


@pytest.mark.parametrize("name", ["few", "many"])
def test_a_stored_model_predicts_as_it_did(name):
    call = f"predict --model {STORED / name}.json --on {STORED / 'new.csv'} --top 3 -o o.csv"
    found = table(f"{call} --pair-probabilities -")
    stored = list(csv.DictReader((STORED / f"{name}-pairs.csv").read_text().splitlines()))
    for row, pinned in zip(found, stored, strict=True):
        assert float(row.pop("probability")) == pytest.approx(
            float(pinned.pop("probability")), abs=1e-5
        )
        assert row == pinned


@pytest.mark.parametrize(
    "damage",
    [
        lambda r: r.pop("blend"),
        lambda r: r["worths"].pop(),
        lambda r: r["modelled_items"].pop(0),
        lambda r: r.update(kernel=None),
        lambda r: r.update(columns={}),
        lambda r: r["by_columns"].update(family="cubic"),
        lambda r: r["by_item"]["slopes"][0].__setitem__(0, None),
    ],
)
def test_a_damaged_model_is_named(damage):
    damage(record := json.loads((STORED / "few.json").read_text()))
    Path("bad.json").write_text(json.dumps(record))
    with pytest.raises(DataError, match=r"bad\.json is damaged"):
        rankkern.load_model("bad.json")
