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
MARKS = np.random.default_rng(1).integers(0, 101, (40, 5))


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def advised(report, content, **options):
    """The reading under the first advice."""
    with pytest.raises(DataError) as caught:
        report(content, **options)
    return report(content, **options | caught.value.offers[0])


@pytest.mark.parametrize("position", [0, 2, 5])
@pytest.mark.parametrize(
    ("scores", "stray"),
    [
        (STARS, np.arange(40) + 1),
        (STARS, RNG.integers(10_000, 99_999, 40)),
        (STARS, RNG.integers(18, 80, 40)),
        (STARS, np.arange(40) % 2),
        (STARS - 1, np.arange(40) % 2),
        (STARS, np.arange(40) % 2 + 1),
        (STARS, STARS.sum(axis=1)),
        (STARS, STARS.mean(axis=1)),
        (LEVELS, np.arange(40) % 2),
        (LEVELS, np.arange(40) % 3),
        (LEVELS, LEVELS.mean(axis=1).round(2)),
        (MARKS, np.delete(np.arange(50), np.s_[::5])),
        (MARKS, RNG.permutation(40)),
        (MARKS, RNG.choice(80_000, 40, replace=False) + 10_000),
        (MARKS, np.arange(40) % 2 + 1),
        (MARKS, MARKS.mean(axis=1).round()),
        (MARKS, MARKS.max(axis=1)),
        (MARKS, np.median(MARKS, axis=1)),
        (MARKS, MARKS.std(axis=1, ddof=1).round(1)),
    ],
)
def test_a_column_that_is_no_score_under_any_header(report, scores, stray, position):
    rows = np.insert(scores.astype(float), position, stray, axis=1)
    header = [*FRUITS[:position], "zq", *FRUITS[position:]]
    content = table(",".join(header), rows)
    assert advised(report, content, layout="scores").rankings.items == tuple(FRUITS)
    assert report(content, layout="scores", columns="1-6").rankings.n_items == 6


def test_labels_that_hide_each_other_or_sort_the_table(report):
    stars = np.tile(STARS, (12, 1))
    for labels in [np.arange(480) % 2, np.arange(480) % 3 > 0], [np.arange(480) > 300]:
        content = table(",".join([*FRUITS, *"yz"[: len(labels)]]), np.c_[stars, *labels])
        assert advised(report, content, layout="scores").rankings.items == tuple(FRUITS)


def test_an_empty_column_beside_full_rows_is_no_item(report):
    content = table(",".join([*FRUITS, "remarks"]), [[*row, ""] for row in STARS])
    assert advised(report, content, layout="scores", unranked="last").rankings.n_items == 5
    for vouching in {"columns": "*"}, {"items": [*FRUITS, "remarks"]}:
        assert report(content, layout="scores", unranked="last", **vouching).rankings.n_items == 6


@pytest.mark.parametrize("scores", [STARS, MARKS, MARKS[:4], np.sort(MARKS)[:, ::-1]])
def test_whole_scores_under_the_headers_of_places(report, scores):
    content = table("Rank1,Rank2,Rank3,Rank4,Rank5", scores)
    data = advised(report, content, unranked="last", on_invalid="repair").rankings
    expected = rankkern.Rankings.from_scores(scores, items=data.items, unranked="last")
    assert data.to_text() == expected.to_text()


def test_numbers_that_no_row_repeats_are_names(spelt):
    rows = [[101 + 7 * FRUITS.index(name) for name in order[:3]] for order in ORDERS]
    assert spelt(table("1st,2nd,3rd", rows), unranked="unknown")[0] == "{} > {} > {}".format(
        *rows[0]
    )


@pytest.mark.parametrize(
    "labels", ["1 - bad,2 - poor,3 - fair,4 - good,5 - fine", "1 (bad),2,3,4,5"]
)
def test_numbers_with_labels_may_be_ratings(report, labels):
    content = table(",".join(FRUITS), np.array(labels.split(","))[STARS - 1])
    with pytest.raises(DataError, match=r"--layout ranks .* --layout scores "):
        report(content)
    expected = rankkern.Rankings.from_scores(STARS, items=FRUITS).to_text()
    assert report(content, layout="scores").rankings.to_text() == expected


