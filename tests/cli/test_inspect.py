import csv
import json
from pathlib import Path

import numpy as np
import pytest

import rankkern
from rankkern import DataError
from rankkern.kernels.registry import KERNELS
from tests import oracle
from tests.cli.running import MIXED, files, run, start, write_table
from tests.samples import random_rankings

BALLOTS = "id,Rank1,Rank2,Rank3\nv1,a,b,c\nv2,a,a,c\nv3,b,c,\n"


def report(*arguments, **options):
    return json.loads(run("inspect", "--json", *arguments, **options).stdout)


def test_the_report():
    found = report("mixed.csv")
    assert (found["version"], found["layout"], found["columns"]) == (1, "text", ["ranking"])
    assert (found["rows"], found["distinct_rows"], found["total_count"]) == (7, 6, 7)
    assert (found["n_items"], found["items"]) == (4, ["a", "b", "c", "d"])
    assert [(shape["shape"], shape["rows"]) for shape in found["shapes"]] == [
        ("top-2", 2),
        ("total", 1),
        ("chain-2", 1),
        ("2+2", 1),
        ("1 = 2 > 3", 1),
        ("bottom-1", 1),
    ]
    assert [row["ranking"] for row in found["first_rows"]] == MIXED[:5]
    assert found["problems"] == []
    assert [each["kernel"] for each in found["kernels"]] == list(KERNELS)
    assert {each["output_bytes"] for each in found["kernels"]} == {7 * 7 * 8}


def test_the_text_has_the_same_facts_and_nothing_is_cached(cache_dir):
    result = run("inspect", "-", "--n-items", 6, stdin=Path("mixed.csv").read_text())
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert "Rankings 7 (6 distinct)" in lines
    assert "Items 6: a, b, c, d, and 2 unnamed" in lines
    assert {"Layout text", "top-2 2", "r2 b > a > *", "diffusion needs options"} <= set(lines)
    assert "The 7 x 7 matrix takes 392 B" in result.stdout
    assert (result.stderr, list(cache_dir.iterdir())) == ("", [])


def test_long_tied_rankings_are_grouped_and_not_spelled_out():
    scores = np.random.default_rng(0).integers(5, size=(20, 40))
    header = ",".join(f"g{at}" for at in range(40))
    np.savetxt("genes.csv", scores, "%d", ",", header=header, comments="")
    shapes = report("genes.csv", "--layout", "scores")["shapes"]
    assert shapes == [{"shape": "complete, with ties", "rows": 20, "count": 20}]


def test_precompute_takes_the_shapes_that_inspect_names():
    shapes = [f"--shape={shape['shape']}" for shape in report("mixed.csv")["shapes"]]
    run("precompute", "--n-items", 4, *shapes)
    assert "built 0" in run("gram", "mixed.csv", "-o", "k.npy").stderr


def test_options_apply_to_the_chosen_kernel_alone():
    Path("steps.txt").write_text("(1 2) 1\n")
    options = ["--kernel", "diffusion", "--steps", "steps.txt", "--beta", 3, "--dtype", "float32"]
    kernels = {each["kernel"]: each for each in report("mixed.csv", *options)["kernels"]}
    assert (kernels["diffusion"]["status"], kernels["diffusion"]["options"]["beta"]) == (
        "in reach",
        3,
    )
    assert kernels["adjacent"]["options"]["beta"] == 0.8
    assert kernels["adjacent"]["output_bytes"] == 7 * 7 * 4


def test_a_kernel_out_of_reach_comes_with_its_reason():
    write_table("long.csv", [" > ".join(f"i{item}" for item in range(30))])
    text = run("inspect", "long.csv").stdout
    assert "adjacent on 1 x 1 ranking of 30 items is out of reach" in text
    assert "and 20 more" in text
    assert "i29" not in text
    assert text.count("i2,") == 1
    assert run("inspect", "long.csv", "--all").stdout.count("i29") == 2


def test_every_invalid_row_is_listed_and_then_the_file_is_refused():
    write_table("bad.csv", ["a > b"] + ["a > b & b > a"] * 12)
    result = run("inspect", "bad.csv", "-o", "clean.csv", code=1)
    assert "12 invalid rows" in result.stdout
    assert "and 2 more; --all lists them" in result.stdout
    assert "bad.csv, row 2 (line 3)" in result.stderr
    assert "clean.csv" not in files()
    assert run("inspect", "bad.csv", "--all", code=1).stdout.count("cycle") == 12
    problems = report("bad.csv", code=1)["problems"]
    assert [(p["id"], p["action"]) for p in problems] == [
        (f"r{i}", "invalid") for i in range(2, 14)
    ]


