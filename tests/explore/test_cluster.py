import json
import pickle
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import rankkern
from benchmarks import segments
from rankkern import DataError, Rankings
from rankkern.errors import CostWarning, OptionError
from rankkern.support import notices
from tests.cli.running import MIXED, files, run, write_table
from tests.explore.simulated import COMPLETE, counted, mallows, mixed, tops
from tests.explore.test_commands import Contents, record, table
from tests.explore.twins import number, positions, shares, traits
from tests.samples import KINDS, parsed
from tests.settings import N

pytestmark = pytest.mark.filterwarnings("ignore:.*zero length")

METHODS = pytest.mark.parametrize("method", ["mixture", "kmeans"])


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def two_camps(first=60, second=30):
    rng = np.random.default_rng(0)
    return mallows(rng, "abcdef", 1.5, first) + mallows(rng, "fedcba", 1.5, second)


def test_three_camps_are_recovered_from_top_3_lists():
    rng = np.random.default_rng(0)
    sizes = {"abcdefgh": 200, "defghabc": 125, "ghbeacfd": 75}
    orders = [order for centre, size in sizes.items() for order in mallows(rng, centre, 1.3, size)]
    result = rankkern.cluster(parsed(tops(orders, 3), 8), max_k=3)
    assert (result.method, result.k, result.structure) == ("mixture", 3, True)
    assert adjusted_rand_score(np.repeat(range(3), list(sizes.values())), result.labels) > 0.9
    assert ["".join(each.consensus[:3]) for each in result.clusters] == [x[:3] for x in sizes]
    assert result.probabilities.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("design", segments.DESIGNS)
def test_segments_follow_taste_and_not_the_questionnaire(design):
    rng = np.random.default_rng(0)
    utilities, labels = segments.thurstone(1000, 2, rng)
    data, asked = segments.DESIGNS[design](utilities, rng)
    result = rankkern.cluster(data, max_k=3, starts=3)
    assert result.k == 2
    assert segments.explained_by(asked, result.probabilities) < 0.02
    right = max(np.mean(result.labels == labels + 1), np.mean(result.labels == 2 - labels))
    assert right == pytest.approx(result.probabilities.max(axis=1).mean(), abs=0.05)
    assert right > 0.75


def test_a_person_is_in_one_segment_with_all_their_contradictory_votes():
    votes = ["a,b"] * 5 + ["b,a", "c,a"] + ["b,c", "a,c", "c,d", "a,d"] * 4
    lines = [
        f"{judge},{vote if judge < 20 else vote[::-1]}" for judge in range(30) for vote in votes
    ]
    Path("votes.csv").write_text("\n".join(["id,winner,loser", *lines]))
    result = record("cluster", "votes.csv", "-o", "rows.csv")
    assert result["labels"] == [1] * 20 + [2] * 10
    assert ["".join(each["consensus"]) for each in result["clusters"]] == ["abcd", "dcba"]
    assert result["clusters"][0]["leaderboard"][0]["worth_low"] is None
    again = record("compare", "rows.csv", "--group", "cluster")
    assert [(each["name"], each["size"]) for each in again["groups"]] == [("1", 20), ("2", 10)]
    assert again["data"]["answers"] == 30 * len(votes)


@pytest.mark.parametrize("dispersion", [0, 0.5, 1.5])
def test_one_population_is_one_cluster_with_the_overall_order(dispersion):
    data = Rankings.from_orders(mallows(np.random.default_rng(0), "abcdef", dispersion, 200))
    result, summary = rankkern.cluster(data), rankkern.consensus(data)
    assert (result.k, result.structure) == (1, False)
    assert "No clear clusters" in result._repr_html_()
    assert result.clusters[0].consensus == summary.ranking
    assert [each.worth for each in result.clusters[0].leaderboard] == pytest.approx(
        [each.worth for each in summary.leaderboard]
    )


