"""`on_invalid`, and the ids, counts and other columns that must stay with their rankings."""

import itertools

import numpy as np
import pytest

import rankkern
from rankkern import DataError, Problem, RankkernWarning
from tests import oracle
from tests.cli.running import run

BALLOTS = """id,Rank1,Rank2,Rank3,side,n
s,a,b,undervote,left,2
t,b,b,a,right,1
u,undervote,$UNDERVOTE,,left,5
v,c,OVERVOTE,junk,right,3
w,c,a,b,up,many
x,b,,c,down,0
"""
OPTIONS = {"unranked": "last", "count_column": "n"}


def test_the_default_is_an_error_that_names_the_way_on(report):
    with pytest.raises(DataError, match=r"row 2 \(line 3\): 'b' is repeated.*--on-invalid repair"):
        report(BALLOTS, unranked="last")


def test_skip(report):
    reading = report(BALLOTS, on_invalid="skip", **OPTIONS)
    assert reading.rankings.to_text() == ["a > b > *", "b > c > *"]
    assert reading.rankings.items == ("a", "b", "c")
    assert reading.rankings.ids.tolist() == ["s", "x"]
    assert reading.other_columns["SIDE"].tolist() == ["left", "down"]
    assert reading.problems[1] == Problem("row 3 (line 4)", "u", "skipped", "it ranks no item")
    assert reading.summary() == "skipped 4 invalid rankings"


def test_repair_and_expand(report):
    reading = report(BALLOTS, on_invalid="repair", expand_counts=True, **OPTIONS)
    assert reading.rankings.to_text() == ["a > b > *"] * 2 + ["b > a > *"] + ["c > junk > *"] * 3
    assert "".join(reading.rankings.ids) == "sstvvv"
    assert reading.other_columns["side"].tolist() == ["left"] * 2 + ["right"] * 4
    fates = {problem.id: problem.action for problem in reading.problems}
    assert fates == {"t": "repaired", "u": "skipped", "v": "repaired", "w": "skipped"}


def test_a_skipped_row_keeps_its_number(report):
    content = "a,b\n1,2\n1,x\n1,2,3\n2,\n"
    data = report(content, layout="ranks", on_invalid="skip", unranked="last").rankings
    assert data.ids.tolist() == ["1", "4"]
    with pytest.raises(DataError, match=r"row 4 \(line 5\): it ranks 1 of 2"):
        report(content, layout="ranks", on_invalid="skip")


def test_skipping_everything_is_an_error(report):
    with pytest.raises(DataError, match=r"no rankings; the first .* row 1 \(line 2\): 'a' is rep"):
        report("ranking\na > a\n", on_invalid="skip")


def test_read_warns_with_counts(tmp_path):
    (tmp_path / "data.csv").write_text(BALLOTS)
    with pytest.warns(RankkernWarning, match="skipped 2 invalid rankings and repaired 2"):
        rankkern.read(tmp_path / "data.csv", on_invalid="repair", **OPTIONS)


def test_the_command_line_counts_them_even_when_quiet():
    options = "--unranked last --on-invalid skip --missing junk --missing OVERVOTE -q".split()  # noqa: SIM905
    result = run("gram", "-", "-o", "-", "--kernel", "kendall", *options, stdin=BALLOTS)
    assert "skipped 2 invalid rankings" in result.stderr
    assert [line[0] for line in result.stdout.splitlines()[-4:]] == list("svwx")


@pytest.mark.parametrize(
    ("text", "repaired"),
    [
        ("a > b > a > c", "a > b > c"),
        ("a = a > b", "a > b"),
        ("a > b & b > a & a > b", "a > b"),
        ("d > a & a > b & b > c & c > a", "d > a"),
    ],
)
def test_repairs_of_the_notation(report, text, repaired):
    reading = report(f"{text}\n{text}\nb >\n", "data.txt", on_invalid="repair")
    assert [problem.action for problem in reading.problems] == ["repaired", "repaired", "skipped"]
    for found in reading.rankings.to_text():
        assert np.array_equal(oracle.uniform(found, 4), oracle.uniform(repaired, 4))


