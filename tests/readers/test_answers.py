"""People who give several answers, their sites, and comparisons as people keep them."""

import numpy as np
import pytest

import rankkern
from rankkern.errors import DataError, InputWarning, OptionError
from rankkern.rankings.notation import spell_rows
from tests import oracle
from tests.cli.running import run

VOTES = """judge,town,language,winner,loser
u,Ayr,en,a,b
v,Rye,en,b,c
u,Ayr,de,b,c
u,Ayr,fr,c,a
u,Ayr,en,a,b
"""
SIDES = {"left_column": "x", "right_column": "y"}


def answers(data):
    """Each answer with its person's id, and how often it was given in all."""
    given = data.given
    times = (given.counts * data.counts[given.person]).tolist()
    return list(zip(data.ids[given.person], spell_rows(given.rows, data.items), times, strict=True))


def texts(reading):
    return [text for _, text, _ in answers(reading.rankings)]


@pytest.mark.parametrize("policy", ["error", "skip", "repair"])
def test_contradictions_are_kept_as_given(report, policy):
    reading = report(VOTES, id_column="judge", site_column="town", on_invalid=policy)
    assert texts(reading) == ["a > b", "b > c", "c > a", "a > b", "b > c"]
    assert reading.rankings.given.person.tolist() == [0, 0, 0, 0, 1]
    assert (reading.rankings.sites.tolist(), reading.problems) == (["Ayr", "Rye"], ())
    assert reading.answer_columns["language"].tolist() == ["en", "de", "fr", "en", "en"]
    assert "language" not in reading.other_columns


def test_the_join_obeys_on_invalid(report):
    options = {"id_column": "judge", "combine": "all"}
    with pytest.raises(DataError, match=r"person 'u' .* cycle.*--combine mean"):
        report(VOTES, **options)
    skipped = report(VOTES, on_invalid="skip", **options)
    assert (answers(skipped.rankings), skipped.rankings.items) == ([("v", "b > c", 1)], ("b", "c"))
    # The majorities form one cycle, so the earliest answers that agree are kept.
    assert report(VOTES, on_invalid="repair", **options).rankings.to_text()[0] == "a > b > c"


def test_a_join_that_is_put_off_repairs_as_asked(report):
    late = report(VOTES, id_column="judge", on_invalid="repair").rankings
    early = report(VOTES, id_column="judge", on_invalid="repair", combine="all").rankings
    with pytest.warns(InputWarning, match="repaired 1 ranking"):
        matrix = rankkern.gram(late, kernel="kendall")
    assert np.array_equal(matrix, rankkern.gram(early, kernel="kendall"))
    assert len(late.given) == 5


@pytest.mark.parametrize("seed", range(20))
def test_a_join_admits_the_orders_that_every_answer_does(report, seed):
    rng = np.random.default_rng(seed)
    a, b, c, d, e = rng.permutation(oracle.names(5))
    pool = [f"{a} > *", f"* > {e}", f"{b} > {d}", f"{a} > {c} & {b} > {c}", f"{c} = {b} > {e}"]
    pool += [f"{a} > * & {c} > {d}", f"{a} = {b} > * > {e}"]
    said = rng.choice(pool, 3).tolist()
    content = "\n".join(["who,ranking", *(f"u,{text}" for text in said)])
    [joined] = report(content, person_column="who", combine="all", n_items=5).rankings.to_text()
    admitted = np.all([oracle.uniform(text, 5) > 0 for text in said], axis=0)
    assert np.array_equal(oracle.uniform(joined, 5) > 0, admitted)


def test_repair_keeps_whole_answers_that_have_a_star(report):
    content = "who,ranking\nu,a > *\nu,b > *\nu,c > b\n"
    data = report(content, person_column="who", combine="all", on_invalid="repair").rankings
    assert np.array_equal(oracle.uniform(data.to_text()[0], 3), oracle.uniform("a > c > b", 3))


def test_a_bad_or_blank_answer_costs_no_other(report):
    content = "id,winner,loser\nu,a,a\nu,a,b\nu,,\nv,,\n"
    reading = report(content, on_invalid="skip")
    assert answers(reading.rankings) == [("u", "a > b", 1)]
    assert [problem.place for problem in reading.problems] == ["row 1 (line 2)", "row 4 (line 5)"]
    assert "Left out 1 blank answer." in reading.notes
    screens = "s1_a,s1_b,s2_a,s2_b\n1,?,2,1\n"
    assert texts(report(screens, layout="ranks", screens=True, on_invalid="skip")) == ["b > a"]


def test_unnamed_items_go_last_only_in_the_join(report):
    data = report("id,winner,loser\nu,a,b\nu,b,c\n", unranked="last", n_items=5).rankings
    assert (answers(data)[0][1], data.to_text()) == ("a > b", ["a > b > c > *"])


def test_a_person_has_one_site(report):
    content = "id,town,winner,loser\n1,Ayr,a,b\n1,Rye,b,a\n"
    with pytest.raises(DataError, match="--id-column town,id"):
        report(content, site_column="town", on_invalid="skip")


