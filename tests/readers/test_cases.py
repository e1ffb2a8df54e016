"""Small inputs that trip ranking tools, each with its right value."""

import itertools

import numpy as np
import pytest

import rankkern
from rankkern import DataError, Rankings, RankkernWarning, ReachError

approx = pytest.approx


def kendall(data, against=None, scale="raw"):
    return rankkern.gram(data, against, kernel="kendall", scale=scale)


def test_order_or_ranks(report):
    table = "w,x,y,z\n2,3,1,4\n3,1,4,2\n"
    assert kendall(report(table, layout="order").rankings)[0, 1] == approx(0)
    assert kendall(report(table, layout="ranks").rankings)[0, 1] == approx(-2 / 3)
    for content in (table, table.partition("\n")[2], table.replace(",", ";")):
        with pytest.raises(DataError, match=r"--layout order .* --layout ranks"):
            report(content)


def test_two_wide_layouts(report):
    order = report("id,Rank1,Rank2,Rank3\nv,b,c,a\n").rankings
    ranks = report("id,a,b,c\nv,3,1,2\n", layout="ranks").rankings
    assert order.to_text() == ranks.to_text() == ["b > c > a"]
    assert kendall(order, ranks)[0, 0] == approx(1)


@pytest.mark.parametrize(("layout", "value"), [("ranks", 1), ("scores", 0)])
def test_which_end_is_best(report, layout, value):
    data = report("a,b,c,d\n1,2,3,4\n1,2,4,3\n", layout=layout).rankings
    matrix = rankkern.gram(data, kernel="weighted-kendall", weights="top:2", scale="raw")
    assert matrix[0, 1] == approx(value)


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        ("ranking\na > b = c > d\na > b > c > d\n", None),
        ("a,b,c,d\n1,2,2,4\n1,2,3,4\n", "ranks"),
        ("a,b,c,d\n9,2.5,2.50,1\n4,3,2,1\n", "scores"),
        ("# NUMBER ALTERNATIVES: 4\n1: 1,{2,3},4\n1: 1,2,3,4\n", None),
    ],
)
def test_ties(report, content, layout):
    data = report(content, layout=layout).rankings
    assert kendall(data)[0, 1] == approx(5 / 6)
    assert kendall(data, scale="cosine")[0, 1] == approx((5 / 6) ** 0.5)


def test_row_order_and_names_break_no_tie(report):
    rng = np.random.default_rng(0)
    for a, b, c in itertools.permutations("abc"):
        rows = [f"q1,{a},2", f"q1,{b},1", f"q1,{c},1", f"q2,{a},3", f"q2,{b},2", f"q2,{c},1"]
        data = report("\n".join(["id,item,score", *rng.permutation(rows)])).rankings
        assert kendall(data)[0, 1] == approx(2 / 3)


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        ("order\na;b\na;b;c;d\n", None),
        ("a,b,c,d\n1,2,,\n1,2,3,4\n", "ranks"),
        ("a,b,c,d\n9,8,NA,NA\n4,3,2,1\n", "scores"),
        ("id,item,rank\n1,a,1\n1,b,2\n2,a,1\n2,b,2\n2,c,3\n2,d,4\n", None),
        ("# NUMBER ALTERNATIVES: 4\n1: 1,2\n1: 1,2,3,4\n", None),
    ],
)
def test_last_or_unknown(report, content, layout):
    for unranked, value in ("last", 5 / 6), ("unknown", 1 / 6):
        data = report(content, layout=layout, unranked=unranked).rankings
        assert kendall(data)[0, 1] == approx(value)
    with pytest.raises(DataError, match=r"2 of 4 items.*--unranked last.*--unranked unknown"):
        report(content, layout=layout)


def test_ballot_marks(report):
    content = "Rank1,Rank2,Rank3\na,undervote,c\na,a,c\na,overvote,c\n"
    reading = report(content, n_items=4, unranked="last", on_invalid="repair")
    assert reading.rankings.to_text() == ["a > c > *"] * 3
    assert reading.rankings.items == ("a", "c")
    assert [problem.action for problem in reading.problems] == ["repaired"] * 3


@pytest.mark.parametrize("layout", ["text", "order", "ranks"])
def test_no_overflow(report, layout):
    up = [str(number) for number in range(1, 70_001)]
    sign = {"text": " > ", "order": ";", "ranks": ","}[layout]
    header = ",".join(f"g{number}" for number in up) if layout == "ranks" else "ranking"
    data = report("\n".join([header, sign.join(up), sign.join(up[::-1])]), layout=layout).rankings
    assert kendall(data)[0, 1] == -1