def test_a_level_may_hold_a_comma(report):
    content = 'id,item,rating\nu,fig,"no, never"\nu,kiwi,yes\n'
    assert report(content, levels='"No, never", Yes').rankings.to_text() == ["kiwi > fig"]


def test_ranks_beside_ratings_are_no_best_and_worst(report):
    ranks = np.argsort(LEVELS[:, :3], axis=1) + 1
    words = np.array(["bad", "bad", "good", "good", "fine"])[STARS - 1]
    with pytest.raises(DataError, match="1,2,3 have several readings"):
        report(table(",".join([*"abc", *FRUITS]), np.hstack([ranks, words])))


def test_ratings_in_words_need_their_order(report):
    words = np.array(["awful", "poor", "so so", "good", "superb"])
    rows = [[20 + at, *row] for at, row in enumerate(words[STARS - 1])]
    expected = rankkern.Rankings.from_scores(STARS, items=FRUITS).to_text()
    for layout in None, "scores":
        with pytest.raises(DataError, match=r"--levels .* 'awful', 'good', 'poor'"):
            report(table(",".join(FRUITS), words[STARS - 1]), layout=layout, on_invalid="repair")
    content = table(",".join(["age", *FRUITS]), rows)
    for layout in None, "ranks":
        found = report(content, layout=layout, levels="Awful,Poor,So So,Good,Superb")
        assert found.rankings.to_text() == expected
    with pytest.raises(DataError, match=r"'superb' in column .* is not among those of --levels"):
        report(content, levels=words[:4].tolist())
    long = "id,item,rating\nu,fig,no\nu,kiwi,yes\n"
    assert report(long, levels="no,yes").rankings.to_text() == ["kiwi > fig"]


def test_scores_may_share_one_unit(report):
    content = table("fig,kiwi", [[f"{a}%", f"{b}%"] for a, b in [(9, 10), (7.5, 7), (3, 40)]])
    assert advised(report, content).rankings.to_text()[:2] == ["kiwi > fig", "fig > kiwi"]
    with pytest.raises(DataError, match="is not a number"):
        report("fig,kiwi\n$3,€4\n", layout="scores")


def test_two_summaries_under_a_pattern(report):
    rows = np.column_stack([MARKS, MARKS.sum(axis=1), MARKS.mean(axis=1)])
    content = table(",".join(f"q_{name}" for name in [*FRUITS, "s", "m"]), rows)
    assert advised(report, content, layout="scores", columns="q_*").rankings.n_items == 5


@pytest.mark.parametrize(("layout", "code"), [("scores", 99), ("scores", -9), ("ranks", 99)])
def test_a_code_for_no_answer_is_no_score(report, layout, code):
    values = np.array([[order.index(name) + 1 for name in FRUITS] for order in ORDERS])
    content = table(",".join(FRUITS), np.where(values > 3, code, values))
    data = advised(report, content, layout=layout, unranked="unknown").rankings
    assert data.to_text()[0] == " > ".join(ORDERS[0][:3][:: 1 if layout == "ranks" else -1])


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


PADDED = [[*order[:2], [order[2], "none", "egal"][at % 3]] for at, order in enumerate(ORDERS)]
TAILS = [["keine", "egal"], ["egal", "keine"], ["egal", "egal"]]
DASHED = [[order[0], order[1] if at % 4 else "?", order[2]] for at, order in enumerate(ORDERS)]