def test_no_spare_column_becomes_the_id(report):
    assert len(report("season,winner,loser\n1,a,b\n1,b,c\n").rankings) == 2
    assert report("winner,loser,count\na,b,3\nb,c,3\n").rankings.counts.tolist() == [3, 3]
    with pytest.raises(DataError, match="--weight-column weight"):
        report("winner,loser,weight\na,b,1\nb,c,2.5\n")
    with pytest.raises(DataError, match="--count-column Freq"):
        report("ward,party,ranking,Freq\nN,x,a > b,7\nS,x,b > a,2\n")


def votes(taste, header="wer"):
    """Twelve judges' simulated votes, beside a language and a number for each winner."""
    rng = np.random.default_rng(0)
    worths = rng.normal(size=6) + taste * rng.normal(size=(12, 6))
    lines = [f"{header},language,seed,winner,loser"]
    for judge in rng.integers(12, size=600):
        met = rng.permutation(6)[:2]
        winner, loser = met[np.argsort(-worths[judge, met] - rng.gumbel(size=2))]
        lines.append(f"{judge},{rng.integers(8)},{winner},m{winner},m{loser}")
    return "\n".join(lines)


@pytest.mark.parametrize(("taste", "header"), [(0, "judge"), (1.5, "wer")])
def test_a_spare_column_of_judges_must_be_named(report, taste, header):
    content = votes(taste, header)
    with pytest.raises(DataError, match=f"--id-column {header} ") as caught:
        report(content, on_invalid="skip")
    people, sites, singly = (report(content, **way).rankings for way in caught.value.offers)
    assert (len(people), len(set(sites.sites)), len(singly)) == (12, 12, 600)


def test_an_id_that_numbers_the_votes_hides_no_judge(report):
    with pytest.raises(DataError, match="--id-column judge"):
        report("id,judge,winner,loser\n1,u,a,b\n2,u,b,c\n3,v,a,c\n")


def test_independent_votes_need_no_judge(report):
    assert len(report(votes(0)).rankings) == 600


@pytest.mark.parametrize("noise", [0, 0.1], ids=["gap in seeds", "odds"])
def test_a_column_about_the_result_is_no_judge(report, noise):
    rng = np.random.default_rng(0)
    rows = [
        f"m{winner},m{loser},{winner - loser + round(noise * rng.integers(1, 4), 1):g}"
        for winner, loser in rng.random((600, 8)).argsort(axis=1)[:, :2]
    ]
    assert len(report("\n".join(["winner,loser,x", *rows])).rankings) == 600


@pytest.mark.parametrize(
    ("results", "options"),
    [
        (["1", "0", "-1.0", ""], {"outcome_column": "r", "outcomes": "1,0,-1"}),
        (["H", "d", "A", "NA"], {"outcome_column": "r", "outcomes": ["H", "D", "A"]}),
        (["10-9", "0:0", "1 – 2", ""], {"score_columns": "r"}),
        (["10,9", "0.5,0.50", "-1,2", ","], {"score_columns": "r,s"}),
    ],
)
def test_outcomes_as_people_keep_them(report, results, options):
    content = "\n".join(["id,x,y,r,s", *(f"u,a,b,{result}" for result in results)])
    reading = report(content, **SIDES, **options)
    assert texts(reading) == ["a > b", "a = b", "b > a"]
    assert reading.rankings.given.draws.tolist() == [False, True, False]


def test_unknown_codes_are_never_skipped(report):
    content = "x,y,outcome\n" + "a,b,left\na,b,Z\n" * 5
    with pytest.raises(DataError, match="--outcomes"):
        report(content, on_invalid="skip", **SIDES)
    with pytest.raises(OptionError, match="different codes"):
        report(content, outcomes="1,1,0", **SIDES)
    assert texts(report("winner,loser,tie\na,b,1\nb,c,0\n")) == ["a = b", "b > c"]


def test_counts_of_wins_are_people_unless_an_id_says_whose(report):
    content = "by,x,y,l,r,d\nu,a,b,7,0,2\nu,b,c,,3,0\nv,a,d,0,0,0\n"
    anyone = report(content, win_columns="l,r,d", **SIDES)
    assert answers(anyone.rankings) == [("1", "a > b", 7), ("3", "a = b", 2), ("5", "c > b", 3)]
    assert (anyone.rankings.counts.tolist(), anyone.rankings.n_items) == ([7, 2, 3], 4)
    assert anyone.other_columns["by"].tolist() == ["u", "u", "u"]
    known = report(content, win_columns="l,r,d", id_column="by", **SIDES).rankings
    assert (known.counts.tolist(), known.given.counts.tolist()) == ([1], [7, 2, 3])
    repeats = report("id,winner,loser,k\nu,a,b,2\nu,b,a,3\n", win_columns="k", combine="mean")
    assert answers(repeats.rankings) == [("u", "a > b", 2), ("u", "b > a", 3)]


