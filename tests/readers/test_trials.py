"""Best-worst trials, screens, battles and runs, in which one person may fill several rows."""

import itertools
import json

import numpy as np
import pytest

from rankkern import DataError, read
from tests import oracle

UNKNOWN, REPAIR = {"unranked": "unknown"}, {"unranked": "unknown", "on_invalid": "repair"}
TRIAL = {"layout": "best-worst", "columns": "shown*"}
ITEMS = oracle.names(5)


def screens(seed):
    """For each person, some sets of four items in that person's own order."""
    rng = np.random.default_rng(seed)
    orders = [rng.permutation(ITEMS).tolist() for _ in range(6)]
    return [[[o[at] for at in sorted(rng.permutation(5)[:4])] for _ in range(3)] for o in orders]


def assert_says(texts, people):
    for text, sets in zip(texts, people, strict=True):
        stated = " & ".join("{} > {} = {} > {}".format(*own) for own in sets)
        assert np.array_equal(oracle.uniform(text, 5), oracle.uniform(stated, 5))


@pytest.mark.parametrize("pointer", ["name", "letter", "number", "header"])
def test_best_and_worst_of_several_screens(spelt, pointer):
    people = screens(1)
    lines = ["id,screen,shown1,shown2,shown3,shown4,most,least"]
    for (who, sets), screen in itertools.product(enumerate(people), range(3)):
        shown = sorted(own := sets[screen], reverse=True)
        words = {"name": shown, "letter": "ABCD", "number": "1234"}
        words["header"] = [f"Shown{at}" for at in "1234"]
        answers = [words[pointer][shown.index(own[at])] for at in (0, -1)]
        lines.append(",".join(map(str, [who, screen, *shown, *answers])))
    assert_says(spelt("\n".join(lines), **TRIAL), people)
    with pytest.raises(DataError, match="--layout best-worst" if pointer != "header" else "--col"):
        spelt("\n".join(lines), layout="order", id_column="id,screen", **REPAIR)


@pytest.mark.parametrize("header", ["Set{}_{}", "Screen {} [{}]"])
@pytest.mark.parametrize(("layout", "marks"), [("scores", [1, 0, 0, -1]), ("ranks", [1, 2, 2, 4])])
def test_screens_side_by_side(spelt, header, layout, marks):
    people = screens(2)
    lines = [",".join(header.format(at, item) for at in range(3) for item in ITEMS)]
    for sets in people:
        cells = (dict(zip(own, marks, strict=True)).get(x, "") for own in sets for x in ITEMS)
        lines.append(",".join(map(str, cells)))
    assert_says(spelt("\n".join(lines), layout=layout, screens=True), people)
    with pytest.raises(DataError, match="--screens"):
        spelt("\n".join(lines), layout=layout, **UNKNOWN)


def test_screens_need_a_question_with_numbers(report):
    with pytest.raises(DataError, match="needs headers that say which screen"):
        report("Q,,1,1\nid,T\nx,s,t\ny,-,1,2\nz,u,1,2\n", layout="scores", screens=True)


def test_odd_trials(report):
    rows = ["x,y,z,A,", "x,y,z,A,A", "x,x,z,A,C", "x,y,,C,A", "x,y,z,,", "x,y,,B,A"]
    reading = report("\n".join(["shown_c,shown_a,shown_b,best,worst", *rows]), **TRIAL, **REPAIR)
    assert reading.rankings.to_text() == ["y > x = z", "x > y"]
    assert [problem.id for problem in reading.problems] == ["2", "3", "5", "6"]
    with pytest.raises(DataError, match="or count the columns"):
        report("shown1,shown2,shown3,best,worst\n3,1,2,1,2\n", **TRIAL)


@pytest.mark.parametrize(
    ("content", "options", "ids"),
    [
        ("id,crop,item,rank\nu,p,a,1\nu,p,b,2\nu,q,a,2\nu,q,b,1\n", {}, "id,crop"),
        ("id,t,item,score\nu,1,a,1\nu,1,b,0\nu,2,b,1\nu,2,c,0\n", {}, "id,t"),
        (
            "id,race,item,rank\n"
            + "".join(f"{u},M,a,1\n{u},M,b,2\n{u},C,x,1\n{u},C,y,2\n" for u in "uv"),
            {},
            "id,race",
        ),
        (
            "id,year,site,item,rank\n"
            + "".join(f"u,{y},{s},a,1\nu,{y},{s},b,2\n" for y in "12" for s in "NS"),
            {},
            "id,year,site",
        ),
        ("id,trait,winner,loser\nu,size,a,b\nu,taste,b,a\n", {}, "id,trait"),
        (
            "id,trait,shown1,shown2,shown3,best,worst\nu,size,x,y,z,A,B\nu,taste,x,y,z,B,A\n",
            TRIAL,
            "id,trait",
        ),
    ],
)
def test_repeats_that_a_column_separates_are_never_merged(report, content, options, ids):
    for policy in "error", "skip", "repair":
        with pytest.raises(DataError, match=f"--id-column {ids} ") as caught:
            report(content, **UNKNOWN, **options, on_invalid=policy)
        assert "--on-invalid" not in str(caught.value)
    reading = report(content, **UNKNOWN, **options, id_column=ids)
    assert reading.rankings.ids[0] == "/".join(content.split()[1].split(",")[: ids.count(",") + 1])
    assert not reading.problems