def test_a_segment_has_the_consensus_of_everyone_under_their_probabilities():
    rng = np.random.default_rng(0)
    data = segments.chains(segments.thurstone(200, 2, rng)[0], rng)[0]
    result = rankkern.cluster(data, 2)
    for each, chances in zip(result.clusters, result.probabilities.T, strict=True):
        summary = rankkern.consensus(data, survey_weights=chances)
        assert each.consensus == summary.ranking
        assert each.share == pytest.approx(chances.mean())
        assert [x.worth for x in each.leaderboard] == pytest.approx(
            [x.worth for x in summary.leaderboard], abs=1e-4
        )


@pytest.mark.parametrize("kinds", [COMPLETE, KINDS], ids=["complete", "partial"])
def test_what_sets_a_cluster_apart(kinds):
    texts, data = mixed(1, N, 45, kinds=kinds)
    signs, seen = traits(texts, data.counts, N)
    result = rankkern.cluster(data, 3, kernel="kendall")
    for each in result.clusters:
        members = result.labels == each.cluster
        sides = [
            (signs[side], seen[side]) for side in np.repeat([members, ~members], data.counts, 1)
        ]
        here, there = (positions(*side) for side in sides)
        assert list(each.mean_positions.values()) == pytest.approx(here)
        for item in each.items:
            at = number(item.item)
            assert (item.position, item.elsewhere) == pytest.approx((here[at], there[at]))
        inside, outside = (shares(*side) for side in sides)
        for pair in each.pairs:
            at = number(pair.above), number(pair.below)
            assert (pair.share, pair.elsewhere) == pytest.approx((inside[at], outside[at]))
        if kinds is COMPLETE:
            assert [number(x.item) for x in each.items] == np.argsort(-abs(here - there)).tolist()
            gaps = [pair.share - pair.elsewhere for pair in each.pairs]
            assert gaps == pytest.approx(np.sort((inside - outside).ravel())[::-1][:5])
        assert each.consensus == rankkern.consensus(data[members]).ranking
        assert each.typical in data[members].to_text()


@METHODS
def test_counts_are_repeats(method):
    data = mixed(2, N, 27)[1]
    result, expanded = (
        rankkern.cluster(each, 2, method=method) for each in (data, data.expand_counts())
    )
    assert result.labels.repeat(data.counts).tolist() == expanded.labels.tolist()
    assert result.structure_p_value == pytest.approx(expanded.structure_p_value)
    for one, other in zip(result.clusters, expanded.clusters, strict=True):
        assert (one.size, one.consensus, one.typical) == (
            other.size,
            other.consensus,
            other.typical,
        )
        assert (one.share, one.stability) == pytest.approx((other.share, other.stability))


def test_camps_that_are_two_sites_are_not_shown_to_recur():
    data = Rankings.from_orders(two_camps())
    assert rankkern.cluster(replace(data, sites=np.arange(90) % 9)).k == 2
    assert rankkern.cluster(replace(data, sites=np.arange(90) < 60)).k == 1


def test_camps_are_profiled_under_the_weights():
    first = np.arange(90) < 60
    columns = {"age": [*range(60), *[None] * 30], "ward": ["w10", "w2", "w2"] * 30, "side": first}
    data = Rankings.from_orders(two_camps())
    result = rankkern.cluster(data, covariates=columns, survey_weights=4 - 3 * first)
    larger, smaller = result.clusters
    assert (larger.size, smaller.size, larger.stability) == (30, 60, 1)
    assert larger.share == pytest.approx(2 / 3, abs=0.01)
    assert larger.profile["age"] is None
    assert smaller.profile["age"] == pytest.approx(29.5, abs=0.1)
    assert list(larger.profile["ward"]) == ["w2", "w10"]
    assert larger.profile["ward"] == pytest.approx({"w2": 2 / 3, "w10": 1 / 3}, abs=0.01)
    assert larger.groups["ward"] == pytest.approx({"w2": 2 / 3, "w10": 2 / 3}, abs=0.01)
    assert larger.groups["side"] == pytest.approx({"False": 1, "True": 0}, abs=0.01)


