import json
from pathlib import Path

import numpy as np
import pytest

import rankkern
from rankkern.errors import PartialResultWarning
from tests.cli.running import run, write_table
from tests.conftest import ROOT
from tests.explore.simulated import mallows, tops
from tests.explore.test_commands import Contents, record, table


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
    found = record(*call, "-o", "r.html")
    page = Contents(Path("r.html").read_text("utf-8"))
    parts = ["<i>Fruit", "effective sample", "1 invalid answer was skipped", "Findings", "segments"]
    parts += [
        "Rankings depend on age",
        "No effect is shown for wave",
        "Leaderboard",
        "Head to head",
    ]
    parts += [
        "age, mean",
        "first choice",
        "row 81",
        "A note on method",
        "kendall",
        "rankkern report",
    ]
    assert sorted(parts, key=page.text.index) == parts
    assert not page.tags & {"script", "i", "link"}
    assert [source[:18] for source in page.sources] == ["data:image/svg+xml"]
    reading = rankkern.read_with_report("survey.csv", on_invalid="skip", weight_column="w")
    ours = rankkern.report(
        reading, covariates=["age", "wave"], categorical=["wave"], title="<i>Fruit"
    )
    assert json.loads(json.dumps(ours.to_dict())) | {"notes": []} == found
    assert ours._first_choices.tolist() == [
        x.split()[0].strip('"') for x in reading.rankings.to_text()
    ]


@pytest.mark.parametrize("text", ["a > b > c", "a = b"])
@pytest.mark.filterwarnings("ignore:.*zero length")
def test_what_cannot_be_had_is_left_out_with_its_reason(text):
    with pytest.warns(PartialResultWarning, match="no map"):
        found = rankkern.report(rankkern.Rankings.parse([text] * 3))
    assert "There is no map: there is only one distinct ranking" in found.to_html()


def test_other_pages_list_the_skipped_rows_too():
    run("consensus", *READ, "--report", "r.html")
    assert "1 invalid ranking was skipped" in Path("r.html").read_text("utf-8")


def test_a_repeated_group_is_tested_too():
    write_table("two.csv", ["a > b", "b > a"] * 12, x=[1, 2] * 12, y=[1, 1, 2, 2, 3, 3] * 4)
    found = record("compare", "two.csv", "--group", "x", "--group", "y", "--plot", "p.svg")
    assert [(t["name"], t["freedom"], t["p_value"] < 0.01) for t in found["terms"]] == [
        ("x", 1, True),
        ("y", 2, False),
    ]
    assert record("compare", "two.csv", "--group", "x", "--strata", "y")["strata"] == 3


def test_the_clusters_file_keeps_the_other_columns():
    rows = table(run("cluster", *READ, "-k", 2, "-o", "-").stdout)
    assert list(rows[0]) == ["id", "ranking", "cluster", "age", "wave", "w"]
    assert list(record("cluster", *READ, "-k", 2)["clusters"][0]["profile"]) == ["age", "wave"]


def test_the_report_shows_the_two_planted_camps_and_not_six_loose_ones():
    found = rankkern.report(rankkern.read(ROOT / "sample_data" / "simulated_survey.csv"), n_jobs=1)
    assert found.segments.k == 2
    assert min(each.stability for each in found.segments.clusters) > 0.75
