import csv
import io
import json
import pickle
import re
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import rankkern
from tests.cli.running import MIXED, files, run, write_table
from tests.samples import random_rankings

TEAMS = ["10", "2", "10", "2", "10", "2", "2"]


def record(*arguments):
    return json.loads(run("consensus", *arguments, "--json").stdout)


def write_votes(*lines):
    """Each line is a count and the cells of so many rows."""
    rows = [line for count, line in lines for _ in range(count)]
    Path("votes.csv").write_text("\n".join(["judge,left,right,winner,topic", *rows]))
    return "votes.csv", "--id-column", "judge"


def test_json_is_what_the_function_returns():
    data = rankkern.read(write_table("mixed.csv", [*MIXED] * 2, team=TEAMS * 2))
    result = rankkern.consensus(data, by=TEAMS * 2, reference="b", seed=5)
    printed = record("mixed.csv", "--by", "team", "--reference", "b", "--seed", 5)
    assert printed == result.to_dict() | {"warnings": []}
    assert [(each["name"], each["people"]) for each in printed["groups"]] == [("2", 8), ("10", 6)]
    again = pickle.loads(pickle.dumps(result))
    assert again == result
    assert len(again.to_frame()) == 4
    assert again.plot().axes


def test_votes_count_as_given_and_no_meeting_is_invented():
    call = write_votes(
        *((4, f"{judge},x,y,left,") for judge in "pqr"),
        *((3, f"{judge},x,y,right,") for judge in "pqr"),
        *((2, f"{judge},y,z,left,") for judge in "pq"),
        (5, "r,y,z,tie,"),
    )
    result = record(*call)
    assert result["ranking"] == list("xyz")
    assert result["head_to_head"] == [[0, 12, 0], [9, 0, 4], [0, 0, 0]]
    assert result["pair_shares"][0][2] is None
    assert result["pair_shares"][1][2] == pytest.approx(6.5 / 9)
    assert [result["data"][key] for key in ("people", "answers", "draws")] == [3, 30, 5]
    last = result["leaderboard"][-1]
    assert (last["people"], last["answers"], last["first_share"]) == (3, 9, pytest.approx(2.5 / 9))
    text = run("consensus", *call).stdout
    assert "Draws count half each way: 5 of the 30 votes (17%)." in text
    assert re.search(r"Win rate +Votes\n", text)
    assert "Top 3" not in text


def test_draws_can_decide_the_leader():
    call = write_votes(
        (6, "p,rare,base,left,"),
        (90, "q,rare,base,tie,"),
        (70, "p,steady,base,left,"),
        (26, "q,steady,base,right,"),
    )
    assert record(*call)["ranking"][0] == "steady"


def test_the_leaderboard_goes_to_a_file_for_each_group_of_answers():
    call = write_votes(
        *((9, f"{judge},=x,y,left,code") for judge in "pqrst"),
        *((9, f"{judge},=x,y,right,poems") for judge in "pqrstu"),
        (1, "r,=x,y,left,"),
    )
    result = record(*call, "--by", "topic", "-o", "board.parquet")
    assert [(each["people"], each["ranking"]) for each in result["groups"]] == [
        (5, ["=x", "y"]),
        (6, ["y", "=x"]),
    ]
    assert "1 answer has no value for --by" in str(result["warnings"])
    assert pq.read_table("board.parquet").to_pylist() == [
        {"group": group["name"]} | each | {"place_shares": json.dumps(each["place_shares"])}
        for group in result["groups"]
        for each in group["leaderboard"]
    ]
    rows = list(csv.DictReader(io.StringIO(run("consensus", *call, "-o", "-").stdout)))
    assert list(rows[0]) == list(result["leaderboard"][0])
    assert [row["name"] for row in rows] == ["y", "'=x"]


def test_lists_for_different_contests_are_not_pooled():
    lists = ["a > b > c > d", "a > c > b", "w > x > y > z", "w > y > z"]
    write_table("both.csv", lists, race=["mayor", "mayor", "sheriff", "sheriff"], ward=[1, 2, 1, 2])
    error = run("consensus", "both.csv", "--unranked", "last", code=1).stderr
    assert "Pass --by race with --unranked unknown" in error
    groups = record("both.csv", "--by", "race", "--unranked", "unknown")["groups"]
    assert [sorted(each["ranking"]) for each in groups] == [list("abcd"), list("wxyz")]
    assert len(record("both.csv", "--unranked", "last", "--method", "kemeny")["ranking"]) == 8


def test_nor_are_chains_that_share_no_item():
    chains = ["a > b > c > d", "a > c > b", "w > x > y > z", "w > y > z"]
    write_table("apart.csv", chains, race=["mayor", "mayor", "sheriff", "sheriff"])
    assert "Pass --by race for" in run("consensus", "apart.csv", code=1).stderr
    text = run("consensus", "apart.csv", "--method", "worth").stdout
    assert re.search(r"Consensus: a( > [bcd]){3}; w( > [xyz]){3}\n", text)
    assert "highest worth" not in text
    write_table("joined.csv", [*chains, "a > w"], race=["mayor"] * 2 + ["sheriff"] * 3)
    assert record("joined.csv")["separate"] == []