@pytest.mark.parametrize("command", ["cluster --report", "report -o"])
def test_only_named_columns_are_shown_and_rare_categories_are_pooled(command):
    illness = ["none"] * 60 + ["asthma"] * 28 + ["leprosy", "scurvy"]
    write_table("hr.csv", tops(two_camps(), 3), salary=range(70_001, 70_091), illness=illness)
    name, flag = command.split()
    for named in [], ["--covariates", "illness"]:
        shown = run(name, "hr.csv", flag, "page.html", "--json", *named).stdout
        shown += Contents(Path("page.html").read_text("utf-8")).text
        assert not re.search(r'"salary":|70,0\d\d|leprosy|scurvy|\(other\)', shown)
        assert ("asthma" in shown) == bool(named)


@pytest.mark.parametrize(("rare", "levels"), [(4, ["none and others"]), (5, ["none", "(other)"])])
def test_a_pool_of_under_five_people_joins_another_category(rare, levels):
    columns = {"illness": [*"vwxyz"[:rare], *["none"] * (90 - rare)], "pay": range(70_001, 70_091)}
    result = rankkern.cluster(Rankings.from_orders(two_camps()), 2, covariates=columns)
    for each in result.clusters:
        assert list(each.profile["illness"]) == list(each.groups["illness"]) == levels
        assert sum(each.profile["illness"].values()) == pytest.approx(1)
    assert "70,07" in result._repr_html_()


@pytest.mark.parametrize("rare", [[1], [1, 2, 7, 7]])
def test_a_number_that_only_a_few_have_has_no_mean_and_no_effect(rare):
    data = Rankings.from_orders(two_camps())
    columns = {"relapses": [*rare, *[0] * (90 - len(rare))]}
    for each in rankkern.cluster(data, 2, covariates=columns).clusters:
        assert each.profile["relapses"] == {"0 and others": pytest.approx(1)}
    (term,) = rankkern.compare(data, covariates=columns).terms
    assert (term.items, term.pairs, term.highlight) == ([], [], None)


def test_clusters_that_were_only_asked_for_are_not_vouched_for():
    data = counted(["a > b > c > d", "a > b > d > c", "d > c > b > a"], 4, [50, 10, 30])
    assert "The data support only 2 of these 3." in rankkern.cluster(data, 3)._repr_html_()
    assert "support only" not in rankkern.cluster(data, 2)._repr_html_()
    assert rankkern.cluster(data, 1).structure
    pair = rankkern.cluster(parsed(["a > b > c", "c > b > a"], 3), 2)
    assert "What sets it apart" not in pair._repr_html_()


def test_a_cluster_of_under_five_people_has_no_profile():
    data = counted(["a > b > c", "a > b > c", "c > b > a"], 3, [10, 10, 2])
    result = rankkern.cluster(data, 2, method="kmeans", covariates={"pay": [0, 2, 5]})
    assert [each.profile["pay"] for each in result.clusters] == [1, None]


@METHODS
@pytest.mark.parametrize(
    ("texts", "shown"),
    [(["x > y > *", "p > q > *"], "x > y > *"), (["* > x > y", "* > p > q"], "* > x > y")],
)
def test_a_clusters_order_has_only_what_its_members_named(texts, shown, method):
    data = Rankings.parse(texts[:1] * 20 + texts[1:] * 10, n_items=7)
    result = rankkern.cluster(data, 2, method=method)
    assert [each.consensus for each in result.clusters] == [["x", "y"], ["p", "q"]]
    assert shown in Contents(result._repr_html_()).text


@METHODS
@pytest.mark.parametrize("texts", [["b > a > c"], ["b > a > c"] * 4, ["a = b = c"] * 3, ["*"]])
def test_one_distinct_ranking_is_one_cluster(texts, method):
    result = rankkern.cluster(parsed(texts, 3), method=method)
    assert (result.k, result.silhouette, result.labels.tolist()) == (1, None, [1] * len(texts))
    assert "Everyone is in one cluster." in result._repr_html_()


def test_more_clusters_than_distinct_rankings():
    data = counted(["a > b > c", "a > b > *", "c > *", "b > *"], 3, [2, 1, 1, 0])
    with pytest.raises(DataError, match="cannot make 3 clusters of 2 distinct rankings"):
        rankkern.cluster(data, 3)
    assert rankkern.cluster(data, method="kmeans").labels.tolist()[:3] == [1, 1, 2]