def test_a_square_table_of_wins(report):
    data = report("team,a,b,c\nB,1,-,0\na,-,3,2\nc,,4,-\n", layout="wins").rankings
    wins = {text: times for _, text, times in answers(data)}
    assert wins == {"b > a": 1, "a > b": 3, "a > c": 2, "c > b": 4}
    assert len(rankkern.read(np.array([[0, 2], [1, 0]]), "wins")) == 2
    with pytest.raises(DataError, match="a row and a column for each item"):
        report("team,a,b\na,0,1\nz,1,0\n", layout="wins")


QUALTRICS = """V1,Q1_1,Q1_2,Q1_3,Q1_4,Q1_5,Q2_1,Q2_2,Q2_3,Q2_4,Q2_5,{}
ResponseID,""" + ",".join([f"Best and worst?-{name}" for name in "abcde"] * 2)
SCREENS = {
    "long": (
        "id,set,item,v\nu,1,a,1\nu,1,b,0\nu,1,c,0\nu,1,d,-1\nu,2,e,1\nu,2,b,0\nu,2,c,0\nu,2,a,-1\n",
        {"id_column": "set", "person_column": "id", "score_column": "v"},
    ),
    "ticks": (
        "id,set,item,best,worst\nu,1,a,1,0\nu,1,b,0,0\nu,1,c,0,0\nu,1,d,0,1\n"
        "u,2,e,1,0\nu,2,b,0,0\nu,2,c,0,0\nu,2,a,0,1\n",
        {"id_column": "set", "person_column": "id"},
    ),
    "rows": (
        "id,s1,s2,s3,s4,best,worst\nu,a,b,c,d,a,d\nu,e,b,c,a,e,a\n",
        {"layout": "best-worst", "columns": "s*"},
    ),
    "order of display": (
        QUALTRICS.format("DO-Q-Q1,DO-Q-Q2") + ",DO,DO\nR,2,,,1,,1,,,,2,4|3|2|1,1|2|3|5\n",
        {"layout": "scores", "screens": True},
    ),
    "a column for each item shown": (
        QUALTRICS.format("Q1_DO_2,Q1_DO_3,Q1_DO_5,Q2_DO_2,Q2_DO_3")
        + ",DO,DO,DO,DO,DO\nR,1,,,2,,2,,,,1,3,1,,2,4\n",
        {"layout": "ranks", "screens": True},
    ),
}


@pytest.mark.parametrize("form", SCREENS)
def test_maxdiff_in_every_form(report, form):
    content, options = SCREENS[form]
    data = report(content, **options).rankings
    assert (len(data), data.given.screens.tolist()) == (1, [True, True])
    for (_, text, _), right in zip(answers(data), ["a > b = c > d", "e > b = c > a"], strict=True):
        assert np.array_equal(oracle.uniform(text, 5), oracle.uniform(right, 5))


def test_ratings_are_no_screens_and_a_screen_may_lack_a_worst(report):
    stars = report("a,b,c,d\n5,3,3,1\n4,2,2,1\n", layout="scores").rankings
    assert not stars.given.screens.any()
    best = report("p,q,r,top\na,b,c,b\n", columns="p,q,r", best_column="top")
    assert (texts(best), best.rankings.given.screens.tolist()) == (["b > a = c"], [True])


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (VOTES, "--id-column judge --site-column town"),
        (SCREENS["rows"][0], "--layout best-worst --columns 2-5"),
        ("id,x,y,l,r\n=u,a,b,7,1\n", "--left-column x --right-column y --win-columns l,r"),
        ("ranking,town,count\na > b,-1,2\nb > a,=x,3\n", "--site-column town"),
    ],
)
def test_cleaned_rankings_lose_nothing(tmp_path, content, flags, form):
    first = tmp_path / f"first.{form}"
    run("inspect", "-", *flags.split(), "-o", first, stdin=content)
    options = dict(zip(flags.split()[::2], flags.split()[1::2], strict=True))
    (source := tmp_path / "source.csv").write_text(content)
    before = rankkern.read(source, **{key[2:].replace("-", "_"): v for key, v in options.items()})
    after = rankkern.read(first)
    assert answers(after) == answers(before)
    assert after.given.screens.tolist() == before.given.screens.tolist()
    assert np.array_equal(after.sites, before.sites)


def test_cleaned_rankings_of_each_version(report):
    assert texts(report("id,ranking\nu,a > b\n")) == ["a > b"]
    two = "id,ranking,rankkern_format,screen,times,site\nu,a > b,2,0,3,Ayr\nu,b > a = c,2,1,1,Ayr\n"
    data = report(two).rankings
    assert answers(data) == [("u", "a > b", 3), ("u", "b > a = c", 1)]
    assert (data.given.screens.tolist(), data.sites.tolist()) == ([False, True], ["Ayr"])
    with pytest.raises(DataError, match="needs a newer rankkern"):
        report(two.replace(",2,", ",3,"))


def test_the_decimal_mark_settles_other_columns(report):
    content = "ranking;pay;code\na > b;1,234;007\nb > a;1.000;x\n"
    assert report(content, decimal=",").other_columns["pay"].tolist() == ["1.234", "1000"]
    assert report(content, decimal=".").other_columns["pay"].tolist() == ["1234", "1.000"]
    assert report(content, decimal=",").other_columns["code"].tolist() == ["007", "x"]