@pytest.mark.parametrize(
    ("sizes", "shown", "notice"),
    [
        ([5, 1], [("0 and others", 6)], "shown within '0 and others'"),
        ([7, 5, 2, 2], [("0", 7), ("1 and others", 9)], "shown within '1 and others'"),
        ([2, 6, 3], [("1", 6), ("(other)", 5)], "shown within '(other)'"),
        ([1], [("0", 1)], ""),
    ],
)
def test_a_small_group_gives_nobody_away(sizes, shown, notice):
    call = write_votes(
        *(
            (6, f"{topic}-{judge},x,y,left,{topic}")
            for topic, size in enumerate(sizes)
            for judge in range(size)
        )
    )
    result = record(*call, "--by", "topic")
    assert [(each["name"], each["people"]) for each in result["groups"]] == shown
    assert notice in str(result["warnings"])


@pytest.mark.parametrize(
    ("blank", "shown"), [(1, {"x": 6, "y and others": 6}), (5, {"x": 6, "y": 5})]
)
def test_the_total_less_the_groups_is_nobody_or_five_people(blank, shown):
    teams = ["x"] * 6 + ["y"] * 5 + [""] * blank
    write_table("teams.csv", random_rankings(0, 4, len(teams), ["total"]), team=teams)
    groups = record("teams.csv", "--by", "team")["groups"]
    assert {each["name"]: each["people"] for each in groups} == shown


def test_groups_that_are_all_small_are_refused():
    write_table("mixed.csv", MIXED, team=TEAMS)
    assert "no larger one" in run("consensus", "mixed.csv", "--by", "team", code=1).stderr


def test_level_items_and_a_few_people_get_no_verdict():
    text = run("consensus", "-", stdin="a > b > c\nb > a > c\n").stdout
    assert re.search("(a and b|b and a) share the highest worth", text)
    assert "It takes 6 people to test" in text


def test_consensus_says_how_it_was_found():
    text = run("consensus", "-", "--given", "b > a", stdin="a > b > c\nb > a > c\n").stdout
    assert "Consensus: b > a > c\nIt is Kemeny's order that agrees with b > a" in text
    write_table("long.csv", random_rankings(0, 26, 3, ["total"]))
    text = run("consensus", "long.csv", "--kernel", "kendall").stdout
    assert re.search(r"\d+ of 16 starts of a local search reached it, and a better one may", text)
    assert re.search(r"\n1 +[\d.]+ +1–26\n", text)


def test_scores_need_no_counts_and_no_consensus():
    write_table("votes.csv", ["a > b > *", "c > *"], voters=[3, 1], town=["x", "x"])
    write_table("asked.csv", ["a > *", "c > a"])
    call = "votes.csv", "--count-column", "voters", "--score", "asked.csv", "--beta", 0
    for more, ranking in [
        ([], list("abc")),
        (["--method", "worth"], list("abc")),
        (["--by", "town"], list("abc")),
        (["--n-items", 25], None),
    ]:
        result = record(*call, *more)
        assert [each["probability"] for each in result["scores"]] == pytest.approx([0.75, 0.25])
        assert result["ranking"] == ranking
    assert "only --score is answered" in str(result["warnings"])


@pytest.mark.parametrize(
    ("content", "options", "meant"),
    [
        ("p,q,r\na,b,c\nb,,\n", "--layout order", "a > b"),
        ("who,vote\nx,a > b > c\ny,b\n", "--columns vote --id-column who", "a > b > *"),
    ],
)
def test_a_txt_file_of_scores_holds_the_notation(content, options, meant):
    Path("votes.csv").write_text(content)
    Path("new.txt").write_text("a > b\n")
    result = record("votes.csv", *options.split(), "--unranked", "last", "--score", "new.txt")
    votes = rankkern.Rankings.parse(["a > b > c", "b > *"])
    expected = rankkern.probability(rankkern.Rankings.parse([meant], n_items=3), votes)
    assert [each["probability"] for each in result["scores"]] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("--given z>a", 2, "--given"),
        ("--reference z -o out.csv", 2, "--reference: no answer compares 'z'"),
        ("--by nope", 1, "--by.*nope"),
        ("-o mixed.csv", 2, "overwrite the input"),
        ("--kernel kendall --scale relative", 2, "no --scale relative"),
        ("--kernel kendall --score mixed.csv", 2, "smooths into a distribution"),
    ],
)
def test_a_bad_call_gets_a_plain_message_and_leaves_no_file(options, code, message):
    write_table("mixed.csv", MIXED)
    assert re.search(message, run("consensus", "mixed.csv", *options.split(), code=code).stderr)
    assert files() == ["mixed.csv"]


def test_names_stay_text_and_are_told_apart():
    question = "Please rank these by how much you like {} when you eat it at home"
    names = ['"<script>"', "_\x1b[31m$x_{$", question.format("kiwi"), question.format("melon")]
    write_table(
        "odd.csv", [" > ".join(names), " > ".join(names[::-1])] * 5, team=["<i>", "<u>"] * 5
    )
    result = run("consensus", "odd.csv", "--by", "team", "--report", "r.html", "--plot", "p.svg")
    assert "\x1b" not in result.stdout
    page = Path("r.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert not re.search("<(script|i|u)>", page)
    assert {"kiwi", "melon"} <= set(re.findall(r"\w+", Path("p.svg").read_text("utf-8")))


@pytest.mark.parametrize(
    ("ranking", "expected"), [("b > a", "Consensus: b > a"), ("a = b", "1 of the 1 votes")]
)
def test_the_smallest_results_have_a_page(ranking, expected):
    write_table("few.csv", [ranking])
    assert expected in run("consensus", "few.csv", "--report", "r.html").stdout
    assert Path("r.html").stat().st_size