def test_a_slip_is_repaired_though_a_column_happens_to_separate_it(spelt):
    rows = [f"{u},{x},{at + 1},{at // 2}" for u in range(9) for at, x in enumerate("abcd")]
    assert spelt("\n".join(["id,item,rank,page", *rows, "0,a,5,1"]), **REPAIR)[0] == "a > b > c > d"


def test_ids_that_join_to_one_text_stay_apart(report):
    content = 'x,y,"x,y",item,rank\na/b,c,1,p,1\na,b/c,1,q,1\n'
    assert len(report(content, id_column="1,2", **UNKNOWN).rankings) == 2
    assert report("x,y,ranking\n1,2,a > b\n", id_column="x,y").rankings.ids.tolist() == ["1/2"]
    assert report(content, id_column="x,y", **UNKNOWN).rankings.ids.tolist() == ["1"]


TIES = ["tie", "tie (bothbad)", "both_bad", "Both are good", "bothbad_vote", "Draw", "equal"]


def test_battles(spelt):
    winners = ["model_a", "model_b", "B", "leftvote", "owl", *TIES]
    expected = ["Tie Ace > owl", "owl > Tie Ace", "owl > Tie Ace", "Tie Ace > owl", "owl > Tie Ace"]
    expected += ["Tie Ace = owl"] * len(TIES)
    battles = [{"model_a": "Tie Ace", "model_b": "owl", "winner": own} for own in winners]
    table = "\n".join(map(",".join, [battles[0], *(own.values() for own in battles)]))
    battles = [own | {"talk": [{"role": "user"}], "turn": 1} for own in battles]
    assert spelt(table) == expected
    assert spelt("\n".join(map(json.dumps, battles)), "a.jsonl") == expected
    assert spelt(json.dumps(battles, indent=2), "a.json") == expected
    ticked = "model_a,model_b,winner_model_a,winner_model_b,winner_tie\na,b,0,1,0\na,b,0,0,1\n"
    assert spelt(ticked) == ["b > a", "a = b"]


def test_several_runs(report):
    lines = ["# two systems", "1 Q0 a 1 2 x extra", "1 Q0 b 2 1 x", "1 Q0 c 1 9 y", "2 Q0 a 1 1 y"]
    reading = report("\n".join(lines), "runs", **UNKNOWN)
    assert reading.rankings.ids.tolist() == ["x/1", "y/1", "y/2"]
    assert reading.rankings.to_text() == ["a > b", "c", "a"]
    assert reading.other_columns["tag"].tolist() == ["x", "y", "y"]
    assert len(report("1 Q0 a 1 2 t1\n1 Q0 b 2 1 t2\n", "run").rankings) == 1  # a tag for each line


@pytest.mark.parametrize(
    ("separator", "write"),
    [
        ("space", " ".join),
        ("newline", "\n".join),
        (",", ", ".join),
        ("/", "/".join),
        ("→", "→".join),
        ("json", json.dumps),
        ("json", repr),
    ],
)
def test_lists_in_one_cell(spelt, separator, write):
    orders = [own[:3] for sets in screens(3) for own in sets]
    cells = [write(own).replace('"', '""') for own in orders]
    content = "".join(["day,answer\n", *(f'1/2/2020,"{cell}"\n' for cell in cells)])
    found = spelt(content, columns="answer", cell_separator=separator, **UNKNOWN)
    assert found == [" > ".join(own) for own in orders]
    with pytest.raises(DataError, match="--cell-separator"):
        spelt(content, **UNKNOWN)


def test_ties_within_a_list(spelt):
    assert spelt("order\na;b=c\n", tie_separator="=") == ["a > b = c"]
    assert spelt('order\n"[[1, 2], 3]"\n', cell_separator="json") == ["1 = 2 > 3"]
    with pytest.raises(DataError, match=r"row 2 .* no list"):
        spelt("order\n[1]\n[1\n", cell_separator="json")


def test_an_id_that_names_the_pair_is_not_repaired_as_a_person(tmp_path):
    votes = [
        f"{at},{judge},{'ab'[(at + judge) % 2]}{at},{'ba'[(at + judge) % 2]}{at}"
        for at in range(4)
        for judge in range(7)
    ]
    (path := tmp_path / "votes.csv").write_text("\n".join(["id,rater,winner,loser", *votes]))
    with pytest.raises(DataError, match="--id-column rater"):
        read(path, on_invalid="repair")
    assert len(read(path, id_column="id,rater")) == 28
