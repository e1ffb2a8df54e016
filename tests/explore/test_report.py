import json
from pathlib import Path

import numpy as np
import pytest

import rankkern
from benchmarks import segments
from rankkern.errors import PartialResultWarning
from rankkern.preferences import mixture
from tests.cli.running import run, write_table
from tests.conftest import ROOT
from tests.explore.simulated import mallows, tops
from tests.explore.test_commands import Contents, record


@pytest.fixture(autouse=True)
def _survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, items = np.random.default_rng(0), ["<script>", *"bcde"]
    orders = mallows(rng, items, 2, 50) + mallows(rng, items[::-1], 2, 30)
    texts = [text.replace("<script>", '"<script>"') for text in tops(orders, 3)]
    columns = {"age": [*range(81)], "wave": [1, 2, 3] * 27, "w": [1, 2, 0.5] * 27}
    write_table("survey.csv", [*texts, "b > c > b"], **columns)


READ = "survey.csv", "--on-invalid", "skip", "--weight-column", "w"


def test_the_page_leads_with_findings_and_ends_with_the_method():
    call = (
        "report",
        *READ,
        "--covariates",
        "age,wave",
        "--categorical",
        "wave",
        "--title",
        "<i>Fruit",
    )
    result = record(*call, "-o", "r.html")
    page = Contents(Path("r.html").read_text("utf-8"))
    parts = ["<i>Fruit", "effective sample", "1 invalid answer was skipped", "Findings", "segments"]
    parts += [
        "Rankings depend on age",
        "No effect is shown for wave",
        "Leaderboard",
        "Head to head",
    ]
    parts += [
        "The means in each segment",
        "first choice",
        "Kinds of answer",
        "A note on method",
        "Kemeny",
        "rankkern report",
    ]
    assert sorted(parts, key=page.text.index) == parts
    assert not page.tags & {"script", "i", "link"}
    assert [source[:18] for source in page.sources] == ["data:image/svg+xml"]
    reading = rankkern.read_with_report("survey.csv", on_invalid="skip", weight_column="w")
    ours = rankkern.report(
        reading, covariates=["age", "wave"], categorical=["wave"], title="<i>Fruit"
    )
    assert (
        json.loads(json.dumps(ours.to_dict())) | {"notes": [], "warnings": result["warnings"]}
        == result
    )


@pytest.mark.parametrize("text", ["a > b > c", "a = b"])
@pytest.mark.filterwarnings("ignore:.*zero length")
def test_what_cannot_be_had_is_left_out_with_its_reason(text):
    with pytest.warns(PartialResultWarning, match="no map"):
        result = rankkern.report(rankkern.Rankings.parse([text] * 3))
    assert "There is no map: there is only one distinct ranking" in result.to_html()


def test_other_pages_list_the_skipped_rows_too():
    run("consensus", *READ, "--report", "r.html")
    assert "1 invalid ranking was skipped" in Path("r.html").read_text("utf-8")


def test_a_repeated_group_is_tested_too():
    write_table("two.csv", ["a > b", "b > a"] * 12, x=[1, 2] * 12, y=[1, 1, 2, 2, 3, 3] * 4)
    result = record("compare", "two.csv", "--group", "x", "--group", "y", "--plot", "p.svg")
    assert [(t["name"], t["freedom"], t["p_value"] < 0.01) for t in result["terms"]] == [
        ("x", 1, True),
        ("y", 2, False),
    ]
    assert record("compare", "two.csv", "--group", "x", "--strata", "y")["strata"] == 3


def test_the_report_shows_the_two_planted_camps_and_not_six_loose_ones():
    result = rankkern.report(rankkern.read(ROOT / "sample_data" / "simulated_survey.csv"), n_jobs=1)
    assert result.segments.k == 2
    assert min(each.stability for each in result.segments.clusters) > 0.75


@pytest.mark.parametrize("design", ["total orders", "best-worst, two versions"])
def test_each_part_is_what_its_own_function_gives(design, monkeypatch):
    monkeypatch.setattr(mixture, "_FOLDS", 2)
    rng = np.random.default_rng(0)
    utilities, labels = segments.thurstone(80, 2, rng)
    data = segments.DESIGNS[design](utilities, rng)[0]
    columns = {"covariates": {"camp": labels}, "survey_weights": 1 + rng.random(80)}
    weights = {"survey_weights": columns["survey_weights"]}
    result = rankkern.report(data, **columns)
    assert result.consensus.to_dict() == rankkern.consensus(data, **weights).to_dict()
    assert result.covariates.to_dict() == rankkern.compare(data, **columns).to_dict()
    assert result.map.to_dict() == rankkern.embed(data, **weights).to_dict()
    assert result.segments.to_dict() == rankkern.cluster(data, max_k=6, **columns).to_dict()
    assert " > ".join(result.consensus.ranking) in Contents(result.to_html()).text


def test_draws_are_counted_and_no_head_to_head_is_invented():
    votes = ["a,b,left", "b,c,left", "a,b,tie", "b,a,left"]
    lines = [f"{judge},{vote}" for judge in range(5) for vote in votes]
    Path("votes.csv").write_text("\n".join(["id,left,right,winner", *lines]))
    result = record("report", "votes.csv", "-o", "r.html")
    text = Contents(Path("r.html").read_text("utf-8")).text
    assert "5 people gave 20 votes on 3 items" in text
    assert "5 of the 20 votes" in text
    assert result["kinds"] == {"chain-2": 15, "draw": 5}
    order = result["consensus"]["ranking"]
    assert result["consensus"]["pair_shares"][order.index("a")][order.index("c")] is None


def test_a_segment_is_described_by_what_its_people_said():
    lists = ["a > b > *"] * 60 + ["c > d > e > *"] * 20 + ["d > c > *"] * 20
    result = rankkern.report(rankkern.Rankings.parse(lists, items=list("abcdef")))
    first = result.segments.clusters[0]
    for pair in first.pairs:  # nobody elsewhere names a or b
        assert (pair.stated, pair.stated_elsewhere) == pytest.approx((1, 0), abs=0.01)
    assert "60% favour a and b;" in result.to_html()


def test_lists_for_separate_contests_are_not_pooled():
    lists = [f"{race}{a} > {race}{a + 1} > *" for race in "xy" for a in range(4)] * 2
    write_table("races.csv", lists, race=[text[0] for text in lists])
    assert "a report for each" in run("report", "races.csv", "-o", "r.html", code=1).stderr


def test_a_named_kernel_makes_the_segments_by_k_means():
    result = record("report", *READ, "--kernel", "spearman", "-o", "r.html")["segments"]
    assert (result["method"], result["kernel"]["name"], result["k"]) == ("kmeans", "spearman", 2)


def test_each_warning_is_given_once():
    rows = "a > b > c\na = b = c\nc > b > a\nb > a > c\n"
    call = "report", "-", "-o", "-", "--kernel", "kendall"
    assert run(*call, stdin=rows).stderr.count("zero length") == 1
