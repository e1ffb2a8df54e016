"""`rankkern evaluate` and `rankkern predict`."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.cli.running import files, run, write_table
from tests.conftest import ROOT
from tests.learn.planted import camps, places, spell, uniform

QUICK = ("--kernel", "kendall", "--penalty", "1")
DATA, CAMP = camps(1, 40, noise=2)
TEXTS = DATA.to_text()


@pytest.fixture(autouse=True)
def people(scratch_folder):
    write_table("people.csv", TEXTS, y=CAMP, age=range(40), count=[1, 5] * 20)


def evaluate(*arguments, **options):
    return json.loads(run("evaluate", *arguments, "--json", **options).stdout)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_json_record_and_the_table_tell_the_same():
    call = ("people.csv", "--label", "y", "--kernel", "kendall,mallows", "--dispersion", "0.1,1")
    call += ("--penalty", "1", "--folds", "2", "--repeats", "2", "--inner-folds", "2")
    record, table = evaluate(*call), run("evaluate", *call).stdout
    assert (record["task"], record["metric"]) == ("classify", "accuracy")
    assert [each["kernel"] for each in record["results"]] == ["kendall", "mallows"]
    assert [each["name"] for each in record["baselines"]] == ["majority", "correlation"]
    for each in record["results"] + record["baselines"]:
        assert len(each["scores"]) == 4
        assert each["mean"] == pytest.approx(np.mean(each["scores"]))
        assert each["sd"] == pytest.approx(np.std(each["scores"], ddof=1))
        line = next(line for line in table.splitlines() if line.startswith(each["name"]))
        assert f"{each['mean']:.3f}" in line


def test_predictions_list_each_row_once_and_add_up_to_the_score():
    write_table("people.csv", TEXTS, y=CAMP)
    call = ("people.csv", "--label", "y", *QUICK)
    record = evaluate(*call, "--predictions", "p.csv")
    rows = rows_of(Path("p.csv").read_text())
    assert {row["id"]: row["truth"] for row in rows} == {f"r{i + 1}": CAMP[i] for i in range(40)}
    right = np.mean([row["kendall"] == row["truth"] for row in rows])
    assert right == pytest.approx(record["results"][0]["mean"])
    run("evaluate", *call, "--predictions", "p.parquet")
    assert pq.read_table("p.parquet")["kendall"].to_pylist() == [row["kendall"] for row in rows]
    assert run("evaluate", *call, "--predictions", "-").stdout == Path("p.csv").read_text()


@pytest.mark.parametrize("form", ["npy", "parquet", "csv", "libsvm"])
def test_a_stored_matrix_scores_as_the_rankings_do(form):
    roles = ("--label", "y", "--count-column", "count")
    expected = evaluate("people.csv", *roles, *QUICK)["results"][0]["scores"]
    matrix = run("gram", "people.csv", *roles, *QUICK[:2], "-o", "-", "--format", form).stdout_bytes
    call = ("--gram", "-", *roles, *QUICK[2:])
    found = evaluate(*call, "--labels", "people.csv", stdin=matrix)
    assert found["results"][0]["scores"] == expected
    assert len(evaluate("people.csv", *call, stdin=matrix)["baselines"]) == 2


def test_labels_meet_a_stored_matrix_by_id():
    write_table("people.csv", TEXTS, y=CAMP)
    run("gram", "people.csv", *QUICK[:2], "-o", "k.csv")
    lines = [f"r{row + 1},{CAMP[row]}" for row in range(40)]
    call = ("--gram", "k.csv", "--labels", "y.csv", "--label", "y", *QUICK[2:])
    Path("y.csv").write_text("\n".join(["id,y", "extra,east", *lines[::-1]]))
    expected = evaluate("people.csv", "--label", "y", *QUICK)
    assert evaluate(*call)["results"][0]["scores"] == expected["results"][0]["scores"]
    Path("y.csv").write_text("\n".join(["id,y", *lines[1:]]))
    assert "no row with the id 'r1'" in run("evaluate", *call, code=1).stderr
    Path("y.csv").write_text("\n".join(["id,y", *lines, "r1,other"]))
    assert "two labels for the id 'r1'" in run("evaluate", *call, code=1).stderr


@pytest.mark.parametrize(
    ("options", "name", "message"),
    [
        (["--distance"], "k.csv", "does it hold distances"),
        (["--distance"], "k.parquet", "written with --distance"),
        (["--features"], "k.csv", "is square"),
        (["--against", "turned.csv"], "k.npy", "not symmetric"),
    ],
)
def test_what_is_no_gram_matrix_is_refused(options, name, message):
    write_table("turned.csv", TEXTS[1:] + TEXTS[:1])
    run("gram", "people.csv", *QUICK[:2], *options, "-o", name)
    call = ("evaluate", "--gram", name, "--labels", "people.csv", "--label", "y")
    assert message in run(*call, code=1).stderr


def test_other_columns_groups_and_a_second_ranking_come_from_the_file():
    orders, _ = uniform(2, 40, n=3)
    sign = places(orders)[:, 0] < places(orders)[:, 1]
    write_table("two.csv", TEXTS, other=spell(orders), y=sign, hint=sign, home=np.arange(40) // 2)
    call = ("two.csv", "--label", "y", "--group", "home", *QUICK[:2], "--penalty", "10")
    assert evaluate(*call)["results"][0]["mean"] < 0.8
    for extra in ("--with-columns", "hint"), ("--second-ranking", "other"):
        assert evaluate(*call, *extra)["results"][0]["mean"] == 1


def test_predict_fits_saves_and_applies():
    write_table("new.csv", ["a > b > c > *", "e > d"], id=["=1+1", "two"])
    call = ("predict", "people.csv", "--label", "y", *QUICK)
    direct = run(*call, "--on", "new.csv", "--save-model", "m.json").stdout
    rows = rows_of(direct)
    assert [(r["id"], r["prediction"]) for r in rows] == [("'=1+1", "east"), ("two", "north")]
    assert float(rows[0]["score north"]) < 0 < float(rows[1]["score north"])
    assert run("predict", "--model", "m.json", "--on", "new.csv").stdout == direct
    assert run(*call, "--on", "-", stdin=Path("new.csv").read_bytes()).stdout == direct
    assert len(rows_of(run(*call, "--on", "people.csv").stdout)) == 40
    assert " above " in run("predict", "--model", "m.json", "--rules", "2").stdout

    write_table("odd.csv", ["a > b", "a > z"])
    failed = run("predict", "--model", "m.json", "--on", "odd.csv", "-o", "p.csv", code=1)
    assert "odd.csv, row 2" in failed.stderr
    assert "p.csv" not in files()


def test_predict_orders_items_from_a_ranking_or_from_columns_alone():
    write_table("new.csv", ["b > d", "d > b"])
    Path("traits.csv").write_text("id,y\np,north\nq,east\n")
    data, camp = camps(2, 40, noise=0.2)
    write_table("sure.csv", data.to_text(), y=camp)
    call = ("predict", "sure.csv", "--order", "a,c,e", "--beta", "1", "--penalty", "10")
    rows = rows_of(run(*call, "--on", "new.csv").stdout)
    assert [row["prediction"] for row in rows] == ["a > c > e", "e > c > a"]
    assert sum(name.startswith("score ") for name in rows[0]) == 6
    call += ("--shape", "0+3", "--with-columns", "y")
    rows = rows_of(run(*call, "--on", "traits.csv").stdout)
    assert [row["prediction"] for row in rows] == ["e > c > a", "a > c > e"]
    assert "no column is named 'y'" in run(*call, "--on", "new.csv", code=1).stderr


def test_learned_weights_are_saved_and_can_be_passed_back():
    call = ("people.csv", "--label", "y", "--kernel", "high-order", "--penalty", "1")
    run(
        "evaluate",
        *call,
        "--weights",
        "learn:svd",
        "--weight-order",
        "3",
        "--save-weights",
        "u.npy",
    )
    assert np.load("u.npy").shape == (5, 5, 5)
    assert evaluate(*call, "--weights", "u.npy")["results"][0]["mean"] > 0.7


def test_a_flag_wins_over_a_config_and_a_matrix_is_not_overwritten():
    Path("c.toml").write_text(
        'data = "people.csv"\nlabel = "y"\nbeta = [1, 2]\npenalty = [1]\noutput = "k.csv"'
    )
    assert len(evaluate("--config", "c.toml")["results"][0]["curve"]) == 2
    assert evaluate("--config", "c.toml", *QUICK[:2])["results"][0]["name"] == "kendall"
    assert run("predict", "--config", "c.toml", "--on", "people.csv").stdout.startswith("id,")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("evaluate", "give DATA"),
        ("evaluate people.csv", "say what to predict"),
        ("evaluate --gram people.csv", "needs --labels"),
        ("evaluate people.csv --label y --with-columns y", "gives it away"),
        ("evaluate people.csv --label y --predictions people.csv", "overwrite the input"),
        ("evaluate people.csv --label y --predictions - --json", "the same place"),
        ("evaluate people.csv --label y --save-weights u.npy", "needs --weights learn"),
        ("evaluate people.csv --label y --kernel nope", "there is no kernel 'nope'"),
        ("evaluate people.csv --label y --beta soon", "--beta must be a number"),
        ("predict people.csv --label y", "say what to do"),
        ("predict people.csv --shape 3+2 --on people.csv", "name them with --order"),
        ("predict --model people.csv --on people.csv --beta 1", "takes no --beta"),
    ],
)
def test_a_wrong_call(call, message):
    assert message in run(*call.split(), code=2).stderr
    assert files() == ["people.csv"]


def experiment(name, data, *arguments):
    return evaluate(data, "--config", ROOT / f"configs/experiments/{name}.toml", *arguments)


def test_the_published_experiments_run_as_configured(shared):
    short = ("--repeats", "1", "--penalty", "1", "--holdout")
    euro = experiment("eurobarometer", shared / "data/tables/eurobarometer.csv", *short)
    assert len(euro["results"]) == 15
    assert np.mean([each["mean"] for each in euro["results"]]) > 0.55
    colon = experiment("colon", shared / "data/tables/colon.csv", "--repeats", "2")
    assert colon["results"][0]["mean"] > 0.78
    ballots = shared / "data/preflib/00001-00000002.soi"
    for name in "conditional", "conditional-rest":
        found = experiment(name, ballots, *short, "--beta", "5")
        assert (found["task"], found["rows"]) == ("conditional", 500)
        assert found["baselines"][0]["mean"] > 0.5