@pytest.mark.parametrize("rows", [PADDED, DASHED], ids=["two words", "between items"])
@pytest.mark.parametrize("form", ["places", "lists", "text", "long"])
def test_padding_in_any_layout(report, rows, form):
    cells = [[at, name, rank] for at, row in enumerate(rows) for rank, name in enumerate(row, 1)]
    content = {
        "places": table("1st,2nd,3rd", rows),
        "lists": table("order", [[";".join(row)] for row in rows]),
        "text": table("ranking", [[" > ".join(row).replace("egal", "n/a")] for row in rows]),
        "long": table("id,item,rank", cells),
    }[form]
    data = advised(report, content, unranked="last").rankings
    assert sorted(data.items) == FRUITS
    assert data.to_text() == [" > ".join([*filter(FRUITS.__contains__, row), "*"]) for row in rows]


@pytest.mark.parametrize("start", [2, 3])
def test_padding_in_several_ordinary_words(report, start):
    rows = [
        order[:4] if at % 2 else [*order[:start], *TAILS[at % 3]][:4]
        for at, order in enumerate(ORDERS)
    ]
    data = advised(report, table("1st,2nd,3rd,4th", rows), unranked="last").rankings
    assert sorted(data.items) == FRUITS


def test_a_marker_is_no_name_in_the_notation(spelt):
    content = 'ranking\nfig > x > kiwi\nkiwi = x > fig & x > x\nxx > "x"\n'
    assert spelt(content, missing="x") == ["fig > kiwi", "kiwi > fig", "xx > x"]


def test_in_the_notation_an_item_may_only_come_last(report):
    rows = [[" > ".join([*order[:2], "sloe"])] for order in ORDERS]
    assert report(table("ranking", rows), unranked="last").rankings.n_items == 6


def test_an_item_that_all_put_last_is_no_padding(report):
    rows = [[*order, "sloe"] for order in ORDERS]
    assert report(table("1st,2nd,3rd,4th,5th,6th", rows)).rankings.n_items == 6


@pytest.mark.parametrize("word", ["and", "oder", "tied with", "/"])
def test_ties_in_words(report, word):
    content = f"ranking\nfig > kiwi {word} lime\nlime > fig > kiwi\n"
    assert advised(report, content).rankings.to_text()[0] == "fig > kiwi = lime"


@pytest.mark.parametrize("tie", ["kiwi, lime and pear", "kiwi, lime, and pear"])
def test_a_tie_of_three_in_words(report, tie):
    data = advised(
        report, f"fig > {tie}\npear > lime and kiwi\nlime > kiwi\n", name="a.txt"
    ).rankings
    assert data.to_text()[:2] == ["fig > kiwi = lime = pear", "pear > lime = kiwi"]


def test_quotes_vouch_for_their_own_name_alone(spelt):
    others = "kiwi > lime\n"
    assert spelt(f'fig > "kiwi and lime"\n{others}', "a.txt")[0] == "fig > kiwi and lime"
    with pytest.raises(DataError, match="--tie-separator and"):
        spelt(f'"A&B" > kiwi and lime\n{others}', "a.txt")


def test_cleaned_rankings_open_whatever_their_names(spelt):
    with pytest.warns(rankkern.RankkernWarning, match="made of other names"):
        assert spelt("id,ranking\n1,a > b|c\n2,b > c\n")[0] == "a > b|c"
    with pytest.raises(DataError, match="made of other names"):  # no release writes semicolons
        spelt("id;ranking\n1;a > b|c\n2;b > c\n")


def test_names_that_differ_in_case_are_one_item_unless_told_apart(report):
    content = "ranking\nNew York > Rome\nrome > newyork\nRome > New York\n"
    assert report(content).rankings.to_text()[1] == "Rome > New York"
    assert report(content, items=["rome", "New York"]).rankings.to_text()[0] == "New York > rome"
    with pytest.warns(rankkern.RankkernWarning, match="count as two items"):
        assert report("ranking\na > A > b\nB > a\n").rankings.n_items == 4


def test_a_winner_or_a_pick_may_be_in_another_case(spelt):
    assert spelt("left,right,winner\nfig,kiwi,KIWI\nFig,kiwi,fig\n") == ["kiwi > fig", "fig > kiwi"]
    screen = "x,y,z,best,worst\nfig,kiwi,lime,Lime,Fig\n"
    assert spelt(screen, layout="best-worst", columns="1-3") == ["lime > kiwi > fig"]


