"""People who gave several answers, which may contradict each other."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rankkern
from rankkern import OptionError
from tests import oracle
from tests.cli.running import run

READING = ("--layout", "pairs", "--id-column", "judge")


@pytest.fixture(autouse=True)
def votes(scratch_folder):
    """30 simulated judges in two camps, with 12 noisy votes each."""
    rng = np.random.default_rng(0)
    rows = []
    for judge in np.repeat(np.arange(30), 12):
        pair = np.sort(rng.choice(4, 2, replace=False))
        winner, loser = pair if (rng.random() < 0.85) == judge % 2 else pair[::-1]
        rows.append((f"j{judge}", "abcd"[winner], "abcd"[loser], "uv"[judge % 2], judge % 7))
    table = pd.DataFrame(rows, columns=["judge", "winner", "loser", "camp", "age"])
    table.to_csv("votes.csv", index=False)
    return table


def test_the_mean_kernel_learns_from_contradictions_and_all_names_it():
    call = "evaluate", "votes.csv", *READING, "--label", "camp", "--penalty", "1", "--json"
    assert "--combine mean" in run(*call, code=1).stderr
    for combine in (
        ["mean"],
        ["mean,product", "--with-columns", "age"],
        ["sum", "--combine", "mean"],
    ):
        record = json.loads(run(*call, "--kernel", "kendall", "--combine", *combine).stdout)
        assert (record["rows"], record["results"][0]["mean"] > 0.85) == (30, True)
    assert "one of each" in run(*call, "--combine", "mean,all", code=2).stderr


@pytest.mark.parametrize("kernel", ["kendall", "mallows"])
def test_a_saved_model_is_kernel_ridge_on_the_mean_of_both_peoples_answers(votes, kernel):
    options = {"dispersion": 0.5} if kernel == "mallows" else {}
    scale = "relative" if options else "raw"
    call = "--label", "age", "--kernel", kernel + (" dispersion=0.5" if options else "")
    call += "--penalty", "2", "--scale", scale, "--combine", "mean", "--save-model", "m.json"
    run("predict", "votes.csv", *READING, *call)
    said = run("predict", "--model", "m.json", "--on", "votes.csv", *READING).stdout
    texts = (votes["winner"] + " > " + votes["loser"]).tolist()
    gram = oracle.gram(texts, 4, kernel, scale, **options).reshape(30, 12, 30, 12).mean(axis=(1, 3))
    ages = np.arange(30) % 7
    expected = gram @ np.linalg.solve(gram + np.eye(30) / 2, ages - ages.mean()) + ages.mean()
    assert pd.read_csv(io.StringIO(said))["prediction"].to_numpy() == pytest.approx(expected)


def test_rank_fits_the_answers_as_given_and_holds_a_person_out_whole():
    data = rankkern.read("votes.csv", layout="pairs", id_column="judge")
    table = rankkern.evaluate(data, task="rank").to_frame()
    assert table["weight"].count() == len(data.given)
    assert (table.groupby("id")["fold"].nunique() == 1).all()
    assert table["truth"].str.count(">").max() == 1
    with pytest.raises(OptionError, match="--task rank takes each answer"):
        rankkern.evaluate(data, order="a,b", combine="mean")


def test_rank_must_be_told_what_a_person_with_several_answers_shows():
    call = "evaluate", "votes.csv", *READING, "--task", "rank", "--order", "a,b", "--folds", "2"
    assert "say what a test person shows" in run(*call, code=2).stderr
    for combine, shows_a_pair in ("all", True), ("mean", False):
        run(*call, "--combine", combine, "--on-invalid", "repair", "--predictions", "p.csv")
        assert pd.read_csv("p.csv")["given"].str.contains(">").any() == shows_a_pair


def test_rank_scores_people_however_many_answers_each_gave():
    lines = [f"j{judge},a,b" for judge in range(19)] + ["busy,b,a"] * 9
    Path("busy.csv").write_text("\n".join(["judge,winner,loser", *lines]))
    data = rankkern.read("busy.csv", layout="pairs", id_column="judge")
    evaluation = rankkern.evaluate(data, task="rank")
    assert evaluation.best.mean == pytest.approx((19 - 1) / 20)
    assert np.ptp(evaluation.to_frame().groupby("id")["weight"].sum()) < 1e-12


def test_rank_invents_no_pair_unless_all_answers_are_to_hold():
    lines = [f"j{judge},{pair}" for judge in range(20) for pair in ("a,b", "b,c")]
    Path("chain.csv").write_text("\n".join(["judge,winner,loser", *lines]))
    data = rankkern.read("chain.csv", layout="pairs", id_column="judge")
    rows = [rankkern.fit(data, task="rank", combine=x).to_dict()["rankings"] for x in (None, "all")]
    assert [sorted(each["rows"]) for each in rows] == [["0 > 1", "1 > 2"], ["0 > 1 > 2"]]


def test_a_new_row_of_rank_must_not_contradict_itself():
    call = "predict", "votes.csv", *READING, "--task", "rank", "--on", "votes.csv"
    assert "no order can keep all its answers; see --on-invalid repair" in run(*call, code=1).stderr
    assert run(*call, "--on-invalid", "repair").stdout.count("\n") == 31