def test_a_cycle_beside_a_star_is_skipped(report):
    reading = report("a > b\nd > c > * > a & b > c\n", "data.txt", on_invalid="repair")
    assert [(problem.id, problem.action) for problem in reading.problems] == [("2", "skipped")]


def consistent_part(pairs):
    """By the rule: majorities, less those whose loser leads back to their winner."""
    wins = {pair for pair in pairs if pairs.count(pair) > pairs.count(pair[::-1])}
    reach = set(wins)
    for via, a, b in itertools.product(oracle.names(5), repeat=3):
        if (a, via) in reach and (via, b) in reach:
            reach.add((a, b))
    return [pair for pair in wins if pair[::-1] not in reach]


JOINED = {"on_invalid": "repair", "combine": "all"}


def test_contradictory_pairs_follow_the_rule(report):
    rng = np.random.default_rng(1)
    people = [
        [
            tuple(rng.choice(oracle.names(5), 2, replace=False).tolist())
            for _ in range(rng.integers(5, 14))
        ]
        for _ in range(120)
    ]
    rows = [f"{at},{a},{b}" for at, pairs in enumerate(people) for a, b in pairs]
    reading = report("\n".join(["id,winner,loser", *rng.permutation(rows)]), **JOINED)
    assert len(reading.rankings) == len(people)
    repaired = {problem.id for problem in reading.problems}
    for name, text in zip(reading.rankings.ids, reading.rankings.to_text(), strict=True):
        pairs = people[int(name)]
        kept = consistent_part(pairs)
        if not kept:
            assert ">" in text
            continue
        expected = " & ".join(map(" > ".join, kept))
        assert np.array_equal(oracle.uniform(text, 5), oracle.uniform(expected, 5))
        assert (name in repaired) == (set(kept) != set(pairs))


LONG = """who,item,rank,side,n,seconds
u,a,2,,2,10
v,a,1,right,1,11
u,b,1,left,2,12
w,a,x,up,1,13
,b,1,up,1,14
y,b,1,up,1,15
y,a,2,down,1,16
u,c,,left,2,17
"""


def test_a_long_table_has_one_value_for_each_ranking(report):
    options = {"id_column": "who", "label": "side", "on_invalid": "skip", **OPTIONS}
    reading = report(LONG, expand_counts=True, **options)
    assert reading.rankings.to_text() == ["b > a > *", "b > a > *", "a > *"]
    assert reading.rankings.items == ("a", "b", "c")
    assert reading.other_columns["side"].tolist() == ["left", "left", "right"]
    assert list(reading.other_columns) == ["who", "side", "n"]
    assert [problem.cause[:22] for problem in reading.problems] == [
        "line 5: 'x' in column ",
        "line 6: it has no id",
        "line 8: its 'side' dif",
    ]


def test_bad_comparisons(report):
    rows = ["1,a,b,LEFT", "1,b,c,", "2,a,b,both", "3,a,,left", "4,a,b,", "5,a,b,right", "6,a,b,tie"]
    reading = report("\n".join(["id,left,right,winner", *rows]), on_invalid="repair")
    assert reading.rankings.to_text() == ["a > b", "b > a", "a = b"]
    assert reading.rankings.items == ("a", "b", "c")
    assert [problem.id for problem in reading.problems] == ["2", "3", "4"]


def test_bad_preflib_lines(report):
    lines = ["# NUMBER ALTERNATIVES: 3", "2: 1,1,2", "1: 4", "1: 1;2", "3: {},{}", "4: {},3,{1,2}"]
    reading = report("\n".join(lines), "data.cat", on_invalid="repair", unranked="unknown")
    assert reading.rankings.to_text() == ["1 > 2", "3 > 1 = 2"]
    assert reading.rankings.counts.tolist() == [2, 4]
    assert [problem.action for problem in reading.problems] == ["repaired", *["skipped"] * 3]