def long_table(spare, value_of):
    rows = [[value_of(at), ORDERS[at][place], place + 1] for at in range(6) for place in range(5)]
    return table(f"{spare},item,rank", rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (long_table("weight", lambda at: at + 1), "'weight' seems to weight the rows"),
        (long_table("pw", lambda at: at + 0.5), "'pw' seems to weight the rows"),
        (long_table("season", lambda at: 2000 + at // 3), "'season' has several rankings"),
        (long_table("id,freq", lambda at: f"{at},{at + 2}"), "--count-column freq"),
        (long_table("id", "u{}".format).replace("u3", "U3", 1), "'U3' and 'u3' seem to be one"),
        (table("1st,2nd,3rd,4th,5th", [*ORDERS, ["Fig", "fig"]]), "both 'fig' and 'Fig'"),
        ("ranking\nfig (tie) > kiwi (tie)\nkiwi > fig\n", "'fig' with a remark"),
        (table("1st,2nd", [[f"fig ({a})", f"kiwi ({b})"] for a, b in LEVELS[:, :2]]), "a score"),
        (table("fig,kiwi,lime", [["good", "poor", "good"]] * 5), "look like ratings"),
        ('{"title": "a poll", "options": ["fig", "kiwi"]}', "one JSON object"),
        ('{"by": "Ann", "in": "Ely", "said": {"order": ["fig", "kiwi"]}}\n' * 3, "nested JSON"),
    ],
    ids=lambda value: value[:12],
)
def test_repair_does_not_hide_a_misreading(report, content, message):
    with pytest.raises(DataError, match=message):
        report(content, unranked="last", on_invalid="repair")


def test_screens_under_two_ids_need_a_person(report):
    rows = [
        [at // 2, at, ORDERS[at][place], 1 - (place + 1) // 2]
        for at in range(4)
        for place in range(4)
    ]
    content = table("who,set,item,score", rows)
    assert advised(report, content, id_column="who,set").rankings.ids.tolist() == ["0", "1"]


def test_a_spare_column_that_names_one_ranking_each_is_the_id(report):
    assert report(long_table("season", lambda at: 2000 + at)).rankings.ids[-1] == "2005"


def test_a_short_header_shifts_no_column(report):
    content = "judge|picks|age\nu|fig,kiwi|31|2\nv|kiwi,fig|45|7\nw|kiwi,fig|28|1\n"
    options = {"columns": "picks", "cell_separator": ","}
    with pytest.raises(DataError, match="if the last column has no name pass --header"):
        report(content, **options)
    assert report(content, header=True, **options).rankings.to_text()[0] == "fig > kiwi"
    shifted = content.replace("judge", "wer")  # which passes for R's short header
    assert advised(report, shifted, **options).rankings.to_text()[0] == "fig > kiwi"


def test_a_gene_may_have_the_name_of_an_id_or_a_label(spelt, report):
    genes = "Name\tDescription\ts\tt\nId\tx\t1\t6\nAGE\tx\t2\t5\ng\tx\t3\t4\n"
    assert spelt("#1.2\n3\t2\n" + genes, "a.gct") == ["g > AGE > Id", "Id > AGE > g"]
    with pytest.raises(DataError, match=r"--id-column Id .*, or --columns 2-4"):
        report(genes, layout="scores", transpose=True)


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
        ("fruit,rank1,rank2\na,30,90\nb,80,10\nc,50,20\n", "b > c > a"),
        ("a,b,c,years\n1,2,3,34\n2,1,3,25\n", None),
        ("p,q,side\n" + "a,b,x\nb,a,x\n" * 10, "a > b"),
    ],
    ids=["tricot", "benchmarks", "goals", "wins", "scores", "whole scores", "age", "constant"],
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
