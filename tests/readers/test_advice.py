"""A reading that is probably wrong stops, and the first advice in its error gives the right one."""

import re
import shlex

import numpy as np
import pytest

import rankkern
from rankkern.errors import DataError
from tests.cli.running import run

FRUITS = ["fig", "kiwi", "lime", "pear", "plum"]
RNG = np.random.default_rng(0)
ORDERS = [RNG.permutation(FRUITS).tolist() for _ in range(40)]
STARS = RNG.integers(1, 6, (40, 5))
LEVELS = RNG.normal(size=(40, 5)).round(3)


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def advised(report, content, **options):
    """The reading under the first advice."""
    with pytest.raises(DataError) as caught:
        report(content, **options)
    return report(content, **options | caught.value.offers[0])


@pytest.mark.parametrize("side", ["first", "last"])
@pytest.mark.parametrize(
    ("scores", "stray"),
    [
        (STARS, np.arange(40) + 1),
        (STARS, RNG.integers(10_000, 99_999, 40)),
        (STARS, RNG.integers(18, 80, 40)),
        (STARS, np.arange(40) % 2),
        (STARS, STARS.sum(axis=1)),
        (STARS, STARS.mean(axis=1)),
        (LEVELS, np.arange(40) % 2),
        (LEVELS, np.arange(40) % 3),
        (LEVELS, LEVELS.mean(axis=1).round(2)),
    ],
)
def test_a_column_that_is_no_score_under_any_header(report, scores, stray, side):
    rows = np.column_stack([stray, scores] if side == "first" else [scores, stray])
    header = ["zq", *FRUITS] if side == "first" else [*FRUITS, "zq"]
    content = table(",".join(header), rows)
    assert advised(report, content, layout="scores").rankings.items == tuple(FRUITS)
    assert report(content, layout="scores", columns="1-6").rankings.n_items == 6


@pytest.mark.parametrize("seed", range(30))
def test_items_that_differ_in_popularity_are_no_strays(report, seed):
    rng = np.random.default_rng(seed)
    liking = rng.normal(size=(rng.integers(3, 60), 5)) + 1.5 * rng.normal(size=5)
    stars = np.clip(liking + 3, 1, 5).round().astype(int)
    ranks = liking.argsort(axis=1).argsort(axis=1) + 1
    for layout, values in ("scores", stars), ("scores", liking.round(2)), ("ranks", ranks):
        assert report(table(",".join(FRUITS), values), layout=layout).rankings.n_items == 5


@pytest.mark.parametrize("padding", ["-", "–", "0", "-9", "99", "n/a", "keine Angabe"])
def test_padding_of_any_spelling(report, padding):
    rows = [[*order[:2], order[2] if at % 3 else padding] for at, order in enumerate(ORDERS)]
    data = advised(report, table("Rank1,Rank2,Rank3", rows), unranked="last").rankings
    assert sorted(data.items) == FRUITS


def test_an_item_that_all_put_last_is_no_padding(report):
    rows = [[*order, "sloe"] for order in ORDERS]
    assert report(table("1st,2nd,3rd,4th,5th,6th", rows)).rankings.n_items == 6


@pytest.mark.parametrize("word", ["and", "oder", "tied with", "/"])
def test_ties_in_words(report, word):
    content = f"ranking\nfig > kiwi {word} lime\nlime > fig > kiwi\n"
    assert advised(report, content).rankings.to_text()[0] == "fig > kiwi = lime"


def test_names_that_differ_in_case_are_one_item_unless_told_apart(report):
    content = "ranking\nNew York > Rome\nrome > newyork\nRome > New York\n"
    assert report(content).rankings.to_text()[1] == "Rome > New York"
    assert report(content, items=["rome", "New York"]).rankings.to_text()[0] == "New York > rome"
    with pytest.warns(rankkern.RankkernWarning, match="count as two items"):
        assert report("ranking\na > A > b\nB > a\n").rankings.n_items == 4


def test_facts_and_averages_among_benchmarks_are_no_rankings(report):
    rows = [[name, 7000 * (at + 1), *LEVELS[at, :3] % 1, 0.5] for at, name in enumerate(FRUITS)]
    content = table("model,size,t1,t2,t3,Avg.", rows)
    options = {"layout": "scores", "transpose": True}
    with pytest.raises(DataError, match=r"'Avg\.' looks like a summary"):
        report(content, **options)
    assert report(content, on_invalid="skip", **options).rankings.ids.tolist() == ["t1", "t2", "t3"]


TRIALS = [
    [at, *order[:3], "NS"[at % 2], 20 + at, *RNG.permutation(list("ABC"))[:2], "B", "A"]
    for at, order in enumerate(ORDERS)
]
LONG = [[name, f"set{at}", LEVELS[at, slot]] for slot, name in enumerate(FRUITS) for at in range(6)]


@pytest.mark.parametrize(
    ("content", "first"),
    [
        (
            table("id,v1,v2,v3,region,age,taste_pos,taste_neg,all_pos,all_neg", TRIALS),
            "{1} > {2} > {0}".format(*ORDERS[0]),
        ),
        (table("method,data,auc", LONG), " > ".join(np.array(FRUITS)[np.argsort(-LEVELS[0])])),
        ("day,h,ft,a\n1,Ayr,0-2,Rye\n2,Rye,1-1,Ely\n3,Ely,3-0,Ayr\n", "Rye > Ayr"),
        (",a,b,c\na,0,3,1\nb,1,0,2\nc,4,0,0\n", "a > b"),
        ("item,rank1,rank2\na,0.3,0.9\nb,0.8,0.1\nc,0.5,0.2\n", "b > c > a"),
        ("a,b,c,years\n1,2,3,34\n2,1,3,25\n", None),
        ("p,q,side\n" + "a,b,x\nb,a,x\n" * 10, "a > b"),
    ],
    ids=["tricot", "benchmarks", "goals", "wins", "scores", "age", "constant"],
)
def test_the_printed_advice_works_as_typed(content, first):
    flags = [] if first else ["--layout", "ranks"]
    error = " ".join(run("inspect", "-", *flags, stdin=content, code=1).stderr.split())
    flags += shlex.split(re.search(r"; pass (.*?)(?:, or | if | to |$)", error)[1])
    cleaned = run("inspect", "-", *flags, "-o", "-", stdin=content).stdout
    assert cleaned.splitlines()[1].split(",")[1] == (first or "a > b > c")


def test_advice_that_fails_is_not_given(report):
    with pytest.raises(DataError, match="--layout scores") as caught:
        report("a,b,c\n0,0,-4\n0,2,2\n-1,-1,3\n")
    assert caught.value.offers == [{"layout": "scores"}]