@pytest.mark.parametrize(
    ("rule", "action", "kept"),
    [("skip", "skipped", ["v1", "v3"]), ("repair", "repaired", ["v1", "v2", "v3"])],
)
def test_skipped_and_repaired_rows(rule, action, kept):
    Path("ballots.csv").write_text(BALLOTS)
    options = ["ballots.csv", "--unranked", "last", "--on-invalid", rule]
    [problem] = report(*options, "-o", "clean.csv")["problems"]
    assert (problem["id"], problem["action"], problem["place"]) == ("v2", action, "row 2 (line 3)")
    run("gram", *options, "-o", "direct.npy")
    run("gram", "clean.csv", "-o", "cleaned.npy")
    assert rankkern.load("direct.npy").ids == rankkern.load("cleaned.npy").ids == kept
    assert np.array_equal(np.load("direct.npy"), np.load("cleaned.npy"))


def test_a_file_with_no_valid_row_names_the_cause():
    write_table("bad.csv", ["a > b & b > a"])
    assert "cycle" in run("inspect", "bad.csv", code=1).stderr


def test_one_item_is_described_but_has_no_kernel():
    write_table("one.csv", ["a > *"])
    assert "No kernel applies" in run("inspect", "one.csv").stdout


def test_markup_and_control_characters_stay_text():
    write_table("odd.csv", ["[bold]a[/bold] > b\x1b[2Jc > d\u202ee"], id=["[red]\x07x"])
    text = run("inspect", "odd.csv").stdout
    assert "[red]\\x07x  [bold]a[/bold] > b\\x1b[2Jc > d\\u202ee" in text
    assert text.replace("\n", "").isprintable()
    assert report("odd.csv")["items"] == ["[bold]a[/bold]", "b\x1b[2Jc", "d\u202ee"]


def test_a_warning_is_part_of_the_report():
    write_table("case.csv", ["Fig > fig > pear"])
    [warning] = report("case.csv")["warnings"]
    assert "'Fig'" in warning
    assert warning in run("inspect", "case.csv").stdout
    assert warning in run("inspect", "case.csv", "-o", "-").stderr


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_cleaned_rankings_admit_the_same_orders(form):
    texts, counts = random_rankings(3, 5, 45), list(range(1, 46))
    write_table("in.csv", texts, people=counts, side=["x", "-1", "=y"] * 15)
    options = ["--count-column", "people", "--label", "side", "--n-items", 6]
    result = run("inspect", "in.csv", *options, "-o", f"out.{form}")
    assert "Read them with --n-items 6." in result.stderr
    back = rankkern.read_with_report(f"out.{form}", label="side", n_items=6)
    assert back.rankings.ids.tolist() == [f"r{row}" for row in counts]
    assert back.rankings.counts.tolist() == counts
    assert back.other_columns["side"].tolist()[:3] == ["x", "-1", "=y"]
    for before, after in zip(texts, back.rankings.to_text(), strict=True):
        assert np.array_equal(oracle.uniform(before, 6), oracle.uniform(after, 6))


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_cleaned_rankings_keep_awkward_names_and_hold_no_formula(form):
    ids = ["=1+1", "-5", "@a", "a,b", "x\ny", "007"]
    texts = ['-a"b > +c', "+c > *", '"=d" > NA', '@e = "f > g"', "NA > 007 & h,i > +c", '* > -a"b']
    write_table("in.csv", texts, id=ids)
    run("inspect", "in.csv", "-o", f"out.{form}")
    back = rankkern.read(f"out.{form}")
    assert (back.ids.tolist(), back.to_text()) == (ids, rankkern.Rankings.parse(texts).to_text())
    if form == "csv":
        cells = [
            cell for row in csv.reader(Path("out.csv").read_text().splitlines()) for cell in row
        ]
        assert len(cells) == 14
        assert not [cell for cell in cells if cell[0] in "=+-@"]


def test_cleaned_rankings_replace_the_report_in_a_pipe():
    result = run("inspect", "-", "--layout", "ranks", "-o", "-", stdin="a,b,c\n3,1,2\n1,1,2\n")
    assert result.stdout == "id,ranking\n1,b > c > a\n2,a = b > c\n"


@pytest.mark.parametrize(
    "arguments", ["--json -o -", "--format csv", "-o k.npy", "-o mixed.csv", "--swap-weights 1"]
)
def test_a_wrong_call(arguments):
    assert run("inspect", "mixed.csv", *arguments.split(), code=2).stdout == ""
    assert files() == ["mixed.csv"]