def test_no_underflow(report):
    data = report("a > b > *\nb > c > *\n", "data.txt", n_items=200).rankings
    for scale in ("cosine", "relative"):
        matrix = rankkern.gram(data, kernel="transposition", scale=scale)
        assert np.isfinite(matrix).all()
        assert (matrix.diagonal() > 0).all()
    with pytest.raises(ReachError, match="raw"):
        rankkern.gram(data, kernel="transposition", scale="raw")


@pytest.mark.parametrize(
    ("content", "place"),
    [
        ("ranking\na > b\na > b & b > c & c > a\n", r"row 2 \(line 3\)"),
        ("id,winner,loser\nu,a,b\nv,a,b\nv,b,c\nv,c,a\n", r"person 'v' \(from line 3\)"),
    ],
)
def test_a_cycle_is_named(report, content, place):
    with pytest.raises(DataError, match=rf"{place}: .* cycle: (a > b > c|b > c > a|c > a > b) >"):
        report(content, combine="all")


@pytest.mark.parametrize("kernel", ["kendall", "spearman", "adjacent", "transposition", "mallows"])
def test_one_set_two_spellings(report, kernel):
    data = report("a > b & b > c\na > b > c\nd > a > *\n", "data.txt").rankings
    matrix = rankkern.gram(data, kernel=kernel)
    np.testing.assert_allclose(matrix[0], matrix[1], rtol=1e-13)
    assert data.to_text()[:2] == ["a > b > c"] * 2


def test_a_general_partial_order(report):
    total = Rankings.parse("a > b > c > d")
    for content in ("ranking\na > c & b > c & b > d\n", "id,winner,loser\n1,a,c\n1,b,c\n1,b,d\n"):
        assert kendall(report(content).rankings, total)[0, 0] == approx(8 / 15)


def test_old_and_new_preflib(report):
    new = "# NUMBER ALTERNATIVES: 3\n" + "".join(
        f"# ALTERNATIVE NAME {at + 1}: {name}\n" for at, name in enumerate(["a", "b, Jr", "c: d"])
    )
    new += "5: 2, {1, 3}\n2: 3\n"
    from_0 = "3\n0,a \n1,b, Jr \n2,c: d \n7,7,2\n2,2\n5,1,{0,2}\n"
    from_1 = "3\n1,a\n2,b, Jr\n3,c: d\n7,7,2\n5,2,{1,3}\n2,3\n"
    for content, name in itertools.product((new, from_0, from_1), ("data.toi", "data")):
        data = report(content, name, unranked="last").rankings
        counts = dict(zip(data.to_text(), data.counts.tolist(), strict=True))
        assert counts == {"b, Jr > a = c: d > *": 5, "c: d > *": 2}


def test_test_against_train(report):
    test, train = report("order\nb;a;c\n").rankings, report("order\na;b;c\nc;b;a\n").rankings
    assert kendall(test, train) == approx(np.array([[1 / 3, -1 / 3]]))


def test_stays_positive_semi_definite(report):
    matrix = kendall(report("a > b\na > b > c\nb > c\n", "data.txt").rankings)
    assert 27 * matrix == approx(np.array([[11, 9, -5], [9, 27, 9], [-5, 9, 11]]))


def test_says_nothing(report):
    data = report("a = b = c\na > b > c\n", "data.txt").rankings
    assert kendall(data)[0] == approx([0, 0])
    with pytest.warns(RankkernWarning):
        assert kendall(data, scale="cosine").tolist() == [[0, 0], [0, approx(1)]]


@pytest.mark.parametrize(
    "content",
    [
        "p,q,r\nNA,EU,007\nEU,NA,7\n",
        "order\nNA;EU;007\nEU;NA;7\n",
        "ranking\nNA > EU > 007\nEU > NA > 7\n",
        "id,item,rank\n1,NA,1\n1,EU,2\n1,007,3\n2,7,1\n",
        "id,winner,loser\n1,NA,EU\n1,007,7\n",
    ],
)
@pytest.mark.parametrize("name", ["NA", "None", "nan", "TRUE", "1e5"])
def test_names_that_look_like_other_things(report, content, name):
    data = report(content.replace("NA", name), unranked="last").rankings
    assert data.items == (name, "EU", "007", "7")


def test_zero_as_not_ranked(spelt):
    content = "a,b,c\n1,2,0\n0,1,2.0\n"
    options = {"layout": "ranks", "unranked": "last"}
    assert spelt(content, missing=0, **options) == ["a > b > *", "b > c > *"]
    assert spelt(content, missing="NA", **options) == ["c > a > b > *", "a > b > c > *"]
    for policy in ("error", "skip", "repair"):
        with pytest.raises(DataError, match=r"'not ranked' \(pass --missing 0\) or a place better"):
            spelt(content, on_invalid=policy, **options)