@pytest.mark.parametrize(
    "option", [{"kernel": "kendall"}, {"beta": 2}, {"scale": "raw"}, {"landmarks": 4}], ids=str
)
def test_an_option_of_k_means_asks_for_it(option):
    data = Rankings.parse(MIXED)
    assert rankkern.cluster(data, 2, **option).method == "kmeans"
    with pytest.raises(OptionError, match=f"{next(iter(option))} is for --method kmeans"):
        rankkern.cluster(data, 2, method="mixture", **option)


def test_the_command_gives_what_the_function_returns():
    write_table("two.csv", tops(two_camps(), 3), team=[1, 2, 3] * 30, cluster=["x"] * 90)
    shown = record("cluster", "two.csv", "--covariates", "team", "--seed", 5, "-o", "rows.csv")
    data = rankkern.read("two.csv")
    result = pickle.loads(
        pickle.dumps(rankkern.cluster(data, covariates={"team": [1, 2, 3] * 30}, seed=5))
    )
    assert shown == json.loads(json.dumps(result.to_dict())) | {
        "ids": data.ids.tolist(),
        "warnings": [],
    }
    rows = table(Path("rows.csv").read_text())
    own = ["cluster", "probability1", "probability2"]
    assert list(rows[0]) == ["id", "ranking", *own, "team", "cluster (input)"]
    assert list(result.to_frame()) == ["id", *own]
    assert [float(row["probability2"]) for row in rows] == result.probabilities[:, 1].tolist()
    assert record("compare", "rows.csv", "--group", "cluster")["p_value"] == 0.001
    assert result.plot().axes


def test_a_config_lends_its_kernel_but_not_its_matrix_file():
    write_table("mixed.csv", MIXED)
    Path("job.toml").write_text('output = "k.npy"\nkernel = "spearman"\n[cluster]\nclusters = 3\n')
    call = "cluster", "mixed.csv", "--config", "job.toml"
    assert [record(*call)[key] for key in ("k", "method")] == [3, "kmeans"]
    assert record(*call, "--method", "mixture")["method"] == "mixture"
    assert files() == ["job.toml", "mixed.csv"]


def test_the_orders_of_long_rankings_are_announced(monkeypatch):
    monkeypatch.setattr(notices, "LONG_SECONDS", 0.005)
    data = Rankings.from_orders([range(100), range(99, -1, -1)])
    with pytest.warns(CostWarning, match="the orders of 2 clusters"):
        rankkern.cluster(data, 2)


def test_a_refusal_leaves_no_file():
    write_table("mixed.csv", MIXED)
    call = "cluster", "mixed.csv", "-k", 7, "-o", "out.csv", "--report", "out.html"
    assert "7 clusters of 6 distinct" in run(*call, code=1).stderr
    assert files() == ["mixed.csv"]


def test_names_stay_text_in_the_page_and_the_terminal():
    names = {"a": '"<script>"', "b": "$x_{$", "c": "_\x1b[31m", "d": "名" * 90}
    rankings = [re.sub("[a-d]", lambda match: names[match[0]], text) for text in MIXED * 4]
    write_table("odd.csv", rankings, team=["<i>1</i>", "<i>2</i>"] * 14)
    shown = run("cluster", "odd.csv", "-k", 2, "--covariates", "team", "--report", "r.html").stdout
    assert "\x1b" not in shown
    page = Contents(Path("r.html").read_text("utf-8"))
    assert "<script>" in page.text
    assert "<i>1</i>" in page.text
    assert not page.tags & {"script", "i", "link"}


def test_the_1980_apa_election_splits_into_its_two_camps(shared):
    data = rankkern.read(shared / "data/tables/apa1980.csv", "order", missing=0, unranked="last")
    camps = [set(each.consensus[:2]) for each in rankkern.cluster(data, 2).clusters]
    assert sorted(camps, key=sorted) == [{"1", "3"}, {"4", "5"}]
