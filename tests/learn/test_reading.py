"""What the learning commands take for items, and how a model reads new rows."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rankkern
from tests.cli.running import run, write_table
from tests.learn.planted import camps, places, uniform

QUICK = ("--kernel", "kendall", "--penalty", "1")
EXTRAS = ("--label", "y", "--with-columns", "years", "--group", "home", "--second-ranking", "s*")


def write_wide(name, layout, without=()):
    """The other columns are numbers, and lie before, between and after the items."""
    first, second = uniform(1, 30, n=4)[0], uniform(2, 30, n=3)[0]
    a, b, c, d = (1 + (first if layout == "order" else places(first))).T
    columns = {"years": np.arange(30) * 7 % 11, "a": a, "b": b, "home": np.arange(30) // 2}
    columns |= {"c": c, "d": d, **dict(zip(("s1", "s2", "s3"), second.T + 1, strict=True))}
    columns["y"] = (a < b).astype(int)
    kept = [key for key in columns if key not in without]
    with Path(name).open("w", newline="") as stream:
        csv.writer(stream).writerows([kept, *zip(*map(columns.get, kept), strict=True)])


@pytest.mark.parametrize("layout", ["ranks", "scores", "order"])
def test_columns_that_other_options_name_are_no_items(layout):
    write_wide("w.csv", layout)
    call = ("evaluate", "w.csv", "--layout", layout, *QUICK, "--json")
    found = run(*call, *EXTRAS)
    assert "n = 4," in found.stderr
    assert found.stdout == run(*call, *EXTRAS, "--columns", "a,b,c,d").stdout
    by_position = ("--label", 10, "--with-columns", 1, "--group", 4, "--second-ranking", "7-9")
    assert found.stdout == run(*call, *by_position).stdout


@pytest.mark.parametrize("without", [(), ("y", "home")])
def test_a_model_reads_new_rows_as_it_read_its_own(without):
    write_wide("w.csv", "ranks")
    write_wide("new.csv", "ranks", without)
    new = ("--on", "new.csv", "--layout", "ranks")
    direct = run("predict", "w.csv", *EXTRAS, *QUICK, *new, "--save-model", "m.json").stdout
    assert len(direct.splitlines()) == 31
    assert run("predict", "--model", "m.json", *new).stdout == direct
    by_position = [1 if word == "years" else word for word in EXTRAS]
    run("predict", "w.csv", *by_position, *QUICK, *new[2:], "--save-model", "m.json")
    assert run("predict", "--model", "m.json", *new).stdout == direct


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("--label y --with-columns yeers", 1, "--with-columns: no column is named 'yeers'"),
        ("--label y --second-ranking t*", 1, "--second-ranking: none of"),
        ("--label 10 --with-columns y --columns a,b,c,d", 2, "gives it away"),
        ("--label y --with-columns 10 --columns a,b,c,d", 2, "gives it away"),
    ],
)
def test_a_wrong_column(options, code, message):
    write_wide("w.csv", "ranks")
    call = ("evaluate", "w.csv", "--layout", "ranks", *options.split())
    assert message in run(*call, code=code).stderr


def test_another_column_is_not_taken_for_the_id_of_a_long_table():
    rows = [
        f"v{at},{item},{1 + (at + k) % 2},{at},{at % 2}"
        for at in range(10)
        for k, item in enumerate("ab")
    ]
    Path("long.csv").write_text("\n".join(["voter,item,rank,years,y", *rows]))
    call = ("evaluate", "long.csv", "--label", "y", "--with-columns", "years", *QUICK, "--json")
    assert json.loads(run(*call).stdout)["rows"] == 10
    assert json.loads(run(*call, "--group", "voter").stdout)["rows"] == 10


def test_rows_that_share_an_id_are_pointed_out():
    data, camp = camps(1, 20)
    write_table("twice.csv", data.to_text(), id=np.arange(20) // 2, y=camp)
    call = ("evaluate", "twice.csv", "--label", "y", *QUICK, "--folds", "2")
    assert "share an id" in run(*call).stderr
    assert "share an id" not in run(*call, "--group", "id").stderr


def test_a_table_of_labels_brings_its_ids_and_sites_to_a_stored_matrix():
    data, camp = camps(1, 24)
    write_table("t.csv", data.to_text(), id=np.arange(24) // 2, village=np.arange(24) // 6, y=camp)
    np.save("k.npy", rankkern.gram(data, kernel="kendall"))
    call = "evaluate", "--gram", "k.npy", "--labels", "t.csv", "--label", "y", "--penalty", "1"
    for people, options in (1, ()), (3, ("--site-column", "village")):
        run(*call, "--folds", "2", "--repeats", "3", "--predictions", "p.csv", *options)
        table = pd.read_csv("p.csv")
        assert table.groupby(["repeat", table["id"] // people])["fold"].nunique().max() == 1
        assert table["id"].nunique() == 12


def test_a_model_cuts_new_rows_as_its_own_were_cut():
    data, camp = camps(1, 30, noise=2)
    write_table("whole.csv", data.to_text(), y=camp)
    write_table("cut.csv", data.truncate(2).to_text(), y=camp)
    fitting = ("predict", "whole.csv", "--label", "y", *QUICK, "--truncate", "2")
    expected = run(*fitting, "--on", "cut.csv", "--save-model", "m.json").stdout
    applying = ("predict", "--model", "m.json", "--on", "whole.csv")
    found = run(*applying)
    assert found.stdout == expected
    assert "Truncating to 2 changed 30" in found.stderr
    assert "trained with --truncate 2" in run(*applying, "--truncate", "3", code=2).stderr

    data, settings = rankkern.read("whole.csv"), {"kernel": "kendall", "penalty": 1}
    scores = rankkern.fit(data.truncate(2), camp, **settings).predict(data.truncate(2)).scores
    for model in rankkern.load_model("m.json"), rankkern.fit(data, camp, truncate=2, **settings):
        np.testing.assert_allclose(model.predict(data).scores, scores, atol=1e-12)


def test_a_stored_matrix_cannot_be_truncated():
    data, camp = camps(1, 20)
    write_table("p.csv", data.to_text(), y=camp)
    run("gram", "p.csv", *QUICK[:2], "-o", "k.npy")
    call = ("evaluate", "--gram", "k.npy", "--labels", "p.csv", "--label", "y", "--truncate", "2")
    assert "takes no --truncate" in run(*call, code=2).stderr


def test_a_label_given_by_position_takes_no_item_from_new_rows_that_lack_it():
    Path("train.csv").write_text("y,a,b,c\n" + "p,3,2,1\nq,1,2,3\n" * 5)
    Path("new.csv").write_text("a,b,c\n3,2,1\n1,3,2\n")
    call = ["predict", "train.csv", "--on", "new.csv", "--layout", "scores", "--unranked", "last"]
    by_name, by_position = (run(*call, "--kernel", "kendall", "--label", y) for y in ("y", "1"))
    assert by_position.stdout == by_name.stdout
