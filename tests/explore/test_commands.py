import base64
import csv
import io
import json
import pickle
import re
from html.parser import HTMLParser
from pathlib import Path
from unittest.mock import ANY
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import rankkern
from tests.cli.running import MIXED, files, run, write_table
from tests.samples import random_rankings

pytestmark = pytest.mark.filterwarnings("ignore::rankkern.errors.DesignWarning")

TEAMS = ["1", "2", "1", "2", "1", "2", "2"] * 3
RANKINGS = [*MIXED, *random_rankings(0, 4, 14, ["top", "chain"])]
CALLS = {
    "embed": ["--colour", "team"],
    "compare": ["--group", "team"],
}


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return rankkern.read(write_table("mixed.csv", RANKINGS, team=TEAMS))


def record(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_json_is_what_the_functions_return(data):
    options, flags = {"beta": 0.3, "seed": 5}, ["mixed.csv", "--beta", 0.3, "--seed", 5]
    ids = {"ids": data.ids.tolist()}
    expected = {
        "embed": rankkern.embed(data, **options).to_dict() | ids,
        "compare": rankkern.compare(data, TEAMS, group_name="team", **options).to_dict(),
    }
    for command, own in CALLS.items():
        assert record(command, *flags, *own) == expected[command] | {"warnings": ANY}
    assert 0 < expected["compare"]["p_value"] <= 1


@pytest.mark.parametrize("command", CALLS)
def test_every_result_pickles_and_shows_itself(command, data):
    found = getattr(rankkern, command)(data, *[TEAMS] * (command == "compare"))
    again = pickle.loads(pickle.dumps(found))
    assert again.to_dict() == found.to_dict()
    assert len(repr(again)) < 80
    assert "<table>" in again._repr_html_()
    assert len(again.to_frame()) == {"compare": 8}.get(command, len(data))
    assert again.plot().axes


def test_a_pickled_map_projects_without_the_matrix():
    data = rankkern.Rankings.parse(random_rankings(0, 7, 400, ["total"]))
    found = rankkern.embed(data, kernel="mallows", progress=lambda *_: None)
    stored = pickle.dumps(found)
    assert len(stored) < 400**2
    np.testing.assert_allclose(pickle.loads(stored).project(data), found.coordinates, atol=1e-10)


def test_a_series_of_groups_is_aligned_by_id(data):
    teams = pd.Series(TEAMS, pd.Index(data.ids, name="id")).sort_values()
    assert rankkern.compare(data, teams).to_dict() == rankkern.compare(data, TEAMS).to_dict()


@pytest.mark.parametrize(
    ("n", "kind", "expected"),
    [
        (4, "total", "adjacent"),
        (20, "total", "kendall"),
        (4, "top", "stated-pairs"),
        (4, "chain", "stated-pairs"),
    ],
)
def test_each_command_has_a_default_that_fits_and_says_so(n, kind, expected):
    write_table("some.csv", random_rankings(0, n, 21, [kind]), team=TEAMS)
    kernels = [record(command, "some.csv", *own)["kernel"] for command, own in CALLS.items()]
    assert [each["name"] for each in kernels] == [expected] * 2
    said = (
        "pairs that each person stated" if expected == "stated-pairs" else f"kernel is {expected}"
    )
    assert said in run("embed", "some.csv").stdout


def test_coordinates_go_to_csv_and_parquet(data):
    expected = rankkern.embed(data).coordinates
    rows = table(run("embed", "mixed.csv", "--color", "team", "-o", "-").stdout)
    assert list(rows[0]) == ["id", "axis1", "axis2", "team"]
    assert [[float(row["axis1"]), float(row["axis2"])] for row in rows] == expected.tolist()
    run("embed", "mixed.csv", "-o", "map.parquet")
    assert pq.read_table("map.parquet")["axis2"].to_pylist() == expected[:, 1].tolist()


def test_projected_rows_take_the_place_of_the_data(data):
    write_table("new.csv", [MIXED[2], MIXED[0]], id=["x", "y"])
    call = "embed", "mixed.csv", "--colour", "team", "--project", "new.csv"
    found = record(*call, "-o", "new.map.csv", "--plot", "map.svg")
    rows = table(Path("new.map.csv").read_text())
    assert [row["id"] for row in rows] == found["projected"]["ids"] == ["x", "y"]
    np.testing.assert_allclose(
        [float(row["axis1"]) for row in rows], np.array(found["coordinates"])[[2, 0], 0]
    )
    assert "new rows" in Path("map.svg").read_text("utf-8")
    write_table("new.csv", ["a > b", "z > a"])
    assert re.search(r"new.csv, row 2 .*'z' is not among", run(*call, code=1).stderr)


def test_projected_rows_are_shown_without_an_output_file(data):
    Path("new.txt").write_text("d > c > *\n" * 21)
    x, y = rankkern.embed(data).project(rankkern.Rankings.parse(["d > c > *"], n_items=4))[0]
    shown = run("embed", "mixed.csv", "--project", "new.txt").stdout
    assert "first 20 of 21" in shown
    assert shown.splitlines()[-1].split() == ["20", f"{x:.4g}", f"{y:.4g}"]


@pytest.mark.parametrize(
    ("content", "options", "meant"),
    [
        ("p,q,r\na,b,c\nb,,\n", "--layout order", "a > b"),
        ("a,b,c\n1,2,3\n0,1,0\n", "--layout ranks --columns a,b,c --missing 0", "a > b"),
        ("who,vote\nx,a > b > c\ny,b\n", "--columns vote --id-column who", "a > b > *"),
    ],
)
def test_a_txt_file_holds_the_notation_whatever_the_datas_layout(content, options, meant):
    Path("votes.csv").write_text(content)
    Path("new.txt").write_text("a > b\n")
    call = ["votes.csv", *options.split(), "--unranked", "last"]
    votes = rankkern.Rankings.parse(["a > b > c", "b > *"])
    new = rankkern.Rankings.parse([meant], n_items=3)
    placed = record("embed", *call, "--dimensions", 1, "--project", "new.txt")["projected"]
    np.testing.assert_allclose(
        placed["coordinates"], rankkern.embed(votes, dimensions=1).project(new)
    )


@pytest.mark.parametrize("call", ["compare --group wave", "embed --colour wave --project two.csv"])
def test_neither_the_label_nor_the_group_is_an_item(call):
    Path("two.csv").write_text("a,b,c,wave,age\n1,2,3,1,30\n2,1,3,2,40\n3,2,1,1,50\n3,1,2,2,60\n")
    found = record(*call.split(), "two.csv", "--layout", "ranks", "--label", "age")
    assert found["data"]["n_items"] == 3


def test_a_negative_effect_is_not_called_a_share():
    write_table("alike.csv", ["a > b", "b > a"] * 2, team=[1, 1, 2, 2])
    shown = run("compare", "alike.csv", "--group", "team").stdout
    assert "Effect size: -50.00%; the groups are more alike" in shown


def test_a_numeric_group_is_not_an_item():
    Path("ranks.csv").write_text("a,b,wave,n\n1,2,1,30\n2,1,2,30\n")
    call = "ranks.csv", "--layout", "ranks", "--count-column", "n"
    found = record("compare", *call, "--group", "wave")
    assert (found["data"]["n_items"], found["data"]["people"], found["p_value"]) == (2, 60, 0.001)


@pytest.mark.parametrize(
    ("call", "code", "message"),
    [
        ("compare mixed.csv", 2, "--group"),
        ("compare mixed.csv --group nope", 1, "--group.*nope"),
        ("compare mixed.csv --group nope --label team", 1, "--group: .*'nope'.*'team'"),
        ("embed mixed.csv --colour nope", 1, "--colour.*nope"),
        ("embed mixed.csv --plot map.jpg", 2, ".png or .svg"),
        ("embed mixed.csv -o mixed.csv", 2, "overwrite the input"),
        ("embed mixed.csv -o - --json", 2, "same place"),
        ("embed mixed.csv --format csv", 2, "needs -o"),
        ("embed mixed.csv --seed -1", 2, "--seed"),
    ],
)
def test_a_bad_call_gets_a_plain_message_and_leaves_no_file(call, code, message):
    assert re.search(message, run(*call.split(), code=code).stderr)
    assert files() == ["mixed.csv"]


def test_a_pipelines_config_does_not_lend_its_matrix_file():
    Path("job.toml").write_text('output = "gram.npy"\nkernel = "spearman"\n')
    assert record("embed", "mixed.csv", "--config", "job.toml")["kernel"]["name"] == "spearman"
    assert files() == ["job.toml", "mixed.csv"]


class Contents(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("command", CALLS)
def test_names_stay_text_in_pages_plots_and_terminals(command):
    names = {"a": '"<script>"', "b": "$x_{$", "c": "_\x1b[31m", "d": "名" * 90}
    rankings = [re.sub("[a-d]", lambda match: names[match[0]], text) for text in RANKINGS]
    write_table("odd.csv", rankings, team=[f"<i>{team}</i>" for team in TEAMS])
    result = run(command, "odd.csv", *CALLS[command], "--report", "r.html", "--plot", "p.png")
    assert "\x1b" not in result.stdout
    page = Contents(Path("r.html").read_text("utf-8"))
    assert "<script>" in page.text
    assert not page.tags & {"script", "i", "link"}
    assert page.sources
    for source in page.sources:
        svg = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"), validate=True)
        assert not ElementTree.fromstring(svg).findall(".//{*}script")
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("values", "key"), [(range(12), "mean team"), ([*"abcdefghijk", ""], "(other or missing)")]
)
def test_many_colours_become_a_scale_or_a_remainder(values, key):
    write_table("many.csv", random_rankings(0, 5, 60, ["top"]), team=list(values) * 5)
    assert key in run("embed", "many.csv", "--colour", "team", "--plot", "-").stdout


@pytest.mark.parametrize(
    "call", ["embed --colour illness", "compare --group illness", "compare --covariates illness"]
)
def test_nothing_shows_a_rare_category_or_a_column_that_was_not_named(call):
    illness = ["asthma"] * 20 + ["none"] * 20 + ["leprosy"] * 4 + ["scurvy"]
    rankings = ["a > b > c"] * 20 + ["c > b > a"] * 20 + ["b > a > c"] * 5
    write_table("ill.csv", rankings, illness=illness, salary=["£98k"] * 45)
    result = run(*call.split(), "ill.csv", "--json", "--report", "r.html", "--plot", "p.svg")
    shown = result.stdout + Path("r.html").read_text("utf-8") + Path("p.svg").read_text("utf-8")
    assert "asthma" in shown
    assert not re.search("leprosy|scurvy|£98k", shown)


def test_the_headline_quotes_shares_and_the_groups_are_in_natural_order():
    rankings = ["A > B > *", "B > *", "B > A > C > *"] * 3
    wards = [f"ward {number}" for number in (13, 6, 2) for _ in range(3)]
    counts = [27, 53, 20, 6, 74, 20, 16, 64, 20]
    write_table("wards.csv", rankings, ward=wards, n=counts)
    call = "wards.csv", "--count-column", "n", "--n-items", 9, "--group", "ward"
    shown = run("compare", *call).stdout
    assert "6% put A first in ward 6, and 27% in ward 13." in shown
    result = record("compare", *call)
    assert [group["name"] for group in result["groups"]] == ["ward 2", "ward 6", "ward 13"]
    assert {each["item"] for each in result["terms"][0]["items"][:4]} == {"A", "B"}


def test_decimal_commas_make_one_continuous_term():
    lines = [f"{'a > b > c' if age < 40 else 'c > a > b'};{age},5" for age in range(20, 60)]
    Path("ages.csv").write_text("\n".join(["ranking;age", *lines]))
    call = "compare", "ages.csv", "--covariates", "age", "--decimal", ","
    assert record(*call)["terms"][0]["freedom"] == 1
    quoted = "0% put c first where age is 33.5 or less, and 100% where age is 47.5 or more."
    assert quoted in run(*call).stdout


@pytest.mark.parametrize(
    ("command", "rankings", "expected"),
    [
        ("embed", ["a > b", "b > a", "a > b"], "1 axis explains 100.0%"),
        ("compare", ["a > b"] * 3, "No difference is shown: p = 1 "),
    ],
)
def test_the_smallest_results_have_a_page(command, rankings, expected):
    write_table("few.csv", rankings, team=TEAMS[: len(rankings)])
    own = CALLS[command]
    assert expected in run(command, "few.csv", *own, "--report", "r.html").stdout
    assert expected in Contents(Path("r.html").read_text("utf-8")).text