def test_an_open_choice_is_shown_both_ways():
    result = run("inspect", "-", "--json", stdin="a,b,c\n2,3,1\n1,2,\n", code=1)
    firsts = {
        " ".join(each["options"].values()): each["first"][1]
        for each in json.loads(result.stdout)["readings"]
    }
    assert firsts == {
        "order last": "1 > 2 > *",
        "order unknown": "1 > 2",
        "ranks last": "a > b > *",
        "ranks unknown": "a > b",
        "scores last": "b > a > *",
        "scores unknown": "b > a",
    }
    result = run("inspect", "-", stdin="Rank1,Rank2\na,b\nc,\n", code=1)
    assert "With --unranked last: 2 rankings of 3 items\n  a > b > *\n" in result.stdout
    assert "row 1 (line 2)" in result.stderr


def test_a_guarded_label_keeps_its_name_and_its_values():
    write_table("in.csv", ["a > b"], **{"+y": ["=x"]})
    first = run("inspect", "in.csv", "--label", "+y", "-o", "-").stdout
    assert first == "id,ranking,'+y\nr1,a > b,'=x\n"
    assert run("inspect", "-", "--label", "+y", "-o", "-", stdin=first).stdout == first


def test_new_rows_need_no_label_and_no_count():
    write_table("train.csv", ["a > b > c", "c > b > a"], y=[0, 1], n=[2, 3])
    flags = ["--label", "y", "--count-column", "n", "--kernel", "kendall", "-o", "-"]
    for new in ("ranking\na > b > c\n", "a > b > c\n"):
        row = run("gram", "-", "--against", "train.csv", *flags, stdin=new).stdout.split()[-1]
        assert list(map(float, row.split(",")[1:])) == pytest.approx([1, -1])
    assert "--label" in run("gram", "train.csv", "--label", "z", "-o", "-", code=1).stderr


def test_notes_are_reported_in_a_pipe():
    table = "Rank1,Rank2,Rank3,ward\n1,2,0,N\n3,2,1,S\n"
    said = run("inspect", "-", "--unranked", "last", "--missing", 0, "-o", "-", stdin=table).stderr
    assert "Set aside as no part of the rankings: 'ward'" in said


@pytest.mark.parametrize(("limit", "code"), [("390MB", 1), ("900MB", 0)])
def test_reach_under_a_small_limit_is_that_of_gram(limit, code):
    write_table("long.csv", ["a > b > c > d > e > f > g"])
    job = ["long.csv", "--n-items", 13, "--beta", 0, "--max-memory", limit]
    report = json.loads(run("inspect", *job, "--json").stdout)
    assert report["kernels"][0]["status"] == ("out of reach" if code else "in reach")
    process = start("gram", *job, "-o", "k.npy")
    process.communicate()
    assert process.returncode == code


def test_the_reading_is_printed_before_any_pricing(monkeypatch):
    def refuse(*_):
        raise DataError("too slow")

    monkeypatch.setattr("rankkern.inspection.api.priced", refuse)
    assert "b > a" in run("inspect", "-", stdin="ranking\nb > a\n", code=1).stdout


def test_cleaned_rankings_keep_their_weights():
    table = "a,b,w\n2,1,0.5\n"
    flags = ["--layout", "ranks", "--weight-column", "w", "-o", "-"]
    assert run("inspect", "-", *flags, stdin=table).stdout.split()[-1].endswith("0.5")


def test_each_offer_is_shown_as_it_is_typed():
    table = "gene,s,t\ng,1,2\nh,2,1\n"
    shown = run("inspect", "-", "--layout", "scores", stdin=table, code=1).stdout
    assert "With --transpose: 2 rankings of 2 items" in shown
    assert "h > g" in shown


def test_people_answers_draws_and_sites():
    votes = "id,town,left,right,winner\nu,N,a,b,left\nu,N,a,b,right\nv,N,a,b,tie\nw,S,b,c,left\n"
    flags = ["-", "--site-column", "town"]
    facts = report(*flags, stdin=votes)
    sizes = [facts[name] for name in ("people", "answers", "draws", "sites", "combine")]
    assert sizes == [3, 4, 1, 2, "mean"]
    text = " ".join(run("inspect", *flags, stdin=votes).stdout.split())
    assert "People 3 Answers 4 (4 distinct) Draws 1 Sites 2" in text
    assert "cycle" in run("inspect", *flags, "--combine", "all", stdin=votes, code=1).stderr
